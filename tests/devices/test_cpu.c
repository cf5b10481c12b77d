/* The operator suite under every instruction set: right against the references, the same bits on any number of threads,
 * and with no tuned kernel left untried. */
#include <math.h>
#include <string.h>

#include "devices/cpu/program.h"
#include "graph/cost.h"
#include "support/suite.h"
#include "support/suite_parts.h"

enum { MOST_KERNELS = 32 };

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
    const tc_cpu_microkernel_set *set = *state;
    if (!set->available()) skip();
    test_device cpu = open_test_cpu(1, set->kernels->name);
    tc_engine *engine = suite_run(&(suite_case){.draw = nan_meets_fused_relu}, 0, cpu.device);
    sketch plain = sketch_draw(nan_meets_fused_relu, 0);
    check_against_references(engine, &plain, TOLERANCE);
    sketch_free(&plain);
    tc_engine_free(engine);
    close_test_device(&cpu);
}

static void draw_one_row(sketch *s) {
    const int64_t depth = pick(s, 0, 3) ? pick(s, 1, 50) : 1030, columns = pick(s, 1, 150);
    tc_value *y = conv(s, input(s, TC_SHAPE(1, depth, 1, 1)), columns, 1, 1);
    if (pick(s, 0, 1)) y = APPLY(s, TC_OP_ADD, y, input(s, y->shape));
    output(s, pick(s, 0, 1) ? APPLY(s, TC_OP_RELU, y) : y);
}

/* The width decides the sizes of the tiles, and a long line takes several spans. */
static void draw_grouped_line(sketch *s) {
    tc_value *x = input(s, TC_SHAPE(1, 6, 2, pick(s, 1, 80)));
    output(s, APPLY_WITH(s, TC_OP_CONV, TC_ATTRS(TC_INT_ATTR("group", 2), TC_INTS_ATTR("pads", 1, 1, 1, 1)), x,
                         constant(s, TC_SHAPE(2 * pick(s, 2, 32), 3, 3, 3), -0.3F, 0.3F)));
}

static void multiplies_single_rows_and_grouped_lines(void **state) {
    const tc_cpu_microkernel_set *set = *state;
    if (!set->available()) skip();
    test_device cpu = open_test_cpu(2, set->kernels->name);
    for (int seed = 0; seed < 100; seed++) {
        check_context("seed %d", seed);
        sketch_fn *draw = seed % 2 ? draw_one_row : draw_grouped_line;
        tc_engine *engine = sketch_run(draw, seed, cpu.device);
        assert_int_equal(count_kernel(engine, seed % 2 ? "conv" : "grouped_conv"), 1);
        sketch plain = sketch_draw(draw, seed);
        check_against_references(engine, &plain, TOLERANCE);
        sketch_free(&plain);
        tc_engine_free(engine);
    }
    close_test_device(&cpu);
}

static void draw_wide_computed_matrix(sketch *s) {
    tc_value *x = input(s, TC_SHAPE(2, 2100));
    output(s, APPLY(s, TC_OP_MATMUL, x, input(s, TC_SHAPE(2100, 1100))));
}

/* An eighth of it for each task would take 1.2 MB. */
static void packs_a_computed_matrix_in_small_parts(void **state) {
    (void)state;
    test_device cpu = open_test_cpu(1, NULL);
    tc_engine *engine = sketch_run(draw_wide_computed_matrix, 0, cpu.device);
    sketch plain = sketch_draw(draw_wide_computed_matrix, 0);
    check_against_references(engine, &plain, TOLERANCE);
    assert_in_range(tc_engine_describe(engine).activation_bytes - sizeof(float[2100][1100]), 1, 1150000);
    sketch_free(&plain);
    tc_engine_free(engine);
    close_test_device(&cpu);
}

/* Too large for the references, so its rows repeat, with an odd period, and one period is checked against them. */
enum { PERIOD = 7 };

static void draw_repeating_layer(sketch *s, int64_t repeats) {
    const int64_t depth = 2 * pick(s, 512, 530), columns = pick(s, 0, 3) ? 1024 : 2688;
    tc_value *times = INTEGERS(s, repeats, 1), *x = APPLY(s, TC_OP_TILE, input(s, TC_SHAPE(PERIOD, depth)), times);
    tc_value *y = APPLY(s, TC_OP_MATMUL, x, constant(s, TC_SHAPE(depth, columns), -0.05F, 0.05F));
    if (pick(s, 0, 2)) y = APPLY(s, TC_OP_ADD, y, constant(s, TC_SHAPE(columns), -1, 1));
    if (pick(s, 0, 1)) y = APPLY(s, TC_OP_ADD, y, APPLY(s, TC_OP_TILE, input(s, TC_SHAPE(PERIOD, columns)), times));
    output(s, pick(s, 0, 1) ? APPLY(s, TC_OP_GELU, y) : y);
}

