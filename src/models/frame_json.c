/* The frame file. docs/frames.md describes it. */
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/numbers.h"
#include "models/frame.h"
#include "models/settings.h"
#include "vision/presets.h"

const tc_json_limit tc_frame_limit = {"a frame", 28, 400000};

/* ---- Calibration */

static tc_status read_camera(tiercel_frame *frame, const char *name, tc_field field, tc_error *err) {
    const tc_camera *known = tc_frame_find(frame, name);
    tc_calibration calibration = known ? known->calibration : (tc_calibration){0};
    TC_TRY(tc_calibration_read(field, &calibration, err));
    TC_TRY_AT(tc_frame_calibrate(frame, name, &calibration, err), field, err);
    return TIERCEL_OK;
}

/* The parser sees a doubled key only if its case is the same. */
static bool is_repeat(json_t *object, const char *name) {
    const char *earlier;
    json_t *value;
    json_object_foreach(object, earlier, value) {
        if (!strcasecmp(earlier, name)) return strcmp(earlier, name) != 0;
    }
    return false;
}

static tc_status read_cameras(tiercel_frame *frame, tc_field cameras, tc_error *err) {
    static const char *const keys[] = {TC_CALIBRATION_KEYS};
    if (!json_is_object(cameras.value)) return tc_field_expected(cameras, "an object of cameras by name", err);
    const char *name;
    json_t *value;
    json_object_foreach(cameras.value, name, value) {
        const tc_field camera = tc_field_get(cameras, name);
        if (is_repeat(cameras.value, name)) return tc_field_fail(camera, err, "this camera is given twice");
        TC_TRY(tc_field_object(camera, keys, TC_COUNT(keys), err));
        TC_TRY(read_camera(frame, name, camera, err));
    }
    return TIERCEL_OK;
}

tc_status tc_frame_use_preset(tiercel_frame *frame, const char *preset, tc_error *err) {
    tc_field root = {0};
    TC_TRY(tc_preset_load(preset, &root.value, err));
    const tc_status status = read_cameras(frame, tc_field_get(root, "cameras"), err);
    json_decref(root.value);
    return status;
}

static tc_status read_calibration(tiercel_frame *frame, tc_field field, tc_error *err) {
    static const char *const keys[] = {"cameras", "preset", "scale_intrinsics"};
    TC_TRY(tc_field_object(field, keys, TC_COUNT(keys), err));
    const tc_field preset = tc_field_get(field, "preset"), cameras = tc_field_get(field, "cameras");
    if (preset.value) {
        const char *name;
        TC_TRY(tc_field_text(preset, &name, err));
        TC_TRY_AT(tc_frame_use_preset(frame, name, err), preset, err);
    }
    if (cameras.value) TC_TRY(read_cameras(frame, cameras, err));

    const tc_field scale = tc_field_get(field, "scale_intrinsics");
    if (!scale.value) return TIERCEL_OK;
    bool scaled;
    TC_TRY(tc_field_boolean(scale, &scaled, err));
    return tc_texts_set(frame->params, "scale_intrinsics", scaled ? "true" : "false", err);
}

/* ---- Images */

static tc_status load_path(tiercel_frame *frame, const char *name, const char *folder, const char *given,
                           tc_error *err) {
    if (!folder) return tc_fail(err, TIERCEL_BAD_INPUT, "a path is not allowed here");
    const bool relative = *given != '/' && *folder;
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s%s%s", relative ? folder : "", relative ? "/" : "", given) >= PATH_MAX) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "the path is over %d bytes long", PATH_MAX - 1);
    }
    return tc_frame_load_image(frame, name, path, err);
}

static tc_status load_from_folder(void *folder, tiercel_frame *frame, const char *name, tc_field given, tc_error *err) {
    if (!folder && !given.value) return TIERCEL_OK; /* The caller will set it. */
    if (!json_string_length(given.value)) return tc_field_expected(given, "the path of an image", err);
    TC_TRY_AT(load_path(frame, name, folder, json_string_value(given.value), err), given, err);
    return TIERCEL_OK;
}

