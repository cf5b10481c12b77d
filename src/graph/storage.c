#include "graph/storage.h"

#include "base/numbers.h"

bool tc_layouts_coincide(const tc_shape *shape) {
    const int channels = shape->rank - 3;
    return channels < 0 || shape->dim[channels] == 1 || tc_shape_product(shape, channels + 1, shape->rank) == 1;
}

static int64_t line_of_planes(const tc_shape *shape) {
    const int64_t *map = &shape->dim[shape->rank - 3];
    return tc_round_up(map[0], TC_PLANE) * tc_strip_pixels(map[2]);
}

int64_t tc_stored_count(const tc_shape *shape, tc_layout layout) {
    if (layout == TC_LAYOUT_PANELS) return tc_round_up(tc_rows_of(shape), TC_PANEL_ROWS) * tc_columns_of(shape);
    if (layout != TC_LAYOUT_PLANES) return tc_shape_count(shape);
    return tc_shape_product(shape, 0, shape->rank - 3) * shape->dim[shape->rank - 2] * line_of_planes(shape);
}

static void strides_of_planes(const tc_shape *shape, int64_t stride[TC_MAX_RANK]) {
    const int channels = shape->rank - 3;
    stride[channels] = TC_PLANE * tc_strip_pixels(shape->dim[channels + 2]);
    stride[channels + 1] = line_of_planes(shape);
    stride[channels + 2] = TC_PLANE;
    for (int axis = 0; axis < channels; axis++)
        stride[axis] = tc_shape_product(shape, axis + 1, channels) * shape->dim[channels + 1] * line_of_planes(shape);
}

void tc_dense_strides(const tc_shape *shape, tc_layout layout, int64_t stride[TC_MAX_RANK]) {
    if (layout == TC_LAYOUT_PLANES) return strides_of_planes(shape, stride);
    const bool nhwc = layout == TC_LAYOUT_NHWC || tc_layouts_coincide(shape);
    const int innermost = nhwc && shape->rank >= 3 ? shape->rank - 3 : shape->rank - 1;
    if (innermost < 0) return;
    stride[innermost] = 1;
    int64_t step = shape->dim[innermost];
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        if (axis == innermost) continue;
        stride[axis] = step;
        step *= shape->dim[axis];
    }
}

int64_t tc_place_in_panels(int64_t element, int64_t columns) {
    const int64_t row = element / columns, column = element % columns;
    return row / TC_PANEL_ROWS * TC_PANEL_ROWS * columns + column / TC_PLANE * TC_PANEL_ROWS * TC_PLANE +
           row % TC_PANEL_ROWS * TC_PLANE + column % TC_PLANE;
}
