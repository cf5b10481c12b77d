/* The operator suite under every instruction set: right against the references, the same bits on any number of threads,
 * and with no tuned method left untried. */
#include <math.h>
#include <string.h>

#include "devices/cpu/program.h"
#include "support/suite.h"

enum { MOST_METHODS = 32 };

/* Float32 sums of a few thousand terms, in another order or through Winograd's transforms. */
static const double TOLERANCE = 1e-5;

static void check_same_bits(const tc_engine *a, const tc_engine *b) {
    for (int port = 0; port < tc_engine_graph(a)->outputs.count; port++) {
        const tc_tensor x = tc_engine_read(a, port), y = tc_engine_read(b, port);
        check(!memcmp(x.data, y.data, tc_tensor_bytes(&x)), "output %d depends on the number of threads", port);
    }
}

/* Not in the suite, because cuDNN's fused Relu makes no such promise. */
static void nan_meets_fused_relu(sketch *s) {
    tc_value *x = input_of(s, TC_F32, TC_SHAPE(1, 3, 1, 2), (float[]){NAN, 1, 2, 3, 4, 5});
    output(s, APPLY(s, TC_OP_RELU, conv(s, x, 5, 1, 1)));
}

static void keeps_nan(void **state) {
    const tc_cpu_kernel_set *set = *state;
    if (!set->available()) skip();
    test_device cpu = open_test_cpu(1, set->kernels->name);
    tc_engine *engine = suite_run(&(suite_case){.draw = nan_meets_fused_relu}, 0, cpu.device);
    sketch plain = sketch_draw(nan_meets_fused_relu, 0);
    check_against_references(engine, &plain, TOLERANCE);
    sketch_free(&plain);
    tc_engine_free(engine);
    close_test_device(&cpu);
}

static void passes_the_suite(void **state) {
    const tc_cpu_kernel_set *set = *state;
    if (!set->available()) skip();
    test_device one = open_test_cpu(1, set->kernels->name), several = open_test_cpu(5, set->kernels->name);
    int uses[MOST_METHODS] = {0};
    for (const suite_case *row = suite_cases; row->name; row++) {
        for (int seed = 0; seed < row->seeds; seed++) {
            check_context("%s, seed %d", row->name, seed);
            tc_engine *alone = suite_run(row, seed, one.device), *shared = suite_run(row, seed, several.device);
            sketch plain = sketch_draw(row->draw, seed);
            check_against_references(alone, &plain, TOLERANCE);
            check_same_bits(alone, shared);
            for (int m = 0; tc_cpu_methods[m]; m++) uses[m] += count_kernel(alone, tc_cpu_methods[m]->name);
            sketch_free(&plain);
            tc_engine_free(alone);
            tc_engine_free(shared);
        }
    }
    check_context("after the suite");
    for (int m = 0; tc_cpu_methods[m]; m++) check(uses[m] > 3, "the suite hardly tries '%s'", tc_cpu_methods[m]->name);
    close_test_device(&one);
    close_test_device(&several);
}

int main(void) {
    int failed = 0;
    for (const tc_cpu_kernel_set *set = tc_cpu_kernel_sets; set->kernels; set++) {
        const struct CMUnitTest tests[] = {{set->kernels->name, passes_the_suite, .initial_state = (void *)set},
                                           cmocka_unit_test_prestate(keeps_nan, (void *)set)};
        failed += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failed;
}
