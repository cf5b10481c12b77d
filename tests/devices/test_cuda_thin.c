/* The tuner audits the thin GEMM wherever it is offered, and would only warn of a wrong one and take a library's. So
 * this counts the warnings. */
#include <stdlib.h>
#include <string.h>

#include "support/gpu.h"
#include "support/suite.h"
#include "support/suite_parts.h"

static int wrong_kernels;

static void count_wrong(TC_UNUSED void *context, TC_UNUSED tiercel_log_level level, const char *message) {
    wrong_kernels += strstr(message, "gives wrong results") != NULL;
}

/* One head has pixels enough for a thread each, and the one-row layer has more channels than a warp takes at once. */
static void head_and_row(sketch *s) {
    const tc_shape map = TC_SHAPE(2, pick(s, 3, 20), pick(s, 17, 20), pick(s, 31, 33));
    tc_value *head = conv(s, input_map(s, map), 8 * pick(s, 0, 2) + pick(s, 1, 7), 1, 1);
    if (pick(s, 0, 1)) head = APPLY(s, TC_OP_ADD, head, input(s, head->shape));
    output_map(s, APPLY(s, pick(s, 0, 1) ? TC_OP_RELU : TC_OP_TANH, head));
    const int64_t depth = pick(s, 257, 300), columns = 8 * pick(s, 0, 9) + 3;
    output(s, APPLY(s, TC_OP_GEMM, input(s, TC_SHAPE(pick(s, 1, 2), depth)),
                    constant(s, TC_SHAPE(depth, columns), -0.1F, 0.1F), constant(s, TC_SHAPE(columns), -1, 1)));
}

static void is_right_wherever_it_is_offered(void **state) {
    static const struct {
        const char *precision;
        double tolerance;
    } arithmetics[] = {{"fp32", 1e-5}, {"fp16", 4 * 0x1p-11}, {"bf16", 4 * 0x1p-8}};
    (void)state;
    choose_test_gpu();
    setenv("TIERCEL_CACHE", "/dev/null", 1); /* so that every load tunes */
    for (int seed = 0; seed < 3 * TC_COUNT(arithmetics); seed++) {
        const __auto_type a = arithmetics[seed % TC_COUNT(arithmetics)];
        check_context("seed %d, %s", seed, a.precision);
        tc_device *gpu;
        check_ok(tc_device_open(&(tc_device_options){"cuda", a.precision, .log = &(tc_log){count_wrong}}, &gpu,
                                &test_error));
        tc_engine *engine = suite_run(&(suite_case){.draw = head_and_row}, seed, gpu);
        sketch plain = sketch_draw(head_and_row, seed);
        check_against_references(engine, &plain, a.tolerance);
        sketch_free(&plain);
        tc_engine_free(engine);
        tc_device_close(gpu);
    }
    assert_int_equal(wrong_kernels, 0);
}

static void a_wrong_one_would_be_noticed(void **state) {
    (void)state;
    emulator_function("tc_emulator_offer"); /* It skips on a GPU. */
    setenv("EMULATOR_FAULT", "wrong:thin", 1);
    wrong_kernels = 0;
    tc_device *gpu;
    check_ok(tc_device_open(&(tc_device_options){"cuda", "fp32", .log = &(tc_log){count_wrong}}, &gpu, &test_error));
    tc_engine_free(sketch_run(head_and_row, 0, gpu));
    tc_device_close(gpu);
    assert_true(wrong_kernels > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(is_right_wherever_it_is_offered),
                                       cmocka_unit_test(a_wrong_one_would_be_noticed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
