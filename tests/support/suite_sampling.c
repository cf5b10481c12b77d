/* Pools, resizing and grids. */
#include "support/suite_parts.h"

void draw_pools(sketch *s) {
    const bool wide = !pick(s, 0, 4);
    const int64_t kh = wide ? pick(s, 8, 10) : pick(s, 1, 7), kw = wide ? pick(s, 8, 10) : pick(s, 2, 7);
    tc_value *x = input_map(s, TC_SHAPE(pick(s, 1, 2), pick(s, 1, 40), 2 * kh + pick(s, 0, 6), kw + pick(s, 0, 6)));
    const int64_t gap = pick(s, 1, 2), rounds_up = pick(s, 0, 1);
    const tc_attr attrs[] = {
        TC_INTS_ATTR("kernel_shape", kh, kw),
        TC_INTS_ATTR("strides", pick(s, 1, 3), pick(s, 1, 2)),
        TC_INTS_ATTR("dilations", gap, 1),
        TC_INTS_ATTR("pads", kh / 2, pick(s, 0, 1), pick(s, 0, (int)kh - 1), kw / 2),
        TC_INT_ATTR("ceil_mode", rounds_up),
        TC_INT_ATTR("count_include_pad", gap > 1 && rounds_up ? 0 : pick(s, 0, 1)), /* All three may be refused. */
    };
    output_map(s, add_node(s, &(tc_node_spec){TC_NODE(TC_OP_MAX_POOL, "max", x), .attrs = attrs, .attr_count = 5}));
    output_map(
        s, add_node(s, &(tc_node_spec){TC_NODE(TC_OP_AVERAGE_POOL, "average", x), .attrs = attrs, .attr_count = 6}));
    output_map(s, APPLY(s, TC_OP_GLOBAL_AVERAGE_POOL, x));
}

void draw_resizes(sketch *s) {
    const char *const mappings[] = {"half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel"};
    tc_value *x = input_map(s, map_shape(s, 40));
    tc_value *sizes = INTEGERS(s, x->shape.dim[0], x->shape.dim[1], pick(s, 1, 30), pick(s, 1, 30));
    const tc_node_spec spec = {TC_NODE(TC_OP_RESIZE, "resize", x, NULL, NULL, sizes),
                               TC_ATTRS(TC_TEXT_ATTR("mode", pick(s, 0, 2) ? "linear" : "nearest"),
                                        TC_TEXT_ATTR("coordinate_transformation_mode", mappings[pick(s, 0, 3)]))};
    output_map(s, add_node(s, &spec));
}

void draw_odd_pools(sketch *s) {
    const int rank = pick(s, 0, 1) ? 1 : 3;
    tc_shape shape = any_shape(s, rank + 2, 3);
    int64_t sizes[3], strides[3], pads[6];
    for (int axis = 0; axis < rank; axis++) {
        shape.dim[2 + axis] = pick(s, 3, 7);
        sizes[axis] = pick(s, 2, 3);
        strides[axis] = pick(s, 1, 2);
        pads[axis] = pick(s, 0, 1);
        pads[rank + axis] = pick(s, 0, 1);
    }
    const tc_attr attrs[] = {{"kernel_shape", TC_ATTR_INTS, rank, .ints = sizes},
                             {"strides", TC_ATTR_INTS, rank, .ints = strides},
                             {"pads", TC_ATTR_INTS, 2 * rank, .ints = pads},
                             TC_INT_ATTR("ceil_mode", pick(s, 0, 1)),
                             TC_INT_ATTR("count_include_pad", pick(s, 0, 1))};
    tc_value *x = whole_numbers(s, any_float_type(s), shape, -9, 9),
             *ranked = pick(s, 0, 1) ? x : cast(s, x, pick(s, 0, 1) ? TC_I8 : TC_U8);
    output_any(s,
               add_node(s, &(tc_node_spec){TC_NODE(TC_OP_MAX_POOL, "max", ranked), .attrs = attrs, .attr_count = 4}));
    output_any(
        s, add_node(s, &(tc_node_spec){TC_NODE(TC_OP_AVERAGE_POOL, "average", x), .attrs = attrs, .attr_count = 5}));
}

void draw_odd_resizes(sketch *s) {
    const bool linear = pick(s, 0, 1);
    const tc_dtype dtype = !linear ? any_number_type(s) : pick(s, 0, 2) ? TC_F32 : TC_F64;
    const tc_shape from = any_shape(s, pick(s, 1, 5), 5), to = any_shape(s, from.rank, 7);
    output_any(s, APPLY_WITH(s, TC_OP_RESIZE, TC_ATTRS(TC_TEXT_ATTR("mode", linear ? "linear" : "nearest")),
                             whole_numbers(s, dtype, from, -9, 9), NULL, NULL,
                             constant_of(s, TC_I64, TC_SHAPE(to.rank), to.dim)));
}

void draw_grid_samples(sketch *s) {
    const char *const paddings[] = {"zeros", "border", "reflection"};
    const int rank = pick(s, 0, 2) ? 4 : pick(s, 3, 5);
    tc_shape shape = any_shape(s, rank, 5), points = any_shape(s, rank, 5);
    shape.dim[1] = pick(s, 0, 1) ? 16 : pick(s, 1, 20);
    points.dim[0] = shape.dim[0];
    points.dim[rank - 1] = rank - 2;
    tc_value *x = whole_numbers(s, pick(s, 0, 4) ? TC_F32 : TC_F64, shape, -9, 9);
    tc_value *grid = APPLY(s, TC_OP_MUL, input(s, points), scalar(s, 2));
    output_any(s, APPLY_WITH(s, TC_OP_GRID_SAMPLE,
                             TC_ATTRS(TC_TEXT_ATTR("mode", pick(s, 0, 2) ? "linear" : "nearest"),
                                      TC_TEXT_ATTR("padding_mode", PICK_FROM(s, paddings)),
                                      TC_INT_ATTR("align_corners", pick(s, 0, 1))),
                             x, grid));
}
