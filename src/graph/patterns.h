/* Questions about a node that passes and devices ask: mostly, whether it is of the common form that has tuned kernels.
 */
#pragma once

#include <math.h>

#include "graph/graph.h"
#include "graph/params.h"

/* A float32 [N,C,H,W] value that is not empty. */
static inline bool tc_is_float_map(const tc_value *v) {
    return v->dtype == TC_F32 && v->shape.rank == 4 && tc_shape_count(&v->shape);
}

/* Likewise, with any number of axes before C. */
static inline bool tc_is_float_maps(const tc_value *v) {
    return v->dtype == TC_F32 && v->shape.rank >= 4 && tc_shape_count(&v->shape);
}

/* A reshape that keeps the channels and the number of pixels, and so is the same in either layout. */
bool tc_reshape_keeps_maps(const tc_node *node);

/* Convolutions, matrix products and attention: the nodes to which a precision applies. */
bool tc_node_is_product(const tc_node *node);

static inline bool tc_is_unbounded(tc_bounds bounds) { return bounds.low == -INFINITY && bounds.high == INFINITY; }

/* True for a float32 Relu, or Clip between ordered constants, whose bounds it gives. */
bool tc_node_bounds(const tc_node *node, tc_bounds *bounds);

/* A constant with one number for each of `columns`, along its last axis. */
bool tc_is_bias(const tc_value *term, int64_t columns);

/* A Linear, a float32 MatMul of matrices, or a Gemm that scales nothing and adds at most a bias or a whole matrix. */
bool tc_is_plain_matmul(const tc_node *node);

typedef struct {
    int64_t depth, columns;
    int64_t depth_step, column_step; /* in the right-hand matrix */
    tc_value *bias, *addend;         /* optional */
    tc_linear_params linear;
} tc_matmul_form;

tc_matmul_form tc_matmul_form_of(const tc_node *plain_matmul);

/* A float32 LayerNormalization along the last axis alone, with constant weights and no statistics asked for. */
bool tc_is_row_norm(const tc_node *node);
bool tc_is_map_group_norm(const tc_node *node);

/* A MaxPool, or an average pool of any kind, of a float map, in which no window lies wholly in the padding. */
bool tc_is_map_pool(const tc_node *node);

/* A global pool is one whose window is the whole map. */
tc_pool_params tc_pool_params_of(const tc_node *map_pool);

/* The taps of a window along one axis. */
typedef struct {
    int64_t first, count; /* of those inside the map */
    int64_t padded;       /* how many lie inside the map or its padding */
} tc_window_span;

tc_window_span tc_window_span_at(const tc_pool_params *pool, int axis, int64_t index, int64_t size);

/* A Resize or ResizeAdd of a float map that takes each image and channel from itself. */
bool tc_is_map_resize(const tc_node *node);

static inline tc_value *tc_resize_addend(const tc_node *node) {
    return node->op->code == TC_OP_RESIZE_ADD ? node->inputs[1] : NULL;
}

/* The taps of its output's lines, and then those of its columns. NULL without memory. */
tc_resize_tap *tc_resize_map_taps(const tc_node *map_resize, tc_arena *arena);

/* A float32 Softmax over the channels of a map, or over a tensor's last axes. */
bool tc_is_channel_softmax(const tc_node *node);
bool tc_is_row_softmax(const tc_node *node);

/* These have maps that are not empty, and sizes that fit 32 bits. */
bool tc_is_map_bev_pool(const tc_node *node);
bool tc_is_map_store(const tc_node *node);

static inline bool tc_is_warp_history(const tc_node *node) { return node->op->code == TC_OP_WARP_HISTORY; }
static inline bool tc_is_accumulate(const tc_node *node) { return node->op->code == TC_OP_ACCUMULATE; }
static inline bool tc_is_normalize_image(const tc_node *node) { return node->op->code == TC_OP_NORMALIZE_IMAGE; }
static inline bool tc_is_attention(const tc_node *node) { return node->op->code == TC_OP_ATTENTION; }
static inline bool tc_is_lift(const tc_node *node) { return node->op->code == TC_OP_LIFT; }
static inline bool tc_is_labels(const tc_node *node) { return node->op->code == TC_OP_LABELS; }
