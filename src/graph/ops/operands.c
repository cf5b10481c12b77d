#include "graph/ops/operands.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "graph/ops/element.h"

tc_status tc_check_dtype(const tc_value *value, unsigned allowed, tc_error *err) {
    if (!value || allowed & TC_ONLY(value->dtype)) return TIERCEL_OK;
    if (allowed & (allowed - 1)) {
        return tc_fail(err, TIERCEL_UNSUPPORTED, "input '%s' is %s, which is not supported here", value->name,
                       tc_dtype_name(value->dtype));
    }
    return tc_fail(err, TIERCEL_BAD_MODEL, "input '%s' is %s, and must be %s", value->name, tc_dtype_name(value->dtype),
                   tc_dtype_name(__builtin_ctz(allowed)));
}

tc_status tc_check_rank(const tc_value *value, int least, int most, tc_error *err) {
    if (!value || (value->shape.rank >= least && value->shape.rank <= most)) return TIERCEL_OK;
    const bool too_few = value->shape.rank < least;
    return tc_fail(err, TIERCEL_BAD_MODEL, "input '%s' is %s, and must have at %s %d axes", value->name,
                   tc_shape_text(&value->shape).text, too_few ? "least" : "most", too_few ? least : most);
}

tc_status tc_check_shape(const tc_value *value, tc_shape shape, tc_error *err) {
    if (!value || tc_shape_equal(&value->shape, &shape)) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_MODEL, "input '%s' is %s, and must be %s", value->name,
                   tc_shape_text(&value->shape).text, tc_shape_text(&shape).text);
}

tc_status tc_check_scalar(const tc_value *value, unsigned allowed, tc_error *err) {
    if (!value || tc_shape_count(&value->shape) == 1) return tc_check_dtype(value, allowed, err);
    return tc_fail(err, TIERCEL_BAD_MODEL, "input '%s' is %s, and must be one number", value->name,
                   tc_shape_text(&value->shape).text);
}

tc_status tc_check_stretches(const tc_value *value, const tc_shape *shape, tc_error *err) {
    if (!value) return TIERCEL_OK;
    tc_shape both = *shape;
    TC_TRY(tc_broadcast(&both, &value->shape, err));
    if (tc_shape_equal(&both, shape)) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_MODEL, "input '%s' is %s, which does not broadcast to %s", value->name,
                   tc_shape_text(&value->shape).text, tc_shape_text(shape).text);
}

tc_status tc_check_inputs_alike(const tc_node *node, unsigned allowed, tc_error *err) {
    for (int i = 0; i < node->input_count; i++) {
        TC_TRY(tc_check_dtype(node->inputs[i], i ? TC_ONLY(node->inputs[0]->dtype) : allowed, err));
    }
    return TIERCEL_OK;
}

tc_status tc_broadcast(tc_shape *shape, const tc_shape *other, tc_error *err) {
    tc_shape both = {.rank = (int)tc_max(shape->rank, other->rank)};
    for (int back = 1; back <= both.rank; back++) {
        const int64_t a = back <= shape->rank ? shape->dim[shape->rank - back] : 1;
        const int64_t b = back <= other->rank ? other->dim[other->rank - back] : 1;
        if (a != b && a != 1 && b != 1) {
            return tc_fail(err, TIERCEL_BAD_MODEL, "shapes %s and %s do not broadcast", tc_shape_text(shape).text,
                           tc_shape_text(other).text);
        }
        both.dim[both.rank - back] = a == 1 ? b : a;
    }
    *shape = both;
    return TIERCEL_OK;
}

static tc_status check_axis(int64_t axis, int rank, tc_error *err) {
    if (axis >= -rank && axis < rank) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_MODEL, "axis %" PRId64 " is out of range for %d axes", axis, rank);
}

tc_status tc_resolve_axis(int *axis, int rank, tc_error *err) {
    TC_TRY(check_axis(*axis, rank, err));
    if (*axis < 0) *axis += rank;
    return TIERCEL_OK;
}

tc_status tc_resolve_axes(tc_ints *axes, int rank, unsigned *set, tc_error *err) {
    *set = 0;
    for (int i = 0; i < axes->count; i++) {
        TC_TRY(check_axis(axes->at[i], rank, err));
        if (axes->at[i] < 0) axes->at[i] += rank;
        if (*set >> axes->at[i] & 1) return tc_fail(err, TIERCEL_BAD_MODEL, "axis %d is named twice", (int)axes->at[i]);
        *set |= 1U << axes->at[i];
    }
    return TIERCEL_OK;
}

tc_ints tc_first_axes(int count) {
    tc_ints axes = {count};
    for (int i = 0; i < count; i++) axes.at[i] = i;
    return axes;
}

tc_status tc_static_ints(const tc_value *value, tc_ints *ints, tc_error *err) {
    if (!value) return TIERCEL_OK;
    const int64_t count = tc_shape_count(&value->shape);
    if (count) TC_TRY(tc_check_dtype(value, TC_INDICES, err));
    if (count > TC_COUNT(ints->at)) {
        return tc_fail(err, TIERCEL_UNSUPPORTED, "input '%s' has %" PRId64 " entries, which is too many", value->name,
                       count);
    }
    const tc_tensor tensor = tc_static_tensor(value);
    *ints = (tc_ints){(int)count};
    for (int i = 0; i < count; i++) ints->at[i] = (int64_t)tc_integer_at(&tensor, i);
    return TIERCEL_OK;
}

tc_status tc_static_shape(const tc_value *value, tc_shape *shape, tc_error *err) {
    tc_ints sizes = {0};
    TC_TRY(tc_static_ints(value, &sizes, err));
    *shape = (tc_shape){0};
    for (int i = 0; i < sizes.count; i++) TC_TRY(tc_append_axis(shape, sizes.at[i], err));
    return TIERCEL_OK;
}

tc_status tc_append_axis(tc_shape *shape, int64_t size, tc_error *err) {
    if (shape->rank == TC_MAX_RANK) {
        return tc_fail(err, TIERCEL_UNSUPPORTED, "a tensor may have at most %d axes", TC_MAX_RANK);
    }
    shape->dim[shape->rank++] = size;
    return TIERCEL_OK;
}

tc_status tc_append_axes(tc_shape *shape, const tc_shape *from, int first_axis, int end_axis, tc_error *err) {
    for (int axis = first_axis; axis < end_axis; axis++) TC_TRY(tc_append_axis(shape, from->dim[axis], err));
    return TIERCEL_OK;
}
