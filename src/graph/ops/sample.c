/* Sampling between elements: Resize and GridSample, nearest or linear. */
#include "graph/ops/family.h"

/* The corners around a point, built up one axis at a time. */
typedef struct {
    int count;
    struct {
        int64_t at;
        double weight;
    } corner[1 << (TC_MAX_RANK - 1)];
} corners;

static void start_corners(corners *c) {
    c->count = 1;
    c->corner[0].at = 0;
    c->corner[0].weight = 1;
}

/* A neighbour of weight 0 is left out: it may lie outside the tensor, or be infinite. */
static void add_axis(corners *c, int64_t low, double low_weight, int64_t high, double high_weight) {
    const int count = c->count;
    for (int i = 0; i < count; i++) {
        if (low_weight != 0 && high_weight != 0) {
            c->corner[c->count].at = c->corner[i].at + high;
            c->corner[c->count++].weight = c->corner[i].weight * high_weight;
        }
        c->corner[i].at += low_weight != 0 ? low : high;
        c->corner[i].weight *= low_weight != 0 ? low_weight : high_weight;
    }
    if (low_weight == 0 && high_weight == 0) c->count = 0;
}

static double blend(const corners *c, const tc_tensor *x, int64_t origin) {
    double sum = 0;
    for (int i = 0; i < c->count; i++) sum += c->corner[i].weight * tc_real_at(x, origin + c->corner[i].at);
    return sum;
}

/* ---- Resize */

enum { RESIZE_INPUT, RESIZE_ROI, RESIZE_SCALES, RESIZE_SIZES };

typedef struct {
    bool linear;
    enum { HALF_PIXEL, HALF_PIXEL_SYMMETRIC, PYTORCH_HALF_PIXEL, ALIGN_CORNERS, ASYMMETRIC, TF_HALF_PIXEL } mapping;
    enum { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL } rounding;
    enum { STRETCH, NOT_LARGER, NOT_SMALLER } aspect;
    tc_ints axes;
    /* Each scale is kept as a fraction, so that a position that should be whole comes out whole. */
    struct fraction {
        double over, under;
    } scale[TC_MAX_RANK];
} resize_params;

/* The other attributes concern cropping, which is refused, and the wider filters of graph/composites/resize.c. */
static tc_status parse_resize(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    resize_params *p = params;
    p->linear = tc_attr_choice(&attrs, "mode", "nearest linear");
    p->mapping = tc_attr_choice(
        &attrs, "coordinate_transformation_mode",
        "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric tf_half_pixel_for_nn");
    p->rounding = tc_attr_choice(&attrs, "nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil");
    p->aspect = tc_attr_choice(&attrs, "keep_aspect_ratio_policy", "stretch not_larger not_smaller");
    p->axes = tc_attr_ints(&attrs, "axes", -TC_MAX_RANK);
    return attrs.status;
}

static tc_status set_size(tc_shape *shape, int64_t axis, double size, tc_error *err) {
    if (!(size >= 0 && size <= (double)TC_MAX_ELEMENTS) || (size >= 1 && !shape->dim[axis])) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "cannot resize axis %d from %" PRId64 " to %g", (int)axis,
                       shape->dim[axis], size);
    }
    shape->dim[axis] = (int64_t)size;
    return TIERCEL_OK;
}

static tc_status resize_by_scales(resize_params *p, const tc_value *scales, tc_shape *shape, tc_error *err) {
    TC_TRY(tc_check_dtype(scales, TC_ONLY(TC_F32), err));
    for (int i = 0; i < p->axes.count; i++) {
        const int64_t axis = p->axes.at[i];
        const float scale = ((const float *)scales->constant)[i];
        p->scale[axis].over = scale;
        TC_TRY(set_size(shape, axis, (float)shape->dim[axis] * scale, err)); /* In float32, 10 * 0.7 is 7. */
    }
    return TIERCEL_OK;
}

static tc_status resize_to_sizes(resize_params *p, const tc_value *sizes, tc_shape *shape, tc_error *err) {
    TC_TRY(tc_check_dtype(sizes, TC_INDICES, err));
    const tc_tensor wanted = tc_static_tensor(sizes);
    struct fraction common = {0};
    for (int i = 0; i < p->axes.count; i++) {
        const struct fraction own = {tc_real_at(&wanted, i), (double)shape->dim[p->axes.at[i]]};
        p->scale[p->axes.at[i]] = own;
        if (!i || (own.over * common.under < common.over * own.under) == (p->aspect == NOT_LARGER)) common = own;
    }
    for (int i = 0; i < p->axes.count; i++) {
        const int64_t axis = p->axes.at[i];
        double size = p->scale[axis].over;
        if (p->aspect != STRETCH) {
            p->scale[axis] = common;
            size = round((double)shape->dim[axis] * common.over / common.under);
        }
        TC_TRY(set_size(shape, axis, size, err));
    }
    return TIERCEL_OK;
}

