/* What a command works on: the model that its arguments name, or the bare graph with its inputs. */
#pragma once

#include <jansson.h>

#include "cli/command.h"
#include "hub/hub.h"
#include "models/model.h"

typedef struct {
    tiercel_model *model;
    tiercel_graph *graph;
    tiercel_tensor *inputs; /* in the arguments' arena */
    size_t input_count;
    json_t *files;  /* the paths that were read to load the model, if the command writes files */
    double load_ms; /* without any download */
} tc_subject;

/* By its name or its alias; NULL if the model has none such. */
const tiercel_setting *tc_setting_named(const char *model, const char *name);
bool tc_was_given(const tc_arguments *arguments, const tiercel_setting *setting);

/* The setting `parity`, for where no model is open. */
bool tc_wants_parity(const tc_arguments *arguments);

/* Tells how else to get going, after a download has failed and been reported. */
void tc_subject_offer_other_weights(const tc_release *release);

/* The first steps of opening. One downloads the weights if it must, sets the option `weights` to their path, and
 * returns an exit code, having reported any failure. The other reads each --input. */
int tc_subject_find_weights(const tc_arguments *arguments, tc_weights *weights);
tc_status tc_subject_read_inputs(tc_arguments *arguments, tiercel_tensor **inputs, tc_error *err);

/* Downloads the weights if it must, before any device is opened. Returns an exit code, having reported any failure. */
int tc_subject_open(tc_arguments *arguments, tc_subject *subject);
void tc_subject_close(tc_subject *subject); /* Accepts a zeroed struct. */

/* A graph has its inputs already, and takes no frame. */
tc_status tc_subject_run(const tc_subject *subject, const tiercel_frame *frame, tiercel_result **out, tc_error *err);

/* All that decides a model's results, besides its frames, as store/setup.h has it. The caller owns `*out`. */
tc_status tc_subject_setup(const tc_subject *subject, json_t **out, tc_error *err);

/* Gives a frame the command line's per-call settings and prompts, which win over its own. */
tc_status tc_frame_apply_flags(const tc_arguments *arguments, tiercel_frame *frame, tc_error *err);

/* Reads a frame file, or an image if the model takes prompts, and applies the flags. On failure `*out` is NULL. */
tc_status tc_frame_read(const tc_arguments *arguments, const char *path, tiercel_frame **out, tc_error *err);

/* Makes it frame `step` of a drive round a wide bend, so that a model with a history has to move it, as on the road. */
tc_status tc_frame_drive_on(tiercel_frame *frame, int step, tc_error *err);
