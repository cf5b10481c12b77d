#include "drives/readers/table_join.h"

#include <math.h>
#include <string.h>

#include "drives/folder.h"
#include "drives/readers/table_file.h"
#include "drives/rig/camera_info.h"

typedef struct {
    const char *channel;
    tc_calibration calibration;
} camera;

/* Each token leads to what was made of its record, in the drive's scratch memory. */
typedef enum { SENSORS, CAMERAS, SCENES, SAMPLES, EGO_POSES, TABLE_COUNT } table;

typedef struct {
    tc_drive *drive;
    const tc_reader *reader;
    const char *folder;
    const char *root;             /* where the images' paths start */
    tc_indexed_scene *only_scene; /* of a set without scene.json */
    json_t *by_token[TABLE_COUNT];
} joiner;

static void *look_up(const joiner *j, table t, tc_field record, const char *key) {
    const char *token = json_string_value(json_object_get(record.value, key));
    const json_t *address = token ? json_object_get(j->by_token[t], token) : NULL;
    return (void *)(intptr_t)json_integer_value(address); /* NOLINT(performance-no-int-to-ptr) */
}

static tc_status remember(const joiner *j, table t, tc_field record, const char *key, const void *made, tc_error *err) {
    const char *token;
    TC_TRY(tc_field_text(tc_field_get(record, key), &token, err));
    return made && !json_object_set_new(j->by_token[t], token, json_integer((intptr_t)made)) ? TIERCEL_OK
                                                                                             : tc_out_of_memory(err);
}

static tc_status copy_text(tc_field record, const char *key, tc_arena *arena, const char **text, tc_error *err) {
    TC_TRY(tc_field_text(tc_field_get(record, key), text, err));
    return (*text = tc_arena_format(arena, "%s", *text)) ? TIERCEL_OK : tc_out_of_memory(err);
}

/* Times are in microseconds, which in Lyft's tables have fractions. */
static tc_status read_time(tc_field record, int64_t *time_ns, tc_error *err) {
    const tc_field field = tc_field_get(record, "timestamp");
    double micros;
    TC_TRY(tc_field_number(field, &micros, err));
    if (fabs(micros) > 9e15) return tc_field_expected(field, "a time in microseconds", err);
    *time_ns = (int64_t)micros * 1000 + lround(fmod(micros, 1) * 1000);
    return TIERCEL_OK;
}

static tc_status read_pose(tc_field record, tc_pose *pose, tc_error *err) {
    double translation[3], wxyz[4];
    TC_TRY(tc_field_numbers(tc_field_get(record, "translation"), 3, translation, err));
    TC_TRY(tc_field_numbers(tc_field_get(record, "rotation"), 4, wxyz, err));
    TC_TRY_AT(tc_pose_from_quaternion(translation, wxyz, pose, err), record, err);
    return TIERCEL_OK;
}

static tc_status take_sensor(void *user, tc_field record, tc_error *err) {
    const joiner *j = user;
    const char *modality = json_string_value(json_object_get(record.value, "modality")), *channel;
    TC_TRY(copy_text(record, "channel", &j->drive->scratch, &channel, err));
    const bool is_camera = modality ? !strcmp(modality, "camera") : !!strcasestr(channel, "cam");
    return is_camera ? remember(j, SENSORS, record, "token", channel, err) : TIERCEL_OK;
}

/* T4 has OpenCV's coefficients, and names no model. */
static tc_status read_lens(tc_field distortion, tiercel_lens *lens, tc_error *err) {
    double coefficients[TIERCEL_LENS_COEFFICIENTS];
    const size_t count = json_array_size(distortion.value);
    if (!distortion.value) return TIERCEL_OK;
    if (count > TIERCEL_LENS_COEFFICIENTS) return tc_field_expected(distortion, "a list of up to 14 numbers", err);
    TC_TRY(tc_field_numbers(distortion, (int)count, coefficients, err));
    TC_TRY_AT(tc_lens_of_coefficients(coefficients, count, lens, err), distortion, err);
    return TIERCEL_OK;
}

static tc_status take_calibrated_sensor(void *user, tc_field record, tc_error *err) {
    const joiner *j = user;
    const char *channel = look_up(j, SENSORS, record, "sensor_token");
    if (!channel) return TIERCEL_OK;
    camera *c = TC_NEW(&j->drive->scratch, camera, 1);
    TC_TRY(remember(j, CAMERAS, record, "token", c, err));
    const tc_field K = tc_field_get(record, "camera_intrinsic");
    *c = (camera){channel, {.has_intrinsics = json_array_size(K.value), .has_pose = true}};
    if (c->calibration.has_intrinsics) {
        TC_TRY(tc_field_matrix(K, 3, 3, c->calibration.intrinsics, err));
        TC_TRY_AT(tc_intrinsics_check(c->calibration.intrinsics, err), K, err);
        if (!j->drive->parity) TC_TRY(read_lens(tc_field_get(record, "camera_distortion"), &c->calibration.lens, err));
    }
    return read_pose(record, &c->calibration.pose, err);
}

