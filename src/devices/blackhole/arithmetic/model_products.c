/* The model's attention and products of two features. Their sums are the matrix unit's. They follow the vector unit
 * only to within float32's roundings, which may turn a later rounding to 16 bits the other way. */
#include <string.h>

#include "devices/blackhole/arithmetic/layer.h"
#include "devices/blackhole/arithmetic/matrix_unit.h"
#include "devices/blackhole/arithmetic/products.h"
#include "devices/cpu/gemm.h"
#include "graph/half.h"

enum { TASK_ROWS = 128, TASK_COLUMNS = 256 };

typedef struct {
    const float *data;
    int64_t rows, columns, row_step, column_step;
} matrix;

typedef struct {
    tc_cpu_job job;
    tc_precision precision, stored;
    int phases;
    uint32_t *overflow;
} unit_job;

static float rounded(const unit_job *job, float x, tc_precision precision) {
    if (precision == TC_FP16 && !(fabsf(x) < TC_LEAST_FP16_OVERFLOW))
        __atomic_store_n(job->overflow, 1, __ATOMIC_RELAXED);
    return precision == TC_FP32 ? x : tc_rounded_input(x, precision, 0);
}

static float operand_at(const unit_job *job, const matrix *m, int64_t row, int64_t column) {
    if (row >= m->rows || column >= m->columns) return 0;
    return rounded(job, m->data[row * m->row_step + column * m->column_step], job->precision);
}

static size_t sums_bytes(int64_t columns) { return tc_round_up(columns, TC_PLANE) * TASK_ROWS * sizeof(float); }

/* Sums lie as [face][row][16]. */
static float *sum_at(float *sums, int64_t row, int64_t column) {
    return sums + (column / TC_PLANE * TASK_ROWS + row) * TC_PLANE + column % TC_PLANE;
}

static void multiply(const unit_job *job, const matrix *left, const matrix *right, float *sums) {
    tc_unit_row rows[TASK_ROWS];
    tc_face face;
    memset(sums, 0, sums_bytes(right->columns));
    for (int64_t k = 0; k < left->columns; k += TC_PLANE) {
        for (int64_t row = 0; row < left->rows; row++) {
            for (int i = 0; i < TC_PLANE; i++) face[0][i] = operand_at(job, left, row, k + i);
            tc_unit_split_inputs(face[0], &rows[row]);
        }
        for (int64_t column = 0; column < right->columns; column += TC_PLANE) {
            for (int i = 0; i < TC_PLANE * TC_PLANE; i++) {
                const tc_f32_bits x = {operand_at(job, right, k + i / TC_PLANE, column + i % TC_PLANE)};
                face[i / TC_PLANE][i % TC_PLANE] = (tc_f32_bits){.bits = x.bits & ~0U << 14}.value;
            }
            tc_unit_multiply(rows, 1, left->rows, (const float(*)[TC_PLANE])face, job->phases,
                             (float(*)[TC_PLANE])sum_at(sums, 0, column));
        }
    }
}

static tc_program program_of(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_cpu_job work,
                             unit_job *job) {
    *job = (unit_job){work, node->precision, node->outputs[0]->precision, cpu->base.target.fidelity,
                      &capture->overflows[node->position]};
    return tc_cpu_job_program(cpu, &job->job);
}

/* ---- Products */

typedef struct {
    unit_job base;
    tc_gemm gemm;
    tc_view left, right, bias, residual, out;
    int64_t rows, row_tasks, column_tasks; /* of one matrix */
} product_job;

