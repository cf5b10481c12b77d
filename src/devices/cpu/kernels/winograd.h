/* The three transforms of F(4x4, 3x3), each applied down the columns and then along the rows.
 *
 * The interpolation points are 0, +-a, +-b and infinity. With a = 5/8 and b = 3/2 the input and output matrices are
 * exact in binary, and the rounding error is several times less than with the usual 1 and 2.
 *
 *     input, B'                             weights, G                output, A'
 *     a2b2  0     -a2-b2  0       1  0      (1  0  0 ) / a2b2         1  1    1   1    1   0
 *     0     -ab2  -b2     a       1  0      (1  a  a2) / 2a2(a2-b2)   0  a   -a   b   -b   0
 *     0     ab2   -b2     -a      1  0      (1 -a  a2) / 2a2(a2-b2)   0  a2   a2  b2   b2  0
 *     0     -a2b  -a2     b       1  0      (1  b  b2) / 2b2(b2-a2)   0  a3  -a3  b3  -b3  1
 *     0     a2b   -a2     -b      1  0      (1 -b  b2) / 2b2(b2-a2)
 *     0     a2b2  0       -a2-b2  0  1      (0  0  1 )
 */
#pragma once

#include "devices/cpu/kernels/vector.h"

#define A 0.625F
#define B 1.5F
#define A2 (A * A)
#define B2 (B * B)
#define OVER_0 (1 / (A2 * B2))
#define OVER_A (1 / (2 * A2 * (A2 - B2)))
#define OVER_B (1 / (2 * B2 * (B2 - A2)))

enum { IN = TC_WINOGRAD_IN, OUT = TC_WINOGRAD_OUT };

INLINE void transform_input(const vec d[IN], vec out[IN]) {
    const vec even_a = scale_add(-B2, d[2], d[4]), odd_a = scale_add(-B2, d[1], d[3]);
    const vec even_b = scale_add(-A2, d[2], d[4]), odd_b = scale_add(-A2, d[1], d[3]);
    out[0] = scale_add(A2 * B2, d[0], scale_add(-(A2 + B2), d[2], d[4]));
    out[1] = scale_add(A, odd_a, even_a);
    out[2] = scale_add(-A, odd_a, even_a);
    out[3] = scale_add(B, odd_b, even_b);
    out[4] = scale_add(-B, odd_b, even_b);
    out[5] = scale_add(A2 * B2, d[1], scale_add(-(A2 + B2), d[3], d[5]));
}

INLINE void transform_output(const vec m[IN], vec out[OUT]) {
    const vec sum_a = m[1] + m[2], difference_a = m[1] - m[2], sum_b = m[3] + m[4], difference_b = m[3] - m[4];
    out[0] = m[0] + sum_a + sum_b;
    out[1] = scale_add(A, difference_a, B * difference_b);
    out[2] = scale_add(A2, sum_a, B2 * sum_b);
    out[3] = scale_add(A2 * A, difference_a, scale_add(B2 * B, difference_b, m[5]));
}

static void KERNEL(winograd_input)(const float *const patch[TC_WINOGRAD_POINTS], int64_t channels, float *out,
                                   int64_t point_stride) {
    for (int64_t c = 0; c < channels; c += LANES) {
        vec columns[IN][IN], d[IN], points[IN];
        UNROLL for (int x = 0; x < IN; x++) {
            UNROLL for (int y = 0; y < IN; y++) d[y] = load_some(patch[y * IN + x] + c, channels - c);
            transform_input(d, columns[x]);
        }
        float *to = out + c;
        UNROLL for (int y = 0; y < IN; y++) {
            UNROLL for (int x = 0; x < IN; x++) d[x] = columns[x][y];
            transform_input(d, points);
            UNROLL for (int x = 0; x < IN; x++, to += point_stride) store(to, points[x]);
        }
    }
}

static void KERNEL(winograd_weights)(int row, const float *taps, int64_t tap_stride, int64_t count, float *out,
                                     int64_t point_stride) {
    static const float matrix[IN][3] = {
        {OVER_0, 0, 0},
        {OVER_A, A * OVER_A, A2 * OVER_A},
        {OVER_A, -A * OVER_A, A2 * OVER_A},
        {OVER_B, B * OVER_B, B2 * OVER_B},
        {OVER_B, -B * OVER_B, B2 * OVER_B},
        {0, 0, 1},
    };
    const float top = matrix[row][0], middle = matrix[row][1], bottom = matrix[row][2];
    for (int64_t i = 0; i < count; i += LANES) {
        vec g[3];
        UNROLL for (int x = 0; x < 3; x++) {
            const float *column = taps + x * tap_stride + i;
            g[x] = scale_add(top, load(column),
                             scale_add(middle, load(column + 3 * tap_stride), bottom * load(column + 6 * tap_stride)));
        }
        const vec even_a = OVER_A * scale_add(A2, g[2], g[0]), even_b = OVER_B * scale_add(B2, g[2], g[0]);
        store(out + i, OVER_0 * g[0]);
        store(out + i + point_stride, scale_add(A * OVER_A, g[1], even_a));
        store(out + i + 2 * point_stride, scale_add(-A * OVER_A, g[1], even_a));
        store(out + i + 3 * point_stride, scale_add(B * OVER_B, g[1], even_b));
        store(out + i + 4 * point_stride, scale_add(-B * OVER_B, g[1], even_b));
        store(out + i + 5 * point_stride, g[2]);
    }
}

static void KERNEL(winograd_output)(const float *points, int64_t point_stride, const tc_winograd_sink *sink) {
    const tc_winograd_sink s = *sink; /* a copy that the stores cannot alias */
    for (int64_t c = 0; c < s.channels; c += LANES) {
        vec columns[IN][OUT], m[IN], pixels[OUT];
        UNROLL for (int x = 0; x < IN; x++) {
            UNROLL for (int y = 0; y < IN; y++) m[y] = load(points + (y * IN + x) * point_stride + c);
            transform_output(m, columns[x]);
        }
        const vec bias = load(s.bias + c);
        for (int64_t y = 0; y < s.height; y++) {
            UNROLL for (int x = 0; x < IN; x++) m[x] = columns[x][y];
            transform_output(m, pixels);
            UNROLL for (int x = 0; x < OUT; x++) {
                if (x >= s.width) break;
                const int64_t pixel = y * s.map_width + x;
                vec value = pixels[x] + bias;
                if (s.addend) value += load_some(s.addend + pixel * s.addend_pitch + c, s.channels - c);
                store_some(s.out + pixel * s.out_pitch + c, clamp(value, s.bounds), s.channels - c);
            }
        }
    }
}
