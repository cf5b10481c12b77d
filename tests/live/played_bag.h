/* Plays a bag's file into `tiercel live`'s intake, with no DDS and no clock. Each message arrives at its time of
 * recording, in the file's order, so what happens is the same on any machine. */
#pragma once

#include "live/intake.h"

/* `frame` has been decoded, unless `failure` is set. */
typedef void played_frame_fn(const tc_live_frame *frame, int64_t now_ns, const tc_error *failure);

/* Fails with what the intake is still waiting for at the end, if anything. */
tc_status play_bag(const char *path, const tc_drive_options *options, played_frame_fn *show, tc_error *err);
