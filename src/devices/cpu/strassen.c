/* Large GEMMs with constant weights, by one level of Strassen's scheme: seven products of quarters in place of
 * eight.
 *
 * The weights' quarters are the halves of the depth by those of the columns. The rows are halved into even and odd
 * ones, so that which rows meet does not depend on how they are shared out. Sums of quarters are made as they are
 * needed, in cache, so the weights take no more memory than in a plain product. */
#include "devices/cpu/gemm.h"

/* Below these sizes the sums cost more than the eighth product. */
enum { LEAST_ROWS = 2048, LEAST_SIDE = 1024, COLUMN_UNIT = 128 /* two of the widest panels */ };
enum { TASK_PAIRS = 54 * TC_TILE_ROWS, TASK_COLUMNS = 1280, BLOCK_DEPTH = 512, STRIP = TC_STRIP };
enum {
    SHARE_ROWS = 8, /* of the next weights, which one tile prefetches */
    QUEUE_ROOM = TC_TILE_ROWS * (4 + 2 * BLOCK_DEPTH / STRIP) + 2 * STRIP,
};

/* Quarter `first` plus `sign` times quarter `second`. Quarters are numbered row by row. */
typedef struct {
    int first, sign, second;
} quarters;

typedef struct {
    quarters a, b, out;
} product;

static const product products[] = {
    {{0, +1, 3}, {0, +1, 3}, {0, +1, 3}}, /* (A0 + A3) (B0 + B3) is added to C0 and to C3 */
    {{2, +1, 3}, {0}, {2, -1, 3}},        /* (A2 + A3) B0 is added to C2 and taken from C3 */
    {{0}, {1, -1, 3}, {1, +1, 3}},        {{3}, {2, -1, 0}, {0, +1, 2}}, {{0, +1, 1}, {3}, {1, -1, 0}},
    {{2, -1, 0}, {0, +1, 1}, {3}},        {{1, -1, 3}, {2, +1, 3}, {0}},
};
static const int first_product_of[] = {0, 2, 1, 0}; /* each quarter of C */

typedef struct {
    tc_cpu_job job;
    tc_cpu_gemm quarter; /* the sizes and tasks of one; the pointers and pitches of the whole */
    tc_captured_gemm operands;
    const float *packed;
} strassen_job;

/* One task, at one slice of the depth. */
typedef struct {
    const strassen_job *job;
    const tc_cpu_microkernels *kernels;
    tc_block block;
    int64_t first_k, depth;
    float *a_sum, *b_sum;
} slice;

static void combine(const slice *s, const float *first, int sign, const float *second, int64_t count, float *out) {
    s->kernels->blend(&second, &(float){(float)sign}, 1, first, count, out);
}

static const float *a_at(const slice *s, int quarter, int64_t pair) {
    const int64_t half = s->job->quarter.depth, row = 2 * (s->block.first_row + pair) + quarter / 2;
    return s->job->operands.source.data + (2 * row + quarter % 2) * half + s->first_k;
}

static const float *b_at(const slice *s, int quarter, int64_t column) {
    const tc_cpu_gemm *q = &s->job->quarter;
    return s->job->packed + (quarter % 2 * q->columns + s->block.first_column + column) * 2 * q->depth +
           (quarter / 2 * q->depth + s->first_k) * s->kernels->panel_width;
}

static int64_t out_offset(const slice *s, int quarter, int64_t pair) {
    const tc_cpu_gemm *q = &s->job->quarter;
    return (2 * (s->block.first_row + pair) + quarter / 2) * q->out_pitch + quarter % 2 * q->columns +
           s->block.first_column;
}

static void sum_a(const slice *s, quarters a, int64_t first_pair, int64_t pairs) {
    for (int64_t pair = first_pair; pair < first_pair + pairs; pair++) {
        const float *first = a_at(s, a.first, pair);
        combine(s, first, a.sign, a.sign ? a_at(s, a.second, pair) : first, s->depth, s->a_sum + pair * s->depth);
    }
}

