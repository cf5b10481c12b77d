/* Element-wise chains. A few vectors at a time go through all the steps, and so stay in registers. */
#pragma once

#include "devices/cpu/kernels/functions.h"

INLINE vec load_stepped(const float *from, int64_t step, int64_t left) {
    if (step == 1) return load_some(from, left);
    if (step == 0) return splat(*from);
    vec x = {0};
    for (int64_t lane = 0; lane < tc_min(left, LANES); lane++) x[lane] = from[lane * step];
    return x;
}

INLINE void store_stepped(float *to, int64_t step, vec x, int64_t left) {
    if (step == 1) {
        store_some(to, x, left);
    } else {
        for (int64_t lane = 0; lane < tc_min(left, LANES); lane++) to[lane * step] = x[lane];
    }
}

/* This serves the functions that networks seldom use on large tensors. */
static __attribute__((noinline)) vec KERNEL(step_by_lanes)(const tc_chain_step *step, vec x, vec y) {
    for (int lane = 0; lane < LANES; lane++) x[lane] = tc_chain_step_result(step, x[lane], y[lane]);
    return x;
}

enum { CHAIN_VECTORS = 4 };

/* `vectors` is a constant wherever these are inlined. */
INLINE void take_step(const tc_chain_step *step, vec *results, const vec *xs, const vec *ys, int vectors) {
    const tc_activation_params *p = &step->activation;
    const tc_clamp_range unit = {0, 1};
#define EACH(result)                                                                                                   \
    UNROLL for (int v = 0; v < vectors; v++) {                                                                         \
        const vec x = xs[v], y TC_UNUSED = ys[v];                                                                      \
        results[v] = (result);                                                                                         \
    }                                                                                                                  \
    break
    switch (step->code) {
    case TC_OP_ADD: EACH(x + y);
    case TC_OP_SUB: EACH(x - y);
    case TC_OP_MUL: EACH(x * y);
    case TC_OP_DIV: EACH(x / y);
    case TC_OP_MIN: EACH(choose(y >= -INFINITY, at_most(y, x), y)); /* Only NaN fails the comparison. */
    case TC_OP_MAX: EACH(choose(y >= -INFINITY, at_least(y, x), y));
    case TC_OP_ABS: EACH(magnitude(x));
    case TC_OP_NEG: EACH(-x);
    case TC_OP_ROUND: EACH(nearest_whole(x));
    case TC_OP_RECIPROCAL: EACH(1 / x);
    case TC_OP_SQRT: EACH(square_root(x));
    case TC_OP_EXP: EACH(exponential(x));
    case TC_OP_TANH: EACH(hyperbolic_tangent(x));
    case TC_OP_ERF: EACH(error_function(x));
    case TC_OP_SIGMOID: EACH(sigmoid(x));
    case TC_OP_MISH: EACH(mish(x));
    case TC_OP_GELU: EACH(gelu(x, p->use_tanh));
    case TC_OP_REPLACE: EACH(choose(isnan(p->alpha) ? ~(x >= -INFINITY) : x == p->alpha, splat(p->beta), x));
    case TC_OP_PRELU: EACH(choose(x < 0, x * y, x));
    case TC_OP_LEAKY_RELU: EACH(choose(x < 0, x * p->alpha, x));
    case TC_OP_HARD_SIGMOID: EACH(clamped(x * p->alpha + p->beta, unit));
    case TC_OP_HARD_SWISH: EACH(x * clamped((x + 3) * (1.0F / 6), unit));
    default: EACH(KERNEL(step_by_lanes)(step, x, y));
    }
#undef EACH
}

/* Several vectors are whole, and each operand of theirs is dense or one number. */
INLINE void load_operand(const tc_chain_run *r, int k, int64_t line, int64_t i, vec *to, int vectors) {
    const float *from = r->in[k] + line * r->in_pitch[k] + i * r->in_step[k];
    if (vectors == 1) {
        *to = load_stepped(from, r->in_step[k], r->count - i);
    } else if (r->in_step[k]) {
        UNROLL for (int v = 0; v < vectors; v++) to[v] = load(from + v * LANES);
    } else {
        UNROLL for (int v = 0; v < vectors; v++) to[v] = splat(*from);
    }
}

INLINE void run_vectors(const tc_chain_run *r, int64_t line, int64_t i, int vectors) {
    vec running[CHAIN_VECTORS], left[CHAIN_VECTORS], right[CHAIN_VECTORS];
    load_operand(r, 0, line, i, running, vectors);
    for (const tc_chain_step *step = r->params->steps, *end = step + r->params->count; step < end; step++) {
        if (step->operand == TC_CHAIN_CONSTANT) {
            UNROLL for (int v = 0; v < vectors; v++) right[v] = splat(step->constant);
        } else {
            load_operand(r, step->operand, line, i, right, vectors);
        }
        UNROLL for (int v = 0; v < vectors; v++) left[v] = running[v];
        if (step->swapped) {
            UNROLL for (int v = 0; v < vectors; v++) left[v] = right[v], right[v] = running[v];
        }
        take_step(step, running, left, right, vectors);
    }
    float *out = r->out + line * r->out_pitch;
    UNROLL for (int v = 0; v < vectors; v++) {
        store_stepped(out + (i + v * LANES) * r->out_step, vectors > 1 ? 1 : r->out_step, running[v],
                      vectors > 1 ? LANES : r->count - i);
    }
}

static void KERNEL(chain)(const tc_chain_run *run) {
    tc_chain_run r = *run; /* a copy that the stores cannot alias */
    bool is_dense = r.out_step == 1, lines_join = r.out_pitch == r.count * r.out_step;
    for (int k = 0; k < TC_CHAIN_INPUTS; k++) {
        is_dense &= r.in_step[k] == 0 || r.in_step[k] == 1;
        lines_join &= r.in_pitch[k] == r.count * r.in_step[k];
    }
    if (lines_join) r.count *= r.lines, r.lines = 1;
    for (int64_t line = 0; line < r.lines; line++) {
        int64_t i = 0;
        for (; is_dense && i + CHAIN_VECTORS * LANES <= r.count; i += CHAIN_VECTORS * LANES)
            run_vectors(&r, line, i, CHAIN_VECTORS);
        for (; is_dense && i + 2 * LANES <= r.count; i += 2 * LANES) run_vectors(&r, line, i, 2);
        for (; i < r.count; i += LANES) run_vectors(&r, line, i, 1);
    }
}
