/* Element-wise operators of one operand. */
#include "graph/libm.h"
#include "graph/ops/family.h"

static tc_status parse_activation(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    const tc_opcode code = spec->op->code;
    tc_activation_params *p = params;
    p->alpha = tc_attr_float(&attrs, "alpha", code == TC_OP_LEAKY_RELU ? 0.01F : code == TC_OP_ELU ? 1 : 0.2F);
    p->beta = tc_attr_float(&attrs, "beta", 0.5F);
    p->use_tanh = tc_attr_choice(&attrs, "approximate", "none tanh");
    return attrs.status;
}

static tc_status infer_float(tc_node *node, tc_error *err) {
    TC_TRY(tc_check_dtype(node->inputs[0], TC_FLOATS, err));
    return tc_infer_like_input(node, err);
}

static tc_status infer_number(tc_node *node, tc_error *err) {
    TC_TRY(tc_check_dtype(node->inputs[0], TC_NUMBERS, err));
    return tc_infer_like_input(node, err);
}

static double clamp(double x, double low, double high) { return tc_lesser(tc_greater(x, low), high); }

static double gelu(double x, bool use_tanh) {
    if (use_tanh) return 0.5 * x * (1 + tanh(M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x)));
    return 0.5 * x * erfc(-x * M_SQRT1_2);
}

double tc_function_of(tc_opcode code, const tc_activation_params *p, double x) {
    switch (code) {
        TC_LIBM_CASES(x);
    case TC_OP_NEG: return -x;
    case TC_OP_SIGN: return isnan(x) ? x : (x > 0) - (x < 0);
    case TC_OP_RECIPROCAL: return 1 / x;
    case TC_OP_SIGMOID: return 1 / (1 + exp(-x));
    case TC_OP_SOFTPLUS: return tc_greater(x, 0) + log1p(exp(-fabs(x)));
    case TC_OP_LEAKY_RELU: return x < 0 ? p->alpha * x : x;
    case TC_OP_ELU: return x < 0 ? p->alpha * expm1(x) : x;
    case TC_OP_HARD_SIGMOID: return clamp(p->alpha * x + p->beta, 0, 1);
    case TC_OP_HARD_SWISH: return x * clamp(x / 6 + 0.5, 0, 1);
    case TC_OP_MISH: return x * tanh(log1p(exp(x)));
    case TC_OP_REPLACE: return x == p->alpha || (isnan(x) && isnan(p->alpha)) ? p->beta : x;
    case TC_OP_GELU: return gelu(x, p->use_tanh);
    default: return tc_greater(x, 0); /* Relu */
    }
}

static tc_wide of_integer(tc_opcode code, tc_wide x) {
    switch (code) {
    case TC_OP_ABS: return x < 0 ? -x : x;
    case TC_OP_NEG: return -x;
    case TC_OP_SIGN: return (x > 0) - (x < 0);
    case TC_OP_NOT: return !x;
    default: return x < 0 ? 0 : x; /* Relu */
    }
}

static tc_status unary(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const tc_opcode code = node->op->code;
    const int64_t count = tc_shape_count(&out->shape);
    if (tc_dtype_is_float(in->dtype)) {
        for (int64_t i = 0; i < count; i++) tc_set_real(out, i, tc_function_of(code, node->params, tc_real_at(in, i)));
    } else {
        for (int64_t i = 0; i < count; i++) tc_set_integer(out, i, of_integer(code, tc_integer_at(in, i)));
    }
    return TIERCEL_OK;
}

static tc_status infer_not(tc_node *node, tc_error *err) {
    TC_TRY(tc_check_dtype(node->inputs[0], TC_ONLY(TC_BOOL), err));
    return tc_infer_like_input(node, err);
}

/* ---- Clip */

static tc_status infer_clip(tc_node *node, tc_error *err) {
    for (int i = 1; i <= 2; i++) TC_TRY(tc_check_scalar(node->inputs[i], TC_ONLY(node->inputs[0]->dtype), err));
    return infer_number(node, err);
}

static tc_status clip(TC_UNUSED const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const tc_tensor *low = &in[1], *high = &in[2];
    const int64_t count = tc_shape_count(&out->shape);
    if (tc_dtype_is_float(in->dtype)) {
        const double least = low->dtype ? tc_real_at(low, 0) : -INFINITY;
        const double most = high->dtype ? tc_real_at(high, 0) : INFINITY;
        for (int64_t i = 0; i < count; i++) tc_set_real(out, i, clamp(tc_real_at(in, i), least, most));
        return TIERCEL_OK;
    }
    const tc_wide least = low->dtype ? tc_integer_at(low, 0) : INT64_MIN;
    const tc_wide most = high->dtype ? tc_integer_at(high, 0) : UINT64_MAX;
    for (int64_t i = 0; i < count; i++) {
        const tc_wide x = tc_integer_at(in, i), raised = x < least ? least : x;
        tc_set_integer(out, i, raised > most ? most : raised);
    }
    return TIERCEL_OK;
}

/* ---- IsNaN and IsInf */

static tc_status parse_detect(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    tc_detect_params *p = params;
    p->nan = spec->op->code == TC_OP_IS_NAN;
    p->negative_infinity = tc_attr_flag(&attrs, "detect_negative", !p->nan);
    p->positive_infinity = tc_attr_flag(&attrs, "detect_positive", !p->nan);
    return attrs.status;
}

static tc_status infer_detect(tc_node *node, tc_error *err) {
    TC_TRY(tc_check_dtype(node->inputs[0], TC_FLOATS, err));
    return tc_yield(node, TC_BOOL, node->inputs[0]->shape);
}

