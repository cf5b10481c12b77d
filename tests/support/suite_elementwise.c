/* Element-wise operators. */
#include <math.h>

#include "support/suite_parts.h"

void draw_arithmetic(sketch *s) {
    const tc_shape shape = pick(s, 0, 7) ? map_shape(s, 40) : TC_SHAPE(2, 37, 23, 29);
    tc_shape other = shape;
    for (int axis = 0; axis < other.rank; axis++) other.dim[axis] = pick(s, 0, 2) ? other.dim[axis] : 1;
    tc_value *x = input_map(s, shape), *y = pick(s, 0, 3) ? either(s, other) : either(s, TC_SHAPE(other.dim[3]));
    const tc_opcode codes[] = {TC_OP_ADD, TC_OP_SUB, TC_OP_MUL};
    const tc_opcode code = codes[pick(s, 0, 2)];
    output_map(s, pick(s, 0, 1) ? APPLY(s, code, x, y) : APPLY(s, code, y, x));
    output_map(s, APPLY(s, TC_OP_DIV, x, constant(s, other, 0.5F, 2)));
    output_map(s, APPLY(s, TC_OP_SIGMOID, APPLY(s, TC_OP_MUL, x, scalar(s, 4))));
}

void draw_extreme_values(sketch *s) {
    const float values[] = {NAN, 1, -2, 3, -INFINITY, 0, 100, -100, INFINITY, 2, 1e-30F, -1e30F, -INFINITY, -1, 5, 88};
    tc_value *x = input_of(s, TC_F32, TC_SHAPE(1, 4, 2, 2), values);
    output(s, APPLY(s, TC_OP_RELU, x));
    output(s, APPLY(s, TC_OP_SIGMOID, x));
    output(s, APPLY(s, TC_OP_SOFTMAX, x));
    output(s, add_node(s, &(tc_node_spec){TC_NODE(TC_OP_MAX_POOL, "pool", x),
                                          TC_ATTRS(TC_INTS_ATTR("kernel_shape", 1, 2))}));
}

static const tc_dtype integer_types[] = {TC_I8, TC_U8, TC_I16, TC_U16, TC_I32, TC_U32, TC_I64, TC_U64};

/* Small numbers, and the ends of every type's range. */
static tc_value *edge_integers(sketch *s, tc_dtype dtype) {
    static const int64_t edges[] = {0,
                                    1,
                                    -1,
                                    2,
                                    -2,
                                    3,
                                    7,
                                    -7,
                                    127,
                                    -128,
                                    32767,
                                    -32768,
                                    INT32_MAX,
                                    INT32_MIN,
                                    INT64_MAX,
                                    INT64_MIN,
                                    (1 << 24) + 1,
                                    (1LL << 53) + 1};
    return cast(s, input_of(s, TC_I64, TC_SHAPE(TC_COUNT(edges)), edges), dtype);
}

static tc_value *edge_floats(sketch *s) {
    static const float edges[] = {0,       -0.0F,    0.5F,    -0.5F,  1,        -1,       1.5F,    2.5F,
                                  -2.5F,   127.5F,   -128.5F, 255.5F, 256,      65520,    0x1p31F, -0x1p31F,
                                  0x1p63F, -0x1p63F, 0x1p64F, 1e-6F,  INFINITY, -INFINITY};
    return input_of(s, TC_F32, TC_SHAPE(TC_COUNT(edges)), edges);
}

static tc_value *as_column(sketch *s, tc_value *x) { return APPLY(s, TC_OP_RESHAPE, x, INTEGERS(s, -1, 1)); }

void draw_integer_arithmetic(sketch *s) {
    static const tc_opcode of_one[] = {TC_OP_ABS, TC_OP_NEG, TC_OP_SIGN, TC_OP_RELU, TC_OP_CLIP, TC_OP_SUM},
                           of_two[] = {TC_OP_ADD,   TC_OP_SUB, TC_OP_MUL, TC_OP_DIV,  TC_OP_MOD,  TC_OP_POW,
                                       TC_OP_PRELU, TC_OP_MIN, TC_OP_MAX, TC_OP_LESS, TC_OP_EQUAL};
    const tc_dtype dtype = PICK_FROM(s, integer_types);
    tc_value *x = edge_integers(s, dtype), *y = as_column(s, x);
    for (int i = 0; i < TC_COUNT(of_one); i++) output(s, APPLY(s, of_one[i], x));
    for (int i = 0; i < TC_COUNT(of_two); i++) output(s, APPLY(s, of_two[i], x, y));
    output(s, APPLY_WITH(s, TC_OP_MOD, TC_ATTRS(TC_INT_ATTR("fmod", 1)), x, y));
    output(s, APPLY(s, TC_OP_SUM, x, y, x, y));
    output(s, APPLY(s, TC_OP_CLIP, x, pick(s, 0, 1) ? whole_numbers(s, dtype, (tc_shape){0}, 0, 5) : NULL,
                    whole_numbers(s, dtype, (tc_shape){0}, 0, 100)));
}

