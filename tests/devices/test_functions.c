/* The functions that devices compute themselves, against the references: by relative error, over all magnitudes. */
#include <math.h>

#include "devices/cpu/kernels.h"
#include "support/gpu.h"
#include "support/suite_parts.h"

enum { SAMPLES = 20000 };

/* Below this, results may be flushed to 0. */
static const double TINY = 1e-36;

static const struct {
    tc_opcode code;
    double tolerance;
} functions[] = {
    {TC_OP_EXP, 4 * 0x1p-23}, {TC_OP_SIGMOID, 4 * 0x1p-23}, {TC_OP_TANH, 4 * 0x1p-23}, {TC_OP_ERF, 4 * 0x1p-23},
    {TC_OP_SQRT, 0},          {TC_OP_GELU, 256 * 0x1p-23}, /* Its tail is e^(-x x / 2), down to e^-83: an ulp in x is
                                                              166 in the result. */
};

/* Both signs, evenly spaced in the logarithm from 2^-30 to 2^7. */
static void sweep(sketch *s) {
    float *x = TC_NEW(&s->arena, float, SAMPLES);
    check(x, "out of memory");
    for (int i = 0; i < SAMPLES; i++) x[i] = (i % 2 ? -1.0F : 1.0F) * exp2f(-30 + 37.0F * (float)i / SAMPLES);
    tc_value *in = input_of(s, TC_F32, TC_SHAPE(SAMPLES), x);
    for (int f = 0; f < TC_COUNT(functions); f++) output(s, APPLY(s, functions[f].code, in));
}

static void check_device(test_device opened) {
    sketch s = sketch_draw(sweep, 0), plain = sketch_draw(sweep, 0);
    tc_engine *engine = sketch_compile(&s, opened.device, &(tc_engine_options){0});
    tc_tensor wanted[TC_COUNT(functions)];
    check_ok(tc_engine_run(engine, &test_error));
    check_ok(tc_graph_interpret(plain.graph, plain.inputs, wanted, &plain.arena, &test_error));
    for (int f = 0; f < TC_COUNT(functions); f++) {
        const float *x = plain.inputs[0].data, *got = tc_engine_read(engine, f).data, *want = wanted[f].data;
        for (int i = 0; i < SAMPLES; i++) {
            const bool close = isfinite(want[i])
                                   ? fabsf(got[i] - want[i]) <= functions[f].tolerance * fabsf(want[i]) + TINY
                                   : got[i] == want[i] || (isnan(got[i]) && isnan(want[i]));
            check(close, "%s(%.9g) is %.9g, not %.9g", tc_op_get(functions[f].code)->name, x[i], got[i], want[i]);
        }
    }
    tc_engine_free(engine);
    sketch_free(&s);
    sketch_free(&plain);
    close_test_device(&opened);
}

static void on_the_cpu(void **state) {
    const tc_cpu_microkernel_set *set = *state;
    if (!set->available()) skip();
    check_device(open_test_cpu(1, set->kernels->name));
}

static void on_the_gpu(void **state) {
    (void)state;
    check_device(open_test_gpu("fp32"));
}

int main(void) {
    int failed = cmocka_run_group_tests(((const struct CMUnitTest[]){cmocka_unit_test(on_the_gpu)}), NULL, NULL);
    for (const tc_cpu_microkernel_set *set = tc_cpu_microkernel_sets; set->kernels; set++) {
        const struct CMUnitTest tests[] = {{set->kernels->name, on_the_cpu, .initial_state = (void *)set}};
        failed += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failed;
}
