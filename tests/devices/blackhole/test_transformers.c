/* Attention and whole layers of SAM 3, on the simulator or a card. With an argument, only the tests that it matches. */
#include <math.h>

#include "module.h"
#include "support/suite_parts.h"

static double distance_between(const tc_tensor *a, const tc_tensor *b) {
    const float *x = a->data, *y = b->data;
    double apart = 0, size = 0;
    for (int64_t i = 0; i < tc_shape_count(&a->shape); i++) apart += pow(x[i] - y[i], 2), size += pow(y[i], 2);
    return sqrt(apart / size);
}

/* The vector unit's roundings are not the CPU's, and now and then turn one to fp16 the other way. So the chip must be
 * within one such rounding of the model on average, and within four everywhere. */
static void matches_the_model(void **state) {
    test_device chip = open_chip("fp16", 3), model = open_named("blackhole_model", "fp16", 3),
                cpu = open_test_cpu(2, "auto");
    tc_engine *engines[] = {sketch_run(*state, 0, chip.device), sketch_run(*state, 0, model.device),
                            sketch_run(*state, 0, cpu.device)};
    const tc_tensor got = tc_engine_read(engines[0], 0), modelled = tc_engine_read(engines[1], 0),
                    exact = tc_engine_read(engines[2], 0);
    print_message("%.2g from the model, and %.2g from float32\n", distance_between(&got, &modelled),
                  distance_between(&got, &exact));
    assert_int_equal(count_kernel(engines[0], "host") + count_kernel(engines[0], "float_attention"), 0);
    check(distance_between(&got, &modelled) <= 0x1p-11, "the chip is too far from the model");
    check_tensor(0, &got, &modelled, 4 * 0x1p-11);
    check_tensor(0, &got, &exact, 20 * 0x1p-11);
    for (int i = 0; i < TC_COUNT(engines); i++) tc_engine_free(engines[i]);
    close_test_device(&chip);
    close_test_device(&model);
    close_test_device(&cpu);
}

static void full_size_vit_block(sketch *s) { vit_block(s, &(layer_sizes){16, 64, 4736}, 9, 576); }
static void full_size_decoder_layer(sketch *s) { decoder_layer(s, &(layer_sizes){8, 32, 2048}, 201, 40, 72); }

/* Its keys do not fit L1. */
static void global_head(sketch *s) { vit_block(s, &(layer_sizes){1, 64, 16}, 1, 5184); }

/* Scores hundreds apart, and a query that sees no key. The keys have few bits, so that the scores are exact. */
static void sharp_attention(sketch *s) {
    enum { TOKENS = 100, DEPTH = 16 };
    const tc_shape shape = TC_SHAPE(1, TOKENS, DEPTH);
    float mask[TOKENS] = {[7] = -INFINITY, [8] = -0x1p127F};
    tc_value *queries = whole_numbers(s, TC_F32, shape, -9, 9), *keys = whole_numbers(s, TC_F32, shape, -9, 9);
    const tc_attr attrs[] = {TC_INT_ATTR("heads", 1), TC_FLOAT_ATTR("scale", 4), TC_INT_ATTR("guarded", 1)};
    for (int masked = 0; masked < 2; masked++) {
        tc_value *bias = masked ? input_of(s, TC_F32, TC_SHAPE(TOKENS, 1), mask) : NULL;
        output(s, add_node(s, &(tc_node_spec){TC_NODE(TC_OP_ATTENTION, "sharp", queries, keys, input(s, shape), bias),
                                              .attrs = attrs, TC_COUNT(attrs)}));
    }
}

static void attention_bears_extreme_scores(void **state) {
    test_device device = *state ? open_chip("fp16", 3) : open_named("blackhole_model", "fp16", 3);
    tc_engine *engine = sketch_run(sharp_attention, 0, device.device);
    sketch plain = sketch_draw(sharp_attention, 0);
    assert_int_equal(count_kernel(engine, "attention"), 2);
    check_against_references(engine, &plain, 4 * 0x1p-11);
    sketch_free(&plain);
    tc_engine_free(engine);
    close_test_device(&device);
}

#define MATCHES_THE_MODEL(draw)                                                                                        \
    { #draw "_matches_the_model", matches_the_model, .initial_state = (draw) }

int main(int count, char **words) {
    if (count > 1) cmocka_set_test_filter(words[1]);
    const struct CMUnitTest tests[] = {
        {"the_model_bears_extreme_scores", attention_bears_extreme_scores},
        {"the_chip_bears_extreme_scores", attention_bears_extreme_scores, .initial_state = "chip"},
        MATCHES_THE_MODEL(global_head),
        MATCHES_THE_MODEL(full_size_decoder_layer),
        MATCHES_THE_MODEL(full_size_vit_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
