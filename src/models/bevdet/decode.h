/* Turns the best cells into detections: box decoding, Scale-NMS, and what Autoware's node adds. */
#pragma once

#include "models/bevdet/config.h"
#include "vision/footprint.h"

/* The best cell comes first. */
typedef struct {
    int count; /* at most TC_BEVDET_MAX_CANDIDATES */
    const float *scores;
    const int64_t *cells, *labels;
    const float *boxes; /* [TC_BEVDET_BOX_CHANNELS, count] */
} tc_candidates;

typedef struct {
    float score_threshold, decode_threshold, iou_threshold;
    int max_pre_nms, max_detections;
    tc_iou_mode iou_mode;
    float nms_factors[TC_BEVDET_MAX_CLASSES];
    bool node_twist;
} tc_decode_rules;

tc_status tc_decode_rules_read(const tc_bevdet_config *config, const tc_settings *settings, tc_decode_rules *rules,
                               tc_error *err);

/* The detections and their labels go to `arena`. */
tc_status tc_bevdet_decode(const tc_bevdet_config *config, const tc_decode_rules *rules,
                           const tc_candidates *candidates, tc_arena *arena, tiercel_detection **detections, int *count,
                           tc_error *err);
