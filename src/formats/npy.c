#include "formats/npy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/numbers.h"
#include "graph/ops/cursor.h"

#define MAGIC "\x93NUMPY"
enum { MAGIC_SIZE = sizeof MAGIC - 1, HEADER_ALIGNMENT = 64 };

/* NumPy has no bfloat16. Its extensions save it as two opaque bytes. */
static const struct {
    tc_dtype dtype;
    char code[3];
} types[] = {
    {TC_F16, "f2"}, {TC_F32, "f4"}, {TC_F64, "f8"}, {TC_I8, "i1"},  {TC_I16, "i2"},  {TC_I32, "i4"},  {TC_I64, "i8"},
    {TC_U8, "u1"},  {TC_U16, "u2"}, {TC_U32, "u4"}, {TC_U64, "u8"}, {TC_BOOL, "b1"}, {TC_BF16, "V2"},
};

/* ---- Reading. The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), } */

typedef struct {
    tc_tensor tensor; /* as it lies in the file */
    bool big_endian, fortran_order;
} array;

static const char *skip_spaces(const char *text) { return text + strspn(text, " \t"); }

/* Gives "" if the key is not there. */
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    if (!at) return "";
    at += strlen(key);
    return at + strspn(at, "'\": \t");
}

static tc_status parse_type(const char *text, array *a, tc_error *err) {
    const size_t length = strcspn(text, "'\"");
    for (int i = 0; i < TC_COUNT(types); i++) {
        if (length != 3 || !strchr("<>|=", *text) || strncmp(text + 1, types[i].code, 2) != 0) continue;
        a->tensor.dtype = types[i].dtype;
        a->big_endian = *text == '>';
        return TIERCEL_OK;
    }
    return tc_fail(err, TIERCEL_BAD_INPUT, "element type '%.*s' is not supported, only plain numbers and bools",
                   (int)tc_min((int64_t)length, 16), text);
}

static bool parse_shape(const char *text, tc_shape *shape) {
    if (*text != '(') return false;
    for (text = skip_spaces(text + 1); *text != ')';) {
        if (*text < '0' || *text > '9' || shape->rank == TC_MAX_RANK) return false;
        char *end;
        shape->dim[shape->rank++] = strtoll(text, &end, 10);
        text = skip_spaces(end + (*end == 'L')); /* Python 2 wrote 3L. */
        if (*text != ',' && *text != ')') return false;
        text = skip_spaces(text + (*text == ','));
    }
    return tc_shape_is_valid(shape);
}

static tc_status parse_header(const char *header, array *a, tc_error *err) {
    const char *order = value_of(header, "fortran_order");
    a->fortran_order = !strncmp(order, "True", 4);
    if (!a->fortran_order && strncmp(order, "False", 5) != 0)
        return tc_fail(err, TIERCEL_BAD_INPUT, "the header is damaged");
    TC_TRY(parse_type(value_of(header, "descr"), a, err));
    if (parse_shape(value_of(header, "shape"), &a->tensor.shape)) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "the shape is damaged, or has over %d axes or 2^40 elements", TC_MAX_RANK);
}

static tc_status parse_file(const tc_file *file, tc_arena *arena, array *a, tc_error *err) {
    if (file->size < MAGIC_SIZE + 2 || memcmp(file->bytes, MAGIC, MAGIC_SIZE) != 0) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "this is not a .npy file");
    }
    const int version = file->bytes[MAGIC_SIZE];
    if (version < 1 || version > 3) return tc_fail(err, TIERCEL_BAD_INPUT, ".npy version %d is not supported", version);
    const size_t length_size = version == 1 ? 2 : 4, start = MAGIC_SIZE + 2 + length_size;
    uint32_t length = 0;
    if (file->size >= start) memcpy(&length, file->bytes + start - length_size, length_size);
    if (file->size < start + length) return tc_fail(err, TIERCEL_BAD_INPUT, "the header is cut short");

    const char *header = tc_arena_text(arena, (const char *)file->bytes + start, length);
    if (!header) return tc_out_of_memory(err);
    TC_TRY(parse_header(header, a, err));
    a->tensor.data = (void *)(file->bytes + start + length);
    const size_t present = file->size - start - length, needed = tc_tensor_bytes(&a->tensor);
    if (present >= needed) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "the data is cut short: %s %s needs %zu bytes, and there are %zu",
                   tc_dtype_name(a->tensor.dtype), tc_shape_text(&a->tensor.shape).text, needed, present);
}

static void swap_bytes(const tc_tensor *tensor) {
    const size_t size = tc_dtype_size(tensor->dtype);
    for (uint8_t *element = tensor->data, *end = element + tc_tensor_bytes(tensor); element < end; element += size) {
        for (uint8_t *low = element, *high = element + size - 1; low < high; low++, high--) {
            const uint8_t byte = *low;
            *low = *high;
            *high = byte;
        }
    }
}

tc_status tc_npy_parse(const tc_file *file, tc_arena *arena, tc_tensor *tensor, tc_error *err) {
    array a = {0};
    TC_TRY(parse_file(file, arena, &a, err));
    const tc_shape *shape = &a.tensor.shape;
    *tensor = (tc_tensor){a.tensor.dtype, *shape, tc_arena_alloc(arena, 1, tc_tensor_bytes(&a.tensor))};
    if (!tensor->data) return tc_out_of_memory(err);

    tc_cursor view = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        tc_cursor_add_axis(&view, shape->dim[axis],
                           a.fortran_order ? tc_shape_product(shape, 0, axis) : tc_stride(shape, axis));
    }
    tc_copy_view(tensor, &a.tensor, view);
    if (a.big_endian) swap_bytes(tensor);
    return TIERCEL_OK;
}

tc_status tc_npy_read(const char *path, tc_arena *arena, tc_tensor *tensor, tc_error *err) {
    tc_file file;
    TC_TRY(tc_file_map(path, TIERCEL_BAD_INPUT, &file, err));
    const tc_status status = tc_npy_parse(&file, arena, tensor, err);
    tc_file_unmap(&file);
    if (status != TIERCEL_OK) tc_error_prefix(err, "'%s'", path);
    return status;
}

/* ---- Writing */

tc_npy_header tc_npy_header_of(const tc_tensor *tensor) {
    const char *code = "";
    for (int i = 0; i < TC_COUNT(types); i++) {
        if (types[i].dtype == tensor->dtype) code = types[i].code;
    }
    const tc_shape_string shape = tc_shape_text(&tensor->shape);
    char dict[sizeof shape + 64];
    const int length = snprintf(dict, sizeof dict, "{'descr': '%c%s', 'fortran_order': False, 'shape': (%.*s%s), }",
                                tc_dtype_size(tensor->dtype) == 1 ? '|' : '<', code, (int)strlen(shape.text) - 2,
                                shape.text + 1, tensor->shape.rank == 1 ? "," : "");
    const int start = MAGIC_SIZE + 4, padded = (int)tc_round_up(start + length + 1, HEADER_ALIGNMENT) - start;
    tc_npy_header header;
    _Static_assert(sizeof header.text >= sizeof dict + 2 * HEADER_ALIGNMENT, "the padded header must fit");
    header.size = snprintf(header.text, sizeof header.text, "%s%c%c%c%c%-*s\n", MAGIC, 1, 0, padded & 255, padded >> 8,
                           padded - 1, dict);
    return header;
}
