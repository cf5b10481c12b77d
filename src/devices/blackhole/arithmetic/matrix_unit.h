/* This is the arithmetic of Blackhole's matrix unit with float32 sums, bit for bit while nothing overflows or
 * underflows. */
#pragma once

#include <stdint.h>

enum { TC_UNIT_SIDE = 16 };

/* Sixteen numbers as the multipliers see them: the upper and the lower bits of each significand, and the exponent. */
typedef struct {
    float parts[2][TC_UNIT_SIDE];
    int32_t exponent[TC_UNIT_SIDE];
} tc_unit_row;

/* The numbers are rounded already. */
void tc_unit_split_inputs(const float in[TC_UNIT_SIDE], tc_unit_row *row);

/* sums[i] += in[i step] x weights for `count` rows, as `phases` instructions do it. The weights are rounded already. */
void tc_unit_multiply(const tc_unit_row *in, int64_t step, int64_t count,
                      const float weights[TC_UNIT_SIDE][TC_UNIT_SIDE], int phases, float (*sums)[TC_UNIT_SIDE]);

/* sum + term, as the unit adds an element to Dst. The term has at most 11 bits. */
float tc_unit_add(float sum, float term);
