/* Sharing an iterator out among threads, and taking it a run along the innermost axis at a time. */
#pragma once

#include "devices/cpu/program.h"
#include "engine/iterator.h"

typedef struct {
    int64_t offset[TC_ITERATOR_OPERANDS], step[TC_ITERATOR_OPERANDS]; /* in elements */
    int64_t count;
    /* of the iteration: */
    int64_t left, index[TC_MAX_RANK];
} tc_run;

int64_t tc_iterator_tasks(const tc_cpu *cpu, const tc_iterator *iterator, int64_t *task_size);

/* for (tc_run run = tc_first_run(iterator, task, task_size); run.count; tc_next_run(iterator, &run)) */
tc_run tc_first_run(const tc_iterator *iterator, int64_t task, int64_t task_size);
void tc_next_run(const tc_iterator *iterator, tc_run *run);

/* Counts this run and those like it that follow along the next axis out. tc_next_run() then passes them all. */
int64_t tc_take_lines(const tc_iterator *iterator, tc_run *run);
