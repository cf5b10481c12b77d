#include "graph/patterns.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "graph/maps.h"
#include "graph/ops/element.h"

bool tc_reshape_keeps_maps(const tc_node *node) {
    if (!(node->op->flags & TC_OP_RESHAPES)) return false;
    const tc_shape *in = &node->inputs[0]->shape, *out = &node->outputs[0]->shape;
    if (in->rank < 3 || out->rank < 3 || in->dim[in->rank - 3] != out->dim[out->rank - 3]) return false;
    return tc_shape_product(in, in->rank - 2, in->rank) == tc_shape_product(out, out->rank - 2, out->rank);
}

bool tc_has_gemm(const tc_node *node) {
    const tc_opcode code = node->op->code;
    return code == TC_OP_CONV || code == TC_OP_CONV_TRANSPOSE || code == TC_OP_GEMM || code == TC_OP_MATMUL ||
           code == TC_OP_LINEAR || code == TC_OP_ATTENTION;
}

static bool read_bound(const tc_value *value, float *bound) {
    if (!value) return true;
    if (!tc_is_constant(value) || tc_value_bytes(value) != sizeof *bound) return false;
    memcpy(bound, value->constant, sizeof *bound);
    return true;
}

bool tc_node_clamp(const tc_node *node, tc_clamp_range *clamp) {
    const tc_opcode code = node->op->code;
    if ((code != TC_OP_RELU && code != TC_OP_CLIP) || node->inputs[0]->dtype != TC_F32) return false;
    *clamp = (tc_clamp_range){code == TC_OP_RELU ? 0 : -INFINITY, INFINITY};
    if (code == TC_OP_RELU) return true;
    return read_bound(node->inputs[1], &clamp->low) && read_bound(node->inputs[2], &clamp->high) &&
           clamp->low <= clamp->high;
}

bool tc_is_spatial_resize(const tc_node *node) {
    if (node->op->code == TC_OP_RESIZE_ADD) return true;
    if (node->op->code != TC_OP_RESIZE || !tc_is_feature_map(node->inputs[0])) return false;
    const tc_shape *in = &node->inputs[0]->shape, *out = &node->outputs[0]->shape;
    for (int axis = 0; axis < 2; axis++) {
        if (in->dim[axis] != out->dim[axis]) return false;
        for (int64_t i = 0; i < out->dim[axis]; i++) {
            const tc_resize_tap tap = tc_resize_tap_at(node, axis, i);
            if (tap.low != i || (tap.weight != 0 && tap.high != i)) return false;
        }
    }
    return true;
}

tc_pool_params tc_pool_params_of(const tc_node *map_pool) {
    if (map_pool->op->code != TC_OP_GLOBAL_AVERAGE_POOL) return *(const tc_pool_params *)map_pool->params;
    const int64_t *dim = map_pool->inputs[0]->shape.dim;
    return (tc_pool_params){{.rank = 2, .size = {dim[2], dim[3]}, .stride = {1, 1}, .dilation = {1, 1}}};
}

tc_resize_tap *tc_spatial_resize_taps(const tc_node *map_resize, tc_arena *arena) {
    const int64_t *size = map_resize->outputs[0]->shape.dim;
    tc_resize_tap *taps = TC_NEW(arena, tc_resize_tap, size[2] + size[3]), *next = taps;
    for (int axis = 2; taps && axis < 4; axis++) {
        for (int64_t i = 0; i < size[axis]; i++) *next++ = tc_resize_tap_at(map_resize, axis, i);
    }
    return taps;
}

tc_window_span tc_window_span_at(const tc_pool_params *pool, int axis, int64_t index, int64_t size) {
    if (pool->parts[axis]) {
        const tc_part part = tc_part_at(index, pool->parts[axis], size);
        return (tc_window_span){part.first, part.count, part.count};
    }
    const tc_window *window = &pool->window;
    const int64_t start = index * window->stride[axis] - window->pad_before[axis], gap = window->dilation[axis];
    const int64_t skipped = start < 0 ? tc_ceil_div(-start, gap) : 0, taps = window->size[axis];
    const int64_t end = tc_min(taps, tc_ceil_div(tc_max(size - start, 0), gap));
    const int64_t padded = tc_min(taps, tc_ceil_div(tc_max(size + window->pad_after[axis] - start, 0), gap));
    return (tc_window_span){start + skipped * gap, tc_max(end - skipped, 0), padded};
}

