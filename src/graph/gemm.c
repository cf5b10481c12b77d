#include "graph/gemm.h"

#include "graph/patterns.h"

bool tc_is_plain_matmul(const tc_node *node) {
    if (node->op->code == TC_OP_LINEAR) return true;
    if (node->op->code != TC_OP_MATMUL && node->op->code != TC_OP_GEMM) return false;
    const tc_value *a = node->inputs[0], *b = node->inputs[1];
    if (a->dtype != TC_F32 || a->shape.rank < 2 || b->shape.rank < 2 || !tc_shape_count(&a->shape)) return false;
    if (node->op->code == TC_OP_MATMUL) return true;
    const tc_gemm_params *gemm = node->params;
    const tc_value *term = node->inputs[2];
    const tc_shape *out = &node->outputs[0]->shape;
    if (gemm->alpha != 1 || gemm->transpose_a) return false;
    return !term || (gemm->beta == 1 && (tc_is_bias(term, out->dim[1]) || tc_shape_equal(&term->shape, out)));
}

bool tc_is_gemm(const tc_node *node) {
    if (node->op->code != TC_OP_CONV) return tc_is_plain_matmul(node);
    const tc_value *bias = node->inputs[TC_CONV_BIAS];
    const bool is_map = node->input_count == TC_FUSED_CONV_INPUTS || tc_is_feature_map(node->inputs[TC_CONV_INPUT]);
    return is_map && (!bias || tc_is_constant(bias));
}

static tc_value *input_at(const tc_node *node, int input) {
    return input < node->input_count ? node->inputs[input] : NULL;
}

static void read_epilogue(const tc_node *node, tc_clamp_range clamp, const tc_chain_params *chain, tc_epilogue *e) {
    *e = (tc_epilogue){node->inputs[TC_CONV_BIAS], node->inputs[TC_CONV_RESIDUAL], clamp, .chain = *chain};
    for (int i = 0; i < TC_CHAIN_INPUTS - 1; i++) e->operands[i] = input_at(node, TC_EPILOGUE_OPERANDS + i);
}

static void lower_conv(const tc_node *node, tc_gemm *gemm) {
    const tc_conv_params *params = node->params;
    const int64_t *size = gemm->weights->shape.dim;
    gemm->is_conv = gemm->transposed = true;
    gemm->mean = input_at(node, TC_SOURCE_MEAN);
    gemm->deviation = input_at(node, TC_SOURCE_DEVIATION);
    gemm->window = params->window;
    gemm->groups = params->groups;
    gemm->taps = size[2] * size[3];
    gemm->depth = size[1];
    gemm->columns = size[0] / params->groups;
    tc_epilogue *e = &gemm->epilogue;
    read_epilogue(node, params->clamp, &params->chain, e);
    for (int at = TC_EPILOGUE_RESIZED; at < TC_SOURCE_MEAN && input_at(node, at); at += TC_RESIZED_INPUTS)
        e->resized[e->resized_count++] =
            (tc_resized_term){node->inputs[at], node->inputs[at + 1], node->inputs[at + 2]};
}

static void lower_matmul(const tc_node *node, tc_gemm *gemm) {
    const tc_shape *a = &gemm->source->shape, *b = &gemm->weights->shape, *out = &node->outputs[0]->shape;
    gemm->matrices = tc_shape_product(b, 0, b->rank - 2);
    gemm->depth = a->dim[a->rank - 1];
    gemm->columns = out->dim[out->rank - 1];
    if (node->op->code == TC_OP_LINEAR) {
        const tc_linear_params *params = node->params;
        gemm->transposed = params->transposed;
        read_epilogue(node, params->clamp, &params->chain, &gemm->epilogue);
        gemm->epilogue.turns = input_at(node, TC_LINEAR_TURNS);
    } else if (node->op->code == TC_OP_GEMM) {
        tc_value *term = node->inputs[2];
        gemm->transposed = ((const tc_gemm_params *)node->params)->transpose_b;
        *(term && tc_is_bias(term, gemm->columns) ? &gemm->epilogue.bias : &gemm->epilogue.residual) = term;
    }
}

tc_gemm tc_gemm_of(const tc_node *node) {
    tc_gemm gemm = {node->inputs[0],
                    .window = {2, .size = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}},
                    .groups = 1,
                    .weights = node->inputs[1],
                    .matrices = 1,
                    .taps = 1,
                    .epilogue.clamp = {-INFINITY, INFINITY}};
    (node->op->code == TC_OP_CONV ? lower_conv : lower_matmul)(node, &gemm);
    gemm.depth_step = gemm.transposed ? gemm.taps : gemm.columns;
    gemm.column_step = gemm.transposed ? gemm.depth * gemm.taps : 1;
    return gemm;
}

tc_status tc_make_linear(tc_graph *graph, tc_node *node, tc_error *err) {
    if (node->op->code == TC_OP_CONV || node->op->code == TC_OP_LINEAR) return TIERCEL_OK;
    const tc_gemm g = tc_gemm_of(node);
    tc_value *const operands[TC_LINEAR_INPUTS] = {g.source, g.weights, g.epilogue.bias, g.epilogue.residual};
    const tc_linear_params params = {g.transposed, g.epilogue.clamp};
    node->op = tc_op_get(TC_OP_LINEAR);
    node->inputs = tc_arena_copy(&graph->arena, operands, sizeof operands);
    node->input_count = TC_LINEAR_INPUTS;
    node->params = tc_arena_copy(&graph->arena, &params, sizeof params);
    if (!node->inputs || !node->params) return tc_out_of_memory(err);
    if (!g.epilogue.bias) return TIERCEL_OK;
    return tc_graph_add_constant(graph, node->name, TC_F32, TC_SHAPE(g.columns), g.epilogue.bias->constant,
                                 &node->inputs[TC_LINEAR_BIAS], err);
}

bool tc_window_is_pointwise(const tc_window *w) {
    for (int axis = 0; axis < 2; axis++) {
        if (w->size[axis] != 1 || w->stride[axis] != 1 || w->pad_before[axis] || w->pad_after[axis]) return false;
    }
    return true;
}

bool tc_epilogue_is_gelu(const tc_epilogue *e) {
    const tc_chain_step *step = e->chain.steps;
    return e->chain.count == 1 && step->code == TC_OP_GELU && !step->activation.use_tanh && tc_clamps_nothing(e->clamp);
}

bool tc_has_long_epilogue(const tc_node *node) {
    if (!tc_is_gemm(node)) return false;
    const tc_gemm gemm = tc_gemm_of(node);
    return tc_epilogue_is_long(&gemm.epilogue);
}
