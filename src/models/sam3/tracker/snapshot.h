/* A stream's tracks and memories as bytes, from which another process of the same build and setup can go on. */
#pragma once

#include "models/sam3/tracker/tracker.h"

/* `index` is the stream's. The bytes lie in `arena`, after `room` zeros. */
tc_status tc_sam3_snapshot_take(tc_sam3_tracker *tracker, int index, size_t room, tc_arena *arena, tc_file *snapshot,
                                tc_error *err);

/* Bytes of another layout are TIERCEL_BAD_INPUT. After any failure the stream must start as new. */
tc_status tc_sam3_snapshot_restore(tc_sam3_tracker *tracker, int index, tc_file snapshot, tc_error *err);