/* Some arguments lie outside a function's domain. */
void draw_float_functions(sketch *s) {
    const float specials[] = {0, NAN, INFINITY, -INFINITY, 1e-30F, -0.5F, 2.5F, -200};
    tc_value *x = pick(s, 0, 3) ? APPLY(s, TC_OP_MUL, input(s, map_shape(s, 20)), scalar(s, pick(s, 1, 12)))
                                : input_of(s, TC_F32, TC_SHAPE(TC_COUNT(specials)), specials);
    if (!pick(s, 0, 2)) x = cast(s, x, TC_F64);
    for (tc_opcode code = TC_OP_ABS; code <= TC_OP_IS_INF; code++) {
        tc_value *y = APPLY(s, code, x);
        output(s, y->dtype == TC_F64 ? cast(s, y, TC_F32) : y);
    }
    tc_value *other = cast(s, constant(s, x->shape, -2, 2), x->dtype);
    output(s, cast(s, APPLY_WITH(s, TC_OP_GELU, TC_ATTRS(TC_TEXT_ATTR("approximate", "tanh")), x), TC_F32));
    output(s, cast(s, APPLY_WITH(s, TC_OP_MOD, TC_ATTRS(TC_INT_ATTR("fmod", pick(s, 0, 1))), x, other), TC_F32));
    output(s, cast(s, APPLY(s, TC_OP_POW, x, other), TC_F32));
    output(s, cast(s, APPLY(s, TC_OP_PRELU, x, other), TC_F32));
    output(s, cast(s, APPLY(s, TC_OP_MIN, other, x), TC_F32));
    output(s, cast(s, APPLY(s, TC_OP_MAX, other, x), TC_F32));
}

void draw_casts(sketch *s) {
    static const tc_dtype others[] = {TC_BOOL, TC_F16, TC_BF16, TC_F32, TC_F64};
    tc_value *sources[] = {edge_integers(s, PICK_FROM(s, integer_types)),
                           cast(s, edge_floats(s), PICK_FROM(s, others))};
    for (int from = 0; from < TC_COUNT(sources); from++) {
        for (int to = 0; to < TC_COUNT(others); to++) output(s, cast(s, sources[from], others[to]));
        for (int to = 0; to < TC_COUNT(integer_types); to++) output(s, cast(s, sources[from], integer_types[to]));
    }
    output(s, cast(s, input_of(s, TC_F32, TC_SHAPE(1), (float[]){NAN}), PICK_FROM(s, integer_types)));
}

void draw_logic(sketch *s) {
    const tc_dtype dtype = any_number_type(s);
    const tc_shape shape = map_shape(s, 12), other = TC_SHAPE(shape.dim[1], 1, shape.dim[3]);
    tc_value *x = whole_numbers(s, dtype, shape, -3, 3), *y = whole_numbers(s, dtype, other, -3, 3),
             *mask = whole_numbers(s, TC_BOOL, other, 0, 1), *less = APPLY(s, TC_OP_LESS, x, y);
    for (tc_opcode code = TC_OP_EQUAL; code <= TC_OP_GREATER_OR_EQUAL; code++) output(s, APPLY(s, code, x, y));
    for (tc_opcode code = TC_OP_AND; code <= TC_OP_XOR; code++) output(s, APPLY(s, code, mask, less));
    output_any(s, APPLY(s, TC_OP_WHERE, APPLY(s, TC_OP_NOT, less), x, y));
    output_any(s,
               APPLY(s, TC_OP_SUM, y, x, whole_numbers(s, dtype, shape, 0, 3), whole_numbers(s, dtype, other, 0, 3)));
    output_any(s, cast(s, x, any_number_type(s)));
}

/* Each step keeps its result of the order of 1. */
static tc_value *random_step(sketch *s, tc_value *x, tc_value *other) {
    static const tc_opcode of_one[] = {TC_OP_TANH, TC_OP_ERF, TC_OP_GELU, TC_OP_SIGMOID,
                                       TC_OP_RELU, TC_OP_NEG, TC_OP_SIN,  TC_OP_ELU},
                           of_two[] = {TC_OP_SUB, TC_OP_SUB, TC_OP_MUL, TC_OP_MIN, TC_OP_MAX, TC_OP_PRELU};
    switch (pick(s, 0, 6)) {
    case 0:
    case 1: return APPLY(s, PICK_FROM(s, of_one), x);
    case 2: return APPLY(s, PICK_FROM(s, of_two), x, other);
    case 3: return APPLY(s, PICK_FROM(s, of_two), other, x);
    case 4: return APPLY(s, TC_OP_CLIP, x, pick(s, 0, 1) ? scalar(s, -0.5F) : NULL, input(s, (tc_shape){0}));
    case 5: return APPLY(s, TC_OP_DIV, scalar(s, 1), APPLY(s, TC_OP_ADD, APPLY(s, TC_OP_EXP, x), scalar(s, 1)));
    default: return APPLY(s, TC_OP_SUM, other, x, scalar(s, 0.25F));
    }
}

/* Often longer than one Chain can be, or with more inputs. */
void draw_chains(sketch *s) {
    const tc_shape shape = map_shape(s, 24);
    tc_value *x = input_map(s, shape);
    tc_value *others[] = {x, input(s, shape), either(s, TC_SHAPE(shape.dim[1], 1, 1)),
                          either(s, TC_SHAPE(shape.dim[3])), constant(s, TC_SHAPE(1, 1), -1, 1)};
    for (int steps = pick(s, 2, 20); steps; steps--) x = random_step(s, x, PICK_FROM(s, others));
    output_map(s, x);
}
