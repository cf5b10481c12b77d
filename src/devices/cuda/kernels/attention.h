/* Attention in float32 arithmetic, for any sizes. The scores never reach device memory. */
#pragma once

#include "devices/cuda/kernels.h"

enum { TC_ATTENTION_TILE = 64 };

/* Over plain tensors. A block for each square tile of each matrix of the output. */
typedef struct {
    tc_cuda_walk matrices; /* of the output and the bias */
    tc_cuda_array queries, keys, values, bias, out;
    int64_t bias_row_step, bias_column_step;
    uint32_t query_count, key_count, depth, value_depth;
    float scale;
} tc_attention_args;
TC_CUDA_KERNEL tc_cuda_attention;
