/* The normalisations that standardize.c leaves, and the softmaxes that maps.c does. */
#include "devices/cuda/kernels/normalize.h"
#include "devices/cuda/groups.h"

enum { INPUT, SCALE, BIAS, MEAN, VARIANCE };
enum { BLOCK_FROM = 4096 }; /* members, from which a whole block shares a group */

/* [C] as [C, 1...], which broadcasts along the channels of a tensor of this rank. */
static void align_with_channels(tc_view *view, int rank) {
    while (view->shape.rank < rank - 1) view->shape.dim[view->shape.rank++] = 1;
}

/* [..., C, rest...] as [..., groups, C / groups, rest], for an NCHW tensor whose channels are along `axis`. */
static void split_channels(tc_view *view, int axis, int64_t groups) {
    const int64_t size = view->shape.dim[axis] / groups,
                  rest = tc_shape_product(&view->shape, axis + 1, view->shape.rank);
    view->shape = TC_SHAPE(tc_shape_product(&view->shape, 0, axis), groups, size, rest);
    for (int i = 0; i < view->shape.rank; i++)
        view->stride[i] = tc_shape_product(&view->shape, i + 1, view->shape.rank);
}

static tc_status describe(const tc_cuda_build *build, unsigned axes, tc_norm_args *args, tc_error *err) {
    const tc_node *node = build->node;
    tc_view in[VARIANCE + 1] = {0}, out;
    TC_TRY(tc_capture_operands(build->capture, node, node->input_count, in, &out, err));
    for (int i = 1; i < node->output_count; i++)
        TC_TRY(tc_capture_view(build->capture, node->outputs[i], &in[BIAS + i], err));
    const tc_norm_params *p = node->params;
    if (node->op->code == TC_OP_GROUP_NORM) {
        for (int i = INPUT; i <= BIAS; i++) split_channels(&in[i], i == INPUT, p->groups);
        split_channels(&out, 1, p->groups);
    } else if (node->op->code != TC_OP_LAYER_NORM) {
        for (int i = SCALE; i <= BIAS; i++) align_with_channels(&in[i], out.shape.rank);
    }
    *args = (tc_norm_args){tc_cuda_groups_of((tc_view[]){in[INPUT], out, in[SCALE], in[BIAS]}, 4, axes),
                           tc_cuda_array_of(&in[INPUT]),
                           tc_cuda_array_of(&out),
                           tc_cuda_array_of(&in[SCALE]),
                           tc_cuda_array_of(&in[BIAS]),
                           tc_cuda_array_of(&in[MEAN]),
                           tc_cuda_array_of(&in[VARIANCE]),
                           p->epsilon,
                           p->clamp};
    return TIERCEL_OK;
}

static bool is_batch_norm(const tc_node *node) { return node->op->code == TC_OP_BATCH_NORM; }

static tc_status compile_batch_norm(tc_cuda_build *build, tc_error *err) {
    tc_norm_args args;
    TC_TRY(describe(build, 0, &args, err));
    return tc_cuda_add(build, &tc_cuda_batch_norm, args.groups.count, &args, err);
}

static bool standardizes(const tc_node *node) {
    const tc_opcode code = node->op->code;
    return code == TC_OP_INSTANCE_NORM || code == TC_OP_GROUP_NORM || code == TC_OP_LAYER_NORM;
}

static tc_status compile_standardize(tc_cuda_build *build, tc_error *err) {
    const tc_node *node = build->node;
    const int first = node->op->code == TC_OP_LAYER_NORM ? ((const tc_norm_params *)node->params)->first_axis : 2;
    tc_norm_args args;
    TC_TRY(describe(build, tc_axes_between(first, TC_MAX_RANK), &args, err));
    if (args.groups.size >= BLOCK_FROM) args.groups.team = TC_CUDA_BLOCK;
    return tc_cuda_add(build, &tc_cuda_standardize, tc_cuda_team_threads(args.groups.count, args.groups.team), &args,
                       err);
}

static bool is_softmax(const tc_node *node) {
    return node->op->code == TC_OP_SOFTMAX || node->op->code == TC_OP_LOG_SOFTMAX;
}

static tc_status compile_softmax(tc_cuda_build *build, tc_error *err) {
    const tc_softmax_params *params = build->node->params;
    tc_view views[2];
    TC_TRY(tc_capture_operands(build->capture, build->node, 1, &views[0], &views[1], err));
    const tc_any_softmax_args args = {
        tc_cuda_groups_of(views, 2, tc_axes_between(params->first_axis, params->end_axis)), tc_cuda_array_of(&views[0]),
        tc_cuda_array_of(&views[1]), build->node->op->code == TC_OP_LOG_SOFTMAX};
    return tc_cuda_add(build, &tc_cuda_any_softmax, tc_cuda_team_threads(args.groups.count, args.groups.team), &args,
                       err);
}

const tc_cuda_op_kernel tc_cuda_batch_norm_kernel = {{"batch_norm", tc_cuda_takes_any, is_batch_norm},
                                                     compile_batch_norm};
/* It takes NCHW, so that a group's members adjoin, and the groups are numbered as the statistics lie. */
const tc_cuda_op_kernel tc_cuda_standardize_kernel = {{"standardize", tc_cuda_takes_nchw, standardizes},
                                                      compile_standardize};
const tc_cuda_op_kernel tc_cuda_any_softmax_kernel = {{"any_softmax", tc_cuda_takes_any, is_softmax}, compile_softmax};
