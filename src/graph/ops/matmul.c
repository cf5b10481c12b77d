/* Matrix products. */
#include "graph/gemm.h"
#include "graph/ops/epilogue.h"
#include "graph/ops/family.h"

typedef struct {
    const tc_tensor *tensor;
    int64_t start, rows, columns, row_stride, column_stride;
} matrix;

static matrix row_major(const tc_tensor *tensor, int64_t rows, int64_t columns) {
    return (matrix){tensor, 0, rows, columns, columns, 1};
}

/* `count` elements of the product, from (row, column) to the right. */
static void multiply(const matrix *a, const matrix *b, int64_t row, int64_t column, int64_t count, double *sums) {
    memset(sums, 0, count * sizeof *sums);
    for (int64_t k = 0; k < a->columns; k++) {
        const double weight = tc_real_at(a->tensor, a->start + row * a->row_stride + k * a->column_stride);
        tc_accumulate(sums, count, weight, b->tensor, b->start + k * b->row_stride + column * b->column_stride,
                      b->column_stride);
    }
}

static tc_status check_inner_sizes(const tc_node *node, int64_t columns_of_a, int64_t rows_of_b, tc_error *err) {
    if (columns_of_a == rows_of_b) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_MODEL, "cannot multiply %s by %s", tc_shape_text(&node->inputs[0]->shape).text,
                   tc_shape_text(&node->inputs[1]->shape).text);
}

/* ---- Gemm */

static tc_status parse_gemm(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    tc_gemm_params *p = params;
    p->alpha = tc_attr_float(&attrs, "alpha", 1);
    p->beta = tc_attr_float(&attrs, "beta", 1);
    p->transpose_a = tc_attr_flag(&attrs, "transA", false);
    p->transpose_b = tc_attr_flag(&attrs, "transB", false);
    return attrs.status;
}

static tc_status infer_gemm(tc_node *node, tc_error *err) {
    const tc_gemm_params *p = node->params;
    TC_TRY(tc_check_inputs_alike(node, TC_FLOATS, err));
    for (int i = 0; i < 2; i++) TC_TRY(tc_check_rank(node->inputs[i], 2, 2, err));
    const int64_t *a = node->inputs[0]->shape.dim, *b = node->inputs[1]->shape.dim;
    const tc_shape shape = TC_SHAPE(a[p->transpose_a], b[!p->transpose_b]);
    TC_TRY(check_inner_sizes(node, a[!p->transpose_a], b[p->transpose_b], err));
    TC_TRY(tc_check_stretches(node->inputs[2], &shape, err));
    return tc_yield(node, node->inputs[0]->dtype, shape);
}

static matrix gemm_operand(const tc_tensor *tensor, bool transpose) {
    const int64_t rows = tensor->shape.dim[0], columns = tensor->shape.dim[1];
    if (!transpose) return row_major(tensor, rows, columns);
    return (matrix){tensor, .rows = columns, .columns = rows, .row_stride = 1, .column_stride = columns};
}

static tc_status gemm(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const tc_gemm_params *p = node->params;
    const matrix a = gemm_operand(&in[0], p->transpose_a), b = gemm_operand(&in[1], p->transpose_b);
    const bool has_c = in[2].dtype && p->beta != 0;
    tc_cursor c = has_c ? tc_cursor_broadcast(&in[2].shape, &out->shape) : (tc_cursor){0};
    double sums[TC_SUMS];
    for (int64_t row = 0, at = 0; row < a.rows; row++) {
        for (int64_t column = 0; column < b.columns; column += TC_SUMS) {
            const int64_t count = tc_min(TC_SUMS, b.columns - column);
            multiply(&a, &b, row, column, count, sums);
            for (int64_t i = 0; i < count; i++, tc_cursor_next(&c)) {
                tc_set_real(out, at++, p->alpha * sums[i] + (has_c ? p->beta * tc_real_at(&in[2], c.at) : 0));
            }
        }
    }
    return TIERCEL_OK;
}

/* ---- MatMul. A vector is a row on the left and a column on the right. */

