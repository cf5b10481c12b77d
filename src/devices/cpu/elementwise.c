/* Element-wise float32 operators and their chains, with broadcasting, on any layouts. */
#include "devices/cpu/runs.h"
#include "graph/chain.h"

typedef struct {
    tc_cpu_job job;
    tc_iterator iterator;
    int64_t task_size;
    tc_chain_params params;
    const float *in[TC_CHAIN_INPUTS];
    float *out;
} chain_job;

static int64_t pitch_of(const tc_iterator *iterator, int operand) {
    return iterator->rank > 1 ? iterator->step[operand][iterator->rank - 2] : 0;
}

static void run_part(const void *args, const tc_cpu_task *task) {
    const chain_job *job = args;
    for (tc_run run = tc_first_run(&job->iterator, task->index, job->task_size); run.count;
         tc_next_run(&job->iterator, &run)) {
        tc_chain_run part = {&job->params,
                             .out = job->out + run.offset[0],
                             .out_step = run.step[0],
                             run.count,
                             .lines = tc_take_lines(&job->iterator, &run),
                             .out_pitch = pitch_of(&job->iterator, 0)};
        for (int k = 1; k < job->iterator.operands; k++) {
            part.in[k - 1] = job->in[k - 1] + run.offset[k];
            part.in_step[k - 1] = run.step[k];
            part.in_pitch[k - 1] = pitch_of(&job->iterator, k);
        }
        task->kernels->chain(&part);
    }
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    chain_job *job = TC_CAPTURE_NEW(capture, chain_job, 1);
    if (!job) return tc_out_of_memory(err);
    tc_chain chain;
    tc_chain_of(node, &chain);
    tc_view in[TC_CHAIN_INPUTS], out;
    for (int i = 0; i < chain.input_count; i++) {
        TC_TRY(tc_capture_view(capture, chain.inputs[i], &in[i], err));
        job->in[i] = in[i].data;
    }
    TC_TRY(tc_capture_view(capture, node->outputs[0], &out, err));
    job->iterator = tc_iterator_of(&out, in, chain.input_count);
    job->params = chain.params;
    job->out = out.data;
    job->job = (tc_cpu_job){.tasks = tc_iterator_tasks(cpu, &job->iterator, &job->task_size), .run = run_part};
    *program = tc_cpu_job_program(cpu, &job->job);
    return TIERCEL_OK;
}

const tc_cpu_op_kernel tc_cpu_elementwise = {{"elementwise", tc_takes_any, tc_is_chain}, compile};
