/* Gathers and scatters. Indices are data, so each is checked as it is used. A negative one counts from the end. */
#include "graph/ops/family.h"

enum { DATA, INDICES, UPDATES };

static tc_status parse_index(const tc_node_spec *spec, void *params, tc_error *err) {
    static const tc_opcode reductions[] = {TC_OP_IDENTITY, TC_OP_ADD, TC_OP_MUL, TC_OP_MAX, TC_OP_MIN};
    tc_attrs attrs = {spec, err};
    tc_index_params *p = params;
    p->along.axis = tc_attr_axis(&attrs, 0);
    p->batch_axes = tc_attr_int(&attrs, "batch_dims", 0, 0);
    p->reduction = reductions[tc_attr_choice(&attrs, "reduction", "none add mul max min")];
    return attrs.status;
}

static tc_status read_index(const tc_tensor *indices, int64_t at, int64_t size, int64_t *index, tc_error *err) {
    *index = (int64_t)tc_integer_at(indices, at);
    if (*index < -size || *index >= size) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "index %" PRId64 " is out of range for an axis of size %" PRId64, *index,
                       size);
    }
    if (*index < 0) *index += size;
    return TIERCEL_OK;
}

static bool scatters(const tc_node *node) { return node->input_count > UPDATES; }

/* `picked` is the shape of what the indices select: a gather's output, and a scatter's updates. */
static tc_status yield_picked(tc_node *node, tc_shape picked, tc_error *err) {
    const tc_dtype dtype = node->inputs[DATA]->dtype;
    TC_TRY(tc_check_dtype(node->inputs[INDICES], TC_INDICES, err));
    if (!scatters(node)) return tc_yield(node, dtype, picked);
    TC_TRY(tc_check_dtype(node->inputs[UPDATES], TC_ONLY(dtype), err));
    TC_TRY(tc_check_shape(node->inputs[UPDATES], picked, err));
    return tc_infer_like_input(node, err);
}

/* Gathers or scatters one run, which starts at `place` in the data and at `picked` in what the indices select. */
static void move_run(const tc_node *node, const tc_tensor *in, const tc_tensor *out, int64_t place, int64_t picked,
                     int64_t count) {
    const tc_opcode reduction = ((const tc_index_params *)node->params)->reduction;
    if (!scatters(node)) {
        tc_copy_run(out, picked, &in[DATA], place, 1, count);
    } else if (reduction == TC_OP_IDENTITY) {
        tc_copy_run(out, place, &in[UPDATES], picked, 1, count);
    } else {
        for (int64_t i = 0; i < count; i++)
            tc_combine(reduction, out, place + i, out, place + i, &in[UPDATES], picked + i);
    }
}

/* ---- Gather */

static tc_status infer_gather(tc_node *node, tc_error *err) {
    tc_axis_params *p = node->params;
    const tc_shape *data = &node->inputs[DATA]->shape, *indices = &node->inputs[INDICES]->shape;
    tc_shape shape = {0};
    TC_TRY(tc_resolve_axis(&p->axis, data->rank, err));
    TC_TRY(tc_append_axes(&shape, data, 0, p->axis, err));
    TC_TRY(tc_append_axes(&shape, indices, 0, indices->rank, err));
    TC_TRY(tc_append_axes(&shape, data, p->axis + 1, data->rank, err));
    return yield_picked(node, shape, err);
}

static tc_status gather(const tc_node *node, const tc_tensor *in, tc_tensor *out, tc_error *err) {
    const int axis = ((const tc_axis_params *)node->params)->axis;
    const tc_lines lines = tc_lines_along(&in[DATA].shape, axis, axis + 1);
    const int64_t count = tc_shape_count(&in[INDICES].shape);
    for (int64_t outer = 0, at = 0; outer < lines.outer; outer++) {
        for (int64_t i = 0, index; i < count; i++, at += lines.inner) {
            TC_TRY(read_index(&in[INDICES], i, lines.size, &index, err));
            tc_copy_run(out, at, &in[DATA], (outer * lines.size + index) * lines.inner, 1, lines.inner);
        }
    }
    return TIERCEL_OK;
}

/* ---- GatherElements and ScatterElements */

static tc_status misfit(const tc_node *node, tc_error *err) {
    return tc_fail(err, TIERCEL_BAD_MODEL, "indices %s do not fit data %s",
                   tc_shape_text(&node->inputs[INDICES]->shape).text, tc_shape_text(&node->inputs[DATA]->shape).text);
}

