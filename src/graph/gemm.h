/* The one lowering of Conv, MatMul, Gemm and Linear. Every device compiles them from this description.
 *
 *     sums   = source (*) weights + bias + residual
 *     result = chain(clamp(sums) + the resized terms, operands)
 *
 * A matrix product is a 1x1 convolution of one line of pixels, with an image for each matrix of weights. */
#pragma once

#include "graph/graph.h"
#include "graph/params.h"

/* A feature map that is resized as it is added. Each table has a tc_resize_tap for each line or column of the result.
 */
typedef struct {
    tc_value *map, *line_taps, *column_taps;
} tc_resized_term;

typedef struct {
    tc_value *bias, *residual; /* optional; the bias is constant */
    tc_clamp_range clamp;
    tc_resized_term resized[TC_MOST_RESIZED];
    int resized_count;
    tc_chain_params chain;                   /* Its input 0 is the running result, */
    tc_value *operands[TC_CHAIN_INPUTS - 1]; /* and these, which are optional and broadcast, are its others. */
    tc_value *turns;                         /* of a rotary Linear, which has only a bias besides */
} tc_epilogue;

typedef struct {
    tc_value *source;
    tc_value *mean, *deviation; /* of each channel of a source of bytes, which is normalised as it is read */
    tc_window window;
    int64_t groups;

    tc_value *weights;
    int64_t matrices;                /* in the weights; a convolution has one */
    int64_t taps, depth, columns;    /* of one group's matrix, whose rows are the channels of each tap */
    int64_t depth_step, column_step; /* in the weights, where a channel's taps are neighbours */
    bool is_conv, transposed;        /* Transposed weights have a row for each column of the result. */

    tc_epilogue epilogue;
} tc_gemm;

/* A float32 convolution of two spatial axes whose bias is constant, or a plain matrix product. */
bool tc_is_gemm(const tc_node *node);

/* A Linear, a float32 MatMul of matrices, or a Gemm that scales nothing and adds at most a bias or a whole matrix. */
bool tc_is_plain_matmul(const tc_node *node);

/* The node must pass tc_is_gemm(). */
tc_gemm tc_gemm_of(const tc_node *node);

/* Makes a Linear of a plain product with one matrix, in place. A Linear or a Conv stays as it is. */
tc_status tc_make_linear(tc_graph *graph, tc_node *node, tc_error *err);

/* A window of two axes in which each pixel of the result reads only the same pixel of the source. */
bool tc_window_is_pointwise(const tc_window *w);

/* The weights are one constant matrix, or one for each group, which a device can pack at load. */
static inline bool tc_gemm_is_packable(const tc_gemm *gemm) {
    return tc_is_constant(gemm->weights) && gemm->matrices == 1;
}

/* Applies a rotary Linear's turns to one row of its result. */
void tc_turn_row(const tc_node *node, const float *turns, float *row);

/* The chain is one Gelu of the erf form, and nothing is clamped before it. */
bool tc_epilogue_is_gelu(const tc_epilogue *epilogue);

/* There is more than a bias, a residual and a clamp or Gelu, which is all that vendors' libraries fuse. */
static inline bool tc_epilogue_is_long(const tc_epilogue *epilogue) {
    return epilogue->resized_count || (epilogue->chain.count && !tc_epilogue_is_gelu(epilogue));
}

/* The same, of any node. */
bool tc_has_long_epilogue(const tc_node *node);

/* Conv's row in the operator table for a node that passes give the further inputs of graph/params.h. */
extern const tc_op tc_fused_conv_op;

/* The same for a Linear with turns, which only a device's own lowering makes. */
extern const tc_op tc_rotary_linear_op;
