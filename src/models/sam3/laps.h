/* Where the time of one frame goes, over all of its runs. */
#pragma once

#include "models/sam3/network.h"

typedef enum {
    TC_LAP_TRACKER_NECK,
    TC_LAP_TRACKER_DECODER,
    TC_LAP_MEMORY_ATTENTION,
    TC_LAP_MEMORY_ENCODER,
    TC_TRACKER_LAPS
} tc_sam3_tracker_lap;

typedef struct {
    double start_ms; /* of the host's present lap */
    double preprocess_ms, postprocess_ms;
    tc_engine_times times; /* summed; the regions are the detector's */
    double tracker_ms[TC_TRACKER_LAPS];
} tc_sam3_laps;

/* Ends the host's lap, and adds it to `*total_ms`. */
void tc_sam3_lap(tc_sam3_laps *laps, double *total_ms);

/* Adds the run that has just ended: the detector's if `tracker_ms` is NULL. The host's next lap starts. */
void tc_sam3_laps_add_run(tc_sam3_laps *laps, const tc_engine *engine, double *tracker_ms);

void tc_sam3_laps_report(const tc_sam3_laps *laps, tiercel_result *result);