static void run_product(const void *args, const tc_cpu_task *task) {
    const product_job *job = args;
    const tc_gemm *g = &job->gemm;
    const int64_t column = task->index % job->column_tasks * TASK_COLUMNS, rest = task->index / job->column_tasks;
    const int64_t own = rest % job->row_tasks * TASK_ROWS, index = rest / job->row_tasks, row = index * job->rows + own;
    const matrix left = {(float *)job->left.data + row % tc_rows_of(&job->left.shape) * g->depth,
                         tc_min(TASK_ROWS, job->rows - own), g->depth, g->depth, 1};
    const matrix right = {(float *)job->right.data + index * g->depth * g->columns + column * g->column_step, g->depth,
                          tc_min(TASK_COLUMNS, g->columns - column), g->depth_step, g->column_step};
    const float gain = tc_product_gain(job->base.precision, job->base.phases);
    multiply(&job->base, &left, &right, task->scratch);
    for (int64_t i = 0; i < left.rows; i++) {
        for (int64_t j = 0, at = (row + i) * g->columns + column; j < right.columns; j++, at++) {
            float sum = *sum_at(task->scratch, i, j) * gain;
            if (job->bias.data) sum += ((float *)job->bias.data)[column + j];
            if (job->residual.data) sum += ((float *)job->residual.data)[at];
            sum = sum < g->epilogue.clamp.low    ? g->epilogue.clamp.low
                  : sum > g->epilogue.clamp.high ? g->epilogue.clamp.high
                                                 : sum;
            ((float *)job->out.data)[at] = rounded(&job->base, sum, job->base.stored);
        }
    }
}

static tc_status compile_product(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                                 tc_error *err) {
    product_job *job = TC_CAPTURE_NEW(capture, product_job, 1);
    if (!job) return tc_out_of_memory(err);
    const tc_gemm *g = (job->gemm = tc_gemm_of(node), &job->gemm);
    TC_TRY(tc_capture_view(capture, g->source, &job->left, err));
    TC_TRY(tc_capture_view(capture, g->weights, &job->right, err));
    TC_TRY(tc_capture_view(capture, g->epilogue.bias, &job->bias, err));
    TC_TRY(tc_capture_view(capture, g->epilogue.residual, &job->residual, err));
    TC_TRY(tc_capture_view(capture, node->outputs[0], &job->out, err));
    job->rows = tc_rows_of(&job->out.shape) / g->matrices;
    job->row_tasks = tc_ceil_div(job->rows, TASK_ROWS);
    job->column_tasks = tc_ceil_div(g->columns, TASK_COLUMNS);
    const tc_cpu_job work = {g->matrices * job->row_tasks * job->column_tasks, sums_bytes(TASK_COLUMNS), run_product};
    *program = program_of(cpu, capture, node, work, &job->base);
    return TIERCEL_OK;
}

/* ---- Attention */

typedef struct {
    unit_job base;
    tc_attention_params p;
    tc_view in[TC_ATTENTION_INPUTS], out;
} attention_job;

typedef struct {
    int64_t batch, head, query;
} place;

static matrix head_of(const tc_view *view, place at, int64_t depth) {
    const float *data = (float *)view->data + at.batch * view->stride[0] + at.query * view->stride[1] + at.head * depth;
    return (matrix){data, view->shape.dim[1] - at.query, depth, view->stride[1], 1};
}

static float bias_of(const attention_job *job, place at, int64_t key) {
    const tc_attention_params *p = &job->p;
    const float *bias = job->in[TC_ATTENTION_BIAS].data, *rows = job->in[TC_ATTENTION_ROW_BIAS].data,
                *columns = job->in[TC_ATTENTION_COLUMN_BIAS].data;
    const int64_t *step = job->in[TC_ATTENTION_BIAS].stride,
                  line = (at.batch * p->heads + at.head) * p->queries + at.query;
    float sum = bias ? bias[at.batch * step[0] + at.head * step[1] + at.query * step[2] + key * step[3]] : 0;
    if (rows) sum += rows[line * (p->keys / p->columns) + key / p->columns];
    if (columns) sum += columns[line * p->columns + key % p->columns];
    return p->causal && key > at.query ? -INFINITY : sum;
}

