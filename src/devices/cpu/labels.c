/* Labels: each pixel's best channel. A task is one line. */
#include "devices/cpu/program.h"
#include "graph/maps.h"

typedef struct {
    tc_cpu_job job;
    tc_map scores;
    uint8_t *out;
    int64_t out_pitch;
    tc_bounds bounds;
} labels_job;

static void run_line(const void *args, const tc_cpu_task *task) {
    const labels_job job = *(const labels_job *)args; /* a copy that the stores cannot alias */
    for (int64_t x = 0; x < job.scores.width; x++) {
        const float *scores = tc_map_pixel(&job.scores, 0, task->index, x);
        tc_label best = TC_NO_LABEL;
        for (int c = 0; c < job.scores.channels; c++) best = tc_better_label(best, c, scores[c], job.bounds);
        job.out[(task->index * job.scores.width + x) * job.out_pitch] = best.index;
    }
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    tc_view in, out;
    TC_TRY(tc_capture_operands(capture, node, 1, &in, &out, err));
    labels_job *job = TC_CAPTURE_NEW(capture, labels_job, 1);
    if (!job) return tc_out_of_memory(err);
    const tc_map scores = tc_map_of(&in);
    *job = (labels_job){{.tasks = scores.images * scores.height, .run = run_line},
                        scores,
                        out.data,
                        tc_view_pitch(&out),
                        *(const tc_bounds *)node->params};
    *program = tc_cpu_job_program(cpu, &job->job);
    return TIERCEL_OK;
}

const tc_cpu_method tc_cpu_labels = {"labels", TC_WANTS_CHANNELS_LAST, tc_is_labels, compile};
