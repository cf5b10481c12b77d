#include "graph/ops/element.h"

void tc_set_integer(const tc_tensor *t, int64_t i, tc_wide x) {
    switch (t->dtype) {
    case TC_BOOL: ((uint8_t *)t->data)[i] = x != 0; break;
    case TC_I8:
    case TC_U8: ((uint8_t *)t->data)[i] = (uint8_t)x; break;
    case TC_I16:
    case TC_U16: ((uint16_t *)t->data)[i] = (uint16_t)x; break;
    case TC_I32:
    case TC_U32: ((uint32_t *)t->data)[i] = (uint32_t)x; break;
    case TC_I64:
    case TC_U64: ((uint64_t *)t->data)[i] = (uint64_t)x; break;
    case TC_F32: ((float *)t->data)[i] = (float)x; break;
    default: tc_set_converted(t, i, (double)x);
    }
}

static tc_wide saturate(double x, tc_dtype dtype) {
    const bool is_signed = dtype == TC_I8 || dtype == TC_I16 || dtype == TC_I32 || dtype == TC_I64;
    const tc_wide end = (tc_wide)1 << (8 * tc_dtype_size(dtype) - is_signed), low = is_signed ? -end : 0;
    if (isnan(x)) return 0;
    if (x >= (double)end) return end - 1;
    return x <= (double)low ? low : (tc_wide)x;
}

void tc_set_converted(const tc_tensor *t, int64_t i, double x) {
    switch (t->dtype) {
    case TC_F32: ((float *)t->data)[i] = (float)x; break;
    case TC_F64: ((double *)t->data)[i] = x; break;
    case TC_F16: ((uint16_t *)t->data)[i] = tc_f32_to_f16(tc_f64_to_f32_odd(x)); break;
    case TC_BF16: ((uint16_t *)t->data)[i] = tc_f32_to_bf16(tc_f64_to_f32_odd(x)); break;
    case TC_BOOL: ((uint8_t *)t->data)[i] = x != 0; break;
    default: tc_set_integer(t, i, saturate(x, t->dtype));
    }
}

static inline void copy_each(char *to, const char *from, int64_t stride, int64_t count, int64_t size) {
    for (int64_t i = 0; i < count; i++) memcpy(to + i * size, from + i * stride * size, size);
}

void tc_copy_run(const tc_tensor *to, int64_t i, const tc_tensor *from, int64_t start, int64_t stride, int64_t count) {
    if (!count) return;
    const int64_t size = (int64_t)tc_dtype_size(to->dtype);
    char *target = (char *)to->data + i * size;
    const char *source = (const char *)from->data + start * size;
    if (stride == 1) {
        memcpy(target, source, count * size);
    } else if (size == sizeof(float)) {
        copy_each(target, source, stride, count, sizeof(float)); /* A constant size makes each copy one move. */
    } else {
        copy_each(target, source, stride, count, size);
    }
}

void tc_accumulate(double *sums, int64_t count, double weight, const tc_tensor *t, int64_t start, int64_t stride) {
    if (t->dtype == TC_F32) {
        const float *x = t->data;
        for (int64_t i = 0; i < count; i++) sums[i] += weight * x[start + i * stride];
    } else {
        for (int64_t i = 0; i < count; i++) sums[i] += weight * tc_real_at(t, start + i * stride);
    }
}
