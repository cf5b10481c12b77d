/* LayerNormalization of rows, and GroupNormalization of maps. */
#include "devices/cpu/gemm.h"

enum { INPUT, SCALE, BIAS };
/* A row counts as an image of one pixel and one group. */
typedef struct {
    tc_cpu_job job;
    tc_norm_group first;
    int64_t groups, all_groups, task_groups; /* in an image, in all, and in a task */
} norm_job;

static void run_groups(const void *args, const tc_cpu_task *task) {
    const norm_job *job = args;
    const int64_t first = task->index * job->task_groups, end = tc_min(first + job->task_groups, job->all_groups);
    for (int64_t i = first; i < end; i++) {
        tc_norm_group group = job->first;
        const int64_t line = i / job->groups * group.lines, channel = i % job->groups * group.count;
        group.in += line * group.in_pitch + channel;
        group.out += line * group.out_pitch + channel;
        group.scale += channel;
        group.bias += channel;
        task->kernels->standardize(&group);
    }
}

static tc_nhwc rows_of(const tc_view *view) {
    const int64_t size = view->shape.dim[view->shape.rank - 1];
    return (tc_nhwc){view->data, tc_shape_count(&view->shape) / size, size, 1, 1, size};
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    norm_job *job = TC_CAPTURE_NEW(capture, norm_job, 1);
    if (!job) return tc_out_of_memory(err);
    tc_view in[BIAS + 1], out;
    TC_TRY(tc_capture_operands(capture, node, TC_COUNT(in), in, &out, err));
    tc_nhwc (*const as_map)(const tc_view *) = tc_is_row_norm(node) ? rows_of : tc_nhwc_of;
    const tc_nhwc from = as_map(&in[INPUT]), to = as_map(&out);
    const float *bias = in[BIAS].data;
    if (!bias) TC_TRY(tc_pack_bias(cpu, capture, NULL, 0, from.channels, &bias, err));

    const tc_norm_params *p = node->params;
    job->first = (tc_norm_group){
        from.data,  in[SCALE].data, bias,       to.data, from.height * from.width, from.channels / p->groups,
        from.pitch, to.pitch,       p->epsilon, p->clamp};
    job->groups = p->groups;
    job->all_groups = from.images * p->groups;
    job->task_groups =
        tc_cpu_task_size(cpu, job->all_groups, tc_ceil_div(TC_TASK_ELEMENTS, job->first.lines * job->first.count));
    job->job = (tc_cpu_job){.tasks = tc_ceil_div(job->all_groups, job->task_groups), .run = run_groups};
    *program = tc_cpu_job_program(cpu, &job->job);
    return TIERCEL_OK;
}

const tc_cpu_op_kernel tc_cpu_layer_norm = {{"layer_norm", tc_takes_nchw, tc_is_row_norm}, compile};
const tc_cpu_op_kernel tc_cpu_group_norm = {{"group_norm", tc_takes_nhwc, tc_is_spatial_group_norm}, compile};
