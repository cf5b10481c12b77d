/* Operators whose output is a strided view of their input, copied out. */
#include "graph/ops/family.h"

/* ---- Transpose */

typedef struct {
    tc_transpose_params transpose;
    tc_ints listed;
} transpose_params;

static tc_status parse_transpose(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    ((transpose_params *)params)->listed = tc_attr_ints(&attrs, "perm", 0);
    return attrs.status;
}

static tc_status infer_transpose(tc_node *node, tc_error *err) {
    transpose_params *p = node->params;
    const tc_value *x = node->inputs[0];
    tc_shape shape = x->shape;
    unsigned set;
    if (p->listed.count) TC_TRY(tc_check_rank(x, p->listed.count, p->listed.count, err));
    TC_TRY(tc_resolve_axes(&p->listed, shape.rank, &set, err));
    for (int axis = 0; axis < shape.rank; axis++) {
        p->transpose.order[axis] = p->listed.count ? (int)p->listed.at[axis] : shape.rank - 1 - axis;
        shape.dim[axis] = x->shape.dim[p->transpose.order[axis]];
    }
    return tc_yield(node, x->dtype, shape);
}

static tc_cursor transposed(const tc_shape *shape, const int *order) {
    tc_cursor view = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        tc_cursor_add_axis(&view, shape->dim[order[axis]], tc_stride(shape, order[axis]));
    return view;
}

static tc_status transpose(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    tc_copy_view(out, in, transposed(&in->shape, ((const tc_transpose_params *)node->params)->order));
    return TIERCEL_OK;
}

/* ---- Slice */

enum { SLICE_STARTS = 1, SLICE_ENDS, SLICE_AXES, SLICE_STEPS };

/* Returns how many elements it takes. A step is cut down to the axis's size, so that strides cannot overflow. */
static int64_t slice_axis(int64_t size, int64_t *start, int64_t end, int64_t *step) {
    if (!size) return *start = 0;
    *step = tc_clamp(*step, -size, size);
    const int64_t first = *start < 0 ? *start + size : *start, stop = end < 0 ? end + size : end;
    if (*step > 0) {
        *start = tc_clamp(first, 0, size);
        return tc_ceil_div(tc_clamp(stop, *start, size) - *start, *step);
    }
    *start = tc_clamp(first, 0, size - 1);
    return tc_ceil_div(*start - tc_clamp(stop, -1, *start), -*step);
}

static tc_status infer_slice(tc_node *node, tc_error *err) {
    tc_slice_params *p = node->params;
    tc_shape shape = node->inputs[0]->shape;
    tc_ints starts = {0}, ends = {0};
    TC_TRY(tc_static_ints(node->inputs[SLICE_STARTS], &starts, err));
    TC_TRY(tc_static_ints(node->inputs[SLICE_ENDS], &ends, err));
    tc_ints axes = tc_first_axes(starts.count), steps = {starts.count};
    for (int i = 0; i < steps.count; i++) steps.at[i] = 1;
    TC_TRY(tc_static_ints(node->inputs[SLICE_AXES], &axes, err));
    TC_TRY(tc_static_ints(node->inputs[SLICE_STEPS], &steps, err));
    if (ends.count != starts.count || axes.count != starts.count || steps.count != starts.count) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "starts, ends, axes and steps differ in length");
    }
    unsigned sliced;
    TC_TRY(tc_resolve_axes(&axes, shape.rank, &sliced, err));

    for (int axis = 0; axis < shape.rank; axis++) p->step[axis] = 1;
    for (int i = 0; i < axes.count; i++) {
        const int64_t axis = axes.at[i];
        if (!steps.at[i]) return tc_fail(err, TIERCEL_BAD_MODEL, "a step is 0");
        p->start[axis] = starts.at[i];
        p->step[axis] = steps.at[i];
        shape.dim[axis] = slice_axis(shape.dim[axis], &p->start[axis], ends.at[i], &p->step[axis]);
    }
    return tc_yield(node, node->inputs[0]->dtype, shape);
}

static tc_status slice(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const tc_slice_params *p = node->params;
    tc_cursor view = {0};
    for (int axis = 0; axis < in->shape.rank; axis++) {
        view.at += p->start[axis] * tc_stride(&in->shape, axis);
        tc_cursor_add_axis(&view, out->shape.dim[axis], p->step[axis] * tc_stride(&in->shape, axis));
    }
    tc_copy_view(out, in, view);
    return TIERCEL_OK;
}

/* ---- Expand and Tile */

