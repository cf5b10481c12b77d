/* The vehicle's motion from frame to frame. A bag's rules are applied to the last few seconds, whose poses may start
 * from another origin each time. So each frame's step is joined on to the motion that the model has been given. */
#pragma once

#include "drives/ros/ego_motion.h"
#include "live/intake/window.h"

/* A zeroed struct is at its start. */
typedef struct {
    tc_drive_moment last; /* of the last frame that had a motion, as the model was given it */
    int64_t anchor_ns;    /* at or just before that frame */
    tc_pose anchor;       /* the motion then as it was found, */
    bool corrects;
    tc_pose correction; /* and what was made of it */
} tc_odometer;

/* The motion around one frame. It must stay where it is, and lasts as long as the drive's scratch memory. */
typedef struct {
    tc_bag_contents excerpt;
    tc_ego_motion motion;
    tc_odometer odometer; /* as it is after this frame */
    tc_drive_moment moment;
    const char *origin;      /* of the motion, for people; NULL if there is none */
    const char *world_frame; /* that the moment's pose is in; NULL if that is no frame of the system's */
    tc_error lack;           /* its status is TIERCEL_OK unless --odometry has sent nothing */
} tc_odometer_reading;

tc_status tc_odometer_read(const tc_odometer *odometer, tc_live_window *window, int64_t time_ns,
                           tc_odometer_reading *reading, tc_error *err);
tc_drive_moment tc_odometer_at(const tc_odometer_reading *reading, int64_t time_ns);
