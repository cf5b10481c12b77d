#include "devices/blackhole/assembler/functions.h"

#include <float.h>
#include <math.h>

#include "base/numbers.h"
#include "graph/half.h"
#include "passes/policy.h"

enum { X, Y, Z, CONSTANT, KEPT, OTHER };
enum { BY_CONSTANT = 1, BIASED = 1, IF_ZERO = 6, SUBTRACTED_FROM = 6 };

/* to = the polynomial in x whose coefficients are given from the highest power down. */
static void polynomial(tc_bh_assembler *a, int to, int x, const float *coefficients, int count) {
    tc_bh_set(a, to, coefficients[0]);
    for (int i = 1; i < count; i++) {
        if (coefficients[i] != 1) tc_bh_set(a, CONSTANT, coefficients[i]);
        tc_bh_multiply_add(a, to, to, x, coefficients[i] != 1 ? CONSTANT : REG_ONE, 0);
    }
}

static void scale(tc_bh_assembler *a, int to, int x, float factor, int term) {
    tc_bh_set(a, CONSTANT, factor);
    tc_bh_multiply_add(a, to, x, CONSTANT, term, 0);
}

/* This sums Taylor's series of e^r, where x = r + n ln 2. Adding the large number leaves n, biased, in the last bits.
 */
void tc_bh_exponential(tc_bh_assembler *a) {
    static const float series[] = {1 / 720.F, 1 / 120.F, 1 / 24.F, 1 / 6.F, 1 / 2.F, 1, 1};
    tc_bh_set(a, Y, -87);
    tc_bh_sort(a, Y, X);
    tc_bh_set(a, Z, 0x1.8p23F + 127);
    scale(a, Y, X, 1.44269504F, Z);
    tc_bh_minus(a, Z, Y, Z);
    scale(a, X, Z, -0.69140625F, X); /* ln 2 in two parts, of which the first has exact multiples */
    scale(a, X, Z, -1.74093056e-3F, X);
    polynomial(a, Z, X, series, TC_COUNT(series));
    tc_bh_vector(a, SFPSHFT, Y, 0, BY_CONSTANT, 23);
    tc_bh_times(a, X, Z, Y);
}

/* The unit's own guess has seven bits, and each of Newton's steps doubles them. */
static void refine(tc_bh_assembler *a, int to, int x, int spare) {
    for (int step = 0; step < 2; step++) {
        tc_bh_multiply_add(a, spare, x, to, REG_ONE, TC_BH_MINUS_PRODUCT);
        tc_bh_multiply_add(a, to, to, spare, to, 0);
    }
}

void tc_bh_invert(tc_bh_assembler *a, int to, int x, int spare) {
    tc_bh_vector(a, SFPARECIP, to, x, 0, 0);
    refine(a, to, x, spare);
}

/* The guess is right for zero and infinity, whose product with it is NaN. */
void tc_bh_reciprocal(tc_bh_assembler *a, int to, int x, int spare, int other_spare) {
    tc_bh_vector(a, SFPARECIP, to, x, 0, 0);
    tc_bh_times(a, spare, x, to);
    tc_bh_set(a, other_spare, 2);
    tc_bh_if_at_most(a, spare, other_spare);
    refine(a, to, x, spare);
    tc_bh_end_if(a);
    tc_bh_if_nan(a, x, spare, other_spare);
    tc_bh_move(a, to, x);
    tc_bh_end_if(a);
}

