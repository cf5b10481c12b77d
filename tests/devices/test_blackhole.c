/* The Blackhole, on Tenstorrent's simulator (TIERCEL_TTSIM) or a card (TIERCEL_TEST_BLACKHOLE), and the CPU's model of
 * it. With an argument, only the suite's cases whose names hold it. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "blackhole/module.h"
#include "devices/blackhole/arithmetic/layer.h"
#include "devices/blackhole/device.h"
#include "support/suite.h"
#include "support/suite_parts.h"

static const char *filter = "";

/* ---- The suite */

typedef struct {
    const char *precision;
    double tolerance; /* some tens of the precision's roundings. The matrix unit limits bf16x3 to about 12 bits. */
    int seed_step;
} arithmetic;

static const arithmetic arithmetics[] = {{"fp32", 1e-5, 2},
                                         {"fp16", 20 * 0x1p-11, 3},
                                         {"tf32", 20 * 0x1p-11, 3},
                                         {"bf16", 20 * 0x1p-8, 11},
                                         {"bf16x3", 20 * 0x1p-12, 13}};

static const char *const kernels[] = {
    "matrix_unit",     "float_gemm",  "elementwise",   "scalar_chain",    "normalize",   "copy",
    "scalar_copy",     "pool",        "resize",        "channel_softmax", "row_softmax", "channel_arg_max",
    "channel_max",     "layer_norm",  "group_norm",    "bev_pool",        "store",       "warp_history",
    "accumulate",      "peaks",       "center_lookup", "soft_arg_max",    "lift",        "grid_sample",
    "reduce",          "running_sum", "arg",           "top_k",           "gather",      "attention",
    "float_attention", "product",     "host"};
static int uses[TC_COUNT(kernels)];

static void passes_the_suite(void **state) {
    const arithmetic *a = *state;
    test_device chip = open_chip(a->precision, 0);
    for (const suite_case *row = suite_cases; row->name; row++) {
        if (!strstr(row->name, filter) || (row->fp32_only && strcmp(a->precision, "fp32") != 0)) continue;
        for (int seed = 0; seed < row->seeds; seed += a->seed_step) {
            check_context("%s, seed %d, %s", row->name, seed, a->precision);
            tc_engine *engine = suite_run(row, seed, chip.device);
            sketch plain = sketch_draw(row->draw, seed);
            check_against_references(engine, &plain, a->tolerance);
            for (int k = 0; k < TC_COUNT(kernels); k++) uses[k] += count_kernel(engine, kernels[k]);
            sketch_free(&plain);
            tc_engine_free(engine);
        }
    }
    close_test_device(&chip);
}

static void every_kernel_was_tried(void **state) {
    (void)state;
    if (*filter || !uses[0]) skip();
    check_context("after the suite");
    for (int k = 0; k < TC_COUNT(kernels); k++) check(uses[k] > 1, "the suite hardly tries '%s'", kernels[k]);
}

/* The model shares the chip's rewrite, which is thus checked where there is no simulator. */
static void the_model_folds_stems(void **state) {
    (void)state;
    enum { SEEDS = 200 };
    test_device model = open_named("blackhole_model", "fp16", 3);
    int folded = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        check_context("seed %d", seed);
        tc_engine *engine = sketch_run(draw_stem, seed, model.device);
        sketch plain = sketch_draw(draw_stem, seed);
        check_against_references(engine, &plain, arithmetics[1].tolerance);
        const tc_graph *graph = tc_engine_graph(engine);
        for (int n = 0; n < graph->nodes.count; n++) {
            const tc_node *node = graph->nodes.at[n];
            folded += node->op->code == TC_OP_CONV && node->inputs[0]->shape.dim[1] > plain.inputs->shape.dim[3];
        }
        sketch_free(&plain);
        tc_engine_free(engine);
    }
    check(folded > SEEDS / 2, "only %d were folded", folded);
    close_test_device(&model);
}

/* ---- GEMMs, bit for bit */

static const struct layer {
    const char *precision;
    int fidelity, channels, filters, height, width, size, stride;
    uint32_t checksum; /* of the simulator's result, which holds the model to it where there is no simulator */
} layers[] =
    {
        {"fp16", 3, 32, 48, 9, 11, 3, 1, 0x1D52373E},   {"fp16", 3, 3, 21, 17, 13, 7, 2, 0xB2A19C43},
        {"fp16", 4, 300, 70, 5, 70, 1, 1, 0xC3E5231A},  {"tf32", 4, 32, 48, 9, 11, 3, 1, 0x8875AB65},
        {"tf32", 3, 3, 21, 17, 13, 7, 2, 0x671DD71A},   {"tf32", 1, 19, 70, 5, 7, 3, 1, 0x3277F6AB},
        {"bf16", 2, 160, 150, 3, 5, 3, 1, 0xBDD2A7E0},  /* in several groups of planes, and several teams */
        {"bf16", 4, 16, 70, 100, 81, 1, 1, 0x06A274AD}, /* several blocks in a line */
        {"bf16x3", 4, 77, 33, 6, 13, 3, 2, 0x3263C20F}, {"bf16x3", 2, 1000, 5, 1, 3, 0, 1, 0x6B138A64}, /* a Gemm */
        {"tf32", 4, 50, 1100, 1, 2, 0, 1, 0x736A0F04}, /* more slabs than a team has at once */
},
  *layer;

