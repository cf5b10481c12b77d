/* Split, Expand and DepthToSpace: each copies a strided view of its input. */
#include "devices/cuda/elementwise.h"

static void skip(tc_view *view, int axis, int64_t count) {
    view->data = (char *)view->data + count * view->stride[axis] * (int64_t)tc_dtype_size(view->dtype);
}

static tc_status split(tc_cuda_build *build, tc_view *in, tc_error *err) {
    const int axis = ((const tc_axis_params *)build->node->params)->axis;
    for (int i = 0; i < build->node->output_count; i++) {
        tc_view part;
        TC_TRY(tc_capture_view(build->capture, build->node->outputs[i], &part, err));
        in->shape = part.shape;
        TC_TRY(tc_cuda_add_copy(build, in, &part, err));
        skip(in, axis, part.shape.dim[axis]);
    }
    return TIERCEL_OK;
}

static bool is_view(const tc_node *node) {
    const tc_opcode code = node->op->code;
    return code == TC_OP_SPLIT || code == TC_OP_EXPAND || code == TC_OP_DEPTH_TO_SPACE;
}

static tc_status compile_view(tc_cuda_build *build, tc_error *err) {
    const tc_node *node = build->node;
    tc_view in, out;
    TC_TRY(tc_capture_operands(build->capture, node, 1, &in, &out, err));
    if (node->op->code == TC_OP_SPLIT) return split(build, &in, err);
    if (node->op->code == TC_OP_DEPTH_TO_SPACE) TC_TRY(tc_capture_move(build->capture, node, 0, &in, &out, err));
    return tc_cuda_add_copy(build, &in, &out, err);
}

const tc_cuda_op_kernel tc_cuda_view_kernel = {{"view", tc_cuda_takes_any, is_view}, compile_view};
