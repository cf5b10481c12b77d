/* Choosing by rank along an axis: ArgMax, ArgMin and TopK. */
#include "graph/ops/family.h"

typedef struct {
    tc_select_params select;
    bool keep_axis;
} select_params;

/* TopK's result is always sorted, which `sorted` 0 allows too. */
static tc_status parse_select(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    select_params *p = params;
    p->select.axis = tc_attr_axis(&attrs, spec->op->code == TC_OP_TOP_K ? -1 : 0);
    p->select.largest = tc_attr_flag(&attrs, "largest", spec->op->code != TC_OP_ARG_MIN);
    p->select.last_wins = tc_attr_flag(&attrs, "select_last_index", false);
    p->keep_axis = tc_attr_flag(&attrs, "keepdims", true);
    return attrs.status;
}

/* Sets `shape` to the input's, with k along the axis. */
static tc_status infer_choice(const tc_node *node, int64_t k, tc_shape *shape, tc_error *err) {
    tc_select_params *p = node->params;
    *shape = node->inputs[0]->shape;
    TC_TRY(tc_check_dtype(node->inputs[0], TC_NUMBERS, err));
    TC_TRY(tc_resolve_axis(&p->axis, shape->rank, err));
    if (k < 0 || k > shape->dim[p->axis]) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "cannot choose %" PRId64 " of %" PRId64 " elements", k,
                       shape->dim[p->axis]);
    }
    shape->dim[p->axis] = k;
    return TIERCEL_OK;
}

static tc_status infer_arg(tc_node *node, tc_error *err) {
    const select_params *p = node->params;
    tc_shape kept, shape = {0};
    TC_TRY(infer_choice(node, 1, &kept, err));
    for (int axis = 0; axis < kept.rank; axis++) {
        if (axis != p->select.axis || p->keep_axis) shape.dim[shape.rank++] = kept.dim[axis];
    }
    return tc_yield(node, TC_I64, shape);
}

static tc_status infer_top_k(tc_node *node, tc_error *err) {
    tc_ints k = {0};
    TC_TRY(tc_check_scalar(node->inputs[1], TC_INDICES, err));
    TC_TRY(tc_static_ints(node->inputs[1], &k, err));
    TC_TRY(infer_choice(node, k.at[0], &node->outputs[1]->shape, err));
    node->outputs[1]->dtype = TC_I64;
    return tc_yield(node, node->inputs[0]->dtype, node->outputs[1]->shape);
}

/* One line of the input, and its k chosen indices in the output. Both have this stride. */
typedef struct {
    const tc_select_params *params;
    const tc_tensor *input;
    int64_t start, stride;
    int64_t *chosen;
} line;

static int compare(const tc_tensor *t, int64_t i, int64_t j) {
    if (TC_ONLY(t->dtype) & TC_FLOATS) {
        const double a = tc_real_at(t, i), b = tc_real_at(t, j);
        return isnan(a) || isnan(b) ? !isnan(b) - !isnan(a) : (a > b) - (a < b);
    }
    const tc_wide a = tc_integer_at(t, i), b = tc_integer_at(t, j);
    return (a > b) - (a < b);
}

static bool beats(const line *l, int64_t i, int64_t j) {
    const int order = compare(l->input, l->start + i * l->stride, l->start + j * l->stride);
    return order ? (order > 0) == l->params->largest : (i > j) == l->params->last_wins;
}

static int64_t *slot(const line *l, int64_t position) { return &l->chosen[position * l->stride]; }

/* The chosen indices form a heap with the worst at its root. This puts `index` at or below the gap at `position`. */
static void sink(const line *l, int64_t position, int64_t size, int64_t index) {
    for (int64_t child; (child = 2 * position + 1) < size; position = child) {
        if (child + 1 < size && beats(l, *slot(l, child), *slot(l, child + 1))) child++;
        if (!beats(l, index, *slot(l, child))) break;
        *slot(l, position) = *slot(l, child);
    }
    *slot(l, position) = index;
}

static void choose(const line *l, int64_t size, int64_t k) {
    for (int64_t i = k - 1; i >= 0; i--) sink(l, i, k, i);
    for (int64_t i = k; i < size; i++) {
        if (beats(l, i, *slot(l, 0))) sink(l, 0, k, i);
    }
    for (int64_t left = k - 1; left > 0; left--) {
        const int64_t worst = *slot(l, 0);
        sink(l, 0, left, *slot(l, left));
        *slot(l, left) = worst;
    }
}

static tc_status select_best(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const tc_select_params *p = node->params;
    const bool is_top_k = node->op->code == TC_OP_TOP_K;
    const tc_lines lines = tc_lines_along(&in->shape, p->axis, p->axis + 1);
    const int64_t k = is_top_k ? out->shape.dim[p->axis] : 1;
    int64_t *indices = out[is_top_k].data;
    for (int64_t outer = 0; outer < lines.outer; outer++) {
        for (int64_t inner = 0; inner < lines.inner; inner++) {
            const int64_t at = outer * k * lines.inner + inner;
            const line l = {p, in, outer * lines.size * lines.inner + inner, lines.inner, indices + at};
            choose(&l, lines.size, k);
            for (int64_t i = 0; is_top_k && i < k; i++)
                tc_copy_run(out, at + i * l.stride, in, l.start + *slot(&l, i) * l.stride, 0, 1);
        }
    }
    return TIERCEL_OK;
}

#define ARG                                                                                                            \
    TC_INPUTS(1, 1), TC_DEFINED_BY(infer_arg, select_best),                                                            \
        TC_PARAMS(select_params, parse_select, "axis keepdims select_last_index")

const tc_op tc_select_ops[] = {
    {TC_OP_ARG_MAX, "ArgMax", ARG},
    {TC_OP_ARG_MIN, "ArgMin", ARG},
    {TC_OP_TOP_K, "TopK", TC_INPUTS(2, 2), .min_outputs = 2, .max_outputs = 2, .static_inputs = TC_STATIC(1),
     TC_DEFINED_BY(infer_top_k, select_best), TC_PARAMS(select_params, parse_select, "axis largest sorted")},
    {0},
};
