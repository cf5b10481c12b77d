/* The way of a load, and of a frame, through the detector and the tracker. */
#include "models/sam3/sam3.h"

#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "engine/timeline.h"
#include "models/answers.h"
#include "models/sam3/info.h"
#include "models/sam3/parts.h"
#include "models/sam3/settings.h"
#include "models/sam3/tracker/snapshot.h"

typedef struct {
    tc_sam3_detector detector;
    tc_sam3_tracker tracker;
} sam3;

/* ---- Loading */

static tc_status set_default_threshold(tc_runtime *runtime, const tc_sam3_network *network, tc_error *err) {
    if (!network->tracks && network->reference == TC_SAM3_META) return TIERCEL_OK;
    const char *text =
        tc_arena_format(&runtime->arena, "%g", network->tracks ? network->config.tracker.rules.detection_score : 0.3);
    return text ? tc_settings_set_default(&runtime->settings, TC_SAM3_SCORE_THRESHOLD, text, err)
                : tc_out_of_memory(err);
}

static tc_status open_sam3(tiercel_model *model, tc_error *err) {
    tc_runtime *runtime = &model->runtime;
    sam3 *s = model->own = TC_NEW(&runtime->arena, sam3, 1);
    if (!s) return tc_out_of_memory(err);
    const tc_sam3_network *network = &s->detector.network;
    TC_TRY(tc_sam3_engines_open(runtime, model->weights, network, &s->tracker.segmenter.engines, err));
    TC_TRY(tc_sam3_detector_open(model, &s->detector, err));
    TC_TRY(set_default_threshold(runtime, network, err));
    TC_TRY(tc_model_set_history(model, (tc_history_length){network->tracks ? INT_MAX : 0}, 1, 0, err));
    if (!network->tracks) return TIERCEL_OK;
    model->info.tracks = true;
    model->info.look_ahead = (int)tc_max(network->config.tracker.rules.probation_frames - 1, 0);
    return tc_sam3_tracker_open(&s->tracker, model->streams.capacity, err);
}

static void close_sam3(tiercel_model *model) {
    tc_sam3_engines_close(&((sam3 *)model->own)->tracker.segmenter.engines);
}

/* ---- A frame */

static tc_status check_clicks(const sam3 *s, const tc_sam3_inquiry *q, const tiercel_prompt *clicks, tc_error *err) {
    const int room = s->tracker.segmenter.engines.max_points;
    if (clicks->point_count > (size_t)room)
        return tc_fail(err, TIERCEL_BAD_INPUT, "has %zu points, and there is room for %d; raise max_points",
                       clicks->point_count, room);
    if (clicks->track_id != TIERCEL_NO_TRACK && !q->is_tracked)
        return tc_fail(err, TIERCEL_BAD_INPUT, "a track_id needs the setting track, and a frame of a stream");
    if (tc_sam3_wants(&s->detector.network, TC_SAM3_WANT_INSTANCES)) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "clicks give instances, which the setting outputs leaves out");
}

/* All of them, so that a bad one does not cost the image pass. */
static tc_status check_prompts(sam3 *s, tc_sam3_inquiry *q, const tc_stream_step *step, tc_error *err) {
    for (int i = 0; i < q->frame->prompt_count; i++) {
        const tiercel_prompt *prompt = &q->frame->prompts[i];
        const bool is_phrase = !tc_prompt_is_clicks(prompt);
        q->phrase_count += is_phrase;
        TC_TRY_IN(is_phrase ? tc_sam3_check_phrase(&s->detector, prompt, err) : check_clicks(s, q, prompt, err), err,
                  "prompts[%d]", i);
        if (q->is_tracked) TC_TRY_IN(tc_sam3_tracker_check(&s->tracker, q->frame, i, step, err), err, "prompts[%d]", i);
    }
    return TIERCEL_OK;
}

