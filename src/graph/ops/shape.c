/* Operators that change only a shape, that read one, or that make a tensor from one. */
#include "graph/ops/family.h"

static tc_status copy(TC_UNUSED const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    tc_copy_run(out, 0, in, 0, 1, tc_shape_count(&out->shape));
    return TIERCEL_OK;
}

static tc_status infer_dropout(tc_node *node, tc_error *err) {
    const tc_value *training = node->inputs[2];
    TC_TRY(tc_check_scalar(training, TC_ONLY(TC_BOOL), err));
    if (training && *(const uint8_t *)training->constant)
        return tc_fail(err, TIERCEL_UNSUPPORTED, "training_mode 1 is not supported");
    return tc_infer_like_input(node, err);
}

/* ---- Reshape and Flatten */

static tc_status parse_reshape(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    *(bool *)params = tc_attr_flag(&attrs, "allowzero", false);
    return attrs.status;
}

/* Fills in the 0s that copy an axis and the -1 that takes the rest. Returns whether the sizes then agree. */
static bool complete_shape(tc_shape *shape, const tc_shape *from, bool allow_zero) {
    int open = -1;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dim[axis] == 0 && !allow_zero) {
            if (axis >= from->rank) return false;
            shape->dim[axis] = from->dim[axis];
        } else if (shape->dim[axis] == -1 && open < 0) {
            open = axis;
            shape->dim[axis] = 1;
        }
    }
    if (!tc_shape_is_valid(shape)) return false;
    const int64_t known = tc_shape_count(shape), total = tc_shape_count(from);
    if (open < 0) return known == total;
    if (!known || total % known) return false;
    shape->dim[open] = total / known;
    return true;
}

static tc_status infer_reshape(tc_node *node, tc_error *err) {
    const tc_value *x = node->inputs[0];
    tc_shape wanted;
    TC_TRY(tc_static_shape(node->inputs[1], &wanted, err));
    tc_shape shape = wanted;
    if (complete_shape(&shape, &x->shape, *(const bool *)node->params)) return tc_yield(node, x->dtype, shape);
    return tc_fail(err, TIERCEL_BAD_MODEL, "cannot reshape %s to %s", tc_shape_text(&x->shape).text,
                   tc_shape_text(&wanted).text);
}

static tc_status parse_flatten(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    *(int *)params = tc_attr_axis(&attrs, 1);
    return attrs.status;
}

static tc_status infer_flatten(tc_node *node, tc_error *err) {
    const tc_value *x = node->inputs[0];
    int axis = *(const int *)node->params;
    if (axis != x->shape.rank) TC_TRY(tc_resolve_axis(&axis, x->shape.rank, err));
    const tc_lines rows = tc_lines_along(&x->shape, axis, x->shape.rank);
    return tc_yield(node, x->dtype, TC_SHAPE(rows.outer, rows.size));
}

/* ---- Squeeze and Unsqueeze. The axes are an attribute before opset 13, and an input since. */

static tc_status parse_axes(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    *(tc_ints *)params = tc_attr_ints(&attrs, "axes", -TC_MAX_RANK);
    if (spec->op->code == TC_OP_UNSQUEEZE && spec->input_count < 2) tc_attr_require(&attrs, "axes");
    return attrs.status;
}

static tc_status infer_squeeze(tc_node *node, tc_error *err) {
    const tc_value *x = node->inputs[0];
    tc_ints *axes = node->params;
    unsigned named;
    TC_TRY(tc_static_ints(node->inputs[1], axes, err));
    TC_TRY(tc_resolve_axes(axes, x->shape.rank, &named, err));
    tc_shape shape = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        const int64_t size = x->shape.dim[axis];
        if (named ? !(named >> axis & 1) : size != 1) {
            shape.dim[shape.rank++] = size;
        } else if (size != 1) {
            return tc_fail(err, TIERCEL_BAD_MODEL, "cannot squeeze axis %d of %s", axis, tc_shape_text(&x->shape).text);
        }
    }
    return tc_yield(node, x->dtype, shape);
}

