/* What matters in a kind of network: which of its results are recorded, and the gates on them. */
#pragma once

#include "accuracy/gates.h"
#include "models/result.h"

typedef struct {
    const char *model;   /* NULL for a bare graph */
    const char *outputs; /* the setting that `record` needs; NULL leaves the user's */
    tc_status (*record)(const tiercel_result *result, tc_entries *outputs, tc_arena *arena, tc_error *err);
    const tc_gate *gates; /* a bare graph has one for each output instead */
    int gate_count;
} tc_task;

extern const tc_task tc_bevdet_task, tc_meteor_task, tc_sam3_task, tc_graph_task;

tc_status tc_task_find(const char *model, const tc_task **task, tc_error *err);

/* A copy in `arena`, with the usual bounds. It borrows names from the reference. */
tc_status tc_task_gates(const tc_task *task, const tc_recording *reference, tc_arena *arena, tc_gates *gates,
                        tc_error *err);

/* ---- For the tasks themselves */

#define TC_BOX_GATES                                                                                                   \
    {"box_recall", "boxes", &tc_box_recall, 0.95}, {"box_precision", "boxes", &tc_box_precision, 0.95}, {              \
        "center_error_m", "boxes", &tc_box_distance, 0.05                                                              \
    }

/* One of the result's raw outputs; its dtype is TC_NO_DTYPE if there is none. */
tc_tensor tc_raw_output(const tiercel_result *result, const char *name);
