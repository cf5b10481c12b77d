/* The way of a load, and of a frame, through BEVDet's parts. */
#include "models/bevdet/bevdet.h"

#include <math.h>

#include "base/clock.h"
#include "graph/params.h"
#include "models/bevdet/cameras.h"
#include "models/bevdet/decode.h"
#include "models/bevdet/history.h"
#include "models/bevdet/info.h"
#include "models/bevdet/settings.h"
#include "models/outputs.h"
#include "models/pixel_feed.h"

typedef struct {
    tc_bevdet_config config;
    tc_outputs outputs;
    tc_bevdet_ports ports;
    tc_bevdet_optics optics;
    tc_pixel_feed *feed;
    tc_bevdet_rigs rigs;
    tc_history history;
    bool scales_intrinsics; /* by the settings at load */
    bool warned_of_rig;
} bevdet;

/* ---- Loading */

static tc_input_axis picked_axis(int source, int input, int crop, float ratio, tc_arena *arena) {
    int *picks = TC_NEW(arena, int, input);
    for (int i = 0; picks && i < input; i++) picks[i] = (int)tc_preprocess_source(i, crop, ratio);
    return (tc_input_axis){source, input, picks};
}

static tc_status create_feed(bevdet *b, tc_runtime *runtime, tc_error *err) {
    const tc_bevdet_config *c = &b->config;
    const tc_input_form form = {
        TC_FILTER_BILINEAR, TIERCEL_PIXELS_BGR,
        picked_axis(c->source.height, c->input.height, c->crop.height, c->ratio, &runtime->arena),
        picked_axis(c->source.width, c->input.width, c->crop.width, c->ratio, &runtime->arena), c->camera_count};
    if (!form.rows.picks || !form.columns.picks) return tc_out_of_memory(err);
    return tc_pixel_feed_create(runtime, b->ports.pixels, &form, &b->feed, err);
}

static tc_status create_history(bevdet *b, tiercel_model *model, tc_error *err) {
    tc_runtime *runtime = &model->runtime;
    const tc_bevdet_config *c = &b->config;
    if (tc_model_parity(model)) TC_TRY(tc_settings_set_default(&runtime->settings, TC_BEVDET_HISTORY_STRIDE, "1", err));
    const int stride = (int)runtime->settings.at[TC_BEVDET_HISTORY_STRIDE].number, streams = model->streams.capacity;
    const double span_s = c->slots * c->history_spacing_s;
    const tc_history_length length =
        stride ? (tc_history_length){c->slots * stride} : (tc_history_length){c->slots, span_s + c->history_spacing_s};
    TC_TRY(tc_model_set_history(model, length, c->history_spacing_s / (stride ? stride : 1), span_s, err));
    tc_map_store *store;
    TC_TRY(tc_map_store_create(runtime->engine, TC_BEVDET_HISTORY, tc_history_entries(c),
                               streams * tc_history_most_maps(c), &runtime->arena, &store, err));
    return tc_history_create(c, streams, stride, store, &runtime->arena, &b->history, err);
}

static tc_status open_bevdet(tiercel_model *model, tc_error *err) {
    tc_runtime *runtime = &model->runtime;
    tc_arena *arena = &runtime->arena;
    bevdet *b = model->own = TC_NEW(arena, bevdet, 1);
    if (!b) return tc_out_of_memory(err);

    tc_bevdet_signature signature;
    TC_TRY(tc_bevdet_import(model->weights, &runtime->log, &runtime->graph, &signature, &b->config, err));
    TC_TRY(tc_bevdet_configure(&b->config, model->weights, &runtime->settings, arena, &runtime->log, err));
    b->optics = (tc_bevdet_optics){&b->config, .parity = tc_model_parity(model)};
    b->scales_intrinsics = runtime->settings.at[TC_BEVDET_SCALE_INTRINSICS].number != 0;
    TC_TRY(tc_training_rig_load(&b->config, &b->optics.training, err));
    model->info.cameras = b->config.cameras;
    model->info.camera_count = b->config.camera_count;
    model->info.notice = b->config.notice;

    static const char *const decoded[] = {"detections"};
    b->outputs = (tc_outputs){decoded, 1};
    TC_TRY(tc_outputs_choose(runtime, &b->outputs, err));
    TC_TRY(tc_bevdet_rewrite(runtime->graph, &signature, &b->config, b->outputs.chosen, tc_history_entries(&b->config),
                             &b->ports, err));
    const tc_engine_options options = {.rig_slots = TC_RIG_SLOTS,
                                       .ahead_input = runtime->graph->inputs.at[b->ports.pixels].name};
    TC_TRY(tc_runtime_compile(runtime, &options, err));

    TC_TRY(create_history(b, model, err));
    TC_TRY(tc_bevdet_rigs_create(&b->config, &b->ports, runtime, &b->rigs, err));
    return create_feed(b, runtime, err);
}

