#include "models/run_ahead.h"

tc_status tc_run_ahead_of(tc_run_ahead *ahead, tc_engine *engine, const tiercel_frame *next, tc_stage_fn *stage,
                          void *context, tc_error *err) {
    TC_TRY(tc_engine_start(engine, err));
    uint8_t *out = next ? tc_engine_ahead(engine) : NULL;
    tc_error later;
    const bool sent = out && stage(context, next, out) && tc_engine_send_ahead(engine, &later) == TIERCEL_OK;
    TC_TRY(tc_engine_finish(engine, err));
    if (sent) ahead->images_version = next->images_version;
    return TIERCEL_OK;
}

bool tc_run_ahead_claim(tc_run_ahead *ahead, const tiercel_frame *frame) {
    const bool was_sent = ahead->images_version == frame->images_version;
    ahead->images_version = 0;
    return was_sent;
}