static tc_status read_exposure(tiercel_frame *frame, const char *name, tc_field field, tc_error *err) {
    const tc_field time_field = tc_field_get(field, "timestamp_s"),
                   pose_field = tc_field_get(field, "T_world_from_ego");
    double time;
    tc_pose pose;
    if (time_field.value) TC_TRY(tc_field_number(time_field, &time, err));
    if (pose_field.value) TC_TRY(tc_pose_read(pose_field, &pose, err));
    return tc_frame_set_exposure(frame, name, time_field.value ? &time : NULL, pose_field.value ? &pose : NULL, err);
}

/* The Tenstorrent ports call it `camera`. */
static tc_status read_name(tc_field image, const char **name, tc_error *err) {
    const tc_field ours = tc_field_get(image, "name"), theirs = tc_field_get(image, "camera");
    if (ours.value && theirs.value) return tc_field_fail(image, err, "give name or camera, not both");
    return tc_field_text(theirs.value ? theirs : ours, name, err);
}

/* A path, or an object with the path as `image`. In a list there is no `name` yet, and the object gives it. */
static tc_status read_image(tiercel_frame *frame, const char *name, tc_field field, const tc_image_source *source,
                            tc_error *err) {
    static const char *const keys[] = {"image", TC_CALIBRATION_KEYS, "timestamp_s", "T_world_from_ego", "name",
                                       "camera"};
    if (!name || json_is_object(field.value)) {
        TC_TRY(tc_field_object(field, keys, TC_COUNT(keys) - (name ? 2 : 0), err));
        if (!name) TC_TRY(read_name(field, &name, err));
        TC_TRY(read_camera(frame, name, field, err));
        TC_TRY(read_exposure(frame, name, field, err));
        field = tc_field_get(field, "image");
    }
    const tc_camera *known = tc_frame_find(frame, name);
    if (known && known->view.pixels) return tc_field_fail(field, err, "camera %s is given twice", known->name);
    if (known && known->view.absent)
        return tc_field_fail(field, err, "camera %s is also listed as absent", known->name);
    return source->load(source->user, frame, name, field, err);
}

static tc_status read_images(tiercel_frame *frame, tc_field images, const tc_image_source *source, tc_error *err) {
    if (!json_is_object(images.value) && !json_is_array(images.value)) {
        return tc_field_expected(images, "an object of images by camera, or a list of {name, image}", err);
    }
    for (size_t i = 0; i < json_array_size(images.value); i++) {
        TC_TRY(read_image(frame, NULL, tc_field_at(images, i), source, err));
    }
    const char *name;
    json_t *value;
    json_object_foreach(images.value, name, value) {
        TC_TRY(read_image(frame, name, tc_field_get(images, name), source, err));
    }
    return TIERCEL_OK;
}

static tc_status read_absent(tiercel_frame *frame, tc_field absent, tc_error *err) {
    if (!json_is_array(absent.value)) return tc_field_expected(absent, "a list of cameras' names", err);
    for (size_t i = 0; i < json_array_size(absent.value); i++) {
        const tc_field item = tc_field_at(absent, i);
        const char *name;
        TC_TRY(tc_field_text(item, &name, err));
        TC_TRY_AT(tc_frame_set_absent(frame, name, err), item, err);
    }
    return TIERCEL_OK;
}

/* ---- Stream and parameters */

