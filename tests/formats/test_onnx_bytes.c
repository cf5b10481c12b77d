/* The importer and the npy reader, on files put together byte by byte: damaged everywhere, very long, or very large. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "formats/npy.h"
#include "formats/onnx.h"
#include "support/check.h"

static char path[] = "/tmp/tiercel-bytes-XXXXXX";
static int descriptor;
static tc_arena arena;

/* ---- Just enough of a protobuf writer. The field numbers are those of onnx.proto. */

typedef struct {
    const uint8_t *at;
    size_t size;
} bytes;

static bytes join(const bytes *parts, int count) {
    size_t size = 0;
    for (int i = 0; i < count; i++) size += parts[i].size;
    uint8_t *whole = tc_arena_alloc(&arena, 1, size), *next = whole;
    for (int i = 0; i < count; i++) next = mempcpy(next, parts[i].at, parts[i].size);
    return (bytes){whole, size};
}

#define JOIN(...) join((bytes[]){__VA_ARGS__}, sizeof((bytes[]){__VA_ARGS__}) / sizeof(bytes))

static bytes varint(uint64_t value) {
    uint8_t *digits = tc_arena_alloc(&arena, 1, 10);
    size_t size = 0;
    for (; value > 127; value >>= 7) digits[size++] = value | 128;
    digits[size] = value;
    return (bytes){digits, size + 1};
}

static bytes number(int field, int64_t value) { return JOIN(varint(field << 3), varint(value)); }
static bytes nested(int field, bytes content) { return JOIN(varint(field << 3 | 2), varint(content.size), content); }
static bytes text(int field, const char *string) {
    return nested(field, (bytes){(const uint8_t *)string, strlen(string)});
}

#define MESSAGE(field, ...) nested(field, JOIN(__VA_ARGS__))
#define NODE(type, output, ...) MESSAGE(1, text(4, type), text(2, output), __VA_ARGS__)
#define IN(name) text(1, name)

static bytes dim(int64_t size) { return MESSAGE(1, number(1, size)); }
static bytes input(const char *name, bytes dims) {
    return MESSAGE(11, text(1, name), MESSAGE(2, MESSAGE(1, number(1, TC_F32), nested(2, dims))));
}
static bytes output(const char *name) { return MESSAGE(12, text(1, name)); }
static bytes pair(const char *name, int a, int b) {
    return MESSAGE(5, text(1, name), number(20, 7), number(8, a), number(8, b));
}
static bytes model(bytes graph) { return JOIN(number(1, 8), nested(7, graph), MESSAGE(8, number(2, 13))); }

static bytes int64s(const char *name, int count, bytes packed) {
    return MESSAGE(5, text(8, name), number(1, count), number(2, TC_I64), nested(7, packed));
}

static bytes constant_node(const char *name, int64_t count, int data_field, const void *floats) {
    const bytes tensor =
        JOIN(number(1, count), number(2, TC_F32), nested(data_field, (bytes){floats, count * sizeof(float)}));
    return NODE("Constant", name, MESSAGE(5, text(1, "value"), number(20, 4), nested(5, tensor)));
}

enum { FLOAT_DATA = 4, RAW_DATA = 9 };

static bytes small_network(void) {
    static const float weights[] = {1, -1, 2, 0.5F, 3, 1, 0, -2}, scales[] = {1, 1, 2, 1.5F};
    const bytes kernel = JOIN(number(1, 2), number(1, 1), number(1, 2), number(1, 2), number(2, TC_F32));
    return model(JOIN(
        NODE("Conv", "a", IN("x"), IN("w"), pair("strides", 1, 2)),
        NODE("Resize", "b", IN("a"), IN(""), IN("s"), MESSAGE(5, text(1, "mode"), number(20, 3), text(4, "linear"))),
        constant_node("s", 4, FLOAT_DATA, scales), NODE("MaxPool", "c", IN("b"), pair("kernel_shape", 2, 2)),
        NODE("Reshape", "d", IN("c"), IN("r")), NODE("Gather", "e", IN("d"), IN("i")),
        NODE("Softmax", "y", IN("e"), MESSAGE(5, text(1, "axis"), number(20, 2), number(3, -1))),
        MESSAGE(5, text(8, "w"), kernel, nested(RAW_DATA, (bytes){(const uint8_t *)weights, sizeof weights})),
        int64s("r", 2, JOIN(varint(2), varint(-1))), int64s("i", 3, JOIN(varint(1), varint(0), varint(-1))),
        input("x", JOIN(dim(1), dim(1), dim(4), dim(5))), output("y")));
}