static void sum_b(const slice *s, quarters b, int64_t column) {
    const int64_t panel = s->kernels->panel_width;
    for (int64_t c = 0; c < STRIP; c += panel) {
        combine(s, b_at(s, b.first, column + c), b.sign, b_at(s, b.second, column + c), s->depth * panel,
                s->b_sum + c * s->depth);
    }
}

/* The first product that reaches a quarter of the result starts it, from the residual and the bias. */
static tc_product_target target_of(const slice *s, const product *p, int quarter, int sign, int64_t column) {
    const tc_cpu_gemm *q = &s->job->quarter;
    const int64_t at = out_offset(s, quarter, 0) + column;
    tc_product_target to = {q->out + at, q->out + at, .sign = (float)sign};
    if (s->first_k || p != &products[first_product_of[quarter]]) return to;
    to.before = q->residual ? q->residual + at : NULL;
    to.bias = q->bias + at % q->out_pitch;
    return to;
}

/* These list strips to prefetch from `end` on, and return the new end. */
static const float **list_run(const float **end, const float *first, int64_t count) {
    for (int64_t i = 0; i < count; i += STRIP) *end++ = first + i;
    return end;
}

static const float **list_results(const float **end, const tc_product_target *to, int64_t rows, int64_t pitch) {
    for (int64_t r = TC_TILE_ROWS; to->out && r < TC_TILE_ROWS + rows; r++) {
        *end++ = to->out + r * pitch;
        if (to->before && to->before != to->out) *end++ = to->before + r * pitch;
    }
    return end;
}

static const float **list_a(const float **end, const slice *s, quarters a, int64_t first_pair, int64_t pairs) {
    for (int64_t pair = first_pair; pair < first_pair + pairs; pair++) {
        end = list_run(end, a_at(s, a.first, pair), s->depth);
        if (a.sign) end = list_run(end, a_at(s, a.second, pair), s->depth);
    }
    return end;
}

/* Some rows of the strip of B that follows the one at `column`. */
static const float **list_b(const float **end, const slice *s, const product *p, int64_t column, int64_t first_row) {
    const bool is_last = column + STRIP == s->block.columns;
    const int64_t panel = s->kernels->panel_width, count = tc_min(SHARE_ROWS, s->depth - first_row) * panel;
    if (count <= 0 || (is_last && ++p == products + TC_COUNT(products))) return end;
    const int64_t next = is_last ? 0 : column + STRIP, panel_floats = panel * 2 * s->job->quarter.depth;
    for (int term = 0; term < (p->b.sign ? 2 : 1); term++) {
        const float *b = b_at(s, term ? p->b.second : p->b.first, next) + first_row * panel;
        for (int64_t c = 0; c < STRIP; c += panel, b += panel_floats) end = list_run(end, b, count);
    }
    return end;
}

/* The first strip makes the sums of A, a tile at a time, so that their terms too arrive during a product. */
static void multiply_strip(const slice *s, const product *p, int64_t column) {
    const tc_cpu_gemm *q = &s->job->quarter;
    if (p->b.sign) sum_b(s, p->b, column);
    tc_quarter_gemm g = {.b = p->b.sign ? s->b_sum : b_at(s, p->b.first, column),
                         .depth = s->depth,
                         .b_rows = p->b.sign ? s->depth : 2 * q->depth,
                         .pitch = 2 * q->out_pitch,
                         .targets = {target_of(s, p, p->out.first, 1, column)}};
    if (p->out.sign) g.targets[1] = target_of(s, p, p->out.second, p->out.sign, column);
    for (int64_t pair = 0; pair < s->block.rows; pair += TC_TILE_ROWS) {
        for (tc_product_target *to = g.targets; pair && to < g.targets + 2 && to->out; to++) {
            to->out += TC_TILE_ROWS * g.pitch;
            if (to->before) to->before += TC_TILE_ROWS * g.pitch;
        }
        g.a = s->a_sum + pair * s->depth;
        g.rows = tc_min(TC_TILE_ROWS, s->block.rows - pair);
        if (!column) sum_a(s, p->a, pair, g.rows);

        const int64_t next_rows = tc_min(TC_TILE_ROWS, s->block.rows - pair - g.rows);
        const float *room[QUEUE_ROOM], **end = column ? room : list_a(room, s, p->a, pair + g.rows, next_rows);
        for (int i = 0; i < TC_COUNT(g.targets); i++) end = list_results(end, &g.targets[i], next_rows, g.pitch);
        g.ahead = (tc_prefetch_queue){room, list_b(end, s, p, column, pair / TC_TILE_ROWS * SHARE_ROWS)};
        s->kernels->multiply_twice(&g);
    }
}

