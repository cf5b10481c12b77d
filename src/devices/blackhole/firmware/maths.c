#include "devices/blackhole/firmware/maths.h"

#define LN_2_HIGH 0.693359375F /* of few bits, so that its multiples are exact */
#define LN_2_LOW (-2.12194440e-4F)
#define SMALLEST 0x1p-126F

float rounded_down(float x) {
    if (!(__builtin_fabsf(x) < 0x1p23F)) return x;
    const float whole = (float)nearest(x);
    return whole > x ? whole - 1 : whole;
}

/* This takes Newton's steps on the reciprocal root, from a halved exponent, and one more on the root. */
float square_root(float x) {
    if (!(x >= SMALLEST && x < INFINITE)) return x < 0 ? __builtin_nanf("") : x;
    float inverse = float_of(0x5F400000 - bits_of(x) / 2);
    for (int step = 0; step < 4; step++) inverse *= 1.5F - 0.5F * (x * inverse) * inverse;
    const float root = x * inverse;
    return root + 0.5F * inverse * __builtin_fmaf(-root, root, x);
}

static float power_of_two(int32_t exponent) { return float_of((uint32_t)(exponent + 127) << 23); }

/* This sums Taylor's series of e^r, where x = r + n ln 2. */
float exponential(float x) {
    if (!(x > -104 && x < 89)) return x < 0 ? 0 : x + INFINITE;
    const int32_t n = nearest(x * 1.44269504F);
    const float r = x - (float)n * LN_2_HIGH - (float)n * LN_2_LOW;
    const float series =
        1 +
        r * (1 + r * (1 / 2.F + r * (1 / 6.F + r * (1 / 24.F + r * (1 / 120.F + r * (1 / 720.F + r * (1 / 5040.F)))))));
    return series * power_of_two(n / 2) * power_of_two(n - n / 2);
}

/* This sums twice the series of artanh s, where x = 2^n (1 + s) / (1 - s). */
float logarithm(float x) {
    if (!(x >= SMALLEST && x < INFINITE)) return x < 0 ? __builtin_nanf("") : x < SMALLEST ? -INFINITE : x;
    const int32_t n = (int32_t)(bits_of(x) - bits_of(0.70710678F)) >> 23;
    const float m = float_of(bits_of(x) - ((uint32_t)n << 23)), s = (m - 1) / (m + 1), q = s * s;
    const float series = 2 * s * (1 + q * (1 / 3.F + q * (1 / 5.F + q * (1 / 7.F + q * (1 / 9.F)))));
    return series + (float)n * LN_2_LOW + (float)n * LN_2_HIGH;
}

/* Returns the fraction of x / (2 pi), in units of 2^-32. Integers keep it exact for any size of x. */
static uint32_t turns_of(float x) {
    static const uint32_t inverse[] = {0, 0, 0x28BE60DB, 0x9391054A, 0x7F09D5F4, 0x7D4D3770, 0x36D8A566, 0x4F10E410};
    const uint32_t at = (bits_of(x) >> 23 & 255) - 150 + 64, significand = (bits_of(x) & 0x7FFFFF) | 0x800000;
    const uint32_t *words = inverse + at / 32, shift = at % 32;
    const uint32_t high = words[0] << shift | words[1] >> 1 >> (31 - shift),
                   low = words[1] << shift | words[2] >> 1 >> (31 - shift);
    const uint32_t turns = significand * high + (uint32_t)((uint64_t)significand * low >> 32);
    return x < 0 ? -turns : turns;
}

/* This sums Taylor's series within an eighth of a turn of the nearest axis. */
float sine(float x, uint32_t quarter_turns) {
    if (!(__builtin_fabsf(x) < INFINITE)) return x - x;
    if (__builtin_fabsf(x) > 0.75F) {
        const uint32_t turns = turns_of(x), axis = (turns + (1U << 29)) >> 30;
        x = (float)(int32_t)(turns - (axis << 30)) * (6.28318531F * 0x1p-32F);
        quarter_turns += axis;
    }
    const float q = x * x;
    const float size = quarter_turns % 2
                           ? 1 + q * (-1 / 2.F + q * (1 / 24.F + q * (-1 / 720.F + q * (1 / 40320.F))))
                           : x * (1 + q * (-1 / 6.F + q * (1 / 120.F + q * (-1 / 5040.F + q * (1 / 362880.F)))));
    return quarter_turns & 2 ? -size : size;
}

float hyperbolic_tangent(float x) {
    const float q = x * x;
    if (q < 0.04F) return x * (1 + q * (-1 / 3.F + q * (2 / 15.F + q * (-17 / 315.F))));
    return __builtin_copysignf(1 - 2 / (exponential(2 * __builtin_fabsf(x)) + 1), x);
}

/* This is formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7. */
float error_function(float x) {
    const float t = 1 / (1 + 0.3275911F * __builtin_fabsf(x));
    const float series =
        t * (0.254829592F + t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F))));
    return __builtin_copysignf(1 - series * exponential(-x * x), x);
}

float greatest(const float *row, uint32_t count) {
    float peak = -INFINITE;
    for (uint32_t i = 0; i < count; i++) peak = greater(peak, row[i]);
    return peak;
}

float exponentiate(const float *row, uint32_t count, float level, float *out) {
    long_sum sum = {0, 0};
    for (uint32_t i = 0; i < count; i++) add_to(&sum, out[i] = exponential(row[i] - level));
    return sum.total;
}
