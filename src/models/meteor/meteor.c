/* The way of a load, and of a frame, through METEOR's parts. */
#include "models/meteor/meteor.h"

#include "base/clock.h"
#include "models/map_store.h"
#include "models/meteor/decode.h"
#include "models/meteor/info.h"
#include "models/meteor/rewrite.h"
#include "models/pixel_feed.h"
#include "models/stage_slots.h"

static const char *const decoded_names[TC_WANT_COUNT] = {"detections",    "plan", "detections_2d", "unknown_obstacles",
                                                         "traffic_light", "lane", "heads"};
static tc_meteor_decode_fn *const decoders[TC_WANT_COUNT] = {
    tc_meteor_decode_agents,        tc_meteor_decode_plan, tc_meteor_decode_boxes_2d, tc_meteor_decode_obstacles,
    tc_meteor_decode_traffic_light, tc_meteor_decode_lane, tc_meteor_decode_heads};

static const float lane_decay = 0.7F; /* of the accumulator, from one frame to the next */

static const int fading_frames = 128; /* after which that leaves nothing in float32 */
static const double usual_interval_s = 0.1, longest_gap_s = 2;

enum { RESIDENT_LANE_SUMS = 6 }; /* the empty one, and enough for two streams */

/* The second is kept for a frame that is sent again. */
typedef struct {
    tc_meteor_memory after_latest, before_latest;
} stream;

typedef struct {
    tc_meteor_sizes sizes;
    bool parity;
    tc_outputs outputs;
    tc_meteor_inputs inputs;
    tc_meteor_tail tail;
    tc_pixel_feed *feed;
    tc_stage_slots rigs;
    stream *streams; /* parallels the model's slots */
    tc_map_store *lane_sums;
} meteor;

static bool wants(const meteor *m, int part) { return m->outputs.chosen >> part & 1; }

/* ---- Loading */

static tc_status choose_repairs(tiercel_model *model, const tc_meteor_signature *signature, tc_meteor_repairs *repairs,
                                tc_error *err) {
    tc_settings *settings = &model->runtime.settings;
    *repairs =
        tc_model_parity(model) ? (tc_meteor_repairs){0} : tc_meteor_find_repairs(model->runtime.graph, signature);
    TC_TRY(tc_settings_set_default(settings, TC_METEOR_INPUT_NORM, repairs->imagenet_norm ? "imagenet" : "onnx", err));
    TC_TRY(tc_settings_set_default(settings, TC_METEOR_DEPTH_MEAN_BINS, repairs->linear_depth_bins ? "linear" : "log",
                                   err));
    *repairs = (tc_meteor_repairs){settings->at[TC_METEOR_INPUT_NORM].number != 0,
                                   settings->at[TC_METEOR_DEPTH_MEAN_BINS].number != 0};
    return TIERCEL_OK;
}

static tc_status build_graph(meteor *m, tiercel_model *model, tc_error *err) {
    tc_runtime *runtime = &model->runtime;
    const tc_setting_value *settings = runtime->settings.at;
    tc_meteor_signature signature;
    TC_TRY(tc_meteor_import(model->weights, &runtime->log, &runtime->graph, &signature, err));
    m->sizes = signature.sizes;
    tc_meteor_repairs repairs;
    TC_TRY(choose_repairs(model, &signature, &repairs, err));
    TC_TRY(tc_meteor_rewrite(runtime->graph, &signature, repairs, &m->inputs, err));

    m->outputs = (tc_outputs){decoded_names, TC_WANT_COUNT};
    TC_TRY(tc_outputs_choose(runtime, &m->outputs, err));
    if (wants(m, TC_WANT_HEADS)) TC_TRY(tc_settings_set_default(&runtime->settings, TC_METEOR_HEADS, "true", err));
    if (settings[TC_METEOR_HEADS].number != 0) m->outputs.chosen |= 1U << TC_WANT_HEADS;
    return tc_meteor_append_tail(runtime->graph, &signature, m->outputs.chosen, RESIDENT_LANE_SUMS, &m->tail, err);
}

