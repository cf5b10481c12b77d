#include "graph/hash.h"

#include <inttypes.h>
#include <stdio.h>

#include "graph/patterns.h"

/* A chain of GEMMs. */
typedef struct {
    int length;
    uint64_t hash;
} lineage;

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 32;
}

static lineage longest_to(const tc_node *node, const lineage *lineages) {
    lineage longest = {0};
    for (int i = 0; i < node->input_count; i++) {
        const lineage own = node->inputs[i] ? lineages[node->inputs[i]->id] : longest;
        if (own.length > longest.length || (own.length == longest.length && own.hash > longest.hash)) longest = own;
    }
    return longest;
}

static lineage extended(lineage chain, const tc_node *gemm) {
    for (const char *c = gemm->op->name; *c; c++) chain.hash = mix(chain.hash, (uint8_t)*c);
    const tc_value *weights = gemm->inputs[1];
    for (int axis = 0; tc_is_constant(weights) && axis < weights->shape.rank; axis++)
        chain.hash = mix(chain.hash, weights->shape.dim[axis]);
    chain.length++;
    return chain;
}

/* It goes by the values, since they outlive the nodes that no chosen output needs, and were made producers first. */
tc_status tc_graph_hash_of(const tc_graph *graph, tc_graph_hash *hash, tc_error *err) {
    lineage *lineages = tc_alloc(graph->values.count, sizeof *lineages);
    if (!lineages) return tc_out_of_memory(err);
    uint64_t sum = 0;
    for (int i = 0; i < graph->values.count; i++) {
        const tc_node *node = graph->values.at[i]->producer;
        if (!node) continue;
        lineages[i] = longest_to(node, lineages);
        if (!tc_has_gemm(node)) continue;
        lineages[i] = extended(lineages[i], node);
        sum += lineages[i].hash;
    }
    tc_free(lineages);
    snprintf(hash->text, sizeof hash->text, "%016" PRIx64, sum);
    return TIERCEL_OK;
}