/* Meta's code fills the holes of a clicked mask. */
static tc_status segment_clicks(sam3 *s, tc_sam3_inquiry *q, int index, tc_error *err) {
    enum { LARGEST_HOLE = 256 };
    tc_sam3_segment found;
    tc_plane logits;
    tiercel_mask mask;
    TC_TRY(tc_sam3_segment_clicks(&s->tracker.segmenter, &q->frame->prompts[index], false, &found, err));
    TC_TRY(tc_sam3_keep_logits(q, found.logits, &logits, err));
    if (s->detector.network.reference == TC_SAM3_META) {
        logits = tc_plane_copy(logits.values, logits.width, &q->scratch);
        TC_TRY(tc_plane_fill_pieces(logits, LARGEST_HOLE, 10, err));
    }
    TC_TRY(tc_sam3_decode_mask(q->decoding, logits.values, &mask, err));
    tiercel_instance instance = tc_instance_of_mask(found.iou, mask, TIERCEL_NO_TRACK);
    if (!tc_sam3_wants(&s->detector.network, TC_SAM3_WANT_MASKS)) instance.mask = (tiercel_mask){0};
    return tc_result_add_instance(q->decoding.result, index, instance, err);
}

static tc_status answer(sam3 *s, tc_sam3_inquiry *q, int index, tc_error *err) {
    const tiercel_prompt *prompt = &q->frame->prompts[index];
    if (!tc_prompt_is_clicks(prompt)) return tc_sam3_ask(&s->detector, q, index, err);
    TC_TRY(tc_result_add_answer(q->decoding.result, tc_sam3_name_of_clicked(prompt->text), 1, err));
    return q->is_tracked ? TIERCEL_OK : segment_clicks(s, q, index, err);
}

static tc_status prepare_tracker(sam3 *s, tc_sam3_inquiry *q, tc_error *err) {
    if (tc_engine_is_profiled(s->detector.engine))
        return tc_fail(err, TIERCEL_UNSUPPORTED,
                       "a profile does not cover clicks or tracking; timing_ms has the tracker's times");
    tc_sam3_segmenter *segmenter = &s->tracker.segmenter;
    segmenter->laps = &q->laps;
    segmenter->image_width = q->image.width;
    segmenter->image_height = q->image.height;
    TC_TRY(tc_sam3_engines_load(&segmenter->engines, err));
    return tc_sam3_run_backbone(&s->detector, q, err);
}

static tc_status add_mask_logits(const tc_sam3_inquiry *q, tiercel_result *result, tc_error *err) {
    const size_t side = q->decoding.mask_size, bytes = side * side * sizeof(float);
    TC_TRY(tc_result_add_tensor(result, "mask_logits", &(tc_tensor){TC_F32, TC_SHAPE(q->mask_logits.count, side, side)},
                                err));
    char *rows = (char *)result->tensors.at[result->tensors.count - 1].data;
    for (int i = 0; i < q->mask_logits.count; i++) memcpy(rows + i * bytes, q->mask_logits.at[i], bytes);
    return TIERCEL_OK;
}

static tc_status conclude(const sam3 *s, tc_sam3_inquiry *q, const tc_settings *settings, bool known_image,
                          tc_error *err) {
    tiercel_result *result = q->decoding.result;
    if (tc_sam3_wants(&s->detector.network, TC_SAM3_WANT_POLYGONS)) TC_TRY(tc_result_add_polygons(result, err));
    if (tc_sam3_wants(&s->detector.network, TC_SAM3_WANT_MASK_LOGITS)) TC_TRY(add_mask_logits(q, result, err));
    tc_sam3_lap(&q->laps, &q->laps.postprocess_ms);
    tc_sam3_laps_report(&q->laps, result);
    return tc_result_add_meta(result,
                              json_pack("{s:s, s:[i, i], s:{s:b, s:i}}", "reference",
                                        settings->at[TC_SAM3_REFERENCE].text, "image_size", q->image.width,
                                        q->image.height, "cached", "image", known_image, "phrases", q->phrases_known),
                              err);
}

