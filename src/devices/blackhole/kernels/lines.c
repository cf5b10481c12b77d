/* Reductions, running sums, ArgMax and gathers work along one run of an NCHW tensor's axes. */
#include "devices/blackhole/kernels/build.h"

static tc_bh_lines lines_along(const tc_bh_build *build, int first_axis, int end_axis) {
    const tc_shape *shape = &build->in->shape;
    return (tc_bh_lines){tc_bh_input(build, 0), tc_bh_address_of(build, build->out.data),
                         .outer = tc_shape_product(shape, 0, first_axis), tc_shape_product(shape, first_axis, end_axis),
                         tc_shape_product(shape, end_axis, shape->rank)};
}

/* Neighbouring lines share the lines of the cache, if those last that long. */
static tc_status add_lines(tc_bh_build *build, tc_bh_kernel kernel, tc_bh_lines p, tc_error *err) {
    const int64_t lines = (int64_t)p.outer * p.inner;
    const double sharing = p.size < TC_BH_CACHE_LINES / 2 ? (double)tc_ceil_div(lines, TC_BH_TENSIX_CORES) : 1;
    const double bytes = fmax(4, (double)tc_min(4 * (int64_t)p.inner, TC_BH_CACHE_LINE) / sharing);
    const bool scatters = kernel == TC_BH_RUNNING_SUM && (p.inner > 1 || p.reverse);
    const tc_bh_item_cost cost = {80 + (kernel == TC_BH_RUNNING_SUM ? 70.0 : 45.0) * p.size, bytes * p.size, 8,
                                  scatters ? p.size : 0};
    return tc_bh_add_job(build, lines, (tc_bh_job){kernel, .lines = p}, cost, err);
}

static bool has_floats(const tc_value *value) { return value->dtype == TC_F32 && tc_shape_count(&value->shape); }

/* The result is negative for any other operator. */
static int fold_of(const tc_node *node) {
    switch (node->op->code) {
    case TC_OP_REDUCE_SUM: return TC_BH_SUM;
    case TC_OP_REDUCE_MEAN: return TC_BH_MEAN;
    case TC_OP_REDUCE_MAX: return TC_BH_GREATEST;
    case TC_OP_REDUCE_MIN: return TC_BH_LEAST;
    default: return -1;
    }
}

static unsigned axes_of(const tc_node *node) { return ((const tc_reduce_params *)node->params)->axes; }

static bool is_reduction(const tc_node *node) {
    if (fold_of(node) < 0 || !has_floats(node->inputs[0]) || !axes_of(node)) return false;
    const unsigned run = axes_of(node) >> __builtin_ctz(axes_of(node));
    return !(run & (run + 1));
}

static tc_status compile_reduction(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, 1, err));
    const int first_axis = __builtin_ctz(axes_of(build->node));
    tc_bh_lines p = lines_along(build, first_axis, first_axis + __builtin_popcount(axes_of(build->node)));
    p.fold = fold_of(build->node);
    return add_lines(build, TC_BH_REDUCE, p, err);
}

static bool is_running_sum(const tc_node *node) {
    return node->op->code == TC_OP_CUM_SUM && has_floats(node->inputs[0]);
}

static tc_status compile_running_sum(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, 1, err));
    const tc_cum_sum_params *params = build->node->params;
    tc_bh_lines p = lines_along(build, params->axis, params->axis + 1);
    p.exclusive = params->exclusive;
    p.reverse = params->reverse;
    return add_lines(build, TC_BH_RUNNING_SUM, p, err);
}

static bool is_arg(const tc_node *node) {
    return (node->op->code == TC_OP_ARG_MAX || node->op->code == TC_OP_ARG_MIN) && has_floats(node->inputs[0]);
}

static tc_status compile_arg(tc_bh_build *build, tc_error *err) {
    const tc_select_params *params = build->node->params;
    TC_TRY(tc_bh_view_operands(build, 1, err));
    tc_bh_lines p = lines_along(build, params->axis, params->axis + 1);
    p.indices = p.out;
    p.fold = params->largest ? TC_BH_GREATEST : TC_BH_LEAST;
    p.last_wins = params->last_wins;
    return add_lines(build, TC_BH_ARG, p, err);
}

static bool is_gather(const tc_node *node) { return node->op->code == TC_OP_GATHER; }

/* Whole pixels are gathered where they lie. */
static bool gathers_pixels(const tc_node *node) {
    const tc_value *map = node->inputs[0];
    return tc_is_feature_map(map) && map->storage.layout != TC_LAYOUT_NCHW && node->inputs[1]->shape.rank == 1 &&
           ((const tc_axis_params *)node->params)->axis == 3;
}

static tc_storage gather_storage(const tc_node *node, int operand) {
    return operand != 1 && gathers_pixels(node) ? (tc_storage){TC_F32, TC_LAYOUT_NHWC, true}
                                                : tc_takes_nchw(node, operand);
}

static tc_status compile_gather(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, 2, err));
    const int axis = ((const tc_axis_params *)build->node->params)->axis;
    tc_bh_lines p = lines_along(build, axis, axis + 1);
    if (gathers_pixels(build->node)) p.inner = build->in->shape.dim[1], p.outer /= p.inner;
    p.indices = tc_bh_input(build, 1);
    p.chosen = tc_shape_count(&build->in[1].shape);
    p.element_bytes = tc_dtype_size(build->out.dtype);
    p.index_bytes = tc_dtype_size(build->in[1].dtype);
    return tc_bh_add_job(build, tc_shape_count(&build->out.shape), (tc_bh_job){TC_BH_GATHER, .lines = p},
                         (tc_bh_item_cost){130, p.element_bytes, p.element_bytes, 1.0 / p.inner}, err);
}

const tc_bh_op_kernel tc_bh_reduce_kernel = {{"reduce", tc_takes_nchw, is_reduction}, compile_reduction};
const tc_bh_op_kernel tc_bh_running_sum_kernel = {{"running_sum", tc_takes_nchw, is_running_sum}, compile_running_sum};
const tc_bh_op_kernel tc_bh_arg_kernel = {{"arg", tc_takes_nchw, is_arg}, compile_arg};
const tc_bh_op_kernel tc_bh_gather_kernel = {{"gather", gather_storage, is_gather}, compile_gather};
