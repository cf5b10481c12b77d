#include "formats/tensor_file.h"

#include <stdlib.h>
#include <string.h>

#include "graph/half.h"

static bool starts_with(tc_file file, const char *start) {
    return file.size >= strlen(start) && !memcmp(file.bytes, start, strlen(start));
}

static tc_status read_either(tc_file file, tc_arena *arena, tc_tensor_file *tensors, tc_error *err) {
    if (starts_with(file, "PK\3\4")) return tc_torch_read(file, arena, tensors, err);
    if (file.size > 8 && file.bytes[8] == '{') return tc_safetensors_read(file, arena, tensors, err);
    if (!file.size) return tc_fail(err, TIERCEL_BAD_MODEL, "the file is empty");
    if (starts_with(file, "version https://git-lfs")) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "this is a Git LFS pointer, not the weights; run `git lfs pull`");
    }
    if (starts_with(file, "\x80\2\x8a\n")) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "this is torch.save's format from before PyTorch 1.6; save it again");
    }
    return tc_fail(err, TIERCEL_BAD_MODEL, "this is neither a safetensors file nor a torch.save archive");
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const tc_stored_tensor *)a)->name, ((const tc_stored_tensor *)b)->name);
}

tc_status tc_tensor_file_read(tc_file file, tc_arena *arena, tc_tensor_file *tensors, tc_error *err) {
    TC_TRY(read_either(file, arena, tensors, err));
    if (!tensors->count) return tc_fail(err, TIERCEL_BAD_MODEL, "the file holds no tensors");
    qsort(tensors->at, tensors->count, sizeof *tensors->at, by_name);
    for (const tc_stored_tensor *t = tensors->at + 1; t < tensors->at + tensors->count; t++) {
        if (!by_name(t - 1, t)) return tc_fail(err, TIERCEL_BAD_MODEL, "tensor '%s' is there twice", t->name);
    }
    return TIERCEL_OK;
}

const tc_stored_tensor *tc_tensor_file_find(const tc_tensor_file *tensors, const char *name) {
    return bsearch(&(tc_stored_tensor){name}, tensors->at, tensors->count, sizeof *tensors->at, by_name);
}

static bool is_dense(const tc_stored_tensor *t) {
    for (int axis = 0; axis < t->shape.rank; axis++) {
        if (t->shape.dim[axis] > 1 && t->strides[axis] != tc_shape_product(&t->shape, axis + 1, t->shape.rank)) {
            return false;
        }
    }
    return true;
}

static void widen_row(tc_dtype dtype, const uint8_t *from, int64_t step, int64_t count, float *to) {
    for (int64_t i = 0; i < count; i++) {
        uint16_t half;
        if (dtype == TC_F32) {
            memcpy(to + i, from + i * step * sizeof *to, sizeof *to);
            continue;
        }
        memcpy(&half, from + i * step * sizeof half, sizeof half);
        to[i] = dtype == TC_F16 ? tc_f16_to_f32(half) : tc_bf16_to_f32(half);
    }
}

static int64_t row_offset(const tc_stored_tensor *t, int64_t row) {
    int64_t offset = 0;
    for (int axis = t->shape.rank - 2; axis >= 0; row /= t->shape.dim[axis--]) {
        offset += row % t->shape.dim[axis] * t->strides[axis];
    }
    return offset;
}

tc_status tc_stored_floats(const tc_stored_tensor *t, tc_arena *arena, const float **values, tc_error *err) {
    if (t->dtype != TC_F32 && t->dtype != TC_F16 && t->dtype != TC_BF16) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "its type is %s, and must be float32, float16 or bfloat16",
                       tc_dtype_name(t->dtype));
    }
    if (t->dtype == TC_F32 && is_dense(t) && (uintptr_t)t->bytes % sizeof(float) == 0) {
        *values = (const float *)t->bytes;
        return TIERCEL_OK;
    }
    const int last = t->shape.rank - 1;
    const int64_t count = tc_shape_count(&t->shape), length = last < 0 ? 1 : t->shape.dim[last];
    float *copy = TC_NEW(arena, float, count);
    if (!copy) return tc_out_of_memory(err);
    for (int64_t row = 0; row * length < count; row++) {
        widen_row(t->dtype, t->bytes + row_offset(t, row) * tc_dtype_size(t->dtype), last < 0 ? 1 : t->strides[last],
                  length, copy + row * length);
    }
    *values = copy;
    return TIERCEL_OK;
}
