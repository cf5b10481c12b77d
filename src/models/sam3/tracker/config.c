#include "models/sam3/tracker/config.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

const tc_sam3_tracker_config tc_sam3_released_tracker = {
    .decoder_layers = 2,
    .decoder_heads = 8,
    .attention_layers = 4,
    .fuser_layers = 2,
    .memory_frames = 7,
    .anchors = 4,
    .pointer_frames = 16,
    .stability_margin = 0.05F,
    .stability = 0.98F,
    .rules = {.detection_score = 0.5F,
              .suppression_overlap = 0.1F,
              .birth_score = 0.7F,
              .match_overlap = 0.1F,
              .confirm_overlap = 0.5F,
              .probation_frames = 15,
              .misses_allowed = 8,
              .duplicates_allowed = 8,
              .hides_only_on_probation = true,
              .first_credit = 30,
              .most_credit = 30,
              .least_credit = -1,
              .refresh_period = 16,
              .refresh_score = 0.8F,
              .refresh_overlap = 0.8F,
              .refreshes_from_track = true,
              .occlusion_overlap = 0.7F,
              .speck_area = 16,
              .most_objects = 10000},
};

typedef struct {
    const char *path; /* keys between dots */
    double low, high;
    enum { FIXED, WHOLE, REAL, FLAG } type; /* A fixed value is one that the code assumes, and has no field. */
    size_t offset;
} key;

#define FIELD(name)                                                                                                    \
    _Generic(tc_sam3_released_tracker.name, int                                                                        \
             : WHOLE, float                                                                                            \
             : REAL, bool                                                                                              \
             : FLAG),                                                                                                  \
        offsetof(tc_sam3_tracker_config, name)
#define TRACKER "tracker_config."
#define DECODER TRACKER "mask_decoder_config."

static const key keys[] = {
    {"score_threshold_detection", 0, 1, FIELD(rules.detection_score)},
    {"det_nms_thresh", 0, 1, FIELD(rules.suppression_overlap)},
    {"new_det_thresh", 0, 1, FIELD(rules.birth_score)},
    {"assoc_iou_thresh", 1e-6, 1, FIELD(rules.match_overlap)},
    {"trk_assoc_iou_thresh", 1e-6, 1, FIELD(rules.confirm_overlap)},
    {"hotstart_delay", 0, 256, FIELD(rules.probation_frames)},
    {"hotstart_unmatch_thresh", 0, 1e6, FIELD(rules.misses_allowed)},
    {"hotstart_dup_thresh", 0, 1e6, FIELD(rules.duplicates_allowed)},
    {"suppress_unmatched_only_within_hotstart", 0, 1, FIELD(rules.hides_only_on_probation)},
    {"decrease_trk_keep_alive_for_empty_masklets", 0, 1, FIELD(rules.absence_costs_credit)},
    {"init_trk_keep_alive", -1e6, 1e6, FIELD(rules.first_credit)},
    {"max_trk_keep_alive", -1e6, 1e6, FIELD(rules.most_credit)},
    {"min_trk_keep_alive", -1e6, 1e6, FIELD(rules.least_credit)},
    {"recondition_every_nth_frame", -1, 1e9, FIELD(rules.refresh_period)},
    {"high_conf_thresh", 0, 1, FIELD(rules.refresh_score)},
    {"high_iou_thresh", 1e-6, 1, FIELD(rules.refresh_overlap)},
    {"recondition_on_trk_masks", 0, 1, FIELD(rules.refreshes_from_track)},
    {"suppress_overlapping_based_on_recent_occlusion_threshold", 0, 1, FIELD(rules.occlusion_overlap)},
    {"fill_hole_area", 0, 1e9, FIELD(rules.speck_area)},
    {"max_num_objects", 1, 1e9, FIELD(rules.most_objects)},

    {DECODER "num_hidden_layers", 1, 64, FIELD(decoder_layers)},
    {DECODER "num_attention_heads", 1, 64, FIELD(decoder_heads)},
    {DECODER "dynamic_multimask_stability_delta", 0, 1e6, FIELD(stability_margin)},
    {DECODER "dynamic_multimask_stability_thresh", 0, 1, FIELD(stability)},
    {TRACKER "memory_attention_num_layers", 1, 64, FIELD(attention_layers)},
    {TRACKER "memory_fuser_num_layers", 1, 64, FIELD(fuser_layers)},
    {TRACKER "num_maskmem", 2, TC_SAM3_MAX_MEMORIES / 2.0, FIELD(memory_frames)},
    {TRACKER "max_cond_frame_num", 1, TC_SAM3_MAX_MEMORIES / 2.0, FIELD(anchors)},
    {TRACKER "max_object_pointers_in_encoder", 2, TC_SAM3_MAX_POINTERS / 2.0, FIELD(pointer_frames)},

    {DECODER "dynamic_multimask_via_stability", 1, 1},
    {TRACKER "memory_attention_num_attention_heads", 1, 1},
    {TRACKER "memory_attention_rope_theta", 10000, 10000},
    {TRACKER "rope_parameters.rope_theta", 10000, 10000},
    {TRACKER "sigmoid_scale_for_mem_enc", 20, 20},
    {TRACKER "sigmoid_bias_for_mem_enc", -10, -10},
    {TRACKER "multimask_output_in_sam", 1, 1},
    {TRACKER "multimask_output_for_tracking", 1, 1},
    {TRACKER "multimask_min_pt_num", 0, 0},
    {TRACKER "multimask_max_pt_num", 1, 1},
};

static tc_status read_key(tc_field field, const key *k, tc_sam3_tracker_config *config, tc_error *err) {
    char name[64];
    for (const char *rest = k->path; tc_next_item(&rest, '.', name, sizeof name);) field = tc_field_get(field, name);
    if (!field.value) return TIERCEL_OK;
    double number = json_is_true(field.value);
    if (!json_is_boolean(field.value)) TC_TRY(tc_field_number(field, &number, err));
    if (k->type == FIXED && number != k->low)
        return tc_field_fail(field, err, "only %g is supported, not %g", k->low, number);
    if (number < k->low || number > k->high || (k->type != REAL && number != floor(number))) {
        return tc_field_fail(field, err, "expected a %snumber from %g to %g, found %g", k->type == REAL ? "" : "whole ",
                             k->low, k->high, number);
    }
    void *place = (char *)config + k->offset;
    if (k->type == WHOLE) *(int *)place = (int)number;
    if (k->type == REAL) *(float *)place = (float)number;
    if (k->type == FLAG) *(bool *)place = number != 0;
    return TIERCEL_OK;
}

void tc_sam3_tracker_config_read(tc_field root, tc_sam3_tracker_config *config) {
    for (int i = 0; i < TC_COUNT(keys) && !config->refusal.status; i++)
        read_key(root, &keys[i], config, &config->refusal);
}