bool tc_is_spatial_pool(const tc_node *node) {
    const tc_opcode code = node->op->code;
    if (code == TC_OP_ADAPTIVE_POOL) return true;
    if (code != TC_OP_MAX_POOL && code != TC_OP_AVERAGE_POOL && code != TC_OP_GLOBAL_AVERAGE_POOL) return false;
    if (!tc_is_feature_map(node->inputs[0])) return false;
    const tc_pool_params pool = tc_pool_params_of(node);
    for (int axis = 0; axis < 2; axis++) {
        for (int64_t i = 0; i < node->outputs[0]->shape.dim[2 + axis]; i++) {
            if (!tc_window_span_at(&pool, axis, i, node->inputs[0]->shape.dim[2 + axis]).count) return false;
        }
    }
    return true;
}

bool tc_read_scalar(const tc_value *value, double *number) {
    if (!tc_is_constant(value) || tc_shape_count(&value->shape) != 1) return false;
    void *aligned = memcpy(&(double){0}, value->constant, tc_value_bytes(value));
    *number = tc_real_at(&(tc_tensor){value->dtype, .data = aligned}, 0);
    return true;
}

bool tc_is_bias(const tc_value *term, int64_t columns) {
    const tc_shape *shape = &term->shape;
    return tc_is_constant(term) && shape->rank && shape->dim[shape->rank - 1] == columns &&
           tc_shape_count(shape) == columns;
}

bool tc_is_row_norm(const tc_node *node) {
    if (node->op->code != TC_OP_LAYER_NORM || node->output_count > 1 || node->inputs[0]->dtype != TC_F32) return false;
    const tc_shape *shape = &node->inputs[0]->shape;
    if (((const tc_norm_params *)node->params)->first_axis != shape->rank - 1) return false;
    const int64_t size = shape->dim[shape->rank - 1];
    return tc_is_bias(node->inputs[1], size) && (!node->inputs[2] || tc_is_bias(node->inputs[2], size));
}

bool tc_is_spatial_group_norm(const tc_node *node) {
    return node->op->code == TC_OP_GROUP_NORM && tc_is_feature_map(node->inputs[0]) &&
           node->inputs[1]->dtype == TC_F32 && node->inputs[2]->dtype == TC_F32;
}

bool tc_is_channel_softmax(const tc_node *node) {
    if (node->op->code != TC_OP_SOFTMAX || !tc_is_feature_maps(node->inputs[0])) return false;
    const tc_softmax_params *params = node->params;
    return params->first_axis == node->inputs[0]->shape.rank - 3 && params->end_axis == params->first_axis + 1;
}

bool tc_is_row_softmax(const tc_node *node) {
    if (node->op->code != TC_OP_SOFTMAX || node->inputs[0]->dtype != TC_F32) return false;
    return ((const tc_softmax_params *)node->params)->end_axis == node->inputs[0]->shape.rank;
}

bool tc_is_spatial_bev_pool(const tc_node *node) {
    if (node->op->code != TC_OP_BEV_POOL) return false;
    const tc_value *depth = node->inputs[TC_POOL_DEPTH];
    if (tc_shape_count(&depth->shape) > INT32_MAX || node->inputs[TC_POOL_STARTS]->shape.dim[0] > INT32_MAX)
        return false;
    return tc_is_feature_map(depth) && tc_is_feature_map(node->inputs[TC_POOL_FEATURES]);
}

bool tc_is_spatial_store(const tc_node *node) {
    return node->op->code == TC_OP_STORE && tc_is_feature_map(node->inputs[1]);
}

tc_shape tc_attention_operand_shape(const tc_node *attention, int input) {
    const tc_attention_params *p = attention->params;
    return TC_SHAPE(p->batch, input == TC_ATTENTION_QUERIES ? p->queries : p->keys,
                    p->heads * (input == TC_ATTENTION_VALUES ? p->value_depth : p->depth));
}

tc_value *tc_range_source(const tc_value *part, int axis, int64_t *first) {
    const tc_node *slice = tc_producer(part, TC_OP_SLICE);
    if (!slice || axis < 0 || !tc_shape_count(&part->shape)) return NULL;
    const tc_slice_params *p = slice->params;
    for (int i = 0; i < part->shape.rank; i++) {
        if (p->step[i] != 1 || (i != axis && part->shape.dim[i] != slice->inputs[0]->shape.dim[i])) return NULL;
    }
    *first = p->start[axis];
    return slice->inputs[0];
}
