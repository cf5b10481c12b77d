/* Operators that serve the engine: writing state, and changing layout. */
#include "graph/ops/family.h"

enum { STATE, VALUE, ENTRY };

static tc_status infer_store(tc_node *node, tc_error *err) {
    const tc_value *state = node->inputs[STATE];
    const int64_t *size = state->shape.dim;
    if (state->kind != TC_VALUE_STATE) return tc_fail(err, TIERCEL_BAD_MODEL, "input '%s' is not state", state->name);
    TC_TRY(tc_check_shape(state, TC_SHAPE(1, size[1], size[2], size[3], size[4]), err));
    TC_TRY(tc_check_shape(node->inputs[VALUE], TC_SHAPE(1, size[2], size[3], size[4]), err));
    TC_TRY(tc_check_dtype(node->inputs[VALUE], TC_ONLY(state->dtype), err));
    return tc_check_scalar(node->inputs[ENTRY], TC_ONLY(TC_I32), err);
}

static tc_status store(TC_UNUSED const tc_node *node, const tc_tensor *in, TC_UNUSED tc_tensor *out, tc_error *err) {
    const tc_lines entries = tc_lines_along(&in[STATE].shape, 1, 2);
    const int64_t entry = *(const int32_t *)in[ENTRY].data;
    if (entry < 0 || entry >= entries.size) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "entry %" PRId64 " is outside 0 to %" PRId64, entry, entries.size - 1);
    }
    tc_copy_run(&in[STATE], entry * entries.inner, &in[VALUE], 0, 1, entries.inner);
    return TIERCEL_OK;
}

static tc_status infer_relayout(tc_node *node, tc_error *err) {
    TC_TRY(tc_check_rank(node->inputs[0], 3, TC_MAX_RANK, err));
    return tc_infer_like_input(node, err);
}

/* The one reference that looks at layouts. Between the two, each [C, H W] matrix is transposed. */
static tc_status relayout(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const tc_lines channels = tc_lines_along(&in->shape, in->shape.rank - 3, in->shape.rank - 2);
    const tc_layout from = node->inputs[0]->layout;
    const int64_t matrix = channels.size * channels.inner;
    const int64_t columns = from == node->outputs[0]->layout ? 1
                            : from == TC_LAYOUT_PLAIN        ? channels.inner
                                                             : channels.size;
    tc_cursor view = {0};
    tc_cursor_add_axis(&view, channels.outer, matrix);
    tc_cursor_add_axis(&view, columns, 1);
    tc_cursor_add_axis(&view, matrix / columns, columns);
    tc_copy_view(out, in, view);
    return TIERCEL_OK;
}

const tc_op tc_internal_ops[] = {
    {TC_OP_STORE, "Store", TC_INPUTS(3, 3), .flags = TC_OP_INTERNAL | TC_OP_WRITES_STATE,
     TC_DEFINED_BY(infer_store, store)},
    {TC_OP_RELAYOUT, "Relayout", TC_INPUTS(1, 1), .flags = TC_OP_INTERNAL, TC_DEFINED_BY(infer_relayout, relayout)},
    {0},
};
