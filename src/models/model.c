#include "models/model.h"

#include <string.h>

#include "base/clock.h"
#include "models/weights.h"
#include "vision/presets.h"

static tc_status load(tiercel_model *model, const tiercel_options *options, tc_error *err) {
    tc_runtime *runtime = &model->runtime;
    TC_TRY(tc_runtime_begin(runtime, &model->kind->settings, options, err));
    const tc_setting_value *settings = runtime->settings.at;
    TC_TRY(tc_weights_find(settings[TC_SET_WEIGHTS].text, model->kind->weights_file, &runtime->arena, &model->weights,
                           err));
    TC_TRY(tc_streams_create(&runtime->arena, (int)settings[TC_SET_MAX_STREAMS].number, &model->streams, err));
    TC_TRY(model->kind->open(model, err));
    if (model->info.notice) tc_log_write(&runtime->log, TIERCEL_LOG_WARNING, "%s", model->info.notice);
    return TIERCEL_OK;
}

tc_status tc_model_set_history(tiercel_model *model, tc_history_length history, double interval_s, double gap_s,
                               tc_error *err) {
    tc_runtime *runtime = &model->runtime;
    const char *gap = tc_arena_format(&runtime->arena, "%g", tc_model_parity(model) ? 0 : gap_s);
    if (!gap) return tc_out_of_memory(err);
    TC_TRY(tc_settings_set_default(&runtime->settings, TC_SET_MAX_GAP, gap, err));
    model->info.history = history;
    model->streams.rules = (tc_stream_rules){interval_s, gap_s, runtime->settings.at[TC_SET_MAX_GAP].number,
                                             tc_model_parity(model), history.frames > 0};
    return TIERCEL_OK;
}

tc_status tc_model_open(const tc_model_kind *kind, const tiercel_options *options, tiercel_model **out, tc_error *err) {
    *out = NULL;
    tiercel_model *model = tc_alloc(1, sizeof *model);
    if (!model) return tc_out_of_memory(err);
    model->kind = kind;
    model->info = *kind->info;
    const tc_status status = load(model, options, err);
    if (status == TIERCEL_OK) {
        *out = model;
    } else {
        tc_model_close(model);
    }
    return status;
}

void tc_model_close(tiercel_model *model) {
    if (!model) return;
    if (model->own && model->kind->close) model->kind->close(model);
    tc_runtime_end(&model->runtime);
    tc_free(model);
}

static json_t *identity_json(const tiercel_model *model) {
    return json_pack("{s:s, s:s*}", "model", model->info.name, "notice", model->info.notice);
}

static json_t *orientations_json(const tiercel_frame *frame, bool applied) {
    json_t *by_camera = json_object();
    for (const tc_camera *camera = frame->cameras; camera < frame->cameras + frame->camera_count; camera++) {
        if (!camera->stored.orientation || tc_camera_is_turned(camera) != applied) continue;
        by_camera = tc_json_put(by_camera, camera->name, json_integer(camera->stored.orientation));
    }
    if (!by_camera || json_object_size(by_camera)) {
        return tc_json_put(json_object(), applied ? "exif_applied" : "exif_not_applied", by_camera);
    }
    return by_camera;
}

/* An image that viewers turn has two sets of axes, so its result says which it is in. */
static tc_status report_orientations(tiercel_model *model, const tiercel_frame *frame, tiercel_result *result,
                                     tc_error *err) {
    for (const tc_camera *camera = frame->cameras; camera < frame->cameras + frame->camera_count; camera++) {
        if (!camera->orientation || model->warned_of_orientation) continue;
        model->warned_of_orientation = true;
        tc_log_write(&model->runtime.log, TIERCEL_LOG_WARNING,
                     "%s: EXIF orientation %d is not applied, because %s. Results list such images in "
                     "meta.exif_not_applied",
                     camera->name, camera->orientation,
                     tc_model_parity(model) ? "parity is set" : "a calibration describes the rows as they are stored");
    }
    return tc_result_add_meta(result, tc_json_merge(orientations_json(frame, true), orientations_json(frame, false)),
                              err);
}

