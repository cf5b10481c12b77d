/* RowChain. A task takes some rows through all the steps, so that what lies between them stays in cache. */
#include <string.h>

#include "devices/cpu/gemm.h"
#include "graph/row_chain.h"

enum { MOST_ROWS = 8 * TC_TILE_ROWS };

/* A step reads or writes these outside the workspace. */
typedef struct {
    const float *data, *bias;
    float *out;
    tc_chain_params operation;
} step_operands;

typedef struct {
    tc_cpu_job job;
    const tc_row_chain_params *p;
    step_operands *operands;
    int64_t task_rows;
} row_job;

static void copy_columns(const tc_row_step *step, const float *from, int64_t rows, float *to) {
    const tc_column_map map = step->columns;
    for (int64_t r = 0; r < rows; r++, from += step->from_width) {
        for (const float *end = to + step->width; to < end;) {
            if (map.repeat == 1 && map.step == 1) {
                to = mempcpy(to, from + map.start, map.period * sizeof *to);
                continue;
            }
            for (int32_t i = 0; i < map.period; i++) {
                for (int32_t k = 0; k < map.repeat; k++) *to++ = from[map.start + i * map.step];
            }
        }
    }
}

static void linear(const tc_cpu_microkernels *kernels, const tc_row_step *step, const step_operands *own,
                   const float *from, int64_t rows, float *to) {
    const int64_t depth = step->from_width;
    for (int64_t first = 0; first < rows; first += TC_TILE_ROWS) {
        const float *pointers[TC_TILE_ROWS];
        const int64_t count = tc_min(TC_TILE_ROWS, rows - first);
        tc_point_at_rows(from + first * depth, depth, count, pointers);
        kernels->multiply(&(tc_tile){pointers, .taps = 1, .depth = depth, .b = own->data, .b_rows = depth,
                                     .bias = own->bias, .out = to + first * step->width, .out_pitch = step->width,
                                     .rows = count, .columns = step->width});
    }
}

/* Each result's rows lie together in the task's workspace. */
static void run_rows(const void *args, const tc_cpu_task *task) {
    const row_job *job = args;
    const int64_t first = task->index * job->task_rows, rows = tc_min(job->task_rows, job->p->rows - first);
    float *workspace = task->scratch;
    for (int i = 0; i < job->p->count; i++) {
        const tc_row_step *step = &job->p->steps[i];
        const step_operands *own = &job->operands[i];
        const int64_t width = step->width;
        float *from = workspace + step->from * rows, *to = workspace + step->to * rows;
        switch (step->kind) {
        case TC_ROW_LOAD: copy_columns(step, own->data + first * step->from_width, rows, to); break;
        case TC_ROW_COPY: copy_columns(step, from, rows, to); break;
        case TC_ROW_ELEMENTWISE:
            task->kernels->chain(&(tc_chain_run){
                &own->operation, {from, workspace + step->other * rows}, to, {1, 1}, 1, rows * width, 1});
            break;
        case TC_ROW_LINEAR: linear(task->kernels, step, own, from, rows, to); break;
        case TC_ROW_NORM:
            for (int64_t at = 0; at < rows * width; at += width) {
                task->kernels->standardize(&(tc_norm_group){from + at,
                                                            own->data,
                                                            own->bias,
                                                            to + at,
                                                            1,
                                                            width,
                                                            width,
                                                            width,
                                                            step->epsilon,
                                                            {-INFINITY, INFINITY}});
            }
            break;
        case TC_ROW_STORE: memcpy(own->out + first * width, from, rows * width * sizeof *from); break;
        }
    }
}

static tc_status find_operands(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, const tc_row_step *step,
                               step_operands *own, tc_error *err) {
    own->operation = (tc_chain_params){1, {step->operation}};
    if (step->kind == TC_ROW_COPY || step->kind == TC_ROW_ELEMENTWISE) return TIERCEL_OK;
    const tc_value *value = (step->kind == TC_ROW_STORE ? node->outputs : node->inputs)[step->port];
    if (step->kind == TC_ROW_LINEAR || step->kind == TC_ROW_NORM) {
        const tc_value *bias = step->bias == TC_ROW_NO_BIAS ? NULL : node->inputs[step->bias];
        TC_TRY(tc_pack_bias(cpu, capture, bias, 0, step->width, &own->bias, err));
    }
    if (step->kind == TC_ROW_LINEAR) {
        const tc_matrix weights = {value->constant,  1, step->from_width, step->width, step->depth_step,
                                   step->column_step};
        return tc_pack_weights(cpu, capture, &weights, &own->data, err);
    }
    tc_view view;
    TC_TRY(tc_capture_view(capture, value, &view, err));
    own->data = own->out = view.data;
    return TIERCEL_OK;
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    const tc_row_chain_params *p = node->params;
    row_job *job = TC_CAPTURE_NEW(capture, row_job, 1);
    step_operands *operands = TC_CAPTURE_NEW(capture, step_operands, p->count);
    if (!job || !operands) return tc_out_of_memory(err);
    for (int i = 0; i < p->count; i++) TC_TRY(find_operands(cpu, capture, node, &p->steps[i], &operands[i], err));
    const int64_t shared_out = tc_ceil_div(p->rows, 2 * (int64_t)tc_pool_size(cpu->pool));
    const int64_t task_rows = tc_even_part(p->rows, tc_min(shared_out, MOST_ROWS), TC_TILE_ROWS);
    *job = (row_job){{tc_ceil_div(p->rows, task_rows), task_rows * sizeof(float[TC_ROW_WORKSPACE]), run_rows},
                     p,
                     operands,
                     task_rows};
    *program = tc_cpu_job_program(cpu, &job->job);
    return TIERCEL_OK;
}

const tc_cpu_op_kernel tc_cpu_row_chain = {{"row_chain", tc_takes_nchw, tc_is_row_chain}, compile};
