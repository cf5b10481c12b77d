/* Reports the time of a frame as a device estimates it from its plans: see docs/blackhole.md. */
#pragma once

#include "engine/engine.h"
#include "formats/json.h"

/* A frame's programs and transfers. */
typedef struct {
    double ms[2], transfers_ms[2];
    int host_programs;  /* whose time is left out */
    double matrix_busy; /* the share of the GEMMs' time, at the high end, for which the matrix units multiply */
} tc_frame_estimate;

tc_frame_estimate tc_estimate_frame(const tc_engine *engine, const tc_device *device);

/* {"estimate": {...}}, or {} on a device that does not estimate. NULL without memory. */
json_t *tc_estimate_json(const tc_engine *engine, const tc_device *device, bool by_program);