static tc_status infer_resize(tc_node *node, tc_error *err) {
    resize_params *p = node->params;
    const tc_value *x = node->inputs[RESIZE_INPUT], *scales = node->inputs[RESIZE_SCALES],
                   *sizes = node->inputs[RESIZE_SIZES];
    tc_shape shape = x->shape;
    unsigned resized;
    TC_TRY(tc_check_dtype(x, p->linear ? TC_FLOATS : TC_ANY_DTYPE, err));
    TC_TRY(tc_check_rank(x, 1, TC_MAX_RANK, err));
    if (!p->axes.count) p->axes = tc_first_axes(shape.rank);
    TC_TRY(tc_resolve_axes(&p->axes, shape.rank, &resized, err));
    for (int axis = 0; axis < shape.rank; axis++) p->scale[axis] = (struct fraction){1, 1};

    if (!scales == !sizes) return tc_fail(err, TIERCEL_BAD_MODEL, "needs either scales or sizes");
    TC_TRY(tc_check_shape(scales ? scales : sizes, TC_SHAPE(p->axes.count), err));
    TC_TRY(scales ? resize_by_scales(p, scales, &shape, err) : resize_to_sizes(p, sizes, &shape, err));
    return tc_yield(node, x->dtype, shape);
}

static double source_position(const resize_params *p, struct fraction scale, double in, double out, double index) {
    const double centred = (index + 0.5) * scale.under / scale.over - 0.5;
    const double exact_out = in * scale.over / scale.under; /* before it was made whole */
    switch (p->mapping) {
    case HALF_PIXEL_SYMMETRIC: return centred + in / 2 * (1 - out / exact_out);
    case PYTORCH_HALF_PIXEL: return out > 1 ? centred : 0;
    case ALIGN_CORNERS: return out > 1 ? index * (in - 1) / (out - 1) : 0;
    case ASYMMETRIC: return index * scale.under / scale.over;
    case TF_HALF_PIXEL: return scale.over == scale.under ? index : centred + 0.5;
    default: return centred;
    }
}

static double nearest_position(const resize_params *p, double x) {
    switch (p->rounding) {
    case PREFER_CEIL: return floor(x + 0.5);
    case FLOOR: return floor(x);
    case CEIL: return ceil(x);
    default: return ceil(x - 0.5);
    }
}

double tc_resize_position(const tc_node *resize, int axis, int64_t index) {
    const resize_params *p = resize->params;
    return source_position(p, p->scale[axis], (double)resize->inputs[RESIZE_INPUT]->shape.dim[axis],
                           (double)resize->outputs[0]->shape.dim[axis], (double)index);
}

double tc_resize_scale(const tc_node *resize, int axis) {
    const struct fraction scale = ((const resize_params *)resize->params)->scale[axis];
    return scale.over / scale.under;
}

tc_resize_tap tc_resize_tap_at(const tc_node *resize, int axis, int64_t index) {
    const resize_params *p = resize->params;
    const double last = (double)resize->inputs[RESIZE_INPUT]->shape.dim[axis] - 1;
    const double exact = fmin(fmax(tc_resize_position(resize, axis, index), 0), last);
    const double x = p->linear ? exact : nearest_position(p, exact);
    return (tc_resize_tap){(int64_t)x, (int64_t)ceil(x), (float)(x - floor(x))};
}

void tc_resize_copy_spatial_taps(tc_node *resize, const tc_node *model) {
    resize_params *p = memcpy(resize->params, model->params, sizeof *p);
    p->scale[0] = p->scale[1] = (struct fraction){1, 1};
}

/* Columns `first` onwards of every row. Their taps are the same in each, so they are found once. */
static void resize_columns(const tc_node *node, const tc_tensor *in, const tc_tensor *out, int64_t first) {
    const bool linear = ((const resize_params *)node->params)->linear;
    const int last = out->shape.rank - 1;
    const int64_t width = out->shape.dim[last], count = tc_min(TC_SUMS, width - first);
    tc_resize_tap columns[TC_SUMS];
    for (int64_t i = 0; i < count; i++) columns[i] = tc_resize_tap_at(node, last, first + i);

    int64_t index[TC_MAX_RANK] = {0}, at = first;
    corners rows;
    do {
        start_corners(&rows);
        for (int axis = 0; axis < last; axis++) {
            const tc_resize_tap tap = tc_resize_tap_at(node, axis, index[axis]);
            const int64_t stride = tc_stride(&in->shape, axis);
            add_axis(&rows, tap.low * stride, 1.0 - tap.weight, tap.high * stride, tap.weight);
        }
        for (int64_t i = 0; i < count; i++) {
            const tc_resize_tap tap = columns[i];
            if (linear) {
                const double low = (1.0 - tap.weight) * blend(&rows, in, tap.low);
                tc_set_real(out, at + i, tap.weight != 0 ? low + tap.weight * blend(&rows, in, tap.high) : low);
            } else {
                tc_copy_run(out, at + i, in, rows.corner[0].at + tap.low, 0, 1);
            }
        }
        at += width;
    } while (tc_index_next(index, &out->shape, last));
}