/* ---- A frame */

static tc_status write_cameras(bevdet *b, const tiercel_frame *frame, const tc_settings *settings,
                               const tc_stream_step *step, tc_bevdet_cameras *cameras, tc_bevdet_rig *rig,
                               tc_error *err) {
    const bool scale_intrinsics = settings->at[TC_BEVDET_SCALE_INTRINSICS].number != 0;
    TC_TRY(tc_bevdet_choose_images(&b->optics, frame, scale_intrinsics, cameras->given, cameras->sources, err));
    TC_TRY(tc_bevdet_place_cameras(&b->optics, frame, step, scale_intrinsics, cameras, rig, err));
    TC_TRY(tc_bevdet_rigs_load(&b->rigs, rig, err));
    return tc_pixel_feed_write(b->feed, frame, cameras->sources, err);
}

/* If the frame's own parameters lead to other pixels, the feed sees that, and prepares them again. */
static tc_status choose_next_images(const void *model, const tiercel_frame *next, tc_source_image *sources,
                                    tc_error *err) {
    const bevdet *b = model;
    const tc_camera *given[TC_MAX_CAMERAS];
    return tc_bevdet_choose_images(&b->optics, next, b->scales_intrinsics, given, sources, err);
}

static tc_status write_history(const bevdet *b, tc_engine *engine, const tc_history_plan *plan, bool reset,
                               tc_error *err) {
    int32_t read_entries[TC_BEVDET_MAX_SLOTS], write_entry;
    TC_TRY(tc_map_store_prepare(b->history.store, plan->maps, b->config.slots, read_entries, &write_entry, err));
    tc_fill_input(engine, b->ports.read_entries, read_entries);
    tc_fill_input(engine, b->ports.write_entry, &write_entry);
    tc_fill_input(engine, b->ports.transforms, plan->transforms);
    tc_fill_input(engine, b->ports.flag, &(int32_t){!reset}); /* 0 puts copies of the present in place of the past. */
    return TIERCEL_OK;
}

static tc_status read_detections(const bevdet *b, const tc_engine *engine, const tc_decode_rules *rules,
                                 tiercel_result *result, tc_error *err) {
    tc_tensor best[TC_BEST_OUTPUT_COUNT];
    for (int i = 0; i < TC_BEST_OUTPUT_COUNT; i++) best[i] = tc_engine_read(engine, b->outputs.raw_count + i);
    const float *means = best[TC_HEAD_MEANS].data;
    for (int head = 0; head < TC_HEAD_COUNT; head++) {
        const int channels = head == TC_HEAD_HEATMAP ? b->config.class_count : tc_bevdet_heads[head].channels;
        TC_TRY(tc_check_finite(tc_bevdet_heads[head].output, means, channels, err));
        means += channels;
    }
    const tc_candidates candidates = {(int)best[TC_BEST_SCORES].shape.dim[0], best[TC_BEST_SCORES].data,
                                      best[TC_BEST_CELLS].data, best[TC_BEST_LABELS].data, best[TC_BEST_BOXES].data};
    result->has_node_twist = rules->node_twist;
    return tc_bevdet_decode(&b->config, rules, &candidates, &result->arena, &result->detections,
                            &result->detection_count, err);
}

static tc_status report_stream(const bevdet *b, const tc_stream_mark *mark, const tc_stream_step *step,
                               const tc_history_plan *plan, tiercel_result *result, tc_error *err) {
    json_t *stream = tc_json_put(tc_stream_step_json(mark, step), "flag", json_integer(!step->reset));
    if (step->frame && step->course.is_timed) {
        json_t *ages = json_array();
        for (int i = 0; i < b->config.slots; i++)
            ages = tc_json_append(ages, json_real(round(plan->ages_s[i] * 1e3) / 1e3));
        stream = tc_json_put(stream, "history_s", ages);
    }
    TC_TRY(tc_result_add_meta(result, json_pack("{s:o}", "stream", stream), err));
    const double spacing_s = b->config.history_spacing_s;
    if (step->frame && step->course.is_timed && fabs(plan->ages_s[0] - spacing_s) > spacing_s / 2) {
        TC_TRY(tc_result_add_problem(result, err,
                                     "the latest map of the history is %.2g s old, and velocities assume %g s",
                                     plan->ages_s[0], spacing_s));
    }
    if (step->frame && !mark->has_timestamp && !b->history.stride) {
        TC_TRY(tc_result_add_problem(result, err,
                                     "there is no timestamp: the frame is taken to come %.3g s after the last",
                                     step->course.interval_s));
    }
    if (!step->frame || mark->has_pose) return TIERCEL_OK;
    return tc_result_add_problem(result, err, "there is no pose: %s",
                                 !step->course.is_located ? "velocities are relative to the vehicle"
                                 : b->optics.parity       ? "the vehicle is taken to be at the origin"
                                                          : "the vehicle is taken to move on as it did");
}

