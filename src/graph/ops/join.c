/* Putting tensors together from parts, and taking them apart: Concat, Split, Pad and Trilu. */
#include "graph/ops/family.h"

/* ---- Concat */

static tc_status parse_concat(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    tc_attr_require(&attrs, "axis");
    ((tc_axis_params *)params)->axis = tc_attr_axis(&attrs, 0);
    return attrs.status;
}

static tc_status infer_concat(tc_node *node, tc_error *err) {
    tc_axis_params *p = node->params;
    tc_shape shape = node->inputs[0]->shape;
    TC_TRY(tc_check_inputs_alike(node, TC_ANY_DTYPE, err));
    TC_TRY(tc_resolve_axis(&p->axis, shape.rank, err));
    int64_t total = 0;
    for (int i = 0; i < node->input_count; i++) {
        total += shape.dim[p->axis] = node->inputs[i]->shape.dim[p->axis];
        TC_TRY(tc_check_shape(node->inputs[i], shape, err));
    }
    shape.dim[p->axis] = total;
    return tc_yield(node, node->inputs[0]->dtype, shape);
}

static tc_status concat(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const int axis = ((const tc_axis_params *)node->params)->axis;
    const tc_lines rows = tc_lines_along(&out->shape, axis, out->shape.rank);
    for (int64_t i = 0, offset = 0; i < node->input_count; i++) {
        const int64_t run = tc_shape_product(&in[i].shape, axis, out->shape.rank);
        for (int64_t row = 0; row < rows.outer; row++)
            tc_copy_run(out, row * rows.size + offset, &in[i], row * run, 1, run);
        offset += run;
    }
    return TIERCEL_OK;
}

/* ---- Split. The sizes are an attribute before opset 13, and an input since. */

enum { MOST_LISTED_PARTS = 128 };

typedef struct {
    tc_axis_params along;
    bool listed;
    int64_t sizes[MOST_LISTED_PARTS];
} split_params;

static tc_status parse_split(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    split_params *p = params;
    p->along.axis = tc_attr_axis(&attrs, 0);
    const tc_attr *sizes = tc_attr_find(&attrs, "split", TC_ATTR_INTS);
    if ((sizes ? sizes->count : tc_attr_int(&attrs, "num_outputs", spec->output_count, 1)) != spec->output_count) {
        tc_attrs_refuse(&attrs, TIERCEL_BAD_MODEL, "split or num_outputs does not match its %d outputs",
                        spec->output_count);
    } else if (sizes && sizes->count > MOST_LISTED_PARTS) {
        tc_attrs_refuse(&attrs, TIERCEL_UNSUPPORTED, "split may list at most %d sizes", MOST_LISTED_PARTS);
    } else if (sizes) {
        p->listed = true;
        memcpy(p->sizes, sizes->ints, sizes->count * sizeof *p->sizes);
    }
    return attrs.status;
}

static tc_status infer_split(tc_node *node, tc_error *err) {
    split_params *p = node->params;
    const tc_value *x = node->inputs[0], *sizes = node->inputs[1];
    TC_TRY(tc_resolve_axis(&p->along.axis, x->shape.rank, err));
    TC_TRY(tc_check_dtype(sizes, TC_ONLY(TC_I64), err));
    TC_TRY(tc_check_shape(sizes, TC_SHAPE(node->output_count), err));

    const int64_t *listed = sizes ? sizes->constant : p->listed ? p->sizes : NULL;
    const int64_t total = x->shape.dim[p->along.axis], share = tc_ceil_div(total, node->output_count);
    int64_t left = total;
    for (int i = 0; i < node->output_count; i++) {
        const int64_t size = listed ? listed[i] : tc_min(share, left);
        if (size < 0 || size > left || (i == node->output_count - 1 && size != left)) {
            return tc_fail(err, TIERCEL_BAD_MODEL, "the parts do not add up to %" PRId64, total);
        }
        left -= size;
        node->outputs[i]->dtype = x->dtype;
        node->outputs[i]->shape = x->shape;
        node->outputs[i]->shape.dim[p->along.axis] = size;
    }
    return TIERCEL_OK;
}

static tc_status split(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const int axis = ((const tc_axis_params *)node->params)->axis;
    const tc_lines rows = tc_lines_along(&in->shape, axis, in->shape.rank);
    for (int64_t i = 0, offset = 0; i < node->output_count; i++) {
        const int64_t run = tc_shape_product(&out[i].shape, axis, in->shape.rank);
        for (int64_t row = 0; row < rows.outer; row++)
            tc_copy_run(&out[i], row * run, in, row * rows.size + offset, 1, run);
        offset += run;
    }
    return TIERCEL_OK;
}

/* ---- Pad */

enum { PAD_AMOUNTS = 1, PAD_VALUE, PAD_AXES };

/* Zero in every type. */
static const tc_tensor zero = {.data = (void *)(const uint64_t[]){0}};

static tc_status parse_pad(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    ((tc_pad_params *)params)->mode = tc_attr_choice(&attrs, "mode", "constant reflect edge wrap");
    return attrs.status;
}

static int64_t kept_size(const tc_pad_params *p, int axis, int64_t size) {
    return size + tc_min(p->before[axis], 0) + tc_min(p->after[axis], 0);
}