static void draw_one_period(sketch *s) { draw_repeating_layer(s, 1); }
static void draw_large_layer(sketch *s) { draw_repeating_layer(s, 296); }

/* The second of a scheme is too wide to keep its weights, and so deep that they are made in blocks. On the map of
 * TC_FOUR, 6x6 tiles would save a fourteenth, which is not worth their error. */
static const struct {
    tc_winograd_scheme scheme;
    int depth, filters, height, width;
} large_convs[] = {{TC_FOUR, 32, 32, 43, 42},
                   {TC_SIX, 37, 70, 53, 46},
                   {TC_SIX, 270, 65, 41, 41},
                   {TC_STRIDED, 70, 75, 47, 45},
                   {TC_STRIDED, 270, 112, 31, 39}},
  *large_conv;

static void draw_large_conv(sketch *s) {
    tc_value *x = input(s, TC_SHAPE(1, large_conv->depth, large_conv->height, large_conv->width));
    output(s, conv(s, x, large_conv->filters, 3, large_conv->scheme == TC_STRIDED ? 2 : 1));
}

static void takes_winograd_for_dilated_filters(void **state) {
    (void)state;
    test_device cpu = open_test_cpu(1, NULL);
    for (int seed = 0; seed < 3; seed++) {
        tc_engine *engine = sketch_run(draw_dilated_conv_3x3, seed, cpu.device);
        assert_int_equal(count_kernel(engine, "winograd"), 1);
        tc_engine_free(engine);
    }
    close_test_device(&cpu);
}

/* A tile of n pixels needs n + 2 products along an axis, or at stride 2, 2 n + 1. None is for a pixel past the map. */
static int64_t products_along(int64_t pixels) {
    const int64_t tiles = tc_ceil_div(pixels, tc_winograd_pixels(large_conv->scheme));
    return large_conv->scheme == TC_STRIDED ? 2 * pixels + tiles : pixels + 2 * tiles;
}

/* Too slow for the references to repeat on every device. Its products tell which scheme ran. */
static void takes_every_winograd_scheme(void **state) {
    const tc_cpu_microkernel_set *set = *state;
    if (!set->available()) skip();
    test_device one = open_test_cpu(1, set->kernels->name), several = open_test_cpu(5, set->kernels->name);
    for (large_conv = large_convs; large_conv < large_convs + TC_COUNT(large_convs); large_conv++) {
        check_context("layer %td", large_conv - large_convs);
        tc_engine *alone = sketch_run(draw_large_conv, 0, one.device),
                  *shared = sketch_run(draw_large_conv, 0, several.device);
        sketch plain = sketch_draw(draw_large_conv, 0);
        check_against_references(alone, &plain, TOLERANCE);
        check_same_bits(alone, shared);
        assert_int_equal(count_kernel(alone, "winograd"), 1);
        const tc_program_facts layer = tc_engine_program(alone, 1);
        const int64_t *out = layer.node->outputs[0]->shape.dim;
        assert_int_equal((int64_t)layer.flop / 2 / large_conv->depth / large_conv->filters,
                         products_along(out[2]) * products_along(out[3]));
        sketch_free(&plain);
        tc_engine_free(alone);
        tc_engine_free(shared);
    }
    close_test_device(&one);
    close_test_device(&several);
}

/* After the first product, one long sum would lose each of the others. In runs of 32 only 31 are lost. */
static void draw_lopsided_sum(sketch *s) {
    enum { DEPTH = 256 };
    float weights[DEPTH] = {0x1p24F};
    for (int k = 1; k < DEPTH; k++) weights[k] = 0.5F;
    tc_value *ones =
        APPLY(s, TC_OP_EXPAND, input_of(s, TC_F32, TC_SHAPE(1), (float[]){1}), INTEGERS(s, 1, DEPTH, 56, 56));
    output(s, APPLY(s, TC_OP_CONV, ones, constant_of(s, TC_F32, TC_SHAPE(1, DEPTH, 1, 1), weights)));
}

static void sums_early_layers_in_short_runs(void **state) {
    const tc_cpu_microkernel_set *set = *state;
    if (!set->available()) skip();
    test_device cpu = open_test_cpu(1, set->kernels->name);
    tc_engine *engine = sketch_run(draw_lopsided_sum, 0, cpu.device);
    const float sum = *(const float *)tc_engine_read(engine, 0).data - 0x1p24F;
    check(sum >= 112 && sum <= 128, "the small products come to %g, and not 127.5", sum);
    tc_engine_free(engine);
    close_test_device(&cpu);
}

