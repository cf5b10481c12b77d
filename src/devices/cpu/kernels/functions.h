/* Elementary functions of vectors. NaN passes through each. */
#pragma once

#include <math.h>

#include "devices/cpu/kernels/vector.h"

/* The coefficients come highest first. They are taken in pairs, which halves the chain of dependent steps. */
#define POLYNOMIAL(x, ...) polynomial(x, (const float[]){__VA_ARGS__}, TC_COUNT(((const float[]){__VA_ARGS__})))
INLINE vec polynomial(vec x, const float *coefficients, int count) {
    const vec square = x * x;
    vec sum = count % 2 ? splat(coefficients[0]) : scale_add(coefficients[0], x, splat(coefficients[1]));
    UNROLL for (int i = 2 - count % 2; i < count; i += 2) sum =
        multiply_add(sum, square, scale_add(coefficients[i], x, splat(coefficients[i + 1])));
    return sum;
}

/* Adding this leaves a number's nearest whole in the low 22 bits. */
static const float rounder = 0x1.8p23F;

INLINE vec magnitude(vec x) { return (vec)((int_vec)x & INT32_MAX); }
INLINE vec with_sign_of(vec sign, vec positive) { return (vec)(((int_vec)sign & INT32_MIN) | (int_vec)positive); }

/* Only the low nine bits of `n` count. 2^128 is infinite. */
INLINE vec power_of_two(uint_vec n) { return (vec)((n + 127) << 23); }

/* Halves go to the even number. From 2^23 up every float is whole. */
INLINE vec nearest_whole(vec x) {
    const vec size = magnitude(x);
    return choose(size < 0x1p23F, with_sign_of(x, size + 0x1p23F - 0x1p23F), x);
}

/* x = n ln 2 + r. Gives e^r, by a minimax polynomial within 1.1e-7. Only the low 22 bits of `n` count. */
INLINE vec exp_of_rest(vec x, uint_vec *n) {
    const float ln2_high = 0x1.62e4p-1F, ln2_low = 0x1.7f7d1cp-20F;
    const vec shifted = scale_add((float)M_LOG2E, x, splat(rounder)), whole = shifted - rounder;
    const vec r = scale_add(-ln2_low, whole, scale_add(-ln2_high, whole, x));
    *n = (uint_vec)shifted;
    return POLYNOMIAL(r, 0.00831253462F, 0.0418901707F, 0.166671146F, 0.499992314F, 1, 1);
}

/* e^x for x <= 0, within four ulps; 0 below the least normal number. */
INLINE vec exp_of_negative(vec x) {
    const float least = -87.3F;
    uint_vec n;
    const vec rest = exp_of_rest(at_least(splat(least), x), &n);
    return choose(x < least, splat(0), rest * power_of_two(n));
}

/* 2^n comes in two halves, so that the product may overflow or fade as it should. */
INLINE vec exponential(vec x) {
    uint_vec n;
    const vec rest = exp_of_rest(clamped(x, (tc_clamp_range){-104, 89}), &n);
    return rest * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
}

INLINE vec sigmoid(vec x) {
    uint_vec n;
    const vec rest = exp_of_rest(clamped(-x, (tc_clamp_range){-80, 89}), &n);
    return 1 / multiply_add(rest, power_of_two(n), splat(1));
}

/* Near 0 the quotient would cancel, so the Taylor series serves there. */
INLINE vec hyperbolic_tangent(vec x) {
    const vec size = magnitude(x), e = exp_of_negative(-2 * size);
    const vec series = x * POLYNOMIAL(x * x, 62.0F / 2835, -17.0F / 315, 2.0F / 15, -1.0F / 3, 1);
    return choose(size < 0.3F, series, with_sign_of(x, (1 - e) / (1 + e)));
}

/* tanh(log(1 + e)) is n / (n + 2), with n = e (e + 2). From x = 20 up that is 1. */
INLINE vec mish(vec x) {
    const vec e = exponential(at_most(splat(20), x)), n = e * (e + 2);
    return x * (n / (n + 2));
}

/* 2^-x for x >= 0, by a minimax polynomial within 1e-7; 0 from 126.5 up. */
INLINE vec power_of_half(vec x) {
    const vec size = at_most(splat(127), x), shifted = rounder - size;
    return power_of_two((uint_vec)shifted) *
           POLYNOMIAL(rounder - shifted - size, 0.00132647F, 0.00967152F, 0.05550734F, 0.24022242F, 0.69314698F, 1);
}

/* 1 - erf(x) for x >= 0, as e^(-x x) t p(t - 1/2) with t = 2 / (2 + x). p interpolates the true factor at the nine
 * Chebyshev points of 1/6 <= t <= 1, and is within 1.5e-7 of it there. Beyond, the exponential is 0. */
INLINE vec gaussian_tail(vec x) {
    const vec t = 2 / (2 + x);
    return power_of_half(x * x * (float)M_LOG2E) * t *
           POLYNOMIAL(t - 0.5F, -0.0597149208F, 0.0489086322F, 0.0953209996F, -0.103114046F, -0.171852574F,
                      0.145747364F, 0.558938384F, 0.68716085F, 0.510791361F);
}

INLINE vec error_function(vec x) {
    const vec size = magnitude(x);
    const vec series =
        (float)M_2_SQRTPI * x * POLYNOMIAL(x * x, -1.0F / 1320, 1.0F / 216, -1.0F / 42, 0.1F, -1.0F / 3, 1);
    return choose(size < 0.5F, series, with_sign_of(x, 1 - gaussian_tail(size)));
}

/* (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel. */
INLINE vec gelu(vec x, bool use_tanh) {
    if (use_tanh) return x * sigmoid((float)(M_2_SQRTPI * M_SQRT2) * (x + 0.044715F * x * x * x));
    const vec tail = 0.5F * gaussian_tail(magnitude(x) * (float)M_SQRT1_2);
    return x * choose(x < 0, tail, 1 - tail);
}
