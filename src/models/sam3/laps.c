#include "models/sam3/laps.h"

#include "base/clock.h"

void tc_sam3_lap(tc_sam3_laps *laps, double *total_ms) {
    const double now = tc_now_ms();
    *total_ms += now - laps->start_ms;
    laps->start_ms = now;
}

void tc_sam3_laps_add_run(tc_sam3_laps *laps, const tc_engine *engine, double *tracker_ms) {
    const tc_engine_times *last = tc_engine_last_run(engine);
    laps->times.upload_ms += last->upload_ms;
    laps->times.device_ms += last->device_ms;
    laps->times.download_ms += last->download_ms;
    if (tracker_ms) *tracker_ms += last->device_ms;
    for (int i = 0; !tracker_ms && i < TC_MAX_REGIONS; i++) laps->times.region_ms[i] += last->region_ms[i];
    laps->start_ms = tc_now_ms();
}

void tc_sam3_laps_report(const tc_sam3_laps *laps, tiercel_result *result) {
    static const char *const tracker_names[TC_TRACKER_LAPS] = {"tracker_neck", "tracker_decoder", "memory_attention",
                                                               "memory_encoder"};
    tc_result_add_time(result, "preprocess", laps->preprocess_ms);
    for (int i = 0; i < TC_SAM3_REGIONS; i++)
        tc_result_add_time(result, tc_sam3_regions[i], laps->times.region_ms[i + 1]);
    for (int i = 0; i < TC_TRACKER_LAPS; i++) {
        if (laps->tracker_ms[i] > 0) tc_result_add_time(result, tracker_names[i], laps->tracker_ms[i]);
    }
    tc_result_add_time(result, "upload", laps->times.upload_ms);
    tc_result_add_time(result, "device", laps->times.device_ms);
    tc_result_add_time(result, "download", laps->times.download_ms);
    tc_result_add_time(result, "postprocess", laps->postprocess_ms);
}