static tc_status report_rig(bevdet *b, const tc_bevdet_cameras *cameras, const tc_bevdet_rig *rig, const tc_log *log,
                            tiercel_result *result, tc_error *err) {
    const char *far_rig;
    TC_TRY(tc_bevdet_report_cameras(&b->optics, cameras, result, &far_rig, err));
    if (far_rig && !b->warned_of_rig) tc_log_write(log, TIERCEL_LOG_WARNING, "%s; expect worse detections", far_rig);
    b->warned_of_rig |= far_rig != NULL;
    return tc_result_add_meta(result,
                              json_pack("{s:{s:i, s:i, s:b}}", "rig", "points", rig->counts.points, "intervals",
                                        rig->counts.intervals, "cached", rig->known),
                              err);
}

static tc_status run_bevdet(tiercel_model *model, const tiercel_frame *frame, const tiercel_frame *next,
                            const tc_settings *settings, const tc_stream_step *step, tiercel_result *result,
                            tc_error *err) {
    bevdet *b = model->own;
    tc_engine *engine = model->runtime.engine;

    double start = tc_now_ms();
    tc_decode_rules rules;
    TC_TRY_IN(tc_decode_rules_read(&b->config, settings, &rules, err), err, "params");
    tc_bevdet_cameras cameras;
    tc_bevdet_rig rig;
    TC_TRY(write_cameras(b, frame, settings, step, &cameras, &rig, err));
    const tc_pose *pose = b->optics.parity ? &frame->stream.pose : &step->course.pose;
    const tc_history_plan plan = tc_history_prepare(&b->history, step, pose);
    TC_TRY(write_history(b, engine, &plan, step->reset, err));
    tc_result_add_time(result, "preprocess", tc_now_ms() - start);

    TC_TRY(tc_pixel_feed_run(b->feed, next, choose_next_images, b, err));
    const double *region_ms = tc_engine_last_run(engine)->region_ms;
    tc_result_add_time(result, "encode", region_ms[TC_BEVDET_ENCODE]);
    tc_result_add_time(result, "bevpool", region_ms[TC_BEVDET_POOL]);
    tc_result_add_time(result, "bev_decode", region_ms[TC_BEVDET_DECODE]);
    tc_runtime_add_times(&model->runtime, result);

    start = tc_now_ms();
    TC_TRY(tc_outputs_read_raw(&b->outputs, &model->runtime, result, err));
    if (b->outputs.chosen) TC_TRY(read_detections(b, engine, &rules, result, err));
    TC_TRY(report_stream(b, &frame->stream, step, &plan, result, err));
    TC_TRY(report_rig(b, &cameras, &rig, &model->runtime.log, result, err));
    TC_TRY(tc_bevdet_rigs_keep(&b->rigs, &rig, err));
    tc_history_commit(&b->history, step, pose);
    tc_result_add_time(result, "postprocess", tc_now_ms() - start);
    return TIERCEL_OK;
}

/* ---- Descriptions */

static json_t *describe(const tiercel_model *model) {
    const bevdet *b = model->own;
    return tc_json_put(tc_bevdet_config_json(&b->config), "outputs",
                       tc_outputs_json(&b->outputs, model->runtime.engine));
}

static json_t *describe_streams(const tiercel_model *model) {
    const int stride = ((const bevdet *)model->own)->history.stride;
    return json_pack("{s:o}", "history_stride", stride ? json_integer(stride) : json_null());
}

const tc_model_kind tc_bevdet = {
    .info = &tc_bevdet_info,
    .settings = {TC_BEVDET_NAME, tc_bevdet_settings, TC_BEVDET_SETTING_COUNT},
    .weights_file = "bevdet_one_lt_d.onnx",
    .has_default_stream = true,
    .open = open_bevdet,
    .run = run_bevdet,
    .describe = describe,
    .describe_streams = describe_streams,
};
