/* All of the CUDA device but its arithmetic: streams, precision policies, the tuner's cache, and failures. */
#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "support/gpu.h"

static tc_engine *compile(sketch_fn *draw, tc_device *device) {
    sketch s = sketch_draw(draw, 0);
    tc_engine *engine = sketch_compile(&s, device, &(tc_engine_options){0});
    sketch_free(&s);
    return engine;
}

static void run_and_check(tc_engine *engine, sketch_fn *draw, double tolerance) {
    check_ok(tc_engine_run(engine, &test_error));
    sketch plain = sketch_draw(draw, 0);
    check_against_references(engine, &plain, tolerance);
    sketch_free(&plain);
}

static void three_heads(sketch *s) {
    tc_value *trunk = conv(s, input(s, TC_SHAPE(1, 8, 6, 6)), 16, 3, 1);
    for (int head = 0; head < 3; head++) output(s, conv(s, APPLY(s, TC_OP_RELU, conv(s, trunk, 16, 3, 1)), 8, 1, 1));
}

static void branches_take_streams_and_memory_of_their_own(void **state) {
    (void)state;
    test_device gpu = open_test_gpu("fp32");
    tc_engine *engine = compile(three_heads, gpu.device);
    unsigned streams = 0;
    for (int i = 0; i < tc_engine_describe(engine).program_count; i++)
        streams |= 1U << tc_engine_program(engine, i).stream;
    assert_int_equal(__builtin_popcount(streams), 3);
    for (int run = 0; run < 20; run++) run_and_check(engine, three_heads, 1e-5);
    assert_int_equal(tc_engine_last_run(engine)->launches, tc_engine_describe(engine).program_count);
    tc_engine_free(engine);
    close_test_device(&gpu);
}

static void two_regions(sketch *s) {
    s->rate = TC_RATE_RIG;
    tc_value *gate = conv(s, input(s, TC_SHAPE(1, 8, 1, 1)), 8, 1, 1);
    s->rate = TC_RATE_FRAME;
    tc_value *geometry = APPLY(s, TC_OP_SIGMOID, input(s, TC_SHAPE(1, 8, 4, 4)));
    tc_value *early = APPLY(s, TC_OP_MUL, conv(s, geometry, 8, 3, 1), gate);
    check_ok(tc_graph_claim_region(s->graph, "early", &early, 1, &test_error));
    tc_value *late = APPLY(s, TC_OP_SOFTMAX, conv(s, early, 8, 3, 1));
    check_ok(tc_graph_claim_region(s->graph, "late", &late, 1, &test_error));
    output(s, late);
}

static void a_policy_narrows_features_alone(void **state) {
    (void)state;
    test_device gpu = open_test_gpu("bf16,early=fp16");
    tc_engine *engine = compile(two_regions, gpu.device);
    const tc_graph *graph = tc_engine_graph(engine);
    char found[256] = "";
    for (int n = 0; n < graph->nodes.count; n++) {
        const tc_node *node = graph->nodes.at[n];
        if (node->op->code == TC_OP_CONVERT || node->op->code == TC_OP_FIND_OVERFLOW) continue;
        const size_t length = strlen(found);
        snprintf(found + length, sizeof found - length, "%s:%s ", tc_precision_name(node->precision),
                 tc_dtype_name(tc_stored_dtype(node->outputs[0])));
    }
    /* The gate, the geometry, the first convolution, its gating, the second convolution, the scores. */
    assert_string_equal(found, "fp32:float32 fp16:float32 fp16:float16 fp16:float16 bf16:bfloat16 bf16:float32 ");
    run_and_check(engine, two_regions, 0x1p-8);
    tc_engine_free(engine);
    close_test_device(&gpu);

    gpu = open_test_gpu("fp16,erly=fp32");
    sketch s = sketch_draw(two_regions, 0);
    check_fails(tc_engine_create(s.graph, gpu.device, &(tc_engine_options){0}, &engine, &test_error), TIERCEL_BAD_INPUT,
                "'early'");
    tc_arena_release(&s.arena);
    close_test_device(&gpu);
}

static void stored_entry(sketch *s) {
    tc_value *state, *entry = input_of(s, TC_I32, TC_SHAPE(1), (int32_t[]){3}), *x = input(s, TC_SHAPE(1, 2, 2, 2));
    check_ok(tc_graph_add_state(s->graph, "state", TC_F32, TC_SHAPE(1, 3, 2, 2, 2), &state, &test_error));
    APPLY(s, TC_OP_STORE, state, x, entry);
    output(s, x);
}

static void a_bad_index_is_refused_and_the_next_run_works(void **state) {
    (void)state;
    test_device gpu = open_test_gpu("fp32");
    tc_engine *engine = compile(stored_entry, gpu.device);
    check_fails(tc_engine_run(engine, &test_error), TIERCEL_BAD_INPUT, "(Store): the entry is out of range");
    *(int32_t *)tc_engine_write(engine, 0).data = 2;
    check_ok(tc_engine_run(engine, &test_error));
    assert_int_equal(tc_engine_faults(engine), 0);
    tc_engine_free(engine);
    close_test_device(&gpu);
}

static int is_choice(const struct dirent *entry) { return !strchr(entry->d_name, '.'); }

