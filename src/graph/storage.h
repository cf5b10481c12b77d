/* How a value's elements lie in a device's memory. */
#pragma once

#include "graph/tensor.h"

/* Shapes never change with the layout. NHWC stores the third axis from the end innermost.
 *
 * PLANES is [..., H, C / 16, W, 16]: each line of a map holds a strip for each plane of 16 channels. A strip has room
 * for at least one more pixel. What lies there, and past the last channel, has no meaning.
 *
 * PANELS is [rows / 48, C / 16, 48, 16], for a matrix: C is the last axis, and fills its planes, and all the others
 * count its rows. What lies past the last row has no meaning.
 *
 * Only a kernel says ANY, which means any strides, and so neither of those two. */
typedef enum { TC_LAYOUT_NCHW, TC_LAYOUT_NHWC, TC_LAYOUT_PLANES, TC_LAYOUT_PANELS, TC_LAYOUT_ANY } tc_layout;

enum { TC_PLANE = 16, TC_PANEL_ROWS = 48 };

static inline int64_t tc_columns_of(const tc_shape *matrix) { return matrix->rank ? matrix->dim[matrix->rank - 1] : 1; }
static inline int64_t tc_rows_of(const tc_shape *matrix) { return tc_shape_product(matrix, 0, matrix->rank - 1); }

static inline int64_t tc_strip_pixels(int64_t width) { return width / 4 * 4 + 4; }

typedef struct {
    tc_dtype dtype; /* of a float32 value that is kept in 16 bits; else TC_NO_DTYPE */
    tc_layout layout;
    bool is_dense; /* A kernel cannot take it as a part of a wider map. */
} tc_storage;

/* NCHW and NHWC put the elements of this shape in the same order: it has one channel, or one pixel. */
bool tc_layouts_coincide(const tc_shape *shape);

/* The elements of a buffer that holds the tensor, with any gaps. */
int64_t tc_stored_count(const tc_shape *shape, tc_layout layout);

/* The strides, in elements, of a tensor that has its buffer to itself. In PLANES, that of the channels is from plane to
 * plane. PANELS has those of NCHW, by which tc_place_in_panels() knows an element. */
void tc_dense_strides(const tc_shape *shape, tc_layout layout, int64_t stride[TC_MAX_RANK]);

int64_t tc_place_in_panels(int64_t element, int64_t columns);