/* Over 16 binades, with a quarter zeros. */
static tc_value *spread_input(sketch *s, tc_shape shape) {
    float *numbers = TC_NEW(&s->arena, float, tc_shape_count(&shape));
    check(numbers, "out of memory");
    for (int64_t i = 0; i < tc_shape_count(&shape); i++) {
        const float fraction = pick(s, 0, 3) ? (float)pick(s, -999999, 999999) : 0;
        numbers[i] = ldexpf(fraction, pick(s, -32, -17));
    }
    return input_of(s, TC_F32, shape, numbers);
}

static void draw_layer(sketch *s) {
    if (!layer->size) {
        tc_value *x = spread_input(s, TC_SHAPE(layer->width, layer->channels));
        tc_value *weights = constant(s, TC_SHAPE(layer->channels, layer->filters), -1, 1);
        output(s, APPLY(s, TC_OP_GEMM, x, weights, constant(s, TC_SHAPE(layer->filters), -1, 1)));
        return;
    }
    tc_value *x = spread_input(s, TC_SHAPE(1, layer->channels, layer->height, layer->width));
    tc_value *y = conv(s, x, layer->filters, layer->size, layer->stride);
    if (layer->stride == 1) y = APPLY(s, TC_OP_RELU, APPLY(s, TC_OP_ADD, y, APPLY(s, TC_OP_NEG, input(s, y->shape))));
    /* A second layer has the first's result stored in 16 bits, as its source and its residual. */
    if (layer->filters < 50) y = APPLY(s, TC_OP_ADD, y, conv(s, y, layer->filters, 1, 1));
    output(s, y);
}

/* The model rounds a convolution's result to 16 bits even where the chip has no need to, as for an output. */
static tc_tensor result_of(tc_engine *engine, const tc_device *device) {
    const tc_tensor got = tc_engine_read(engine, 0);
    const tc_precision precision = device->target.policy.whole;
    float *numbers = got.data;
    for (int64_t i = 0; layer->size && tc_is_16_bit(precision) && i < tc_shape_count(&got.shape); i++)
        numbers[i] = tc_rounded_input(numbers[i], precision, 0);
    return got;
}

static void gives_the_known_bits(void **state) {
    for (layer = layers; layer < layers + TC_COUNT(layers); layer++) {
        check_context("layer %td", layer - layers);
        test_device device = *state ? open_chip(layer->precision, layer->fidelity)
                                    : open_named("blackhole_model", layer->precision, layer->fidelity);
        tc_engine *engine = sketch_run(draw_layer, 0, device.device);
        assert_int_not_equal(count_kernel(engine, "matrix_unit"), 0);
        const tc_tensor got = result_of(engine, device.device);
        assert_int_equal(crc32_z(0, got.data, tc_tensor_bytes(&got)), layer->checksum);
        tc_engine_free(engine);
        close_test_device(&device);
    }
}

static void draw_any_layer(sketch *s) {
    static struct layer drawn;
    drawn = (struct layer){
        .channels = pick(s, 1, 70), pick(s, 1, 140), pick(s, 1, 9), pick(s, 1, 19), pick(s, 0, 3), pick(s, 1, 2)};
    layer = &drawn;
    draw_layer(s);
}

static void check_equal_bits(sketch_fn *draw, const char *precision, int fidelity, int first_seed, int seeds) {
    test_device chip = open_chip(precision, fidelity), model = open_named("blackhole_model", precision, fidelity);
    for (int seed = first_seed; seed < first_seed + seeds; seed++) {
        check_context("%s, fidelity %d, seed %d", precision, fidelity, seed);
        tc_engine *real = sketch_run(draw, seed, chip.device), *modelled = sketch_run(draw, seed, model.device);
        const tc_tensor got = result_of(real, chip.device), want = result_of(modelled, model.device);
        assert_memory_equal(got.data, want.data, tc_tensor_bytes(&want));
        tc_engine_free(real);
        tc_engine_free(modelled);
    }
    close_test_device(&chip);
    close_test_device(&model);
}

static void gemms_equal_the_model(void **state) {
    (void)state;
    for (int kind = 0; kind < 4 * 4; kind++)
        check_equal_bits(draw_any_layer, arithmetics[1 + kind / 4].precision, 1 + kind % 4, 4 * kind, 4);
}

