/* Softmax over elements that lie side by side: a map's channels, or a tensor's last axes. */
#include "devices/cpu/program.h"

typedef struct {
    tc_cpu_job job;
    const float *in;
    float *out;
    int64_t rows, length, in_pitch, out_pitch, task_rows;
} softmax_job;

static void run_rows(const void *args, const tc_cpu_task *task) {
    const softmax_job *job = args;
    for (int64_t row = task->index * job->task_rows, end = tc_min(row + job->task_rows, job->rows); row < end; row++) {
        task->kernels->softmax(job->in + row * job->in_pitch, job->length, job->out + row * job->out_pitch);
    }
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    softmax_job *job = TC_CAPTURE_NEW(capture, softmax_job, 1);
    if (!job) return tc_out_of_memory(err);
    tc_view in, out;
    TC_TRY(tc_capture_operands(capture, node, 1, &in, &out, err));
    const tc_softmax_params *params = node->params;
    const int64_t length = tc_shape_product(&in.shape, params->first_axis, params->end_axis);
    *job = (softmax_job){
        .in = in.data,
        .out = out.data,
        .rows = tc_shape_count(&in.shape) / length,
        .length = length,
        .in_pitch = tc_is_channel_softmax(node) ? tc_view_pitch(&in) : length,
        .out_pitch = tc_is_channel_softmax(node) ? tc_view_pitch(&out) : length,
        .task_rows = tc_cpu_task_size(cpu, tc_shape_count(&in.shape) / length, tc_ceil_div(TC_TASK_ELEMENTS, length)),
    };
    job->job = (tc_cpu_job){.tasks = tc_ceil_div(job->rows, job->task_rows), .run = run_rows};
    *program = tc_cpu_job_program(cpu, &job->job);
    return TIERCEL_OK;
}

const tc_cpu_op_kernel tc_cpu_channel_softmax = {{"channel_softmax", tc_takes_nhwc, tc_is_channel_softmax}, compile};
const tc_cpu_op_kernel tc_cpu_row_softmax = {{"row_softmax", tc_takes_nchw, tc_is_row_softmax}, compile};
