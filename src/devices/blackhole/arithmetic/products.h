/* Products of two features on the matrix unit, alone and in attention. The chip and the CPU's model of it both start
 * here. Both operands are rounded to the node's 16 bits. */
#pragma once

#include "engine/gemm.h"

/* A plain matrix product that is no layer, in which each side has a matrix for every one of the result's, or one. */
bool tc_unit_takes_product(const tc_node *node);

/* Its turns, if it had any, have moved: see rotary.h. */
bool tc_unit_takes_attention(const tc_node *node);

/* The unit drops the right operand's eleventh bit, and three phases leave out the product of the lower parts. Each
 * shrinks a sum by a share that varies little, and this factor makes up for it. */
float tc_product_gain(tc_precision precision, int phases);

/* A weight is 2^(14 - d), where d is the distance of its score below the greatest, in powers of two. That distance is
 * rounded to 16 bits, of which these are the fraction, and moved to the place of a float's exponent and fraction. Those
 * bits are subtracted from the bits of a polynomial in 1 + the fraction, which leaves the weight within 3e-4. */
enum { TC_DISTANCE_BITS = 11, TC_WEIGHT_TERMS = 4 };
static const float tc_weight_polynomial[TC_WEIGHT_TERMS] = {-639.178650F, 5687.01611F, -12586.1855F, 23921.1230F};

/* The units of that distance in one of a score. */
static const float tc_distance_scale = 1.44269504F * (1 << TC_DISTANCE_BITS);
