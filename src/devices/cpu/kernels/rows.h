/* Kernels that run along one row of numbers: a pixel's channels, or the innermost axis of a tensor. */
#pragma once

#include <math.h>

#include "devices/cpu/kernels/functions.h"

static void KERNEL(blend)(const float *const *sources, const float *weights, int source_count, const float *start,
                          int64_t count, float *out) {
    int64_t i = 0;
    if (source_count == 1) {
        const float *source = *sources, weight = *weights;
        UNROLL for (; i + LANES <= count; i += LANES)
            store(out + i, scale_add(weight, load(source + i), start ? load(start + i) : splat(0)));
    }
    for (; i < count; i += LANES) {
        vec sum = start ? load_some(start + i, count - i) : splat(0);
        for (int s = 0; s < source_count; s++) sum = scale_add(weights[s], load_some(sources[s] + i, count - i), sum);
        store_some(out + i, sum, count - i);
    }
}

static void KERNEL(blend_magnitudes)(const float *const *sources, const float *weights, int source_count, int64_t count,
                                     float *out) {
    for (int64_t i = 0; i < count; i += LANES) {
        vec sum = splat(0);
        for (int s = 0; s < source_count; s++)
            sum = scale_add(weights[s], magnitude(load_some(sources[s] + i, count - i)), sum);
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

INLINE vec exchanged(vec x, int distance) {
    vec y;
    _Pragma("GCC unroll 16") for (int lane = 0; lane < LANES; lane++) y[lane] = x[lane ^ distance];
    return y;
}

INLINE float lane_sum(vec x) {
    UNROLL for (int halvings = 0; halvings < __builtin_ctz(LANES); halvings++) x += exchanged(x, 1 << halvings);
    return x[0];
}

/* NaN is passed over. */
INLINE float greatest(const float *in, int64_t count, float peak) {
    const int64_t whole = count / LANES * LANES;
    vec peaks = splat(peak);
    for (int64_t i = 0; i < whole; i += LANES) peaks = at_least(load(in + i), peaks);
    if (count > LANES) peaks = at_least(load(in + count - LANES), peaks);
    UNROLL for (int halvings = 0; halvings < __builtin_ctz(LANES); halvings++) peaks =
        at_least(exchanged(peaks, 1 << halvings), peaks);
    peak = peaks[0];
    for (int64_t i = 0; count < LANES && i < count; i++) peak = in[i] > peak ? in[i] : peak;
    return peak;
}

/* out = e^(in - level). Returns their sum. */
INLINE float exponentiate(const float *in, int64_t count, float level, float *out) {
    vec sums = splat(0);
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        const vec terms = exp_of_negative(load(in + i) - level);
        store(out + i, terms);
        sums += terms;
    }
    if (i == count) return lane_sum(sums);
    store_first(out + i, exp_of_negative(load_first(in + i, count - i) - level), count - i);
    return lane_sum(sums + load_first(out + i, count - i));
}

static void KERNEL(softmax)(const float *in, int64_t count, float *out) {
    const float total = exponentiate(in, count, greatest(in, count, -INFINITY), out);
    for (int64_t i = 0; i < count; i += LANES) store_some(out + i, load_some(out + i, count - i) / total, count - i);
}

static void KERNEL(weigh)(float *scores, int64_t count, tc_attention_row *row, float *sums, int64_t sum_count) {
    const float peak = greatest(scores, count, row->peak);
    const float level = peak == -INFINITY ? 0 : peak; /* A mask may hide every key so far. */
    const vec fading = exp_of_negative(splat(row->peak - level));
    *row = (tc_attention_row){peak, row->total * fading[0] + exponentiate(scores, count, level, scores)};
    for (int64_t i = 0; i < sum_count; i += LANES)
        store_some(sums + i, load_some(sums + i, sum_count - i) * fading, sum_count - i);
}

/* The mean of (x - centre), or of its square. A float32 sum of millions would lose digits, so it is often banked. */
INLINE double mean_around(const tc_norm_group *g, float centre, bool squared) {
    enum { BANK_EVERY = 64 };
    const int64_t whole = g->count / LANES * LANES;
    double total = 0;
    vec sums = splat(0);
    for (int64_t line = 0, held = 0; line < g->lines; line++) {
        const float *in = g->in + line * g->in_pitch;
        for (int64_t i = 0; i < whole; i += LANES) {
            const vec distance = load(in + i) - centre;
            sums = squared ? multiply_add(distance, distance, sums) : sums + distance;
            if (++held % BANK_EVERY) continue;
            total += lane_sum(sums);
            sums = splat(0);
        }
        for (int64_t i = whole; i < g->count; i++)
            total += squared ? (in[i] - centre) * (in[i] - centre) : in[i] - centre;
    }
    return (total + lane_sum(sums)) / (double)(g->lines * g->count);
}

/* The mean comes first: the squares of values far from zero would cancel. */
static void KERNEL(standardize)(const tc_norm_group *g) {
    const float mean = (float)mean_around(g, 0, false);
    const float gain = (float)(1 / sqrt(mean_around(g, mean, true) + g->epsilon));
    for (int64_t line = 0; line < g->lines; line++) {
        const float *in = g->in + line * g->in_pitch;
        float *out = g->out + line * g->out_pitch;
        for (int64_t i = 0, left = g->count; left > 0; i += LANES, left -= LANES) {
            const vec standard = (load_some(in + i, left) - mean) * gain;
            const vec y = multiply_add(standard, load_some(g->scale + i, left), load_some(g->bias + i, left));
            store_some(out + i, clamped(y, g->clamp), left);
        }
    }
}
