/* A fourth model, which shows that one needs nothing but its folder and its row. Each of its cameras sees one beacon.
 * Its cameras, and its mix of results, are those of no shipped model.
 *
 * The network takes uint8 [cameras, ROWS, COLUMNS, 3], and gives `found`: a score, x and y for each camera. */
#include "base/numbers.h"
#include "formats/onnx.h"
#include "models/model.h"
#include "models/outputs.h"
#include "models/pixel_feed.h"

enum { CAMERAS = 3, ROWS = 8, COLUMNS = 16 };
enum { SCORE_THRESHOLD = TC_SET_FIRST_OWN, SETTING_COUNT };

static const char *const cameras[CAMERAS] = {"CAM_FRONT", "CAM_BACK", "CAM_ROOF"};
static const tc_model_gate gates[] = {TC_BOX_GATES, {"found_correlation", TC_COMPARE_CORRELATION, 0.999, {"found"}}};

const tc_model_info tc_beacon_info = {
    .name = "beacon",
    .title = "Beacon",
    .cameras = cameras,
    .camera_count = CAMERAS,
    .optional_cameras = 1,
    .results = TC_GIVES(DETECTIONS) | TC_GIVES(BOXES_2D),
    .gates = {"detections,found", gates, TC_COUNT(gates)},
};

static const tiercel_setting settings[SETTING_COUNT] = {
    [TC_SET_OUTPUTS] = {"outputs", TIERCEL_SETTING_TEXT, TC_AT_LOAD, NULL, "detections", "detections, found or raw"},
    [TC_SET_WEIGHTS] = {"weights", TIERCEL_SETTING_TEXT, TC_AT_LOAD, NULL, NULL, "the ONNX file", "weights_dir"},
    [TC_SET_MAX_STREAMS] = {"max_streams", TIERCEL_SETTING_INTEGER, TC_AT_LOAD, "[1, 256]", "4", "streams remembered"},
    [TC_SET_MAX_GAP] = {"max_gap_s", TIERCEL_SETTING_NUMBER, TC_AT_LOAD, "[0, 1e9]", NULL, "a longer step restarts"},
    [TC_SET_PARITY] = {"parity", TIERCEL_SETTING_BOOLEAN, TC_AT_LOAD, NULL, "false", "leave EXIF unapplied"},
    [SCORE_THRESHOLD] = {"score_threshold", TIERCEL_SETTING_NUMBER, TC_PER_CALL, "[0, 1]", "0", "the lowest score"},
};

typedef struct {
    struct {
        float score, x, y;
    } of[CAMERAS];
} sighting;

typedef struct {
    tc_outputs outputs;
    tc_pixel_feed *feed;
    struct {
        sighting latest, before;
    } * streams; /* parallels the model's slots */
} beacon;

static tc_status open_beacon(tiercel_model *model, tc_error *err) {
    tc_runtime *runtime = &model->runtime;
    beacon *b = model->own = TC_NEW(&runtime->arena, beacon, 1);
    if (b) b->streams = tc_arena_alloc(&runtime->arena, model->streams.capacity, sizeof *b->streams);
    if (!b || !b->streams) return tc_out_of_memory(err);

    TC_TRY(tc_onnx_import(model->weights, &(tc_onnx_options){.log = &runtime->log}, &runtime->graph, err));
    tc_value *found = runtime->graph->outputs.at[0].value;
    static const char *const decoded[] = {"detections"};
    b->outputs = (tc_outputs){decoded, TC_COUNT(decoded)};
    TC_TRY(tc_outputs_choose(runtime, &b->outputs, err));
    TC_TRY(tc_graph_add_output(runtime->graph, "beacon/found", found, err));
    TC_TRY(tc_runtime_compile(runtime, &(tc_engine_options){0}, err));

    model->info.box_image_size[0] = COLUMNS;
    model->info.box_image_size[1] = ROWS;
    TC_TRY(tc_model_set_history(model, (tc_history_length){.frames = 1}, 0.1, 2, err));
    const tc_input_form form = {TC_FILTER_AREA, TIERCEL_PIXELS_RGB, {ROWS, ROWS}, {COLUMNS, COLUMNS}, CAMERAS};
    return tc_pixel_feed_create(runtime, 0, &form, &b->feed, err);
}

