/* Where a bag's vehicle is, and how fast it goes. */
#pragma once

#include "drives/ros/contents.h"

typedef struct {
    const tc_transforms *transforms;
    const char *ego;
    const tc_topic *odometry; /* or NULL */
    tc_pose odometry_from_ego;
    bool uses_transforms, uses_odometry_speed;
} tc_ego_motion;

/* The pose comes from the odometry that the user chose, or else from /tf, or else from any odometry. Sets the scene's
 * origins of pose and speed. */
tc_status tc_ego_motion_choose(tc_drive *drive, const tc_bag_contents *contents, tc_indexed_scene *scene,
                               tc_ego_motion *motion, tc_error *err);

tc_drive_moment tc_ego_motion_at(const tc_ego_motion *motion, int64_t time_ns);
