/* A tracker's results depend on all earlier frames of their scene. So that a resumed replay need not run those again,
 * its state is kept now and then in LINES.tracks. The file only saves time: one that does not fit is passed over. */
#pragma once

#include "drives/replay/state.h"

/* Before the job is run: gives it the model's state, if a checkpoint is due. */
tc_status tc_checkpoint_take(tc_replay_state *state, tc_replay_job *job, tc_error *err);

/* Once the job's line is written: stores that state, if it has one. */
tc_status tc_checkpoint_write(const tc_replay_state *state, const tc_replay_job *job, tc_error *err);

/* Puts the model in the stored state, if that is of these results and lies before one of the frames from `*first` to
 * `last`. `*first` then becomes that frame's position. */
tc_status tc_checkpoint_restore(const tc_replay_state *state, int *first, int last, tc_error *err);

void tc_checkpoint_remove(const tc_replay_state *state);
