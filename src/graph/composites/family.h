/* What composites are written with, and the families' tables. Each ends in a row with no name. */
#pragma once

#include "graph/composite.h"
#include "graph/ops/family.h"

extern const tc_composite tc_legacy_composites[], tc_layer_composites[], tc_transformer_composites[],
    tc_einsum_composites[], tc_resize_composites[], tc_quantized_composites[], tc_detection_composites[];

#define TC_COMPOSITE(name, least, most, ...) .op = {TC_OP_COMPOSITE, name, TC_INPUTS(least, most), __VA_ARGS__}

/* These take the expansion as `x`. */
#define OP(code, ...) TC_APPLY(&x->c, TC_OP_##code, __VA_ARGS__)
#define OP_WITH(code, attributes, ...)                                                                                 \
    tc_compose(&x->c, &(tc_node_spec){TC_NODE(TC_OP_##code, x->c.name, __VA_ARGS__), attributes})
#define ALONG(axis) TC_ATTRS(TC_INT_ATTR("axis", axis))
#define INTEGERS(...) TC_INTEGERS(&x->c, __VA_ARGS__)
#define RESHAPED(value, ...) tc_compose_reshape(&x->c, value, TC_SHAPE(__VA_ARGS__))
#define TRANSPOSED(value, ...) tc_compose_transpose(&x->c, value, TC_SHAPE(__VA_ARGS__))

/* The last step of most expansions. */
static inline tc_status tc_expand_to(const tc_expansion *x, tc_value *result) {
    x->out[0] = result;
    return TIERCEL_OK;
}

/* A value that has the type already is given back. */
static inline tc_value *tc_as_type(tc_expansion *x, tc_value *value, tc_dtype dtype) {
    return value && value->dtype == dtype ? value : tc_compose_cast(&x->c, value, dtype);
}

static inline tc_value *tc_number(tc_expansion *x, tc_dtype dtype, double number) {
    return tc_as_type(x, tc_compose_constant(&x->c, TC_F64, (tc_shape){0}, &number), dtype);
}

/* The int64 numbers from 0 to `count` - 1 along one axis, with `trailing` axes of size 1 after it. */
static inline tc_value *tc_counting(tc_expansion *x, int64_t count, int trailing) {
    const tc_shape shape = {trailing + 1, {count, 1, 1, 1, 1, 1, 1, 1}};
    return tc_compose_reshape(&x->c, OP(RANGE, INTEGERS(0), INTEGERS(count), INTEGERS(1)), shape);
}

/* Sums of 16-bit floats are taken in float32. */
static inline tc_dtype tc_working_type(tc_dtype dtype) { return dtype == TC_F64 ? TC_F64 : TC_F32; }