tc_status tc_resize_reference(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    for (int64_t first = 0; first < out->shape.dim[out->shape.rank - 1]; first += TC_SUMS)
        resize_columns(node, in, out, first);
    return TIERCEL_OK;
}

/* ---- GridSample */

static tc_status parse_grid_sample(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    tc_grid_sample_params *p = params;
    p->nearest = tc_attr_choice(&attrs, "mode", "linear nearest bilinear") == 1;
    p->padding = tc_attr_choice(&attrs, "padding_mode", "zeros border reflection");
    p->align_corners = tc_attr_flag(&attrs, "align_corners", false);
    return attrs.status;
}

static tc_status infer_grid_sample(tc_node *node, tc_error *err) {
    const tc_value *x = node->inputs[0], *grid = node->inputs[1];
    const int rank = x->shape.rank;
    for (int i = 0; i < 2; i++) TC_TRY(tc_check_dtype(node->inputs[i], TC_FLOATS, err));
    TC_TRY(tc_check_rank(x, 3, TC_MAX_RANK, err));
    TC_TRY(tc_check_rank(grid, rank, rank, err));
    if (!tc_stride(&x->shape, 1)) return tc_fail(err, TIERCEL_BAD_MODEL, "input '%s' is empty", x->name);

    tc_shape points = grid->shape, shape = x->shape;
    points.dim[0] = shape.dim[0];
    points.dim[rank - 1] = rank - 2;
    TC_TRY(tc_check_shape(grid, points, err));
    for (int axis = 2; axis < rank; axis++) shape.dim[axis] = points.dim[axis - 1];
    return tc_yield(node, x->dtype, shape);
}

double tc_grid_position(const tc_grid_sample_params *p, double normalized, int64_t size) {
    const double last = (double)size - 1, low = p->align_corners ? 0 : -0.5, span = last + !p->align_corners;
    double x = (normalized + 1) / 2 * span;
    if (p->padding == TC_GRID_REFLECTION) x = span - fabs(fmod(fabs(x), 2 * span) - span);
    const double margin = p->padding == TC_GRID_ZEROS;
    x = fmin(fmax(low + x, -margin), last + margin);
    return p->nearest ? rint(x) : x;
}

static void find_corners(const tc_grid_sample_params *p, const tc_tensor *in, int64_t point, corners *c) {
    const tc_shape *shape = &in[0].shape;
    start_corners(c);
    for (int axis = shape->rank - 1; axis >= 2; axis--) { /* A point names its innermost axis first. */
        const int64_t size = shape->dim[axis], stride = tc_stride(shape, axis);
        const double x =
            tc_grid_position(p, tc_real_at(&in[1], point * (shape->rank - 2) + shape->rank - 1 - axis), size);
        const double weight = x - floor(x);
        const int64_t low = (int64_t)floor(x), high = low + 1;
        add_axis(c, low * stride, low >= 0 && low < size ? 1 - weight : 0, high * stride, high < size ? weight : 0);
    }
}

static tc_status grid_sample(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const int64_t channels = out->shape.dim[1], plane = tc_stride(&in->shape, 1), points = tc_stride(&out->shape, 1);
    corners around;
    for (int64_t image = 0; image < out->shape.dim[0]; image++) {
        for (int64_t point = 0; point < points; point++) {
            find_corners(node->params, in, image * points + point, &around);
            for (int64_t c = image * channels; c < (image + 1) * channels; c++) {
                tc_set_real(out, c * points + point, blend(&around, in, c * plane));
            }
        }
    }
    return TIERCEL_OK;
}

const tc_op tc_sample_ops[] = {
    {TC_OP_RESIZE, "Resize", TC_INPUTS(1, 4), .static_inputs = TC_STATIC(RESIZE_SCALES) | TC_STATIC(RESIZE_SIZES),
     TC_DEFINED_BY(infer_resize, tc_resize_reference), TC_PARAMS(resize_params, parse_resize, TC_RESIZE_ATTRIBUTES)},
    {TC_OP_GRID_SAMPLE, "GridSample", TC_INPUTS(2, 2), TC_DEFINED_BY(infer_grid_sample, grid_sample),
     TC_PARAMS(tc_grid_sample_params, parse_grid_sample, "align_corners mode padding_mode")},
    {0},
};
