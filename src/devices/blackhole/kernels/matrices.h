/* Streams take a matrix for a map, whose pixels are its rows, in lines as long as a panel. It lies in panels, or else
 * row by row in float32. */
#pragma once

#include "devices/blackhole/kernels/sweep.h"

static const tc_storage tc_bh_in_panels = {TC_NO_DTYPE, TC_LAYOUT_PANELS};

static inline bool tc_bh_is_in_panels(const tc_value *value) {
    return value && value->storage.layout == TC_LAYOUT_PANELS;
}

/* Marks the values that are to lie in panels: those that their kernel and all their readers' can take so. */
tc_status tc_bh_choose_panels(tc_graph *graph, tc_error *err);

/* The operand is in panels if it is marked so, and else NCHW. */
tc_storage_fn tc_bh_takes_matrix;

static inline tc_dtype tc_bh_operand_type(tc_precision precision) {
    return precision == TC_FP16 ? TC_F16 : precision == TC_TF32 ? TC_F32 : TC_BF16;
}

/* The view is dense, or absent. */
tc_bh_map tc_bh_matrix_of(const tc_bh_build *build, const tc_view *view);

/* The same, of a value. */
tc_status tc_bh_capture_matrix(const tc_bh_build *build, const tc_value *value, tc_bh_map *matrix, tc_error *err);

/* Puts a constant on the chip in float32 panels. Its rows fill their planes. */
tc_status tc_bh_upload_panels(const tc_bh_build *build, const tc_value *constant, tc_bh_map *matrix, tc_error *err);

/* The heads that lie side by side from column `first` on become images. In panels, each must start a plane. */
tc_bh_map tc_bh_heads_of(tc_bh_map matrix, int64_t first, int64_t heads, int64_t depth);

/* Unless the matrix unit can read the matrix as it lies, this adds a copy that it can, which then replaces `*matrix`.
 * The copy's last plane is filled with zeros. */
tc_status tc_bh_make_operand(tc_bh_build *build, tc_bh_map *matrix, tc_error *err);

/* A Convert or a reshape of a matrix in panels. */
tc_status tc_bh_compile_matrix_copy(tc_bh_build *build, tc_error *err);
