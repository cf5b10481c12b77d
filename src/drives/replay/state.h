/* What the parts of one replay share. */
#pragma once

#include "drives/replay.h"
#include "drives/replay/look_ahead.h"

typedef struct {
    const tc_replay *replay;
    tc_replay_report *report;
    tc_journal *lines;
    tc_output_source source; /* has no mark until the outputs are open */
    bool starts_stream;      /* no frame of this scene has succeeded yet */
    tc_look_ahead look_ahead;
    int frames_unsaved; /* since the last checkpoint */
    double next_save_ms;
} tc_replay_state;

/* Gives the job its result, or its error if the frame is bad. */
tc_status tc_replay_run_model(tc_replay_state *state, tc_replay_job *job, const tiercel_frame *next, tc_error *err);

/* The outputs are marked by the first line, so they are opened only once there is one. */
tc_status tc_replay_open_outputs(tc_replay_state *state, json_t *first_line, tc_error *err);

/* Writes to all outputs but the lines. */
tc_status tc_replay_write_outputs(const tc_replay_state *state, const tc_replay_job *job, bool stored, tc_error *err);