/* Each file of choices is written by renaming a new one into place, so its inode tells whether it was. */
static int list_choices(const char *cache, ino_t *inodes, tc_path *last) {
    tc_path folder;
    check_ok(tc_path_format(&folder, &test_error, "%s/cuda", cache));
    struct dirent **entries;
    const int count = scandir(folder.text, &entries, is_choice, alphasort);
    check(count > 2 && count <= 16, "%d entries in the cache", count);
    for (int i = 0; i < count; i++) {
        inodes[i] = entries[i]->d_ino;
        check_ok(tc_path_format(last, &test_error, "%s/%s", folder.text, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return count;
}

static void load_and_check(tc_device *device) {
    tc_engine *engine = compile(three_heads, device);
    run_and_check(engine, three_heads, 1e-5);
    tc_engine_free(engine);
}

static void count_warning(void *user, tiercel_log_level level, const char *message) {
    *(int *)user += level == TIERCEL_LOG_WARNING && strstr(message, "tuning are not kept");
}

static void choices_are_kept_and_a_damaged_one_is_made_again(void **state) {
    (void)state;
    choose_test_gpu();
    int warnings = 0;
    tc_device *gpu;
    check_ok(tc_device_open(&(tc_device_options){"cuda", "fp32", .log = &(tc_log){count_warning, &warnings}}, &gpu,
                            &test_error));
    tc_path shared, cache, last;
    check_ok(tc_path_format(&shared, &test_error, "%s", getenv("TIERCEL_CACHE")));
    check_ok(tc_path_format(&cache, &test_error, "%s/own", shared.text));
    setenv("TIERCEL_CACHE", cache.text, 1);

    ino_t first[16] = {0}, later[16] = {0};
    load_and_check(gpu);
    const int count = list_choices(cache.text, first, &last);
    load_and_check(gpu);
    assert_int_equal(list_choices(cache.text, later, &last), count);
    assert_memory_equal(first, later, sizeof first);

    FILE *file = fopen(last.text, "r+b");
    check(file && !fseek(file, -2, SEEK_END) && fputs("!!!", file) >= 0 && !fclose(file), "cannot damage %s",
          last.text);
    load_and_check(gpu);
    list_choices(cache.text, later, &last);
    assert_memory_equal(first, later, (count - 1) * sizeof *first);
    assert_int_not_equal(first[count - 1], later[count - 1]);
    assert_int_equal(warnings, 0);

    setenv("TIERCEL_CACHE", last.text, 1); /* a file, where a folder should be */
    load_and_check(gpu);
    assert_int_equal(warnings, 1);
    setenv("TIERCEL_CACHE", shared.text, 1);
    tc_device_close(gpu);
}

static void two_layers(sketch *s) {
    output(s, conv(s, APPLY(s, TC_OP_RELU, conv(s, input(s, TC_SHAPE(1, 3, 4, 4)), 8, 3, 1)), 4, 1, 1));
}

/* Whatever fails is reported; an engine that was made then gives the right answer, at once or on a second try. */
static void live_through_failure(void) {
    tc_device *gpu;
    tc_engine *engine = NULL;
    if (tc_device_open(&(tc_device_options){"cuda", "fp32"}, &gpu, &test_error) != TIERCEL_OK) return;
    sketch s = sketch_draw(two_layers, 0), plain = sketch_draw(two_layers, 0);
    if (tc_engine_create(s.graph, gpu, &(tc_engine_options){0}, &engine, &test_error) == TIERCEL_OK) {
        for (int tries = 0; tries < 2; tries++) {
            const tc_tensor to = tc_engine_write(engine, 0);
            memcpy(to.data, s.inputs[0].data, tc_tensor_bytes(&to));
            if (tc_engine_run(engine, &test_error) == TIERCEL_OK) break;
            check(!tries && test_error.status == TIERCEL_DEVICE_FAULT && tc_engine_faults(engine) == 1, "%s",
                  test_error.message);
        }
        check_against_references(engine, &plain, 1e-5);
    }
    tc_engine_free(engine);
    tc_device_close(gpu);
    tc_arena_release(&s.arena);
    sketch_free(&plain);
}

static void any_call_may_fail(void **state) {
    (void)state;
    bool (*fail_after)(long) = (bool (*)(long))emulator_function("tc_emulator_fail_after");
    size_t (*live_blocks)(void) = (size_t(*)(void))emulator_function("tc_emulator_live_blocks");
    setenv("TIERCEL_CACHE", "/dev/null", 1); /* so that every load tunes */
    long calls = 0;
    do {
        check_context("call %ld fails", calls);
        fail_after(calls++);
        live_through_failure();
        check(!live_blocks(), "%zu blocks of memory are left", live_blocks());
    } while (fail_after(-1));
    print_message("%ld calls failed in turn\n", calls - 1);
    assert_true(calls > 100);
}

static void a_missing_gpu_is_named(void **state) {
    (void)state;
    choose_test_gpu();
    tc_device *device;
    check_fails(tc_device_open(&(tc_device_options){"cuda:99"}, &device, &test_error), TIERCEL_UNSUPPORTED,
                "there is no GPU 99");
    check_fails(tc_device_open(&(tc_device_options){"cuda:one"}, &device, &test_error), TIERCEL_BAD_INPUT,
                "'cuda:one' is not one of");
    check_fails(tc_device_open(&(tc_device_options){"cuda", "fp61"}, &device, &test_error), TIERCEL_BAD_INPUT,
                "unknown precision 'fp61'");
    check_fails(tc_device_open(&(tc_device_options){"cuda", "fp16,bf16"}, &device, &test_error), TIERCEL_BAD_INPUT,
                "two precisions");
    check_fails(tc_device_open(&(tc_device_options){"cuda", "a=fp16,a=bf16"}, &device, &test_error), TIERCEL_BAD_INPUT,
                "'a' is given twice");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(branches_take_streams_and_memory_of_their_own),
        cmocka_unit_test(a_policy_narrows_features_alone),
        cmocka_unit_test(a_bad_index_is_refused_and_the_next_run_works),
        cmocka_unit_test(choices_are_kept_and_a_damaged_one_is_made_again),
        cmocka_unit_test(a_missing_gpu_is_named),
        cmocka_unit_test(any_call_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
