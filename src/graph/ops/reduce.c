/* Reductions over a set of axes, and running sums. */
#include "graph/ops/family.h"

typedef struct {
    tc_reduce_params reduce;
    tc_ints listed_axes; /* an attribute in the older opsets, an input in the newer */
    bool keep_axes, empty_means_none;
} reduce_params;

static tc_status parse_reduce(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    reduce_params *p = params;
    p->listed_axes = tc_attr_ints(&attrs, "axes", -TC_MAX_RANK);
    p->keep_axes = tc_attr_flag(&attrs, "keepdims", true);
    p->empty_means_none = tc_attr_flag(&attrs, "noop_with_empty_axes", false);
    return attrs.status;
}

static tc_status yield_reduced(tc_node *node, unsigned axes, bool keep_axes) {
    const tc_value *x = node->inputs[0];
    tc_shape shape = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        const bool reduced = axes >> axis & 1;
        if (!reduced || keep_axes) shape.dim[shape.rank++] = reduced ? 1 : x->shape.dim[axis];
    }
    ((tc_reduce_params *)node->params)->axes = axes;
    return tc_yield(node, x->dtype, shape);
}

static tc_status infer_reduce(tc_node *node, tc_error *err) {
    reduce_params *p = node->params;
    const tc_value *x = node->inputs[0];
    const bool orders = node->op->code == TC_OP_REDUCE_MAX || node->op->code == TC_OP_REDUCE_MIN;
    unsigned axes;
    TC_TRY(tc_check_dtype(x, orders ? TC_ANY_DTYPE : TC_NUMBERS, err));
    TC_TRY(tc_static_ints(node->inputs[1], &p->listed_axes, err));
    if (!p->listed_axes.count && !p->empty_means_none) p->listed_axes = tc_first_axes(x->shape.rank);
    TC_TRY(tc_resolve_axes(&p->listed_axes, x->shape.rank, &axes, err));
    return yield_reduced(node, axes, p->keep_axes);
}

static tc_status infer_global_pool(tc_node *node, tc_error *err) {
    const tc_value *x = node->inputs[0];
    TC_TRY(tc_check_dtype(x, TC_FLOATS, err));
    TC_TRY(tc_check_rank(x, 2, TC_MAX_RANK, err));
    return yield_reduced(node, ((1U << x->shape.rank) - 1) & ~3U, true);
}

/* The elements that make one result. Each pass over them leaves the cursor where it began. */
typedef struct {
    const tc_tensor *tensor;
    tc_cursor cursor;
    int64_t origin, count;
} group;

static inline int64_t next_member(group *g) {
    const int64_t at = g->origin + g->cursor.at;
    tc_cursor_next(&g->cursor);
    return at;
}

/* `shift` is for ReduceLogSumExp. */
static double fold_reals(tc_opcode code, group *g, double shift) {
    double result = code == TC_OP_REDUCE_MAX   ? -INFINITY
                    : code == TC_OP_REDUCE_MIN ? INFINITY
                                               : code == TC_OP_REDUCE_PROD;
    for (int64_t i = 0; i < g->count; i++) {
        const double x = tc_real_at(g->tensor, next_member(g));
        switch (code) {
        case TC_OP_REDUCE_MAX: result = tc_greater(result, x); break;
        case TC_OP_REDUCE_MIN: result = tc_lesser(result, x); break;
        case TC_OP_REDUCE_PROD: result *= x; break;
        case TC_OP_REDUCE_L1: result += fabs(x); break;
        case TC_OP_REDUCE_SUM_SQUARE: result += x * x; break;
        case TC_OP_REDUCE_LOG_SUM_EXP: result += exp(x - shift); break;
        default: result += x;
        }
    }
    return result;
}

static double reduce_reals(tc_opcode code, group *g) {
    switch (code) {
    case TC_OP_GLOBAL_MAX_POOL: return fold_reals(TC_OP_REDUCE_MAX, g, 0);
    case TC_OP_GLOBAL_AVERAGE_POOL:
    case TC_OP_REDUCE_MEAN: return fold_reals(TC_OP_REDUCE_SUM, g, 0) / (double)g->count;
    case TC_OP_REDUCE_L2: return sqrt(fold_reals(TC_OP_REDUCE_SUM_SQUARE, g, 0));
    case TC_OP_REDUCE_LOG_SUM: return log(fold_reals(TC_OP_REDUCE_SUM, g, 0));
    case TC_OP_REDUCE_LOG_SUM_EXP: {
        const double peak = fold_reals(TC_OP_REDUCE_MAX, g, 0);
        return isfinite(peak) ? peak + log(fold_reals(code, g, peak)) : peak;
    }
    default: return fold_reals(code, g, 0);
    }
}

/* Doubles would lose the low bits of an int64. The group is not empty. */
static tc_wide reduce_integers(tc_opcode code, group *g) {
    tc_wide result = code == TC_OP_REDUCE_PROD;
    for (int64_t i = 0; i < g->count; i++) {
        const tc_wide x = tc_integer_at(g->tensor, next_member(g));
        switch (code) {
        case TC_OP_REDUCE_MAX: result = !i || x > result ? x : result; break;
        case TC_OP_REDUCE_MIN: result = !i || x < result ? x : result; break;
        case TC_OP_REDUCE_PROD: result = tc_wide_product(result, x); break;
        case TC_OP_REDUCE_L1: result += x < 0 ? -x : x; break;
        case TC_OP_REDUCE_SUM_SQUARE: result += tc_wide_product(x, x); break;
        default: result += x;
        }
    }
    return code == TC_OP_REDUCE_MEAN ? result / g->count : result;
}

