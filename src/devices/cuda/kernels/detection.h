/* The operators of graph/detection.h, on dense operands. */
#pragma once

#include "devices/cuda/kernels.h"
#include "graph/detection.h"

/* A warp for each class of each image. */
typedef struct {
    tc_cuda_array boxes, scores, overlap, least;
    int64_t *picks;
    uint8_t *states;
    uint32_t classes, count, most;
    bool centred;
} tc_suppress_args;
TC_CUDA_KERNEL tc_cuda_suppress;

/* A thread for each result. */
typedef struct {
    tc_roi_align_params params;
    tc_cuda_array in, boxes, indices, out;
    int64_t size[4]; /* of `in` */
    tc_cuda_refusal refusal;
} tc_roi_align_args;
TC_CUDA_KERNEL tc_cuda_roi_align;
