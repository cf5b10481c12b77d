/* Runs the tracker's engines on the image that the detector's holds: from clicks, a mask or memories to one object's
 * mask, and from a mask to a memory. Maps go from one engine to the next without leaving the device. */
#pragma once

#include "models/sam3/laps.h"
#include "models/sam3/tracker/bank.h"
#include "models/sam3/tracker/engines.h"
#include "vision/plane.h"

typedef struct {
    tc_sam3_engines engines;
    bool has_features; /* of the detector's image; the caller clears it when that changes */

    /* The caller sets these for each frame. */
    tc_sam3_laps *laps;
    int image_width, image_height;
} tc_sam3_segmenter;

/* The best of the decoder's candidates. It is valid until the segmenter's next call. */
typedef struct {
    const float *logits;
    float iou;      /* as it predicts */
    float presence; /* a logit */
    const float *pointer;
} tc_sam3_segment;

tc_status tc_sam3_segment_clicks(tc_sam3_segmenter *segmenter, const tiercel_prompt *clicks, bool in_video,
                                 tc_sam3_segment *out, tc_error *err);

/* `slots` is the device memory that the bank's entries refer to. `clicks` may be NULL. */
tc_status tc_sam3_segment_remembered(tc_sam3_segmenter *segmenter, const tc_sam3_bank *bank, const char *slots,
                                     const tiercel_prompt *clicks, tc_sam3_segment *out, tc_error *err);

/* `mask` is square, from 0 to 1, and of any multiple of TC_SAM3_MASK_STRIDE. */
tc_status tc_sam3_segment_mask(tc_sam3_segmenter *segmenter, tc_plane mask, tc_sam3_segment *out, tc_error *err);

static inline int tc_sam3_memory_side(const tc_sam3_config *config) { return 16 * config->grid; }
size_t tc_sam3_memory_bytes(const tc_sam3_config *config);

/* Writes a memory to `slot`, on the device, from a mask of that side, from 0 to 1. */
tc_status tc_sam3_memorize(tc_sam3_segmenter *segmenter, tc_plane mask, bool is_absent, void *slot, tc_error *err);
