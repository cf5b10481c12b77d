/* Common subexpressions: a node that repeats an earlier one of its region gives way to it. */
#include <string.h>

#include "base/fnv.h"
#include "base/numbers.h"
#include "passes/rewrite.h"

enum {
    MOST_COMPARED_BYTES = 64, /* Exporters write small constants again for each use. */
    MOST_PROBES = 16,         /* No file can then make the search quadratic. */
};

static bool is_small_constant(const tc_value *value) {
    return tc_is_constant(value) && tc_value_bytes(value) && tc_value_bytes(value) <= MOST_COMPARED_BYTES;
}

static bool same_value(const tc_value *a, const tc_value *b) {
    if (a == b || !is_small_constant(a) || !is_small_constant(b)) return a == b;
    return a->dtype == b->dtype && tc_shape_equal(&a->shape, &b->shape) &&
           !memcmp(a->constant, b->constant, tc_value_bytes(a));
}

static bool repeats(const tc_node *a, const tc_node *b) {
    if (a->op != b->op || a->region != b->region || a->precision != b->precision || a->input_count != b->input_count)
        return false;
    for (int i = 0; i < a->input_count; i++) {
        if (!same_value(a->inputs[i], b->inputs[i])) return false;
    }
    return tc_shape_equal(&a->outputs[0]->shape, &b->outputs[0]->shape) &&
           !memcmp(a->params, b->params, a->op->params_size);
}

static uint64_t hash_of(const tc_node *node) {
    uint64_t hash = tc_digest(node->op->code, node->params, node->op->params_size);
    for (int i = 0; i < node->input_count; i++) {
        const tc_value *input = node->inputs[i];
        if (!input) continue;
        hash = is_small_constant(input) ? tc_digest(hash, input->constant, tc_value_bytes(input))
                                        : tc_digest(hash, &input->id, sizeof input->id);
    }
    return hash ^ hash >> 32;
}

/* A Store may come between two readings of a state. */
static bool is_pure(const tc_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        if (node->inputs[i] && node->inputs[i]->kind == TC_VALUE_STATE) return false;
    }
    return node->output_count == 1;
}

tc_status tc_merge_duplicates(tc_graph *graph, tc_error *err) {
    const size_t slots = 4 * (size_t)graph->nodes.count + 1;
    const tc_node **seen = tc_alloc(slots + MOST_PROBES, sizeof(const tc_node *));
    if (!seen) return tc_out_of_memory(err);
    for (int n = 0; n < graph->nodes.count; n++) {
        const tc_node *node = graph->nodes.at[n];
        tc_node_follow(node);
        if (!is_pure(node)) continue;
        const tc_node **slot = seen + hash_of(node) % slots, **last = slot + MOST_PROBES - 1;
        while (slot < last && *slot && !repeats(node, *slot)) slot++;
        if (*slot && repeats(node, *slot)) {
            tc_graph_forward(graph, node->outputs[0], (*slot)->outputs[0]);
        } else {
            *slot = node;
        }
    }
    tc_free(seen);
    return graph->has_forwarded ? tc_graph_sort(graph, err) : TIERCEL_OK;
}
