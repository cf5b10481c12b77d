#include "devices/cpu/runs.h"

enum { TASK_ELEMENTS = 32 << 10 };

static int64_t elements(const tc_walk *walk) {
    int64_t count = 1;
    for (int axis = 0; axis < walk->rank; axis++) count *= walk->dim[axis];
    return count;
}

int64_t tc_walk_tasks(const tc_walk *walk) { return tc_ceil_div(elements(walk), TASK_ELEMENTS); }

static void locate(const tc_walk *walk, tc_run *run) {
    const int inner = walk->rank - 1;
    run->count = tc_min(run->left, walk->dim[inner] - run->index[inner]);
    for (int k = 0; k < walk->operands; k++) {
        run->step[k] = walk->step[k][inner];
        run->offset[k] = 0;
        for (int axis = 0; axis <= inner; axis++) run->offset[k] += run->index[axis] * walk->step[k][axis];
    }
}

tc_run tc_first_run(const tc_walk *walk, int64_t task) {
    int64_t position = task * TASK_ELEMENTS;
    tc_run run = {.left = tc_min(TASK_ELEMENTS, elements(walk) - position)};
    for (int axis = walk->rank - 1; axis >= 0; position /= walk->dim[axis--])
        run.index[axis] = position % walk->dim[axis];
    locate(walk, &run);
    return run;
}

void tc_next_run(const tc_walk *walk, tc_run *run) {
    run->left -= run->count;
    run->index[walk->rank - 1] = 0;
    for (int axis = walk->rank - 2; axis >= 0 && ++run->index[axis] == walk->dim[axis]; axis--) run->index[axis] = 0;
    locate(walk, run);
}