tc_status tc_model_run(tiercel_model *model, const tiercel_frame *frame, const tiercel_frame *next,
                       tiercel_result *result, tc_error *err) {
    const double start = tc_now_ms();
    tiercel_frame stored[2];
    if (tc_model_parity(model)) {
        frame = tc_frame_as_stored(frame, &stored[0]);
        next = tc_frame_as_stored(next, &stored[1]);
    }
    tc_settings settings = model->runtime.settings;
    TC_TRY_IN(tc_settings_apply_params(&settings, frame->params, err), err, "params");
    TC_TRY(tc_result_add_meta(result, tc_json_merge(identity_json(model), tc_runtime_meta(&model->runtime)), err));
    TC_TRY(report_orientations(model, frame, result, err));
    TC_TRY(tc_result_add_meta(result, json_pack("{s:[]}", "problems"), err));

    const bool in_stream = frame->has_stream || (model->kind->has_default_stream && tc_model_parity(model));
    if (in_stream) TC_TRY(tc_streams_admit(&model->streams, &frame->stream, err));
    const tc_stream_step step = (in_stream ? tc_streams_plan : tc_streams_plan_lone)(&model->streams, &frame->stream);
    const int faults = tc_engine_faults(model->runtime.engine);
    const tc_status status = model->kind->run(model, frame, next, &settings, &step, result, err);
    if (tc_engine_faults(model->runtime.engine) != faults) tc_streams_forget_all(&model->streams, &model->runtime.log);
    TC_TRY(status);
    tc_streams_commit(&model->streams, &frame->stream, &step, &model->runtime.log);
    tc_result_add_time(result, "total", tc_now_ms() - start);
    return TIERCEL_OK;
}

typedef struct {
    size_t size;
    tc_stream stream;
} saved_place;

tc_status tc_model_save_stream(tiercel_model *model, const tc_stream_mark *mark, tc_arena *arena, tc_file *saved,
                               tc_error *err) {
    const int slot = tc_streams_plan(&model->streams, mark).slot;
    TC_TRY(model->kind->save_stream(model, slot, sizeof(saved_place), arena, saved, err));
    memcpy((void *)saved->bytes, &(saved_place){sizeof(saved_place), model->streams.slots[slot]}, sizeof(saved_place));
    return TIERCEL_OK;
}

tc_status tc_model_load_stream(tiercel_model *model, tc_file saved, tc_error *err) {
    saved_place place = {0};
    if (saved.size >= sizeof place) memcpy(&place, saved.bytes, sizeof place);
    if (place.size != sizeof place || place.stream.last.id[TC_MAX_STREAM_ID])
        return tc_fail(err, TIERCEL_BAD_INPUT, "the stream was stored by another version of Tiercel");
    const int slot = tc_streams_plan(&model->streams, &place.stream.last).slot;
    model->streams.slots[slot].last_use = 0;
    TC_TRY(
        model->kind->load_stream(model, slot, (tc_file){saved.bytes + sizeof place, saved.size - sizeof place}, err));
    place.stream.last_use = ++model->streams.clock;
    model->streams.slots[slot] = place.stream;
    return TIERCEL_OK;
}

json_t *tc_model_json(const tiercel_model *model) {
    json_t *object = tc_json_put(identity_json(model), "weights", tc_json_text(model->weights));
    object = tc_json_merge(object, model->kind->describe(model));
    object = tc_json_put(object, "presets", tc_preset_names());
    return tc_json_merge(object, tc_runtime_json(&model->runtime));
}

json_t *tc_model_streams_json(const tiercel_model *model) {
    json_t *object = tc_streams_json(&model->streams);
    return model->kind->describe_streams ? tc_json_merge(object, model->kind->describe_streams(model)) : object;
}