static tc_status infer_expand(tc_node *node, tc_error *err) {
    tc_shape shape;
    TC_TRY(tc_static_shape(node->inputs[1], &shape, err));
    TC_TRY(tc_broadcast(&shape, &node->inputs[0]->shape, err));
    return tc_yield(node, node->inputs[0]->dtype, shape);
}

static tc_status expand(TC_UNUSED const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    tc_copy_view(out, in, tc_cursor_broadcast(&in->shape, &out->shape));
    return TIERCEL_OK;
}

static tc_status infer_tile(tc_node *node, tc_error *err) {
    tc_shape shape = node->inputs[0]->shape, repeats;
    TC_TRY(tc_check_shape(node->inputs[1], TC_SHAPE(shape.rank), err));
    TC_TRY(tc_static_shape(node->inputs[1], &repeats, err));
    for (int axis = 0; axis < shape.rank; axis++) {
        if (repeats.dim[axis] < 0 || __builtin_mul_overflow(shape.dim[axis], repeats.dim[axis], &shape.dim[axis])) {
            return tc_fail(err, TIERCEL_BAD_MODEL, "repeats %s are out of range", tc_shape_text(&repeats).text);
        }
    }
    return tc_yield(node, node->inputs[0]->dtype, shape);
}

static tc_status tile(TC_UNUSED const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    tc_cursor view = {0};
    for (int axis = 0; axis < in->shape.rank; axis++) {
        tc_cursor_add_axis(&view, out->shape.dim[axis] / in->shape.dim[axis], 0);
        tc_cursor_add_axis(&view, in->shape.dim[axis], tc_stride(&in->shape, axis));
    }
    tc_copy_view(out, in, view);
    return TIERCEL_OK;
}

/* ---- DepthToSpace */

static tc_status parse_depth_to_space(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    tc_depth_to_space_params *p = params;
    tc_attr_require(&attrs, "blocksize");
    p->block = tc_attr_int(&attrs, "blocksize", 1, 1);
    p->channels_first = tc_attr_choice(&attrs, "mode", "DCR CRD");
    return attrs.status;
}

static tc_status infer_depth_to_space(tc_node *node, tc_error *err) {
    const int64_t block = ((const tc_depth_to_space_params *)node->params)->block, *x = node->inputs[0]->shape.dim;
    TC_TRY(tc_check_rank(node->inputs[0], 4, 4, err));
    if (!x[1] || x[1] % (block * block)) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "%" PRId64 " channels do not make blocks of side %" PRId64, x[1], block);
    }
    return tc_yield(node, node->inputs[0]->dtype, TC_SHAPE(x[0], x[1] / (block * block), x[2] * block, x[3] * block));
}

static tc_status depth_to_space(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const tc_depth_to_space_params *p = node->params;
    const int64_t *x = in->shape.dim, channels = out->shape.dim[1], block = p->block;
    if (p->channels_first) {
        tc_copy_view(out, in,
                     transposed(&TC_SHAPE(x[0], channels, block, block, x[2], x[3]), (int[]){0, 1, 4, 2, 5, 3}));
    } else {
        tc_copy_view(out, in,
                     transposed(&TC_SHAPE(x[0], block, block, channels, x[2], x[3]), (int[]){0, 3, 4, 1, 5, 2}));
    }
    return TIERCEL_OK;
}

const tc_op tc_view_ops[] = {
    {TC_OP_TRANSPOSE, "Transpose", TC_INPUTS(1, 1), TC_DEFINED_BY(infer_transpose, transpose),
     TC_PARAMS(transpose_params, parse_transpose, "perm")},
    {TC_OP_SLICE, "Slice", TC_INPUTS(3, 5), .static_inputs = ~TC_STATIC(0), TC_DEFINED_BY(infer_slice, slice),
     .params_size = sizeof(tc_slice_params)},
    {TC_OP_EXPAND, "Expand", TC_INPUTS(2, 2), .static_inputs = TC_STATIC(1), TC_DEFINED_BY(infer_expand, expand)},
    {TC_OP_TILE, "Tile", TC_INPUTS(2, 2), .static_inputs = TC_STATIC(1), TC_DEFINED_BY(infer_tile, tile)},
    {TC_OP_DEPTH_TO_SPACE, "DepthToSpace", TC_INPUTS(1, 1), TC_DEFINED_BY(infer_depth_to_space, depth_to_space),
     TC_PARAMS(tc_depth_to_space_params, parse_depth_to_space, "blocksize mode")},
    {0},
};
