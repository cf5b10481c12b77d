/* Questions that passes and devices ask about a node: mostly, whether it has the common form with tuned kernels. */
#pragma once

#include <math.h>

#include "graph/graph.h"
#include "graph/params.h"

/* A float32 [N,C,H,W] value that is not empty. */
static inline bool tc_is_feature_map(const tc_value *v) {
    return v->dtype == TC_F32 && v->shape.rank == 4 && tc_shape_count(&v->shape);
}

/* Such a value with any number of axes before C. */
static inline bool tc_is_feature_maps(const tc_value *v) {
    return v->dtype == TC_F32 && v->shape.rank >= 4 && tc_shape_count(&v->shape);
}

/* A reshape that keeps the channels and the number of pixels, and so is the same in either layout. */
bool tc_reshape_keeps_maps(const tc_node *node);

/* Convolutions, GEMMs and attention: the nodes to which a precision applies. */
bool tc_has_gemm(const tc_node *node);

static inline bool tc_clamps_nothing(tc_clamp_range clamp) { return clamp.low == -INFINITY && clamp.high == INFINITY; }

/* Returns true for a float32 Relu, or a Clip between ordered constants, and gives its range. */
bool tc_node_clamp(const tc_node *node, tc_clamp_range *clamp);

/* True for a constant of one element, of any type, whose number it gives. */
bool tc_read_scalar(const tc_value *value, double *number);

/* A constant with one number for each of `columns`, along its last axis. */
bool tc_is_bias(const tc_value *term, int64_t columns);

/* A float32 LayerNormalization along the last axis alone, with constant weights and no statistics asked for. */
bool tc_is_row_norm(const tc_node *node);
bool tc_is_spatial_group_norm(const tc_node *node);

/* A MaxPool, or an average pool of any kind, of a float map, in which no window lies wholly in the padding. */
bool tc_is_spatial_pool(const tc_node *node);

/* A global pool is one whose window is the whole map. */
tc_pool_params tc_pool_params_of(const tc_node *map_pool);

/* The taps of a window along one axis. */
typedef struct {
    int64_t first, count; /* of those inside the map */
    int64_t padded;       /* how many lie inside the map or its padding */
} tc_window_span;

tc_window_span tc_window_span_at(const tc_pool_params *pool, int axis, int64_t index, int64_t size);

/* A Resize or ResizeAdd of a float map that takes each image and channel from itself. */
bool tc_is_spatial_resize(const tc_node *node);

static inline tc_value *tc_resize_residual(const tc_node *node) {
    return node->op->code == TC_OP_RESIZE_ADD ? node->inputs[1] : NULL;
}

/* The taps of its output's lines, and then those of its columns. NULL without memory. */
tc_resize_tap *tc_spatial_resize_taps(const tc_node *map_resize, tc_arena *arena);

/* A float32 Softmax over the channels of a map, or over a tensor's last axes. */
bool tc_is_channel_softmax(const tc_node *node);
bool tc_is_row_softmax(const tc_node *node);

/* The shape of an Attention's queries, keys or values, without the channels of that input that it does not read. */
tc_shape tc_attention_operand_shape(const tc_node *attention, int input);

/* If a Slice makes `part` of a range along this axis alone, this gives the Slice's input and the range's start. */
tc_value *tc_range_source(const tc_value *part, int axis, int64_t *first);

/* These have maps that are not empty, and sizes that fit 32 bits. */
bool tc_is_spatial_bev_pool(const tc_node *node);
bool tc_is_spatial_store(const tc_node *node);

static inline bool tc_is_warp_history(const tc_node *node) { return node->op->code == TC_OP_WARP_HISTORY; }
static inline bool tc_is_accumulate(const tc_node *node) { return node->op->code == TC_OP_ACCUMULATE; }
static inline bool tc_is_normalize_image(const tc_node *node) { return node->op->code == TC_OP_NORMALIZE_IMAGE; }
static inline bool tc_is_attention(const tc_node *node) { return node->op->code == TC_OP_ATTENTION; }
static inline bool tc_is_row_chain(const tc_node *node) { return node->op->code == TC_OP_ROW_CHAIN; }
static inline bool tc_is_lift(const tc_node *node) { return node->op->code == TC_OP_LIFT; }
static inline bool tc_is_channel_arg_max(const tc_node *node) { return node->op->code == TC_OP_CHANNEL_ARG_MAX; }
static inline bool tc_is_peaks(const tc_node *node) { return node->op->code == TC_OP_PEAKS; }
static inline bool tc_is_center_lookup(const tc_node *node) { return node->op->code == TC_OP_CENTER_LOOKUP; }
static inline bool tc_is_local_soft_arg_max(const tc_node *node) { return node->op->code == TC_OP_LOCAL_SOFT_ARG_MAX; }
