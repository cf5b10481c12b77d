/* Attention. A task takes some queries of one head through the keys, a block at a time, so that only six rows of one
 * block's scores ever exist. Heads are split, and rotary positions applied, as the operands are packed for the
 * microkernel. */
#include <string.h>

#include "devices/cpu/gemm.h"

/* A block's keys and values stay in the second-level cache, and packing them is little beside so many queries. */
enum { BLOCK_KEYS = 640, MOST_QUERIES = 432 * TC_TILE_ROWS, FEWEST_QUERIES = 8 * TC_TILE_ROWS, TASKS_PER_THREAD = 4 };

enum { AHEAD = 4 }; /* tokens, for prefetching */

/* These are the parts of a thread's scratch memory. Keys and values are gathered as rows, and packed from there. */
enum { QUERIES, SUMS, ROWS, KEY_ROWS, KEYS, VALUE_ROWS, VALUES, SCORES, PARTS };

typedef struct {
    tc_cpu_job job;
    tc_attention_params p;
    const float *in[TC_ATTENTION_INPUTS];
    float *out;
    int64_t pitch[TC_ATTENTION_VALUES + 1], bias_step[4];
    int64_t task_queries, block_keys;
    size_t offsets[PARTS];
} attention_job;

/* This says where a task is. */
typedef struct {
    const attention_job *job;
    const tc_cpu_microkernels *kernels;
    int64_t image, head, first_query, queries, first_key, keys;
    float *part[PARTS];
} position;

/* Writes a head's channels of one query or key, rotated and scaled. */
static void take_token(const position *at, int operand, int64_t token, float scale, float *out) {
    const tc_attention_params *p = &at->job->p;
    const int64_t tokens = operand == TC_ATTENTION_QUERIES ? p->queries : p->keys;
    const int64_t pitch = at->job->pitch[operand];
    const float *x = at->job->in[operand] + (at->image * tokens + token) * pitch + at->head * p->depth;
    if (token + AHEAD < tokens) tc_prefetch(x + AHEAD * pitch, p->depth);
    const float *turns = at->job->in[TC_ATTENTION_TURNS];
    if (turns) {
        at->kernels->rotate(x, turns + token * p->depth, scale, p->depth, out);
    } else {
        at->kernels->blend(&x, &scale, 1, NULL, p->depth, out);
    }
}

static void pack_block(const position *at) {
    const tc_attention_params *p = &at->job->p;
    const int64_t panel = at->kernels->panel_width, pitch = at->job->pitch[TC_ATTENTION_VALUES];
    const float *values =
        at->job->in[TC_ATTENTION_VALUES] + (at->image * p->keys + at->first_key) * pitch + at->head * p->value_depth;
    for (int64_t first = 0; first < at->keys; first += panel) {
        const tc_matrix keys = {at->part[KEY_ROWS], 1, p->depth, tc_min(panel, at->keys - first), 1, p->depth};
        for (int64_t i = 0; i < keys.columns; i++) {
            take_token(at, TC_ATTENTION_KEYS, at->first_key + first + i, 1, at->part[KEY_ROWS] + i * p->depth);
            if (first + i + AHEAD < at->keys) tc_prefetch(values + (first + i + AHEAD) * pitch, p->value_depth);
            memcpy(at->part[VALUE_ROWS] + (first + i) * p->value_depth, values + (first + i) * pitch,
                   p->value_depth * sizeof(float));
        }
        tc_pack_columns(at->kernels, &keys, 0, keys.columns, at->part[KEYS] + first * p->depth);
    }
    const tc_matrix matrix = {at->part[VALUE_ROWS], 1, at->keys, p->value_depth, p->value_depth, 1};
    tc_pack_columns(at->kernels, &matrix, 0, matrix.columns, at->part[VALUES]);
}

static void add_grid_bias(const position *at, int64_t query, float *scores) {
    const tc_attention_params *p = &at->job->p;
    const int64_t line = (at->image * p->heads + at->head) * p->queries + query;
    const float *of_row = at->job->in[TC_ATTENTION_ROW_BIAS] + (line * p->keys + at->first_key) / p->columns;
    const float *of_column = at->job->in[TC_ATTENTION_COLUMN_BIAS] + line * p->columns;
    for (int64_t key = 0, x = at->first_key % p->columns; key < at->keys; x = 0, of_row++) {
        for (; x < p->columns && key < at->keys; x++, key++) scores[key] += *of_row + of_column[x];
    }
}

static void add_biases(const position *at, int64_t query, float *scores) {
    const attention_job *job = at->job;
    if (job->in[TC_ATTENTION_BIAS]) {
        const int64_t *step = job->bias_step;
        const float *bias = job->in[TC_ATTENTION_BIAS] + at->image * step[0] + at->head * step[1] + query * step[2];
        bias += at->first_key * step[3];
        if (step[3] == 1) {
            at->kernels->blend(&bias, &(float){1}, 1, scores, at->keys, scores);
        } else {
            for (int64_t key = 0; key < at->keys; key++) scores[key] += bias[key * step[3]];
        }
    }
    if (job->in[TC_ATTENTION_ROW_BIAS]) add_grid_bias(at, query, scores);
    for (int64_t key = tc_max(query + 1 - at->first_key, 0); job->p.causal && key < at->keys; key++)
        scores[key] = -INFINITY;
}

