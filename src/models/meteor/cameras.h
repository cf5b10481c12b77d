/* Puts a frame's cameras into the network's eight slots. */
#pragma once

#include "models/camera_report.h"
#include "models/meteor/signature.h"

enum { TC_METEOR_WIDE_CAMERAS = 6 }; /* The narrow ones follow them, and are optional. */

extern const char *const tc_meteor_camera_names[TC_METEOR_CAMERAS];

/* This is the rig as the network takes it. */
typedef struct {
    float intrinsics[TC_METEOR_CAMERAS][9];
    float T_cam_ego[TC_METEOR_CAMERAS][16];
} tc_meteor_rig;

typedef struct {
    const tc_camera *given[TC_METEOR_CAMERAS];  /* NULL for one that is absent, */
    tc_source_image sources[TC_METEOR_CAMERAS]; /* which has no pixels here */
    tc_camera_place places[TC_METEOR_CAMERAS];
    bool moved; /* some camera is, so that the rig will hardly come again */
    tc_meteor_rig rig;
} tc_meteor_cameras;

/* Fills in `given` and `sources`. A narrow camera that is all black is absent. Training saw its images with their
 * distortion, so only a fisheye's is remapped, to the training camera of its slot. */
tc_status tc_meteor_choose_images(const tiercel_frame *frame, tc_grid image, bool parity, const tc_camera **given,
                                  tc_source_image *sources, tc_error *err);

/* This does that, and the rest. An absent narrow camera takes the calibration of the wide one that looks the same way,
 * as in training. An absent wide one sees no ground, so that the lift averages the others alone. */
tc_status tc_meteor_choose_cameras(const tiercel_frame *frame, const tc_stream_step *step, tc_grid image, bool parity,
                                   tc_meteor_cameras *cameras, tc_error *err);

/* Adds `present`, `absent`, `remapped` and the rig's problems to the result's meta. */
tc_status tc_meteor_report_cameras(const tc_meteor_cameras *cameras, tc_grid image, tiercel_result *result,
                                   tc_error *err);

/* Says whether a focal length, in image widths, is far from that of its slot in training, and if so, in `text`, how. */
bool tc_meteor_lens_differs(int slot, double focal, char *text, size_t size);
