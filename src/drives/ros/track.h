/* A pose over time. */
#pragma once

#include "base/memory.h"
#include "vision/pose.h"

typedef struct {
    int64_t time_ns;
    double translation[3], wxyz[4];
    double speed; /* only odometry has one */
} tc_pose_sample;

typedef struct {
    tc_pose_sample *samples;
    int count, capacity;
} tc_track;

/* Finite, with a quaternion of about length 1. */
bool tc_pose_sample_is_valid(const tc_pose_sample *sample);
tc_pose tc_pose_of_sample(const tc_pose_sample *sample);

/* Takes valid samples, in any order, until the track is sorted. */
tc_status tc_track_add(tc_track *track, const tc_pose_sample *sample, tc_arena *arena, tc_error *err);
void tc_track_sort(tc_track *track);

/* Interpolates across gaps of up to 2 s, and extrapolates by up to 0.1 s. Beyond that the result is false, and
 * `*sample` the nearest. The track must not be empty. */
bool tc_track_at(const tc_track *track, int64_t time_ns, tc_pose_sample *sample);
