/* Which of a running system's topics are the model's cameras, and their calibration. It is found as in a bag, and found
 * again whenever a camera, a calibration or a transform is new. */
#pragma once

#include "drives/rig/calibration_files.h"
#include "live/intake/window.h"

typedef struct {
    tc_drive drive; /* whose memory lasts until the rig is next found */
    tc_indexed_scene scene;
    int topics[TC_MAX_CAMERAS]; /* by slot; -1 for none */
    bool is_whole;
    tc_error lack; /* if it is not */

    tc_calibration_files *files;
    uint64_t version; /* of the contents that it was found from */
} tc_live_rig;

/* Reads the user's calibration. The caller closes the rig, also after a failure. */
tc_status tc_live_rig_open(tc_live_rig *rig, tc_live_window *window, tc_error *err);
void tc_live_rig_close(tc_live_rig *rig); /* Accepts a zeroed struct. */

/* What is still lacking is no failure. */
tc_status tc_live_rig_update(tc_live_rig *rig, tc_live_window *window, tc_error *err);