static tc_status add_scene(const joiner *j, const char *name, const char *token, tc_indexed_scene **scene,
                           tc_error *err) {
    tc_drive *drive = j->drive;
    TC_TRY(tc_drive_add_scene(drive, j->reader, name, scene, err));
    (*scene)->view.token = token;
    (*scene)->data = TC_NEW(&drive->scratch, tc_samples, 1);
    return (*scene)->data ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status take_scene(void *user, tc_field record, tc_error *err) {
    const joiner *j = user;
    const char *name, *token;
    tc_indexed_scene *scene;
    TC_TRY(tc_field_text(tc_field_get(record, "name"), &name, err));
    TC_TRY(copy_text(record, "token", &j->drive->arena, &token, err));
    TC_TRY(add_scene(j, name, token, &scene, err));
    return remember(j, SCENES, record, "token", scene, err);
}

static tc_status take_sample(void *user, tc_field record, tc_error *err) {
    const joiner *j = user;
    tc_indexed_scene *scene = j->only_scene ? j->only_scene : look_up(j, SCENES, record, "scene_token");
    if (!scene)
        return tc_drive_warn(j->drive, "%s: samples of scenes that scene.json lacks are left out", j->root), TIERCEL_OK;
    tc_sample *s = TC_NEW(&j->drive->scratch, tc_sample, 1);
    tc_samples *list = scene->data;
    list->at = tc_arena_grow(&j->drive->scratch, list->at, list->count, &list->capacity, sizeof s);
    if (!s || !list->at) return tc_out_of_memory(err);
    list->at[list->count++] = s;
    s->scene = scene;
    TC_TRY(copy_text(record, "token", &j->drive->scratch, &s->token, err));
    TC_TRY(read_time(record, &s->time_ns, err));
    return remember(j, SAMPLES, record, "token", s, err);
}

/* A camera's first record fixes its calibration for the scene. */
static void note_calibration(tc_field record, const camera *c, tc_source *source) {
    const double width = json_number_value(json_object_get(record.value, "width"));
    const double height = json_number_value(json_object_get(record.value, "height"));
    if (!source->image_count) {
        source->recorded = c->calibration;
        if (width >= 1 && height >= 1) source->recorded.width = width, source->recorded.height = height;
    } else if (tc_calibration_differs(&source->recorded, &c->calibration)) {
        source->calibration_changes = true;
    }
}

static tc_status take_sample_data(void *user, tc_field record, tc_error *err) {
    const joiner *j = user;
    if (!json_is_true(json_object_get(record.value, "is_key_frame"))) return TIERCEL_OK;
    const camera *c = look_up(j, CAMERAS, record, "calibrated_sensor_token");
    tc_sample *s = look_up(j, SAMPLES, record, "sample_token");
    if (!c || !s) return TIERCEL_OK;

    const char *filename;
    TC_TRY(tc_field_text(tc_field_get(record, "filename"), &filename, err));
    tc_key_frame *image = TC_NEW(&j->drive->scratch, tc_key_frame, 1);
    const char *path = tc_arena_format(&j->drive->arena, "%s/%s", j->root, filename);
    if (!image || !path) return tc_out_of_memory(err);
    *image =
        (tc_key_frame){.path = path, .ego = look_up(j, EGO_POSES, record, "ego_pose_token"), .next = s->key_frames};
    s->key_frames = image;
    image->is_valid = j->drive->parity || !json_is_false(json_object_get(record.value, "is_valid"));
    if (!image->ego && json_is_string(json_object_get(record.value, "ego_pose_token"))) {
        image->ego = TC_NEW(&j->drive->scratch, tc_table_pose, 1);
        TC_TRY(remember(j, EGO_POSES, record, "ego_pose_token", image->ego, err));
    }
    TC_TRY(tc_scene_find_or_add_source(j->drive, s->scene, c->channel, &image->source, err));
    note_calibration(record, c, &s->scene->sources[image->source]);
    tc_source_count_file(&s->scene->sources[image->source], path);
    return read_time(record, &image->time_ns, err);
}

static tc_status take_ego_pose(void *user, tc_field record, tc_error *err) {
    tc_table_pose *wanted = look_up(user, EGO_POSES, record, "token");
    if (!wanted) return TIERCEL_OK;
    wanted->found = true;
    return read_pose(record, &wanted->pose, err);
}

static tc_status read_table(joiner *j, const char *name, tc_record_fn *take, tc_error *err) {
    tc_path path;
    TC_TRY(tc_path_format(&path, err, "%s/%s.json", j->folder, name));
    tc_drive_announce(j->drive, path.text);
    return tc_table_for_each(path.text, take, j, err);
}

static tc_status read_scenes(joiner *j, tc_error *err) {
    if (tc_folder_has(j->folder, "scene.json")) return read_table(j, "scene", take_scene, err);
    const char *name = tc_own_name(j->root, &j->drive->scratch);
    return name ? add_scene(j, name, "", &j->only_scene, err) : tc_out_of_memory(err);
}

static tc_status join(joiner *j, tc_error *err) {
    for (table t = 0; t < TABLE_COUNT; t++) {
        if (!j->root || !(j->by_token[t] = json_object())) return tc_out_of_memory(err);
    }
    TC_TRY(read_table(j, "sensor", take_sensor, err));
    if (!json_object_size(j->by_token[SENSORS]))
        return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' holds no cameras", j->folder);
    TC_TRY(read_table(j, "calibrated_sensor", take_calibrated_sensor, err));
    TC_TRY(read_scenes(j, err));
    TC_TRY(read_table(j, "sample", take_sample, err));
    TC_TRY(read_table(j, "sample_data", take_sample_data, err));
    return read_table(j, "ego_pose", take_ego_pose, err);
}

tc_status tc_tables_join(tc_drive *drive, const tc_reader *reader, const char *folder, tc_error *err) {
    joiner j = {drive, reader, folder, tc_parent_folder(folder, &drive->scratch)};
    const tc_status status = join(&j, err);
    for (table t = 0; t < TABLE_COUNT; t++) json_decref(j.by_token[t]);
    return status;
}
