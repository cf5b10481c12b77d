#include "vision/stretcher.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

enum { ROWS_PER_TASK = 32, BLOCK = 16, FINEST_SHIFT = 22 };

/* The source samples that one sample of the result weighs. */
typedef struct {
    int first, count;
} span;

typedef struct {
    int size, source_size;
    int most_taps, shift; /* the weights are in units of 2^-shift */
    span *spans;
    int16_t *weights; /* [size, most_taps] */
} axis;

typedef struct {
    uint8_t *rows; /* the last `most_taps` of the image's rows, resized across, each at its number modulo that */
    int32_t *sums;
} scratch;

struct tc_stretcher {
    tc_pool *pool;
    axis across, down;
    int64_t row_room; /* a row's bytes, in whole blocks */
    scratch *scratches;
    const tc_image *image;
    uint8_t *out;
};

static int taps_for(int source_size, int size) { return 2 * (int)tc_ceil_div(source_size, size) + 1; }

static axis make_axis(tc_arena *arena, int size) {
    return (axis){size, .spans = TC_NEW(arena, span, size),
                  .weights = TC_NEW(arena, int16_t, (size_t)size * taps_for(TC_MAX_IMAGE_SIDE, size))};
}

tc_stretcher *tc_stretcher_create(tc_arena *arena, tc_pool *pool, int width, int height) {
    const int threads = tc_pool_size(pool);
    tc_stretcher *s = TC_NEW(arena, tc_stretcher, 1);
    if (!s) return NULL;
    *s = (tc_stretcher){pool, make_axis(arena, width), make_axis(arena, height), tc_round_up(3 * width, BLOCK),
                        TC_NEW(arena, scratch, threads)};
    if (!s->across.spans || !s->across.weights || !s->down.spans || !s->down.weights || !s->scratches) return NULL;
    for (scratch *own = s->scratches; own < s->scratches + threads; own++) {
        *own = (scratch){TC_NEW(arena, uint8_t, s->row_room * taps_for(TC_MAX_IMAGE_SIDE, height)),
                         TC_NEW(arena, int32_t, s->row_room)};
        if (!own->rows || !own->sums) return NULL;
    }
    return s;
}

/* A triangle as wide as two samples of the coarser grid. */
typedef struct {
    span span;
    double centre, slope, total;
} triangle;

static double height_at(const triangle *t, int tap) {
    return fmax(0, 1 - fabs((tap + t->span.first - t->centre + 0.5) * t->slope)) / t->total;
}

static triangle triangle_at(const axis *a, int index) {
    const double scale = (double)a->source_size / a->size, reach = fmax(scale, 1), centre = scale * (index + 0.5);
    const int first = (int)fmax(centre - reach + 0.5, 0), end = (int)fmin(centre + reach + 0.5, a->source_size);
    triangle t = {{first, (int)tc_min(end - first, a->most_taps)}, centre, 1 / reach, 1};
    double total = 0;
    for (int tap = 0; tap < t.span.count; tap++) total += height_at(&t, tap);
    t.total = total;
    return t;
}

/* The weights get as many bits as leave the largest within 15. */
static void plan(axis *a, int source_size) {
    if (a->source_size == source_size) return;
    a->source_size = source_size;
    a->most_taps = taps_for(source_size, a->size);
    double largest = 0;
    for (int i = 0; i < a->size; i++) {
        const triangle t = triangle_at(a, i);
        for (int tap = 0; tap < t.span.count; tap++) largest = fmax(largest, height_at(&t, tap));
    }
    for (a->shift = 1; a->shift < FINEST_SHIFT && round(ldexp(largest, a->shift + 1)) <= INT16_MAX;) a->shift++;
    for (int i = 0; i < a->size; i++) {
        const triangle t = triangle_at(a, i);
        a->spans[i] = t.span;
        for (int tap = 0; tap < t.span.count; tap++) {
            a->weights[i * a->most_taps + tap] = (int16_t)(ldexp(height_at(&t, tap), a->shift) + 0.5);
        }
    }
}

static inline uint8_t to_byte(int32_t sum, int shift) {
    const int32_t rounded = (sum + (1 << (shift - 1))) >> shift;
    return rounded < 255 ? rounded : 255;
}

static void resize_across(axis a, const uint8_t *row, int red, uint8_t *restrict out) {
    for (int x = 0; x < a.size; x++, out += 3, a.weights += a.most_taps) {
        const uint8_t *pixel = row + 3 * a.spans[x].first;
        int32_t first = 0, second = 0, third = 0;
        for (int tap = 0; tap < a.spans[x].count; tap++, pixel += 3) {
            first += pixel[0] * a.weights[tap];
            second += pixel[1] * a.weights[tap];
            third += pixel[2] * a.weights[tap];
        }
        out[red] = to_byte(first, a.shift);
        out[1] = to_byte(second, a.shift);
        out[2 - red] = to_byte(third, a.shift);
    }
}

/* Here and below, a loop of fixed length becomes vector code. */
static void add_row(const uint8_t *restrict row, int16_t weight, int64_t count, int32_t *restrict sums) {
    for (int64_t i = 0; i < count; i += BLOCK) {
        for (int k = 0; k < BLOCK; k++) sums[i + k] += row[i + k] * weight;
    }
}

static void round_row(const int32_t *restrict sums, int shift, int count, uint8_t *restrict out) {
    int i = 0;
    for (; i + BLOCK <= count; i += BLOCK) {
        for (int k = 0; k < BLOCK; k++) out[i + k] = to_byte(sums[i + k], shift);
    }
    for (; i < count; i++) out[i] = to_byte(sums[i], shift);
}

static void resize_band(const void *context, int64_t band, int thread) {
    const tc_stretcher *s = context;
    const tc_image *image = s->image;
    const axis *down = &s->down;
    const scratch *own = &s->scratches[thread];
    const int red = image->format == TIERCEL_PIXELS_RGB ? 0 : 2, row_bytes = 3 * s->across.size;
    int ready = 0; /* the rows before this one need no more resizing across */
    for (int64_t y = band * ROWS_PER_TASK; y < tc_min((band + 1) * ROWS_PER_TASK, down->size); y++) {
        memset(own->sums, 0, s->row_room * sizeof *own->sums);
        for (int tap = 0; tap < down->spans[y].count; tap++) {
            const int source = down->spans[y].first + tap;
            uint8_t *row = own->rows + source % down->most_taps * s->row_room;
            if (source >= ready) {
                resize_across(s->across, image->pixels + source * image->row_stride, red, row);
                ready = source + 1;
            }
            add_row(row, down->weights[y * down->most_taps + tap], s->row_room, own->sums);
        }
        round_row(own->sums, down->shift, row_bytes, s->out + y * row_bytes);
    }
}

void tc_stretcher_run(tc_stretcher *stretcher, const tc_image *image, uint8_t *out) {
    plan(&stretcher->across, image->width);
    plan(&stretcher->down, image->height);
    stretcher->image = image;
    stretcher->out = out;
    tc_pool_run(stretcher->pool, tc_ceil_div(stretcher->down.size, ROWS_PER_TASK), resize_band, stretcher);
}
