/* Kernels that run along one row of numbers: a pixel's channels, or the innermost axis of a tensor. */
#pragma once

#include <math.h>

#include "devices/cpu/kernels/functions.h"

/* So many vectors go side by side, so that no step waits for the one before. */
enum { ROW_VECTORS = 4, ROW_STEP = ROW_VECTORS * LANES };

/* `vectors` is a constant wherever these are inlined, and so is `left` if there are several. */
INLINE void blend_at(const float *const *sources, const float *weights, int source_count, const float *start, int64_t i,
                     int vectors, int64_t left, float *out) {
    vec sums[ROW_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) sums[v] = start ? load_some(start + i + v * LANES, left) : splat(0);
    for (int s = 0; s < source_count; s++) {
        UNROLL for (int v = 0; v < vectors; v++) sums[v] =
            scale_add(weights[s], load_some(sources[s] + i + v * LANES, left), sums[v]);
    }
    UNROLL for (int v = 0; v < vectors; v++) store_some(out + i + v * LANES, sums[v], left);
}

static void KERNEL(blend)(const float *const *sources, const float *weights, int source_count, const float *start,
                          int64_t count, float *out) {
    int64_t i = 0;
    if (source_count == 1) {
        const float *source = *sources, weight = *weights;
        for (; i + ROW_STEP <= count; i += ROW_STEP) blend_at(&source, &weight, 1, start, i, ROW_VECTORS, LANES, out);
    }
    for (; i + ROW_STEP <= count; i += ROW_STEP)
        blend_at(sources, weights, source_count, start, i, ROW_VECTORS, LANES, out);
    for (; i < count; i += LANES) blend_at(sources, weights, source_count, start, i, 1, count - i, out);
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

INLINE void maximum_at(const float *const *sources, int source_count, int64_t i, int vectors, int64_t left,
                       float *out) {
    vec best[ROW_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) best[v] = splat(-INFINITY);
    for (int s = 0; s < source_count; s++) {
        UNROLL for (int v = 0; v < vectors; v++) {
            const vec x = load_some(sources[s] + i + v * LANES, left);
            best[v] = (vec)((int_vec)at_least(x, best[v]) | ~(x >= -INFINITY)); /* All ones are a NaN. */
        }
    }
    UNROLL for (int v = 0; v < vectors; v++) store_some(out + i + v * LANES, best[v], left);
}

static void KERNEL(maximum)(const float *const *sources, int source_count, int64_t count, float *out) {
    int64_t i = 0;
    for (; i + ROW_STEP <= count; i += ROW_STEP) maximum_at(sources, source_count, i, ROW_VECTORS, LANES, out);
    for (; i < count; i += LANES) maximum_at(sources, source_count, i, 1, count - i, out);
}

INLINE vec exchanged(vec x, int distance) {
    vec y;
    _Pragma("GCC unroll 16") for (int lane = 0; lane < LANES; lane++) y[lane] = x[lane ^ distance];
    return y;
}

static void KERNEL(rotate)(const float *in, const float *turns, float scale, int64_t count, float *out) {
    int_vec odd;
    _Pragma("GCC unroll 16") for (int lane = 0; lane < LANES; lane++) odd[lane] = -(lane % 2);
    for (int64_t i = 0; i < count; i += LANES) {
        const vec x = load_some(in + i, count - i), turn = load_some(turns + i, count - i), other = exchanged(turn, 1);
        const vec cosine = choose(odd, other, turn), sine = choose(odd, turn, -other);
        store_some(out + i, scale * (x * cosine + exchanged(x, 1) * sine), count - i);
    }
}

INLINE float lane_sum(vec x) {
    UNROLL for (int halvings = 0; halvings < __builtin_ctz(LANES); halvings++) x += exchanged(x, 1 << halvings);
    return x[0];
}

/* NaN may be passed over: the exponentials pass it on. */
INLINE float greatest(const float *in, int64_t count, float peak) {
    const int64_t whole = count / LANES * LANES;
    vec peaks = splat(peak);
    int64_t i = 0;
    for (; i + 2 * LANES <= whole; i += 2 * LANES) {
        const vec pair = at_least(load(in + i + LANES), at_least(load(in + i), splat(-INFINITY)));
        peaks = at_least(pair, peaks);
    }
    if (i < whole) peaks = at_least(load(in + i), peaks);
    if (count > LANES) peaks = at_least(load(in + count - LANES), peaks);
    UNROLL for (int halvings = 0; halvings < __builtin_ctz(LANES); halvings++) peaks =
        at_least(exchanged(peaks, 1 << halvings), peaks);
    peak = peaks[0];
    for (i = 0; count < LANES && i < count; i++) peak = in[i] > peak ? in[i] : peak;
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

INLINE vec add_distance(vec sum, const float *in, float centre, bool squared) {
    const vec distance = load(in) - centre;
    return squared ? multiply_add(distance, distance, sum) : sum + distance;
}

/* The mean of (x - centre), or of its square. A float32 sum of millions would lose digits, so it is often banked. */
INLINE double mean_around(const tc_norm_group *g, float centre, bool squared) {
    enum { BANK_EVERY = 64 };
    double total = 0;
    vec sums[ROW_VECTORS] = {0};
    for (int64_t line = 0, held = 0; line < g->lines; line++) {
        const float *in = g->in + line * g->in_pitch;
        int64_t i = 0;
        while (i + LANES <= g->count) {
            const int vectors = i + ROW_STEP <= g->count ? ROW_VECTORS : 1;
            UNROLL for (int v = 0; v < ROW_VECTORS; v++) {
                if (v < vectors) sums[v] = add_distance(sums[v], in + i + v * LANES, centre, squared);
            }
            i += vectors * LANES;
            if (++held % BANK_EVERY) continue;
            UNROLL for (int v = 0; v < ROW_VECTORS; v++) total += lane_sum(sums[v]), sums[v] = splat(0);
        }
        for (; i < g->count; i++) total += squared ? (in[i] - centre) * (in[i] - centre) : in[i] - centre;
    }
    UNROLL for (int v = 1; v < ROW_VECTORS; v++) sums[0] += sums[v];
    return (total + lane_sum(sums[0])) / (double)(g->lines * g->count);
}

/* The mean comes first: the squares of values far from zero would cancel. */
static void KERNEL(standardize)(const tc_norm_group *group) {
    const tc_norm_group g = *group; /* a copy that the stores cannot alias */
    const float mean = (float)mean_around(&g, 0, false);
    const float gain = (float)(1 / sqrt(mean_around(&g, mean, true) + g.epsilon));
    for (int64_t line = 0; line < g.lines; line++) {
        const float *in = g.in + line * g.in_pitch;
        float *out = g.out + line * g.out_pitch;
        for (int64_t i = 0, left = g.count; left > 0; i += LANES, left -= LANES) {
            const vec standard = (load_some(in + i, left) - mean) * gain;
            const vec y = multiply_add(standard, load_some(g.scale + i, left), load_some(g.bias + i, left));
            store_some(out + i, clamped(y, g.clamp), left);
        }
    }
}
