/* Gathers and scatters, which are one thing seen from two sides: each picked element (a gather's output, a scatter's
 * update) has a place in the data, some of whose coordinates are read from the indices. */
#pragma once

#include "devices/cuda/kernels/groups.h"

enum { TC_INDEX_PICKED, TC_INDEX_DATA, TC_INDEX_TUPLE };

/* The groups are of picked elements, with the three operands above. Only members of one group can share a place.
 *
 * `gather`, `claim` and `scatter` have a thread for each picked element, and groups of one. Of several updates to one
 * place the last wins: `claim` notes which that is in `owners`, and `scatter` writes it and clears the note.
 * `accumulate` applies updates in their order. It has `parts` threads for each group, and each of them reads all of
 * its indices but serves only its own part of the places. */
typedef struct {
    tc_cuda_groups groups;
    tc_cuda_array picked, data, indices;
    int tuple_length;
    int64_t tuple_step, size[TC_MAX_RANK], step[TC_MAX_RANK]; /* the sizes and steps of the axes that a tuple names */
    uint32_t *owners;
    tc_opcode reduction;
    uint32_t parts;
    tc_cuda_refusal refusal;
} tc_index_args;
TC_CUDA_KERNEL tc_cuda_gather;
TC_CUDA_KERNEL tc_cuda_claim;
TC_CUDA_KERNEL tc_cuda_scatter;
TC_CUDA_KERNEL tc_cuda_accumulate;
