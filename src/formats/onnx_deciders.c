/* Which values must be known at load: those that decide a shape, a branch or the turns of a loop, and all that they
 * are computed from. */
#include <string.h>

#include "base/numbers.h"
#include "formats/onnx_model.h"
#include "graph/composite.h"

const tc_op *tc_onnx_operator_of(const tc_onnx_node *node, const tc_node_spec *spec) {
    const tc_composite *composite = *node->domain ? NULL : tc_composite_find(node->type, spec);
    const tc_onnx_sequence_op *of_sequences = *node->domain ? NULL : tc_onnx_find_sequence_op(node->type);
    return composite ? &composite->op : of_sequences ? &of_sequences->op : tc_op_find(node->domain, node->type);
}

static bool decides(const tc_onnx_links *links, int i) {
    return i >= 0 && i < links->count && links->at[i].symbol && links->at[i].symbol->decides_shape;
}

static void mark(const tc_onnx_links *links, int i, bool is_needed) {
    if (i >= 0 && i < links->count && links->at[i].symbol) links->at[i].symbol->decides_shape |= is_needed;
}

static void mark_operands(const tc_onnx_body *body, const tc_onnx_node *node) {
    const tc_op *op = tc_onnx_operator_of(node, &(tc_node_spec){.opset = (int)tc_min(body->opset, TC_NEWEST_OPSET)});
    if (!op || op->flags & TC_OP_SHAPE_ONLY) return;
    bool is_needed = false;
    for (int i = 0; i < node->outputs.count; i++) is_needed |= decides(&node->outputs, i);
    const int read = strcmp(node->type, "CastLike") != 0 ? node->inputs.count : 1; /* The other gives only a type. */
    for (int i = 0; i < read; i++)
        mark(&node->inputs, i,
             is_needed || (i < op->max_inputs && op->max_inputs != TC_VARIADIC && op->static_inputs >> i & 1));
}

static tc_status mark_body(tc_onnx_model *model, const tc_onnx_body *body, int depth, tc_error *err);

/* A function starts afresh for each call. A loop's output 0 is its condition, and its output i is input i + 1 of the
 * next turn, so it is swept until nothing more is marked. */
static tc_status mark_inner(tc_onnx_model *model, const tc_onnx_node *node, const tc_onnx_body *inner, int depth,
                            tc_error *err) {
    const int is_loop = !node->is_call && !node->bodies[1];
    for (int i = 0; i < inner->symbol_count; i++) inner->symbols[i].decides_shape = false;
    for (int i = 0; i < node->outputs.count; i++) mark(&inner->outputs, i + is_loop, decides(&node->outputs, i));
    for (int i = 0; !node->is_call && i <= is_loop; i++) mark(&node->inputs, i, true);
    if (is_loop && node->inputs.count > 1 && node->inputs.at[1].symbol) mark(&inner->outputs, 0, true);
    for (bool is_new = true; is_new;) {
        TC_TRY(tc_onnx_spend(model, 1 + inner->symbol_count + inner->node_count + node->outputs.count, err));
        TC_TRY(mark_body(model, inner, depth + 1, err));
        is_new = false;
        for (int i = 0; i < inner->inputs.count; i++) {
            const bool is_needed = decides(&inner->inputs, i), was_carried = decides(&inner->outputs, i - 1);
            mark(&node->inputs, i, is_needed);
            if (is_loop) mark(&inner->outputs, i - 1, is_needed);
            is_new |= decides(&inner->outputs, i - 1) != was_carried;
        }
    }
    return TIERCEL_OK;
}

static tc_status mark_body(tc_onnx_model *model, const tc_onnx_body *body, int depth, tc_error *err) {
    if (depth > TC_ONNX_DEEPEST)
        return tc_fail(err, TIERCEL_UNSUPPORTED, "a function calls itself, or calls nest over %d deep",
                       TC_ONNX_DEEPEST);
    for (int n = body->node_count - 1; n >= 0; n--) {
        const tc_onnx_node *node = body->order[n];
        if (depth) TC_TRY(tc_onnx_spend(model, node->inputs.count / 8, err));
        if (!node->bodies[0]) mark_operands(body, node);
        for (int i = 0; i < TC_COUNT(node->bodies) && node->bodies[i]; i++)
            TC_TRY(mark_inner(model, node, node->bodies[i], depth, err));
    }
    return TIERCEL_OK;
}

tc_status tc_onnx_find_shape_deciders(tc_onnx_model *model, tc_error *err) {
    return mark_body(model, &model->main, 0, err);
}
