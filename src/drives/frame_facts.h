/* All that a model is told of a frame besides its pixels, whether that is from a recording or a running system. */
#pragma once

#include "drives/drive.h"
#include "drives/rig/mapping.h"

typedef struct {
    const tc_mapping *mapping;
    const tc_drive_moment *moment;
    const tc_exposure *exposures;   /* by slot; NULL if all cameras fired at the frame's time */
    bool has_image[TC_MAX_CAMERAS]; /* by slot */
    bool starts_scene, parity;
} tc_frame_facts;

/* The frame's cameras get the names of their slots. */
tc_status tc_frame_take_facts(tiercel_frame *frame, const tc_frame_facts *facts, tc_error *err);

/* It is zeroed if the camera fired at the frame's own time and place. */
tc_exposure tc_exposure_within(const tc_drive_moment *frame, const tc_drive_moment *exposure);

/* The speed is that of METEOR's training data: the distance since the frame before, seen from above, over the time that
 * it took. */
double tc_speed_between(const tc_drive_moment *before, const tc_drive_moment *after);
