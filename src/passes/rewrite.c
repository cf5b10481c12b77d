#include "passes/rewrite.h"

#include <string.h>

#include "graph/gemm.h"

tc_status tc_apply_rewrites(tc_graph *graph, const tc_rewrite *rewrites, int count, tc_error *err) {
    const int values = graph->values.count;
    for (int n = 0, nodes = graph->nodes.count; n < nodes; n++) {
        tc_node *node = graph->nodes.at[n];
        bool is_folded = false;
        if (graph->has_forwarded) { /* It may have been given constants, and no rewrite expects a node of those. */
            tc_node_follow(node);
            TC_TRY(tc_graph_try_folding(graph, node, &is_folded, err));
        }
        for (const tc_rewrite *row = rewrites; !is_folded && row < rewrites + count; row++) {
            if (row->at == node->op->code && node->outputs[0]->uses) TC_TRY(row->rewrite(graph, node, err));
        }
    }
    return graph->has_forwarded || graph->values.count > values ? tc_graph_sort(graph, err) : TIERCEL_OK;
}

tc_node *tc_sole_feeder(const tc_node *consumer, const tc_value *value) {
    tc_node *producer = value && value->uses == 1 ? value->producer : NULL;
    return producer && producer->region == consumer->region && producer->rates == consumer->rates ? producer : NULL;
}

tc_node *tc_sole_feeder_before_reshapes(const tc_node *consumer, const tc_value *value) {
    tc_node *node = tc_sole_feeder(consumer, value);
    while (node && node->op->flags & TC_OP_RESHAPES) node = tc_sole_feeder(consumer, node->inputs[0]);
    return node;
}

tc_node *tc_sole_layer(const tc_node *consumer, const tc_value *value) {
    tc_node *node = tc_sole_feeder_before_reshapes(consumer, value);
    if (!node || value->dtype != TC_F32) return NULL;
    if (node->op->code == TC_OP_CONV) return node->outputs[0] == value ? node : NULL;
    return tc_is_plain_matmul(node) && node->inputs[1]->shape.rank == 2 ? node : NULL;
}

tc_status tc_rewrite_widen_gemm(tc_graph *graph, tc_node *node, tc_error *err) {
    TC_TRY(tc_make_linear(graph, node, err));
    if (node->op->code == TC_OP_CONV) node->op = &tc_fused_conv_op;
    tc_value **inputs = TC_NEW(&graph->arena, tc_value *, node->op->max_inputs);
    if (!inputs) return tc_out_of_memory(err);
    memcpy(inputs, node->inputs, node->input_count * sizeof(tc_value *));
    node->inputs = inputs;
    node->input_count = node->op->max_inputs;
    return TIERCEL_OK;
}

tc_status tc_rewrite_add(tc_graph *graph, const tc_node *node, tc_node_spec spec, tc_value **out, tc_error *err) {
    if (!spec.name) spec.name = node->name;
    TC_TRY(tc_graph_add_node(graph, &spec, out, err));
    tc_node *added = (*out)->producer;
    if (!added) return TIERCEL_OK; /* It was folded. */
    for (int i = 0; i < added->input_count; i++) added->rates |= added->inputs[i] ? added->inputs[i]->rates : 0;
    added->region = node->region;
    added->exact = node->exact;
    added->precision = added->rates & ~TC_RATE_RIG ? node->precision : TC_FP32;
    (*out)->rates = added->rates;
    return TIERCEL_OK;
}

tc_status tc_rewrite_integers(tc_graph *graph, tc_shape numbers, tc_value **out, tc_error *err) {
    return tc_graph_copy_constant(graph, "sizes", &(tc_tensor){TC_I64, TC_SHAPE(numbers.rank), numbers.dim}, out, err);
}

tc_status tc_rewrite_reshape(tc_graph *graph, const tc_node *node, tc_value *value, tc_shape shape, tc_value **out,
                             tc_error *err) {
    *out = value;
    if (tc_shape_equal(&value->shape, &shape)) return TIERCEL_OK;
    tc_value *sizes;
    TC_TRY(tc_rewrite_integers(graph, shape, &sizes, err));
    return tc_rewrite_add(graph, node,
                          (tc_node_spec){TC_NODE(TC_OP_RESHAPE, NULL, tc_before_reshapes(value), sizes),
                                         TC_ATTRS(TC_INT_ATTR("allowzero", 1))},
                          out, err);
}

tc_status tc_rewrite_slice(tc_graph *graph, const tc_node *node, tc_value *value, int axis, int64_t start, int64_t end,
                           tc_value **out, tc_error *err) {
    tc_value *starts, *ends, *axes;
    TC_TRY(tc_rewrite_integers(graph, TC_SHAPE(start), &starts, err));
    TC_TRY(tc_rewrite_integers(graph, TC_SHAPE(end), &ends, err));
    TC_TRY(tc_rewrite_integers(graph, TC_SHAPE(axis), &axes, err));
    return tc_rewrite_add(graph, node, (tc_node_spec){TC_NODE(TC_OP_SLICE, NULL, value, starts, ends, axes)}, out, err);
}

tc_status tc_rewrite_concat(tc_graph *graph, const tc_node *node, tc_value *const *parts, int count, int axis,
                            tc_value **out, tc_error *err) {
    *out = parts[0];
    if (count == 1) return TIERCEL_OK;
    const tc_node_spec spec = {tc_op_get(TC_OP_CONCAT), .inputs = parts, .input_count = count,
                               TC_ATTRS(TC_INT_ATTR("axis", axis))};
    return tc_rewrite_add(graph, node, spec, out, err);
}

tc_status tc_rewrite_transpose(tc_graph *graph, const tc_node *node, tc_shape order, tc_value **value, tc_error *err) {
    const tc_node_spec spec = {TC_NODE(TC_OP_TRANSPOSE, NULL, *value),
                               TC_ATTRS({"perm", TC_ATTR_INTS, order.rank, .ints = order.dim})};
    return tc_rewrite_add(graph, node, spec, value, err);
}

tc_status tc_rewrite_finish(tc_graph *graph, const tc_node *node, tc_value *result, tc_error *err) {
    TC_TRY(tc_rewrite_reshape(graph, node, result, node->outputs[0]->shape, &result, err));
    tc_graph_forward(graph, node->outputs[0], result);
    return TIERCEL_OK;
}

void tc_rewrite_bypass(tc_graph *graph, const tc_node *node, tc_value *result) {
    result->uses--;
    tc_graph_forward(graph, node->outputs[0], result);
}

tc_value *tc_before_reshapes(tc_value *value) {
    enum { MOST_STEPS = 32 }; /* or a long run of them, with a user at each, would be walked over and over */
    for (int step = 0; step < MOST_STEPS && value->producer; step++, value = value->producer->inputs[0]) {
        const tc_node *node = value->producer;
        const bool idle_cast = node->op->code == TC_OP_CAST && node->inputs[0]->dtype == value->dtype;
        if (!idle_cast && !(node->op->flags & TC_OP_RESHAPES)) break;
    }
    return value;
}
