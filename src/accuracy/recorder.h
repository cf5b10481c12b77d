/* Loads a model or a bare graph afresh, runs frames through it, and records what the gates look at. */
#pragma once

#include "accuracy/cost_model.h"
#include "accuracy/workload.h"

typedef struct {
    bool is_reference;     /* the CPU in fp32; it is an error if that gives infinity or NaN */
    const char *precision; /* else on the workload's device, in this; NULL is the user's */
    int frame_count;       /* from the first, since each may depend on those before it */
    bool probed;
    double *device_ms;                 /* optional: gets the median of further runs of the last frame */
    tc_region_costs *costs;            /* optional */
    struct tc_node_findings *findings; /* optional: see tc_engine_options */
} tc_take;

/* The caller releases `*recording`, also after a failure. */
tc_status tc_record_take(tc_workload *workload, const tc_take *take, tc_recording *recording, tc_error *err);

/* The high end of a frame's time, by the workload's estimator. */
tc_status tc_estimate_policy(tc_workload *workload, const char *precision, double *ms, tc_error *err);

/* The reference on all frames, and in its arena the workload's gates. `take` needs only what is optional. */
tc_status tc_record_reference(tc_workload *workload, tc_take take, tc_recording *reference, tc_gates *gates,
                              tc_error *err);
