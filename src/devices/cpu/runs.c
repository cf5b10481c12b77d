#include "devices/cpu/runs.h"

enum { TASK_ELEMENTS = 32 << 10 };

static int64_t elements(const tc_iterator *iterator) {
    int64_t count = 1;
    for (int axis = 0; axis < iterator->rank; axis++) count *= iterator->dim[axis];
    return count;
}

int64_t tc_iterator_tasks(const tc_cpu *cpu, const tc_iterator *iterator, int64_t *task_size) {
    *task_size = tc_round_up(tc_cpu_task_size(cpu, elements(iterator), TASK_ELEMENTS), TC_LINE_FLOATS);
    return tc_ceil_div(elements(iterator), *task_size);
}

static void locate(const tc_iterator *iterator, tc_run *run) {
    const int inner = iterator->rank - 1;
    run->count = tc_min(run->left, iterator->dim[inner] - run->index[inner]);
    for (int k = 0; k < iterator->operands; k++) {
        run->step[k] = iterator->step[k][inner];
        run->offset[k] = 0;
        for (int axis = 0; axis <= inner; axis++) run->offset[k] += run->index[axis] * iterator->step[k][axis];
    }
}

tc_run tc_first_run(const tc_iterator *iterator, int64_t task, int64_t task_size) {
    int64_t position = task * task_size;
    tc_run run = {.left = tc_min(task_size, elements(iterator) - position)};
    for (int axis = iterator->rank - 1; axis >= 0; position /= iterator->dim[axis--])
        run.index[axis] = position % iterator->dim[axis];
    locate(iterator, &run);
    return run;
}

int64_t tc_take_lines(const tc_iterator *iterator, tc_run *run) {
    const int axis = iterator->rank - 2;
    if (axis < 0 || run->count < iterator->dim[axis + 1]) return 1;
    const int64_t lines = tc_min(run->left / run->count, iterator->dim[axis] - run->index[axis]);
    run->left -= (lines - 1) * run->count;
    run->index[axis] += lines - 1;
    return lines;
}

void tc_next_run(const tc_iterator *iterator, tc_run *run) {
    run->left -= run->count;
    run->index[iterator->rank - 1] = 0;
    for (int axis = iterator->rank - 2; axis >= 0 && ++run->index[axis] == iterator->dim[axis]; axis--)
        run->index[axis] = 0;
    locate(iterator, run);
}
