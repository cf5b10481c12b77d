#include "devices/cpu/program.h"

typedef struct {
    const tc_cpu *cpu;
    const tc_cpu_job *job;
    char *scratch;
} job_launch;

static size_t scratch_stride(const tc_cpu_job *job) { return tc_round_up(job->scratch_bytes, TC_ALIGNMENT); }

static void run_task(const void *context, int64_t index, int thread) {
    const job_launch *launch = context;
    const tc_cpu_job *job = launch->job;
    void *scratch = launch->scratch ? launch->scratch + thread * scratch_stride(job) : NULL;
    job->run(job, &(tc_cpu_task){launch->cpu->kernels, index, scratch});
}

static tc_status launch_job(tc_device *device, const void *args, void *scratch, tc_error *err) {
    const tc_cpu *cpu = (const tc_cpu *)device;
    const tc_cpu_job *job = args;
    if (job->prepare) TC_TRY(job->prepare(job, err));
    tc_pool_run(cpu->pool, job->tasks, run_task, &(job_launch){cpu, job, scratch});
    return TIERCEL_OK;
}

tc_program tc_cpu_job_program(const tc_cpu *cpu, const tc_cpu_job *job) {
    return (tc_program){
        .launch = launch_job, .args = job, .scratch_bytes = scratch_stride(job) * tc_pool_size(cpu->pool)};
}

void tc_cpu_job_run(const tc_cpu *cpu, const tc_cpu_job *job) {
    tc_pool_run(cpu->pool, job->tasks, run_task, &(job_launch){cpu, job, NULL});
}

int64_t tc_cpu_task_size(const tc_cpu *cpu, int64_t items, int64_t most) {
    const int64_t tasks = tc_round_up(tc_max(tc_ceil_div(items, most), 1), tc_pool_size(cpu->pool));
    return tc_max(tc_ceil_div(items, tasks), tc_ceil_div(most, 8));
}
