/* Applies a policy. GEMMs are computed in their region's precision, and under fp16 and bf16 the features that flow
 * from one GEMM towards another are stored in 16 bits. All else stays float32: what depends on the rig alone, what
 * no GEMM has touched (geometry), what follows the last GEMM (scores), and the ports. */
#include "base/text.h"
#include "graph/gemm.h"
#include "graph/maps.h"
#include "graph/patterns.h"
#include "passes/passes.h"

enum { IS_FEATURE = 1, FEEDS_GEMM = 2, IS_PORT = 4, PLACES_CELLS = 8, IS_STREAM = 16 };

static tc_status precisions_by_region(const tc_graph *graph, const tc_policy *policy, tc_precision *precisions,
                                      tc_error *err) {
    for (int region = 0; region < graph->region_count; region++) precisions[region] = policy->whole;
    const char *const *named = graph->regions + 1;
    for (int i = 0; i < policy->exception_count; i++) {
        const char *name = policy->exceptions[i].region;
        const int found = tc_find_name(name, named, graph->region_count - 1);
        if (found < 0) return tc_unknown_name(err, "region", name, named, graph->region_count - 1);
        precisions[found + 1] = policy->exceptions[i].precision;
    }
    return TIERCEL_OK;
}

static bool any_has(const uint8_t *traits, tc_value *const *values, int count, int trait) {
    for (int i = 0; i < count; i++) {
        if (values[i] && traits[values[i]->id] & trait) return true;
    }
    return false;
}

static void give(uint8_t *traits, tc_value *const *values, int count, int trait) {
    for (int i = 0; i < count; i++) {
        if (values[i]) traits[values[i]->id] |= trait;
    }
}

/* Returns the traits by value id, or NULL without memory. */
static uint8_t *find_traits(tc_graph *graph) {
    uint8_t *traits = TC_NEW(&graph->arena, uint8_t, graph->values.count);
    if (!traits) return NULL;
    for (int n = 0; n < graph->nodes.count; n++) {
        const tc_node *node = graph->nodes.at[n];
        const bool source = tc_has_gemm(node) && node->rates & ~TC_RATE_RIG;
        if (source || any_has(traits, node->inputs, node->input_count, IS_FEATURE))
            give(traits, node->outputs, node->output_count, IS_FEATURE);
    }
    for (int n = graph->nodes.count - 1; n >= 0; n--) {
        const tc_node *node = graph->nodes.at[n];
        if (tc_has_gemm(node) || any_has(traits, node->outputs, node->output_count, FEEDS_GEMM)) {
            give(traits, node->inputs, node->input_count, FEEDS_GEMM);
        }
        /* A lift's geometry has a GEMM of its own, and in a bare graph it is not known to be the rig's. */
        const int first = any_has(traits, node->outputs, node->output_count, PLACES_CELLS) ? 0
                          : tc_is_lift(node)                                               ? TC_LIFT_GRID
                                                                                           : node->input_count;
        give(traits, node->inputs + first, node->input_count - first, PLACES_CELLS);
    }
    for (int i = 0; i < graph->outputs.count; i++) traits[graph->outputs.at[i].value->id] |= IS_PORT;
    return traits;
}

static void narrow(tc_value *value, tc_precision precision) {
    if (value->dtype == TC_F32 && tc_is_16_bit(precision)) value->precision = precision;
}

tc_status tc_pass_precision(tc_graph *graph, const tc_policy *policy, tc_error *err) {
    tc_precision precisions[TC_MAX_REGIONS];
    TC_TRY_IN(precisions_by_region(graph, policy, precisions, err), err, "precision");
    const uint8_t *traits = find_traits(graph);
    if (!traits) return tc_out_of_memory(err);
    for (int n = 0; n < graph->nodes.count; n++) {
        tc_node *node = graph->nodes.at[n];
        const bool is_geometry = any_has(traits, node->outputs, node->output_count, PLACES_CELLS);
        node->precision =
            node->rates & ~TC_RATE_RIG && !is_geometry && !node->exact ? precisions[node->region] : TC_FP32;
    }
    return TIERCEL_OK;
}

tc_status tc_find_value_precisions(tc_graph *graph, const tc_target *target, tc_error *err) {
    uint8_t *traits = find_traits(graph);
    if (!traits) return tc_out_of_memory(err);
    for (int n = graph->nodes.count - 1; target->keeps_residual_stream && n >= 0; n--) {
        const tc_node *node = graph->nodes.at[n];
        if (tc_is_row_norm(node) || (node->op->flags & TC_OP_RESHAPES && traits[node->outputs[0]->id] & IS_STREAM))
            give(traits, node->inputs, 1, IS_STREAM);
    }
    for (int n = 0; n < graph->nodes.count; n++) {
        const tc_node *node = graph->nodes.at[n];
        if (node->op->code == TC_OP_LINEAR && any_has(traits, &node->inputs[TC_LINEAR_RESIDUAL], 1, IS_STREAM))
            give(traits, node->outputs, 1, IS_STREAM);
        for (int i = 0; i < node->output_count; i++) {
            const int own = traits[node->outputs[i]->id];
            if (own == (IS_FEATURE | FEEDS_GEMM) ||
                (own == IS_FEATURE && tc_has_gemm(node) && !tc_has_long_epilogue(node)))
                narrow(node->outputs[i], node->precision);
            /* A Slice or a reshape of what is rounded already can then be a view of it. */
            if ((node->op->code == TC_OP_SLICE || node->op->flags & TC_OP_RESHAPES) && !(own & IS_PORT))
                narrow(node->outputs[i], node->inputs[0]->precision);
        }
        /* State is kept as the region that made the stored value would keep it. */
        const tc_node *maker = node->op->flags & TC_OP_WRITES_STATE ? node->inputs[1]->producer : NULL;
        if (maker && traits[node->inputs[1]->id] & IS_FEATURE) narrow(node->inputs[0], maker->precision);
    }
    return TIERCEL_OK;
}
