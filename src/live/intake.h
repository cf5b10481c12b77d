/* Makes frames of a running system's messages, which it is fed one at a time. It knows nothing of DDS, reads no clock,
 * and is for one thread. */
#pragma once

#include "live/intake/frame.h"
#include "live/intake/matcher.h"
#include "live/intake/odometer.h"

typedef struct {
    tc_live_window window;
    tc_live_rig rig;
    tc_matcher matcher;
    tc_odometer odometer;
    bool needs_speed;

    bool has_had_frame, has_had_odometry;
    bool lacks_motion;    /* The last frame did, so the next does not wait for one. */
    tc_error lack;        /* why the last frame could not run, unless its status is TIERCEL_OK */
    uint32_t absent;      /* the slots that it lacked */
    tc_short_text motion; /* where its motion was from, or "" */
    int64_t frame_ns;     /* when it fell due */
    int64_t tidied_ns;
} tc_intake;

/* Borrows the options. The caller ends `*out` with tc_intake_free(), also after a failure. */
tc_status tc_intake_create(const tc_drive_options *options, bool needs_speed, tc_intake **out, tc_error *err);
void tc_intake_free(tc_intake *intake); /* Accepts NULL. */

/* After its window has taken messages, this gives each frame that is due, for the caller to free. When there is no
 * more, `*out` is NULL, and `*again_ns` says by when to ask again even if nothing comes. */
tc_status tc_intake_next(tc_intake *intake, int64_t now_ns, tc_live_frame **out, int64_t *again_ns, tc_error *err);

/* This is called about once a second. It follows the cameras' clocks, and forgets what is old. */
tc_status tc_intake_tidy(tc_intake *intake, int64_t now_ns, tc_error *err);

/* What it is waiting for before it can make frames; NULL if nothing. */
const char *tc_intake_lack(const tc_intake *intake);
