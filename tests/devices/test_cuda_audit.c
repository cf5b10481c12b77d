/* What stands between a wrong kernel and a result, with faults planted in the emulator: the audit at load, and the
 * watch for overflow. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/findings.h"
#include "support/gpu.h"
#include "support/suite.h"
#include "support/suite_parts.h"

static char warnings[4096];

static void keep_warning(void *user, tiercel_log_level level, const char *message) {
    (void)user;
    const size_t length = strlen(warnings);
    if (level == TIERCEL_LOG_WARNING) snprintf(warnings + length, sizeof warnings - length, "%s\n", message);
}

static void plant(const char *fault) {
    emulator_function("tc_emulator_offer"); /* It skips on a GPU. */
    setenv("EMULATOR_FAULT", fault, 1);
}

static int start_afresh(void **state) {
    (void)state;
    empty_test_cache();
    return unsetenv("EMULATOR_FAULT");
}

/* Loads and runs it. A run that succeeds must be right. `kernel`, if not NULL, must be among its programs. */
static tc_status load_and_run(const char *device_name, const char *precision, sketch_fn *draw, const char *kernel) {
    choose_test_gpu();
    *warnings = '\0';
    test_device opened;
    check_ok(tc_pool_create(1, &opened.pool, &test_error));
    check_ok(tc_device_open(&(tc_device_options){device_name, precision, .pool = opened.pool, &(tc_log){keep_warning}},
                            &opened.device, &test_error));
    sketch s = sketch_draw(draw, 0), plain = sketch_draw(draw, 0);
    tc_engine *engine;
    tc_status status = tc_engine_create(s.graph, opened.device, &(tc_engine_options){0}, &engine, &test_error);
    if (!status) {
        memcpy(tc_engine_write(engine, 0).data, s.inputs[0].data, tc_tensor_bytes(&s.inputs[0]));
        status = tc_engine_run(engine, &test_error);
        assert_int_equal(tc_engine_faults(engine), 0);
    }
    if (!status) check_against_references(engine, &plain, 0x1p-7);
    check(status || !kernel || count_kernel(engine, kernel), "no program is '%s'", kernel);
    tc_engine_free(engine);
    tc_arena_release(&s.arena);
    sketch_free(&plain);
    close_test_device(&opened);
    return status;
}

/* ---- Wrong kernels */

static void gated_layer(sketch *s) {
    tc_value *x = conv(s, input(s, TC_SHAPE(1, 32, 4, 4)), 32, 1, 1);
    check_ok(tc_graph_claim_region(s->graph, "layer", &x, 1, &test_error)); /* The gate stays a program of its own. */
    output(s, add_node(s, &(tc_node_spec){TC_NODE(TC_OP_SIGMOID, "gate", x)}));
}

static void a_wrong_kernel_with_no_rival_fails_the_load_by_its_node(void **state) {
    (void)state;
    plant("wrong:chain");
    for (int load = 0; load < 2; load++) {
        check_fails(load_and_run("cuda", "fp16", gated_layer, NULL), TIERCEL_DEVICE_FAULT,
                    "node 'gate' (Sigmoid): kernel 'chain' gives wrong results on this device");
    }
}

static void a_wrong_tactic_is_dropped_for_the_next(void **state) {
    (void)state;
    plant("wrong:cublas");
    check_ok(load_and_run("cuda", "fp16", gated_layer, "cudnn"));
    check(strstr(warnings, "node 'conv': kernel 'cublas' gives wrong results"), "%s", warnings);
    check_ok(load_and_run("cuda", "fp16", gated_layer, "cudnn"));
    assert_string_equal(warnings, "");
}

static void if_every_tactic_is_wrong_the_load_fails_by_its_node(void **state) {
    (void)state;
    plant("wrong:repack");
    check_fails(load_and_run("cuda", "fp16", gated_layer, NULL), TIERCEL_DEVICE_FAULT,
                "node 'conv' (Conv): every kernel for it gives wrong results");
}

static void wide_window(sketch *s) { output(s, conv(s, input(s, TC_SHAPE(1, 8, 4, 4)), 8, 3, 1)); }

static void a_layer_with_no_plan_is_an_error(void **state) {
    (void)state;
    plant("planless:cudnn");
    check_fails(load_and_run("cuda", "fp16", wide_window, NULL), TIERCEL_UNSUPPORTED,
                "node 'conv' (Conv): NVIDIA's libraries have no fp16 plan for it; set precision to fp32");
}

static void a_verdict_is_kept(void **state) {
    (void)state;
    uint64_t (*nodes_run)(void) = emulator_function("tc_emulator_nodes_run");
    uint64_t counts[3] = {nodes_run()};
    for (int load = 1; load < 3; load++) {
        check_ok(load_and_run("cuda", "fp16", gated_layer, NULL));
        counts[load] = nodes_run();
    }
    /* The first load runs each program twice, but for the scan for overflow, which has no result to audit. */
    assert_int_equal(counts[1] - counts[0], 2 * (counts[2] - counts[1]) - 1);
}

