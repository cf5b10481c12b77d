/* Winograd's transforms of a tile, each applied down the columns and then along the rows. */
#pragma once

#include "devices/cpu/kernels/winograd_axes.h"

/* Pixels and points lie far apart and share few cache sets, so each line of theirs is used up once it is touched,
 * while the next is prefetched. */
enum { MOST = TC_WINOGRAD_MOST, LINE = TC_LINE_FLOATS, LINE_VECTORS = LINE / LANES };

/* Of one line's channels from `c` on, of which `left` remain. That is a constant for a whole line. */
INLINE void input_of_line(tc_winograd_scheme scheme, const float *const *patch, int64_t c, int64_t left, float *out,
                          int64_t point_stride) {
    const int side = tc_winograd_points(scheme);
    vec columns[LINE_VECTORS][MOST][MOST], d[MOST], points[MOST];
    for (int x = 0; x < side; x++) {
        UNROLL for (int y = 0; y < side; y++) __builtin_prefetch(patch[y * side + x] + c + LINE);
        UNROLL for (int v = 0; v < LINE_VECTORS; v++) {
            if (v * LANES >= left) break;
            UNROLL for (int y = 0; y < side; y++) d[y] =
                load_some(patch[y * side + x] + c + v * LANES, left - v * LANES);
            transform_input(scheme, d, columns[v][x]);
        }
    }
    for (int y = 0; y < side; y++, out += side * point_stride) {
        UNROLL for (int v = 0; v < LINE_VECTORS; v++) {
            if (v * LANES >= left) break;
            UNROLL for (int x = 0; x < side; x++) d[x] = columns[v][x][y];
            transform_input(scheme, d, points);
            UNROLL for (int x = 0; x < side; x++) store(out + x * point_stride + v * LANES, points[x]);
        }
    }
}

INLINE void input_of_tile(tc_winograd_scheme scheme, const float *const *patch, int64_t first, int64_t end, float *out,
                          int64_t point_stride) {
    int64_t c = first;
    for (; c + LINE <= end; c += LINE, out += LINE) input_of_line(scheme, patch, c, LINE, out, point_stride);
    if (c < end) input_of_line(scheme, patch, c, end - c, out, point_stride);
}

INLINE void weights_of_tile(tc_winograd_scheme scheme, int row, const float *taps, int64_t depth, int64_t width,
                            float *out, int64_t point_stride) {
    const float top = weight_matrix[scheme][row][0], middle = weight_matrix[scheme][row][1],
                bottom = weight_matrix[scheme][row][2];
    /* Some rows of G take one line of the filter, and then the others need not come from memory. */
    const bool takes_one = (top != 0) + (middle != 0) + (bottom != 0) == 1;
    const int64_t taken = (top != 0 ? 0 : middle != 0 ? 3 : 6) * width;
    for (int64_t i = 0, column = 0; i < depth * width; i += LANES, column += LANES) {
        if (column == width) column = 0, taps += 9 * width;
        vec g[3];
        UNROLL for (int x = 0; x < 3; x++) {
            const float *first = taps + x * width + column;
            g[x] = takes_one ? (top + middle + bottom) * load(first + taken)
                             : scale_add(top, load(first),
                                         scale_add(middle, load(first + 3 * width), bottom * load(first + 6 * width)));
        }
        UNROLL for (int x = 0; x < tc_winograd_weights(scheme); x++) {
            const float *factor = weight_matrix[scheme][x];
            vec sum = factor[0] * g[0];
            if (factor[2] != 0) sum = scale_add(factor[2], g[2], sum);
            store(out + i + x * point_stride, factor[1] != 0 ? scale_add(factor[1], g[1], sum) : sum);
        }
    }
}

/* `left` and `width` are constants for a whole line of most tiles. */
INLINE void output_of_line(tc_winograd_scheme scheme, const float *points, int64_t point_stride,
                           const tc_winograd_sink *s, int64_t c, int64_t left, int64_t width) {
    const int side = tc_winograd_points(scheme);
    vec columns[LINE_VECTORS][MOST][MOST], m[MOST], pixels[MOST];
    for (int x = 0; x < side; x++) {
        UNROLL for (int y = 0; y < side; y++) __builtin_prefetch(points + (y * side + x) * point_stride + c + LINE);
        UNROLL for (int v = 0; v < LINE_VECTORS; v++) {
            if (v * LANES >= left) break;
            UNROLL for (int y = 0; y < side; y++) m[y] = load(points + (y * side + x) * point_stride + c + v * LANES);
            transform_output(scheme, m, columns[v][x]);
        }
    }
    for (int64_t y = 0; y < s->height; y++) {
        const float *residual = s->residual ? s->residual + y * s->map_width * s->residual_pitch + c : NULL;
        float *out = s->out + y * s->map_width * s->out_pitch + c;
        UNROLL for (int v = 0; v < LINE_VECTORS; v++) {
            if (v * LANES >= left) break;
            UNROLL for (int x = 0; x < side; x++) m[x] = columns[v][x][y];
            transform_output(scheme, m, pixels);
            UNROLL for (int x = 0; x < tc_winograd_pixels(scheme); x++) {
                if (x >= width) break;
                vec value = pixels[x] + load(s->bias + c + v * LANES);
                if (residual) value += load_some(residual + x * s->residual_pitch + v * LANES, left - v * LANES);
                store_some(out + x * s->out_pitch + v * LANES, clamped(value, s->clamp), left - v * LANES);
            }
        }
    }
}

INLINE void output_of_tile(tc_winograd_scheme scheme, const float *points, int64_t point_stride,
                           const tc_winograd_sink *sink) {
    const tc_winograd_sink s = *sink; /* a copy that the stores cannot alias */
    const int whole = tc_winograd_pixels(scheme);
    int64_t c = 0;
    for (; s.width == whole && c + LINE <= s.channels; c += LINE)
        output_of_line(scheme, points, point_stride, &s, c, LINE, whole);
    for (; s.width == whole - 1 && c + LINE <= s.channels; c += LINE)
        output_of_line(scheme, points, point_stride, &s, c, LINE, whole - 1);
    for (; c < s.channels; c += LINE) output_of_line(scheme, points, point_stride, &s, c, s.channels - c, s.width);
}

/* Compiles `function` for each scheme, and calls the one for `scheme`. */
#define FOR_SCHEME(function, ...)                                                                                      \
    (scheme == TC_FOUR  ? function(TC_FOUR, __VA_ARGS__)                                                               \
     : scheme == TC_SIX ? function(TC_SIX, __VA_ARGS__)                                                                \
                        : function(TC_STRIDED, __VA_ARGS__))

static void KERNEL(winograd_input)(tc_winograd_scheme scheme, const float *const *patch, int64_t first, int64_t end,
                                   float *out, int64_t point_stride) {
    FOR_SCHEME(input_of_tile, patch, first, end, out, point_stride);
}

static void KERNEL(winograd_weights)(tc_winograd_scheme scheme, int row, const float *taps, int64_t depth,
                                     int64_t width, float *out, int64_t point_stride) {
    FOR_SCHEME(weights_of_tile, row, taps, depth, width, out, point_stride);
}

static void KERNEL(winograd_output)(tc_winograd_scheme scheme, const float *points, int64_t point_stride,
                                    const tc_winograd_sink *sink) {
    FOR_SCHEME(output_of_tile, points, point_stride, sink);
}
