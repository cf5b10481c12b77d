#include "passes/passes.h"

tc_status tc_run_passes(tc_graph *graph, const tc_target *target, tc_error *err) {
    TC_TRY(tc_pass_simplify(graph, err));
    TC_TRY(tc_pass_rates(graph, err));
    TC_TRY(tc_pass_attention(graph, err));
    TC_TRY(tc_pass_fuse(graph, err));
    TC_TRY(tc_pass_chains(graph, err));
    TC_TRY(tc_pass_layout(graph, target, err));
    TC_TRY(tc_pass_stages(graph, err));
    TC_TRY(tc_pass_precision(graph, &target->policy, err));
    if (tc_policy_precisions(&target->policy) & ~target->precisions) TC_TRY(tc_pass_emulate(graph, err));
    for (int i = 0; target->stores_float32 && i < graph->values.count; i++) graph->values.at[i]->narrowed = TC_NO_DTYPE;
    return TIERCEL_OK;
}
