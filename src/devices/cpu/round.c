/* A Convert that rounds, on any layout. */
#include "devices/cpu/runs.h"
#include "graph/convert.h"

typedef struct {
    tc_cpu_job job;
    tc_iterator iterator;
    int64_t task_size;
    tc_precision precision;
    const float *in;
    float *out;
} round_job;

static void run_part(const void *args, const tc_cpu_task *task) {
    const round_job *job = args;
    for (tc_run run = tc_first_run(&job->iterator, task->index, job->task_size); run.count;
         tc_next_run(&job->iterator, &run)) {
        tc_round_run(job->precision, job->in + run.offset[1], run.step[1], job->out + run.offset[0], run.step[0],
                     run.count);
    }
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    round_job *job = TC_CAPTURE_NEW(capture, round_job, 1);
    if (!job) return tc_out_of_memory(err);
    tc_view in, out;
    TC_TRY(tc_capture_operands(capture, node, 1, &in, &out, err));
    const tc_iterator iterator = tc_iterator_of(&out, &in, 1);
    *job = (round_job){{.run = run_part}, iterator, 0, tc_rounding_of(node), in.data, out.data};
    job->job.tasks = tc_iterator_tasks(cpu, &iterator, &job->task_size);
    *program = tc_cpu_job_program(cpu, &job->job);
    return TIERCEL_OK;
}

static bool accepts(const tc_node *node) { return tc_rounding_of(node) != TC_FP32; }

const tc_cpu_op_kernel tc_cpu_round = {{"round", tc_takes_any, accepts}, compile};
