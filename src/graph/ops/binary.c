/* Element-wise operators of several operands, which broadcast. Integers wrap, and dividing one by zero gives 0. */
#include "graph/ops/family.h"

static tc_status yield_broadcast(tc_node *node, tc_dtype dtype, tc_error *err) {
    tc_shape shape = {0};
    for (int i = 0; i < node->input_count; i++) TC_TRY(tc_broadcast(&shape, &node->inputs[i]->shape, err));
    return tc_yield(node, dtype, shape);
}

static tc_status infer_arithmetic(tc_node *node, tc_error *err) {
    TC_TRY(tc_check_inputs_alike(node, TC_NUMBERS, err));
    return yield_broadcast(node, node->inputs[0]->dtype, err);
}

static tc_status infer_pow(tc_node *node, tc_error *err) {
    for (int i = 0; i < 2; i++) TC_TRY(tc_check_dtype(node->inputs[i], TC_NUMBERS, err));
    return yield_broadcast(node, node->inputs[0]->dtype, err);
}

static tc_status infer_comparison(tc_node *node, tc_error *err) {
    TC_TRY(tc_check_inputs_alike(node, TC_ANY_DTYPE, err));
    return yield_broadcast(node, TC_BOOL, err);
}

static tc_status infer_logic(tc_node *node, tc_error *err) {
    TC_TRY(tc_check_inputs_alike(node, TC_ONLY(TC_BOOL), err));
    return yield_broadcast(node, TC_BOOL, err);
}

static inline double of_reals(tc_opcode code, double a, double b) {
    switch (code) {
    case TC_OP_SUB: return a - b;
    case TC_OP_MUL: return a * b;
    case TC_OP_DIV: return a / b;
    case TC_OP_POW: return pow(a, b);
    case TC_OP_PRELU: return a < 0 ? a * b : a;
    case TC_OP_MIN: return tc_lesser(a, b);
    case TC_OP_MAX: return tc_greater(a, b);
    case TC_OP_EQUAL: return a == b;
    case TC_OP_LESS: return a < b;
    case TC_OP_LESS_OR_EQUAL: return a <= b;
    case TC_OP_GREATER: return a > b;
    case TC_OP_GREATER_OR_EQUAL: return a >= b;
    default: return a + b; /* Add and Sum */
    }
}

static tc_wide integer_power(tc_wide base, tc_wide exponent) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
    tc_wide power = 1;
    for (; exponent; exponent /= 2, base = tc_wide_product(base, base)) {
        if (exponent % 2) power = tc_wide_product(power, base);
    }
    return power;
}

static tc_wide of_integers(tc_opcode code, tc_wide a, tc_wide b) {
    switch (code) {
    case TC_OP_SUB: return a - b;
    case TC_OP_MUL: return tc_wide_product(a, b);
    case TC_OP_DIV: return b ? a / b : 0;
    case TC_OP_POW: return integer_power(a, b);
    case TC_OP_PRELU: return a < 0 ? tc_wide_product(a, b) : a;
    case TC_OP_MIN: return a < b ? a : b;
    case TC_OP_MAX: return a > b ? a : b;
    case TC_OP_EQUAL: return a == b;
    case TC_OP_LESS: return a < b;
    case TC_OP_LESS_OR_EQUAL: return a <= b;
    case TC_OP_GREATER: return a > b;
    case TC_OP_GREATER_OR_EQUAL: return a >= b;
    case TC_OP_AND: return a && b;
    case TC_OP_OR: return a || b;
    case TC_OP_XOR: return a != b;
    default: return a + b; /* Add and Sum */
    }
}

static inline bool is_float(const tc_tensor *t) { return TC_ONLY(t->dtype) & TC_FLOATS; }

void tc_combine(tc_opcode code, const tc_tensor *out, int64_t at, const tc_tensor *a, int64_t i, const tc_tensor *b,
                int64_t j) {
    if (is_float(a) || is_float(b)) {
        tc_set_real(out, at, of_reals(code, tc_real_at(a, i), tc_real_at(b, j)));
    } else {
        tc_set_integer(out, at, of_integers(code, tc_integer_at(a, i), tc_integer_at(b, j)));
    }
}

/* More than two operands are taken from the left, with the result so far kept in the output. */
static tc_status binary(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const int64_t count = tc_shape_count(&out->shape);
    if (node->input_count == 1) tc_copy_run(out, 0, in, 0, 1, count);
    for (int operand = 1; operand < node->input_count; operand++) {
        const tc_tensor *a = operand == 1 ? in : out, *b = &in[operand];
        tc_cursor left = tc_cursor_broadcast(&a->shape, &out->shape),
                  right = tc_cursor_broadcast(&b->shape, &out->shape);
        for (int64_t i = 0; i < count; i++, tc_cursor_next(&left), tc_cursor_next(&right)) {
            tc_combine(node->op->code, out, i, a, left.at, b, right.at);
        }
    }
    return TIERCEL_OK;
}