/* A string, number or boolean as text. */
static tc_status scalar_text(tc_field field, tc_arena *arena, const char **text, tc_error *err) {
    switch (field.value ? json_typeof(field.value) : JSON_NULL) {
    case JSON_STRING: *text = json_string_value(field.value); break;
    case JSON_INTEGER: *text = tc_arena_format(arena, "%" JSON_INTEGER_FORMAT, json_integer_value(field.value)); break;
    case JSON_REAL: *text = tc_arena_format(arena, "%.15g", json_real_value(field.value)); break;
    case JSON_TRUE: *text = "true"; break;
    case JSON_FALSE: *text = "false"; break;
    default: return tc_field_expected(field, "text or a number", err);
    }
    return *text ? TIERCEL_OK : tc_out_of_memory(err);
}

/* [x, y, yaw] */
static tc_status read_ground_pose(tc_field field, tc_pose *pose, double *yaw, tc_error *err) {
    double given[3];
    TC_TRY(tc_field_numbers(field, 3, given, err));
    *yaw = given[2];
    const double c = cos(*yaw), s = sin(*yaw);
    TC_TRY_AT(tc_matrix_check_finite(given, 1, 3, err), field, err);
    return tc_pose_from_matrix((double[]){c, -s, 0, given[0], s, c, 0, given[1], 0, 0, 1, 0, 0, 0, 0, 1}, pose, err);
}

static tc_status read_stream(tiercel_frame *frame, tc_field field, tc_arena *arena, tc_error *err) {
    static const char *const keys[] = {"id", "reset", "timestamp_s", "T_world_from_ego", "pose"};
    TC_TRY(tc_field_object(field, keys, TC_COUNT(keys), err));
    const tc_field id_field = tc_field_get(field, "id"), reset_field = tc_field_get(field, "reset");
    const tc_field time_field = tc_field_get(field, "timestamp_s"),
                   pose_field = tc_field_get(field, "T_world_from_ego");
    const tc_field ground_field = tc_field_get(field, "pose");
    if (pose_field.value && ground_field.value)
        return tc_field_fail(field, err, "give T_world_from_ego or pose, not both");
    const char *id = NULL;
    bool reset = false;
    double time, yaw = 0;
    tc_pose pose;
    if (id_field.value) TC_TRY(scalar_text(id_field, arena, &id, err));
    if (reset_field.value) TC_TRY(tc_field_boolean(reset_field, &reset, err));
    if (time_field.value) TC_TRY(tc_field_number(time_field, &time, err));
    if (pose_field.value) TC_TRY(tc_pose_read(pose_field, &pose, err));
    if (ground_field.value) TC_TRY(read_ground_pose(ground_field, &pose, &yaw, err));
    const bool has_pose = pose_field.value || ground_field.value;
    TC_TRY(tc_frame_set_stream(frame, id, reset, time_field.value ? &time : NULL, has_pose ? &pose : NULL, err));
    if (ground_field.value) frame->stream.yaw = yaw;
    return TIERCEL_OK;
}

static tc_status read_ego_speed(tiercel_frame *frame, tc_field field, tc_error *err) {
    double speed;
    TC_TRY(tc_field_number(field, &speed, err));
    return tc_frame_set_ego_speed(frame, speed, err);
}

static tc_status append_item(tc_field field, const char *key, tc_arena *arena, const char **text, tc_error *err) {
    double number;
    TC_TRY(tc_field_number(field, &number, err));
    if (key && strpbrk(key, ",=")) return tc_field_fail(field, err, "a class's name cannot hold ',' or '='");
    *text = tc_arena_format(arena, "%s%s%s%s%.15g", *text, **text ? "," : "", key ? key : "", key ? "=" : "", number);
    return *text ? TIERCEL_OK : tc_out_of_memory(err);
}

/* Parameters take one road whether they come from a flag or a file: lists become "1,2" and objects "a=1,b=2". */
static tc_status param_text(tc_field field, tc_arena *arena, const char **text, tc_error *err) {
    enum { MAX_ITEMS = 256 };
    if (!json_is_array(field.value) && !json_is_object(field.value)) return scalar_text(field, arena, text, err);
    if (json_array_size(field.value) + json_object_size(field.value) > MAX_ITEMS) {
        return tc_field_fail(field, err, "over the limit of %d items", MAX_ITEMS);
    }
    *text = "";
    for (size_t i = 0; i < json_array_size(field.value); i++) {
        TC_TRY(append_item(tc_field_at(field, i), NULL, arena, text, err));
    }
    const char *key;
    json_t *value;
    json_object_foreach(field.value, key, value) TC_TRY(append_item(tc_field_get(field, key), key, arena, text, err));
    return TIERCEL_OK;
}

