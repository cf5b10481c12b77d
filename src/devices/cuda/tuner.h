/* Choosing among the libraries' plans by timing them, once for each problem on each GPU. */
#pragma once

#include "devices/cuda/library.h"

/* One way to run a node: a library's part of it, and around that whatever `launch` adds. */
typedef struct tc_cuda_way {
    const char *name;
    const tc_cuda_library *library;
    tc_cuda_problem problem;
    size_t scratch_bytes; /* besides the plan's workspace, which follows them; a multiple of 256 */
    tc_status (*launch)(const tc_cuda *cuda, const struct tc_cuda_way *way, char *scratch, tc_error *err);
    const void *args;
    tc_status (*audit)(tc_cuda *cuda, const struct tc_cuda_way *way, bool *right, tc_error *err); /* optional */
    tc_cuda_plan *plan;                                                                           /* set by the tuner */
} tc_cuda_way;

/* Makes the program of the fastest way, or leaves `program` alone if no library has a plan. The ways run on the node's
 * real operands, which hold nothing yet. `args` must live as long as the program. */
tc_status tc_cuda_tune(tc_cuda *cuda, tc_capture *capture, const tc_cuda_way *ways, int count, tc_program *program,
                       tc_error *err);