static tc_status inquire(sam3 *s, tc_sam3_inquiry *q, const tc_settings *settings, const tc_stream_step *step,
                         tc_error *err) {
    TC_TRY(check_prompts(s, q, step, err));

    /* A new frame of a video is new whatever it shows, so that a still scene takes as long as any other. */
    const bool may_repeat = !q->frame->stream.has_timestamp || (q->is_tracked && step->repeated);
    bool known_image;
    const tc_status written = tc_sam3_write_image(&s->detector, q, may_repeat, &known_image, err);
    s->tracker.segmenter.has_features &= known_image;
    TC_TRY(written);

    if (q->is_tracked || q->phrase_count < q->frame->prompt_count) TC_TRY(prepare_tracker(s, q, err));
    for (int i = 0; i < q->frame->prompt_count; i++) TC_TRY(answer(s, q, i, err));
    if (q->is_tracked) TC_TRY(tc_sam3_tracker_follow(&s->tracker, q, step, err));
    TC_TRY(conclude(s, q, settings, known_image, err));
    if (q->is_tracked) tc_sam3_tracker_commit(&s->tracker, step);
    return TIERCEL_OK;
}

static tc_status run_sam3(tiercel_model *model, const tiercel_frame *frame, const tiercel_frame *next,
                          const tc_settings *settings, const tc_stream_step *step, tiercel_result *result,
                          tc_error *err) {
    (void)next;
    sam3 *s = model->own;
    const tc_sam3_network *network = &s->detector.network;
    tc_sam3_inquiry q = {frame, .is_tracked = network->tracks && step->slot >= 0, .laps = {tc_now_ms()}};
    const tc_camera *camera;
    TC_TRY(tc_frame_find_prompted(frame, q.is_tracked, &camera, err));
    q.image = tc_camera_image(camera);
    q.decoding = (tc_sam3_decoding){network->reference == TC_SAM3_TRANSFORMERS,
                                    (float)settings->at[TC_SAM3_SCORE_THRESHOLD].number,
                                    q.image.width,
                                    q.image.height,
                                    network->config.queries,
                                    tc_sam3_mask_size(&network->config),
                                    model->runtime.pool,
                                    result};

    tc_sam3_segmenter *segmenter = &s->tracker.segmenter;
    const int faults = tc_sam3_engines_faults(&segmenter->engines);
    const tc_status status = inquire(s, &q, settings, step, err);
    tc_arena_release(&q.scratch);
    if (tc_sam3_engines_faults(&segmenter->engines) != faults) {
        s->detector.written_pixels = NULL;
        tc_streams_forget_all(&model->streams, &model->runtime.log);
    }
    return status;
}

/* ---- Descriptions */

static json_t *describe(const tiercel_model *model) {
    const sam3 *s = model->own;
    const tc_sam3_network *network = &s->detector.network;
    const int side = network->config.image_size, mask_side = tc_sam3_mask_size(&network->config);
    return json_pack("{s:[i, i], s:[i, i], s:i, s:i, s:o, s:o}", "image_size", side, side, "mask_size", mask_side,
                     mask_side, "queries", network->config.queries, "context", network->config.context, "outputs",
                     tc_outputs_json(&network->outputs, model->runtime.engine), "tracker",
                     tc_sam3_engines_json(&s->tracker.segmenter.engines));
}

static tc_status save_stream(tiercel_model *model, int slot, size_t room, tc_arena *arena, tc_file *snapshot,
                             tc_error *err) {
    return tc_sam3_snapshot_take(&((sam3 *)model->own)->tracker, slot, room, arena, snapshot, err);
}

static tc_status load_stream(tiercel_model *model, int slot, tc_file snapshot, tc_error *err) {
    return tc_sam3_snapshot_restore(&((sam3 *)model->own)->tracker, slot, snapshot, err);
}

const tc_model_kind tc_sam3 = {
    .info = &tc_sam3_info,
    .settings = {TC_SAM3_NAME, tc_sam3_settings, TC_SAM3_SETTING_COUNT},
    .weights_file = "model.safetensors,sam3.pt",
    .open = open_sam3,
    .run = run_sam3,
    .describe = describe,
    .close = close_sam3,
    .save_stream = save_stream,
    .load_stream = load_stream,
};
