#include "passes/rewire.h"

tc_node *tc_sole_feeder(const tc_node *consumer, const tc_value *value) {
    tc_node *producer = value && value->uses == 1 ? value->producer : NULL;
    return producer && producer->region == consumer->region && producer->rates == consumer->rates ? producer : NULL;
}

tc_status tc_add_in_region(tc_graph *graph, const tc_node_spec *spec, int region, tc_value **out, tc_error *err) {
    TC_TRY(tc_graph_add_node(graph, spec, out, err));
    tc_node *node = (*out)->producer;
    if (!node) return TIERCEL_OK; /* It was folded. */
    for (int i = 0; i < node->input_count; i++) node->rates |= node->inputs[i] ? node->inputs[i]->rates : 0;
    node->region = region;
    (*out)->rates = node->rates;
    return TIERCEL_OK;
}
