/* Sending the next frame's pixels to the device while it works on the present one. */
#pragma once

#include "engine/engine.h"
#include "models/frame.h"

/* Fills the engine's `ahead_input` from a frame, or returns false. Whatever is wrong with the frame is reported when
 * its own turn comes. */
typedef bool tc_stage_fn(void *context, const tiercel_frame *frame, uint8_t *out);

typedef struct {
    uint64_t images_version; /* of the frame that was sent ahead, or 0 */
} tc_run_ahead;

/* Runs the engine, and meanwhile stages and sends `next`, which may be NULL. */
tc_status tc_run_ahead_of(tc_run_ahead *ahead, tc_engine *engine, const tiercel_frame *next, tc_stage_fn *stage,
                          void *context, tc_error *err);

/* Whether these are the pixels for tc_engine_take_ahead(). Only the first frame to ask can have them. */
bool tc_run_ahead_claim(tc_run_ahead *ahead, const tiercel_frame *frame);
