/* Poses as messages carry them: a position and a unit quaternion. */
#pragma once

#include "vision/pose.h"

typedef struct {
    double position[3];
    double wxyz[4];
} tc_placement;

static inline tc_placement tc_upright_at(double x, double y, double z) {
    return (tc_placement){{x, y, z}, {1, 0, 0, 0}};
}

tc_placement tc_placement_of(const tc_pose *pose);

/* Finds where something that stands at `position` in the frame `parent`, turned by `yaw` about its z, is outside of
 * it. */
tc_placement tc_placement_in(const tc_pose *parent, const double position[3], double yaw);

void tc_placement_rotate(const tc_pose *pose, const double vector[3], double rotated[3]);
