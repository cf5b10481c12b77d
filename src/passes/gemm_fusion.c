/* Grows each GEMM's source and epilogue, as far as the target has a kernel for the result. Every rule builds the fused
 * node on the side, and asks before it changes the graph. */
#include <string.h>

#include "graph/chain.h"
#include "graph/gemm.h"
#include "graph/maps.h"
#include "passes/passes.h"
#include "passes/rewrite.h"
#include "passes/select.h"

typedef struct {
    tc_graph *graph;
    const tc_target *target;
    tc_error *err;
} fuser;

/* A copy of a GEMM's node as a fused Conv or a Linear, with room for every input. Returns NULL without memory. */
static tc_node *trial_of(const fuser *f, const tc_node *node) {
    tc_arena *arena = &f->graph->arena;
    tc_node *trial = tc_arena_copy(arena, node, sizeof *node);
    if (!trial || tc_rewrite_widen_gemm(f->graph, trial, f->err)) return NULL;
    trial->params = tc_arena_copy(arena, trial->params, trial->op->params_size);
    return trial->params ? trial : NULL;
}

static bool adopt(const fuser *f, tc_node *node, const tc_node *trial) {
    const bool has_kernel = tc_target_fuses(f->target, node, trial);
    if (has_kernel) *node = *trial;
    return has_kernel;
}

/* The GEMM that feeds `consumer` alone and has no chain yet. */
static tc_node *open_gemm(const tc_node *consumer, const tc_value *value, tc_gemm *gemm) {
    tc_node *node = tc_sole_layer(consumer, value);
    if (!node || !tc_is_gemm(node)) return NULL;
    *gemm = tc_gemm_of(node);
    return !gemm->epilogue.chain.count && !tc_node_is_empty(node) ? node : NULL;
}

/* conv(normalize(pixels)) -> conv(pixels, mean, deviation) */
static tc_status fuse_normalization(const fuser *f, tc_node *conv) {
    const tc_node *normalize = tc_producer(conv->inputs[TC_CONV_INPUT], TC_OP_NORMALIZE_IMAGE);
    if (!normalize || normalize->outputs[0]->uses != 1 || normalize->rates != conv->rates || !tc_is_gemm(conv))
        return TIERCEL_OK;
    tc_node *trial = trial_of(f, conv);
    if (!trial) return tc_out_of_memory(f->err);
    /* The transpose moves nothing: it only names the interleaved pixels as an NHWC map. */
    const tc_node_spec planes = {TC_NODE(TC_OP_TRANSPOSE, NULL, normalize->inputs[0]),
                                 TC_ATTRS(TC_INTS_ATTR("perm", 0, 3, 1, 2))};
    TC_TRY(tc_rewrite_add(f->graph, normalize, planes, &trial->inputs[TC_CONV_INPUT], f->err));
    trial->inputs[TC_SOURCE_MEAN] = normalize->inputs[1];
    trial->inputs[TC_SOURCE_DEVIATION] = normalize->inputs[2];
    adopt(f, conv, trial);
    return TIERCEL_OK;
}

static tc_status add_taps(const fuser *f, const tc_node *resize, int axis, tc_value **out) {
    const int64_t count = resize->outputs[0]->shape.dim[axis];
    tc_resize_tap *taps = TC_NEW(&f->graph->constants, tc_resize_tap, count);
    if (!taps) return tc_out_of_memory(f->err);
    for (int64_t i = 0; i < count; i++) {
        const tc_resize_tap tap = tc_resize_tap_at(resize, axis, i);
        taps[i].low = tap.low, taps[i].high = tap.high, taps[i].weight = tap.weight; /* The padding stays 0. */
    }
    const tc_shape shape = TC_SHAPE(count, sizeof *taps / sizeof(int64_t));
    return tc_graph_add_constant(f->graph, resize->name, TC_I64, shape, taps, out, f->err);
}