static tc_shape batch_of(const tc_shape *shape) {
    tc_shape batch = *shape;
    batch.rank = (int)tc_max(shape->rank - 2, 0);
    return batch;
}

static int64_t size_from_end(const tc_shape *shape, int back) {
    return back > shape->rank ? 1 : shape->dim[shape->rank - back];
}

static tc_status infer_matmul(tc_node *node, tc_error *err) {
    TC_TRY(tc_check_inputs_alike(node, TC_FLOATS, err));
    for (int i = 0; i < 2; i++) TC_TRY(tc_check_rank(node->inputs[i], 1, TC_MAX_RANK, err));
    const tc_shape *a = &node->inputs[0]->shape, *b = &node->inputs[1]->shape, batch_of_b = batch_of(b);
    TC_TRY(check_inner_sizes(node, size_from_end(a, 1), size_from_end(b, b->rank > 1 ? 2 : 1), err));
    tc_shape shape = batch_of(a);
    TC_TRY(tc_broadcast(&shape, &batch_of_b, err));
    if (a->rank > 1) shape.dim[shape.rank++] = size_from_end(a, 2);
    if (b->rank > 1) shape.dim[shape.rank++] = size_from_end(b, 1);
    return tc_yield(node, node->inputs[0]->dtype, shape);
}

static tc_status matmul(TC_UNUSED const tc_node *node, const tc_tensor *in, tc_tensor *out, tc_error *err) {
    matrix a = row_major(&in[0], size_from_end(&in[0].shape, 2), size_from_end(&in[0].shape, 1));
    matrix b = row_major(&in[1], a.columns, in[1].shape.rank > 1 ? size_from_end(&in[1].shape, 1) : 1);
    const tc_shape batch_of_a = batch_of(&in[0].shape), batch_of_b = batch_of(&in[1].shape);
    tc_shape batch = batch_of_a;
    TC_TRY(tc_broadcast(&batch, &batch_of_b, err));
    tc_cursor which_a = tc_cursor_broadcast(&batch_of_a, &batch), which_b = tc_cursor_broadcast(&batch_of_b, &batch);

    double sums[TC_SUMS];
    for (int64_t at = 0, end = tc_shape_count(&out->shape); at < end;
         tc_cursor_next(&which_a), tc_cursor_next(&which_b)) {
        a.start = which_a.at * a.rows * a.columns;
        b.start = which_b.at * b.rows * b.columns;
        for (int64_t row = 0; row < a.rows; row++) {
            for (int64_t column = 0; column < b.columns; column += TC_SUMS) {
                const int64_t count = tc_min(TC_SUMS, b.columns - column);
                multiply(&a, &b, row, column, count, sums);
                for (int64_t i = 0; i < count; i++) tc_set_real(out, at++, sums[i]);
            }
        }
    }
    return TIERCEL_OK;
}

/* ---- Linear */

static tc_status parse_linear(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    *(tc_linear_params *)params =
        (tc_linear_params){tc_attr_flag(&attrs, "transposed", false), .clamp = {-INFINITY, INFINITY}};
    return attrs.status;
}

static tc_status infer_linear(tc_node *node, tc_error *err) {
    const bool transposed = ((const tc_linear_params *)node->params)->transposed;
    const tc_value *weights = node->inputs[TC_LINEAR_WEIGHTS];
    tc_shape shape = node->inputs[TC_LINEAR_INPUT]->shape;
    TC_TRY(tc_check_inputs_alike(node, TC_ONLY(TC_F32), err));
    TC_TRY(tc_check_rank(node->inputs[TC_LINEAR_INPUT], 2, TC_MAX_RANK, err));
    TC_TRY(tc_check_rank(weights, 2, 2, err));
    TC_TRY(check_inner_sizes(node, size_from_end(&shape, 1), weights->shape.dim[transposed], err));
    shape.dim[shape.rank - 1] = weights->shape.dim[!transposed];
    TC_TRY(tc_check_shape(node->inputs[TC_LINEAR_BIAS], TC_SHAPE(size_from_end(&shape, 1)), err));
    TC_TRY(tc_check_shape(node->inputs[TC_LINEAR_RESIDUAL], shape, err));
    for (int i = TC_EPILOGUE_OPERANDS; i < TC_LINEAR_INPUTS; i++)
        TC_TRY(tc_check_stretches(node->inputs[i], &shape, err));
    return tc_yield(node, TC_F32, shape);
}

