/* Loads a model or a bare graph afresh, runs frames through it, and records what the gates look at. */
#pragma once

#include "accuracy/cost_model.h"
#include "accuracy/task.h"
#include "models/settings.h"

/* For a bare graph, a frame is one set of inputs. */
typedef struct {
    const tc_task *task;
    const tiercel_options *options; /* the user's, with the weights found */
    const char *bounds;             /* optional: see tc_gates_adjust() */
    const char *const *frame_names;
    int frame_count;

    tc_status (*read_frame)(const void *user, const char *name, tiercel_frame **out, tc_error *err); /* of a model */
    const void *user;

    const char *graph;            /* its path */
    const tiercel_tensor *inputs; /* [frame_count, input_count] */
    size_t input_count;

    /* Set by tc_workload_begin(): */
    char device[32]; /* as the user named it, or as `auto` chose */
    bool on_cpu;
    json_t *said; /* so that each load does not repeat the messages of the first */
} tc_workload;

/* Whether or not it succeeds, the caller ends with tc_workload_end(). */
tc_status tc_workload_begin(tc_workload *workload, tc_error *err);
void tc_workload_end(tc_workload *workload);

typedef struct {
    bool is_reference;     /* the CPU in fp32; it is an error if that gives infinity or NaN */
    const char *precision; /* else on the workload's device, in this; NULL is the user's */
    int frame_count;       /* from the first, since each may depend on those before it */
    bool probed;
    double *device_ms;      /* optional: gets the median of further runs of the last frame */
    tc_region_costs *costs; /* optional */
} tc_take;

/* The caller releases `*recording`, also after a failure. */
tc_status tc_record_take(tc_workload *workload, const tc_take *take, tc_recording *recording, tc_error *err);

/* The reference on all frames, and in its arena the workload's gates. `take` needs only what is optional. */
tc_status tc_record_reference(tc_workload *workload, tc_take take, tc_recording *reference, tc_gates *gates,
                              tc_error *err);
