/* How the node is doing: for /diagnostics each second, and for the log when that changes. */
#pragma once

#include "live/pipeline.h"
#include "live/subscriptions.h"

/* A zeroed struct with the first three fields set is at its start. */
typedef struct {
    const char *node_name, *model_name;
    const tc_log *log;

    tc_live_counts before; /* at the last report */
    int64_t damaged_before;
    double rate_hz, latency_ms, longest_ms, decode_ms, model_ms; /* of the last second that had results */
    char logged_state[2048], logged_cameras[4096];
    tc_error logged_failure;
} tc_diagnostics;

/* Makes a DiagnosticArray in `m`. */
void tc_diagnostics_report(tc_diagnostics *diagnostics, const tc_intake *intake, const tc_live_counts *counts,
                           const tc_ros_clock *clock, tc_byte_buffer *m);
