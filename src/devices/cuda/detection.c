/* Suppress and RoiAlign. */
#include "devices/cuda/kernels/detection.h"
#include "devices/cuda/op_kernel.h"

static bool is_suppress(const tc_node *node) { return node->op->code == TC_OP_SUPPRESS; }

static tc_status compile_suppress(tc_cuda_build *build, tc_error *err) {
    tc_view in[TC_SUPPRESS_LEAST + 1], picks, states;
    TC_TRY(tc_capture_operands(build->capture, build->node, TC_COUNT(in), in, &picks, err));
    TC_TRY(tc_capture_view(build->capture, build->node->outputs[1], &states, err));
    const int64_t *size = states.shape.dim;
    const tc_suppress_args args = {tc_cuda_array_of(&in[TC_SUPPRESS_BOXES]),
                                   tc_cuda_array_of(&in[TC_SUPPRESS_SCORES]),
                                   tc_cuda_array_of(&in[TC_SUPPRESS_OVERLAP]),
                                   tc_cuda_array_of(&in[TC_SUPPRESS_LEAST]),
                                   picks.data,
                                   states.data,
                                   size[1],
                                   size[2],
                                   picks.shape.dim[2],
                                   ((const tc_suppress_params *)build->node->params)->centred};
    return tc_cuda_add(build, &tc_cuda_suppress, size[0] * size[1] * TC_CUDA_WARP, &args, err);
}

static bool is_roi_align(const tc_node *node) { return node->op->code == TC_OP_ROI_ALIGN; }

static tc_status compile_roi_align(tc_cuda_build *build, tc_error *err) {
    tc_view in[3], out;
    TC_TRY(tc_capture_operands(build->capture, build->node, TC_COUNT(in), in, &out, err));
    const int64_t *size = in->shape.dim;
    tc_roi_align_args args = {*(const tc_roi_align_params *)build->node->params,
                              tc_cuda_array_of(&in[0]),
                              tc_cuda_array_of(&in[1]),
                              tc_cuda_array_of(&in[2]),
                              tc_cuda_array_of(&out),
                              {size[0], size[1], size[2], size[3]}};
    TC_TRY(tc_cuda_refusal_of(build, "an index is out of range", &args.refusal, err));
    return tc_cuda_add(build, &tc_cuda_roi_align, tc_shape_count(&out.shape), &args, err);
}

const tc_cuda_op_kernel tc_cuda_suppress_kernel = {{"suppress", tc_cuda_takes_nchw, is_suppress}, compile_suppress};
const tc_cuda_op_kernel tc_cuda_roi_align_kernel = {{"roi_align", tc_cuda_takes_nchw, is_roi_align}, compile_roi_align};
