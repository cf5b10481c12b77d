/* A loaded model: what all kinds share, and the few things that each kind does for itself. */
#pragma once

#include "models/frame.h"
#include "models/info.h"
#include "models/runtime.h"

typedef struct {
    const tc_model_info *info;
    tc_setting_table settings; /* its `owner` is the info's name */
    const char *weights_file;  /* the released files' names, between commas, best first */
    bool has_default_stream;   /* with `parity`, a frame without `stream` is in "default", and not in none */

    /* Imports `weights`, calls tc_runtime_compile() and tc_model_set_history(), completes the model's `info`, and sets
     * `own`. All of its memory comes from the arena. */
    tc_status (*open)(tiercel_model *model, tc_error *err);

    /* `settings` has the frame's parameters laid over it. This is the last step of a frame that can fail: it changes
     * its own state for `step->slot` only once it has succeeded. */
    tc_status (*run)(tiercel_model *model, const tiercel_frame *frame, const tiercel_frame *next,
                     const tc_settings *settings, const tc_stream_step *step, tiercel_result *result, tc_error *err);

    /* These give members for the JSON that describes the model, and its streams. The second is optional. */
    json_t *(*describe)(const tiercel_model *model);
    json_t *(*describe_streams)(const tiercel_model *model);

    /* Optional: ends what `own` holds beyond the arena, before the device is closed. `open` may have failed. */
    void (*close)(tiercel_model *model);

    /* For a model that `tracks`: all that it keeps for the stream in this slot, as bytes in `arena`, and back again.
     * The bytes start with `room` zeros, which are the caller's to fill. */
    tc_status (*save_stream)(tiercel_model *model, int slot, size_t room, tc_arena *arena, tc_file *snapshot,
                             tc_error *err);
    tc_status (*load_stream)(tiercel_model *model, int slot, tc_file snapshot, tc_error *err);
} tc_model_kind;

struct tiercel_model {
    tc_runtime runtime;
    const tc_model_kind *kind;
    tc_model_info info;
    const char *weights; /* the path of the file */
    tc_streams streams;
    bool warned_of_orientation;
    void *own;
};

/* On failure `*out` is NULL. */
tc_status tc_model_open(const tc_model_kind *kind, const tiercel_options *options, tiercel_model **out, tc_error *err);
void tc_model_close(tiercel_model *model); /* Accepts NULL. */

/* `next`, which may be NULL, is the frame that is likely to follow. */
tc_status tc_model_run(tiercel_model *model, const tiercel_frame *frame, const tiercel_frame *next,
                       tiercel_result *result, tc_error *err);

/* `interval_s` is assumed between frames without timestamps. A longer gap than `gap_s` restarts a stream by default. */
tc_status tc_model_set_history(tiercel_model *model, tc_history_length history, double interval_s, double gap_s,
                               tc_error *err);

/* Whether the model does as its makers' runtime does, defects included. */
static inline bool tc_model_parity(const tiercel_model *model) {
    return model->runtime.settings.at[TC_SET_PARITY].number != 0;
}

/* For a model that `tracks`: a stream that it has, as bytes in `arena`; and back again, in the same build and setup.
 * Bytes of another layout are TIERCEL_BAD_INPUT. */
tc_status tc_model_save_stream(tiercel_model *model, const tc_stream_mark *mark, tc_arena *arena, tc_file *saved,
                               tc_error *err);
tc_status tc_model_load_stream(tiercel_model *model, tc_file saved, tc_error *err);

json_t *tc_model_json(const tiercel_model *model);
json_t *tc_model_streams_json(const tiercel_model *model);
