/* What exporters write for the layers of common networks. */
#include <math.h>

#include "support/suite_parts.h"

tc_value *exported_gelu(sketch *s, tc_value *x, int place_of_half, float root) {
    tc_value *half = scalar(s, 0.5F), *erf = APPLY(s, TC_OP_ERF, APPLY(s, TC_OP_DIV, x, scalar(s, root)));
    tc_value *factors[] = {x, commuted(s, TC_OP_ADD, erf, scalar(s, 1))};
    if (place_of_half == 2) return commuted(s, TC_OP_MUL, commuted(s, TC_OP_MUL, x, factors[1]), half);
    factors[place_of_half] = commuted(s, TC_OP_MUL, factors[place_of_half], half);
    return commuted(s, TC_OP_MUL, factors[0], factors[1]);
}

tc_value *exported_layer_norm(sketch *s, tc_value *x, int axis) {
    const tc_shape row = TC_SHAPE(x->shape.dim[x->shape.rank - 1]);
    tc_value *centred = APPLY(s, TC_OP_SUB, x, APPLY(s, TC_OP_REDUCE_MEAN, x, INTEGERS(s, axis)));
    tc_value *variance = APPLY(s, TC_OP_REDUCE_MEAN, APPLY(s, TC_OP_POW, centred, scalar(s, 2)), INTEGERS(s, axis));
    tc_value *y = APPLY(s, TC_OP_DIV, centred, APPLY(s, TC_OP_SQRT, APPLY(s, TC_OP_ADD, variance, scalar(s, 0.1F))));
    return APPLY(s, TC_OP_ADD, commuted(s, TC_OP_MUL, y, constant(s, row, 0.5F, 2)), constant(s, row, -1, 1));
}

tc_value *exported_shuffle(sketch *s, tc_value *x, int64_t groups) {
    const int64_t *size = x->shape.dim;
    tc_value *y = APPLY(s, TC_OP_RESHAPE, x, INTEGERS(s, size[0], groups, -1, size[2], size[3]));
    y = APPLY_WITH(s, TC_OP_TRANSPOSE, TC_ATTRS(TC_INTS_ATTR("perm", 0, 2, 1, 3, 4)), y);
    return APPLY(s, TC_OP_RESHAPE, y, INTEGERS(s, size[0], size[1], size[2], size[3]));
}

static tc_value *dense_block(sketch *s, tc_value *x) {
    tc_value *parts[4] = {x};
    for (int count = 2; count <= TC_COUNT(parts); count++) {
        tc_value *terms = constant(s, TC_SHAPE(x->shape.dim[1]), 0.5F, 1), *mean = constant(s, terms->shape, -1, 1);
        parts[count - 1] = conv(s, APPLY(s, TC_OP_RELU, APPLY(s, TC_OP_BATCH_NORM, x, terms, terms, mean, terms)),
                                pick(s, 1, 8), 1, 1);
        x = add_node(s, &(tc_node_spec){tc_op_get(TC_OP_CONCAT), "all", .inputs = parts, count,
                                        TC_ATTRS(TC_INT_ATTR("axis", 1))});
    }
    return x;
}

/* Swin's: a bias for each head, and a mask for each window. */
static tc_value *window_attention(sketch *s) {
    tc_value *scores = APPLY(s, TC_OP_MATMUL, input(s, TC_SHAPE(6, 2, 5, 8)), input(s, TC_SHAPE(6, 2, 8, 5)));
    scores = APPLY(s, TC_OP_RESHAPE, APPLY(s, TC_OP_ADD, scores, constant(s, TC_SHAPE(1, 2, 5, 5), -1, 1)),
                   INTEGERS(s, 2, 3, 2, 5, 5));
    scores = APPLY(s, TC_OP_RESHAPE, APPLY(s, TC_OP_ADD, scores, constant(s, TC_SHAPE(3, 1, 5, 5), -3, 0)),
                   INTEGERS(s, 6, 2, 5, 5));
    return APPLY(s, TC_OP_MATMUL, APPLY(s, TC_OP_SOFTMAX, scores), input(s, TC_SHAPE(6, 2, 5, 8)));
}

void draw_idioms(sketch *s) {
    const int64_t groups = pick(s, 2, 3);
    tc_value *x = input_map(s, TC_SHAPE(pick(s, 1, 2), groups * pick(s, 1, 9), pick(s, 2, 6), pick(s, 2, 6)));
    tc_value *pads = INTEGERS(s, 0, 0, pick(s, 0, 2), pick(s, -1, 2), 0, 0, pick(s, 0, 2), pick(s, 0, 2));
    output(s, exported_gelu(s, x, pick(s, 0, 2), pick(s, 0, 3) ? (float)M_SQRT2 : 1.5F));
    output(s, exported_layer_norm(s, input(s, TC_SHAPE(3, 7, 7)), pick(s, 1, 2)));
    output(s, conv(s, APPLY(s, TC_OP_PAD, x, pads, pick(s, 0, 2) ? NULL : scalar(s, 1)), 3, 3, 1));
    output_map(s, exported_shuffle(s, x, groups));
    output_map(s, dense_block(s, x));
    output(s, window_attention(s));
}
