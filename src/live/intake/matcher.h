/* Says when a frame is whole. Its time and its images follow from a bag's rules (drives/sync.h). What a bag knows at a
 * glance must here be judged: whether a better image is still to come, and how long to wait for it. */
#pragma once

#include "live/intake/rig.h"

/* A zeroed struct is at its start. */
typedef struct {
    int64_t beats[TC_KEPT_SHOTS]; /* of the latest frames */
    int count;
    bool lacked_front; /* the last of them */
    int64_t restarts;  /* how often the cameras' clock has run back */
} tc_matcher;

typedef struct {
    int64_t time_ns;
    int shots[TC_MAX_CAMERAS];       /* by slot; -1 for none */
    bool is_awaited[TC_MAX_CAMERAS]; /* by slot */
    int64_t due_ns;                  /* when it goes on without those */
    int64_t patience_ns;             /* until when anything else of the frame may be expected */
} tc_match;

/* Finds the next frame, of which `*is_begun` says whether there is any image. The rig must be whole. */
tc_status tc_matcher_next(tc_matcher *matcher, tc_live_window *window, const tc_live_rig *rig, tc_match *match,
                          bool *is_begun, tc_error *err);

/* Moves on past that frame, and lets go of the images that no later one can use. */
void tc_matcher_pass(tc_matcher *matcher, tc_live_window *window, const tc_live_rig *rig, const tc_match *match);
