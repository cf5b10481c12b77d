/* Nearest and bilinear Resize of channels-last maps. A task is one line of the output. */
#include "devices/cpu/program.h"
#include "graph/patterns.h"

typedef struct {
    tc_cpu_job job;
    tc_map in, out;
    tc_resize_tap *down, *across;
} resize_job;

static void run_line(const void *args, const tc_cpu_task *task) {
    const resize_job *job = args;
    const int64_t image = task->index / job->out.height, y = task->index % job->out.height;
    const tc_resize_tap down = job->down[y];
    for (int64_t x = 0; x < job->out.width; x++) {
        const tc_resize_tap across = job->across[x];
        const float *sources[4];
        float weights[4];
        int count = 0;
        for (int corner = 0; corner < 4; corner++) {
            const bool below = corner / 2, right = corner % 2;
            weights[count] = (below ? down.weight : 1 - down.weight) * (right ? across.weight : 1 - across.weight);
            if (weights[count] == 0) continue;
            sources[count++] =
                tc_map_pixel(&job->in, image, below ? down.high : down.low, right ? across.high : across.low);
        }
        task->kernels->blend(sources, weights, count, NULL, job->in.channels, tc_map_pixel(&job->out, image, y, x));
    }
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    resize_job *job = TC_CAPTURE_NEW(capture, resize_job, 1);
    if (!job) return tc_out_of_memory(err);
    TC_TRY(tc_capture_map(capture, node->inputs[0], &job->in, err));
    TC_TRY(tc_capture_map(capture, node->outputs[0], &job->out, err));
    job->down = TC_CAPTURE_NEW(capture, tc_resize_tap, job->out.height);
    job->across = TC_CAPTURE_NEW(capture, tc_resize_tap, job->out.width);
    if (!job->down || !job->across) return tc_out_of_memory(err);
    for (int64_t y = 0; y < job->out.height; y++) job->down[y] = tc_resize_tap_at(node, 2, y);
    for (int64_t x = 0; x < job->out.width; x++) job->across[x] = tc_resize_tap_at(node, 3, x);
    job->job = (tc_cpu_job){.tasks = job->out.images * job->out.height, .run = run_line};
    *program = tc_cpu_job_program(cpu, &job->job);
    return TIERCEL_OK;
}

static bool accepts(const tc_node *node) {
    return node->op->code == TC_OP_RESIZE && tc_is_float_map(node->inputs[0]) && tc_resizes_maps_only(node);
}

const tc_cpu_method tc_cpu_resize = {"resize", TC_WANTS_CHANNELS_LAST, accepts, compile};