static void save(bytes content) {
    check(!ftruncate(descriptor, (off_t)content.size) &&
              pwrite(descriptor, content.at, content.size, 0) == (ssize_t)content.size,
          "cannot write %s", path);
}

/* ---- Damage */

/* What still imports must still run. Unless it has grown too large to try, it does so here. */
static tc_status import_and_run(void) {
    tc_graph *graph;
    TC_TRY(tc_onnx_import(path, &(tc_onnx_options){0}, &graph, &test_error));
    tc_arena scratch = {0};
    tc_tensor *inputs = TC_NEW(&scratch, tc_tensor, graph->inputs.count),
              *outputs = TC_NEW(&scratch, tc_tensor, graph->outputs.count);
    bool small = true;
    for (int i = 0; i < graph->values.count; i++) small &= tc_value_bytes(graph->values.at[i]) < 1 << 20;
    for (int i = 0; small && i < graph->inputs.count; i++) {
        const tc_value *value = graph->inputs.at[i].value;
        inputs[i] = (tc_tensor){value->dtype, value->shape, tc_arena_alloc(&scratch, 1, tc_value_bytes(value))};
    }
    const tc_status status = small ? tc_graph_interpret(graph, inputs, outputs, &scratch, &test_error) : TIERCEL_OK;
    tc_arena_release(&scratch);
    tc_graph_free(graph);
    return status;
}

static tc_status read_npy(void) {
    tc_arena scratch = {0};
    tc_tensor tensor;
    const tc_status status = tc_npy_read(path, &scratch, &tensor, &test_error);
    tc_arena_release(&scratch);
    return status;
}

static void sweep(bytes whole, tc_status (*load)(void), tc_status blame) {
    save(whole);
    check_ok(load());
    for (size_t size = 0; size < whole.size; size++) {
        check_context("cut to %zu bytes", size);
        save((bytes){whole.at, size});
        check_fails(load(), blame, path);
    }
    uint8_t *damaged = tc_arena_copy(&arena, whole.at, whole.size);
    for (size_t at = 0; at < whole.size; damaged[at] = whole.at[at], at++) {
        for (int change = 0; change < 11; change++) {
            damaged[at] = change < 8 ? whole.at[at] ^ 1 << change : (uint8_t[]){0, 127, 255}[change - 8];
            check_context("byte %zu made %d", at, damaged[at]);
            save((bytes){damaged, whole.size});
            const tc_status status = load();
            check(status <= TIERCEL_UNSUPPORTED && (!status || test_error.status == status), "%s", test_error.message);
            if (status == blame)
                check(strstr(test_error.message, path), "the file is not named: %s", test_error.message);
        }
    }
}

static void a_damaged_model_loads_or_is_refused(void **state) {
    (void)state;
    sweep(small_network(), import_and_run, TIERCEL_BAD_MODEL);
}

static void a_damaged_array_loads_or_is_refused(void **state) {
    (void)state;
    const char header[] = "\x93NUMPY\1\0\x3a\0{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }twelve bytes";
    sweep((bytes){(const uint8_t *)header, sizeof header - 1}, read_npy, TIERCEL_BAD_INPUT);
}

/* ---- Size */

