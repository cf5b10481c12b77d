/* The element-wise operators on one or two numbers, as graph/ops/unary.c and binary.c define them. */
#pragma once

#include "devices/cuda/kernels/element.cuh"
#include "graph/libm.h"

/* Combines by Add, Mul, Min or Max, as reductions and scatters do. */
template <typename T> DEVICE T combine(tc_opcode code, T a, T b) {
    if (code == TC_OP_MIN) return lesser(a, b);
    if (code == TC_OP_MAX) return greater(a, b);
    if (code != TC_OP_MUL) return a + b;
    if constexpr (sizeof(T) == sizeof(wide)) {
        return (uint64_t)a * (uint64_t)b; /* wraps, as the type that it is stored in will */
    } else {
        return a * b;
    }
}

template <typename Real> DEVICE Real unit_clamp(Real x) { return lesser(greater(x, (Real)0), (Real)1); }

template <typename Real> DEVICE Real gelu(Real x, bool use_tanh) {
    if (use_tanh) return x / 2 * (1 + tanh((Real)(M_2_SQRTPI * M_SQRT1_2) * (x + (Real)0.044715 * x * x * x)));
    return x / 2 * erfc(-x * (Real)M_SQRT1_2);
}

template <typename Real> DEVICE Real of_reals(tc_opcode code, tc_activation_params p, Real x, Real y) {
    switch (code) {
        TC_LIBM_CASES(x);
    case TC_OP_NEG: return -x;
    case TC_OP_SIGN: return x != x ? x : (Real)((x > 0) - (x < 0));
    case TC_OP_RECIPROCAL: return 1 / x;
    case TC_OP_SIGMOID: return 1 / (1 + exp(-x));
    case TC_OP_SOFTPLUS: return greater(x, (Real)0) + log1p(exp(-fabs(x)));
    case TC_OP_LEAKY_RELU: return x < 0 ? p.alpha * x : x;
    case TC_OP_ELU: return x < 0 ? p.alpha * expm1(x) : x;
    case TC_OP_HARD_SIGMOID: return unit_clamp(p.alpha * x + p.beta);
    case TC_OP_HARD_SWISH: return x * unit_clamp(x / 6 + (Real)0.5);
    case TC_OP_GELU: return gelu(x, p.use_tanh);
    case TC_OP_MISH: return x * tanh(log1p(exp(x)));
    case TC_OP_REPLACE: return x == p.alpha || (x != x && p.alpha != p.alpha) ? p.beta : x;
    case TC_OP_SUB: return x - y;
    case TC_OP_DIV: return x / y;
    case TC_OP_POW: return pow(x, y);
    case TC_OP_PRELU: return x < 0 ? x * y : x;
    default: return combine(code, x, y);
    }
}

DEVICE uint64_t magnitude(wide x) { return (uint64_t)(x < 0 ? -x : x); }

/* Rounds towards zero, and gives 0 for a divisor of 0. Both magnitudes fit 64 bits, which divide faster than 128. */
DEVICE wide quotient(wide x, wide y) {
    const wide whole = y ? magnitude(x) / magnitude(y) : 0;
    return (x < 0) != (y < 0) ? -whole : whole;
}

DEVICE wide integer_power(wide base, wide exponent) {
    if (exponent < 0 && magnitude(base) != 1) return 0;
    uint64_t power = 1, square = (uint64_t)base;
    for (uint64_t left = magnitude(exponent); left; left /= 2, square *= square) power *= left % 2 ? square : 1;
    return power;
}

DEVICE wide of_integers(tc_opcode code, wide x, wide y) {
    switch (code) {
    case TC_OP_ABS: return magnitude(x);
    case TC_OP_NEG: return -x;
    case TC_OP_SIGN: return (x > 0) - (x < 0);
    case TC_OP_NOT: return !x;
    case TC_OP_SUB: return x - y;
    case TC_OP_DIV: return quotient(x, y);
    case TC_OP_POW: return integer_power(x, y);
    case TC_OP_PRELU: return x < 0 ? combine(TC_OP_MUL, x, y) : x;
    case TC_OP_AND: return x && y;
    case TC_OP_OR: return x || y;
    case TC_OP_XOR: return x != y;
    default: return combine(code, x, y);
    }
}