/* A beacon's velocity is how far it has moved since the frame before. */
static tc_status decode(const sighting *now, const sighting *past, const tc_camera **given, double threshold,
                        tiercel_result *result, tc_error *err) {
    tc_scene *scene = &result->scene;
    *scene = (tc_scene){.boxes_2d = TC_NEW(&result->arena, tiercel_box_2d, CAMERAS), .cameras = cameras, CAMERAS};
    result->detections = TC_NEW(&result->arena, tiercel_detection, CAMERAS);
    if (!result->detections || !scene->boxes_2d) return tc_out_of_memory(err);
    for (int i = 0; i < CAMERAS; i++) {
        const float score = now->of[i].score, x = now->of[i].x, y = now->of[i].y;
        if (!given[i] || score < threshold) continue;
        result->detections[result->detection_count++] = (tiercel_detection){
            "beacon", 0, "UNKNOWN", score, {x, y, 1}, {1, 1, 2}, .velocity = {x - past->of[i].x, y - past->of[i].y}};
        scene->boxes_2d[scene->box_2d_count++] =
            (tiercel_box_2d){cameras[i], "beacon", 0, score, {1, 1, COLUMNS * score, ROWS * score}, {COLUMNS, ROWS}};
    }
    return TIERCEL_OK;
}

static tc_status run_beacon(tiercel_model *model, const tiercel_frame *frame, const tiercel_frame *next,
                            const tc_settings *now_set, const tc_stream_step *step, tiercel_result *result,
                            tc_error *err) {
    (void)next;
    beacon *b = model->own;
    tc_engine *engine = model->runtime.engine;
    const tc_camera *given[CAMERAS];
    tc_source_image sources[CAMERAS] = {0};
    TC_TRY(tc_frame_find_images(frame, cameras, CAMERAS, CAMERAS - model->info.optional_cameras, given, err));
    for (int i = 0; i < CAMERAS; i++) {
        if (given[i]) sources[i].image = tc_camera_image(given[i]);
    }
    TC_TRY(tc_pixel_feed_write(b->feed, frame, sources, err));
    TC_TRY(tc_engine_update(engine, false, err));
    tc_runtime_add_times(&model->runtime, result);

    TC_TRY(tc_outputs_read_raw(&b->outputs, &model->runtime, result, err));
    const sighting now = *(const sighting *)tc_engine_read(engine, b->outputs.raw_count).data;
    const sighting past = !step->frame     ? now
                          : step->repeated ? b->streams[step->slot].before
                                           : b->streams[step->slot].latest;
    if (b->outputs.chosen) TC_TRY(decode(&now, &past, given, now_set->at[SCORE_THRESHOLD].number, result, err));
    if (step->slot >= 0)
        TC_TRY(
            tc_result_add_meta(result, json_pack("{s:o}", "stream", tc_stream_step_json(&frame->stream, step)), err));
    if (!tc_step_is_kept(step)) return TIERCEL_OK;
    b->streams[step->slot].before = past;
    b->streams[step->slot].latest = now;
    return TIERCEL_OK;
}

static json_t *describe(const tiercel_model *model) {
    const beacon *b = model->own;
    return json_pack("{s:o, s:o}", "cameras", tc_json_texts(cameras, CAMERAS), "outputs",
                     tc_outputs_json(&b->outputs, model->runtime.engine));
}

const tc_model_kind tc_beacon = {
    .info = &tc_beacon_info,
    .settings = {"beacon", settings, SETTING_COUNT},
    .weights_file = "beacon.onnx",
    .open = open_beacon,
    .run = run_beacon,
    .describe = describe,
};
