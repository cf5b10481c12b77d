/* Files that safetensors and PyTorch wrote, whole and damaged. tools/sam3/host_goldens.py makes them. */
#include "support/check.h"

#include <string.h>

#include "base/numbers.h"
#include "formats/pickle.h"
#include "formats/tensor_file.h"
#include "formats/zip.h"

static const char *const samples[] = {"tensors.safetensors", "tensors.pt"};
static tc_arena arena;

/* On the heap, where the sanitizer sees a read past the end. */
static tc_file load(const char *sample, int shift) {
    tc_file file;
    const char *path = tc_arena_format(&arena, "%s/tests/formats/samples/%s", TIERCEL_SOURCE_DIR, sample);
    check_ok(tc_file_map(path, TIERCEL_BAD_MODEL, &file, &test_error));
    const tc_file copy = {memcpy(TC_NEW(&arena, char, file.size + shift) + shift, file.bytes, file.size), file.size};
    tc_file_unmap(&file);
    return copy;
}

/* Element i is the sample's element places[i], or with no `places` its element i. */
static const float *check_tensor(const tc_tensor_file *tensors, const char *name, tc_shape shape, const int *places) {
    const tc_stored_tensor *tensor = tc_tensor_file_find(tensors, name);
    check(tensor && tc_shape_equal(&tensor->shape, &shape), "%s is missing or misshapen", name);
    const float *values;
    check_ok(tc_stored_floats(tensor, &arena, &values, &test_error));
    check((uintptr_t)values % sizeof(float) == 0, "%s is not aligned", name);
    for (int i = 0; i < tc_shape_count(&shape); i++) {
        check(values[i] == (float)((places ? places[i] : i) - 5), "%s[%d] is %g", name, i, values[i]);
    }
    return values;
}

static void both_formats_give_float32_and_copy_only_if_they_must(void **state) {
    (void)state;
    for (int i = 0; i < 2 * TC_COUNT(samples); i++) {
        const int shift = i % 2;
        const tc_file file = load(samples[i / 2], shift);
        tc_tensor_file tensors;
        check_ok(tc_tensor_file_read(file, &arena, &tensors, &test_error));
        const uintptr_t dense = (uintptr_t)check_tensor(&tensors, "dense", TC_SHAPE(2, 3, 4), NULL);
        assert_int_equal(dense - (uintptr_t)file.bytes < file.size, !shift);
        check_tensor(&tensors, "half", TC_SHAPE(2, 3, 4), NULL);
        check_tensor(&tensors, "brain", TC_SHAPE(2, 3, 4), NULL);
        check_tensor(&tensors, "scalar", (tc_shape){0}, (int[24]){1});
        check_tensor(&tensors, "empty", TC_SHAPE(0, 3), NULL);
        const float *values;
        check_fails(tc_stored_floats(tc_tensor_file_find(&tensors, "complex"), &arena, &values, &test_error),
                    TIERCEL_BAD_MODEL, "must be float32, float16 or bfloat16");
        assert_null(tc_tensor_file_find(&tensors, "epoch"));
    }
}

static void views_keep_their_offsets_and_strides(void **state) {
    (void)state;
    tc_tensor_file tensors;
    check_ok(tc_tensor_file_read(load("tensors.pt", 0), &arena, &tensors, &test_error));
    int turned[24];
    for (int i = 0; i < 24; i++) turned[i] = i % 6 * 4 + i / 6;
    check_tensor(&tensors, "turned", TC_SHAPE(4, 2, 3), turned);
    check_tensor(&tensors, "sliced", TC_SHAPE(3, 2), (int[24]){13, 15, 17, 19, 21, 23});
}

/* Returns whether it was refused. If it was not, all of every tensor must lie within it. */
static bool is_refused(tc_file file) {
    tc_arena scratch = {0};
    tc_tensor_file tensors;
    const tc_status status = tc_tensor_file_read(file, &scratch, &tensors, &test_error);
    check(status == TIERCEL_OK || status == TIERCEL_BAD_MODEL, "%s", test_error.message);
    for (int i = 0; status == TIERCEL_OK && i < tensors.count; i++) {
        const tc_stored_tensor *t = &tensors.at[i];
        int64_t last = 0;
        if (!tc_shape_count(&t->shape)) continue;
        for (int axis = 0; axis < t->shape.rank; axis++) last += (t->shape.dim[axis] - 1) * t->strides[axis];
        check(t->bytes >= file.bytes && t->bytes + (last + 1) * tc_dtype_size(t->dtype) <= file.bytes + file.size,
              "%s leaves the file", t->name);
    }
    tc_arena_release(&scratch);
    return status != TIERCEL_OK;
}

