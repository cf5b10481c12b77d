/* Functions of a vector, to within a few roundings of float32. Each works on register 0 in place, and may change the
 * registers up to 5. NaN passes through. */
#pragma once

#include "devices/blackhole/assembler/vector.h"
#include "graph/graph.h"
#include "graph/params.h"

/* Of a number that is not positive. It leaves registers 4 and 5 alone. */
void tc_bh_exponential(tc_bh_assembler *a);

/* Of a number that is positive and finite. */
void tc_bh_logarithm(tc_bh_assembler *a);
void tc_bh_inverse_root(tc_bh_assembler *a);

/* to = 1 / x, for a number that is finite and not zero. */
void tc_bh_invert(tc_bh_assembler *a, int to, int x, int spare);

/* The same, for any number. */
void tc_bh_reciprocal(tc_bh_assembler *a, int to, int x, int spare, int other_spare);

void tc_bh_clamp(tc_bh_assembler *a, tc_clamp_range clamp);

/* Rounds to nearest by dropping so many bits, with ties away from zero. It changes only register 1. */
void tc_bh_round(tc_bh_assembler *a, int dropped_bits);

/* The sine is not exact enough for float32's largest numbers. */
bool tc_bh_has_functions_for(const tc_chain_params *chain, tc_precision precision);

/* The chain's input i lies at row i x `rows`. */
void tc_bh_apply_chain(tc_bh_assembler *a, const tc_chain_params *chain, int64_t rows);
