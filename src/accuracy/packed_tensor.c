#include "accuracy/packed_tensor.h"

#include <openssl/evp.h>
#include <string.h>
#include <zlib.h>

enum { MOST_INFLATION = 1032 }; /* of deflate's format */

json_t *tc_tensor_pack(const tc_tensor *tensor) {
    uLongf size = compressBound(tc_tensor_bytes(tensor));
    uint8_t *deflated = tc_alloc(size, 1);
    const bool done = deflated && compress(deflated, &size, tensor->data, tc_tensor_bytes(tensor)) == Z_OK;
    json_t *data = done ? tc_json_base64(deflated, size) : NULL;
    tc_free(deflated);
    return json_pack("{s:s, s:o, s:o}", "dtype", tc_dtype_name(tensor->dtype), "shape",
                     tc_json_integers(tensor->shape.dim, tensor->shape.rank), "data", data);
}

static tc_status read_dtype(tc_field field, tc_dtype *dtype, tc_error *err) {
    const char *name;
    TC_TRY(tc_field_text(field, &name, err));
    for (*dtype = TC_F32; *dtype <= TC_BF16; ++*dtype) {
        if (tc_dtype_size(*dtype) && !strcmp(name, tc_dtype_name(*dtype))) return TIERCEL_OK;
    }
    return tc_field_expected(field, "an element type", err);
}

static tc_status read_shape(tc_field field, tc_shape *shape, tc_error *err) {
    bool valid = json_is_array(field.value) && json_array_size(field.value) <= TC_MAX_RANK;
    *shape = (tc_shape){valid ? (int)json_array_size(field.value) : 0};
    for (int axis = 0; axis < shape->rank; axis++) {
        const json_t *size = json_array_get(field.value, axis);
        valid &= json_is_integer(size);
        shape->dim[axis] = json_integer_value(size);
    }
    return valid && tc_shape_is_valid(shape) ? TIERCEL_OK : tc_field_expected(field, "a shape", err);
}

static tc_status inflate_to(tc_field field, const tc_tensor *tensor, tc_error *err) {
    const size_t length = json_string_length(field.value);
    uint8_t *deflated = tc_alloc(length + 1, 1);
    if (!deflated) return tc_out_of_memory(err);
    const int size = EVP_DecodeBlock(deflated, (const uint8_t *)json_string_value(field.value), (int)length);
    uLongf bytes = tc_tensor_bytes(tensor) + 1; /* An entry has room for one more, by which a surplus shows. */
    const bool whole = size > 0 && uncompress(tensor->data, &bytes, deflated, size) == Z_OK;
    tc_free(deflated);
    return whole && bytes == tc_tensor_bytes(tensor) ? TIERCEL_OK : tc_field_fail(field, err, "it is damaged");
}

tc_status tc_tensor_unpack(tc_field field, const char *name, tc_entries *entries, tc_arena *arena, tc_error *err) {
    const tc_field data = tc_field_get(field, "data");
    const char *text;
    tc_tensor tensor;
    TC_TRY(read_dtype(tc_field_get(field, "dtype"), &tensor.dtype, err));
    TC_TRY(read_shape(tc_field_get(field, "shape"), &tensor.shape, err));
    TC_TRY(tc_field_text(data, &text, err));
    if (tc_tensor_bytes(&tensor) / MOST_INFLATION > strlen(text))
        return tc_field_fail(data, err, "it is too short for its shape");
    tensor.data = tc_entries_add(entries, arena, name, tensor.dtype, tensor.shape);
    return tensor.data ? inflate_to(data, &tensor, err) : tc_out_of_memory(err);
}
