/* Stages by rate of change: what depends on the rig alone is not computed again for each frame. */
#include "passes/passes.h"

tc_status tc_pass_rates(tc_graph *graph, tc_error *err) {
    TC_TRY(tc_graph_sort(graph, err));
    for (int n = 0; n < graph->nodes.count; n++) {
        tc_node *node = graph->nodes.at[n];
        node->rates = 0;
        for (int i = 0; i < node->input_count; i++) node->rates |= node->inputs[i] ? node->inputs[i]->rates : 0;
        for (int i = 0; i < node->output_count; i++) node->outputs[i]->rates = node->rates;
    }
    return TIERCEL_OK;
}

tc_status tc_pass_stages(tc_graph *graph, tc_error *err) {
    TC_TRY(tc_pass_rates(graph, err));
    const int count = graph->nodes.count;
    tc_node **sorted = tc_arena_copy(&graph->arena, graph->nodes.at, count * sizeof *sorted);
    if (!sorted) return tc_out_of_memory(err);
    int position = 0;
    for (unsigned rates = 0; rates <= TC_RATE_ALL; rates++) {
        for (int n = 0; n < count; n++) {
            if (sorted[n]->rates != rates) continue;
            sorted[n]->position = position;
            graph->nodes.at[position++] = sorted[n];
        }
    }
    return TIERCEL_OK;
}
