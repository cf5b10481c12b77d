#include "engine/mirror.h"

#include <string.h>

#include "base/numbers.h"
#include "graph/half.h"

enum { PAGE = 16 << 10 };

static size_t bytes_of(const tc_view *view) { return tc_view_span(view) * tc_dtype_size(view->dtype); }

static tc_mirror mirror_of_host(const tc_value *value, const void *bytes) {
    tc_mirror mirror = {value->dtype, {value->dtype, value->shape}, .copy = (char *)bytes};
    for (int axis = 0; axis < value->shape.rank; axis++)
        mirror.view.stride[axis] = tc_shape_product(&value->shape, axis + 1, value->shape.rank);
    return mirror;
}

tc_status tc_mirror_of(tc_capture *capture, const tc_value *value, tc_arena *arena, tc_mirror *mirror, tc_error *err) {
    *mirror = mirror_of_host(value, value->constant);
    if (tc_is_constant(value)) return TIERCEL_OK;
    TC_TRY(tc_capture_view(capture, value, &mirror->view, err));
    mirror->device = capture->device;
    mirror->copy = tc_arena_alloc(arena, 1, bytes_of(&mirror->view));
    mirror->fetched = TC_NEW(arena, bool, tc_ceil_div(bytes_of(&mirror->view), PAGE));
    return mirror->copy && mirror->fetched ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status fetch(const tc_mirror *m, size_t page, tc_error *err) {
    const size_t start = page * PAGE;
    m->fetched[page] = true;
    return m->device->ops->copy(m->device, m->copy + start, (const char *)m->view.data + start,
                                tc_min(PAGE, bytes_of(&m->view) - start), err);
}

static tc_status read_element(const tc_mirror *m, int64_t at, size_t size, void *to, tc_error *err) {
    if (m->view.in_panels) at = tc_place_in_panels(at, tc_columns_of(&m->view.shape));
    if (m->device && !m->fetched[at * size / PAGE]) TC_TRY(fetch(m, at * size / PAGE, err));
    if (m->dtype == m->view.dtype) {
        memcpy(to, m->copy + at * size, size);
    } else {
        *(float *)to = (m->view.dtype == TC_F16 ? tc_f16_to_f32 : tc_bf16_to_f32)(((const uint16_t *)m->copy)[at]);
    }
    return TIERCEL_OK;
}

/* Reads the box's axes from `axis` on, and moves `*to` past them. */
static tc_status read_axes(const tc_mirror *m, const tc_box *box, int axis, int64_t at, char **to, tc_error *err) {
    if (axis == box->shape.rank) {
        TC_TRY(read_element(m, at, tc_dtype_size(m->view.dtype), *to, err));
        *to += tc_dtype_size(m->dtype);
        return TIERCEL_OK;
    }
    for (int64_t i = 0, place = box->first[axis]; i < box->shape.dim[axis]; i++, place += box->step[axis]) {
        if (place >= m->view.shape.dim[axis]) place -= m->view.shape.dim[axis];
        TC_TRY(read_axes(m, box, axis + 1, at + tc_view_offset(&m->view, axis, place), to, err));
    }
    return TIERCEL_OK;
}

tc_status tc_mirror_read(const tc_mirror *mirror, const tc_box *box, tc_arena *arena, tc_tensor *tensor,
                         tc_error *err) {
    *tensor = (tc_tensor){mirror->dtype, box->shape};
    char *next = tensor->data = tc_arena_alloc(arena, 1, tc_tensor_bytes(tensor));
    return next ? read_axes(mirror, box, 0, 0, &next, err) : tc_out_of_memory(err);
}
