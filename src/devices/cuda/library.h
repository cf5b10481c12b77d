/* What is asked of cuDNN, cuBLASLt and our own tiled kernels: plans for one kind of problem. */
#pragma once

#include "devices/cuda/device.h"

/* out = relu or gelu(conv(in, weights) + residual + bias), each step optional, with float32 sums.
 * Maps are NHWC, and the weights are [filters, height, width, channels / groups]. A GEMM is a 1x1
 * convolution of one line; `own_weights` gives each image weights of its own.
 * It has no padding and no pointer, because its bytes are part of the key of the cache of choices. */
typedef struct {
    int64_t precision, operand_type, result_type; /* tc_precision, tc_dtype; bias and residual have the result's type */
    int64_t images, channels, in_size[2], in_pitch;
    int64_t filters, out_size[2], out_pitch;
    int64_t window[2], stride[2], dilation[2], padding[2], groups, own_weights;
    int64_t residual_pitch, has_bias, has_relu, has_gelu; /* no residual if its pitch is 0 */
    int64_t sparse;                                       /* the weights are 2:4 sparse, and stored so */

    /* The problem may instead be Attention with a dense bias, which uses only the three types of the above. */
    struct tc_attention_sizes {
        int64_t batch, heads, queries, keys, depth, value_depth;
        int64_t bias_batch, bias_heads;         /* 0 without a bias; 1 where it is broadcast */
        int64_t pitch[TC_ATTENTION_VALUES + 1]; /* from token to token of the queries, the keys and the values */
    } attention;
} tc_cuda_problem;

/* Each buffer lies on a 16-byte boundary. `residual` may be `out`. */
typedef struct {
    void *in, *weights, *bias, *residual, *out, *workspace;

    /* Attention has its queries as `in` and its keys as `weights`. The scale is a float on the host. */
    void *values, *scale;
} tc_cuda_buffers;

enum { TC_CUDA_MOST_WORKSPACE = 64 << 20, TC_CUDA_MOST_PLANS = 10 };

typedef struct tc_cuda_library tc_cuda_library;

/* A library's own struct starts with this. */
typedef struct {
    const tc_cuda_library *library;
    size_t workspace_bytes;
    const char *kernel; /* if it is one of ours */
} tc_cuda_plan;

/* A library that cannot do something gives no plan, and that is no error: another may. */
struct tc_cuda_library {
    /* Offers up to TC_CUDA_MOST_PLANS that it expects to be fast, give the same bits on every run, and round no more
     * than the precision says. Returns how many. */
    int (*offer)(const tc_cuda *cuda, const tc_cuda_problem *problem, tc_cuda_plan **plans);

    tc_status (*run)(const tc_cuda *cuda, const tc_cuda_plan *plan, const tc_cuda_buffers *buffers, tc_error *err);

    /* Bytes, in the arena, from which `restore` makes the same plan without a search. NULL if it cannot. */
    const void *(*save)(const tc_cuda_plan *plan, tc_arena *arena, size_t *size);
    tc_cuda_plan *(*restore)(const tc_cuda *cuda, const tc_cuda_problem *problem, const void *bytes, size_t size);

    void (*free)(tc_cuda_plan *plan);
};

extern const tc_cuda_library tc_cudnn, tc_cudnn_attention, tc_cublas;

static inline void tc_cuda_plan_free(tc_cuda_plan *plan) {
    if (plan) plan->library->free(plan);
}
