/* Normalisations and softmax, along any axes and at any strides. */
#pragma once

#include "devices/cuda/kernels/groups.h"

/* The operands are the input, the output, the scale and the bias.
 *
 * `standardize` measures the mean and the variance of each group. It has a team for each, which may also be a
 * whole block, and writes the mean and the inverse deviation to `mean` and `spread` if those are present.
 * `batch_norm` has a thread for each element, and reads the mean and the variance from them as it does the scale. */
typedef struct {
    tc_cuda_groups groups;
    tc_cuda_array in, out, scale, bias, mean, spread;
    float epsilon;
    tc_clamp_range clamp;
} tc_norm_args;
TC_CUDA_KERNEL tc_cuda_standardize;
TC_CUDA_KERNEL tc_cuda_batch_norm;

/* A team for each group. */
typedef struct {
    tc_cuda_groups groups;
    tc_cuda_array in, out;
    bool logarithm;
} tc_any_softmax_args;
TC_CUDA_KERNEL tc_cuda_any_softmax;
