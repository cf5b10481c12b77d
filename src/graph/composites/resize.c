/* Resize with a cubic or an antialiasing filter: along each axis in turn, a weighted sum of gathered neighbours. */
#include "graph/composites/family.h"

enum { MOST_ATTRIBUTES = 16 };

typedef struct {
    bool cubic, antialiases, excludes_outside;
    double a; /* of Keys's cubic */
} filter;

static filter filter_of(tc_attrs *attrs) {
    const int mode = tc_attr_choice(attrs, "mode", "nearest linear cubic");
    return (filter){mode == 2, mode && tc_attr_flag(attrs, "antialias", false),
                    tc_attr_flag(attrs, "exclude_outside", false), tc_attr_float(attrs, "cubic_coeff_a", -0.75F)};
}

static bool is_wide(const tc_node_spec *spec) {
    tc_error ignored;
    const filter f = filter_of(&(tc_attrs){spec, &ignored});
    return f.cubic || f.antialiases;
}

static double weight_at(const filter *f, double distance) {
    const double d = fabs(distance);
    if (!f->cubic) return fmax(1 - d, 0);
    return d <= 1 ? ((f->a + 2) * d - (f->a + 3)) * d * d + 1 : d < 2 ? f->a * (((d - 5) * d + 8) * d - 4) : 0;
}

/* Fills the taps of the output at `position`. One of weight 0 repeats the nearest input, so that no infinity from
 * further away spoils the sum. */
static void find_taps(const filter *f, double position, double narrowing, int64_t size, int64_t taps, int64_t *indices,
                      double *weights) {
    const int64_t first = (int64_t)floor(position) - (taps / 2 - 1);
    double total = 0;
    for (int64_t k = 0; k < taps; k++) {
        const bool is_outside = first + k < 0 || first + k >= size;
        total += weights[k] =
            is_outside && f->excludes_outside ? 0 : weight_at(f, ((double)(first + k) - position) * narrowing);
        indices[k] = tc_clamp(weights[k] != 0 ? first + k : llround(position), 0, size - 1);
    }
    for (int64_t k = 0; k < taps; k++) weights[k] /= total;
}

static tc_status resize_axis(tc_expansion *x, const filter *f, const tc_node *plain, int axis, tc_value **value,
                             tc_error *err) {
    const tc_shape *shape = &plain->outputs[0]->shape;
    const int64_t size = x->in[0]->shape.dim[axis], count = shape->dim[axis];
    const double scale = tc_resize_scale(plain, axis), narrowing = f->antialiases ? fmin(scale, 1) : 1;
    if (scale == 1) return TIERCEL_OK;
    const int64_t taps = 2 * (int64_t)ceil((f->cubic ? 2 : 1) / narrowing);
    if (taps * count > INT32_MAX / 8) return tc_fail(err, TIERCEL_UNSUPPORTED, "its filter has too many taps");
    int64_t *indices = TC_NEW(&x->c.graph->constants, int64_t, count * taps);
    double *weights = TC_NEW(&x->c.graph->constants, double, count *taps);
    if (!indices || !weights) return tc_out_of_memory(err);
    for (int64_t i = 0; i < count; i++)
        find_taps(f, tc_resize_position(plain, axis, i), narrowing, size, taps, indices + i * taps, weights + i * taps);

    const tc_shape table = {shape->rank - axis + 1, {count, taps, 1, 1, 1, 1, 1, 1}};
    tc_value *neighbours =
        OP_WITH(GATHER, ALONG(axis), *value, tc_compose_constant(&x->c, TC_I64, TC_SHAPE(count, taps), indices));
    tc_value *shares =
        tc_as_type(x, tc_compose_constant(&x->c, TC_F64, table, weights), tc_working_type(x->in[0]->dtype));
    *value = OP_WITH(REDUCE_SUM, TC_ATTRS(TC_INT_ATTR("keepdims", 0)), OP(MUL, neighbours, shares), INTEGERS(axis + 1));
    return TIERCEL_OK;
}

/* The sizes and positions are those of the same node in its default mode, which is inferred and never added. */
static tc_status resize(tc_expansion *x, tc_error *err) {
    const filter f = filter_of(&x->attrs);
    tc_node_spec spec = *x->attrs.spec;
    tc_attr others[MOST_ATTRIBUTES];
    int count = 0;
    for (int i = 0; i < spec.attr_count && count < MOST_ATTRIBUTES; i++) {
        if (strcmp(spec.attrs[i].name, "mode") != 0) others[count++] = spec.attrs[i];
    }
    spec.op = tc_op_get(TC_OP_RESIZE), spec.attrs = others, spec.attr_count = count;
    tc_node plain;
    tc_value result = {0};
    TC_TRY(tc_check_dtype(x->in[0], TC_FLOATS, err));
    TC_TRY(tc_check_rank(x->in[0], 1, TC_MAX_RANK - 1, err));
    TC_TRY(tc_graph_prepare_node(x->c.graph, &spec, &plain, err));
    plain.outputs = (tc_value *[]){&result};
    TC_TRY(plain.op->infer(&plain, err));
    if (!tc_shape_is_valid(&result.shape) || !tc_shape_count(&result.shape))
        return tc_fail(err, TIERCEL_UNSUPPORTED, "its result would be empty, or far too large");

    tc_value *value = tc_as_type(x, x->in[0], tc_working_type(x->in[0]->dtype));
    for (int axis = 0; axis < result.shape.rank; axis++) TC_TRY(resize_axis(x, &f, &plain, axis, &value, err));
    return tc_expand_to(x, tc_as_type(x, value, x->in[0]->dtype));
}

const tc_composite tc_resize_composites[] = {
    {TC_COMPOSITE("Resize", 1, 4, .static_inputs = TC_STATIC(2) | TC_STATIC(3), .attributes = TC_RESIZE_ATTRIBUTES),
     resize, .applies = is_wide},
    {{0}},
};
