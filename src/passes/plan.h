/* The static memory plan: where every value lies, for a graph that has been through the passes. */
#pragma once

#include "passes/order.h"
#include "passes/target.h"

/* Segments 0 to TC_RATE_ALL hold, by their rates, what must outlast a stage: most ports, and values that a later stage
 * reads. So a rig's whole result is one block that can be saved and brought back. */
enum { TC_SEGMENT_TRANSIENT = TC_RATE_ALL + 1, TC_SEGMENT_STATE, TC_SEGMENTS, TC_NO_SEGMENT = -1 };

typedef struct {
    int segment;                 /* TC_NO_SEGMENT for constants and dead values */
    size_t offset;               /* of the first element, in bytes */
    int64_t stride[TC_MAX_RANK]; /* in elements */
    size_t end;                  /* of the buffer that it lies in, */
    int first, last;             /* and the positions of the first and the last node that use that buffer */
} tc_place;

typedef struct {
    tc_place *places; /* by value id */
    bool *elided;     /* by node position: its result is in place already, so it needs no program */
    size_t bytes[TC_SEGMENTS];
    tc_order order; /* the plan is safe in any order of execution that keeps to this */
} tc_plan;

/* Values share memory in four ways, which kernels must allow for:
 * - a reshape, or a transpose that moves nothing, is its input;
 * - a Slice is a view of its input, if its readers can follow the strides;
 * - an input of a Concat is computed straight into its part of the result;
 * - an operator with a `residual_input` writes over that, when nothing else will read that.
 * The plan lies in the graph's arena. */
tc_status tc_plan_memory(tc_graph *graph, const tc_target *target, tc_plan *plan, tc_error *err);