/* resize(z) + conv(x) -> conv(x) with a resized term */
static tc_status fuse_resized_term(const fuser *f, const tc_node *resize) {
    tc_gemm gemm;
    tc_node *conv = open_gemm(resize, resize->inputs[TC_RESIZE_RESIDUAL], &gemm);
    if (!conv || !gemm.is_conv || gemm.epilogue.resized_count == TC_MOST_RESIZED) return TIERCEL_OK;
    tc_node *trial = trial_of(f, conv);
    if (!trial) return tc_out_of_memory(f->err);
    tc_value **term = &trial->inputs[TC_EPILOGUE_RESIZED + gemm.epilogue.resized_count * TC_RESIZED_INPUTS];
    term[0] = term[1] = term[2] = resize->inputs[0]; /* The tables are made only for a target that wants them. */
    if (!adopt(f, conv, trial)) return TIERCEL_OK;
    tc_rewrite_bypass(f->graph, resize, conv->outputs[0]);
    TC_TRY(add_taps(f, resize, 2, &term[1]));
    return add_taps(f, resize, 3, &term[2]);
}

/* Makes input `k` the one that the chain starts from, if its first step takes that one anyway. */
static bool start_from(tc_chain *chain, int k) {
    tc_chain_step *steps = chain->params.steps;
    if (!k) return true;
    if (steps->operand != k) return false;
    for (tc_chain_step *step = steps + 1; step < steps + chain->params.count; step++)
        step->operand = step->operand == k ? 0 : step->operand == 0 ? k : step->operand;
    steps->swapped = !steps->swapped;
    tc_value *first = chain->inputs[0];
    chain->inputs[0] = chain->inputs[k];
    chain->inputs[k] = first;
    return true;
}

/* A Linear takes an operand that is as large as its result, or that is one row. */
static bool suits_linear(const tc_shape *operand, const tc_shape *result, int64_t columns) {
    if (tc_shape_equal(operand, result)) return true;
    return operand->rank && operand->dim[operand->rank - 1] == columns && tc_shape_count(operand) == columns;
}

/* chain(gemm(x), y, z) -> gemm(x) with that chain */
static tc_status fuse_chain(const fuser *f, const tc_node *node, tc_chain chain, int k) {
    tc_gemm gemm;
    tc_value *value = chain.inputs[k];
    tc_node *producer = open_gemm(node, value, &gemm);
    if (!producer || !tc_shape_equal(&value->shape, &node->outputs[0]->shape) || !start_from(&chain, k))
        return TIERCEL_OK;
    tc_node *trial = trial_of(f, producer);
    if (!trial) return tc_out_of_memory(f->err);
    for (int i = 1; i < chain.input_count; i++) {
        tc_value **operand = &trial->inputs[TC_EPILOGUE_OPERANDS + i - 1];
        *operand = chain.inputs[i];
        if (gemm.is_conv) continue;
        if (!suits_linear(&(*operand)->shape, &value->shape, gemm.columns)) return TIERCEL_OK;
        const bool is_row = tc_shape_count(&(*operand)->shape) == gemm.columns;
        const tc_shape shape = is_row ? TC_SHAPE(gemm.columns) : producer->outputs[0]->shape;
        TC_TRY(tc_rewrite_reshape(f->graph, node, *operand, shape, operand, f->err));
    }
    *(gemm.is_conv ? &((tc_conv_params *)trial->params)->chain : &((tc_linear_params *)trial->params)->chain) =
        chain.params;
    if (adopt(f, producer, trial)) tc_rewrite_bypass(f->graph, node, value);
    return TIERCEL_OK;
}

static tc_status fuse(const fuser *f, tc_node *node) {
    if (node->op->code == TC_OP_CONV) return fuse_normalization(f, node);
    if (node->op->code == TC_OP_RESIZE_ADD) return fuse_resized_term(f, node);
    tc_chain chain;
    if (!tc_chain_of(node, &chain) || !chain.params.count) return TIERCEL_OK;
    for (int k = 0; k < chain.input_count && !node->outputs[0]->successor; k++) TC_TRY(fuse_chain(f, node, chain, k));
    return TIERCEL_OK;
}

/* Producers come first, so an epilogue grows by one node at a time. */
tc_status tc_pass_gemm_fusion(tc_graph *graph, const tc_target *target, tc_error *err) {
    const fuser f = {graph, target, err};
    for (int n = 0, count = graph->nodes.count; n < count; n++) {
        if (graph->has_forwarded) tc_node_follow(graph->nodes.at[n]);
        TC_TRY(fuse(&f, graph->nodes.at[n]));
    }
    return tc_graph_sort(graph, err);
}
