#include "vision/plane.h"

#include "base/numbers.h"

tc_plane tc_plane_copy(const float *values, int side, tc_arena *arena) {
    return (tc_plane){values ? tc_arena_copy(arena, values, sizeof *values * side * side) : NULL, side, side};
}

/* ---- Resizing */

/* Along one axis, output i is the sum of `count` inputs from first[i] on, times its row of weights. */
typedef struct {
    int *first, count;
    float *weights;
} taps;

static taps taps_between(int from, int to, tc_arena *arena) {
    const double scale = (double)from / to, reach = fmax(scale, 1);
    const int count = (int)tc_min((int64_t)ceil(2 * reach), from);
    const taps t = {TC_NEW(arena, int, to), count, TC_NEW(arena, float, (size_t)to *count)};
    if (!t.first || !t.weights) return (taps){0};
    for (int i = 0; i < to; i++) {
        const double centre = scale * (i + 0.5) - 0.5;
        float *weights = t.weights + (size_t)i * count, total = 0;
        t.first[i] = (int)tc_clamp((int64_t)floor(centre - reach) + 1, 0, from - count);
        for (int k = 0; k < count; k++) total += weights[k] = (float)fmax(1 - fabs(t.first[i] + k - centre) / reach, 0);
        for (int k = 0; k < count; k++) weights[k] /= total;
    }
    return t;
}

tc_plane tc_plane_resize(tc_plane plane, int width, int height, tc_arena *arena) {
    const taps across = taps_between(plane.width, width, arena), down = taps_between(plane.height, height, arena);
    float *rows = TC_NEW(arena, float, (size_t)plane.height *width), *out = TC_NEW(arena, float, (size_t)height *width);
    if (!plane.values || !across.first || !down.first || !rows || !out) return (tc_plane){NULL, width, height};
    for (int64_t y = 0; y < plane.height; y++) {
        for (int64_t x = 0; x < width; x++) {
            const float *in = plane.values + y * plane.width + across.first[x];
            for (int k = 0; k < across.count; k++) rows[y * width + x] += in[k] * across.weights[x * across.count + k];
        }
    }
    for (int64_t y = 0; y < height; y++) {
        for (int64_t k = 0; k < down.count; k++) {
            const float *in = rows + (down.first[y] + k) * width, weight = down.weights[y * down.count + k];
            for (int x = 0; x < width; x++) out[y * width + x] += in[x] * weight;
        }
    }
    return (tc_plane){out, width, height};
}

/* ---- Cell by cell */

tc_plane tc_plane_threshold(tc_plane plane, float threshold, float inside, float outside) {
    for (int64_t i = 0; plane.values && i < tc_plane_size(plane); i++)
        plane.values[i] = plane.values[i] > threshold ? inside : outside;
    return plane;
}

tc_plane tc_plane_sigmoid(tc_plane plane) {
    for (int64_t i = 0; plane.values && i < tc_plane_size(plane); i++) plane.values[i] = tc_sigmoid(plane.values[i]);
    return plane;
}

int64_t tc_plane_area(tc_plane plane) {
    int64_t area = 0;
    for (int64_t i = 0; plane.values && i < tc_plane_size(plane); i++) area += plane.values[i] > 0;
    return area;
}

/* ---- Pieces */

/* Lists the piece that holds `cells[0]`, marks it as seen, and returns its area. */
static int flood(tc_plane plane, int *cells, bool *seen) {
    const bool is_inside = plane.values[*cells] > 0;
    int count = 1;
    seen[*cells] = true;
    for (int done = 0; done < count; done++) {
        const int row = cells[done] / plane.width, column = cells[done] % plane.width;
        for (int y = row - (row > 0); y <= row + (row + 1 < plane.height); y++) {
            for (int x = column - (column > 0); x <= column + (column + 1 < plane.width); x++) {
                const int next = y * plane.width + x;
                if (seen[next] || (plane.values[next] > 0) != is_inside) continue;
                seen[next] = true;
                cells[count++] = next;
            }
        }
    }
    return count;
}

tc_status tc_plane_fill_pieces(tc_plane plane, int64_t area, float value, tc_error *err) {
    tc_arena scratch = {0};
    int *cells = TC_NEW(&scratch, int, tc_plane_size(plane));
    bool *seen = TC_NEW(&scratch, bool, tc_plane_size(plane));
    const bool has_memory = plane.values && cells && seen;
    for (int first = 0; has_memory && area > 0 && first < tc_plane_size(plane); first++) {
        if (seen[first] || (plane.values[first] > 0) == (value > 0)) continue;
        *cells = first;
        const int count = flood(plane, cells, seen);
        for (int i = 0; count <= area && i < count; i++) plane.values[cells[i]] = value;
    }
    tc_arena_release(&scratch);
    return has_memory ? TIERCEL_OK : tc_out_of_memory(err);
}

/* ---- As bits */

tc_bit_mask tc_plane_bits(tc_plane plane, tc_arena *arena) {
    const int64_t count = tc_ceil_div(tc_plane_size(plane), 64);
    uint64_t *words = plane.values ? TC_NEW(arena, uint64_t, count) : NULL;
    for (int64_t i = 0; words && i < tc_plane_size(plane); i++)
        words[i / 64] |= (uint64_t)(plane.values[i] > 0) << i % 64;
    return (tc_bit_mask){words, count, tc_plane_area(plane)};
}

float tc_bit_mask_iou(const tc_bit_mask *a, const tc_bit_mask *b) {
    int64_t shared = 0;
    for (int64_t i = 0; i < a->word_count; i++) shared += __builtin_popcountll(a->words[i] & b->words[i]);
    return (float)shared / (float)tc_max(a->area + b->area - shared, 1);
}