/* The maps are NHWC at the ports, since the chip is slow to transpose them. */
static void draw_full_layer(sketch *s) {
    const tc_shape pixels = TC_SHAPE(1, layer->height, layer->width, layer->channels);
    tc_value *x = APPLY_WITH(s, TC_OP_TRANSPOSE, TC_ATTRS(TC_INTS_ATTR("perm", 0, 3, 1, 2)), spread_input(s, pixels));
    x = APPLY(s, TC_OP_RELU, conv(s, x, layer->filters, layer->size, layer->stride));
    output(s, APPLY_WITH(s, TC_OP_TRANSPOSE, TC_ATTRS(TC_INTS_ATTR("perm", 0, 2, 3, 1)), x));
}

/* Of BEVDet, with its six images one above the other, and of METEOR. Each keeps all the Tensix cores busy. */
static void full_size_layers_equal_the_model(void **state) {
    static const struct layer full[] = {
        {.channels = 64, 64, 6 * 64, 176, 3, 1},  {.channels = 1024, 256, 6 * 16, 44, 1, 1},
        {.channels = 512, 512, 6 * 16, 44, 3, 2}, {.channels = 720, 160, 128, 128, 3, 2},
        {.channels = 640, 640, 16, 16, 3, 1},     {.channels = 64, 9, 800, 500, 1, 1}};
    (void)state;
    for (layer = full; layer < full + TC_COUNT(full); layer++)
        check_equal_bits(draw_full_layer, "fp16", 3, (int)(layer - full), 1);
}

/* ---- The audit, which a card has at every first load */

static test_device open_audited(const char *precision, int fidelity) {
    test_device chip = open_chip(precision, fidelity);
    snprintf(chip.device->identity, sizeof chip.device->identity, "audited");
    return chip;
}

static void load(sketch_fn *draw, int seed, tc_device *device) {
    sketch s = sketch_draw(draw, seed);
    tc_engine_free(sketch_compile(&s, device, &(tc_engine_options){0}));
    sketch_free(&s);
}

static void the_audit_passes_what_is_right(void **state) {
    (void)state;
    test_device chip = open_audited("fp16", 3);
    for (const suite_case *row = suite_cases; row->name; row++) {
        check_context("%s", row->name);
        if (strstr(row->name, filter)) load(row->draw, 1, chip.device);
    }
    close_test_device(&chip);
    for (int kind = 0; kind < 4 * 4; kind++) {
        check_context("%s, fidelity %d", arithmetics[1 + kind / 4].precision, 1 + kind % 4);
        chip = open_audited(arithmetics[1 + kind / 4].precision, 1 + kind % 4);
        load(draw_any_layer, kind, chip.device);
        close_test_device(&chip);
    }
}

/* ---- Faults */

static void gathered(sketch *s) {
    tc_value *indices = input_of(s, TC_I64, TC_SHAPE(2), (int64_t[]){1, -3});
    output(s, add_node(s, &(tc_node_spec){TC_NODE(TC_OP_GATHER, "pick", input(s, TC_SHAPE(3)), indices)}));
}

static void run_and_check_gathered(tc_engine *engine) {
    sketch plain = sketch_draw(gathered, 0);
    memcpy(tc_engine_write(engine, 0).data, plain.inputs[0].data, sizeof(int64_t[2]));
    check_ok(tc_engine_run(engine, &test_error));
    check_against_references(engine, &plain, 0);
    sketch_free(&plain);
}

static void an_index_out_of_range_is_refused(void **state) {
    (void)state;
    const int64_t bad[] = {3, -4, INT64_MAX, INT64_MIN, 1LL << 32, INT32_MIN};
    test_device chip = open_chip("fp16", 3);
    tc_engine *engine = sketch_run(gathered, 0, chip.device);
    for (int i = 0; i < TC_COUNT(bad); i++) {
        memcpy(tc_engine_write(engine, 0).data, (int64_t[]){2, bad[i]}, sizeof(int64_t[2]));
        check_fails(tc_engine_run(engine, &test_error), TIERCEL_BAD_INPUT,
                    "node 'pick' (Gather): an index is out of range");
    }
    run_and_check_gathered(engine);
    tc_engine_free(engine);
    close_test_device(&chip);
}

/* The packer would store such a sum as fp16's largest number. */
static void overflowing(sketch *s) {
    tc_value *x = APPLY(s, TC_OP_CONV, input(s, TC_SHAPE(1, 16, 3, 21)), constant(s, TC_SHAPE(20, 16, 1, 1), 1, 2));
    output(s, conv(s, x, 8, 3, 1));
}

