/* A vendor's GEMM does not say when its fp16 result overflows, and a launch to scan each result would double the
 * launches. So results are kept alive for a while, and one FindOverflow scans many of them.
 *
 * Some need no scan. An infinity in the source of a matrix product, or in a residual, spoils the result too, which is
 * checked in its turn. That holds only where no activation follows: a library's Relu may make 0 of NaN. */
#include "base/numbers.h"
#include "graph/gemm.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

enum { MOST_WAITING_BYTES = 384 << 20 };

static tc_status change_nothing(TC_UNUSED const tc_node *node, TC_UNUSED const tc_tensor *in, TC_UNUSED tc_tensor *out,
                                TC_UNUSED tc_error *err) {
    return TIERCEL_OK;
}

static const tc_op find_overflow = {TC_OP_FIND_OVERFLOW, "FindOverflow", .max_inputs = TC_VARIADIC,
                                    .flags = TC_OP_INTERNAL, .reference = change_nothing};

static bool is_fp16_gemm(const tc_node *node) {
    return node->precision == TC_FP16 && tc_is_gemm(node) && node->kernel && !node->kernel->is_fallback;
}

/* Any other result is written by the device's own epilogue, which looks at the sums. */
static bool needs_scan(const tc_node *node) {
    return is_fp16_gemm(node) && node->outputs[0]->storage.dtype == TC_F16 && !tc_has_long_epilogue(node) &&
           !tc_node_is_empty(node);
}

/* The error names a region, so the reader must be of the same one. `vouched` goes by node position. */
static bool vouch_for(const tc_node *reader, tc_value *value, bool *vouched) {
    const tc_node *maker = tc_before_reshapes(value)->producer;
    if (!maker || maker->region != reader->region || maker->rates != reader->rates || !needs_scan(maker)) return false;
    return vouched[maker->position] = true;
}

static void vouch_for_operands(tc_node *node, bool *vouched) {
    const tc_gemm gemm = tc_gemm_of(node);
    const tc_epilogue *e = &gemm.epilogue;
    if (!tc_clamps_nothing(e->clamp) || e->chain.count) return;
    if (!gemm.is_conv) node->passes_on_overflow = vouch_for(node, gemm.source, vouched);
    if (e->residual && needs_scan(node)) vouch_for(node, e->residual, vouched);
}

static void append(tc_graph *graph, tc_node *node) {
    node->position = graph->nodes.count;
    graph->nodes.at[graph->nodes.count++] = node;
}

tc_status tc_pass_overflow(tc_graph *graph, const tc_target *target, tc_error *err) {
    const tc_op_kernel *kernel = target->finds_overflow;
    if (!kernel) return TIERCEL_OK;
    const int count = graph->nodes.count;
    tc_node **nodes = graph->nodes.at, **room = TC_NEW(&graph->arena, tc_node *, 2 * (size_t)count);
    bool *vouched = TC_NEW(&graph->arena, bool, count);
    tc_value **waiting = TC_NEW(&graph->arena, tc_value *, count);
    if (!room || !vouched || !waiting) return tc_out_of_memory(err);
    for (int n = 0; n < count; n++) {
        if (is_fp16_gemm(nodes[n]) && !tc_node_is_empty(nodes[n])) vouch_for_operands(nodes[n], vouched);
    }
    graph->nodes = (__typeof__(graph->nodes)){room, 0, 2 * count};
    tc_node scan = {&find_overflow, "overflow", .inputs = waiting, .kernel = kernel};
    for (int64_t n = 0, bytes = 0; n < count; n++) {
        append(graph, nodes[n]);
        if (needs_scan(nodes[n]) && !vouched[n]) {
            scan.inputs[scan.input_count++] = nodes[n]->outputs[0];
            bytes += tc_shape_count(&nodes[n]->outputs[0]->shape) * (int64_t)tc_dtype_size(TC_F16);
        }
        const bool ends_stage = n + 1 == count || nodes[n + 1]->rates != nodes[n]->rates;
        if (!scan.input_count || !(ends_stage || bytes >= MOST_WAITING_BYTES)) continue;
        scan.rates = nodes[n]->rates;
        scan.region = nodes[n]->region;
        tc_node *added = tc_arena_copy(&graph->arena, &scan, sizeof scan);
        if (!added) return tc_out_of_memory(err);
        append(graph, added);
        scan.inputs += scan.input_count;
        bytes = scan.input_count = 0;
    }
    return TIERCEL_OK;
}