/* This sums twice the series of artanh s, where x = 2^n (1 + s) / (1 - s). A NaN gets there by the last step. */
void tc_bh_logarithm(tc_bh_assembler *a) {
    static const float series[] = {2 / 13.F, 2 / 11.F, 2 / 9.F, 2 / 7.F, 2 / 5.F, 2 / 3.F, 2};
    tc_bh_vector(a, SFPEXEXP, KEPT, X, BIASED, 0); /* The cast takes no two's complement. */
    tc_bh_vector(a, SFPCAST, KEPT, KEPT, 0, 0);
    tc_bh_multiply_add(a, KEPT, X, REG_ZERO, KEPT, 0);
    scale(a, KEPT, REG_ONE, -127, KEPT);
    tc_bh_vector(a, SFPSETEXP, X, X, BY_CONSTANT, 127);
    tc_bh_plus(a, Y, X, REG_ONE);
    tc_bh_minus(a, X, X, REG_ONE);
    tc_bh_invert(a, Z, Y, CONSTANT);
    tc_bh_times(a, X, X, Z);
    tc_bh_times(a, Y, X, X);
    polynomial(a, Z, Y, series, TC_COUNT(series));
    tc_bh_times(a, X, X, Z);
    scale(a, X, KEPT, 0.693147181F, X);
}

static void any_logarithm(tc_bh_assembler *a) {
    tc_bh_times(a, OTHER, X, REG_ONE); /* The two zeros become one, and so do the NaNs. */
    tc_bh_logarithm(a);
    tc_bh_vector(a, SFPSETCC, 0, OTHER, IF_ZERO, 0);
    tc_bh_set(a, X, -INFINITY);
    tc_bh_end_if(a);
    tc_bh_if_negative(a, OTHER);
    tc_bh_set(a, X, NAN);
    tc_bh_end_if(a);
    tc_bh_set(a, Y, FLT_MAX);
    tc_bh_if_greater(a, OTHER, Y);
    tc_bh_move(a, X, OTHER);
    tc_bh_end_if(a);
}

/* Halving the bits halves the exponent, which gives a guess for Newton's steps. */
void tc_bh_inverse_root(tc_bh_assembler *a) {
    tc_bh_move(a, Y, X);
    scale(a, KEPT, X, 0.5F, REG_ZERO);
    tc_bh_vector(a, SFPSHFT, Y, 0, BY_CONSTANT, -1);
    tc_bh_set_bits(a, X, 0x5F370000);
    tc_bh_vector(a, SFPIADD, Y, X, SUBTRACTED_FROM, 0);
    tc_bh_set(a, CONSTANT, 0.5F);
    for (int step = 3; step--;) {
        tc_bh_times(a, Z, KEPT, Y);
        tc_bh_multiply_add(a, Z, Z, Y, CONSTANT, TC_BH_MINUS_PRODUCT);
        tc_bh_multiply_add(a, step ? Y : X, Y, Z, Y, 0);
    }
}

/* The second operand is Y. A sort leaves NaN on top, so the lesser is found as the greater of the negations. */
static void keep_extreme(tc_bh_assembler *a, bool least) {
    const int signs = least ? TC_BH_MINUS_PRODUCT : 0;
    tc_bh_multiply_add(a, X, X, REG_ONE, REG_ZERO, signs);
    tc_bh_multiply_add(a, Y, Y, REG_ONE, REG_ZERO, signs);
    tc_bh_sort(a, Y, X);
    if (least) tc_bh_multiply_add(a, X, X, REG_ONE, REG_ZERO, signs);
}

void tc_bh_clamp(tc_bh_assembler *a, tc_clamp_range clamp) {
    if (clamp.low > -INFINITY) tc_bh_set(a, Y, clamp.low), keep_extreme(a, false);
    if (clamp.high < INFINITY) tc_bh_set(a, Y, clamp.high), keep_extreme(a, true);
}

void tc_bh_round(tc_bh_assembler *a, int dropped_bits) {
    tc_bh_set_bits(a, Y, 1U << (dropped_bits - 1));
    tc_bh_add_bits(a, X, Y);
    tc_bh_set_bits(a, Y, ~0U << dropped_bits);
    tc_bh_vector(a, SFPAND, X, Y, 0, 0);
}