static tc_status infer_unsqueeze(tc_node *node, tc_error *err) {
    const tc_value *x = node->inputs[0];
    tc_ints *axes = node->params;
    unsigned added;
    TC_TRY(tc_static_ints(node->inputs[1], axes, err));
    TC_TRY(tc_resolve_axes(axes, x->shape.rank + axes->count, &added, err));
    tc_shape shape = {0};
    for (int axis = 0, old = 0; axis < x->shape.rank + axes->count; axis++) {
        TC_TRY(tc_append_axis(&shape, added >> axis & 1 ? 1 : x->shape.dim[old++], err));
    }
    return tc_yield(node, x->dtype, shape);
}

/* ---- Shape and Size */

typedef struct {
    int64_t start, end;
} axis_range;

static tc_status parse_shape(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    const tc_attr *start = tc_attr_find(&attrs, "start", TC_ATTR_INT), *end = tc_attr_find(&attrs, "end", TC_ATTR_INT);
    *(axis_range *)params = (axis_range){start ? start->integer : 0, end ? end->integer : TC_MAX_RANK};
    return attrs.status;
}

static tc_status infer_shape(tc_node *node, TC_UNUSED tc_error *err) {
    axis_range *p = node->params;
    const int rank = node->inputs[0]->shape.rank;
    p->start = tc_clamp(p->start < 0 ? p->start + rank : p->start, 0, rank);
    p->end = tc_clamp(p->end < 0 ? p->end + rank : p->end, p->start, rank);
    return tc_yield(node, TC_I64, TC_SHAPE(p->end - p->start));
}

static tc_status shape_of(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    memcpy(out->data, in->shape.dim + ((const axis_range *)node->params)->start, tc_tensor_bytes(out));
    return TIERCEL_OK;
}

static tc_status infer_size(tc_node *node, TC_UNUSED tc_error *err) { return tc_yield(node, TC_I64, (tc_shape){0}); }

static tc_status size_of(TC_UNUSED const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    tc_set_integer(out, 0, tc_shape_count(&in->shape));
    return TIERCEL_OK;
}

/* ---- ConstantOfShape */

typedef struct {
    tc_dtype dtype;
    uint64_t bytes;
} fill_params;

static tc_status parse_fill(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    fill_params *p = params;
    const tc_attr *value = tc_attr_find(&attrs, "value", TC_ATTR_TENSOR);
    if (value && tc_shape_count(&value->tensor->shape) != 1)
        return tc_fail(err, TIERCEL_BAD_MODEL, "value must be one number");
    p->dtype = value ? value->tensor->dtype : TC_F32;
    if (value) memcpy(&p->bytes, value->tensor->data, tc_dtype_size(p->dtype));
    return attrs.status;
}

static tc_status infer_fill(tc_node *node, tc_error *err) {
    node->outputs[0]->dtype = ((const fill_params *)node->params)->dtype;
    return tc_static_shape(node->inputs[0], &node->outputs[0]->shape, err);
}

static tc_status fill(const tc_node *node, TC_UNUSED const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    fill_params *p = node->params;
    tc_copy_run(out, 0, &(tc_tensor){p->dtype, .data = &p->bytes}, 0, 0, tc_shape_count(&out->shape));
    return TIERCEL_OK;
}

/* ---- Range */

enum { START, LIMIT, DELTA };

static double range_length(const tc_tensor *in) {
    if (tc_dtype_is_float(in->dtype))
        return ceil((tc_real_at(&in[LIMIT], 0) - tc_real_at(&in[START], 0)) / tc_real_at(&in[DELTA], 0));
    const tc_wide distance = tc_integer_at(&in[LIMIT], 0) - tc_integer_at(&in[START], 0),
                  delta = tc_integer_at(&in[DELTA], 0);
    if (!delta) return NAN;
    const tc_wide steps = (distance + delta + (delta > 0 ? -1 : 1)) / delta;
    return (double)steps;
}

