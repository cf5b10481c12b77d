/* The neck: three sizes of map from the backbone's tokens. The checkpoint's fourth feeds nothing. */
#include "models/sam3/parts.h"

enum { CHILDREN = 4 }; /* of a cell, when a map's side is doubled */

typedef struct {
    tc_value *weights, *bias;
} affine;

static affine read_1x1(tc_sam3_scope scope, int64_t inputs) {
    const int64_t width = scope.config->fusion.width;
    tc_value *weights = tc_sam3_weight(scope, "weight", TC_SHAPE(width, inputs, 1, 1));
    return (affine){tc_compose_reshape(scope.c, weights, TC_SHAPE(width, inputs)),
                    tc_sam3_weight(scope, "bias", TC_SHAPE(width))};
}

/* A transposed 2x2 convolution at stride 2 is one product, whose columns are a cell's four children. What follows it
 * is `then`, which is multiplied into it at load, or if that is NULL a Gelu. */
static tc_value *divide_cells(tc_sam3_scope scope, tc_value *cells, const affine *then) {
    tc_composer *c = scope.c;
    const int64_t inputs = tc_sam3_width_of(cells), half = inputs / 2;
    tc_value *weights = tc_sam3_weight(scope, "weight", TC_SHAPE(inputs, half, 2, 2));
    tc_value *bias = tc_compose_reshape(c, tc_sam3_weight(scope, "bias", TC_SHAPE(half)), TC_SHAPE(1, half));
    weights = tc_compose_transpose(c, weights, TC_SHAPE(2, 3, 1, 0));
    if (then) {
        weights = TC_APPLY(c, TC_OP_MATMUL, then->weights, weights);
        bias = tc_sam3_product(c, bias, then->weights, then->bias);
    }
    const int64_t width = tc_sam3_width_of(bias);
    bias = tc_compose_reshape(c, TC_APPLY(c, TC_OP_TILE, bias, TC_INTEGERS(c, 1, CHILDREN)), TC_SHAPE(-1));
    tc_value *children = tc_sam3_product(c, cells, tc_compose_reshape(c, weights, TC_SHAPE(-1, inputs)), bias);
    if (!then) children = TC_APPLY(c, TC_OP_GELU, children);
    return tc_compose_reshape(c, children, TC_SHAPE(-1, width));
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

static tc_value *branch(tc_sam3_scope root, tc_value *x, int doublings) {
    tc_composer *c = root.c;
    const int grid = root.config->grid;
    const tc_sam3_scope scope = tc_sam3_in(root, "vision_encoder.neck.fpn_layers.%d", 2 - doublings);
    const affine projection = read_1x1(tc_sam3_in(scope, "proj1"), root.config->vit.width >> doublings);
    for (int i = 0; i < doublings; i++)
        x = divide_cells(tc_sam3_in(scope, "scale_layers.%d", 2 * i), x, i + 1 == doublings ? &projection : NULL);
    x = doublings ? interleave(c, x, grid, doublings) : tc_sam3_product(c, x, projection.weights, projection.bias);
    return tc_sam3_conv_3x3(tc_sam3_in(scope, "proj2"), tc_compose_map(c, x, grid << doublings, grid << doublings));
}

static tc_value *grid_positions(tc_sam3_scope root) {
    const int grid = root.config->grid;
    float *place;
    tc_value *places = tc_sam3_table(root, TC_SHAPE((int64_t)grid * grid, 2), &place);
    for (int row = 1; places && row <= grid; row++) {
        for (int column = 1; column <= grid; column++) {
            *place++ = (float)(row / (grid + 1e-6));
            *place++ = (float)(column / (grid + 1e-6));
        }
    }
    return tc_sam3_sines(root, places);
}

tc_sam3_features tc_sam3_neck(tc_sam3_scope root, tc_value *backbone) {
    tc_sam3_features features = {.tokens = tc_compose_cells(root.c, branch(root, backbone, 0))};
    for (int i = 0; i < 2; i++) features.finer[i] = branch(root, backbone, i + 1);
    features.positions = grid_positions(root);
    return features;
}