static tc_status open_meteor(tiercel_model *model, tc_error *err) {
    tc_runtime *runtime = &model->runtime;
    tc_arena *arena = &runtime->arena;
    meteor *m = model->own = TC_NEW(arena, meteor, 1);
    if (!m) return tc_out_of_memory(err);
    TC_TRY(build_graph(m, model, err));
    const tc_engine_options options = {.rig_slots = TC_RIG_SLOTS, .ahead_input = TC_METEOR_PIXELS};
    TC_TRY(tc_runtime_compile(runtime, &options, err));

    m->parity = tc_model_parity(model);
    TC_TRY(tc_model_set_history(model, (tc_history_length){fading_frames}, usual_interval_s, longest_gap_s, err));
    const tc_grid image = m->sizes.image;
    model->info.box_image_size[0] = image.columns;
    model->info.box_image_size[1] = image.rows;
    model->info.lane_extent = m->sizes.extent;
    const tc_input_form form = {TC_FILTER_AREA,
                                TIERCEL_PIXELS_RGB,
                                {image.rows, image.rows},
                                {image.columns, image.columns},
                                TC_METEOR_CAMERAS};
    TC_TRY(tc_pixel_feed_create(runtime, m->inputs.pixels, &form, &m->feed, err));
    TC_TRY(tc_map_store_create(runtime->engine, TC_METEOR_LANE_SUMS, RESIDENT_LANE_SUMS,
                               2 * model->streams.capacity + 1, arena, &m->lane_sums, err));
    m->streams = TC_NEW(arena, stream, model->streams.capacity);
    if (!m->streams) return tc_out_of_memory(err);
    m->rigs = (tc_stage_slots){runtime->engine, TC_RATE_RIG, TC_RIG_SLOTS, sizeof(tc_meteor_rig)};
    return tc_stage_slots_begin(&m->rigs, arena, err);
}

/* ---- A frame */

static tc_status write_rig(meteor *m, tc_engine *engine, const tc_meteor_rig *rig, bool *known, tc_error *err) {
    int slot;
    TC_TRY(tc_stage_slots_load(&m->rigs, rig, &slot, err));
    *known = slot >= 0;
    if (*known) return TIERCEL_OK;
    tc_fill_input(engine, m->inputs.intrinsics, rig->intrinsics);
    tc_fill_input(engine, m->inputs.poses, rig->T_cam_ego);
    return TIERCEL_OK;
}

static void write_small_inputs(const meteor *m, tc_engine *engine, const tiercel_frame *frame,
                               const tc_meteor_cameras *cameras, const tc_meteor_rules *rules) {
    float presence[TC_METEOR_CAMERAS], intent[TIERCEL_PATH_MODES];
    for (int i = 0; i < TC_METEOR_CAMERAS; i++) presence[i] = cameras->given[i] ? 1 : 0;
    for (int i = 0; i < TIERCEL_PATH_MODES; i++) intent[i] = i == rules->intent ? 1 : 0;
    tc_fill_input(engine, m->inputs.presence, presence);
    tc_fill_input(engine, m->inputs.speed, &frame->ego_speed);
    if (m->inputs.intent >= 0) tc_fill_input(engine, m->inputs.intent, intent);
}

static tc_status choose_next_images(const void *model, const tiercel_frame *next, tc_source_image *sources,
                                    tc_error *err) {
    const meteor *m = model;
    const tc_camera *given[TC_METEOR_CAMERAS];
    return tc_meteor_choose_images(next, m->sizes.image, m->parity, given, sources, err);
}

static tc_ground_pose ground_pose(const meteor *m, const tc_stream_mark *mark, const tc_stream_step *step) {
    const tc_pose *pose = m->parity ? &mark->pose : &step->course.pose;
    return (tc_ground_pose){pose->translation[0], pose->translation[1],
                            m->parity ? mark->yaw : atan2(pose->rotation[1][0], pose->rotation[0][0])};
}

