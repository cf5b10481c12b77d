/* What a model says of itself. Code outside a model's folder learns of it only from here, never from its name. */
#pragma once

#include "models/gates.h"
#include "models/release.h"
#include "vision/calibration.h"

/* Each has a table in result_kinds.c. They are in the order of a result's JSON, where the agents and the detections
 * have one key, so a model gives at most one of those two. */
typedef enum {
    TC_RESULT_AGENTS,
    TC_RESULT_PLAN,
    TC_RESULT_BOXES_2D,
    TC_RESULT_OBSTACLES,
    TC_RESULT_TRAFFIC_LIGHT,
    TC_RESULT_LANE_MAP,
    TC_RESULT_DETECTIONS,
    TC_RESULT_ANSWERS,
    TC_RESULT_KIND_COUNT
} tc_result_kind;

#define TC_GIVES(kind) (1U << TC_RESULT_##kind)

/* A result can depend on this many frames before it in its stream; and on all frames of this many seconds before it,
 * and one more. */
typedef struct {
    int frames;
    double seconds;
} tc_history_length;

/* The ground that a model's bird's-eye grids cover, in metres: their front left corner, and their sides. */
typedef struct {
    double front, left, length, width;
} tc_extent;

/* A kind of model has one of these, which is true of its released weights. A loaded model has a copy, which its `open`
 * has made true of the weights at hand. */
typedef struct {
    const char *name;  /* as users type it */
    const char *title; /* as a sentence has it */

    /* Its inputs. A model that takes prompts has no rig: it looks at a frame's one image. */
    const char *const *cameras;
    int camera_count;
    int optional_cameras; /* A frame or a drive may lack this many of the last without a word. */
    bool needs_speed, takes_prompts;

    /* Optional: says whether a camera is far from that of its slot in training, and if so, in `text`, how. The width of
     * its images is 0 if it is not known. */
    bool (*differs_from_training)(int slot, const tc_calibration *calibration, int image_width, char *text,
                                  size_t size);

    unsigned results;          /* TC_GIVES() of each kind that it can give */
    const tc_release *release; /* NULL if there is nothing to download */
    tc_model_gates gates;

    /* Only a loaded model has these. */
    tc_history_length history;
    bool tracks;               /* A stream's instances have track ids, and depend on all frames before them. */
    int look_ahead;            /* A track may be rejected this many frames after it was first shown. */
    int32_t box_image_size[2]; /* the width and height of the image that its 2D boxes lie in */
    tc_extent lane_extent;
    const char *notice; /* what the weights' makers want every user to know, or NULL */
} tc_model_info;

enum { TC_MAX_MODELS = 16 };

/* These look among the rows of kinds.inc. They are apart from kinds.h, so that asking links no model's code. */
const tc_model_info *tc_model_info_at(size_t index); /* NULL past the end */
tc_status tc_model_info_find(const char *name, const tc_model_info **info, tc_error *err);
