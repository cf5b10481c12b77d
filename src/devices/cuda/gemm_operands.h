/* A GEMM's operands as our kernels take them. */
#pragma once

#include "devices/cuda/kernels/epilogue.h"
#include "devices/cuda/kernels/repack.h"
#include "devices/cuda/op_kernel.h"
#include "engine/gemm.h"

typedef struct {
    tc_gemm lowered;
    tc_cuda_source in;

    /* It has an image for each filter, or with several matrices an image for each and a pixel for each filter.
     * Constant weights are only ever repacked, so they are not uploaded to stay, and have no data here. */
    tc_cuda_source weights;
    tc_epilogue_args epilogue; /* lacks its sums and its bias */
} tc_cuda_gemm;

tc_status tc_cuda_capture_gemm(const tc_cuda_build *build, tc_cuda_gemm *gemm, tc_error *err);

/* `size` and `step` are of images, channels, lines and pixels. */
tc_cuda_source tc_cuda_source_at(tc_cuda_array array, const int64_t *size, const int64_t *step);
