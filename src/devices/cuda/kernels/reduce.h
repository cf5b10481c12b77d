/* Reductions and running sums. Operand 0 of the groups is the input, and operand 1 the output. */
#pragma once

#include "devices/cuda/kernels/groups.h"

/* out = last(fold(first(member)...)). A team for each group and slice.
 * With several slices, each takes a part of every group, and the output is the dense [groups, slices]. */
typedef struct {
    tc_cuda_groups groups;
    tc_cuda_array in, out;
    tc_opcode first; /* Identity, Abs, Mul (by itself), or Exp (of its distance from the greatest) */
    tc_opcode fold;  /* Add, Mul, Min or Max */
    tc_opcode last;  /* Identity, Div (by `divisor`), Sqrt or Log */
    uint32_t divisor, slices;
} tc_reduce_args;
TC_CUDA_KERNEL tc_cuda_reduce;

/* A team for each group. */
typedef struct {
    tc_cuda_groups groups;
    tc_cuda_array in, out;
    tc_cum_sum_params params;
} tc_cum_sum_args;
TC_CUDA_KERNEL tc_cuda_cum_sum;