static void a_kernel_that_ends_a_process_is_not_tried_again(void **state) {
    plant(*state);
    void (*offer)(const char *) = emulator_function("tc_emulator_offer");
    offer("mma_48");
    const pid_t child = fork();
    if (!child)
        _exit(load_and_run("cuda", "fp16", gated_layer, NULL) && strstr(test_error.message, "'mma_48'") ? 7 : 0);
    int status;
    check(child > 0 && waitpid(child, &status, 0) == child, "cannot start a process");
    check(strstr(*state, "kills") ? WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == 7,
          "the first load ended with status %d", status);
    check_ok(load_and_run("cuda", "fp16", gated_layer, "cublas"));
    check(strstr(warnings, "kernel 'mma_48' is left out, as an earlier load ended in it"), "%s", warnings);
    offer("");
}

/* ---- Excerpts. Each of these nodes is too large to be compared whole, and is cut in a way of its own. */

static void large_nodes(sketch *s) {
    tc_value *map = input(s, TC_SHAPE(2, 16, 40, 37)), *tokens = input(s, TC_SHAPE(2, 600, 32));
    tc_value *layer = APPLY(s, TC_OP_RELU, APPLY(s, TC_OP_ADD, conv(s, map, 16, 3, 1), map));
    output(s, conv(s, layer, 48, 5, 2));
    output(s, APPLY_WITH(s, TC_OP_CONV,
                         TC_ATTRS(TC_INT_ATTR("group", 4), TC_INTS_ATTR("dilations", 2, 3),
                                  TC_INTS_ATTR("pads", 30, 0, 1, 30)),
                         map, constant(s, TC_SHAPE(16, 4, 3, 3), -1, 1)));
    output(s, APPLY(s, TC_OP_CONV_TRANSPOSE, map, constant(s, TC_SHAPE(16, 24, 2, 2), -1, 1)));
    output(s, APPLY_WITH(s, TC_OP_MAX_POOL, TC_ATTRS(TC_INTS_ATTR("kernel_shape", 3, 3)), map));
    output(s, APPLY(s, TC_OP_RESIZE, map, NULL, NULL, INTEGERS(s, 2, 16, 50, 41)));
    output(s, APPLY_WITH(s, TC_OP_SOFTMAX, TC_ATTRS(TC_INT_ATTR("axis", 1)), concat(s, 1, map, layer)));
    output(s, APPLY_WITH(s, TC_OP_TRANSPOSE, TC_ATTRS(TC_INTS_ATTR("perm", 2, 0, 1)), tokens));
    output(s, APPLY(s, TC_OP_LAYER_NORM, tokens, constant(s, TC_SHAPE(32), 1, 2)));
    output(s, APPLY(s, TC_OP_MUL, tokens, input(s, TC_SHAPE(600, 1))));
    output(s, APPLY(s, TC_OP_MATMUL, tokens, input(s, TC_SHAPE(2, 32, 40))));
    output(s, APPLY_WITH(s, TC_OP_GEMM, TC_ATTRS(TC_INT_ATTR("transA", 1), TC_INT_ATTR("transB", 1)),
                         input(s, TC_SHAPE(9, 200)), constant(s, TC_SHAPE(210, 9), -1, 1),
                         constant(s, TC_SHAPE(210), -1, 1)));
    output(s, APPLY(s, TC_OP_REDUCE_SUM, input(s, TC_SHAPE(2, 2, 200, 200)), INTEGERS(s, 0, 1)));
    tc_value *few = input(s, TC_SHAPE(2, 200, 32));
    output(s, APPLY_WITH(s, TC_OP_ATTENTION, TC_ATTRS(TC_INT_ATTR("heads", 2)), few, few, few,
                         input(s, TC_SHAPE(2, 200, 200)), NULL, NULL, input(s, TC_SHAPE(200, 8, 2))));

    /* These projections merge, so an excerpt's head lies inside a wider operand. */
    tc_value *narrow = input(s, TC_SHAPE(1, 70, 16)), *projected[3];
    for (int i = 0; i < 3; i++)
        projected[i] = APPLY(s, TC_OP_MATMUL, narrow, constant(s, TC_SHAPE(16, 512), -0.2F, 0.2F));
    output(s,
           APPLY_WITH(s, TC_OP_ATTENTION, TC_ATTRS(TC_INT_ATTR("heads", 8)), projected[0], projected[1], projected[2]));
}

static void excerpts_of_large_nodes_agree_with_the_cpu(void **state) {
    (void)state;
    test_device cpu = open_test_cpu(1, NULL);
    tc_node_findings findings = {0};
    sketch s = sketch_draw(large_nodes, 0);
    tc_engine *engine = sketch_compile(&s, cpu.device, &(tc_engine_options){.findings = &findings});
    check_ok(tc_engine_run(engine, &test_error));
    for (int i = 0; i < findings.count; i++) {
        const tc_node_finding *f = &findings.at[i];
        check(f->worst.compared && f->worst.excess < 0.01, "%s: %s", f->op, tc_discrepancy_text(&f->worst).text);
        check(tc_excerpt_count(tc_engine_program(engine, i).node) > 1 || !strcmp(f->op, "Convert"), "%s is whole",
              f->op);
    }
    assert_true(findings.count > 12);
    tc_engine_free(engine);
    tc_arena_release(&findings.arena);
    sketch_free(&s);
    close_test_device(&cpu);
}

