#include "vision/sampler.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "base/numbers.h"

enum { ROWS_PER_TASK = 16 };

typedef struct {
    int width, height; /* of the image that the taps were made for */
    tc_image_tap *rows, *columns;
} plan;

struct tc_sampler {
    tc_sampler_axis rows, columns;
    int image_count;
    plan *plans;
};

tc_sampler *tc_sampler_create(tc_arena *arena, tc_sampler_axis rows, tc_sampler_axis columns, int image_count) {
    tc_sampler *sampler = TC_NEW(arena, tc_sampler, 1);
    plan *plans = TC_NEW(arena, plan, image_count);
    tc_image_tap *taps = TC_NEW(arena, tc_image_tap, (size_t)image_count * (rows.count + columns.count));
    if (!sampler || !plans || !taps) return NULL;
    for (int i = 0; i < image_count; i++, taps += rows.count + columns.count) {
        plans[i] = (plan){.rows = taps, .columns = taps + rows.count};
    }
    *sampler = (tc_sampler){rows, columns, image_count, plans};
    return sampler;
}

/* Past an edge OpenCV gives one column all the weight, but blends a row with itself, which rounds differently. */
static void make_taps(const tc_sampler_axis *axis, int source_size, bool is_horizontal, tc_image_tap *taps) {
    const double scale = 1 / ((double)axis->size / source_size);
    const int last = source_size - 1, step = is_horizontal ? 3 : 1;
    for (int i = 0; i < axis->count; i++) {
        const float position = (float)((axis->picks[i] + 0.5) * scale - 0.5);
        const int below = (int)floorf(position);
        const float fraction = is_horizontal && (below < 0 || below >= last) ? 0 : position - (float)below;
        taps[i] = (tc_image_tap){step * (int)tc_clamp(below, 0, last), step * (int)tc_clamp(below + 1, 0, last),
                                 (int16_t)rintf(TC_TAP_ONE * (1 - fraction)), (int16_t)rintf(TC_TAP_ONE * fraction)};
    }
}

static void pick_row(const uint8_t *row, const tc_image_tap *columns, int count, int blue, uint8_t *restrict out) {
    for (int x = 0; x < count; x++, out += 3) {
        const uint8_t *pixel = row + columns[x].first;
        out[0] = pixel[blue];
        out[1] = pixel[1];
        out[2] = pixel[2 - blue];
    }
}

/* Scattered pixels are first gathered into a block, four lanes each, so that the arithmetic of tc_blend_bytes() runs in
 * vectors. */
enum { BLOCK = 16, LANES = 4 * BLOCK };

typedef struct {
    uint8_t upper[2][LANES], lower[2][LANES]; /* [first or second column][lane] */
    uint16_t weights[2][LANES];
} block;

static inline void gather(block *to, int side, int x, const uint8_t *upper, const uint8_t *lower, uint16_t weight,
                          bool ends_row) {
    if (ends_row) { /* The byte after it may not be ours to read. */
        memcpy(&to->upper[side][4 * x], upper, 3);
        memcpy(&to->lower[side][4 * x], lower, 3);
    } else {
        memcpy(&to->upper[side][4 * x], upper, 4);
        memcpy(&to->lower[side][4 * x], lower, 4);
    }
    const uint64_t spread = weight * UINT64_C(0x0001000100010001);
    memcpy(&to->weights[side][4 * x], &spread, sizeof spread);
}

/* (u a + v b) >> 4, with each weight split so that no step needs over 16 bits. */
static inline uint16_t blend_across(uint16_t u, uint8_t a, uint16_t v, uint8_t b) {
    return (uint16_t)((u >> 4) * a + (v >> 4) * b) + ((uint16_t)((u & 15) * a + (v & 15) * b) >> 4);
}

static inline uint16_t high_half(uint16_t a, uint16_t b) { return (uint32_t)a * b >> 16; }

