/* Maximum and average pools of NHWC maps. A task is one line of the output, or some of its channels. */
#include "devices/cpu/program.h"

enum { BATCH = 32 }; /* pixels handed to a kernel at once */
enum { LEAST_CHANNELS = 64, TASKS_PER_THREAD = 2 };

typedef struct {
    tc_cpu_job job;
    tc_nhwc in, out;
    tc_pool_params params;
    bool averages;
    int64_t task_channels;
} pool_job;

static void pool_pixel(const pool_job *job, const tc_cpu_microkernels *kernels, const tc_nhwc *in, tc_window_span down,
                       tc_window_span across, float *out) {
    const int64_t *gap = job->params.window.dilation, taps = down.count * across.count;
    const float share = 1 / (float)(job->params.count_padding ? down.padded * across.padded : taps);
    const float *sources[BATCH + 1];
    float weights[BATCH + 1];
    int count = 0;
    for (int64_t y = 0, left = taps; y < down.count; y++) {
        for (int64_t x = 0; x < across.count; x++) {
            weights[count] = share;
            sources[count++] = tc_nhwc_pixel(in, 0, down.first + y * gap[0], across.first + x * gap[1]);
            if (--left && count < BATCH) continue;
            /* The result so far comes last, so that a large sum is rounded only once for each batch. */
            sources[count] = out;
            weights[count] = 1;
            count += taps - left > BATCH;
            if (job->params.of_magnitudes) {
                kernels->blend_magnitudes(sources, weights, count, in->channels, out);
            } else if (job->averages) {
                kernels->blend(sources, weights, count, NULL, in->channels, out);
            } else {
                kernels->maximum(sources, count, in->channels, out);
            }
            count = 0;
        }
    }
}

static void run_line(const void *args, const tc_cpu_task *task) {
    const pool_job *job = args;
    const int64_t lines = job->out.images * job->out.height, line = task->index % lines;
    const int64_t channel = task->index / lines * job->task_channels;
    const tc_window_span down = tc_window_span_at(&job->params, 0, line % job->out.height, job->in.height);
    tc_nhwc in = job->in;
    in.data = tc_nhwc_pixel(&in, line / job->out.height, 0, 0) + channel;
    in.channels = tc_min(job->task_channels, in.channels - channel);
    for (int64_t x = 0; x < job->out.width; x++) {
        pool_pixel(job, task->kernels, &in, down, tc_window_span_at(&job->params, 1, x, in.width),
                   tc_nhwc_pixel(&job->out, 0, line, x) + channel);
    }
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    pool_job *job = TC_CAPTURE_NEW(capture, pool_job, 1);
    if (!job) return tc_out_of_memory(err);
    TC_TRY(tc_capture_nhwc(capture, node->inputs[0], &job->in, err));
    TC_TRY(tc_capture_nhwc(capture, node->outputs[0], &job->out, err));
    job->params = tc_pool_params_of(node);
    job->averages = node->op->code != TC_OP_MAX_POOL;
    const int64_t lines = job->out.images * job->out.height,
                  parts = tc_ceil_div(TASKS_PER_THREAD * tc_pool_size(cpu->pool), lines);
    job->task_channels = tc_round_up(tc_ceil_div(job->in.channels, parts), LEAST_CHANNELS);
    job->job = (tc_cpu_job){.tasks = lines * tc_ceil_div(job->in.channels, job->task_channels), .run = run_line};
    *program = tc_cpu_job_program(cpu, &job->job);
    return TIERCEL_OK;
}

const tc_cpu_op_kernel tc_cpu_pool = {{"pool", tc_takes_nhwc, tc_is_spatial_pool}, compile};
