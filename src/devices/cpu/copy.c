/* Operators that only move elements: Convert, Transpose, Slice, DepthToSpace, and the parts of a Concat that are not in
 * place already. */
#include <string.h>

#include "devices/cpu/runs.h"

enum { SHORT_LINE = 8, LINES_AT_ONCE = 256 };

/* The iterator is over the starts of lines, which run along the innermost axis. */
typedef struct {
    tc_iterator starts;
    int64_t length, step[2]; /* of a line, in the result and in the source */
    const char *from;
    char *to;
    int64_t first_task, task_lines;
} move;

typedef struct {
    tc_cpu_job job;
    int64_t element_size;
    move *moves;
    int move_count;
} copy_job;

/* Where this is inlined with a constant size, each copy is one load and one store. */
#define INLINE static inline __attribute__((always_inline))

/* Short lines are copied across, a few at a time, which then stay in cache. */
INLINE void copy_across(char *to, const char *from, const move *m, const tc_run *run, int64_t size) {
    const int64_t to_step = run->step[0] * size, from_step = run->step[1] * size;
    for (int64_t first = 0; first < run->count; first += LINES_AT_ONCE) {
        const int64_t end = tc_min(first + LINES_AT_ONCE, run->count);
        for (int64_t k = 0; k < m->length; k++) {
            char *own_to = to + k * m->step[0] * size;
            const char *own_from = from + k * m->step[1] * size;
            _Pragma("GCC unroll 4") for (int64_t i = first; i < end; i++)
                memcpy(own_to + i * to_step, own_from + i * from_step, size);
        }
    }
}

INLINE void copy_along(char *to, const char *from, const move *m, int64_t size) {
    const int64_t to_step = m->step[0] * size, from_step = m->step[1] * size, length = m->length;
    for (int64_t k = 0; k < length; k++) memcpy(to + k * to_step, from + k * from_step, size);
}

INLINE void copy_lines(char *to, const char *from, const move *m, const tc_run *run, int64_t size) {
    if (m->length == 1 && run->step[0] == 1 && run->step[1] == 1) {
        memcpy(to, from, run->count * size);
    } else if (m->length < SHORT_LINE) {
        copy_across(to, from, m, run, size);
    } else {
        for (int64_t i = 0; i < run->count; i++, to += run->step[0] * size, from += run->step[1] * size)
            m->step[0] == 1 && m->step[1] == 1 ? (void)memcpy(to, from, m->length * size)
                                               : copy_along(to, from, m, size);
    }
}

/* This is kept apart, so that the compiler does not merge it with the general case. */
static __attribute__((noinline)) void copy_floats(char *to, const char *from, const move *m, const tc_run *run) {
    copy_lines(to, from, m, run, sizeof(float));
}

static void run_part(const void *args, const tc_cpu_task *task) {
    const copy_job *job = args;
    const move *m = &job->moves[job->move_count - 1];
    while (m->first_task > task->index) m--;
    const int64_t size = job->element_size;
    for (tc_run run = tc_first_run(&m->starts, task->index - m->first_task, m->task_lines); run.count;
         tc_next_run(&m->starts, &run)) {
        char *to = m->to + run.offset[0] * size;
        const char *from = m->from + run.offset[1] * size;
        size == sizeof(float) ? copy_floats(to, from, m, &run) : copy_lines(to, from, m, &run, size);
    }
}

/* Tasks must be able to cut a long innermost axis, so there a line is one element. */
static move move_of(const tc_cpu *cpu, const tc_view *from, const tc_view *to, int64_t first_task) {
    move m = {tc_iterator_of(to, from, 1), 1, .from = from->data, to->data, first_task};
    const int inner = m.starts.rank - 1;
    if (inner && m.starts.dim[inner] <= TC_TASK_ELEMENTS) {
        m.length = m.starts.dim[inner];
        for (int k = 0; k < 2; k++) m.step[k] = m.starts.step[k][inner];
        m.starts.rank--;
    }
    m.task_lines = tc_cpu_task_size(cpu, tc_shape_count(&to->shape) / m.length, TC_TASK_ELEMENTS / m.length);
    return m;
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    copy_job *job = TC_CAPTURE_NEW(capture, copy_job, 1);
    move *moves = TC_CAPTURE_NEW(capture, move, node->input_count);
    if (!job || !moves) return tc_out_of_memory(err);
    *job = (copy_job){{.run = run_part}, tc_dtype_size(node->outputs[0]->dtype), moves};
    for (int i = 0; i < tc_moved_inputs(node); i++) {
        tc_view from, to;
        TC_TRY(tc_capture_move(capture, node, i, &from, &to, err));
        if (!from.dtype) continue;
        const move *m = &moves[job->move_count];
        moves[job->move_count++] = move_of(cpu, &from, &to, job->job.tasks);
        job->job.tasks += tc_ceil_div(tc_shape_count(&to.shape) / m->length, m->task_lines);
    }
    if (job->move_count) *program = tc_cpu_job_program(cpu, &job->job);
    return TIERCEL_OK;
}

static bool accepts(const tc_node *node) { return tc_node_only_moves(node) || node->op->code == TC_OP_DEPTH_TO_SPACE; }

const tc_cpu_op_kernel tc_cpu_copy = {{"copy", tc_takes_any, accepts}, compile};