static float weight_at(float distance) {
    const uint32_t bits = (distance < UINT16_MAX ? (uint32_t)(distance + 0.5F) : UINT16_MAX) << (23 - TC_DISTANCE_BITS);
    const float fraction = (tc_f32_bits){.bits = (bits & 0x7FFFFF) | 127 << 23}.value;
    float sum = 0;
    for (int i = 0; i < TC_WEIGHT_TERMS; i++) sum = sum * fraction + tc_weight_polynomial[i];
    return (tc_f32_bits){.bits = (tc_f32_bits){sum}.bits - bits}.value;
}

/* Returns the factor by which the query's weighted sum of the values is multiplied. */
static float weigh(const attention_job *job, place at, float *scores, int64_t row, float *weights) {
    const float gain = tc_product_gain(job->base.precision, job->base.phases);
    const uint32_t kept = job->base.phases < 3 ? ~0U << 17 : ~0U;
    float most = -INFINITY, sum = 0;
    for (int64_t key = 0; key < job->p.keys; key++) {
        weights[key] = *sum_at(scores, row, key) * (job->p.scale * gain) + bias_of(job, at, key);
        most = weights[key] > most || isnan(weights[key]) ? weights[key] : most;
    }
    for (int64_t key = 0; key < job->p.keys; key++) {
        weights[key] = tc_rounded_input(weight_at((most - weights[key]) * tc_distance_scale), job->base.precision, 0);
        sum += (tc_f32_bits){.bits = (tc_f32_bits){weights[key]}.bits & kept}.value;
    }
    return isfinite(most) ? gain / sum : job->p.guarded ? 0 : NAN;
}

static void run_attention(const void *args, const tc_cpu_task *task) {
    const attention_job *job = args;
    const tc_attention_params *p = &job->p;
    const int64_t runs = tc_ceil_div(p->queries, TASK_ROWS), head = task->index / runs;
    const place start = {head / p->heads, head % p->heads},
                at = {start.batch, start.head, task->index % runs * TASK_ROWS};
    matrix queries = head_of(&job->in[TC_ATTENTION_QUERIES], at, p->depth);
    const matrix keys = head_of(&job->in[TC_ATTENTION_KEYS], start, p->depth);
    const matrix values = head_of(&job->in[TC_ATTENTION_VALUES], start, p->value_depth);
    float *weights = task->scratch, *sums = weights + sums_bytes(p->keys) / sizeof(float), shares[TASK_ROWS];
    queries.rows = tc_min(queries.rows, TASK_ROWS);
    multiply(&job->base, &queries, &(matrix){keys.data, p->depth, p->keys, 1, keys.row_step}, sums);
    for (int64_t i = 0; i < queries.rows; i++)
        shares[i] = weigh(job, (place){at.batch, at.head, at.query + i}, sums, i, weights + i * p->keys);
    multiply(&job->base, &(matrix){weights, queries.rows, p->keys, p->keys, 1}, &values, sums);
    for (int64_t i = 0; i < queries.rows; i++) {
        float *out =
            (float *)job->out.data + ((at.batch * p->queries + at.query + i) * p->heads + at.head) * p->value_depth;
        for (int64_t c = 0; c < p->value_depth; c++)
            out[c] = rounded(&job->base, *sum_at(sums, i, c) * shares[i], job->base.stored);
    }
}

static tc_status compile_attention(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                                   tc_error *err) {
    attention_job *job = TC_CAPTURE_NEW(capture, attention_job, 1);
    if (!job) return tc_out_of_memory(err);
    const tc_attention_params *p = node->params;
    job->p = *p;
    TC_TRY(tc_capture_attention(capture, node, job->in, &job->out, err));
    const tc_cpu_job work = {p->batch * p->heads * tc_ceil_div(p->queries, TASK_ROWS),
                             sums_bytes(p->keys) + sums_bytes(tc_max(p->keys, p->value_depth)), run_attention};
    *program = program_of(cpu, capture, node, work, &job->base);
    return TIERCEL_OK;
}

const tc_cpu_op_kernel tc_model_product = {{"product", tc_takes_nchw, tc_unit_takes_product}, compile_product};
const tc_cpu_op_kernel tc_model_attention = {{"attention", tc_takes_nchw, tc_unit_takes_attention}, compile_attention};
