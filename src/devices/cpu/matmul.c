/* MatMul and Gemm. A constant right-hand matrix is packed at load; any other by each task, for its own columns. */
#include "devices/cpu/product.h"

typedef struct {
    tc_cpu_job job;
    tc_product product; /* of the first matrices of the batch */
    const float *a, *packed;
    tc_matrix b;
    tc_shape batch;
    int64_t a_step[TC_MAX_RANK], b_step[TC_MAX_RANK]; /* along the batch's axes */
    int64_t matrix_tasks;
} matmul_job;

static void run_block(const void *args, const tc_cpu_task *task) {
    const matmul_job *job = args;
    tc_product product = job->product;
    tc_matrix b = job->b;
    const float *a = job->a;
    int64_t matrix = task->index / job->matrix_tasks;
    product.out += matrix * product.rows * product.columns;
    for (int axis = job->batch.rank - 1; axis >= 0; matrix /= job->batch.dim[axis--]) {
        a += matrix % job->batch.dim[axis] * job->a_step[axis];
        b.data = (const float *)b.data + matrix % job->batch.dim[axis] * job->b_step[axis];
    }

    const tc_block block = tc_product_block(&product, task->index % job->matrix_tasks);
    const float **rows = task->scratch;
    tc_point_at_rows(a + block.first_row * product.depth, product.depth, block.rows, rows);
    if (job->packed) {
        tc_product_run(task->kernels, &product, &block, rows, job->packed + block.first_column * product.depth);
    } else {
        float *packed = (float *)((char *)task->scratch + tc_product_pointer_bytes(&product));
        tc_pack_columns(task->kernels, &b, block.first_column, block.first_column + block.columns, packed);
        tc_product_run(task->kernels, &product, &block, rows, packed);
    }
}

static void batch_steps(const tc_shape *operand, int batch_rank, int64_t *step) {
    for (int axis = 0; axis < batch_rank; axis++) {
        const int own = axis - (batch_rank + 2 - operand->rank);
        step[axis] = own >= 0 && operand->dim[own] > 1 ? tc_shape_product(operand, own + 1, operand->rank) : 0;
    }
}

static bool is_bias(const tc_value *term, const tc_shape *out) {
    const tc_shape *shape = &term->shape;
    return tc_is_constant(term) && shape->rank && shape->dim[shape->rank - 1] == out->dim[1] &&
           tc_shape_count(shape) == out->dim[1];
}

static tc_status capture_gemm_term(const tc_cpu *cpu, tc_capture *capture, const tc_node *gemm, tc_product *product,
                                   tc_error *err) {
    const tc_value *term = gemm->inputs[2];
    if (term && is_bias(term, &gemm->outputs[0]->shape))
        return tc_pack_bias(cpu, capture, term, 0, product->columns, &product->bias, err);
    tc_view addend;
    TC_TRY(tc_capture_view(capture, term, &addend, err));
    product->addend = addend.data;
    product->addend_pitch = product->columns;
    return TIERCEL_OK;
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    matmul_job *job = TC_CAPTURE_NEW(capture, matmul_job, 1);
    if (!job) return tc_out_of_memory(err);
    tc_view a, b, out;
    TC_TRY(tc_capture_operands(capture, node, 1, &a, &out, err));
    const tc_value *right = node->inputs[1];
    const bool gemm = node->op->code == TC_OP_GEMM,
               transposed = gemm && ((const tc_gemm_params *)node->params)->transpose_b;
    const int64_t depth = a.shape.dim[a.shape.rank - 1], columns = out.shape.dim[out.shape.rank - 1];
    job->a = a.data;
    job->b = (tc_matrix){right->constant,
                         1,
                         depth,
                         columns,
                         .depth_step = transposed ? 1 : columns,
                         .column_step = transposed ? depth : 1};

    /* With one right-hand matrix, the batch is just more rows. */
    const bool single = tc_shape_count(&right->shape) == depth * columns;
    job->batch = out.shape;
    job->batch.rank = single ? 0 : out.shape.rank - 2;
    batch_steps(&a.shape, job->batch.rank, job->a_step);
    batch_steps(&right->shape, job->batch.rank, job->b_step);
    if (single && tc_is_constant(right)) {
        TC_TRY(tc_pack_weights(cpu, capture, &job->b, &job->packed, err));
    } else {
        TC_TRY(tc_capture_view(capture, right, &b, err));
        job->b.data = b.data;
    }

    const int64_t matrices = tc_shape_count(&job->batch);
    job->product = (tc_product){
        tc_shape_count(&out.shape) / matrices / columns, columns, 1, depth, .out = out.data, .out_pitch = columns};
    if (gemm) TC_TRY(capture_gemm_term(cpu, capture, node, &job->product, err));
    job->matrix_tasks = tc_product_split(cpu, &job->product, matrices);
    const size_t packed_bytes = job->packed ? 0 : job->product.task_columns * depth * sizeof(float);
    job->job =
        (tc_cpu_job){job->matrix_tasks * matrices, tc_product_pointer_bytes(&job->product) + packed_bytes, run_block};
    *program = tc_cpu_job_program(cpu, &job->job);
    return TIERCEL_OK;
}

static bool accepts(const tc_node *node) {
    if (node->op->code != TC_OP_MATMUL && node->op->code != TC_OP_GEMM) return false;
    const tc_value *a = node->inputs[0], *b = node->inputs[1];
    if (a->dtype != TC_F32 || a->shape.rank < 2 || b->shape.rank < 2 || !tc_shape_count(&a->shape)) return false;
    if (node->op->code == TC_OP_MATMUL) return true;
    const tc_gemm_params *gemm = node->params;
    const tc_value *term = node->inputs[2];
    const tc_shape *out = &node->outputs[0]->shape;
    if (gemm->alpha != 1 || gemm->transpose_a) return false;
    return !term || (gemm->beta == 1 && (is_bias(term, out) || tc_shape_equal(&term->shape, out)));
}

const tc_cpu_method tc_cpu_matmul = {"matmul", TC_WANTS_PLAIN, accepts, compile};
