/* Copies and chains, on any layouts. An item is an element of the output. */
#include "devices/blackhole/firmware/kernels.h"

typedef struct {
    tc_bh_address at[TC_BH_OPERANDS];
    uint32_t left; /* along the innermost axis */
} cursor;

/* Moves to `item`, which follows the last if there is any left. */
static inline void advance(const tc_bh_iterator *iterator, cursor *c, uint32_t item) {
    const uint32_t innermost = iterator->rank - 1;
    if (c->left) {
        for (uint32_t k = 0; k < iterator->operands; k++) c->at[k] += iterator->step[k][innermost];
        c->left--;
        return;
    }
    c->left = iterator->dim[innermost] - 1 - item % iterator->dim[innermost];
    for (uint32_t k = 0; k < TC_BH_OPERANDS; k++) c->at[k] = iterator->data[k];
    for (uint32_t axis = iterator->rank; axis--;) {
        const uint32_t coordinate = take(&item, iterator->dim[axis]);
        for (uint32_t k = 0; k < iterator->operands; k++) c->at[k] += coordinate * iterator->step[k][axis];
    }
}

void copy(const tc_bh_job *job, uint32_t first, uint32_t end) {
    cursor c = {{0}, 0};
    for (uint32_t item = first; item < end; item++) {
        advance(&job->iterator, &c, item);
        move_element(c.at[0], c.at[1], job->iterator.element_bytes);
    }
}

static float apply(const tc_bh_step *step, float x, float y) {
    switch (step->function) {
    case TC_BH_ADD: return x + y;
    case TC_BH_SUB: return x - y;
    case TC_BH_MUL: return x * y;
    case TC_BH_DIV: return x / y;
    case TC_BH_MIN: return lesser(x, y);
    case TC_BH_MAX: return greater(x, y);
    case TC_BH_ABS: return __builtin_fabsf(x);
    case TC_BH_NEG: return -x;
    case TC_BH_RECIPROCAL: return 1 / x;
    case TC_BH_SQRT: return square_root(x);
    case TC_BH_FLOOR: return rounded_down(x);
    case TC_BH_EXP: return exponential(x);
    case TC_BH_LOG: return logarithm(x);
    case TC_BH_SIN: return sine(x, 0);
    case TC_BH_COS: return sine(x, 1);
    case TC_BH_TANH: return hyperbolic_tangent(x);
    case TC_BH_SIGMOID: return 1 / (1 + exponential(-x));
    case TC_BH_ERF: return error_function(x);
    case TC_BH_GELU: return 0.5F * x * (1 + error_function(x * 0.70710678F));
    case TC_BH_REPLACE: return x == step->replaced || (is_nan(x) && is_nan(step->replaced)) ? y : x;
    default: return x < 0 ? x * y : x;
    }
}

void chain(const tc_bh_job *job, uint32_t first, uint32_t end) {
    const tc_bh_iterator *iterator = &job->iterator;
    tc_bh_step steps[TC_BH_MOST_STEPS];
    cursor c = {{0}, 0};
    if (first < end) load_words(steps, iterator->steps, 0, iterator->step_count * sizeof *steps);
    for (uint32_t item = first; item < end; item++) {
        advance(iterator, &c, item);
        float x = load(c.at[1], 0);
        for (const tc_bh_step *step = steps; step < steps + iterator->step_count; step++) {
            const float y = step->operand == TC_BH_CONSTANT ? step->constant : load(c.at[1 + step->operand], 0);
            x = step->swapped ? apply(step, y, x) : apply(step, x, y);
        }
        store(c.at[0], 0, x);
    }
}