static tc_meteor_memory recall(const meteor *m, const tc_stream_step *step) {
    if (!step->frame) return (tc_meteor_memory){0};
    return step->repeated ? m->streams[step->slot].before_latest : m->streams[step->slot].after_latest;
}

static tc_status write_fusion(const meteor *m, tc_engine *engine, const tc_meteor_decoding *d, tc_error *err) {
    const tc_meteor_memory *memory = d->memory;
    const bool has_past =
        d->fused && memory->lane_sum != TC_EMPTY_MAP &&
        tc_meteor_lane_warp(m->sizes.lane, m->sizes.extent, tc_ground_motion(memory->lane_pose, d->pose, m->parity),
                            tc_engine_write(engine, m->tail.warp).data);
    int32_t read_entry, write_entry;
    TC_TRY(tc_map_store_prepare(m->lane_sums, &(int){has_past ? memory->lane_sum : TC_EMPTY_MAP}, 1, &read_entry,
                                &write_entry, err));
    tc_fill_input(engine, m->tail.decay, &(float){has_past ? lane_decay : 0});
    tc_fill_input(engine, m->tail.read_entry, &read_entry);
    tc_fill_input(engine, m->tail.write_entry, &write_entry);
    return TIERCEL_OK;
}

/* With fusion off, the stream's lane sum is left alone. */
static void remember(meteor *m, const tc_stream_step *step, const tc_meteor_decoding *d) {
    if (d->rules->seg_fuse) {
        d->memory->lane_sum = d->fused ? tc_map_store_keep(m->lane_sums) : TC_EMPTY_MAP;
        d->memory->lane_pose = d->pose;
    }
    stream *s = &m->streams[step->slot];
    const int older = s->before_latest.lane_sum, newer = s->after_latest.lane_sum;
    if (older != newer) tc_map_store_release(m->lane_sums, older);
    if (!step->frame) tc_map_store_release(m->lane_sums, newer);
    *s = (stream){*d->memory, recall(m, step)};
}

static tc_status decode(const meteor *m, const tc_engine *engine, tc_meteor_decoding *d, tc_error *err) {
    for (int i = 0; i < TC_TAIL_COUNT; i++) {
        if (m->tail.outputs[i] >= 0) d->tail[i] = tc_engine_read(engine, m->tail.outputs[i]);
    }
    for (int part = 0; part < TC_WANT_COUNT; part++) {
        if (wants(m, part)) TC_TRY(decoders[part](d, err));
    }
    return TIERCEL_OK;
}

static json_t *extent_json(tc_extent extent) {
    return json_pack("{s:[f, f], s:[f, f]}", "x", extent.front - extent.length, extent.front, "y",
                     extent.left - extent.width, extent.left);
}

static tc_status report(const meteor *m, const tiercel_frame *frame, const tc_stream_step *step,
                        const tc_meteor_decoding *d, bool known_rig, tc_error *err) {
    const bool in_stream = step->slot >= 0;
    TC_TRY(tc_meteor_report_cameras(d->cameras, m->sizes.image, d->result, err));
    if (step->frame && !frame->stream.has_pose) {
        TC_TRY(tc_result_add_problem(d->result, err, "there is no pose: the lane map is of this frame alone"));
    }
    json_t *meta = json_pack("{s:o, s:s?}", "v0", tc_json_float(frame->ego_speed), "stream_id",
                             in_stream ? frame->stream.id : NULL);
    if (in_stream) meta = tc_json_put(meta, "stream", tc_stream_step_json(&frame->stream, step));
    meta = tc_json_put(meta, "grid", extent_json(m->sizes.extent));
    return tc_result_add_meta(d->result, tc_json_put(meta, "rig", json_pack("{s:b}", "cached", known_rig)), err);
}

