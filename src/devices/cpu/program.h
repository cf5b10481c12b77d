/* Shared by the files that turn nodes into CPU programs. */
#pragma once

#include "base/numbers.h"
#include "devices/cpu/bf16_kernels.h"
#include "devices/cpu/kernels.h"
#include "engine/capture.h"
#include "graph/patterns.h"

typedef struct {
    tc_device base;
    tc_pool *pool;
    const tc_cpu_microkernels *kernels;
    const tc_bf16_kernels *bf16; /* optional */
} tc_cpu;

/* Returns NULL if the node is to be computed in float32. */
static inline const tc_bf16_kernels *tc_bf16_kernels_for(const tc_cpu *cpu, const tc_node *node) {
    return node->precision == TC_BFLOAT16 ? cpu->bf16 : NULL;
}

typedef struct {
    tc_op_kernel base;
    tc_status (*compile)(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err);
} tc_cpu_op_kernel;

/* The kernels, in order of preference. The last accepts every node; NULL follows it. */
extern const tc_op_kernel *const tc_cpu_op_kernels[];
extern const tc_cpu_op_kernel tc_cpu_winograd;

/* What a task is told. */
typedef struct {
    const tc_cpu_microkernels *kernels;
    int64_t index;
    void *scratch; /* this thread's own */
} tc_cpu_task;

/* Most programs are one job: a number of independent tasks. Their arguments start with this struct. */
typedef struct {
    int64_t tasks;
    size_t scratch_bytes; /* for each thread */
    void (*run)(const void *args, const tc_cpu_task *task);
    tc_status (*prepare)(const void *args, tc_error *err); /* optional; runs first, alone, and may refuse the data */
} tc_cpu_job;

/* `job` must live as long as the program. */
tc_program tc_cpu_job_program(const tc_cpu *cpu, const tc_cpu_job *job);

/* Runs a job that needs no scratch memory at once: for work done at load. */
void tc_cpu_job_run(const tc_cpu *cpu, const tc_cpu_job *job);

static inline float *tc_nhwc_pixel(const tc_nhwc *map, int64_t image, int64_t y, int64_t x) {
    return map->data + ((image * map->height + y) * map->width + x) * map->pitch;
}

static inline bool tc_nhwc_holds(const tc_nhwc *map, int64_t y, int64_t x) {
    return y >= 0 && y < map->height && x >= 0 && x < map->width;
}

enum { TC_TASK_ELEMENTS = 16 << 10 }; /* in a task that passes over them once or twice */

/* The size of equal tasks of up to `most` items. All threads get as many, so that each stays with the part of a tensor
 * that is in its cache. What is under an eighth of a task for each is not worth sharing out. */
int64_t tc_cpu_task_size(const tc_cpu *cpu, int64_t items, int64_t most);
