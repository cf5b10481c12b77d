/* Operators that only move elements. */
#include "support/suite_parts.h"

void draw_movement(sketch *s) {
    tc_value *x = input_map(s, map_shape(s, 20));
    output(s, shuffle_axes(s, x));
    output(s, concat(s, pick(s, 0, 3), x, pick(s, 0, 1) ? x : either(s, x->shape)));
    tc_value *whole =
        add_node(s, &(tc_node_spec){TC_NODE(TC_OP_CAST, "cast", APPLY(s, TC_OP_MUL, input(s, x->shape), scalar(s, 8))),
                                    TC_ATTRS(TC_INT_ATTR("to", pick(s, 0, 1) ? TC_I8 : TC_I64))});
    output(s, shuffle_axes(s, concat(s, pick(s, 0, 3), whole, whole)));
}

static void output_split(sketch *s, tc_value *x) {
    const int axis = pick(s, 0, 3), size = (int)x->shape.dim[axis], first = pick(s, 0, size);
    tc_value *parts[2];
    const tc_node_spec spec = {TC_NODE(TC_OP_SPLIT, "split", x, INTEGERS(s, first, size - first)), .output_count = 2,
                               TC_ATTRS(TC_INT_ATTR("axis", axis))};
    check_ok(tc_graph_add_node(s->graph, &spec, parts, &test_error));
    for (int i = 0; i < TC_COUNT(parts); i++) output_any(s, parts[i]);
}

void draw_views(sketch *s) {
    const char *const modes[] = {"constant", "reflect", "edge", "wrap"};
    const tc_dtype dtype = any_number_type(s);
    const tc_shape shape = TC_SHAPE(pick(s, 1, 2), 4 * pick(s, 1, 6), pick(s, 2, 5), pick(s, 2, 5));
    tc_value *x = whole_numbers(s, dtype, shape, -99, 99);
    output_any(s, APPLY(s, TC_OP_SLICE, x, INTEGERS(s, pick(s, 0, 2), -1), INTEGERS(s, 99, -99), INTEGERS(s, 1, 3),
                        INTEGERS(s, pick(s, 1, 2), -pick(s, 1, 2))));
    output_split(s, x);
    output_any(s, APPLY(s, TC_OP_EXPAND, x, INTEGERS(s, 3, 2, 1, 1, 1)));
    output_any(s, APPLY(s, TC_OP_TILE, x, INTEGERS(s, pick(s, 1, 2), pick(s, 1, 2), 1, 3)));
    output_any(s, APPLY_WITH(s, TC_OP_DEPTH_TO_SPACE,
                             TC_ATTRS(TC_INT_ATTR("blocksize", 2), TC_TEXT_ATTR("mode", pick(s, 0, 1) ? "DCR" : "CRD")),
                             x));
    output_any(s, APPLY_WITH(s, TC_OP_PAD, TC_ATTRS(TC_TEXT_ATTR("mode", PICK_FROM(s, modes))), x,
                             INTEGERS(s, 0, pick(s, -1, 1), pick(s, -1, 7), 2, 1, 0, 1, pick(s, -1, 7)),
                             pick(s, 0, 1) ? whole_numbers(s, dtype, (tc_shape){0}, 1, 9) : NULL));
    output_any(s, APPLY_WITH(s, TC_OP_TRILU, TC_ATTRS(TC_INT_ATTR("upper", pick(s, 0, 1))), x,
                             pick(s, 0, 2) ? whole_numbers(s, TC_I64, (tc_shape){0}, -6, 6) : NULL));
}

static tc_value *indices_into(sketch *s, tc_shape shape, int64_t size) {
    return whole_numbers(s, pick(s, 0, 1) ? TC_I32 : TC_I64, shape, (int)-size, (int)size - 1);
}

/* Of indices that pick single elements along `axis`. */
static tc_shape element_shape(sketch *s, tc_shape data, int axis, int most) {
    for (int i = 0; i < data.rank; i++) data.dim[i] = pick(s, 1, i == axis ? most : (int)data.dim[i]);
    return data;
}

static int64_t least_size(const tc_shape *shape, int first_axis, int count) {
    int64_t least = INT16_MAX;
    for (int i = 0; i < count; i++) least = tc_min(least, shape->dim[first_axis + i]);
    return least;
}

void draw_gathers(sketch *s) {
    const tc_shape shape = any_shape(s, 4, 5);
    const int axis = pick(s, 0, 3), batched = pick(s, 0, 1), length = pick(s, 1, 3);
    tc_value *x = whole_numbers(s, any_number_type(s), shape, -99, 99);
    output_any(s, APPLY_WITH(s, TC_OP_GATHER, TC_ATTRS(TC_INT_ATTR("axis", axis)), x,
                             indices_into(s, any_shape(s, pick(s, 0, 2), 4), shape.dim[axis])));
    output_any(s, APPLY_WITH(s, TC_OP_GATHER_ELEMENTS, TC_ATTRS(TC_INT_ATTR("axis", axis)), x,
                             indices_into(s, element_shape(s, shape, axis, 7), shape.dim[axis])));
    output_any(s, APPLY_WITH(s, TC_OP_GATHER_ND, TC_ATTRS(TC_INT_ATTR("batch_dims", batched)), x,
                             indices_into(s, TC_SHAPE(shape.dim[0], 3, length), least_size(&shape, batched, length))));
}

/* There are more updates than places, so many meet. */
void draw_scatters(sketch *s) {
    const char *const reductions[] = {"none", "none", "add", "max", "min", "mul"};
    const int how = pick(s, 0, TC_COUNT(reductions) - 1), most = how == TC_COUNT(reductions) - 1 ? 1 : 9;
    const int axis = pick(s, 0, 3), length = pick(s, 1, 4), tuples = pick(s, 1, 150);
    const tc_dtype dtype = any_number_type(s);
    const tc_shape shape = any_shape(s, 4, 4), picked = element_shape(s, shape, axis, 150);
    tc_shape slices = TC_SHAPE(tuples);
    for (int i = length; i < shape.rank; i++) slices.dim[slices.rank++] = shape.dim[i];
    tc_value *x = whole_numbers(s, dtype, shape, -99, 99);
    output_any(s, APPLY_WITH(s, TC_OP_SCATTER_ELEMENTS,
                             TC_ATTRS(TC_INT_ATTR("axis", axis), TC_TEXT_ATTR("reduction", reductions[how])), x,
                             indices_into(s, picked, shape.dim[axis]), whole_numbers(s, dtype, picked, -most, most)));
    output_any(s, APPLY_WITH(s, TC_OP_SCATTER_ND, TC_ATTRS(TC_TEXT_ATTR("reduction", reductions[how])), x,
                             indices_into(s, TC_SHAPE(tuples, length), least_size(&shape, 0, length)),
                             whole_numbers(s, dtype, slices, -most, most)));
}
