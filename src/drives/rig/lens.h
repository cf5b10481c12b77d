/* Intrinsics as ROS keeps them, in a CameraInfo message or a camera_info.yaml. */
#pragma once

#include "drives/rig/source.h"

typedef struct {
    double width, height;
    double raw[9], rectified[9]; /* K, and the left of P */
    bool distorted;
} tc_lens;

/* Takes note of one more distortion coefficient. */
void tc_lens_add_distortion(tc_lens *lens, double coefficient);

/* Sets the intrinsics of `calibration`, one of the source's own, to those that suit its images. */
tc_status tc_lens_fit(const tc_lens *lens, tc_source *source, tc_calibration *calibration, tc_error *err);

bool tc_is_camera_info(tc_field root);
tc_status tc_lens_read(tc_field root, tc_lens *lens, tc_error *err);
