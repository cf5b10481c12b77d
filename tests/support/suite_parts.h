/* What the suite's families are drawn with, and their cases. The order in which C evaluates arguments is open but fixed
 * for one binary, which is all that a sketch needs. */
#pragma once

#include "base/numbers.h"
#include "support/sketch.h"

#define PICK_FROM(s, array) ((array)[pick(s, 0, TC_COUNT(array) - 1)])
#define APPLY_WITH(s, code, attributes, ...) add_node(s, &(tc_node_spec){TC_NODE(code, #code, __VA_ARGS__), attributes})

tc_shape map_shape(sketch *s, int most_channels);
tc_shape any_shape(sketch *s, int rank, int most); /* no axis is empty */

/* Float32 half of the time. */
tc_dtype any_number_type(sketch *s);
tc_dtype any_float_type(sketch *s);

tc_value *scalar(sketch *s, float value);
tc_value *either(sketch *s, tc_shape shape); /* an input or a constant */

/* Often a part of a wider buffer, so that its pixels lie apart. */
tc_value *input_map(sketch *s, tc_shape shape);

/* Whole numbers, which wrap in an unsigned type. A float32 map often comes out of a convolution, and so lies
 * NHWC and may be stored in 16 bits; up to 256 it is exact even then, so ties and thresholds can be tested. */
tc_value *whole_numbers(sketch *s, tc_dtype dtype, tc_shape shape, int low, int high);

/* Often between two neighbours in one buffer, which a kernel that writes past its channels would damage. */
void output_map(sketch *s, tc_value *y);

/* A float32 map often feeds a convolution too, so that it may be stored in 16 bits. Float64 is compared as float32. */
void output_any(sketch *s, tc_value *y);

tc_value *cast(sketch *s, tc_value *x, tc_dtype to);
tc_value *shuffle_axes(sketch *s, tc_value *x);
tc_value *commuted(sketch *s, tc_opcode code, tc_value *a, tc_value *b); /* takes its operands in either order */

/* These are written as PyTorch exports them. The first is the mean of random values over the bins near the best. */
tc_value *exported_soft_arg_max(sketch *s, tc_value *logits, int radius, int first_bin, float least);
tc_value *exported_gelu(sketch *s, tc_value *x, int place_of_half, float root);
tc_value *exported_layer_norm(sketch *s, tc_value *x, int axis);
tc_value *exported_shuffle(sketch *s, tc_value *x, int64_t groups);
tc_value *exported_nan_to_num(sketch *s, tc_value *x);
tc_value *exported_adaptive_pool(sketch *s, tc_value *x, int64_t height, int64_t width);
tc_value *exported_assignment(sketch *s, tc_value *x, int first, tc_value *rows); /* x[0, first:...] = rows */

typedef struct {
    int64_t heads, depth, hidden;
} layer_sizes;

/* Each draws a whole graph. The decoder has at most 64 words. */
void vit_block(sketch *s, const layer_sizes *sizes, int64_t windows, int64_t tokens);
void decoder_layer(sketch *s, const layer_sizes *sizes, int64_t queries, int64_t words, int64_t grid);

sketch_fn draw_vit_block, draw_decoder_layer, draw_box_features;
sketch_fn draw_chains, draw_attention, draw_any_conv, draw_stem_conv, draw_deep_conv, draw_conv_3x3,
    draw_dilated_conv_3x3, draw_wide_conv_3x3, draw_matmul, draw_flattened_matmul, draw_gemm, draw_arithmetic,
    draw_extreme_values, draw_pools, draw_resizes, draw_softmaxes, draw_movement, draw_camera_image, draw_stem,
    draw_bev_pool, draw_history, draw_network, draw_odd_conv, draw_odd_matmul, draw_integer_arithmetic,
    draw_float_functions, draw_casts, draw_logic, draw_odd_pools, draw_odd_resizes, draw_grid_samples, draw_reductions,
    draw_long_reductions, draw_selection, draw_long_top_k, draw_normalizations, draw_views, draw_gathers, draw_scatters,
    draw_unfused_bevdet;
sketch_fn draw_grouped_conv, draw_transposed_conv, draw_suppression, draw_roi_align, draw_idioms;
sketch_fn draw_heads, draw_projected_attention, draw_slice_views, draw_row_chains;
sketch_fn draw_linear, draw_conv_epilogues, draw_linear_epilogues, draw_built_attention, draw_layer_and_group_norms;
sketch_fn draw_peaks, draw_peaks_of_extremes, draw_center_lookup, draw_soft_arg_max;
sketch_fn draw_nan_guard, draw_shared_pools, draw_pointwise, draw_view_runs, draw_assignments;
sketch_fn draw_accumulation, draw_lift, draw_labels, draw_adaptive_pool, draw_resize_add, draw_zero_history, draw_parts;
