#include "devices/blackhole/kernels/matrices.h"

#include <string.h>

#include "passes/select.h"

/* A layer with a residual is so much quicker in panels that a result of this size is worth a Convert. */
enum { LARGE_RESULT = 1 << 20 };

static tc_value *operand_of(const tc_node *node, int operand) {
    return operand == TC_RESULTS ? node->outputs[0] : node->inputs[operand];
}

tc_storage tc_bh_takes_matrix(const tc_node *node, int operand) {
    return tc_bh_is_in_panels(operand_of(node, operand)) ? tc_bh_in_panels : tc_takes_nchw(node, operand);
}

static bool could_lie_in_panels(const tc_value *value) {
    return value && value->producer && value->dtype == TC_F32 && value->shape.rank >= 2 &&
           tc_shape_count(&value->shape) && tc_columns_of(&value->shape) % TC_PLANE == 0;
}

static void mark_inputs(const tc_node *node, tc_layout layout) {
    for (int i = 0; i < node->input_count; i++) {
        if (could_lie_in_panels(node->inputs[i])) node->inputs[i]->storage.layout = layout;
    }
}

/* Readers come before producers here. Each kernel is asked what it would take if all its operands were marked. */
tc_status tc_bh_choose_panels(tc_graph *graph, tc_error *err) {
    const tc_target target = {tc_bh_op_kernels};
    bool *is_refused = TC_NEW(&graph->arena, bool, graph->values.count);
    if (!is_refused) return tc_out_of_memory(err);
    for (int i = 0; i < graph->outputs.count; i++) is_refused[graph->outputs.at[i].value->id] = true;
    for (int n = graph->nodes.count - 1; n >= 0; n--) {
        const tc_node *node = graph->nodes.at[n];
        const tc_op_kernel *kernel = tc_select(&target, node);
        tc_value *out = node->output_count == 1 ? node->outputs[0] : NULL;
        mark_inputs(node, TC_LAYOUT_PANELS);
        if (kernel && could_lie_in_panels(out) && tc_is_16_bit(node->precision)) {
            const bool has_residual = node->op->code == TC_OP_LINEAR && node->inputs[TC_LINEAR_RESIDUAL];
            if (!is_refused[out->id] || (has_residual && tc_shape_count(&out->shape) >= LARGE_RESULT))
                out->storage.layout = TC_LAYOUT_PANELS;
            if (kernel->storage(node, TC_RESULTS).layout != TC_LAYOUT_PANELS) out->storage.layout = TC_LAYOUT_NCHW;
        }
        for (int i = 0; i < node->input_count; i++) {
            if (tc_bh_is_in_panels(node->inputs[i]))
                is_refused[node->inputs[i]->id] |= !kernel || kernel->storage(node, i).layout != TC_LAYOUT_PANELS;
        }
        mark_inputs(node, TC_LAYOUT_NCHW);
    }
    return TIERCEL_OK;
}

static tc_bh_map matrix_at(uint64_t address, tc_dtype dtype, bool in_panels, int64_t rows, int64_t columns) {
    const int64_t size = (int64_t)tc_dtype_size(dtype), lines = tc_ceil_div(rows, TC_PANEL_ROWS);
    const int64_t line = TC_PANEL_ROWS * (in_panels ? tc_round_up(columns, TC_PLANE) : columns) * size;
    return (tc_bh_map){address,
                       dtype,
                       in_panels,
                       .images = 1,
                       columns,
                       lines,
                       TC_PANEL_ROWS,
                       .image_step = lines * line,
                       line,
                       (in_panels ? TC_PLANE : columns) * size,
                       (in_panels ? TC_PANEL_ROWS : 1) * size * TC_PLANE,
                       .missing = lines * TC_PANEL_ROWS - rows};
}

tc_bh_map tc_bh_matrix_of(const tc_bh_build *build, const tc_view *view) {
    if (!view->dtype) return (tc_bh_map){0};
    return matrix_at(tc_bh_address_of(build, view->data), view->dtype, view->in_panels, tc_rows_of(&view->shape),
                     tc_columns_of(&view->shape));
}

tc_status tc_bh_capture_matrix(const tc_bh_build *build, const tc_value *value, tc_bh_map *matrix, tc_error *err) {
    tc_view view;
    TC_TRY(tc_capture_view(build->capture, value, &view, err));
    *matrix = tc_bh_matrix_of(build, &view);
    return TIERCEL_OK;
}

tc_status tc_bh_upload_panels(const tc_bh_build *build, const tc_value *constant, tc_bh_map *matrix, tc_error *err) {
    const int64_t columns = tc_columns_of(&constant->shape);
    *matrix = matrix_at(0, TC_F32, true, tc_rows_of(&constant->shape), columns);
    float *panels = tc_alloc(1, matrix->image_step);
    if (!panels) return tc_out_of_memory(err);
    for (int64_t at = 0; at < tc_shape_count(&constant->shape); at += TC_PLANE) {
        memcpy(panels + tc_place_in_panels(at, columns), (const char *)constant->constant + at * sizeof *panels,
               TC_PLANE * sizeof *panels);
    }
    const tc_status status = tc_bh_upload(build, panels, matrix->image_step, &matrix->address, err);
    tc_free(panels);
    return status;
}

tc_bh_map tc_bh_heads_of(tc_bh_map matrix, int64_t first, int64_t heads, int64_t depth) {
    const int64_t column = matrix.plane_step / TC_PLANE;
    matrix.address += first * column;
    matrix.images = heads;
    matrix.image_step = depth * column;
    matrix.channels = depth;
    return matrix;
}

tc_status tc_bh_make_operand(tc_bh_build *build, tc_bh_map *matrix, tc_error *err) {
    const tc_dtype dtype = tc_bh_operand_type(build->node->precision);
    if (matrix->in_planes && matrix->dtype == dtype) return TIERCEL_OK;
    const tc_bh_map from = *matrix;
    tc_bh_address address;
    *matrix = matrix_at(0, dtype, true, from.height * from.width - from.missing, from.channels);
    matrix->images = from.images;
    TC_TRY(tc_bh_table(build, NULL, matrix->images * matrix->image_step, &address, err));
    matrix->address = address;
    return tc_bh_add_map_copy(build, matrix, &from, true, err);
}

tc_status tc_bh_compile_matrix_copy(tc_bh_build *build, tc_error *err) {
    tc_bh_map from, to;
    TC_TRY(tc_bh_capture_matrix(build, build->node->inputs[0], &from, err));
    TC_TRY(tc_bh_capture_matrix(build, build->node->outputs[0], &to, err));
    return tc_bh_add_map_copy(build, &to, &from, false, err);
}
