/* The tracker's sizes and rules, from config.json. Whatever it leaves out is as in the released model. */
#pragma once

#include "formats/field.h"

/* The most that a track has room for. The first is the limit of the setting max_tracks. */
enum { TC_SAM3_MAX_RIVALS = 256, TC_SAM3_MAX_WIDTH = 256, TC_SAM3_MAX_MEMORIES = 32, TC_SAM3_MAX_POINTERS = 64 };

/* Scores are detections', and overlaps are the IoUs of masks. */
typedef struct {
    float detection_score, suppression_overlap; /* of NMS; 0 turns it off */
    float birth_score;
    float match_overlap;   /* from which a detection belongs to a track */
    float confirm_overlap; /* from which a track has been found again */
    int probation_frames, misses_allowed, duplicates_allowed;
    bool hides_only_on_probation, absence_costs_credit;
    int first_credit, most_credit, least_credit; /* a count of matches less misses; at 0 a track may be hidden */
    int refresh_period;
    float refresh_score, refresh_overlap;
    bool refreshes_from_track; /* and not from the detection */
    float occlusion_overlap;
    int speck_area; /* in cells: holes and specks up to it are cleaned away */
    int most_objects;
} tc_sam3_rules;

typedef struct {
    int decoder_layers, decoder_heads, attention_layers, fuser_layers;
    int memory_frames;  /* an anchor and the recent ones */
    int anchors;        /* whose memories are read */
    int pointer_frames; /* this one included */
    float stability_margin, stability;
    tc_sam3_rules rules;
    tc_error refusal; /* why the tracker cannot be used, unless its status is TIERCEL_OK */
} tc_sam3_tracker_config;

extern const tc_sam3_tracker_config tc_sam3_released_tracker;

/* A fault goes to `refusal`, since it must not stop a user who needs only the detector. */
void tc_sam3_tracker_config_read(tc_field root, tc_sam3_tracker_config *config);