/* Only corners that are aligned make a resize uneven, and so keep the convolution on the large map. */
static const struct {
    const char *mode, *coordinates;
    int images, height, width, folded;
} upsamplings[] = {{"linear", "half_pixel", 2, 7, 13, 1},
                   {"linear", "half_pixel", 1, 151, 3, 1},
                   {"linear", "asymmetric", 1, 12, 8, 1},
                   {"nearest", "asymmetric", 1, 8, 11, 1},
                   {"linear", "align_corners", 1, 12, 8, 0}},
  *upsampling;

static void draw_upsampled_conv(sketch *s) {
    const int64_t images = upsampling->images, depth = pick(s, 60, 70);
    tc_value *x = input_map(s, TC_SHAPE(images, depth, upsampling->height, upsampling->width));
    x = APPLY_WITH(s, TC_OP_RESIZE,
                   TC_ATTRS(TC_TEXT_ATTR("mode", upsampling->mode),
                            TC_TEXT_ATTR("coordinate_transformation_mode", upsampling->coordinates)),
                   x, NULL, NULL, INTEGERS(s, images, depth, 2 * upsampling->height, 2 * upsampling->width));
    output_map(s, APPLY(s, TC_OP_RELU, conv(s, x, pick(s, 30, 70), 3, 2)));
}

static void folds_a_resize_into_strided_filters(void **state) {
    const tc_cpu_microkernel_set *set = *state;
    if (!set->available()) skip();
    test_device one = open_test_cpu(1, set->kernels->name), several = open_test_cpu(5, set->kernels->name);
    for (int row = 0; row < TC_COUNT(upsamplings); row++) {
        check_context("row %d", row);
        upsampling = &upsamplings[row];
        tc_engine *alone = sketch_run(draw_upsampled_conv, row, one.device),
                  *shared = sketch_run(draw_upsampled_conv, row, several.device);
        sketch plain = sketch_draw(draw_upsampled_conv, row);
        assert_int_equal(count_kernel(alone, "upsampled"), upsampling->folded);
        check_against_references(alone, &plain, TOLERANCE);
        check_same_bits(alone, shared);
        sketch_free(&plain);
        tc_engine_free(alone);
        tc_engine_free(shared);
    }
    close_test_device(&one);
    close_test_device(&several);
}

/* A decoder's step, whose small map has a NaN in its first pixel. */
static void draw_decoder_step(sketch *s) {
    const float small[64 * 4 * 4] = {NAN};
    tc_value *x = APPLY_WITH(s, TC_OP_RESIZE, TC_ATTRS(TC_TEXT_ATTR("mode", "linear")),
                             input_of(s, TC_F32, TC_SHAPE(1, 64, 4, 4), small), NULL, NULL, INTEGERS(s, 1, 64, 40, 40));
    x = APPLY_WITH(s, TC_OP_CONCAT, TC_ATTRS(TC_INT_ATTR("axis", 1)), input(s, TC_SHAPE(1, 4, 40, 40)), x);
    output(s, conv(s, x, 16, 3, 1));
}

static void a_nan_reaches_only_its_neighbours(void **state) {
    (void)state;
    test_device cpu = open_test_cpu(1, NULL);
    tc_engine *engine = sketch_run(draw_decoder_step, 0, cpu.device);
    const tc_tensor y = tc_engine_read(engine, 0);
    const float *results = y.data;
    check(isnan(results[0]), "the NaN is lost");
    check(isfinite(results[tc_shape_count(&y.shape) - 1]), "the NaN has reached the far corner");
    tc_engine_free(engine);
    close_test_device(&cpu);
}

/* Large enough to be shared out in slices, one of which is ragged. */
static void draw_sliced_references(sketch *s) {
    tc_value *x = whole_numbers(s, TC_I64, TC_SHAPE(1, 37, 9, 50), -9, 9);
    tc_value *row = whole_numbers(s, TC_I64, pick(s, 0, 1) ? TC_SHAPE(37, 1, 50) : TC_SHAPE(9, 1), -9, 9);
    output(s, APPLY(s, TC_OP_SUB, row, x));
    output(s,
           APPLY_WITH(s, TC_OP_ARG_MAX, TC_ATTRS(TC_INT_ATTR("axis", pick(s, 1, 3)), TC_INT_ATTR("keepdims", 0)), x));
    output(s, APPLY_WITH(s, TC_OP_REDUCE_SUM, TC_ATTRS(TC_INT_ATTR("keepdims", pick(s, 0, 1))), x,
                         INTEGERS(s, pick(s, 1, 3))));
}

