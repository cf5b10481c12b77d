/* Choosing the fastest plan that is right, once for each kind of node on each GPU. */
#pragma once

#include "devices/cuda/library.h"
#include "devices/cuda/op_kernel.h"

/* A tactic runs a node: it is a library's part of the work, and around that whatever `launch` adds. */
typedef struct tc_cuda_tactic {
    const char *name;
    const tc_cuda_library *library;
    tc_cuda_problem problem;
    size_t scratch_bytes; /* besides the plan's workspace, which follows them; a multiple of 256 */
    tc_status (*launch)(const tc_cuda *cuda, const struct tc_cuda_tactic *tactic, char *scratch, tc_error *err);
    const void *args;
    int launches; /* that it makes, of which the library's call is one */

    /* The tuner sets these. */
    tc_cuda_plan *plan;
    uint32_t *overflow;
} tc_cuda_tactic;

/* Makes the program, or leaves it alone if no library has a plan. It is an error if every plan is wrong. The tactics
 * run on the node's real operands, which hold nothing yet. `args` must live as long as the program. */
tc_status tc_cuda_tune(tc_cuda_build *build, const tc_cuda_tactic *tactics, int count, tc_error *err);

/* The error for a node that the tuner has left without a program. */
tc_status tc_cuda_no_plan(const tc_cuda_build *build, tc_error *err);
