/* The neck: three sizes of map from the backbone's tokens. The checkpoint's fourth feeds nothing. */
#include "models/sam3/parts.h"

enum { CHILDREN = 4 }; /* of a cell, when a map's side is doubled */

/* A transposed 2x2 convolution at stride 2 is one product, whose columns are a cell's four children. What follows it
 * is `then`, which is multiplied into it at load, unless it is NULL. */
static tc_value *divide_cells(tc_sam3_scope scope, tc_value *cells, int64_t outputs, const tc_sam3_affine *then) {
    tc_composer *c = scope.c;
    const int64_t inputs = tc_sam3_width_of(cells);
    tc_value *weights = tc_sam3_weight(scope, "weight", TC_SHAPE(inputs, outputs, 2, 2));
    tc_sam3_affine layer = {tc_compose_transpose(c, weights, TC_SHAPE(2, 3, 1, 0))};
    layer.bias = tc_sam3_weight(scope, "bias", TC_SHAPE(outputs));
    if (then) layer = tc_sam3_then(c, layer, *then);
    tc_value *bias = TC_APPLY(c, TC_OP_TILE, layer.bias, TC_INTEGERS(c, CHILDREN));
    return tc_sam3_product(c, cells, tc_compose_reshape(c, layer.weights, TC_SHAPE(-1, inputs)), bias);
}

/* From each cell's descendants side by side, to rows of the finer grid. */
static tc_value *interleave(tc_composer *c, tc_value *cells, int grid, int doublings) {
    tc_shape shape = {2 * doublings + 3, {grid, grid}}, order = shape;
    for (int level = 0; level <= doublings; level++) {
        for (int axis = 0; axis < 2; axis++) {
            if (level) shape.dim[2 * level + axis] = 2;
            order.dim[axis * (doublings + 1) + level] = 2 * level + axis;
        }
    }
    shape.dim[shape.rank - 1] = -1;
    order.dim[order.rank - 1] = order.rank - 1;
    return tc_compose_transpose(c, tc_compose_reshape(c, cells, shape), order);
}

tc_value *tc_sam3_double_grid(tc_sam3_scope scope, tc_value *cells, int side, int64_t width) {
    tc_value *children = divide_cells(scope, cells, width, NULL);
    return tc_compose_reshape(scope.c, interleave(scope.c, children, side, 1), TC_SHAPE(-1, width));
}

/* All of a level but its last convolution. */
static tc_value *branch(tc_sam3_scope level, tc_value *x, int doublings) {
    tc_composer *c = level.c;
    const tc_sam3_config *config = level.config;
    const int width = config->vit.width, side = config->grid << doublings;
    const tc_sam3_affine projection =
        tc_sam3_read_1x1(tc_sam3_in(level, "proj1"), config->fusion.width, width >> doublings);
    for (int i = 1; i <= doublings; i++) {
        x = divide_cells(tc_sam3_in(level, "scale_layers.%d", 2 * i - 2), x, width >> i,
                         i == doublings ? &projection : NULL);
        if (i < doublings) x = tc_compose_reshape(c, TC_APPLY(c, TC_OP_GELU, x), TC_SHAPE(-1, width >> i));
    }
    x = doublings ? interleave(c, x, config->grid, doublings) : tc_sam3_apply(c, projection, x);
    return tc_compose_map(c, x, side, side);
}

tc_value *tc_sam3_neck_level(tc_sam3_scope neck, tc_value *backbone, int doublings, const tc_sam3_affine *then) {
    tc_composer *c = neck.c;
    const tc_sam3_scope level = tc_sam3_in(neck, "fpn_layers.%d", 2 - doublings), last = tc_sam3_in(level, "proj2");
    tc_value *map = branch(level, backbone, doublings);
    if (!then) return tc_sam3_conv_3x3(last, map);

    const int64_t width = neck.config->fusion.width;
    tc_value *weights = tc_sam3_weight(last, "weight", TC_SHAPE(width, width, 3, 3));
    tc_sam3_affine layer = {tc_compose_reshape(c, weights, TC_SHAPE(width, -1))};
    layer.bias = tc_sam3_weight(last, "bias", TC_SHAPE(width));
    layer = tc_sam3_then(c, layer, *then);
    weights = tc_compose_reshape(c, layer.weights, TC_SHAPE(-1, width, 3, 3));
    return TC_APPLY_WITH(c, TC_ATTRS(TC_INTS_ATTR("pads", 1, 1, 1, 1)), TC_OP_CONV, map, weights, layer.bias);
}

tc_sam3_features tc_sam3_neck(tc_sam3_scope root, tc_value *backbone) {
    const tc_sam3_scope neck = tc_sam3_in(root, "vision_encoder.neck");
    tc_sam3_features features = {.tokens = tc_compose_cells(root.c, tc_sam3_neck_level(neck, backbone, 0, NULL))};
    for (int i = 0; i < 2; i++) features.finer[i] = tc_sam3_neck_level(neck, backbone, i + 1, NULL);
    features.positions = tc_sam3_grid_sines(root, root.config->fusion.width);
    return features;
}