/* Keeps x, and leaves e^(-rate |x|) in X and the reciprocal of one more than that in Z. */
static void decay(tc_bh_assembler *a, float rate) {
    tc_bh_move(a, KEPT, X);
    tc_bh_magnitude(a, X, X);
    scale(a, X, X, -rate, REG_ZERO);
    tc_bh_exponential(a);
    tc_bh_plus(a, Y, X, REG_ONE);
    tc_bh_invert(a, Z, Y, CONSTANT);
}

static void sigmoid(tc_bh_assembler *a) {
    decay(a, 1);
    tc_bh_if_negative(a, KEPT);
    tc_bh_times(a, Z, Z, X);
    tc_bh_end_if(a);
    tc_bh_move(a, X, Z);
}

static void hyperbolic_tangent(tc_bh_assembler *a) {
    static const float series[] = {-17 / 315.F, 2 / 15.F, -1 / 3.F, 1};
    decay(a, 2);
    tc_bh_multiply_add(a, Z, X, Z, Z, TC_BH_MINUS_PRODUCT);
    tc_bh_move(a, X, KEPT);
    tc_bh_vector(a, SFPSETSGN, X, Z, 0, 0);
    tc_bh_times(a, Y, KEPT, KEPT);
    tc_bh_set(a, CONSTANT, 0.04F);
    tc_bh_if_at_most(a, Y, CONSTANT);
    polynomial(a, Z, Y, series, TC_COUNT(series));
    tc_bh_times(a, X, KEPT, Z);
    tc_bh_end_if(a);
}

/* It is x / 2 + |x| (1 / 2 - the normal distribution's tail at |x|). The tail's eighth root is fitted by a polynomial,
 * which leaves the result within 3e-6. */
static void gelu(tc_bh_assembler *a) {
    static const float root[] = {-1.87412821e-4F, 1.91670307e-3F,  -1.05838303e-3F,
                                 -3.17620523e-2F, -9.14829001e-2F, 0.917004645F};
    tc_bh_magnitude(a, KEPT, X);
    tc_bh_set(a, Y, 5.75F);
    tc_bh_magnitude(a, Z, X);
    tc_bh_sort(a, Y, Z);
    polynomial(a, Z, Y, root, TC_COUNT(root));
    tc_bh_set(a, Y, 0.5F);
    tc_bh_times(a, Z, Z, Z);
    tc_bh_times(a, X, X, Y);
    tc_bh_times(a, Z, Z, Z);
    tc_bh_multiply_add(a, Z, Z, Z, Y, TC_BH_MINUS_PRODUCT);
    tc_bh_multiply_add(a, X, KEPT, Z, X, 0);
}

/* This sums Taylor's series within a quarter turn of the nearest multiple of pi, whose last bit gives the sign. Past
 * 1e4, its error is that of one rounding of x. */
static void sine(tc_bh_assembler *a) {
    static const float series[] = {-1 / 39916800.F, 1 / 362880.F, -1 / 5040.F, 1 / 120.F, -1 / 6.F, 1};
    tc_bh_set(a, Z, 0x1.8p23F);
    scale(a, KEPT, X, 0.318309886F, Z);
    tc_bh_minus(a, Z, KEPT, Z);
    scale(a, X, Z, -3.140625F, X);
    scale(a, X, Z, -9.67653590e-4F, X);
    tc_bh_clamp(a, (tc_clamp_range){-2, 2});
    tc_bh_times(a, Y, X, X);
    polynomial(a, Z, Y, series, TC_COUNT(series));
    tc_bh_vector(a, SFPSHFT, KEPT, 0, BY_CONSTANT, 31);
    tc_bh_vector(a, SFPXOR, X, KEPT, 0, 0);
    tc_bh_times(a, X, X, Z);
}

