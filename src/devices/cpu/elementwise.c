/* Element-wise float32 operators, with broadcasting, on any layouts. */
#include "devices/cpu/runs.h"

typedef struct {
    tc_cpu_job job;
    tc_walk walk;
    tc_map_run whole;
} map_job;

static bool choose_operator(const tc_node *node, tc_map_run *run) {
    switch (node->op->code) {
    case TC_OP_ADD: run->op = TC_MAP_ADD; break;
    case TC_OP_SUB: run->op = TC_MAP_SUB; break;
    case TC_OP_MUL: run->op = TC_MAP_MUL; break;
    case TC_OP_DIV: run->op = TC_MAP_DIV; break;
    case TC_OP_SIGMOID: run->op = TC_MAP_SIGMOID; break;
    default: run->op = TC_MAP_CLAMP; return tc_node_bounds(node, &run->bounds);
    }
    return node->outputs[0]->dtype == TC_F32;
}

static void run_part(const void *args, const tc_cpu_task *task) {
    const map_job *job = args;
    for (tc_run run = tc_first_run(&job->walk, task->index); run.count; tc_next_run(&job->walk, &run)) {
        tc_map_run part = job->whole;
        part.out += run.offset[0];
        part.a += run.offset[1];
        if (part.b) part.b += run.offset[2];
        part.out_step = run.step[0];
        part.a_step = run.step[1];
        part.b_step = run.step[2];
        part.count = run.count;
        task->kernels->map(&part);
    }
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    map_job *job = TC_CAPTURE_NEW(capture, map_job, 1);
    if (!job) return tc_out_of_memory(err);
    choose_operator(node, &job->whole);
    tc_view in[2] = {0}, out;
    TC_TRY(tc_capture_operands(capture, node, node->op->min_inputs, in, &out, err));
    job->walk = tc_walk_of(&out, in, node->op->min_inputs);
    job->whole.a = in[0].data;
    job->whole.b = in[1].data;
    job->whole.out = out.data;
    job->job = (tc_cpu_job){.tasks = tc_walk_tasks(&job->walk), .run = run_part};
    *program = tc_cpu_job_program(cpu, &job->job);
    return TIERCEL_OK;
}

static bool accepts(const tc_node *node) { return choose_operator(node, &(tc_map_run){0}); }

const tc_cpu_method tc_cpu_elementwise = {"elementwise", TC_WANTS_ANY, accepts, compile};
