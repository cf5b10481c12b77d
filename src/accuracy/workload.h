/* What `verify` and `tune` work on: a model or a bare graph, its frames, and a device. */
#pragma once

#include "accuracy/task.h"
#include "models/settings.h"

/* For a bare graph, a frame is one set of inputs. */
typedef struct {
    tc_task task;
    const tiercel_options *options; /* the user's, with the weights found */
    const char *bounds;             /* optional: see tc_gates_adjust() */
    const char *const *frame_names;
    int frame_count;

    tc_status (*read_frame)(const void *user, const char *name, tiercel_frame **out, tc_error *err); /* of a model */
    const void *user;

    const char *graph;            /* its path */
    const tiercel_tensor *inputs; /* [frame_count, input_count] */
    size_t input_count;

    bool assumes_parity; /* unless the user has set it */

    /* Set by tc_workload_begin(): */
    char device[32];           /* as the user named it, or as `auto` chose */
    bool on_cpu;               /* whose times are not those of the device that it stands for */
    const char *estimator;     /* the device that estimates those; NULL if there is none, or it is not installed */
    unsigned precisions;       /* a bit for each that it can try */
    const char **fingerprints; /* of each frame */
    tc_log log;                /* the user's, but that a load does not repeat what an earlier one said */
    json_t *said;
    tc_arena arena;
} tc_workload;

/* Checks all that can be checked before the first long run. Whether or not it succeeds, the caller ends with
 * tc_workload_end(). */
tc_status tc_workload_begin(tc_workload *workload, tc_error *err);
void tc_workload_end(tc_workload *workload);

/* The task's gates with the workload's bounds, in the reference's arena. */
tc_status tc_workload_gates(const tc_workload *workload, tc_recording *reference, tc_gates *gates, tc_error *err);

static inline const tiercel_tensor *tc_workload_inputs(const tc_workload *workload, int frame) {
    return workload->inputs + frame * workload->input_count;
}