static tc_status infer_elements(tc_node *node, tc_error *err) {
    tc_axis_params *p = node->params;
    const tc_shape *data = &node->inputs[DATA]->shape, *indices = &node->inputs[INDICES]->shape;
    TC_TRY(tc_resolve_axis(&p->axis, data->rank, err));
    if (indices->rank != data->rank) return misfit(node, err);
    for (int axis = 0; axis < data->rank; axis++) {
        if (axis != p->axis && indices->dim[axis] > data->dim[axis]) return misfit(node, err);
    }
    return yield_picked(node, *indices, err);
}

static tc_status by_elements(const tc_node *node, const tc_tensor *in, tc_tensor *out, tc_error *err) {
    const int along = ((const tc_axis_params *)node->params)->axis;
    const tc_shape *data = &in[DATA].shape, *indices = &in[INDICES].shape;
    const int64_t stride = tc_stride(data, along);
    tc_cursor line = {0};
    for (int axis = 0; axis < data->rank; axis++)
        tc_cursor_add_axis(&line, indices->dim[axis], axis == along ? 0 : tc_stride(data, axis));

    if (scatters(node)) tc_copy_run(out, 0, &in[DATA], 0, 1, tc_shape_count(data));
    for (int64_t i = 0, count = tc_shape_count(indices), index; i < count; i++, tc_cursor_next(&line)) {
        TC_TRY(read_index(&in[INDICES], i, data->dim[along], &index, err));
        move_run(node, in, out, line.at + index * stride, i, 1);
    }
    return TIERCEL_OK;
}

/* ---- GatherND and ScatterND. The last axis of the indices holds a tuple, which names a slice of the data. */

static tc_status infer_tuples(tc_node *node, tc_error *err) {
    const int batch_axes = ((const tc_index_params *)node->params)->batch_axes;
    const tc_shape *data = &node->inputs[DATA]->shape, *indices = &node->inputs[INDICES]->shape;
    if (batch_axes >= indices->rank) return misfit(node, err);
    const int64_t indexed_axes = batch_axes + indices->dim[indices->rank - 1];
    if (indexed_axes > data->rank) return misfit(node, err);
    for (int axis = 0; axis < batch_axes; axis++) {
        if (indices->dim[axis] != data->dim[axis]) return misfit(node, err);
    }
    tc_shape shape = *indices;
    shape.rank--;
    TC_TRY(tc_append_axes(&shape, data, (int)indexed_axes, data->rank, err));
    return yield_picked(node, shape, err);
}

static tc_status by_tuples(const tc_node *node, const tc_tensor *in, tc_tensor *out, tc_error *err) {
    const int batch_axes = ((const tc_index_params *)node->params)->batch_axes;
    const tc_shape *data = &in[DATA].shape;
    const tc_lines tuples = tc_lines_along(&in[INDICES].shape, batch_axes, in[INDICES].shape.rank - 1);
    const int indexed_axes = batch_axes + (int)tuples.inner;
    const int64_t run = tc_shape_product(data, indexed_axes, data->rank);

    if (scatters(node)) tc_copy_run(out, 0, &in[DATA], 0, 1, tc_shape_count(data));
    for (int64_t batch = 0, at = 0, picked = 0; batch < tuples.outer; batch++) {
        for (int64_t tuple = 0; tuple < tuples.size; tuple++, picked += run) {
            int64_t slice = batch, index;
            for (int axis = batch_axes; axis < indexed_axes; axis++) {
                TC_TRY(read_index(&in[INDICES], at++, data->dim[axis], &index, err));
                slice = slice * data->dim[axis] + index;
            }
            move_run(node, in, out, slice * run, picked, run);
        }
    }
    return TIERCEL_OK;
}

#define INDEXED(inputs, attributes) TC_INPUTS(inputs, inputs), TC_PARAMS(tc_index_params, parse_index, attributes)

const tc_op tc_index_ops[] = {
    {TC_OP_GATHER, "Gather", INDEXED(2, "axis"), TC_DEFINED_BY(infer_gather, gather)},
    {TC_OP_GATHER_ELEMENTS, "GatherElements", INDEXED(2, "axis"), TC_DEFINED_BY(infer_elements, by_elements)},
    {TC_OP_GATHER_ND, "GatherND", INDEXED(2, "batch_dims"), TC_DEFINED_BY(infer_tuples, by_tuples)},
    {TC_OP_SCATTER_ELEMENTS, "ScatterElements", INDEXED(3, "axis reduction"),
     TC_DEFINED_BY(infer_elements, by_elements)},
    {TC_OP_SCATTER_ND, "ScatterND", INDEXED(3, "reduction"), TC_DEFINED_BY(infer_tuples, by_tuples)},
    {0},
};