static void replace(tc_bh_assembler *a, float old, float value) {
    if (isnan(old)) {
        tc_bh_if_nan(a, X, Y, Z);
    } else {
        tc_bh_times(a, Y, X, REG_ONE); /* The two zeros become one. */
        tc_bh_set(a, Z, old + 0.0F);
        tc_bh_vector(a, SFPXOR, Y, Z, 0, 0);
        tc_bh_vector(a, SFPSETCC, 0, Y, IF_ZERO, 0);
    }
    tc_bh_set(a, X, value);
    tc_bh_end_if(a);
}

static void leak(tc_bh_assembler *a, int x, int slope) {
    tc_bh_if_negative(a, x);
    tc_bh_times(a, x, x, slope);
    tc_bh_end_if(a);
    if (x != X) tc_bh_move(a, X, x);
}

static bool takes_two(tc_opcode code) {
    return code == TC_OP_ADD || code == TC_OP_SUB || code == TC_OP_MUL || code == TC_OP_DIV || code == TC_OP_MIN ||
           code == TC_OP_MAX || code == TC_OP_PRELU;
}

bool tc_bh_has_functions_for(const tc_chain_params *chain, tc_precision precision) {
    for (const tc_chain_step *step = chain->steps; step < chain->steps + chain->count; step++) {
        const tc_opcode code = step->code;
        const bool takes_one =
            code == TC_OP_ABS || code == TC_OP_NEG || code == TC_OP_RECIPROCAL || code == TC_OP_SIGMOID ||
            code == TC_OP_TANH || code == TC_OP_LEAKY_RELU || code == TC_OP_REPLACE || code == TC_OP_LOG ||
            (code == TC_OP_SIN && tc_is_16_bit(precision)) || (code == TC_OP_GELU && !step->activation.use_tanh);
        if (!takes_one && !takes_two(code)) return false;
    }
    return true;
}

static void apply(tc_bh_assembler *a, const tc_chain_step *step) {
    const int left = step->swapped ? Y : X, right = step->swapped ? X : Y;
    switch (step->code) {
    case TC_OP_ADD: return tc_bh_plus(a, X, X, Y);
    case TC_OP_SUB: return tc_bh_minus(a, X, left, right);
    case TC_OP_MUL: return tc_bh_times(a, X, X, Y);
    case TC_OP_DIV: return tc_bh_reciprocal(a, Z, right, CONSTANT, KEPT), tc_bh_times(a, X, left, Z);
    case TC_OP_MIN: return keep_extreme(a, true);
    case TC_OP_MAX: return keep_extreme(a, false);
    case TC_OP_PRELU: return leak(a, left, right);
    case TC_OP_LEAKY_RELU: return tc_bh_set(a, Y, step->activation.alpha), leak(a, X, Y);
    case TC_OP_ABS: return tc_bh_magnitude(a, X, X);
    case TC_OP_NEG: return tc_bh_vector(a, SFPMOV, X, X, 1, 0);
    case TC_OP_RECIPROCAL: return tc_bh_reciprocal(a, Z, X, CONSTANT, KEPT), tc_bh_move(a, X, Z);
    case TC_OP_SIGMOID: return sigmoid(a);
    case TC_OP_TANH: return hyperbolic_tangent(a);
    case TC_OP_LOG: return any_logarithm(a);
    case TC_OP_SIN: return sine(a);
    case TC_OP_GELU: return gelu(a);
    default: return replace(a, step->activation.alpha, step->activation.beta);
    }
}

void tc_bh_apply_chain(tc_bh_assembler *a, const tc_chain_params *chain, int64_t rows) {
    for (int i = 0; i < chain->count; i++) {
        tc_chain_step step = chain->steps[i];
        const bool is_constant = step.operand == TC_CHAIN_CONSTANT;
        if (step.code == TC_OP_DIV && is_constant && !step.swapped && isnormal(1 / step.constant))
            step.code = TC_OP_MUL, step.constant = 1 / step.constant;
        if (takes_two(step.code)) is_constant ? tc_bh_set(a, Y, step.constant) : tc_bh_get(a, Y, step.operand * rows);
        apply(a, &step);
    }
}