static void shares_out_large_references(void **state) {
    (void)state;
    test_device cpu = open_test_cpu(3, NULL);
    for (int seed = 0; seed < 12; seed++) {
        tc_engine *engine = sketch_run(draw_sliced_references, seed, cpu.device);
        sketch plain = sketch_draw(draw_sliced_references, seed);
        check_against_references(engine, &plain, 0);
        sketch_free(&plain);
        tc_engine_free(engine);
    }
    close_test_device(&cpu);
}

static void multiplies_large_matrices(void **state) {
    skip_if_emulated();
    const tc_cpu_microkernel_set *set = *state;
    if (!set->available()) skip();
    test_device two = open_test_cpu(2, set->kernels->name), several = open_test_cpu(5, set->kernels->name);
    for (int seed = 0; seed < 4; seed++) {
        check_context("seed %d", seed);
        tc_engine *engine = sketch_run(draw_large_layer, seed, two.device);
        assert_int_equal(count_kernel(engine, "strassen"), 1);
        sketch period = sketch_draw(draw_one_period, seed);
        tc_tensor want;
        check_ok(tc_graph_interpret(period.graph, period.inputs, &want, &period.arena, &test_error));
        const tc_tensor got = tc_engine_read(engine, 0);
        for (size_t at = 0; at < tc_tensor_bytes(&got); at += tc_tensor_bytes(&want))
            check_tensor(0, &(tc_tensor){TC_F32, want.shape, (char *)got.data + at}, &want, TOLERANCE);
        tc_engine *shared = seed ? NULL : sketch_run(draw_large_layer, seed, several.device);
        if (shared) check_same_bits(engine, shared);
        sketch_free(&period);
        tc_engine_free(shared);
        tc_engine_free(engine);
    }
    close_test_device(&two);
    close_test_device(&several);
}

static void passes_the_suite(void **state) {
    const tc_cpu_microkernel_set *set = *state;
    if (!set->available()) skip();
    test_device one = open_test_cpu(1, set->kernels->name), several = open_test_cpu(5, set->kernels->name);
    int uses[MOST_KERNELS] = {0};
    for (const suite_case *row = suite_cases; row->name; row++) {
        for (int seed = 0; seed < suite_seeds(row); seed++) {
            check_context("%s, seed %d", row->name, seed);
            tc_engine *alone = suite_run(row, seed, one.device), *shared = suite_run(row, seed, several.device);
            sketch plain = sketch_draw(row->draw, seed);
            check_against_references(alone, &plain, TOLERANCE);
            check_same_bits(alone, shared);
            for (int m = 0; tc_cpu_op_kernels[m]; m++) uses[m] += count_kernel(alone, tc_cpu_op_kernels[m]->name);
            sketch_free(&plain);
            tc_engine_free(alone);
            tc_engine_free(shared);
        }
    }
    check_context("after the suite");
    for (int m = 0; tc_cpu_op_kernels[m]; m++) {
        const char *name = tc_cpu_op_kernels[m]->name;
        const bool has_own_test = !strcmp(name, "strassen") || !strcmp(name, "upsampled") || !strcmp(name, "round");
        check(uses[m] > 3 || has_own_test || is_brief(), "the suite hardly tries '%s'", name);
    }
    close_test_device(&one);
    close_test_device(&several);
}

int main(void) {
    const struct CMUnitTest choices[] = {
        cmocka_unit_test(takes_winograd_for_dilated_filters), cmocka_unit_test(a_nan_reaches_only_its_neighbours),
        cmocka_unit_test(packs_a_computed_matrix_in_small_parts), cmocka_unit_test(shares_out_large_references)};
    int failed = cmocka_run_group_tests(choices, NULL, NULL);
    for (const tc_cpu_microkernel_set *set = tc_cpu_microkernel_sets; set->kernels; set++) {
        const struct CMUnitTest tests[] = {
            {set->kernels->name, passes_the_suite, .initial_state = (void *)set},
            cmocka_unit_test_prestate(multiplies_single_rows_and_grouped_lines, (void *)set),
            cmocka_unit_test_prestate(multiplies_large_matrices, (void *)set),
            cmocka_unit_test_prestate(takes_every_winograd_scheme, (void *)set),
            cmocka_unit_test_prestate(folds_a_resize_into_strided_filters, (void *)set),
            cmocka_unit_test_prestate(sums_early_layers_in_short_runs, (void *)set),
            cmocka_unit_test_prestate(keeps_nan, (void *)set)};
        failed += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failed;
}
