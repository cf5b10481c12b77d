/* Follows the objects of each stream. A frame works on a copy of its stream's tracks, and writes memories only to slots
 * that none of those refers to. So a frame that fails changes nothing, and one that is sent again can start over. */
#pragma once

#include "models/sam3/detector.h"
#include "models/sam3/tracker/segmenter.h"

/* It holds no pointers. Times are numbers of the stream's frames. */
typedef struct {
    int32_t id;
    char name[TC_MAX_PROMPT_BYTES + 1]; /* its phrase, or what its clicks called it */
    float score;
    bool is_clicked; /* Clicks started it, and no detection. */
    bool is_vouched; /* Clicks started or corrected it. */
    int origin;      /* the query of that detection, or the prompt of those clicks */
    int64_t born, last_seen, last_covered;
    int misses, credit;

    /* The older tracks with which it has shared detections, and how many. */
    int rival_count;
    struct {
        int32_t id, shared;
    } rivals[TC_SAM3_MAX_RIVALS];

    tc_sam3_bank bank;
} tc_sam3_track;

typedef struct {
    tc_sam3_track *at; /* oldest first, with room for twice the capacity: those that come, beside those that go */
    int count;
    int32_t next_id;
} tc_sam3_tracks;

typedef struct {
    tc_sam3_tracks before, after; /* its last frame */
    char *slots;                  /* on the device; NULL until the stream's place is first used */
    bool has_warned;              /* that it is full */
} tc_sam3_stream;

typedef struct {
    tc_sam3_segmenter segmenter;
    int capacity, slot_count; /* of each stream */
    tc_sam3_stream *streams;  /* parallel to the model's */
    tc_sam3_tracks work;
} tc_sam3_tracker;

static inline const char *tc_sam3_name_of_clicked(const char *name) { return *name ? name : "object"; }

/* This serves the setting `track`. The segmenter's engines must be open, and are loaded now. */
tc_status tc_sam3_tracker_open(tc_sam3_tracker *tracker, int stream_count, tc_error *err);

/* Takes the stream's memory, on the host and the device, unless it has it. */
tc_status tc_sam3_tracker_reserve(tc_sam3_tracker *tracker, int index, tc_error *err);

/* Refuses this one of the frame's prompts if it repeats an earlier one, or corrects a track that is not there. */
tc_status tc_sam3_tracker_check(const tc_sam3_tracker *tracker, const tiercel_frame *frame, int index,
                                const tc_stream_step *step, tc_error *err);

/* Once every prompt has its answer, gives them their instances. The stream changes only with the commit. */
tc_status tc_sam3_tracker_follow(tc_sam3_tracker *tracker, tc_sam3_inquiry *q, const tc_stream_step *step,
                                 tc_error *err);
void tc_sam3_tracker_commit(tc_sam3_tracker *tracker, const tc_stream_step *step);
