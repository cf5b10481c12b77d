/* From the tail's outputs to a scene. */
#pragma once

#include "models/meteor/cameras.h"
#include "models/meteor/settings.h"
#include "models/meteor/tail.h"
#include "models/outputs.h"

typedef struct {
    float x, y, yaw;
} tc_ground_pose;

/* All that a stream keeps on the host. Zeros are a new stream. */
typedef struct {
    bool has_mode, has_accumulator;
    int mode;
    tc_ground_pose accumulator_pose;
    int track_count;
    tc_ground_pose tracks[TC_METEOR_MAX_PEAKS_3D]; /* the boxes of the frame before */
} tc_meteor_memory;

typedef struct {
    const tc_meteor_sizes *sizes;
    const tc_meteor_rules *rules;
    const tc_meteor_rig *rig;
    tc_tensor tail[TC_TAIL_COUNT];
    bool fused;               /* the lane accumulator belongs to a stream, and holds this frame */
    tc_meteor_memory *memory; /* a copy, which the caller keeps only if the whole frame succeeds */
    tiercel_result *result;
} tc_meteor_decoding;

/* Each fills in its part of the result's scene. */
typedef tc_status tc_meteor_decode_fn(const tc_meteor_decoding *d, tc_error *err);
tc_meteor_decode_fn tc_meteor_decode_agents, tc_meteor_decode_plan, tc_meteor_decode_boxes_2d,
    tc_meteor_decode_obstacles, tc_meteor_decode_traffic_light, tc_meteor_decode_lane, tc_meteor_decode_heads;

/* Refuses NaN and infinity in one of the tail's outputs, and blames the file's output that it came from. */
tc_status tc_meteor_check_finite(const tc_meteor_decoding *d, tc_tail_output output, tc_meteor_raw source,
                                 tc_error *err);

/* The first of the greatest. */
static inline int tc_arg_max(const float *values, int count) {
    int best = 0;
    for (int i = 1; i < count; i++) best = values[i] > values[best] ? i : best;
    return best;
}

/* Fills Accumulate's `warp` for a vehicle that has moved from `then` to `now`. Returns false, and writes nothing, if it
 * has moved too far for its past to be of use. */
bool tc_meteor_lane_warp(tc_grid grid, tc_ground_pose then, tc_ground_pose now, int32_t (*warp)[2]);
