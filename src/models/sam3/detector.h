/* The detector's way through a frame: the image once, and then a run for each phrase and those for its masks. */
#pragma once

#include "models/model.h"
#include "models/pixel_feed.h"
#include "models/sam3/decode.h"
#include "models/sam3/laps.h"
#include "models/sam3/phrases.h"
#include "vision/plane.h"

typedef struct {
    tc_sam3_network network;
    tc_sam3_phrases phrases;
    tc_engine *engine;
    tc_pixel_feed *feed;
    uint8_t *pixels;
    /* What the engine holds, unless it has had a fault since: */
    const uint8_t *written_pixels; /* NULL unless the last image came from the host */
    bool is_without_boxes;
    int faults;
} tc_sam3_detector;

/* An instance whose mask is left as logits, for tracking. */
typedef struct {
    int prompt, query;
    float score;
    tc_plane logits;
    tc_bit_mask bits;
} tc_sam3_detection;

/* The work on one frame. */
typedef struct {
    const tiercel_frame *frame;
    tc_image image;
    bool is_tracked;
    tc_sam3_decoding decoding;
    tc_sam3_laps laps;
    int phrase_count, phrases_asked, phrases_known;
    TC_LIST(tc_sam3_detection) detections; /* of a tracked frame, whose answers get no instances from the detector */
    TC_LIST(const float *) mask_logits;    /* the rows of that output */
    tc_arena scratch;
} tc_sam3_inquiry;

/* Builds the runtime's graph, and compiles it. */
tc_status tc_sam3_detector_open(tiercel_model *model, tc_sam3_detector *detector, tc_error *err);

tc_status tc_sam3_check_phrase(tc_sam3_detector *detector, const tiercel_prompt *prompt, tc_error *err);

/* `*known` says whether the engine has these pixels already. It is looked into only if the image `may_repeat`. */
tc_status tc_sam3_write_image(tc_sam3_detector *detector, const tc_sam3_inquiry *q, bool may_repeat, bool *known,
                              tc_error *err);

/* Runs the backbone, if it is due, and leaves what depends on a phrase. */
tc_status tc_sam3_run_backbone(tc_sam3_detector *detector, tc_sam3_inquiry *q, tc_error *err);

/* Adds the answer to this one of the frame's prompts. */
tc_status tc_sam3_ask(tc_sam3_detector *detector, tc_sam3_inquiry *q, int index, tc_error *err);

/* Copies the logits to the scratch, and makes them the next row of the output `mask_logits`. */
tc_status tc_sam3_keep_logits(tc_sam3_inquiry *q, const float *logits, tc_plane *copy, tc_error *err);
