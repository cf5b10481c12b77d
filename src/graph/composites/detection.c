/* The operators whose results vary in size: see graph/extent.h. Their capacity is all that they could ever give. */
#include "graph/composites/family.h"

/* The value at its whole capacity, with `filler` for its padding unless that is NULL. */
static tc_value *padded(tc_expansion *x, tc_value *value, tc_value *filler) {
    if (!value || !value->extent.length) return value;
    const tc_open_extent extent = value->extent;
    tc_value *whole = OP(IDENTITY, value);
    if (whole) whole->extent = (tc_open_extent){0};
    if (!filler) return whole;
    tc_value *places = tc_counting(x, value->shape.dim[extent.axis], value->shape.rank - 1 - extent.axis);
    return OP(WHERE, OP(LESS, places, extent.length), whole, filler);
}

/* The places of the true ones among `count` flags, in order, and zeros after them. */
static tc_value *compact(tc_expansion *x, tc_value *flags, int64_t count, tc_value **length) {
    flags = RESHAPED(flags, count);
    tc_value *ones = tc_as_type(x, flags, TC_I64);
    *length = OP(REDUCE_SUM, ones, INTEGERS(0));
    tc_value *slots = OP(MUL, OP(CUM_SUM, ones, INTEGERS(0)), ones); /* Slot 0 takes those that are false. */
    tc_value *zeros = OP(EXPAND, INTEGERS(0), INTEGERS(count + 1));
    return tc_compose_slice(&x->c, OP(SCATTER_ELEMENTS, zeros, slots, tc_counting(x, count, 0)), 0, 1, count + 1);
}

/* The index along `axis` of each place in a tensor of this shape. */
static tc_value *index_along(tc_expansion *x, tc_value *places, const tc_shape *shape, int axis) {
    return OP(MOD, OP(DIV, places, INTEGERS(tc_stride(shape, axis))), INTEGERS(shape->dim[axis]));
}

static tc_status yield_indices(tc_expansion *x, tc_value **lists, int count, int open_axis, tc_value *length) {
    for (int i = 0; i < count; i++) lists[i] = OP(UNSQUEEZE, lists[i], INTEGERS(!open_axis));
    x->out[0] = tc_compose(
        &x->c, &(tc_node_spec){tc_op_get(TC_OP_CONCAT), x->c.name, .inputs = lists, count, ALONG(!open_axis)});
    if (x->out[0]) x->out[0]->extent = (tc_open_extent){length, open_axis, true};
    return TIERCEL_OK;
}

static tc_status non_zero(tc_expansion *x, tc_error *err) {
    const tc_shape *shape = &x->in[0]->shape;
    TC_TRY(tc_check_rank(x->in[0], 1, TC_MAX_RANK, err));
    tc_value *flags = padded(x, tc_as_type(x, x->in[0], TC_BOOL), tc_number(x, TC_BOOL, 0)), *length,
             *lists[TC_MAX_RANK];
    tc_value *places = compact(x, flags, tc_shape_count(shape), &length);
    TC_TRY(x->c.status);
    const bool is_known = tc_is_constant(length); /* Then it is an ordinary constant. */
    if (is_known) places = OP(SLICE, places, INTEGERS(0), length);
    for (int axis = 0; axis < shape->rank; axis++) lists[axis] = index_along(x, places, shape, axis);
    return yield_indices(x, lists, shape->rank, 1, is_known ? NULL : length);
}

static tc_status non_max_suppression(tc_expansion *x, tc_error *err) {
    enum { BOXES, SCORES, MOST, OVERLAP, LEAST };
    const tc_open_extent *of_boxes = &x->in[BOXES]->extent, *of_scores = &x->in[SCORES]->extent;
    if (of_boxes->length != of_scores->length || (of_boxes->length && (of_boxes->axis != 1 || of_scores->axis != 2)))
        return tc_fail(err, TIERCEL_UNSUPPORTED, "its boxes and scores must vary in number together");
    tc_ints most = {0};
    TC_TRY(tc_static_ints(x->in[MOST], &most, err));
    tc_value *picks = OP_WITH(SUPPRESS,
                              TC_ATTRS(TC_INT_ATTR("most", tc_clamp(most.at[0], 0, INT32_MAX)),
                                       TC_INT_ATTR("centred", tc_attr_flag(&x->attrs, "center_point_box", false))),
                              padded(x, x->in[BOXES], NULL), padded(x, x->in[SCORES], tc_number(x, TC_F32, NAN)),
                              x->in[OVERLAP] ? x->in[OVERLAP] : tc_number(x, TC_F32, 0), x->in[LEAST]);
    if (!picks) return x->c.status;
    const int64_t count = tc_shape_count(&picks->shape);
    tc_value *length, *places = compact(x, OP(GREATER_OR_EQUAL, picks, INTEGERS(0)), count, &length);
    tc_value *lists[] = {index_along(x, places, &picks->shape, 0), index_along(x, places, &picks->shape, 1),
                         OP(MAX, OP(GATHER, RESHAPED(picks, count), places), INTEGERS(0))};
    return yield_indices(x, lists, TC_COUNT(lists), 0, length);
}

const tc_composite tc_detection_composites[] = {
    {TC_COMPOSITE("NonZero", 1, 1), non_zero},
    {TC_COMPOSITE("NonMaxSuppression", 2, 5, .static_inputs = TC_STATIC(2), .attributes = "center_point_box"),
     non_max_suppression},
    {{0}},
};
