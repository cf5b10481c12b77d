#include "passes/passes.h"

tc_status tc_run_passes(tc_graph *graph, const tc_target *target, tc_error *err) {
    TC_TRY(tc_pass_simplify(graph, err));
    TC_TRY(tc_pass_rates(graph, err));
    TC_TRY(tc_pass_pointwise(graph, err));
    TC_TRY(tc_pass_precision(graph, &target->policy, err));
    TC_TRY(tc_pass_transposed(graph, target, err));
    TC_TRY(tc_pass_attention(graph, err));
    TC_TRY(tc_pass_views(graph, err));
    TC_TRY(tc_pass_row_chains(graph, target, err));
    TC_TRY(tc_pass_fuse(graph, err));
    TC_TRY(tc_pass_siblings(graph, target, err));
    TC_TRY(tc_pass_chains(graph, err));
    TC_TRY(tc_pass_gemm_fusion(graph, target, err));
    if (target->lower) TC_TRY(target->lower(graph, err));
    TC_TRY(tc_pass_select(graph, target, err));
    if (target->rounds_operands || tc_policy_precisions(&target->policy) & ~target->precisions)
        TC_TRY(tc_pass_emulate(graph, target, err));
    TC_TRY(tc_pass_stages(graph, err));
    return tc_pass_overflow(graph, target, err);
}