static void a_large_constant_stays_in_the_file(void **state) {
    (void)state;
    enum { COUNT = 1 << 20 };
    const float *zeros = TC_NEW(&arena, float, COUNT);
    save(model(JOIN(constant_node("raw", COUNT, RAW_DATA, zeros), constant_node("typed", COUNT, FLOAT_DATA, zeros),
                    output("raw"), output("typed"))));
    tc_graph *graph;
    check_ok(tc_onnx_import(path, &(tc_onnx_options){0}, &graph, &test_error));
    const tc_file file = graph->files.at[0];
    for (int i = 0; i < 2; i++)
        assert_true((uintptr_t)graph->outputs.at[i].value->constant - (uintptr_t)file.bytes < file.size);
    tc_graph_free(graph);
}

/* Last node first: a recursive sort would run out of stack, and a quadratic one out of time. */
static void a_long_chain_imports_backwards(void **state) {
    (void)state;
    enum { LENGTH = 100000 };
    const bytes pattern = NODE("Neg", "000000", IN("000000"));
    uint8_t *nodes = tc_arena_alloc(&arena, LENGTH, pattern.size);
    for (int i = 0; i < LENGTH; i++) {
        char from[12], to[12];
        snprintf(to, sizeof to, "%06d", i);
        snprintf(from, sizeof from, "%06d", i + 1);
        uint8_t *end = mempcpy(nodes + i * pattern.size, pattern.at, pattern.size);
        memcpy(end - 14, to, 6); /* The names come last, each after a tag and a length. */
        memcpy(end - 6, from, 6);
    }
    save(model(JOIN((bytes){nodes, LENGTH * pattern.size}, input("100000", dim(1)), output("000000"))));
    tc_graph *graph;
    check_ok(tc_onnx_import(path, &(tc_onnx_options){0}, &graph, &test_error));
    assert_int_equal(graph->nodes.count, LENGTH);
    assert_string_equal(graph->nodes.at[0]->outputs[0]->name, "099999");
    tc_graph_free(graph);
}

static tc_status offer_data(void *context, tc_onnx_input *inputs, int count, tc_error *err) {
    (void)err;
    for (int i = 0; i < count; i++) inputs[i].data = context;
    return TIERCEL_OK;
}

static void only_inputs_whose_values_decide_a_shape_are_frozen(void **state) {
    (void)state;
    save(model(JOIN(NODE("Shape", "size", IN("measured")), NODE("Expand", "wide", IN("x"), IN("size")),
                    NODE("Abs", "scales", IN("factor")), NODE("Resize", "y", IN("wide"), IN(""), IN("scales")),
                    input("x", dim(1)), input("measured", dim(3)), input("factor", dim(1)), output("y"))));
    tc_graph *graph;
    check_ok(tc_onnx_import(path, &(tc_onnx_options){offer_data, (float[]){-2, 0, 0}}, &graph, &test_error));
    assert_int_equal(tc_graph_output(graph, "y")->shape.dim[0], 6);
    assert_true(tc_is_constant(tc_graph_input(graph, "factor")));
    assert_false(tc_is_constant(tc_graph_input(graph, "measured")) || tc_is_constant(tc_graph_input(graph, "x")));
    tc_graph_free(graph);
    check_fails(tc_onnx_import(path, &(tc_onnx_options){0}, &graph, &test_error), TIERCEL_UNSUPPORTED,
                "'scales' decides a shape");
    assert_null(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_constant_stays_in_the_file),
        cmocka_unit_test(a_long_chain_imports_backwards),
        cmocka_unit_test(only_inputs_whose_values_decide_a_shape_are_frozen),
        cmocka_unit_test(a_damaged_model_loads_or_is_refused),
        cmocka_unit_test(a_damaged_array_loads_or_is_refused),
    };
    descriptor = mkstemp(path);
    if (descriptor < 0) return EXIT_FAILURE;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    tc_arena_release(&arena);
    return failures;
}