static tc_status infer_range(tc_node *node, tc_error *err) {
    tc_tensor in[3];
    TC_TRY(tc_check_inputs_alike(node, TC_NUMBERS, err));
    for (int i = 0; i < 3; i++) {
        TC_TRY(tc_check_scalar(node->inputs[i], TC_NUMBERS, err));
        in[i] = tc_static_tensor(node->inputs[i]);
    }
    const double length = range_length(in);
    if (!isfinite(length) || length > (double)TC_MAX_ELEMENTS) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "steps of %g from %g to %g are too many", tc_real_at(&in[DELTA], 0),
                       tc_real_at(&in[START], 0), tc_real_at(&in[LIMIT], 0));
    }
    return tc_yield(node, in->dtype, TC_SHAPE((int64_t)fmax(length, 0)));
}

static tc_status range(TC_UNUSED const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    for (int64_t i = 0; i < out->shape.dim[0]; i++) {
        if (tc_dtype_is_float(out->dtype)) {
            tc_set_real(out, i, tc_real_at(&in[START], 0) + (double)i * tc_real_at(&in[DELTA], 0));
        } else {
            tc_set_integer(out, i, tc_integer_at(&in[START], 0) + i * tc_integer_at(&in[DELTA], 0));
        }
    }
    return TIERCEL_OK;
}

#define RESHAPES(infer) .flags = TC_OP_RESHAPES, TC_DEFINED_BY(infer, copy)
#define BY_AXES(infer)                                                                                                 \
    TC_INPUTS(1, 2), .static_inputs = TC_STATIC(1), RESHAPES(infer), TC_PARAMS(tc_ints, parse_axes, "axes")

const tc_op tc_shape_ops[] = {
    {TC_OP_IDENTITY, "Identity", TC_INPUTS(1, 1), RESHAPES(tc_infer_like_input)},
    {TC_OP_DROPOUT, "Dropout", TC_INPUTS(1, 3), .static_inputs = TC_STATIC(2), RESHAPES(infer_dropout),
     .attributes = "ratio seed"},
    {TC_OP_RESHAPE, "Reshape", TC_INPUTS(2, 2), .static_inputs = TC_STATIC(1), RESHAPES(infer_reshape),
     TC_PARAMS(bool, parse_reshape, "allowzero")},
    {TC_OP_FLATTEN, "Flatten", TC_INPUTS(1, 1), RESHAPES(infer_flatten), TC_PARAMS(int, parse_flatten, "axis")},
    {TC_OP_SQUEEZE, "Squeeze", BY_AXES(infer_squeeze)},
    {TC_OP_UNSQUEEZE, "Unsqueeze", BY_AXES(infer_unsqueeze)},
    {TC_OP_SHAPE, "Shape", TC_INPUTS(1, 1), .flags = TC_OP_SHAPE_ONLY, TC_DEFINED_BY(infer_shape, shape_of),
     TC_PARAMS(axis_range, parse_shape, "start end")},
    {TC_OP_SIZE, "Size", TC_INPUTS(1, 1), .flags = TC_OP_SHAPE_ONLY, TC_DEFINED_BY(infer_size, size_of)},
    {TC_OP_CONSTANT_OF_SHAPE, "ConstantOfShape", TC_INPUTS(1, 1), .static_inputs = TC_STATIC(0),
     TC_DEFINED_BY(infer_fill, fill), TC_PARAMS(fill_params, parse_fill, "value")},
    {TC_OP_RANGE, "Range", TC_INPUTS(3, 3), .static_inputs = TC_STATIC(START) | TC_STATIC(LIMIT) | TC_STATIC(DELTA),
     TC_DEFINED_BY(infer_range, range)},
    {0},
};
