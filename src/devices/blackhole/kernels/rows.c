/* Softmax along a tensor's last axes is a job. */
#include "devices/blackhole/kernels/build.h"

static int64_t softmax_length(const tc_node *node) {
    const tc_softmax_params *p = node->params;
    return tc_shape_product(&node->inputs[0]->shape, p->first_axis, p->end_axis);
}

static bool is_row_softmax(const tc_node *node) {
    return tc_is_row_softmax(node) && tc_bh_row_fits(softmax_length(node));
}

static tc_status compile_softmax(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, 1, err));
    const tc_bh_rows p = {tc_bh_input(build, 0), tc_bh_address_of(build, build->out.data), softmax_length(build->node)};
    const double count = p.length;
    return tc_bh_add_job(build, p.length ? tc_shape_count(&build->out.shape) / p.length : 0,
                         (tc_bh_job){TC_BH_SOFTMAX, .rows = p},
                         (tc_bh_item_cost){200 + 130 * count, 4 * count, 4 * count}, err);
}

const tc_bh_op_kernel tc_bh_row_softmax_kernel = {{"row_softmax", tc_takes_nchw, is_row_softmax}, compile_softmax};
