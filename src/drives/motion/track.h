/* A pose over time. */
#pragma once

#include "base/memory.h"
#include "drives/series.h"
#include "vision/pose.h"

#define TC_TRACK_GAP_S 2.0   /* the longest that is interpolated across */
#define TC_TRACK_REACH_S 0.1 /* the furthest that is extrapolated */

typedef struct {
    tc_stamp stamp;
    double translation[3], wxyz[4];

    /* The twist, if the message has one. */
    double speed;
    float lateral_speed, yaw_rate;
} tc_pose_sample;

typedef struct {
    tc_pose_sample *samples;
    int count, capacity;
} tc_track;

static inline tc_series tc_track_series(const tc_track *track) { return TC_SERIES(track->samples, track->count); }

/* A valid sample is finite, and has a quaternion of about length 1. */
bool tc_pose_sample_is_valid(const tc_pose_sample *sample);
tc_pose tc_pose_of_sample(const tc_pose_sample *sample);

/* Takes valid samples, in any order, until its series is sorted. */
tc_status tc_track_add(tc_track *track, const tc_pose_sample *sample, tc_arena *arena, tc_error *err);

/* Whether any sample is further than this from the first. */
bool tc_track_travels(const tc_track *track, double metres);

/* The distance that its speeds add up to. */
double tc_track_path_by_twist(const tc_track *track);

/* Beyond those two limits the result is false, and `*sample` the nearest. The track must not be empty. */
bool tc_track_at(const tc_track *track, int64_t time_ns, tc_pose_sample *sample);