/* out = residual + a b, where all but the packed `b` are dense. */
static void multiply(const position *at, const float *a, int64_t rows, int64_t depth, const float *b, int64_t columns,
                     const float *residual, float *out) {
    const float *pointers[TC_TILE_ROWS];
    tc_point_at_rows(a, depth, rows, pointers);
    at->kernels->multiply(&(tc_tile){pointers, .taps = 1, .depth = depth, .b = b, .b_rows = depth, .residual = residual,
                                     .out = out, .residual_pitch = columns, .out_pitch = columns, .rows = rows,
                                     .columns = columns});
}

static void attend_to_block(const position *at) {
    const int64_t depth = at->job->p.depth, width = at->job->p.value_depth;
    for (int64_t first = 0; first < at->queries; first += TC_TILE_ROWS) {
        const int64_t rows = tc_min(TC_TILE_ROWS, at->queries - first);
        float *scores = at->part[SCORES], *sums = at->part[SUMS] + first * width;
        multiply(at, at->part[QUERIES] + first * depth, rows, depth, at->part[KEYS], at->keys, NULL, scores);
        for (int64_t r = 0; r < rows; r++) {
            add_biases(at, at->first_query + first + r, scores + r * at->keys);
            at->kernels->weigh(scores + r * at->keys, at->keys, (tc_attention_row *)at->part[ROWS] + first + r,
                               sums + r * width, width);
        }
        multiply(at, scores, rows, at->keys, at->part[VALUES], width, sums, sums);
    }
}

static void run_queries(const void *args, const tc_cpu_task *task) {
    const attention_job *job = args;
    const tc_attention_params *p = &job->p;
    const int64_t head_tasks = tc_ceil_div(p->queries, job->task_queries), matrix = task->index / head_tasks;
    position at = {job, task->kernels, matrix / p->heads, matrix % p->heads,
                   task->index % head_tasks * job->task_queries};
    at.queries = tc_min(job->task_queries, p->queries - at.first_query);
    for (int i = 0; i < PARTS; i++) at.part[i] = (float *)((char *)task->scratch + job->offsets[i]);

    tc_attention_row *rows = (tc_attention_row *)at.part[ROWS];
    memset(at.part[SUMS], 0, at.queries * p->value_depth * sizeof(float));
    for (int64_t i = 0; i < at.queries; i++) {
        rows[i] = (tc_attention_row){-INFINITY, 0};
        take_token(&at, TC_ATTENTION_QUERIES, at.first_query + i, p->scale, at.part[QUERIES] + i * p->depth);
    }
    for (; at.first_key < p->keys; at.first_key += job->block_keys) {
        at.keys = tc_min(job->block_keys, p->keys - at.first_key);
        pack_block(&at);
        attend_to_block(&at);
    }
    for (int64_t i = 0; i < at.queries; i++) {
        const float *sums = at.part[SUMS] + i * p->value_depth, share = 1 / rows[i].total;
        const int64_t token = at.image * p->queries + at.first_query + i;
        const int sources = !p->guarded || rows[i].total > 0;
        at.kernels->blend(&sums, &share, sources, NULL, p->value_depth,
                          job->out + (token * p->heads + at.head) * p->value_depth);
    }
}

static size_t lay_out_scratch(const tc_cpu_microkernels *kernels, attention_job *job) {
    const tc_attention_params *p = &job->p;
    const int64_t floats[PARTS] = {
        [QUERIES] = job->task_queries * p->depth,
        [SUMS] = job->task_queries * p->value_depth,
        [ROWS] = job->task_queries * sizeof(tc_attention_row) / sizeof(float),
        [KEY_ROWS] = kernels->panel_width * p->depth,
        [VALUE_ROWS] = job->block_keys * p->value_depth,
        [KEYS] = job->block_keys * p->depth,
        [VALUES] = job->block_keys * tc_round_up(p->value_depth, kernels->lanes),
        [SCORES] = job->block_keys * TC_TILE_ROWS,
    };
    size_t bytes = 0;
    for (int i = 0; i < PARTS; bytes += tc_round_up(floats[i++] * sizeof(float), TC_ALIGNMENT)) job->offsets[i] = bytes;
    return bytes;
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    attention_job *job = TC_CAPTURE_NEW(capture, attention_job, 1);
    if (!job) return tc_out_of_memory(err);
    tc_view in[TC_ATTENTION_INPUTS], out;
    TC_TRY(tc_capture_attention(capture, node, in, &out, err));
    for (int i = 0; i < TC_COUNT(job->pitch); i++) job->pitch[i] = in[i].stride[1];
    for (int i = 0; i < TC_ATTENTION_INPUTS; i++) job->in[i] = in[i].data;
    job->out = out.data;
    job->p = *(const tc_attention_params *)node->params;
    memcpy(job->bias_step, in[TC_ATTENTION_BIAS].stride, sizeof job->bias_step);

    const int64_t matrices = job->p.batch * job->p.heads;
    const int64_t shared_out = job->p.queries * matrices / TASKS_PER_THREAD / tc_pool_size(cpu->pool);
    job->task_queries =
        tc_even_part(job->p.queries, tc_min(tc_max(shared_out, FEWEST_QUERIES), MOST_QUERIES), TC_TILE_ROWS);
    job->block_keys = tc_even_part(job->p.keys, BLOCK_KEYS, cpu->kernels->panel_width);
    job->job = (tc_cpu_job){matrices * tc_ceil_div(job->p.queries, job->task_queries),
                            lay_out_scratch(cpu->kernels, job), run_queries};
    *program = tc_cpu_job_program(cpu, &job->job);
    return TIERCEL_OK;
}

const tc_cpu_op_kernel tc_cpu_attention = {{"attention", tc_takes_nchw, tc_is_attention}, compile};
