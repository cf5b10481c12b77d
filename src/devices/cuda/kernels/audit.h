/* Kernels that try a convolution on made-up data. */
#pragma once

#include "devices/cuda/kernels.h"

/* Takes a tc_cuda_map, and fills it with numbers that follow from their places. A thread for each element. */
TC_CUDA_KERNEL tc_cuda_make_up;

/* Refuses an `out` that is not relu(conv(in, weights) + addend + bias) at stride 1. A thread for each sample of it. */
typedef struct {
    tc_cuda_map in, addend, out;
    tc_cuda_array weights, bias; /* as the libraries take them */
    uint32_t window, top, left;
    bool relu;
    tc_cuda_refusal refusal;
} tc_audit_args;
TC_CUDA_KERNEL tc_cuda_audit;