static tc_status read_params(tiercel_frame *frame, tc_field params, tc_arena *arena, tc_error *err) {
    if (!json_is_object(params.value)) return tc_field_expected(params, "an object", err);
    const char *name;
    json_t *value;
    json_object_foreach(params.value, name, value) {
        const char *text;
        TC_TRY(param_text(tc_field_get(params, name), arena, &text, err));
        TC_TRY(tc_texts_set(frame->params, name, text, err));
    }
    return TIERCEL_OK;
}

/* ---- The whole */

static tc_status read_frame(tiercel_frame *frame, tc_field root, const tc_image_source *source, tc_arena *arena,
                            tc_error *err) {
    static const char *const keys[] = {"images",    "calibration", "stream",  "params",
                                       "ego_speed", "image",       "prompts", "absent"};
    if (json_object_get(root.value, "points")) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "points: these models take camera images, and no point cloud");
    }
    TC_TRY(tc_field_object(root, keys, TC_COUNT(keys), err));
    const tc_field calibration = tc_field_get(root, "calibration"), stream = tc_field_get(root, "stream");
    const tc_field params = tc_field_get(root, "params"), speed = tc_field_get(root, "ego_speed");
    const tc_field images = tc_field_get(root, "images"), image = tc_field_get(root, "image");
    const tc_field prompts = tc_field_get(root, "prompts"), absent = tc_field_get(root, "absent");
    if (prompts.value) TC_TRY(tc_frame_read_prompts(frame, prompts, arena, err));
    if (calibration.value) TC_TRY(read_calibration(frame, calibration, err));
    if (stream.value) TC_TRY(read_stream(frame, stream, arena, err));
    if (params.value) TC_TRY(read_params(frame, params, arena, err));
    if (speed.value) TC_TRY(read_ego_speed(frame, speed, err));
    if (absent.value) TC_TRY(read_absent(frame, absent, err));
    /* Images come last, because their own calibration prevails, and because decoding is the slow part. */
    if (image.value) TC_TRY(read_image(frame, TC_LONE_CAMERA, image, source, err));
    return images.value ? read_images(frame, images, source, err) : TIERCEL_OK;
}

tc_status tc_frame_from_json(tiercel_frame *frame, json_t *root, const tc_image_source *source, tc_error *err) {
    tc_arena arena = {0};
    const tc_status status = read_frame(frame, (tc_field){root}, source, &arena, err);
    tc_arena_release(&arena);
    return status;
}

tc_status tc_frame_parse(tiercel_frame *frame, const void *json, size_t size, const char *folder, tc_error *err) {
    json_t *root;
    TC_TRY(tc_json_parse_within(json, size, &tc_frame_limit, &root, err));
    const tc_status status = tc_frame_from_json(frame, root, &(tc_image_source){load_from_folder, (void *)folder}, err);
    json_decref(root);
    return status;
}

tc_status tc_frame_load(tiercel_frame *frame, const char *path, tc_error *err) {
    tc_file file;
    TC_TRY(tc_file_map(path, TIERCEL_BAD_INPUT, &file, err));
    const char *slash = strrchr(path, '/');
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", slash ? (int)tc_max(slash - path, 1) : 0, path);
    const tc_status status = tc_frame_parse(frame, file.bytes, file.size, folder, err);
    tc_file_unmap(&file);
    if (status != TIERCEL_OK) tc_error_prefix(err, "%s", path);
    return status;
}
