/* Rewrites that remove work which exporters leave behind, or put it in a form that has a tuned kernel. */
#include <math.h>

#include "base/numbers.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

enum { MOST_PARTS = 8 };

static tc_status drop_identity(tc_graph *graph, tc_node *node, tc_error *err) {
    return node->inputs[0]->dtype == node->outputs[0]->dtype ? tc_rewrite_finish(graph, node, node->inputs[0], err)
                                                             : TIERCEL_OK;
}

static tc_status drop_idle_expand(tc_graph *graph, tc_node *expand, tc_error *err) {
    const bool idle = tc_shape_count(&expand->inputs[0]->shape) == tc_shape_count(&expand->outputs[0]->shape);
    return idle ? tc_rewrite_finish(graph, expand, expand->inputs[0], err) : TIERCEL_OK;
}

static tc_status merge_reshapes(tc_graph *graph, tc_node *reshape, tc_error *err) {
    tc_value *source = tc_before_reshapes(reshape->inputs[0]);
    return source == reshape->inputs[0] ? TIERCEL_OK : tc_rewrite_finish(graph, reshape, source, err);
}

static tc_status drop_zero_term(tc_graph *graph, tc_node *node, tc_error *err) {
    for (int side = node->op->code == TC_OP_SUB; side < 2; side++) {
        tc_value *other = node->inputs[1 - side];
        if (tc_shape_equal(&other->shape, &node->outputs[0]->shape) && tc_is_zeros(node->inputs[side]))
            return tc_rewrite_finish(graph, node, other, err);
    }
    return TIERCEL_OK;
}

/* The channels that a constant mask zeroes are taken to be finite: this drops the NaN that infinity would leave. */
static bool is_masked_out(const tc_value *value) {
    const tc_node *product = tc_producer(value, TC_OP_MUL);
    return tc_is_zeros(value) || (product && (tc_is_zeros(product->inputs[0]) || tc_is_zeros(product->inputs[1])));
}

static int axis_of(const tc_node *node) { return ((const tc_axis_params *)node->params)->axis; }

static tc_status drop_zero_channels(tc_graph *graph, tc_node *conv, tc_error *err) {
    const tc_node *concat = tc_producer(conv->inputs[TC_CONV_INPUT], TC_OP_CONCAT);
    tc_value *weights = conv->inputs[TC_CONV_WEIGHTS];
    if (!concat || axis_of(concat) != 1 || concat->input_count > MOST_PARTS) return TIERCEL_OK;
    if (!tc_is_constant(weights) || ((const tc_conv_params *)conv->params)->groups != 1) return TIERCEL_OK;

    tc_value *parts[MOST_PARTS], *filters[MOST_PARTS];
    int64_t starts[MOST_PARTS], channel = 0;
    int kept = 0;
    for (int i = 0; i < concat->input_count; channel += concat->inputs[i++]->shape.dim[1]) {
        starts[kept] = channel;
        if (!is_masked_out(concat->inputs[i])) parts[kept++] = concat->inputs[i];
    }
    if (!kept || kept == concat->input_count) return TIERCEL_OK;
    for (int i = 0; i < kept; i++)
        TC_TRY(
            tc_rewrite_slice(graph, conv, weights, 1, starts[i], starts[i] + parts[i]->shape.dim[1], &filters[i], err));
    TC_TRY(tc_rewrite_concat(graph, conv, filters, kept, 1, &conv->inputs[TC_CONV_WEIGHTS], err));
    return tc_rewrite_concat(graph, conv, parts, kept, 1, &conv->inputs[TC_CONV_INPUT], err);
}

static tc_status find_channel_arg_max(tc_graph *graph, tc_node *cast, tc_error *err) {
    const tc_node *best = tc_producer(cast->inputs[0], TC_OP_ARG_MAX);
    if (!best || cast->outputs[0]->dtype != TC_U8) return TIERCEL_OK;
    const tc_select_params *choice = best->params;
    tc_value *scores = best->inputs[0], *found;
    if (!tc_is_feature_maps(scores) || choice->axis != scores->shape.rank - 3 || choice->last_wins) return TIERCEL_OK;
    if (scores->shape.dim[choice->axis] > UINT8_MAX + 1) return TIERCEL_OK;

    tc_clamp_range clamp = {-INFINITY, INFINITY}, own;
    const tc_node *before = tc_before_reshapes(scores)->producer;
    if (before && tc_node_clamp(before, &own)) {
        clamp = own;
        TC_TRY(tc_rewrite_reshape(graph, cast, before->inputs[0], scores->shape, &scores, err));
    }
    const tc_node_spec spec = {TC_NODE(TC_OP_CHANNEL_ARG_MAX, NULL, scores),
                               TC_ATTRS(TC_FLOAT_ATTR("low", clamp.low), TC_FLOAT_ATTR("high", clamp.high))};
    TC_TRY(tc_rewrite_add(graph, cast, spec, &found, err));
    return tc_rewrite_finish(graph, cast, found, err);
}

static const tc_rewrite rewrites[] = {
    {TC_OP_IDENTITY, drop_identity},      /* identity(x)               -> x                  */
    {TC_OP_CAST, drop_identity},          /* cast(x) to its own type   -> x                  */
    {TC_OP_EXPAND, drop_idle_expand},     /* expand(x) to its own size -> x                  */
    {TC_OP_RESHAPE, merge_reshapes},      /* reshape(reshape(x))       -> reshape(x)         */
    {TC_OP_ADD, drop_zero_term},          /* x + 0                     -> x                  */
    {TC_OP_SUB, drop_zero_term},          /* x - 0                     -> x                  */
    {TC_OP_CONV, drop_zero_channels},     /* conv([x; 0 z], [v; w])    -> conv(x, v)         */
    {TC_OP_CAST, find_channel_arg_max},   /* uint8(argmax(clip(x)))    -> channel_arg_max(x) */
    {TC_OP_DIV, tc_find_lift},            /* see lift.c                                      */
    {TC_OP_DIV, tc_find_soft_arg_max},    /* see soft_arg_max.c                              */
    {TC_OP_CAST, tc_narrow_soft_arg_max}, /* float16(soft_arg_max(x))  -> soft_arg_max(x)    */
    {TC_OP_WHERE, tc_find_guard},         /* where(is_nan(x), c, x)    -> replace(x)         */
};

tc_status tc_pass_simplify(tc_graph *graph, tc_error *err) {
    TC_TRY(tc_graph_sort(graph, err));
    TC_TRY(tc_apply_rewrites(graph, rewrites, TC_COUNT(rewrites), err));
    TC_TRY(tc_find_idioms(graph, err));
    TC_TRY(tc_simplify_movement(graph, err));
    TC_TRY(tc_find_pools(graph, err));
    TC_TRY(tc_merge_duplicates(graph, err));
    return tc_share_pools(graph, err);
}
