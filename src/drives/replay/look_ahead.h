/* A tracker may find, some frames after a track's birth, that it was no object. Frames wait here until that is settled,
 * and leave without such tracks. */
#pragma once

#include "drives/replay/pipeline.h"

typedef struct {
    int frames; /* how many later results a frame waits for */
    tc_status (*write)(void *user, const tc_replay_job *job, tc_error *err);
    void *user;

    tc_replay_job *waiting; /* oldest first */
    int count, results;
} tc_look_ahead;

/* Takes what the job holds, and writes the frames that need wait no longer. */
tc_status tc_look_ahead_add(tc_look_ahead *ahead, tc_replay_job *job, tc_error *err);

tc_status tc_look_ahead_flush(tc_look_ahead *ahead, tc_error *err);
void tc_look_ahead_close(tc_look_ahead *ahead); /* Drops the frames that still wait. */
