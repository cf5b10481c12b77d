#include "graph/patterns.h"

#include <math.h>
#include <string.h>

bool tc_node_is_product(const tc_node *node) {
    const tc_opcode code = node->op->code;
    return code == TC_OP_CONV || code == TC_OP_CONV_TRANSPOSE || code == TC_OP_GEMM || code == TC_OP_MATMUL;
}

static bool read_bound(const tc_value *value, float *bound) {
    if (!value) return true;
    if (!tc_is_constant(value) || tc_value_bytes(value) != sizeof *bound) return false;
    memcpy(bound, value->constant, sizeof *bound);
    return true;
}

bool tc_node_bounds(const tc_node *node, tc_bounds *bounds) {
    const tc_opcode code = node->op->code;
    if ((code != TC_OP_RELU && code != TC_OP_CLIP) || node->inputs[0]->dtype != TC_F32) return false;
    *bounds = (tc_bounds){code == TC_OP_RELU ? 0 : -INFINITY, INFINITY};
    if (code == TC_OP_RELU) return true;
    return read_bound(node->inputs[1], &bounds->low) && read_bound(node->inputs[2], &bounds->high) &&
           bounds->low <= bounds->high;
}

bool tc_resizes_maps_only(const tc_node *resize) {
    const tc_shape *in = &resize->inputs[0]->shape, *out = &resize->outputs[0]->shape;
    if (in->rank != 4) return false;
    for (int axis = 0; axis < 2; axis++) {
        if (in->dim[axis] != out->dim[axis]) return false;
        for (int64_t i = 0; i < out->dim[axis]; i++) {
            const tc_resize_tap tap = tc_resize_tap_at(resize, axis, i);
            if (tap.low != i || (tap.weight != 0 && tap.high != i)) return false;
        }
    }
    return true;
}

tc_pool_params tc_pool_params_of(const tc_node *pool) {
    if (pool->op->code != TC_OP_GLOBAL_AVERAGE_POOL) return *(const tc_pool_params *)pool->params;
    const int64_t *dim = pool->inputs[0]->shape.dim;
    return (tc_pool_params){{.rank = 2, .size = {dim[2], dim[3]}, .stride = {1, 1}, .dilation = {1, 1}}};
}