static tc_status check_frame(const meteor *m, const tiercel_frame *frame, const tc_meteor_rules *rules, tc_error *err) {
    if (!frame->has_ego_speed) return tc_fail(err, TIERCEL_BAD_INPUT, "ego_speed is missing: METEOR needs it, in m/s");
    if (rules->intent >= 0 && m->inputs.intent < 0) {
        return tc_fail(err, TIERCEL_BAD_INPUT,
                       "intent: this file takes no driving command; later exports of METEOR do");
    }
    if (!rules->heads || wants(m, TC_WANT_HEADS)) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "params: heads: they are computed only if heads is also true at load");
}

static tc_status run_meteor(tiercel_model *model, const tiercel_frame *frame, const tiercel_frame *next,
                            const tc_settings *settings, const tc_stream_step *step, tiercel_result *result,
                            tc_error *err) {
    meteor *m = model->own;
    tc_engine *engine = model->runtime.engine;

    double start = tc_now_ms();
    const tc_meteor_rules rules = tc_meteor_rules_of(settings);
    tc_meteor_cameras cameras;
    bool known_rig;
    TC_TRY(tc_meteor_choose_cameras(frame, step, m->sizes.image, m->parity, &cameras, err));
    TC_TRY(check_frame(m, frame, &rules, err));
    TC_TRY(write_rig(m, engine, &cameras.rig, &known_rig, err));
    TC_TRY(tc_pixel_feed_write(m->feed, frame, cameras.sources, err));
    write_small_inputs(m, engine, frame, &cameras, &rules);
    tc_meteor_memory memory = recall(m, step);
    tc_meteor_decoding decoding = {&m->sizes,
                                   &rules,
                                   &cameras,
                                   .pose = ground_pose(m, &frame->stream, step),
                                   .fused = wants(m, TC_WANT_LANE) && step->slot >= 0 && rules.seg_fuse &&
                                            frame->stream.has_pose,
                                   .memory = &memory,
                                   .result = result};
    if (wants(m, TC_WANT_LANE)) TC_TRY(write_fusion(m, engine, &decoding, err));
    tc_result_add_time(result, "preprocess", tc_now_ms() - start);

    TC_TRY(tc_pixel_feed_run(m->feed, next, choose_next_images, m, err));
    const double *region_ms = tc_engine_last_run(engine)->region_ms;
    tc_result_add_time(result, "image", region_ms[TC_METEOR_IMAGE]);
    tc_result_add_time(result, "bev", region_ms[TC_METEOR_BEV]);
    tc_result_add_time(result, "decode", region_ms[TC_METEOR_DECODE]);
    tc_runtime_add_times(&model->runtime, result);

    start = tc_now_ms();
    TC_TRY(tc_outputs_read_raw(&m->outputs, &model->runtime, result, err));
    TC_TRY(decode(m, engine, &decoding, err));
    TC_TRY(report(m, frame, step, &decoding, known_rig, err));
    if (!known_rig && !cameras.moved) TC_TRY(tc_stage_slots_keep(&m->rigs, &cameras.rig, err));
    if (tc_step_is_kept(step)) remember(m, step, &decoding);
    tc_result_add_time(result, "postprocess", tc_now_ms() - start);
    return TIERCEL_OK;
}

/* ---- Descriptions */

static json_t *describe(const tiercel_model *model) {
    const meteor *m = model->own;
    const tc_meteor_sizes *sizes = &m->sizes;
    return json_pack("{s:o, s:[i, i], s:[i, i], s:[i, i], s:o, s:o}", "cameras",
                     tc_json_texts(tc_meteor_camera_names, TC_METEOR_CAMERAS), "image_size", sizes->image.columns,
                     sizes->image.rows, "detection_grid", sizes->agents.rows, sizes->agents.columns, "lane_grid",
                     sizes->lane.rows, sizes->lane.columns, "grid", extent_json(sizes->extent), "outputs",
                     tc_outputs_json(&m->outputs, model->runtime.engine));
}

const tc_model_kind tc_meteor = {
    .info = &tc_meteor_info,
    .settings = {TC_METEOR_NAME, tc_meteor_settings, TC_METEOR_SETTING_COUNT},
    .weights_file = "meteor_v157c3Z.onnx",
    .open = open_meteor,
    .run = run_meteor,
    .describe = describe,
};
