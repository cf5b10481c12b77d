/* The passes that ready a graph for a device. None changes its result, beyond rounding. */
#pragma once

#include "passes/target.h"

/* Runs every pass. Leaves the nodes in the order of execution, stage after stage. */
tc_status tc_run_passes(tc_graph *graph, const tc_target *target, tc_error *err);

/* Removes needless work, and finds the patterns that have operators of their own. */
tc_status tc_pass_simplify(tc_graph *graph, tc_error *err);

/* Sorts the graph, and gives each node and value the rates of the inputs that it depends on. */
tc_status tc_pass_rates(tc_graph *graph, tc_error *err);

/* Moves 1x1 convolutions ahead of the resizes, shifts and gates that feed them. Needs the rates. */
tc_status tc_pass_pointwise(tc_graph *graph, tc_error *err);

/* Drops the transposes of a run of reshapes, transposes and slices that leaves its elements in order. */
tc_status tc_pass_views(tc_graph *graph, tc_error *err);

/* Gives each node its precision, which the nodes that later passes make of it inherit. Needs the rates. */
tc_status tc_pass_precision(tc_graph *graph, const tc_policy *policy, tc_error *err);

/* Gives each value its precision, for a graph whose nodes are final. */
tc_status tc_find_value_precisions(tc_graph *graph, const tc_target *target, tc_error *err);

/* Makes a convolution and a DepthToSpace of each ConvTranspose, where the target has kernels for those. */
tc_status tc_pass_transposed(tc_graph *graph, const tc_target *target, tc_error *err);

/* Merges neighbouring nodes. Needs the rates: work never moves to a stage that runs more often. */
tc_status tc_pass_fuse(tc_graph *graph, tc_error *err);

/* These make one Attention of the nodes that spell it out, and one Chain of each run of element-wise nodes. */
tc_status tc_pass_attention(tc_graph *graph, tc_error *err);
tc_status tc_pass_chains(tc_graph *graph, tc_error *err);

/* Makes one GEMM of those that read the same value. It follows the fusions, whose epilogues it compares. */
tc_status tc_pass_siblings(tc_graph *graph, const tc_target *target, tc_error *err);

/* Makes one RowChain of each run of small row-wise layers. It precedes the fusions, and so sees unfused nodes. */
tc_status tc_pass_row_chains(tc_graph *graph, const tc_target *target, tc_error *err);

/* Takes into each GEMM what makes its source and what follows its clamp, where the target has a kernel for that. */
tc_status tc_pass_gemm_fusion(tc_graph *graph, const tc_target *target, tc_error *err);

/* Gives each node a kernel and each value a storage, and adds a Convert where a producer and a consumer cannot agree.
 * Ports stay NCHW. */
tc_status tc_pass_select(tc_graph *graph, const tc_target *target, tc_error *err);

/* Rounds with Convert nodes where the precisions say, so that float32 kernels give a GPU's rounding. */
tc_status tc_pass_emulate(tc_graph *graph, const tc_target *target, tc_error *err);

/* Groups the nodes into stages. A subset of rates is a smaller number, so each stage follows those that it needs. */
tc_status tc_pass_stages(tc_graph *graph, tc_error *err);

/* Adds the nodes that scan fp16 results for overflow. They have no outputs, so no sort may follow. */
tc_status tc_pass_overflow(tc_graph *graph, const tc_target *target, tc_error *err);

/* For a pass that merges nodes by forwarding values: the first adds TC_RATE_DEFERRED to the rates of a sorted graph,
 * and the second takes it away again and leaves the graph sorted. */
tc_status tc_mark_deferred(tc_graph *graph, tc_error *err);
tc_status tc_unmark_deferred(tc_graph *graph, tc_error *err);
