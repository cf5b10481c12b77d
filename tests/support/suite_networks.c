/* Whole graphs. */
#include "support/suite_parts.h"

static tc_value *batch_norm(sketch *s, tc_value *x) {
    const tc_shape shape = TC_SHAPE(x->shape.dim[1]);
    return APPLY(s, TC_OP_BATCH_NORM, x, constant(s, shape, 0.5F, 1.5F), constant(s, shape, -1, 1),
                 constant(s, shape, -1, 1), constant(s, shape, 0.5F, 2));
}

static tc_value *random_layer(sketch *s, tc_value *x, tc_value *other) {
    const int64_t *dim = x->shape.dim;
    const bool alike = dim[1] == other->shape.dim[1];
    switch (pick(s, 0, 10)) {
    case 0: return APPLY(s, TC_OP_RELU, x);
    case 1: return batch_norm(s, x);
    case 2: return APPLY(s, TC_OP_ADD, conv(s, x, other->shape.dim[1], 2 * pick(s, 0, 1) + 1, 1), other);
    case 3: return APPLY(s, TC_OP_ADD, x, alike ? other : constant(s, TC_SHAPE(dim[1], 1, 1), -1, 1));
    case 4: return APPLY(s, TC_OP_MUL, x, APPLY(s, TC_OP_SIGMOID, APPLY(s, TC_OP_GLOBAL_AVERAGE_POOL, x)));
    case 5: return APPLY(s, TC_OP_IDENTITY, x);
    case 6:
        return APPLY(s, TC_OP_RESHAPE, APPLY(s, TC_OP_RESHAPE, x, INTEGERS(s, -1)),
                     INTEGERS(s, dim[0], dim[1], dim[2], dim[3]));
    case 7:
    case 8: return dim[1] + other->shape.dim[1] < 60 ? concat(s, 1, x, other) : APPLY(s, TC_OP_RELU, other);
    default: return conv(s, x, 4 * pick(s, 1, 3), 2 * pick(s, 0, 1) + 1, 1);
    }
}

/* Layers wired at random, over inputs of every rate: for the passes and the memory plan together. */
void draw_network(sketch *s) {
    enum { INPUTS = 3, VALUES = 24 };
    const tc_shape shape = TC_SHAPE(pick(s, 1, 2), 4, pick(s, 1, 5), pick(s, 1, 5));
    tc_value *values[VALUES];
    for (int i = 0; i < INPUTS; i++) {
        s->rate = (tc_rate)(1 << pick(s, 0, 2));
        values[i] = pick(s, 0, 5) || !i ? input(s, shape) : constant(s, shape, -1, 1);
    }
    for (int i = INPUTS; i < VALUES; i++) {
        values[i] = random_layer(s, values[i - pick(s, 1, pick(s, 1, INPUTS))], values[pick(s, 0, i - 1)]);
        if (i == VALUES - 1 || !pick(s, 0, 9)) output(s, values[i]);
    }
    if (pick(s, 0, 1)) output(s, shuffle_axes(s, values[pick(s, 0, VALUES - 1)]));
}