static void a_file_cut_anywhere_is_refused(void **state) {
    (void)state;
    for (int i = 0; i < TC_COUNT(samples); i++) {
        const tc_file file = load(samples[i], 0);
        for (size_t size = 0; size < file.size; size++) {
            const tc_file part = {tc_arena_copy(&arena, file.bytes, size), size};
            check(is_refused(part), "%s was read from %zu bytes", samples[i], size);
            check(size < 9 || strstr(test_error.message, "cut short"), "at %zu: %s", size, test_error.message);
        }
    }
}

/* Without it, damage reaches the pickle's reader. */
static void drop_checksum(tc_file file) {
    tc_zip zip;
    check_ok(tc_zip_read(file, &arena, &zip, &test_error));
    const uint32_t crc = tc_zip_find(&zip, "tensors/data.pkl")->crc;
    for (void *at; (at = memmem(file.bytes, file.size, &crc, sizeof crc));) memset(at, 0, sizeof crc);
}

static void no_changed_byte_leads_out_of_the_file(void **state) {
    (void)state;
    static const uint8_t values[] = {0, 1, 0x7F, 0xFF, '9', '(', 't', 'R', 'Q', 'h', 'u'};
    for (int i = 0; i < TC_COUNT(samples); i++) {
        const tc_file file = load(samples[i], 0);
        if (i) drop_checksum(file);
        assert_false(is_refused(file));
        int refused = 0;
        for (uint8_t *byte = (uint8_t *)file.bytes; byte < file.bytes + file.size; byte++) {
            const uint8_t original = *byte;
            for (int v = 0; v < TC_COUNT(values); v++) *byte = values[v], refused += is_refused(file);
            *byte = original;
        }
        assert_true(refused > 1000);
    }
}

static void a_pickle_may_name_and_do_only_what_is_known(void **state) {
    (void)state;
    static const struct {
        const char *bytes, *message;
    } cases[] = {
        {"cbuiltins\nprint\n)R.", "asks for 'builtins.print', which is refused"},
        {"ccollections\nOrderedDictionary\n.", "'collections.OrderedDictionary', which is refused"},
        {"ccollections\nOrderedDict\n)\x81.", "opcode 0x81 is refused"},
        {"(icollections\nOrderedDict\n.", "opcode 0x69 is refused"},
        {"\x80\4}.", "protocol 4"},
        {"})R.", "damaged"},
        {"}Nb.", "damaged"},
        {"}(Nu.", "damaged"},
        {"Nt.", "damaged"},
        {"(N\x86.", "damaged"},
        {"h\1.", "damaged"},
        {"Nq\xFF.", "damaged"},
        {"NN.", "damaged"},
        {".", "damaged"},
        {"X\xFF\xFF\xFF\xFF.", "cut short"},
        {"\x8A\x09.", "over 64 bits"},
        {"}", "cut short"},
    };
    for (int i = 0; i < TC_COUNT(cases); i++) {
        const tc_pickle *root;
        const tc_file file = {(const uint8_t *)cases[i].bytes, strlen(cases[i].bytes)};
        check_context("case %d", i);
        check_fails(tc_pickle_read(file, (const char *[]){"collections.OrderedDict"}, 1, &arena, &root, &test_error),
                    TIERCEL_BAD_MODEL, cases[i].message);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_formats_give_float32_and_copy_only_if_they_must),
        cmocka_unit_test(views_keep_their_offsets_and_strides),
        cmocka_unit_test(a_file_cut_anywhere_is_refused),
        cmocka_unit_test(no_changed_byte_leads_out_of_the_file),
        cmocka_unit_test(a_pickle_may_name_and_do_only_what_is_known),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    tc_arena_release(&arena);
    return failed;
}
