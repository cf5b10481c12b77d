/* Runs a model over a drive, and writes its results as it goes. docs/replay.md describes the files. */
#pragma once

#include "drives/replay/destinations.h"
#include "drives/replay/pipeline.h"

typedef struct {
    tiercel_model *model;
    tc_playlist playlist;
    tc_destinations *destinations;
    json_t *setup;    /* all that decides the results, besides the frames; a resumed run must have the same */
    bool as_polygons; /* COCO's masks */

    /* These are called on the caller's thread. */
    void *user;
    tc_status (*prepare)(void *user, tiercel_frame *frame, tc_error *err); /* a failure ends the replay */
    void (*progress)(void *user, const char *activity, int done, int total);
    tc_log log;
} tc_replay;

typedef struct {
    int stored;           /* frames that an earlier run had done */
    int done, failed;     /* with those */
    int short_of_cameras; /* of `done`, those that ran without one of their cameras */
    tc_stage_times times; /* of the frames that this run added */
} tc_replay_report;

/* A bad frame is logged and counted, and is no failure. The report is filled in either way. */
tc_status tc_replay_run(const tc_replay *replay, tc_replay_report *report, tc_error *err);