/* ---- Mod. The remainder has the sign of the divisor, or with `fmod` that of the dividend. */

static tc_status parse_mod(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    ((tc_mod_params *)params)->truncates = tc_attr_flag(&attrs, "fmod", false);
    return attrs.status;
}

static tc_status mod(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const bool floored = !((const tc_mod_params *)node->params)->truncates;
    tc_cursor left = tc_cursor_broadcast(&in[0].shape, &out->shape),
              right = tc_cursor_broadcast(&in[1].shape, &out->shape);
    for (int64_t i = 0, count = tc_shape_count(&out->shape); i < count; i++) {
        if (is_float(out)) {
            const double b = tc_real_at(&in[1], right.at), rest = fmod(tc_real_at(&in[0], left.at), b);
            tc_set_real(out, i, floored && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest);
        } else {
            const tc_wide b = tc_integer_at(&in[1], right.at), rest = b ? tc_integer_at(&in[0], left.at) % b : 0;
            tc_set_integer(out, i, floored && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest);
        }
        tc_cursor_next(&left);
        tc_cursor_next(&right);
    }
    return TIERCEL_OK;
}

/* ---- Where */

static tc_status infer_where(tc_node *node, tc_error *err) {
    TC_TRY(tc_check_dtype(node->inputs[0], TC_ONLY(TC_BOOL), err));
    TC_TRY(tc_check_dtype(node->inputs[2], TC_ONLY(node->inputs[1]->dtype), err));
    return yield_broadcast(node, node->inputs[1]->dtype, err);
}

static tc_status where(TC_UNUSED const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    tc_cursor cursors[3];
    for (int k = 0; k < 3; k++) cursors[k] = tc_cursor_broadcast(&in[k].shape, &out->shape);
    for (int64_t i = 0, count = tc_shape_count(&out->shape); i < count; i++) {
        const int chosen = tc_integer_at(&in[0], cursors[0].at) ? 1 : 2;
        tc_copy_run(out, i, &in[chosen], cursors[chosen].at, 0, 1);
        for (int k = 0; k < 3; k++) tc_cursor_next(&cursors[k]);
    }
    return TIERCEL_OK;
}

#define ELEMENTWISE(least, most, infer, reference)                                                                     \
    TC_INPUTS(least, most), .flags = TC_OP_ELEMENTWISE, TC_DEFINED_BY(infer, reference)
#define BINARY(infer) ELEMENTWISE(2, 2, infer, binary)
#define VARIADIC ELEMENTWISE(1, TC_VARIADIC, infer_arithmetic, binary)

const tc_op tc_binary_ops[] = {
    {TC_OP_ADD, "Add", BINARY(infer_arithmetic)},
    {TC_OP_SUB, "Sub", BINARY(infer_arithmetic)},
    {TC_OP_MUL, "Mul", BINARY(infer_arithmetic)},
    {TC_OP_DIV, "Div", BINARY(infer_arithmetic)},
    {TC_OP_MOD, "Mod", ELEMENTWISE(2, 2, infer_arithmetic, mod), TC_PARAMS(tc_mod_params, parse_mod, "fmod")},
    {TC_OP_POW, "Pow", BINARY(infer_pow)},
    {TC_OP_PRELU, "PRelu", BINARY(infer_arithmetic)},
    {TC_OP_MIN, "Min", VARIADIC},
    {TC_OP_MAX, "Max", VARIADIC},
    {TC_OP_SUM, "Sum", VARIADIC},
    {TC_OP_EQUAL, "Equal", BINARY(infer_comparison)},
    {TC_OP_LESS, "Less", BINARY(infer_comparison)},
    {TC_OP_LESS_OR_EQUAL, "LessOrEqual", BINARY(infer_comparison)},
    {TC_OP_GREATER, "Greater", BINARY(infer_comparison)},
    {TC_OP_GREATER_OR_EQUAL, "GreaterOrEqual", BINARY(infer_comparison)},
    {TC_OP_AND, "And", BINARY(infer_logic)},
    {TC_OP_OR, "Or", BINARY(infer_logic)},
    {TC_OP_XOR, "Xor", BINARY(infer_logic)},
    {TC_OP_WHERE, "Where", ELEMENTWISE(3, 3, infer_where, where)},
    {0},
};
