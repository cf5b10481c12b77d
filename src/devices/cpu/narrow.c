/* Narrow, on any layout. */
#include "graph/narrow.h"
#include "devices/cpu/runs.h"

typedef struct {
    tc_cpu_job job;
    tc_walk walk;
    tc_precision precision;
    const float *in;
    float *out;
} narrow_job;

static void run_part(const void *args, const tc_cpu_task *task) {
    const narrow_job *job = args;
    for (tc_run run = tc_first_run(&job->walk, task->index); run.count; tc_next_run(&job->walk, &run)) {
        tc_narrow_run(job->precision, job->in + run.offset[1], run.step[1], job->out + run.offset[0], run.step[0],
                      run.count);
    }
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    narrow_job *job = TC_CAPTURE_NEW(capture, narrow_job, 1);
    if (!job) return tc_out_of_memory(err);
    tc_view in, out;
    TC_TRY(tc_capture_operands(capture, node, 1, &in, &out, err));
    const tc_walk walk = tc_walk_of(&out, &in, 1);
    const tc_narrow_params *params = node->params;
    *job = (narrow_job){{.tasks = tc_walk_tasks(&walk), .run = run_part}, walk, params->precision, in.data, out.data};
    *program = tc_cpu_job_program(cpu, &job->job);
    return TIERCEL_OK;
}

static bool accepts(const tc_node *node) { return node->op->code == TC_OP_NARROW; }

const tc_cpu_method tc_cpu_narrow = {"narrow", TC_WANTS_ANY, accepts, compile};
