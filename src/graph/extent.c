#include "graph/extent.h"

#include "base/numbers.h"
#include "graph/ops/operands.h"
#include "graph/params.h"

enum { NO_AXIS = -1 };

static bool has_extent(const tc_value *value) { return value && value->extent.length; }
static int64_t capacity_of(const tc_value *value) { return value->shape.dim[value->extent.axis]; }

/* Along the axis every operand has the same extent, or is broadcast. */
static int joined_axis(const tc_node *node, const tc_value *open) {
    const int back = open->shape.rank - open->extent.axis;
    for (int i = 0; i < node->input_count; i++) {
        const tc_value *input = node->inputs[i];
        const int axis = input ? input->shape.rank - back : NO_AXIS;
        const bool agrees = has_extent(input)
                                ? input->extent.length == open->extent.length && input->extent.axis == axis &&
                                      capacity_of(input) == capacity_of(open)
                                : axis < 0 || input->shape.dim[axis] == 1;
        if (!agrees) return NO_AXIS;
    }
    return node->outputs[0]->shape.rank - back;
}

static int reshaped_axis(const tc_node *node, const tc_value *open) {
    const tc_shape *shape = &node->outputs[0]->shape;
    const int64_t before = tc_shape_product(&open->shape, 0, open->extent.axis);
    int found = NO_AXIS, count = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dim[axis] == capacity_of(open) && tc_shape_product(shape, 0, axis) == before) found = axis, count++;
    }
    const bool keeps_shape = tc_shape_equal(shape, &open->shape);
    return keeps_shape ? open->extent.axis : count == 1 ? found : NO_AXIS;
}

/* The first so many may be taken. Counting from the end would count from the capacity. */
static bool slices_from_start(const tc_node *slice, const tc_value *open) {
    const tc_slice_params *p = slice->params;
    tc_error ignored; /* The node has passed these readings already. */
    tc_ints starts = {0}, ends = {0};
    tc_static_ints(slice->inputs[1], &starts, &ignored);
    tc_static_ints(slice->inputs[2], &ends, &ignored);
    tc_ints axes = tc_first_axes(ends.count);
    tc_static_ints(slice->inputs[3], &axes, &ignored);
    for (int i = 0; i < axes.count; i++) {
        const bool is_open = (axes.at[i] + open->shape.rank) % open->shape.rank == open->extent.axis;
        if (is_open && (starts.at[i] || ends.at[i] < 0)) return false;
    }
    return p->step[open->extent.axis] == 1;
}

/* For an operator that works along `axes`, and may drop them. */
static int axis_beside(const tc_node *node, const tc_value *open, unsigned axes) {
    const int axis = open->extent.axis;
    if (axes >> axis & 1) return NO_AXIS;
    const bool drops = node->outputs[0]->shape.rank < open->shape.rank;
    return axis - (drops ? __builtin_popcount(axes & ((1U << axis) - 1)) : 0);
}

static int gathered_axis(const tc_node *node, const tc_value *open) {
    const tc_index_params *p = node->params;
    const tc_value *data = node->inputs[0], *indices = node->inputs[1];
    const bool by_tuples = node->op->code == TC_OP_GATHER_ND;
    const int along = by_tuples ? 0 : p->along.axis, axis = open->extent.axis;
    if (open == data) return by_tuples || axis == along ? NO_AXIS : axis + (axis > along ? indices->shape.rank - 1 : 0);
    if (has_extent(data) && (data->extent.axis != along || !indices->extent.of_indices)) return NO_AXIS;
    return by_tuples && (p->batch_axes || axis == indices->shape.rank - 1) ? NO_AXIS : along + axis;
}

/* The axis of the outputs that `open`'s extent passes to. */
static int axis_after(const tc_node *node, const tc_value *open) {
    const tc_opcode code = node->op->code;
    const void *p = node->params;
    const int axis = open->extent.axis;
    if (node->op->flags & TC_OP_ELEMENTWISE) return joined_axis(node, open);
    if (code == TC_OP_GATHER || code == TC_OP_GATHER_ND) return gathered_axis(node, open);
    if (code == TC_OP_CONCAT) {
        for (int i = 0; i < node->input_count; i++) {
            if (!has_extent(node->inputs[i])) return NO_AXIS;
        }
        return axis == ((const tc_axis_params *)p)->axis ? NO_AXIS : joined_axis(node, open);
    }
    if (open != node->inputs[0] || (code == TC_OP_SQUEEZE && capacity_of(open) == 1)) return NO_AXIS;
    if (node->op->flags & TC_OP_RESHAPES) return reshaped_axis(node, open);
    switch (code) {
    case TC_OP_SLICE: return slices_from_start(node, open) ? axis : NO_AXIS;
    case TC_OP_SPLIT: return axis_beside(node, open, 1U << ((const tc_axis_params *)p)->axis);
    case TC_OP_ARG_MAX ... TC_OP_TOP_K: return axis_beside(node, open, 1U << ((const tc_select_params *)p)->axis);
    case TC_OP_REDUCE_SUM ... TC_OP_REDUCE_LOG_SUM_EXP:
        return axis_beside(node, open, ((const tc_reduce_params *)p)->axes);
    case TC_OP_TRANSPOSE: {
        int moved = 0;
        while (((const tc_transpose_params *)p)->order[moved] != axis) moved++;
        return moved;
    }
    default: return NO_AXIS;
    }
}

tc_status tc_infer_extents(const tc_node *node, tc_error *err) {
    const tc_value *open = NULL; /* the last, which for a gather is the indices */
    for (int i = 0; i < node->input_count; i++) open = has_extent(node->inputs[i]) ? node->inputs[i] : open;
    if (!open) return TIERCEL_OK;
    const int axis = axis_after(node, open);
    if (axis == NO_AXIS) {
        return tc_fail(err, TIERCEL_UNSUPPORTED,
                       "the size of input '%s' along axis %d is known only in a run, which is not supported here",
                       open->name, open->extent.axis);
    }
    const tc_opcode code = node->op->code;
    const bool only_moves = code == TC_OP_CAST || (code >= TC_OP_IDENTITY && code != TC_OP_CONCAT);
    const bool of_indices = only_moves && has_extent(node->inputs[0]) && node->inputs[0]->extent.of_indices;
    for (int i = 0; i < node->output_count; i++)
        node->outputs[i]->extent = (tc_open_extent){open->extent.length, axis, of_indices};
    return TIERCEL_OK;
}

tc_status tc_publish_extents(tc_graph *graph, tc_error *err) {
    for (int i = 0, count = graph->outputs.count; i < count; i++) {
        const tc_open_extent extent = graph->outputs.at[i].value->extent;
        if (!extent.length) continue;
        const char *name = tc_arena_format(&graph->arena, "the length of %s", graph->outputs.at[i].name);
        if (!name) return tc_out_of_memory(err);
        TC_TRY(tc_graph_add_output(graph, name, extent.length, err));
        graph->outputs.at[graph->outputs.count - 1].is_length = true;
        graph->outputs.at[i].length = name;
        graph->outputs.at[i].open_axis = extent.axis;
    }
    for (int i = 0; i < graph->values.count; i++) graph->values.at[i]->extent = (tc_open_extent){0};
    return TIERCEL_OK;
}