static tc_status infer_pad(tc_node *node, tc_error *err) {
    tc_pad_params *p = node->params;
    const tc_value *x = node->inputs[0], *value = node->inputs[PAD_VALUE];
    tc_shape shape = x->shape;
    tc_ints amounts = {0}, axes = tc_first_axes(shape.rank);
    unsigned padded;
    TC_TRY(tc_check_rank(x, 1, TC_MAX_RANK, err));
    TC_TRY(tc_check_scalar(value, TC_ONLY(x->dtype), err));
    TC_TRY(tc_static_ints(node->inputs[PAD_AXES], &axes, err));
    TC_TRY(tc_resolve_axes(&axes, shape.rank, &padded, err));
    TC_TRY(tc_check_shape(node->inputs[PAD_AMOUNTS], TC_SHAPE(2 * axes.count), err));
    TC_TRY(tc_static_ints(node->inputs[PAD_AMOUNTS], &amounts, err));

    for (int i = 0; i < axes.count; i++) {
        const int axis = (int)axes.at[i];
        const int64_t before = p->before[axis] = amounts.at[i], after = p->after[axis] = amounts.at[axes.count + i];
        const bool in_range = tc_min(before, after) >= -TC_MAX_ELEMENTS && tc_max(before, after) <= TC_MAX_ELEMENTS;
        const bool repeats_input = p->mode != TC_PAD_CONSTANT && tc_max(before, after) > 0;
        if (!in_range || (repeats_input && kept_size(p, axis, shape.dim[axis]) < 1)) {
            return tc_fail(err, TIERCEL_BAD_MODEL, "cannot pad axis %d of %s by %" PRId64 " and %" PRId64, axis,
                           tc_shape_text(&x->shape).text, before, after);
        }
        shape.dim[axis] += before + after;
    }
    return tc_yield(node, x->dtype, shape);
}

int64_t tc_pad_source(const tc_pad_params *p, int axis, int64_t size, int64_t index) {
    const int64_t first = tc_max(-p->before[axis], 0), kept = kept_size(p, axis, size),
                  i = index - tc_max(p->before[axis], 0);
    if (i >= 0 && i < kept) return first + i;
    if (p->mode == TC_PAD_CONSTANT) return -1;
    if (p->mode == TC_PAD_EDGE || kept == 1) return first + tc_clamp(i, 0, kept - 1);
    const int64_t period = p->mode == TC_PAD_WRAP ? kept : 2 * (kept - 1), phase = (i % period + period) % period;
    return first + (phase < kept ? phase : period - phase);
}

static tc_status pad(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const tc_pad_params *p = node->params;
    const tc_tensor *value = in[PAD_VALUE].dtype ? &in[PAD_VALUE] : &zero;
    const int last = in->shape.rank - 1;
    const int64_t *size = in->shape.dim;
    int64_t index[TC_MAX_RANK] = {0}, at = 0;
    do {
        int64_t row = 0;
        for (int axis = 0; axis < last && row >= 0; axis++) {
            const int64_t source = tc_pad_source(p, axis, size[axis], index[axis]);
            row = source < 0 ? -1 : row * size[axis] + source;
        }
        for (int64_t i = 0; i < out->shape.dim[last]; i++) {
            const int64_t column = row < 0 ? -1 : tc_pad_source(p, last, size[last], i);
            tc_copy_run(out, at++, column < 0 ? value : in, column < 0 ? 0 : row * size[last] + column, 0, 1);
        }
    } while (tc_index_next(index, &out->shape, last));
    return TIERCEL_OK;
}

/* ---- Trilu */

static tc_status parse_trilu(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    ((tc_trilu_params *)params)->upper = tc_attr_flag(&attrs, "upper", true);
    return attrs.status;
}

static tc_status infer_trilu(tc_node *node, tc_error *err) {
    TC_TRY(tc_check_rank(node->inputs[0], 2, TC_MAX_RANK, err));
    TC_TRY(tc_check_scalar(node->inputs[1], TC_INDICES, err));
    return tc_infer_like_input(node, err);
}

static tc_status trilu(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const bool upper = ((const tc_trilu_params *)node->params)->upper;
    const tc_lines rows = tc_lines_along(&in->shape, in->shape.rank - 2, in->shape.rank - 1);
    const int64_t width = rows.inner;
    const int64_t diagonal = in[1].dtype ? tc_clamp((int64_t)tc_integer_at(&in[1], 0), -rows.size, width) : 0;
    memset(out->data, 0, tc_tensor_bytes(out));
    for (int64_t matrix = 0, at = 0; matrix < rows.outer; matrix++) {
        for (int64_t row = 0; row < rows.size; row++, at += width) {
            const int64_t first = upper ? tc_clamp(row + diagonal, 0, width) : 0;
            const int64_t end = upper ? width : tc_clamp(row + diagonal + 1, 0, width);
            tc_copy_run(out, at + first, in, at + first, 1, end - first);
        }
    }
    return TIERCEL_OK;
}

const tc_op tc_join_ops[] = {
    {TC_OP_CONCAT, "Concat", TC_INPUTS(1, TC_VARIADIC), TC_DEFINED_BY(infer_concat, concat),
     TC_PARAMS(tc_axis_params, parse_concat, "axis")},
    {TC_OP_SPLIT, "Split", TC_INPUTS(1, 2), .max_outputs = TC_VARIADIC, .flags = TC_OP_COUNTS_OUTPUTS,
     .static_inputs = TC_STATIC(1), TC_DEFINED_BY(infer_split, split),
     TC_PARAMS(split_params, parse_split, "axis num_outputs split")},
    {TC_OP_PAD, "Pad", TC_INPUTS(2, 4), .static_inputs = TC_STATIC(PAD_AMOUNTS) | TC_STATIC(PAD_AXES),
     TC_DEFINED_BY(infer_pad, pad), TC_PARAMS(tc_pad_params, parse_pad, "mode")},
    {TC_OP_TRILU, "Trilu", TC_INPUTS(1, 2), TC_DEFINED_BY(infer_trilu, trilu),
     TC_PARAMS(tc_trilu_params, parse_trilu, "upper")},
    {0},
};