static void clamped_sums(const tc_node *node, const tc_tensor *in, tc_tensor *out) {
    const tc_linear_params *p = node->params;
    const matrix b = gemm_operand(&in[TC_LINEAR_WEIGHTS], p->transposed);
    const matrix a = row_major(&in[TC_LINEAR_INPUT], tc_shape_count(&out->shape) / b.columns, b.rows);
    double sums[TC_SUMS];
    for (int64_t row = 0, at = 0; row < a.rows; row++) {
        for (int64_t column = 0; column < b.columns; column += TC_SUMS) {
            const int64_t count = tc_min(TC_SUMS, b.columns - column);
            multiply(&a, &b, row, column, count, sums);
            for (int64_t i = 0; i < count; i++, at++) {
                double y = sums[i] + (in[TC_LINEAR_BIAS].dtype ? tc_real_at(&in[TC_LINEAR_BIAS], column + i) : 0);
                if (in[TC_LINEAR_RESIDUAL].dtype) y += tc_real_at(&in[TC_LINEAR_RESIDUAL], at);
                tc_set_real(out, at, tc_lesser(tc_greater(y, p->clamp.low), p->clamp.high));
            }
        }
    }
}

static tc_status linear(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    clamped_sums(node, in, out);
    tc_epilogue_reference(node, &((const tc_linear_params *)node->params)->chain, in, out);
    return TIERCEL_OK;
}

void tc_turn_row(const tc_node *node, const float *turns, float *row) {
    const tc_linear_params *p = node->params;
    const int64_t depth = tc_columns_of(&node->inputs[TC_LINEAR_TURNS]->shape);
    for (int64_t column = p->first_turned; column < p->end_turned; column += 2) {
        const float *turn = turns + (column - p->first_turned) % depth, even = row[column], odd = row[column + 1];
        row[column] = even * turn[0] - odd * turn[1];
        row[column + 1] = even * turn[1] + odd * turn[0];
    }
}

/* The turns stand where the other epilogues have their inputs, so it has none of those. */
static tc_status rotary_linear(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const tc_tensor *turns = &in[TC_LINEAR_TURNS];
    clamped_sums(node, in, out);
    for (int64_t row = 0; row < tc_rows_of(&out->shape); row++) {
        tc_turn_row(node, (const float *)turns->data + row * tc_columns_of(&turns->shape),
                    (float *)out->data + row * tc_columns_of(&out->shape));
    }
    return TIERCEL_OK;
}

const tc_op tc_rotary_linear_op = {TC_OP_LINEAR,
                                   "Linear",
                                   TC_INPUTS(2, TC_LINEAR_TURNS + 1),
                                   .flags = TC_OP_INTERNAL,
                                   TC_DEFINED_BY(infer_linear, rotary_linear),
                                   TC_PARAMS(tc_linear_params, parse_linear, "transposed")};

const tc_op tc_matmul_ops[] = {
    {TC_OP_GEMM, "Gemm", TC_INPUTS(2, 3), TC_DEFINED_BY(infer_gemm, gemm),
     TC_PARAMS(tc_gemm_params, parse_gemm, "alpha beta transA transB")},
    {TC_OP_MATMUL, "MatMul", TC_INPUTS(2, 2), TC_DEFINED_BY(infer_matmul, matmul)},
    {TC_OP_LINEAR, "Linear", TC_INPUTS(2, TC_LINEAR_INPUTS), .flags = TC_OP_INTERNAL,
     .residual_input = TC_LINEAR_RESIDUAL, TC_DEFINED_BY(infer_linear, linear),
     TC_PARAMS(tc_linear_params, parse_linear, "transposed")},
    {0},
};