static tc_status detect(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const tc_detect_params *p = node->params;
    uint8_t *found = out->data;
    for (int64_t i = 0, count = tc_shape_count(&out->shape); i < count; i++) {
        const double x = tc_real_at(in, i);
        found[i] = isnan(x) ? p->nan : isinf(x) && (x < 0 ? p->negative_infinity : p->positive_infinity);
    }
    return TIERCEL_OK;
}

/* ---- Cast. `saturate` concerns only the 8-bit floats, which are refused. */

static tc_status parse_cast(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    tc_attr_require(&attrs, "to");
    const int to = tc_attr_int(&attrs, "to", TC_F32, 0);
    if (!tc_dtype_size(to)) tc_attrs_refuse(&attrs, TIERCEL_UNSUPPORTED, "to element type %d is not supported", to);
    *(tc_dtype *)params = (tc_dtype)to;
    return attrs.status;
}

static tc_status infer_cast(tc_node *node, TC_UNUSED tc_error *err) {
    return tc_yield(node, *(const tc_dtype *)node->params, node->inputs[0]->shape);
}

static tc_status cast(TC_UNUSED const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const int64_t count = tc_shape_count(&out->shape);
    if (tc_dtype_is_float(in->dtype)) {
        for (int64_t i = 0; i < count; i++) tc_set_real(out, i, tc_real_at(in, i));
    } else {
        for (int64_t i = 0; i < count; i++) tc_set_integer(out, i, tc_integer_at(in, i));
    }
    return TIERCEL_OK;
}

#define UNARY(infer, reference) TC_INPUTS(1, 1), .flags = TC_OP_ELEMENTWISE, TC_DEFINED_BY(infer, reference)
#define OF_NUMBERS UNARY(infer_number, unary)
#define OF_FLOATS UNARY(infer_float, unary)
#define ACTIVATION(attributes) OF_FLOATS, TC_PARAMS(tc_activation_params, parse_activation, attributes)
#define DETECTOR(attributes) UNARY(infer_detect, detect), TC_PARAMS(tc_detect_params, parse_detect, attributes)

const tc_op tc_unary_ops[] = {
    {TC_OP_ABS, "Abs", OF_NUMBERS},
    {TC_OP_NEG, "Neg", OF_NUMBERS},
    {TC_OP_SIGN, "Sign", OF_NUMBERS},
    {TC_OP_RELU, "Relu", OF_NUMBERS},
    {TC_OP_CLIP, "Clip", TC_INPUTS(1, 3), .flags = TC_OP_ELEMENTWISE, TC_DEFINED_BY(infer_clip, clip)},
    {TC_OP_FLOOR, "Floor", OF_FLOATS},
    {TC_OP_CEIL, "Ceil", OF_FLOATS},
    {TC_OP_ROUND, "Round", OF_FLOATS},
    {TC_OP_RECIPROCAL, "Reciprocal", OF_FLOATS},
    {TC_OP_SQRT, "Sqrt", OF_FLOATS},
    {TC_OP_EXP, "Exp", OF_FLOATS},
    {TC_OP_LOG, "Log", OF_FLOATS},
    {TC_OP_SIN, "Sin", OF_FLOATS},
    {TC_OP_COS, "Cos", OF_FLOATS},
    {TC_OP_ATAN, "Atan", OF_FLOATS},
    {TC_OP_TANH, "Tanh", OF_FLOATS},
    {TC_OP_TAN, "Tan", OF_FLOATS},
    {TC_OP_ASIN, "Asin", OF_FLOATS},
    {TC_OP_ACOS, "Acos", OF_FLOATS},
    {TC_OP_SINH, "Sinh", OF_FLOATS},
    {TC_OP_COSH, "Cosh", OF_FLOATS},
    {TC_OP_ASINH, "Asinh", OF_FLOATS},
    {TC_OP_ACOSH, "Acosh", OF_FLOATS},
    {TC_OP_ATANH, "Atanh", OF_FLOATS},
    {TC_OP_ERF, "Erf", OF_FLOATS},
    {TC_OP_SIGMOID, "Sigmoid", OF_FLOATS},
    {TC_OP_SOFTPLUS, "Softplus", OF_FLOATS},
    {TC_OP_LEAKY_RELU, "LeakyRelu", ACTIVATION("alpha")},
    {TC_OP_ELU, "Elu", ACTIVATION("alpha")},
    {TC_OP_HARD_SIGMOID, "HardSigmoid", ACTIVATION("alpha beta")},
    {TC_OP_HARD_SWISH, "HardSwish", OF_FLOATS},
    {TC_OP_MISH, "Mish", OF_FLOATS},
    {TC_OP_GELU, "Gelu", ACTIVATION("approximate")},
    {TC_OP_IS_NAN, "IsNaN", DETECTOR("")},
    {TC_OP_IS_INF, "IsInf", DETECTOR("detect_negative detect_positive")},
    {TC_OP_NOT, "Not", UNARY(infer_not, unary)},
    {TC_OP_CAST, "Cast", UNARY(infer_cast, cast), TC_PARAMS(tc_dtype, parse_cast, "to saturate")},
    {TC_OP_REPLACE, "Replace", TC_INPUTS(1, 1), .flags = TC_OP_ELEMENTWISE | TC_OP_INTERNAL,
     TC_DEFINED_BY(infer_float, unary), TC_PARAMS(tc_activation_params, parse_activation, "alpha beta")},
    {0},
};
