/* MatMul, Gemm and Linear. A constant right-hand matrix is packed at load, and any other by each task. */
#include "devices/cpu/gemm.h"

typedef struct {
    tc_cpu_job job;
    tc_cpu_gemm gemm; /* of the first matrices of the batch */
    tc_captured_gemm operands;
    const float *packed;
    tc_matrix b;
    tc_shape batch;
    int64_t a_step[TC_MAX_RANK], b_step[TC_MAX_RANK]; /* along the batch's axes */
    int64_t matrix_tasks;
} matmul_job;

static void run_block(const void *args, const tc_cpu_task *task) {
    const matmul_job *job = args;
    tc_cpu_gemm gemm = job->gemm;
    tc_matrix b = job->b;
    const float *a = job->operands.source.data;
    int64_t matrix = task->index / job->matrix_tasks;
    gemm.out += matrix * gemm.rows * gemm.columns;
    for (int axis = job->batch.rank - 1; axis >= 0; matrix /= job->batch.dim[axis--]) {
        a += matrix % job->batch.dim[axis] * job->a_step[axis];
        b.data = (const float *)b.data + matrix % job->batch.dim[axis] * job->b_step[axis];
    }

    const tc_block block = tc_cpu_gemm_block(&gemm, task->index % job->matrix_tasks);
    const float **rows = task->scratch;
    tc_point_at_rows(a + block.first_row * gemm.depth, gemm.depth, block.rows, rows);
    if (job->packed) {
        tc_cpu_gemm_run(task->kernels, &gemm, &block, rows,
                        job->packed + block.first_column * tc_cpu_gemm_column_size(&gemm));
    } else {
        float *packed = (float *)((char *)task->scratch + tc_cpu_gemm_scratch_bytes(&gemm));
        tc_pack_columns(task->kernels, &b, block.first_column, block.first_column + block.columns, packed);
        tc_cpu_gemm_run(task->kernels, &gemm, &block, rows, packed);
    }
    tc_cpu_finish_block(task->kernels, &job->operands, &block, 0);
}

static void batch_steps(const tc_shape *operand, int batch_rank, int64_t *step) {
    for (int axis = 0; axis < batch_rank; axis++) {
        const int own = axis - (batch_rank + 2 - operand->rank);
        step[axis] = own >= 0 && operand->dim[own] > 1 ? tc_shape_product(operand, own + 1, operand->rank) : 0;
    }
}

/* The columns that a task packs for itself should still be in cache when it multiplies them. Returns the tasks. */
static int64_t narrow_tasks(const tc_cpu *cpu, tc_cpu_gemm *gemm) {
    enum { MOST_FLOATS = 256 << 10 };
    const int64_t most = tc_round_up(tc_ceil_div(MOST_FLOATS, gemm->depth), cpu->kernels->panel_width);
    gemm->task_columns = tc_min(gemm->task_columns, most);
    return tc_ceil_div(gemm->rows, gemm->task_rows) * tc_ceil_div(gemm->columns, gemm->task_columns);
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    matmul_job *job = TC_CAPTURE_NEW(capture, matmul_job, 1);
    if (!job) return tc_out_of_memory(err);
    TC_TRY(tc_capture_gemm(capture, node, &job->operands, err));
    const tc_gemm *lowered = &job->operands.gemm;
    job->gemm = tc_cpu_gemm_of(&job->operands);
    job->b = tc_weights_of(lowered, 0);
    job->batch = node->outputs[0]->shape;
    job->batch.rank = lowered->matrices > 1 ? job->batch.rank - 2 : 0;
    batch_steps(&lowered->source->shape, job->batch.rank, job->a_step);
    batch_steps(&lowered->weights->shape, job->batch.rank, job->b_step);
    if (tc_gemm_is_packable(lowered)) {
        job->gemm.bf16 = tc_bf16_kernels_for(cpu, node);
        TC_TRY(tc_pack_for_gemm(cpu, capture, job->gemm.bf16, &job->b, &job->packed, err));
    } else {
        tc_view weights;
        TC_TRY(tc_capture_view(capture, lowered->weights, &weights, err));
        job->b.data = weights.data;
    }
    if (lowered->epilogue.bias)
        TC_TRY(tc_pack_bias(cpu, capture, lowered->epilogue.bias, 0, lowered->columns, &job->gemm.bias, err));
    const int64_t matrices = tc_shape_count(&job->batch);
    job->matrix_tasks = tc_cpu_gemm_split(cpu, &job->gemm, matrices);
    if (!job->packed) job->matrix_tasks = narrow_tasks(cpu, &job->gemm);
    const size_t packed_bytes = job->packed ? 0 : job->gemm.task_columns * lowered->depth * sizeof(float);
    job->job =
        (tc_cpu_job){job->matrix_tasks * matrices, tc_cpu_gemm_scratch_bytes(&job->gemm) + packed_bytes, run_block};
    *program = tc_cpu_job_program(cpu, &job->job);
    return TIERCEL_OK;
}

static bool accepts(const tc_node *node) { return tc_is_plain_matmul(node) && tc_cpu_takes_gemm(node); }

static bool accepts_bf16(const tc_node *node) {
    if (node->precision != TC_BFLOAT16 || !accepts(node)) return false;
    const tc_gemm gemm = tc_gemm_of(node);
    return tc_gemm_is_packable(&gemm);
}

const tc_cpu_op_kernel tc_cpu_matmul_bf16 = {{"matmul_bf16", tc_takes_nchw, accepts_bf16}, compile};
const tc_cpu_op_kernel tc_cpu_matmul = {{"matmul", tc_takes_nchw, accepts}, compile};
