/* Float32 sums, means, running sums, extremes and their places along one axis, at any strides. A task is some lines
 * along that axis. */
#include "devices/cpu/runs.h"

typedef struct {
    tc_cpu_job job;
    tc_iterator starts; /* over the first elements of the lines */
    const float *in;
    void *out;
    int64_t task_lines, length, in_step, out_step;
    tc_opcode code;
    bool exclusive, last_wins;
} lines_job;

static void sum_line(const lines_job *job, const float *in, float *out) {
    double sum = 0;
    if (job->code != TC_OP_CUM_SUM) {
        for (int64_t i = 0; i < job->length; i++) sum += in[i * job->in_step];
        *out = (float)(job->code == TC_OP_REDUCE_MEAN ? sum / (double)job->length : sum);
        return;
    }
    for (int64_t i = 0; i < job->length; i++) {
        const double before = sum;
        sum += in[i * job->in_step];
        out[i * job->out_step] = (float)(job->exclusive ? before : sum);
    }
}

static bool finds_extreme(tc_opcode code) { return code == TC_OP_REDUCE_MAX || code == TC_OP_REDUCE_MIN; }

/* The greatest of `sign` times each number, or NaN if there is one. */
static float extreme_of(const lines_job *job, const float *in, float sign) {
    enum { RUNS = 4 }; /* side by side, so that no comparison waits for the one before */
    float best[RUNS] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
    bool has_nan = false;
    for (int64_t first = 0; first < job->length; first += RUNS) {
        for (int k = 0; k < RUNS; k++) {
            const float x = sign * in[tc_min(first + k, job->length - 1) * job->in_step];
            best[k] = x > best[k] ? x : best[k];
            has_nan |= isnan(x);
        }
    }
    for (int k = 1; k < RUNS; k++) best[0] = best[k] > best[0] ? best[k] : best[0];
    return has_nan ? NAN : sign * best[0];
}

static int64_t place_of_greatest(const lines_job *job, const float *in) {
    const float greatest = extreme_of(job, in, 1);
    int64_t place = job->last_wins ? job->length - 1 : 0;
    while (in[place * job->in_step] != greatest && !isnan(in[place * job->in_step])) place += job->last_wins ? -1 : 1;
    return place;
}

static void reduce_line(const lines_job *job, const float *in, int64_t at) {
    if (job->code == TC_OP_ARG_MAX) {
        ((int64_t *)job->out)[at] = place_of_greatest(job, in);
    } else if (finds_extreme(job->code)) {
        ((float *)job->out)[at] = extreme_of(job, in, job->code == TC_OP_REDUCE_MAX ? 1 : -1);
    } else {
        sum_line(job, in, (float *)job->out + at);
    }
}

static void run_lines(const void *args, const tc_cpu_task *task) {
    const lines_job *job = args;
    for (tc_run run = tc_first_run(&job->starts, task->index, job->task_lines); run.count;
         tc_next_run(&job->starts, &run)) {
        for (int64_t i = 0; i < run.count; i++)
            reduce_line(job, job->in + run.offset[1] + i * run.step[1], run.offset[0] + i * run.step[0]);
    }
}

/* It is -1 unless the node works along exactly one axis. */
static int axis_of(const tc_node *node) {
    const tc_opcode code = node->op->code;
    if (code == TC_OP_CUM_SUM) return ((const tc_cum_sum_params *)node->params)->axis;
    if (code == TC_OP_ARG_MAX) return ((const tc_select_params *)node->params)->axis;
    if (code != TC_OP_REDUCE_SUM && code != TC_OP_REDUCE_MEAN && !finds_extreme(code)) return -1;
    const unsigned axes = ((const tc_reduce_params *)node->params)->axes;
    return __builtin_popcount(axes) == 1 ? __builtin_ctz(axes) : -1;
}

static bool accepts(const tc_node *node) {
    return axis_of(node) >= 0 && node->inputs[0]->dtype == TC_F32 && tc_shape_count(&node->inputs[0]->shape);
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    tc_view in, out;
    TC_TRY(tc_capture_operands(capture, node, 1, &in, &out, err));
    lines_job *job = TC_CAPTURE_NEW(capture, lines_job, 1);
    if (!job) return tc_out_of_memory(err);
    const int axis = axis_of(node);
    const int64_t length = in.shape.dim[axis];
    *job = (lines_job){
        .in = in.data,
        .out = out.data,
        .task_lines = tc_cpu_task_size(cpu, tc_shape_count(&in.shape) / length, tc_ceil_div(TC_TASK_ELEMENTS, length)),
        .length = length,
        .in_step = in.stride[axis],
        .out_step = out.stride[axis],
        .code = node->op->code};
    const tc_cum_sum_params *running = job->code == TC_OP_CUM_SUM ? node->params : NULL;
    job->exclusive = running && running->exclusive;
    job->last_wins = job->code == TC_OP_ARG_MAX && ((const tc_select_params *)node->params)->last_wins;
    if (running && running->reverse) {
        job->in += (length - 1) * job->in_step;
        job->out = (float *)job->out + (length - 1) * job->out_step;
        job->in_step = -job->in_step;
        job->out_step = -job->out_step;
    }
    for (int i = out.shape.rank; out.shape.rank < in.shape.rank && i > axis; i--) out.stride[i] = out.stride[i - 1];
    in.shape.dim[axis] = 1;
    out.shape = in.shape;
    job->starts = tc_iterator_of(&out, &in, 1);
    job->job = (tc_cpu_job){.tasks = tc_ceil_div(tc_shape_count(&in.shape), job->task_lines), .run = run_lines};
    *program = tc_cpu_job_program(cpu, &job->job);
    return TIERCEL_OK;
}

const tc_cpu_op_kernel tc_cpu_reduce = {{"reduce", tc_takes_any, accepts}, compile};
