#include "passes/order.h"

#include "base/numbers.h"

static void follow(const tc_order *order, uint64_t *set, const tc_node *earlier) {
    if (!earlier) return;
    const uint64_t *inherited = tc_order_before(order, earlier->position);
    for (int word = 0; word < order->words; word++) set[word] |= inherited[word];
    tc_set_add(set, earlier->position);
}

tc_status tc_order_find(tc_graph *graph, tc_order *order, tc_error *err) {
    order->words = (int)tc_ceil_div(graph->nodes.count, 64);
    order->before = TC_NEW(&graph->arena, uint64_t, (size_t)graph->nodes.count * order->words);
    const tc_node **last_user = TC_NEW(&graph->arena, const tc_node *, graph->values.count);
    if (!order->before || !last_user) return tc_out_of_memory(err);

    const tc_node *last_scan = NULL;
    for (int n = 0, stage_start = 0; n < graph->nodes.count; n++) {
        const tc_node *node = graph->nodes.at[n];
        uint64_t *set = order->before + (size_t)n * order->words;
        if (node->rates != graph->nodes.at[stage_start]->rates) stage_start = n;
        for (int earlier = 0; earlier < stage_start; earlier++) tc_set_add(set, earlier);
        follow(order, set, last_scan);
        if (node->op->code == TC_OP_FIND_OVERFLOW) last_scan = node;
        for (int i = 0; i < node->input_count; i++) {
            const tc_value *input = node->inputs[i];
            if (!input || last_user[input->id] == node) continue;
            follow(order, set, input->kind == TC_VALUE_STATE ? last_user[input->id] : input->producer);
            last_user[input->id] = node;
        }
    }
    return TIERCEL_OK;
}