static tc_status reduce(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const unsigned axes = ((const tc_reduce_params *)node->params)->axes;
    const tc_opcode code = node->op->code;
    tc_cursor origins = {0};
    group g = {in, .count = 1};
    for (int axis = 0; axis < in->shape.rank; axis++) {
        const bool reduced = axes >> axis & 1;
        tc_cursor_add_axis(reduced ? &g.cursor : &origins, in->shape.dim[axis], tc_stride(&in->shape, axis));
        if (reduced) g.count *= in->shape.dim[axis];
    }
    const bool whole = !tc_dtype_is_float(in->dtype) && code != TC_OP_REDUCE_L2 && code != TC_OP_REDUCE_LOG_SUM &&
                       code != TC_OP_REDUCE_LOG_SUM_EXP;
    for (int64_t i = 0, count = tc_shape_count(&out->shape); i < count; i++, tc_cursor_next(&origins)) {
        g.origin = origins.at;
        if (whole && g.count) {
            tc_set_integer(out, i, reduce_integers(code, &g));
        } else if (in->dtype == TC_BOOL) {
            tc_set_integer(out, i, code == TC_OP_REDUCE_MIN);
        } else {
            tc_set_real(out, i, reduce_reals(code, &g));
        }
    }
    return TIERCEL_OK;
}

/* ---- CumSum */

static tc_status parse_cum_sum(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    tc_cum_sum_params *p = params;
    p->exclusive = tc_attr_flag(&attrs, "exclusive", false);
    p->reverse = tc_attr_flag(&attrs, "reverse", false);
    return attrs.status;
}

static tc_status infer_cum_sum(tc_node *node, tc_error *err) {
    tc_ints axis = {0};
    unsigned set;
    TC_TRY(tc_check_dtype(node->inputs[0], TC_NUMBERS, err));
    TC_TRY(tc_check_scalar(node->inputs[1], TC_INDICES, err));
    TC_TRY(tc_static_ints(node->inputs[1], &axis, err));
    TC_TRY(tc_resolve_axes(&axis, node->inputs[0]->shape.rank, &set, err));
    ((tc_cum_sum_params *)node->params)->axis = (int)axis.at[0];
    return tc_infer_like_input(node, err);
}

static void cum_sum_line(const tc_cum_sum_params *p, const tc_tensor *in, const tc_tensor *out, int64_t start,
                         const tc_lines *lines) {
    const bool is_float = tc_dtype_is_float(in->dtype);
    double real = 0;
    tc_wide integer = 0;
    for (int64_t i = 0; i < lines->size; i++) {
        const int64_t at = start + (p->reverse ? lines->size - 1 - i : i) * lines->inner;
        if (is_float) {
            tc_set_real(out, at, p->exclusive ? real : real + tc_real_at(in, at));
            real += tc_real_at(in, at);
        } else {
            tc_set_integer(out, at, p->exclusive ? integer : integer + tc_integer_at(in, at));
            integer += tc_integer_at(in, at);
        }
    }
}

static tc_status cum_sum(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const tc_cum_sum_params *p = node->params;
    const tc_lines lines = tc_lines_along(&in->shape, p->axis, p->axis + 1);
    for (int64_t outer = 0; outer < lines.outer; outer++) {
        for (int64_t inner = 0; inner < lines.inner; inner++)
            cum_sum_line(p, in, out, outer * lines.size * lines.inner + inner, &lines);
    }
    return TIERCEL_OK;
}

#define GLOBAL_POOL TC_INPUTS(1, 1), .params_size = sizeof(tc_reduce_params), TC_DEFINED_BY(infer_global_pool, reduce)
#define REDUCE                                                                                                         \
    TC_INPUTS(1, 2), .static_inputs = TC_STATIC(1), TC_DEFINED_BY(infer_reduce, reduce),                               \
                     TC_PARAMS(reduce_params, parse_reduce, "axes keepdims noop_with_empty_axes")

const tc_op tc_reduce_ops[] = {
    {TC_OP_GLOBAL_AVERAGE_POOL, "GlobalAveragePool", GLOBAL_POOL},
    {TC_OP_GLOBAL_MAX_POOL, "GlobalMaxPool", GLOBAL_POOL},
    {TC_OP_REDUCE_SUM, "ReduceSum", REDUCE},
    {TC_OP_REDUCE_MEAN, "ReduceMean", REDUCE},
    {TC_OP_REDUCE_PROD, "ReduceProd", REDUCE},
    {TC_OP_REDUCE_MAX, "ReduceMax", REDUCE},
    {TC_OP_REDUCE_MIN, "ReduceMin", REDUCE},
    {TC_OP_REDUCE_L1, "ReduceL1", REDUCE},
    {TC_OP_REDUCE_L2, "ReduceL2", REDUCE},
    {TC_OP_REDUCE_SUM_SQUARE, "ReduceSumSquare", REDUCE},
    {TC_OP_REDUCE_LOG_SUM, "ReduceLogSum", REDUCE},
    {TC_OP_REDUCE_LOG_SUM_EXP, "ReduceLogSumExp", REDUCE},
    {TC_OP_CUM_SUM, "CumSum", TC_INPUTS(2, 2), .static_inputs = TC_STATIC(1), TC_DEFINED_BY(infer_cum_sum, cum_sum),
     TC_PARAMS(tc_cum_sum_params, parse_cum_sum, "exclusive reverse")},
    {0},
};
