/* Kernels that run along one row of numbers: a pixel's channels, or the innermost axis of a tensor. */
#pragma once

#include <math.h>

#include "devices/cpu/kernels/vector.h"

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

/* e^x for x <= 0, within two ulps; 0 below the least normal number. x = n ln 2 + r, and e^r is its Taylor series. */
INLINE vec exp_of_negative(vec x) {
    const float least = -87.3F, rounder = 0x1.8p23F, ln2_high = 0x1.62e4p-1F, ln2_low = 0x1.7f7d1cp-20F;
    const vec bounded = at_least(splat(least), x);
    const vec shifted = scale_add((float)M_LOG2E, bounded, splat(rounder)), n = shifted - rounder;
    const vec r = scale_add(-ln2_low, n, scale_add(-ln2_high, n, bounded));
    static const float series[] = {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
    vec sum = splat(1.0F / 5040);
    UNROLL for (int i = 0; i < TC_COUNT(series); i++) sum = multiply_add(sum, r, splat(series[i]));
    const vec power_of_two = (vec)((((int_vec)shifted + 127) & 0xFF) << 23);
    return choose(x < least, splat(0), sum * power_of_two);
}

INLINE vec sigmoid(vec x) {
    const int_vec negative = x < 0;
    const vec e = exp_of_negative(choose(negative, x, -x));
    return choose(negative, e, splat(1)) / (1 + e);
}

INLINE vec load_stepped(const float *from, int64_t step, int64_t left) {
    if (step == 1) return load_some(from, left);
    if (step == 0) return splat(*from);
    vec x = {0};
    for (int64_t lane = 0; lane < tc_min(left, LANES); lane++) x[lane] = from[lane * step];
    return x;
}

static void KERNEL(map)(const tc_map_run *run) {
    const tc_map_run r = *run; /* a copy that the stores cannot alias */
    for (int64_t i = 0; i < r.count; i += LANES) {
        const int64_t left = r.count - i;
        vec x = load_stepped(r.a + i * r.a_step, r.a_step, left);
        const vec y = r.b ? load_stepped(r.b + i * r.b_step, r.b_step, left) : x;
        switch (r.op) {
        case TC_MAP_ADD: x += y; break;
        case TC_MAP_SUB: x -= y; break;
        case TC_MAP_MUL: x *= y; break;
        case TC_MAP_DIV: x /= y; break;
        case TC_MAP_CLAMP: x = clamp(x, r.bounds); break;
        case TC_MAP_SIGMOID: x = sigmoid(x); break;
        }
        if (r.out_step == 1) {
            store_some(r.out + i, x, left);
        } else {
            for (int64_t lane = 0; lane < tc_min(left, LANES); lane++) r.out[(i + lane) * r.out_step] = x[lane];
        }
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
