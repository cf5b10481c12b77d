/* From a frame's cameras to the network's eight slots. */
#pragma once

#include "models/frame.h"
#include "models/meteor/anatomy.h"

extern const char *const tc_meteor_camera_names[TC_METEOR_CAMERAS];

/* As the network takes it. */
typedef struct {
    float intrinsics[TC_METEOR_CAMERAS][9];
    float T_cam_ego[TC_METEOR_CAMERAS][16];
} tc_meteor_rig;

typedef struct {
    tc_image images[TC_METEOR_CAMERAS]; /* an absent camera's has no pixels */
    unsigned present;                   /* a bit for each slot */
    tc_meteor_rig rig;
} tc_meteor_cameras;

/* A narrow camera that is not given, or is all black, takes the calibration of the wide one that looks the same way. */
tc_status tc_meteor_choose_cameras(const tiercel_frame *frame, tc_grid image, tc_meteor_cameras *cameras,
                                   tc_error *err);