static void run_block(const void *args, const tc_cpu_task *task) {
    const strassen_job *job = args;
    const tc_cpu_gemm *q = &job->quarter;
    float *scratch = task->scratch;
    slice s = {job, task->kernels, tc_cpu_gemm_block(q, task->index), .a_sum = scratch + STRIP * BLOCK_DEPTH, scratch};
    for (const int64_t step = tc_even_part(q->depth, BLOCK_DEPTH, 1); s.first_k < q->depth; s.first_k += step) {
        s.depth = tc_min(step, q->depth - s.first_k);
        for (const product *p = products; p < products + TC_COUNT(products); p++) {
            for (int64_t column = 0; column < s.block.columns; column += STRIP) multiply_strip(&s, p, column);
        }
    }
    const tc_block both = {2 * s.block.first_row, 2 * s.block.rows, s.block.first_column, s.block.columns};
    for (int half = 0; half < 2; half++) tc_cpu_finish_block(task->kernels, &job->operands, &both, half * q->columns);
}

static bool accepts(const tc_node *node) {
    if (!tc_is_plain_matmul(node) || !tc_cpu_takes_gemm(node)) return false;
    const tc_gemm gemm = tc_gemm_of(node);
    const int64_t rows = tc_shape_count(&gemm.source->shape) / gemm.depth;
    return tc_gemm_is_packable(&gemm) && rows >= LEAST_ROWS && tc_min(gemm.depth, gemm.columns) >= LEAST_SIDE &&
           rows % 2 == 0 && gemm.depth % 2 == 0 && gemm.columns % COLUMN_UNIT == 0 &&
           tc_clamps_nothing(gemm.epilogue.clamp);
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    strassen_job *job = TC_CAPTURE_NEW(capture, strassen_job, 1);
    if (!job) return tc_out_of_memory(err);
    TC_TRY(tc_capture_gemm(capture, node, &job->operands, err));
    const tc_matrix weights = tc_weights_of(&job->operands.gemm, 0);
    TC_TRY(tc_pack_weights(cpu, capture, &weights, &job->packed, err));

    tc_cpu_gemm *q = &job->quarter;
    *q = tc_cpu_gemm_of(&job->operands);
    TC_TRY(tc_pack_bias(cpu, capture, job->operands.gemm.epilogue.bias, 0, q->columns, &q->bias, err));
    q->rows /= 2;
    q->columns /= 2;
    q->depth /= 2;
    q->task_columns = tc_even_part(q->columns, TASK_COLUMNS, STRIP);
    const int64_t column_tasks = tc_ceil_div(q->columns, q->task_columns), threads = tc_pool_size(cpu->pool);
    const int64_t tasks = tc_round_up(tc_ceil_div(q->rows, TASK_PAIRS) * column_tasks, threads);
    q->task_rows = tc_round_up(tc_ceil_div(q->rows, tc_ceil_div(tasks, column_tasks)), TC_TILE_ROWS);
    job->job = (tc_cpu_job){tc_ceil_div(q->rows, q->task_rows) * column_tasks,
                            (STRIP + q->task_rows + TC_TILE_ROWS) * BLOCK_DEPTH * sizeof(float), run_block};
    *program = tc_cpu_job_program(cpu, &job->job);
    program->flop = 2.0 * TC_COUNT(products) * (double)(q->rows * q->depth * q->columns);
    return TIERCEL_OK;
}

const tc_cpu_op_kernel tc_cpu_strassen = {{"strassen", tc_takes_nchw, accepts}, compile};
