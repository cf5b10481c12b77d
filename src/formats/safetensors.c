/* Eight bytes that give the length of a JSON header, that header, and the data that it describes. */
#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "formats/json.h"
#include "formats/tensor_file.h"

static tc_dtype dtype_named(const char *name) {
    static const char *const names[] = {
        [TC_F32] = "F32", [TC_U8] = "U8",   [TC_I8] = "I8",     [TC_U16] = "U16", [TC_I16] = "I16",
        [TC_I32] = "I32", [TC_I64] = "I64", [TC_BOOL] = "BOOL", [TC_F16] = "F16", [TC_F64] = "F64",
        [TC_U32] = "U32", [TC_U64] = "U64", [TC_BF16] = "BF16"};
    for (int i = 0; i < TC_COUNT(names); i++) {
        if (names[i] && !strcmp(names[i], name)) return i;
    }
    return TC_NO_DTYPE;
}

/* Gives -1 if there is no integer. */
static int64_t count_at(json_t *list, size_t index) {
    json_t *item = json_array_get(list, index);
    return json_is_integer(item) ? json_integer_value(item) : -1;
}

static bool read_shape(json_t *list, tc_stored_tensor *t) {
    if (!json_is_array(list) || json_array_size(list) > TC_MAX_RANK) return false;
    t->shape.rank = (int)json_array_size(list);
    for (int axis = 0; axis < t->shape.rank; axis++) t->shape.dim[axis] = count_at(list, axis);
    if (!tc_shape_is_valid(&t->shape)) return false;
    for (int axis = 0; axis < t->shape.rank; axis++) {
        t->strides[axis] = tc_shape_product(&t->shape, axis + 1, t->shape.rank);
    }
    return true;
}

static tc_status read_tensor(json_t *entry, tc_file data, tc_stored_tensor *t, tc_error *err) {
    const char *type = json_string_value(json_object_get(entry, "dtype"));
    json_t *offsets = json_object_get(entry, "data_offsets");
    const int64_t start = count_at(offsets, 0), end = count_at(offsets, 1);
    if (!type || !read_shape(json_object_get(entry, "shape"), t) || json_array_size(offsets) != 2 || start < 0 ||
        end < start) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "its dtype, shape or data_offsets is damaged");
    }
    if ((uint64_t)end > data.size) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "the file is cut short: this ends %" PRIu64 " bytes past its end",
                       (uint64_t)end - data.size);
    }
    t->dtype = dtype_named(type);
    t->bytes = data.bytes + start;
    const int64_t wanted = tc_shape_count(&t->shape) * (int64_t)tc_dtype_size(t->dtype);
    if (!t->dtype || end - start == wanted) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_MODEL, "%s %s takes %" PRId64 " bytes, but it has %" PRId64, type,
                   tc_shape_text(&t->shape).text, wanted, end - start);
}

static tc_status read_tensors(json_t *header, tc_file data, tc_arena *arena, tc_tensor_file *tensors, tc_error *err) {
    *tensors = (tc_tensor_file){TC_NEW(arena, tc_stored_tensor, json_object_size(header))};
    if (!tensors->at) return tc_out_of_memory(err);
    const char *name;
    json_t *entry;
    json_object_foreach(header, name, entry) {
        if (!strcmp(name, "__metadata__")) continue;
        tc_stored_tensor *t = &tensors->at[tensors->count++];
        t->name = tc_arena_text(arena, name, strlen(name));
        if (!t->name) return tc_out_of_memory(err);
        TC_TRY_IN(read_tensor(entry, data, t, err), err, "tensor '%s'", name);
    }
    return TIERCEL_OK;
}

tc_status tc_safetensors_read(tc_file file, tc_arena *arena, tc_tensor_file *tensors, tc_error *err) {
    enum { LONGEST_HEADER = 100000000 }; /* the format's own limit */
    uint64_t length = UINT64_MAX;
    if (file.size >= sizeof length) memcpy(&length, file.bytes, sizeof length);
    if (length > LONGEST_HEADER) return tc_fail(err, TIERCEL_BAD_MODEL, "the safetensors header's length is damaged");
    const size_t data_start = sizeof length + length;
    if (data_start > file.size) return tc_fail(err, TIERCEL_BAD_MODEL, "the file is cut short, within its header");

    static const tc_json_limit limit = {"a list of tensors", 16, 500000}; /* 50,000 of them */
    json_t *header;
    const tc_status parsed = tc_json_parse_within(file.bytes + sizeof length, length, &limit, &header, err);
    if (parsed == TIERCEL_BAD_INPUT) tc_error_prefix(err, "the safetensors header is damaged");
    TC_TRY(tc_blame_model(parsed, err));
    const tc_file data = {file.bytes + data_start, file.size - data_start};
    const tc_status status = read_tensors(header, data, arena, tensors, err);
    json_decref(header);
    return status;
}
