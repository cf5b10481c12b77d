/* Going on from stored lines. The frames that a model's history comes from are run again, from a tracker's checkpoint
 * if there is one. */
#pragma once

#include "drives/replay/state.h"

/* Gives the stored results to the outputs, and brings the model to where it was after the last of them. Failed
 * frames after that one are to be tried again, as their cause may have been the disk. */
tc_status tc_replay_resume(tc_replay_state *state, tc_error *err);
