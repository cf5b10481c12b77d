/* This file turns the operators that sample maps, and Store, into jobs. */
#include "devices/blackhole/kernels/build.h"
#include "graph/maps.h"

static tc_bh_nhwc input_map(const tc_bh_build *build, int input) { return tc_bh_nhwc_of(build, &build->in[input]); }
static double blend_passes(const tc_bh_nhwc *map) { return (double)tc_ceil_div(map->channels, TC_BH_BLEND_CHANNELS); }

/* Both are dense, and in the same storage. */
static tc_status compile_store(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, 3, err));
    const tc_view *state = build->in;
    const tc_bh_store p = {tc_bh_input(build, 0), tc_bh_input(build, 1), tc_bh_input(build, 2), state->shape.dim[1],
                           state->stride[1] * sizeof(float)};
    const double share = (double)p.bytes / TC_BH_TENSIX_CORES;
    return tc_bh_add_job(build, TC_BH_TENSIX_CORES, (tc_bh_job){TC_BH_STORE, .store = p},
                         (tc_bh_item_cost){300 + share / 64, 0, 2 * share, 1}, err);
}

/* Accumulate's history lies in planes, and WarpHistory's NHWC. */
static tc_storage store_storage(const tc_node *node, int operand) {
    const bool in_planes = tc_producer(node->inputs[1], TC_OP_ACCUMULATE) || tc_bh_is_in_planes(node->inputs[0]);
    return operand > 1 ? tc_takes_nchw(node, operand)
                       : (tc_storage){TC_F32, in_planes ? TC_LAYOUT_PLANES : TC_LAYOUT_NHWC, true};
}

static bool is_warp(const tc_node *node) {
    return tc_is_warp_history(node) && node->inputs[TC_WARP_TRANSFORMS]->shape.dim[1] <= TC_BH_MOST_WARPS;
}

/* The estimate takes the vehicle to have turned little, so that a line of cells keeps to a pair of lines in each slot.
 */
static tc_status compile_warp(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, TC_WARP_ENTRIES + 1, err));
    const tc_bh_warp p = {input_map(build, TC_WARP_HISTORY),         input_map(build, TC_WARP_CURRENT),
                          tc_bh_nhwc_of(build, &build->out),         tc_bh_input(build, TC_WARP_ENTRIES),
                          tc_bh_input(build, TC_WARP_TRANSFORMS),    tc_bh_input(build, TC_WARP_FLAG),
                          build->in[TC_WARP_TRANSFORMS].shape.dim[1]};
    const double granules = 1.5 * 4 * p.out.channels / TC_BH_GRANULE;
    const tc_bh_item_cost cost = {blend_passes(&p.current) * (150 + 285.0 * p.slots), 0, 4.0 * p.out.channels,
                                  granules};
    return tc_bh_add_job(build, tc_bh_pixels(&p.out), (tc_bh_job){TC_BH_WARP, .warp = p}, cost, err);
}

/* The estimate takes two cameras to see each cell, and each of those to fetch once. */
static tc_status compile_lift(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, TC_LIFT_INPUTS, err));
    const tc_lift_params *params = build->node->params;
    const tc_bh_lift p = {input_map(build, TC_LIFT_FEATURES),
                          input_map(build, TC_LIFT_DEPTH),
                          tc_bh_nhwc_of(build, &build->out),
                          tc_bh_input(build, TC_LIFT_GRID),
                          {tc_bh_input(build, TC_LIFT_NEAR_BIN), tc_bh_input(build, TC_LIFT_FAR_BIN)},
                          {tc_bh_input(build, TC_LIFT_NEAR_WEIGHT), tc_bh_input(build, TC_LIFT_FAR_WEIGHT)},
                          tc_bh_input(build, TC_LIFT_SEEN),
                          params->base_weight,
                          params->least_total};
    const double seen = (double)tc_min(p.features.images, 2), passes = blend_passes(&p.out);
    const tc_bh_item_cost cost = {passes * (300 + 25.0 * p.features.images + 900 * seen),
                                  4.0 * p.features.images + 32 * seen, 4.0 * p.out.channels, passes * seen};
    return tc_bh_add_job(build, p.out.width, (tc_bh_job){TC_BH_LIFT, .lift = p}, cost, err);
}

static bool is_grid_sample(const tc_node *node) {
    const tc_grid_sample_params *params = node->params;
    return node->op->code == TC_OP_GRID_SAMPLE && tc_is_feature_map(node->inputs[0]) &&
           node->inputs[1]->dtype == TC_F32 && !params->nearest && params->padding != TC_GRID_REFLECTION;
}

static tc_status compile_grid_sample(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, 2, err));
    const tc_grid_sample_params *params = build->node->params;
    const int64_t *in = build->in->shape.dim, *out = build->out.shape.dim;
    const tc_bh_grid_sample p = {
        tc_bh_input(build, 0), tc_bh_input(build, 1), tc_bh_address_of(build, build->out.data), in[1], in[2], in[3],
        out[2] * out[3],       params->align_corners, params->padding == TC_GRID_BORDER};
    return tc_bh_add_job(build, tc_shape_count(&build->out.shape), (tc_bh_job){TC_BH_GRID_SAMPLE, .grid_sample = p},
                         (tc_bh_item_cost){350, 8, 4, 1}, err);
}

const tc_bh_op_kernel tc_bh_store_kernel = {{"store", store_storage, tc_is_spatial_store}, compile_store};
const tc_bh_op_kernel tc_bh_warp_kernel = {{"warp_history", tc_takes_nhwc, is_warp}, compile_warp};
const tc_bh_op_kernel tc_bh_lift_kernel = {{"lift", tc_takes_nhwc, tc_is_lift}, compile_lift};
const tc_bh_op_kernel tc_bh_grid_sample_kernel = {{"grid_sample", tc_takes_nchw, is_grid_sample}, compile_grid_sample};