/* ---- Overflow. In each graph the output stays finite. */

static tc_value *scaled(sketch *s, tc_value *x, float weight) {
    return APPLY(s, TC_OP_CONV, x, constant(s, TC_SHAPE(8, 8, 3, 3), weight, weight));
}

static void hidden(sketch *s, tc_value *x) {
    check_ok(tc_graph_claim_region(s->graph, "early", &x, 1, &test_error));
    tc_value *y = APPLY(s, TC_OP_RELU, scaled(s, x, -1e-3F));
    check_ok(tc_graph_claim_region(s->graph, "late", &y, 1, &test_error));
    output(s, y);
}

static tc_value *about_one(sketch *s) { return APPLY(s, TC_OP_SIGMOID, input(s, TC_SHAPE(1, 8, 6, 6))); }

static void in_a_library(sketch *s) { hidden(s, scaled(s, about_one(s), 1e4F)); }
static void in_a_kernel_of_ours(sketch *s) { hidden(s, APPLY(s, TC_OP_EXP, scaled(s, about_one(s), 0.5F))); }

static void in_the_weights(sketch *s) { hidden(s, APPLY(s, TC_OP_RELU, scaled(s, about_one(s), -1e5F))); }

static void in_an_input(sketch *s) {
    hidden(s, APPLY(s, TC_OP_RELU,
                    scaled(s, APPLY(s, TC_OP_MUL, about_one(s), constant(s, TC_SHAPE(1), 1e6F, 1e6F)), -1e-3F)));
}

/* The first product is never scanned: the second must pass its infinities on, from its source or its residual. */
static void in_a_product(sketch *s, bool as_residual) {
    tc_value *rows = APPLY(s, TC_OP_RESHAPE, about_one(s), INTEGERS(s, 1, 288));
    tc_value *large = APPLY(s, TC_OP_MATMUL, rows, constant(s, TC_SHAPE(288, 512), -1e4F, -1e4F));
    tc_value *y = APPLY(s, TC_OP_MATMUL, as_residual ? rows : large,
                        constant(s, TC_SHAPE(as_residual ? 288 : 512, 512), -1e-6F, -1e-6F));
    if (as_residual) y = APPLY(s, TC_OP_NEG, APPLY(s, TC_OP_ADD, y, large));
    hidden(s, APPLY(s, TC_OP_RESHAPE, y, INTEGERS(s, 1, 8, 8, 8)));
}

static void in_the_source_of_a_product(sketch *s) { in_a_product(s, false); }
static void in_a_residual(sketch *s) { in_a_product(s, true); }

/* Many results share its scan, and those after it are finite. */
static void among_many_results(sketch *s) {
    tc_value *x = about_one(s);
    for (int i = 0; i < 9; i++) {
        const float weight = i == 4 ? 1e5F / 8 : i < 4 ? 0.2F : -1e-3F;
        x = APPLY(s, TC_OP_RELU, APPLY(s, TC_OP_CONV, x, constant(s, TC_SHAPE(8, 8, 1, 1), weight, weight)));
    }
    hidden(s, x);
}

static void an_overflow_before_a_fused_relu_is_an_error_that_names_the_region(void **state) {
    sketch_fn *const draws[] = {in_a_library,      in_a_kernel_of_ours,        in_the_weights,
                                in_an_input,       in_the_source_of_a_product, in_a_residual,
                                among_many_results};
    for (int i = 0; i < TC_COUNT(draws); i++) {
        check_context("graph %d", i);
        check_fails(load_and_run(*state, "fp16", draws[i], NULL), TIERCEL_DEVICE_FAULT,
                    "fp16 overflows at 65504 in region 'early', so set precision to bf16x3 or fp32");
        check_ok(load_and_run(*state, "bf16x3", draws[i], NULL));
    }
}

#define TEST(function) cmocka_unit_test_setup(function, start_afresh)
#define TEST_WITH(function, text)                                                                                      \
    { #function ": " text, function, start_afresh, NULL, text }

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_wrong_kernel_with_no_rival_fails_the_load_by_its_node),
        TEST(a_wrong_tactic_is_dropped_for_the_next),
        TEST(if_every_tactic_is_wrong_the_load_fails_by_its_node),
        TEST(a_layer_with_no_plan_is_an_error),
        TEST(a_verdict_is_kept),
        TEST_WITH(a_kernel_that_ends_a_process_is_not_tried_again, "kills:mma_48"),
        TEST_WITH(a_kernel_that_ends_a_process_is_not_tried_again, "traps:mma_48"),
        TEST(excerpts_of_large_nodes_agree_with_the_cpu),
        TEST_WITH(an_overflow_before_a_fused_relu_is_an_error_that_names_the_region, "cuda"),
        TEST_WITH(an_overflow_before_a_fused_relu_is_an_error_that_names_the_region, "cpu"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
