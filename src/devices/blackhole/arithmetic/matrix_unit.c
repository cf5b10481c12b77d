/* A multiplier is 5 bits of a weight by 7 bits of an input, so significands are cut in two, and each phase multiplies
 * one pair of parts. Eight products are rounded to ten bits below the largest, and added. Two such sums and the running
 * sum are rounded to 23 bits below the largest, added, and rounded again.
 *
 * The loops over filters are written so that the compiler makes vectors of them. Exponents are biased as in float32. */
#include "devices/blackhole/arithmetic/matrix_unit.h"

#include "graph/half.h"

#define INLINE static inline __attribute__((always_inline))

enum { SIDE = TC_UNIT_SIDE, GROUP = 8, BIAS = 127, FRACTION = 23, PRODUCT_FRACTION = 10, HIDDEN = 1 << FRACTION };
enum { WEIGHT_BITS = 5, INPUT_BITS = 7, OF_ZERO = -1000, FAR = 29 };

INLINE int32_t bits_of(float x) { return (int32_t)(tc_f32_bits){x}.bits; }
INLINE float float_of(int32_t bits) { return (tc_f32_bits){.bits = bits}.value; }
INLINE int32_t greater(int32_t a, int32_t b) { return a > b ? a : b; }

/* The lower part is scaled up to the upper's exponent, so that all phases round to the same unit. */
INLINE void split(const float *restrict in, int upper_bits, float gain, tc_unit_row *restrict row) {
    for (int i = 0; i < SIDE; i++) {
        const int32_t exponent = bits_of(in[i]) >> FRACTION & 255, kept = exponent ? bits_of(in[i]) : 0;
        const float upper = float_of(kept & -(2 * HIDDEN >> upper_bits));
        row->parts[0][i] = upper * gain;
        row->parts[1][i] = (float_of(kept) - upper) * (float)(1 << upper_bits) * gain;
        row->exponent[i] = exponent ? exponent : OF_ZERO;
    }
}

void tc_unit_split_inputs(const float in[SIDE], tc_unit_row *row) { split(in, INPUT_BITS, 1, row); }

/* Ties go upward. */
INLINE int32_t shifted_down(int32_t value, int32_t gap) {
    const int32_t shift = gap < FAR ? gap : FAR;
    return (value + (1 << shift >> 1)) >> shift;
}

/* A term is its value x 2^(its exponent - BIAS - FRACTION). The running sum's ties go away from zero. */
INLINE float add_terms(float sum, int32_t first, int32_t first_exponent, int32_t second, int32_t second_exponent) {
    const int32_t bits = bits_of(sum), own_exponent = bits >> FRACTION & 255;
    const int32_t exponent = greater(greater(first_exponent, second_exponent), own_exponent);
    const int32_t own = shifted_down(own_exponent ? (bits & (HIDDEN - 1)) | HIDDEN : 0, exponent - own_exponent);
    const int32_t total = (bits < 0 ? -own : own) + shifted_down(first, exponent - first_exponent) +
                          shifted_down(second, exponent - second_exponent);
    /* A last bit of 1 turns the conversion's ties to even into ties away from zero. */
    const int32_t size = total < 0 ? -total : total, normal = bits_of((float)(2 * size + (size >= 2 * HIDDEN)));
    const int32_t field = (normal >> FRACTION) + exponent - BIAS - FRACTION - 1;
    const int32_t finite = (field & 255) << FRACTION | (normal & (HIDDEN - 1));
    return float_of(((field < 255 ? finite : 255 << FRACTION) | (total & INT32_MIN)) & -((size > 0) & (field > 0)));
}

float tc_unit_add(float sum, float term) {
    const int32_t bits = bits_of(term), exponent = bits >> FRACTION & 255;
    const int32_t size = exponent ? (bits & (HIDDEN - 1)) | HIDDEN : 0;
    return add_terms(sum, bits < 0 ? -size : size, exponent, 0, 0);
}

/* Each product is rounded as it is added to a number whose last bit is the group's unit. */
INLINE int32_t sum_group(const float *in, const tc_unit_row *weights, int part, int filter, int32_t exponent) {
    const int32_t start = ((exponent + FRACTION - PRODUCT_FRACTION) & 255) << FRACTION | HIDDEN / 2;
    float sum = float_of(start);
#pragma GCC unroll 8
    for (int k = 0; k < GROUP; k++) sum += in[k] * weights[k].parts[part][filter];
    return (int32_t)((uint32_t)bits_of(sum) - start) * (1 << (FRACTION - PRODUCT_FRACTION));
}

INLINE void multiply_row(const tc_unit_row *restrict in, const tc_unit_row *restrict weights, int phases,
                         float *restrict sums) {
    int32_t largest[2][SIDE];
    for (int g = 0; g < 2; g++) {
        for (int filter = 0; filter < SIDE; filter++) {
            int32_t most = BIAS;
#pragma GCC unroll 8
            for (int k = 0; k < GROUP; k++)
                most = greater(most, in->exponent[g * GROUP + k] + weights[g * GROUP + k].exponent[filter]);
            largest[g][filter] = most - BIAS;
        }
    }
    for (int phase = 0; phase < phases; phase++) {
        const int lower = (phase & 1) * WEIGHT_BITS + (phase >> 1) * INPUT_BITS;
        const float *x = in->parts[phase >> 1];
        for (int filter = 0; filter < SIDE; filter++) {
            const int32_t first = largest[0][filter], second = largest[1][filter];
            sums[filter] = add_terms(sums[filter], sum_group(x, weights, phase & 1, filter, first), first - lower,
                                     sum_group(x + GROUP, weights + GROUP, phase & 1, filter, second), second - lower);
        }
    }
}

/* The weights' gain is too small to change any product's rounding but a tie's, which it sends away from zero. */
INLINE void multiply(const tc_unit_row *in, int64_t step, int64_t count, const float (*weights)[SIDE], int phases,
                     float (*sums)[SIDE]) {
    tc_unit_row face[SIDE];
    for (int k = 0; k < SIDE; k++) split(weights[k], WEIGHT_BITS, 1 + 0x1p-14F, &face[k]);
    for (int64_t i = 0; i < count; i++) multiply_row(in + i * step, face, phases, sums[i]);
}

#ifdef __x86_64__
/* Older instructions cannot shift each lane by its own count. */
#define MULTIPLY_IN(isa)                                                                                               \
    __attribute__((target(#isa))) static void multiply_in_##isa(const tc_unit_row *in, int64_t step, int64_t count,    \
                                                                const float(*weights)[SIDE], int phases,               \
                                                                float(*sums)[SIDE]) {                                  \
        multiply(in, step, count, weights, phases, sums);                                                              \
    }
MULTIPLY_IN(avx2)
MULTIPLY_IN(avx512f)
#endif

void tc_unit_multiply(const tc_unit_row *in, int64_t step, int64_t count, const float weights[SIDE][SIDE], int phases,
                      float (*sums)[SIDE]) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        (__builtin_cpu_supports("avx512f") ? multiply_in_avx512f : multiply_in_avx2)(in, step, count, weights, phases,
                                                                                     sums);
        return;
    }
#endif
    multiply(in, step, count, weights, phases, sums);
}