static void one_sum_past_fp16_is_an_error(void **state) {
    (void)state;
    test_device chip = open_chip("fp16", 3);
    tc_engine *engine = sketch_run(overflowing, 0, chip.device);
    for (int turn = 0; turn < 4; turn++) {
        float *numbers = tc_engine_write(engine, 0).data;
        for (int c = 0; c < 16; c++) numbers[(c + 1) * 3 * 21 - 1] = turn % 2 ? 1 : (float)(turn - 1) * 5000;
        if (turn % 2) check_ok(tc_engine_run(engine, &test_error));
        if (!(turn % 2)) check_fails(tc_engine_run(engine, &test_error), TIERCEL_DEVICE_FAULT, "fp16");
    }
    tc_engine_free(engine);
    close_test_device(&chip);
}

static tc_status write_soft_reset(tc_bh_chip *chip, uint32_t tensix, uint32_t value) {
    chip->aimed.node = 0;
    TC_TRY(chip->transport->aim(chip->transport, tc_bh_tensix_node(tensix), 0xFFA00000, &test_error));
    return chip->transport->write(chip->transport, 0x1121B0, &value, sizeof value, &test_error);
}

static void a_stopped_core_is_named_and_the_next_run_works(void **state) {
    (void)state;
    if (!getenv("TIERCEL_TTSIM")) skip(); /* A card would have to be reset. */
    test_device chip = open_chip("fp16", 3);
    tc_engine *engine = sketch_run(gathered, 0, chip.device);
    tc_bh_chip *cores = &((tc_blackhole *)chip.device)->chip;
    cores->transport->patience_ms = 500;
    check_ok(write_soft_reset(cores, 31, 0x47800));
    check_fails(tc_engine_run(engine, &test_error), TIERCEL_DEVICE_FAULT, "0.5 s: B of Tensix core (10, 4) stopped");
    cores->transport->patience_ms = 60e3;
    run_and_check_gathered(engine);
    tc_engine_free(engine);
    close_test_device(&chip);
}

static void the_end_of_the_simulator_is_an_error(void **state) {
    (void)state;
    if (!getenv("TIERCEL_TTSIM")) skip();
    test_device chip = open_chip("fp16", 3);
    tc_engine *engine = sketch_run(gathered, 0, chip.device);
    check_ok(write_soft_reset(&((tc_blackhole *)chip.device)->chip, 0, 1)); /* a bit that it refuses */
    for (int tries = 0; tries < 2; tries++)
        check_fails(tc_engine_run(engine, &test_error), TIERCEL_DEVICE_FAULT, "the simulator has stopped: ");
    tc_engine_free(engine);
    close_test_device(&chip);
}

static void what_is_missing_is_named(void **state) {
    (void)state;
    tc_device *device;
    choose_module();
    unsetenv("TIERCEL_TTSIM");
    check_fails(tc_device_open(&(tc_device_options){"blackhole:99"}, &device, &test_error), TIERCEL_UNSUPPORTED,
                "/dev/tenstorrent/99: No such file or directory; for the simulator, set TIERCEL_TTSIM");
    setenv("TIERCEL_TTSIM", "/nonexistent/libttsim.so", 1);
    check_fails(tc_device_open(&(tc_device_options){"blackhole"}, &device, &test_error), TIERCEL_BAD_INPUT,
                "TIERCEL_TTSIM: /nonexistent/libttsim.so");
    setenv("TIERCEL_TTSIM", "libm.so.6", 1);
    check_fails(tc_device_open(&(tc_device_options){"blackhole"}, &device, &test_error), TIERCEL_BAD_INPUT,
                "is not the simulator's library");
}

#define SUITE_IN(index)                                                                                                \
    { arithmetics[index].precision, passes_the_suite, .initial_state = (void *)&arithmetics[index] }

int main(int count, char **words) {
    if (count > 1) filter = words[1];
    if (count > 2) cmocka_set_test_filter(words[2]);
    const struct CMUnitTest tests[] = {
        {"the_model_gives_the_known_bits", gives_the_known_bits},
        {"the_chip_gives_the_known_bits", gives_the_known_bits, .initial_state = &layer},
        cmocka_unit_test(the_model_folds_stems),
        cmocka_unit_test(gemms_equal_the_model),
        cmocka_unit_test(full_size_layers_equal_the_model),
        cmocka_unit_test(the_audit_passes_what_is_right),
        cmocka_unit_test(an_index_out_of_range_is_refused),
        cmocka_unit_test(one_sum_past_fp16_is_an_error),
        cmocka_unit_test(a_stopped_core_is_named_and_the_next_run_works),
        cmocka_unit_test(the_end_of_the_simulator_is_an_error),
        SUITE_IN(0),
        SUITE_IN(1),
        SUITE_IN(2),
        SUITE_IN(3),
        SUITE_IN(4),
        cmocka_unit_test(every_kernel_was_tried),
        cmocka_unit_test(what_is_missing_is_named), /* last, as it changes the environment */
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
