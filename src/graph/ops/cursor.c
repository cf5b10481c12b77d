#include "graph/ops/cursor.h"

#include "graph/ops/element.h"

void tc_cursor_add_axis(tc_cursor *cursor, int64_t size, int64_t stride) {
    if (size == 1) return;
    /* An axis that continues the one before it joins it, which makes the innermost runs long. */
    if (cursor->rank && cursor->axis[cursor->rank - 1].stride == size * stride)
        size *= cursor->axis[--cursor->rank].size;
    cursor->axis[cursor->rank].size = size;
    cursor->axis[cursor->rank++].stride = stride;
}

tc_cursor tc_cursor_broadcast(const tc_shape *from, const tc_shape *to) {
    tc_cursor cursor = {0};
    for (int axis = 0; axis < to->rank; axis++) {
        const int own = axis - (to->rank - from->rank);
        tc_cursor_add_axis(&cursor, to->dim[axis], own < 0 || from->dim[own] == 1 ? 0 : tc_stride(from, own));
    }
    return cursor;
}

void tc_copy_view(const tc_tensor *to, const tc_tensor *from, tc_cursor view) {
    int64_t run = 1, stride = 1;
    if (view.rank) {
        run = view.axis[--view.rank].size;
        stride = view.axis[view.rank].stride;
    }
    for (int64_t i = 0, count = tc_shape_count(&to->shape); i < count; i += run, tc_cursor_next(&view)) {
        tc_copy_run(to, i, from, view.at, stride, run);
    }
}

bool tc_index_next(int64_t *index, const tc_shape *shape, int rank) {
    for (int axis = rank - 1; axis >= 0; axis--) {
        if (++index[axis] < shape->dim[axis]) return true;
        index[axis] = 0;
    }
    return false;
}

tc_lines tc_lines_along(const tc_shape *shape, int first_axis, int end_axis) {
    return (tc_lines){tc_shape_product(shape, 0, first_axis), tc_shape_product(shape, first_axis, end_axis),
                      tc_shape_product(shape, end_axis, shape->rank)};
}
