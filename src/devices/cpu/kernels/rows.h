/* Kernels that run along one row of numbers: a pixel's channels, or the innermost axis of a tensor. */
#pragma once

#include <math.h>

#include "devices/cpu/kernels/functions.h"

static void KERNEL(blend)(const float *const *sources, const float *weights, int source_count, const float *start,
                          int64_t count, float *out) {
    for (int64_t i = 0; i < count; i += LANES) {
        vec sum = start ? load_some(start + i, count - i) : splat(0);
        for (int s = 0; s < source_count; s++) sum = scale_add(weights[s], load_some(sources[s] + i, count - i), sum);
        store_some(out + i, sum, count - i);
    }
}

static void KERNEL(maximum)(const float *const *sources, int source_count, int64_t count, float *out) {
    for (int64_t i = 0; i < count; i += LANES) {
        vec best = splat(-INFINITY);
        for (int s = 0; s < source_count; s++) {
            const vec x = load_some(sources[s] + i, count - i);
            best = choose(x >= -INFINITY, at_least(x, best), x); /* Only NaN fails the comparison. */
        }
        store_some(out + i, best, count - i);
    }
}

static void KERNEL(softmax)(const float *in, int64_t count, float *out) {
    const int64_t whole = count / LANES * LANES;
    vec peaks = splat(-INFINITY);
    for (int64_t i = 0; i < whole; i += LANES) peaks = at_least(load(in + i), peaks);
    float peak = -INFINITY;
    for (int lane = 0; lane < LANES; lane++) peak = peaks[lane] > peak ? peaks[lane] : peak;
    for (int64_t i = whole; i < count; i++) peak = in[i] > peak ? in[i] : peak;

    for (int64_t i = 0; i < count; i += LANES)
        store_some(out + i, exp_of_negative(load_some(in + i, count - i) - peak), count - i);
    vec sums = splat(0);
    for (int64_t i = 0; i < count; i += LANES) sums += load_some(out + i, count - i);
    float total = 0;
    for (int lane = 0; lane < LANES; lane++) total += sums[lane];
    for (int64_t i = 0; i < count; i += LANES) store_some(out + i, load_some(out + i, count - i) / total, count - i);
}