static void blend_block(const block *in, uint16_t upper_weight, uint16_t lower_weight, uint8_t *restrict out) {
    for (int i = 0; i < LANES; i++) {
        const uint16_t u = in->weights[0][i], v = in->weights[1][i];
        const uint16_t above = high_half(upper_weight, blend_across(u, in->upper[0][i], v, in->upper[1][i]));
        const uint16_t below = high_half(lower_weight, blend_across(u, in->lower[0][i], v, in->lower[1][i]));
        out[i] = (uint16_t)(above + below + 2) >> 2;
    }
}

static void blend_row(const tc_image *image, tc_image_tap row, const tc_image_tap *columns, int count, int blue,
                      uint8_t *restrict out) {
    const uint8_t *upper = image->pixels + row.first * image->row_stride;
    const uint8_t *lower = image->pixels + row.second * image->row_stride;
    const int last = 3 * (image->width - 1);
    block gathered = {0};
    uint8_t blended[LANES];
    for (int start = 0; start < count; start += BLOCK) {
        const int width = (int)tc_min(count - start, BLOCK);
        for (int x = 0; x < width; x++) {
            const tc_image_tap c = columns[start + x];
            gather(&gathered, 0, x, upper + c.first, lower + c.first, c.first_weight, c.second == last);
            gather(&gathered, 1, x, upper + c.second, lower + c.second, c.second_weight, c.second == last);
        }
        blend_block(&gathered, row.first_weight, row.second_weight, blended);
        for (int x = 0; x < width; x++, out += 3) {
            out[blue] = blended[4 * x];
            out[1] = blended[4 * x + 1];
            out[2 - blue] = blended[4 * x + 2];
        }
    }
}

typedef struct {
    const tc_sampler *sampler;
    const tc_image *images;
    uint8_t *out;
} job;

static void sample_rows(const void *context, int64_t task, int thread) {
    (void)thread;
    const job *j = context;
    const tc_sampler_axis *rows = &j->sampler->rows, *columns = &j->sampler->columns;
    const int64_t end = tc_min((task + 1) * ROWS_PER_TASK, (int64_t)j->sampler->image_count * rows->count);
    for (int64_t line = task * ROWS_PER_TASK; line < end; line++) {
        const tc_image *image = &j->images[line / rows->count];
        const plan *taps = &j->sampler->plans[line / rows->count];
        const tc_image_tap row = taps->rows[line % rows->count];
        const int blue = image->format == TIERCEL_PIXELS_BGR ? 0 : 2;
        uint8_t *out = j->out + line * columns->count * 3;
        if (image->width == columns->size && image->height == rows->size) {
            pick_row(image->pixels + row.first * image->row_stride, taps->columns, columns->count, blue, out);
        } else {
            blend_row(image, row, taps->columns, columns->count, blue, out);
        }
    }
}

static const plan *plan_for(tc_sampler *sampler, int index, const tc_image *image) {
    plan *taps = &sampler->plans[index];
    if (taps->height != image->height) make_taps(&sampler->rows, image->height, false, taps->rows);
    if (taps->width != image->width) make_taps(&sampler->columns, image->width, true, taps->columns);
    taps->height = image->height;
    taps->width = image->width;
    return taps;
}

size_t tc_sampler_tap_count(const tc_sampler *sampler) { return (size_t)sampler->rows.count + sampler->columns.count; }

tc_image_sampling tc_sampler_describe(tc_sampler *sampler, int index, const tc_image *image, uint8_t *out) {
    const plan *taps = plan_for(sampler, index, image);
    const int rows = sampler->rows.count, columns = sampler->columns.count;
    return (tc_image_sampling){image->pixels,
                               (int64_t)image->row_stride,
                               image->height,
                               image->width,
                               taps->rows,
                               taps->columns,
                               rows,
                               columns,
                               .reverse_channels = image->format != TIERCEL_PIXELS_BGR,
                               .out = out + (size_t)index * rows * columns * 3};
}

void tc_sampler_run(tc_sampler *sampler, tc_pool *pool, const tc_image *images, uint8_t *out) {
    for (int i = 0; i < sampler->image_count; i++) plan_for(sampler, i, &images[i]);
    const int64_t lines = (int64_t)sampler->image_count * sampler->rows.count;
    tc_pool_run(pool, tc_ceil_div(lines, ROWS_PER_TASK), sample_rows, &(job){sampler, images, out});
}
