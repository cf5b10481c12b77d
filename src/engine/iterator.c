#include "engine/iterator.h"

#include <string.h>

#include "graph/convert.h"
#include "graph/params.h"

static int64_t broadcast_step(const tc_view *view, int axis, int rank) {
    const int own = axis - (rank - view->shape.rank);
    return own >= 0 && view->shape.dim[own] != 1 ? view->stride[own] : 0;
}

/* The output's axes of more than one element, outermost first. */
static int axes_in_memory_order(const tc_view *out, int *axes) {
    int count = 0;
    for (int axis = 0; axis < out->shape.rank; axis++) {
        if (out->shape.dim[axis] == 1) continue;
        int at = count++;
        for (; at && out->stride[axes[at - 1]] < out->stride[axis]; at--) axes[at] = axes[at - 1];
        axes[at] = axis;
    }
    return count;
}

tc_iterator tc_iterator_of(const tc_view *out, const tc_view *in, int in_count) {
    tc_iterator iterator = {.operands = in_count + 1, .dim = {1}};
    int axes[TC_MAX_RANK];
    for (int i = 0, count = axes_in_memory_order(out, axes); i < count; i++) {
        const int64_t size = out->shape.dim[axes[i]];
        int64_t step[TC_ITERATOR_OPERANDS];
        bool merges = iterator.rank > 0;
        for (int k = 0; k < iterator.operands; k++) {
            step[k] = broadcast_step(k ? &in[k - 1] : out, axes[i], out->shape.rank);
            merges = merges && iterator.step[k][iterator.rank - 1] == step[k] * size;
        }
        if (!merges) iterator.dim[iterator.rank++] = 1;
        iterator.dim[iterator.rank - 1] *= size;
        for (int k = 0; k < iterator.operands; k++) iterator.step[k][iterator.rank - 1] = step[k];
    }
    if (!iterator.rank) iterator.rank = 1;
    return iterator;
}

bool tc_node_only_moves(const tc_node *node) {
    const tc_opcode code = node->op->code;
    if (code == TC_OP_CONVERT) return tc_rounding_of(node) == TC_FP32;
    return code == TC_OP_TRANSPOSE || code == TC_OP_SLICE || code == TC_OP_CONCAT;
}

/* Both become [N, C, H, block, W, block]. */
static void depth_to_space(const tc_depth_to_space_params *p, tc_view *in, tc_view *out) {
    const int64_t block = p->block, channels = out->shape.dim[1], *from = in->stride, *to = out->stride;
    const int64_t channel = from[1] * (p->channels_first ? block * block : 1),
                  across = from[1] * (p->channels_first ? 1 : channels);
    const tc_shape shape = TC_SHAPE(in->shape.dim[0], channels, in->shape.dim[2], block, in->shape.dim[3], block);
    *in = (tc_view){in->dtype, shape, {from[0], channel, from[2], block * across, from[3], across}, in->data};
    *out = (tc_view){out->dtype, shape, {to[0], to[1], block * to[2], to[2], block * to[3], to[3]}, out->data};
}

tc_status tc_capture_move(tc_capture *capture, const tc_node *node, int input, tc_view *from, tc_view *to,
                          tc_error *err) {
    TC_TRY(tc_capture_view(capture, node->inputs[input], from, err));
    TC_TRY(tc_capture_view(capture, node->outputs[0], to, err));
    if (node->op->code == TC_OP_TRANSPOSE) {
        const tc_view source = *from;
        const int *order = ((const tc_transpose_params *)node->params)->order;
        from->shape = to->shape;
        for (int axis = 0; axis < to->shape.rank; axis++) from->stride[axis] = source.stride[order[axis]];
    } else if (node->op->code == TC_OP_SLICE) {
        const tc_slice_params *slice = node->params;
        from->shape = to->shape;
        for (int axis = 0; axis < to->shape.rank; axis++) {
            from->data =
                (char *)from->data + slice->start[axis] * from->stride[axis] * (int64_t)tc_dtype_size(from->dtype);
            from->stride[axis] *= to->shape.dim[axis] > 1 ? slice->step[axis] : 1;
        }
    } else if (node->op->code == TC_OP_DEPTH_TO_SPACE) {
        depth_to_space(node->params, from, to);
    } else if (node->op->flags & TC_OP_RESHAPES) {
        *from = (tc_view){from->dtype, to->shape, .data = from->data};
        memcpy(from->stride, to->stride, sizeof from->stride);
    } else if (node->op->code == TC_OP_CONCAT) {
        const int axis = ((const tc_axis_params *)node->params)->axis;
        int64_t start = 0;
        for (int i = 0; i < input; i++) start += node->inputs[i]->shape.dim[axis];
        to->shape = from->shape;
        to->data = (char *)to->data + start * to->stride[axis] * tc_dtype_size(to->dtype);
    }
    if (from->data == to->data || !tc_shape_count(&from->shape)) from->dtype = TC_NO_DTYPE;
    return TIERCEL_OK;
}
