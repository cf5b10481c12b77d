/* Choosing by rank along a line. The operands of the groups are the input, the indices and the values. */
#pragma once

#include "devices/cuda/kernels/groups.h"

/* The better element has the greater key, whatever the type and the direction. */
typedef struct {
    uint64_t key;
    uint32_t index;
} tc_candidate;

/* `arg_best` has a team for each line.
 *
 * TopK is any number of `sift` launches, and then `rank`. `sift` has a block for each chunk of each line's candidates,
 * finds the chunk's best k by radix selection, and passes them on in their order. `rank` has a team for each candidate
 * that is left, which counts the better ones and so knows its place. Of equal elements the earlier is better. */
typedef struct {
    tc_cuda_groups lines;
    tc_cuda_array in, values;
    int64_t *indices;
    tc_select_params params;
    uint32_t k;
    const tc_candidate *candidates; /* [lines, candidate_count]; NULL while they are still the whole input */
    tc_candidate *sifted;           /* [lines, sifted_count] */
    uint32_t candidate_count, sifted_count, chunk;
} tc_select_args;
TC_CUDA_KERNEL tc_cuda_arg_best;
TC_CUDA_KERNEL tc_cuda_sift;
TC_CUDA_KERNEL tc_cuda_rank;
