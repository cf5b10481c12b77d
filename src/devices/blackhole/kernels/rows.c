/* Softmax along a tensor's last axes, and the normalisations. These are jobs. */
#include "devices/blackhole/kernels/build.h"

/* With a `length`, the view is NCHW, and each row of that length is an image, since a norm's group is within one. */
static tc_bh_nhwc rows_in(const tc_bh_build *build, const tc_view *view, int64_t length) {
    if (!length) return tc_bh_nhwc_of(build, view);
    return tc_bh_nhwc_from(build, (tc_nhwc){view->data, tc_shape_count(&view->shape) / length, length, 1, 1, length});
}

static tc_bh_rows rows_of(const tc_bh_build *build, int64_t length) {
    return (tc_bh_rows){rows_in(build, build->in, length), rows_in(build, &build->out, length)};
}

static int64_t softmax_length(const tc_node *node) {
    const tc_softmax_params *p = node->params;
    return tc_shape_product(&node->inputs[0]->shape, p->first_axis, p->end_axis);
}

static bool is_row_softmax(const tc_node *node) {
    return tc_is_row_softmax(node) && tc_bh_row_fits(softmax_length(node));
}

static tc_status compile_softmax(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, 1, err));
    const tc_bh_rows p = rows_of(build, softmax_length(build->node));
    const double count = p.in.channels;
    return tc_bh_add_job(build, p.in.images, (tc_bh_job){TC_BH_SOFTMAX, .rows = p},
                         (tc_bh_item_cost){200 + 130 * count, 4 * count, 4 * count}, err);
}

static tc_status compile_norm(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, 3, err));
    const tc_norm_params *norm = build->node->params;
    const bool grouped = build->node->op->code == TC_OP_GROUP_NORM;
    tc_bh_rows p = rows_of(build, grouped ? 0 : tc_shape_count(&build->in[1].shape));
    p.scale = tc_bh_input(build, 1);
    p.bias = tc_bh_input(build, 2);
    p.groups = grouped ? norm->groups : 1;
    p.epsilon = norm->epsilon;
    p.clamp =
        grouped ? (tc_bh_clamp_range){norm->clamp.low, norm->clamp.high} : (tc_bh_clamp_range){-INFINITY, INFINITY};
    const double area = (double)p.in.height * p.in.width, count = area * p.in.channels / p.groups;
    const tc_bh_item_cost cost = {500 + 160 * count, 4 * count * (grouped ? 3 * p.groups : 1), 4 * count,
                                  p.groups > 1 ? area : 0};
    return tc_bh_add_job(build, (int64_t)p.in.images * p.groups, (tc_bh_job){TC_BH_NORMALIZE, .rows = p}, cost, err);
}

/* Older files have a scale for each group, and not for each channel. */
static bool is_group_norm(const tc_node *node) {
    return tc_is_spatial_group_norm(node) && tc_shape_count(&node->inputs[1]->shape) == node->inputs[0]->shape.dim[1];
}

const tc_bh_op_kernel tc_bh_row_softmax_kernel = {{"row_softmax", tc_takes_nchw, is_row_softmax}, compile_softmax};
const tc_bh_op_kernel tc_bh_layer_norm_kernel = {{"layer_norm", tc_takes_nchw, tc_is_row_norm}, compile_norm};
const tc_bh_op_kernel tc_bh_group_norm_kernel = {{"group_norm", tc_takes_nhwc, is_group_norm}, compile_norm};
