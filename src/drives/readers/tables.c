/* A table set in nuScenes' format, which Lyft's and TIER IV's T4 share. A frame is a sample, with its key frames.
 * Samples go by time, since an excerpt's `prev` and `next` lead to records that it lacks. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "drives/folder.h"
#include "drives/readers/image_files.h"
#include "drives/readers/table_file.h"

typedef struct {
    bool found;
    tc_pose pose;
} ego_pose;

typedef struct shot {
    int source;
    const char *path;
    int64_t time_ns;
    const ego_pose *ego;
    struct shot *next;
} shot;

typedef struct {
    const char *token;
    int64_t time_ns;
    tc_indexed_scene *scene;
    shot *shots;
} sample;

typedef struct {
    sample **at;
    int count, capacity;
} sample_list;

typedef struct {
    const char *channel;
    tc_calibration calibration;
} camera;

/* ---- Joining the tables. Each token leads to what was made of its record, in the drive's scratch memory. */

typedef enum { SENSORS, CAMERAS, SCENES, SAMPLES, EGO_POSES, TABLE_COUNT } table;

typedef struct {
    tc_drive *drive;
    const char *root; /* where the images' paths start */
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

/* Microseconds, which in Lyft's tables have fractions. */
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
    }
    return read_pose(record, &c->calibration.pose, err);
}

static tc_status take_scene(void *user, tc_field record, tc_error *err) {
    const joiner *j = user;
    const char *name;
    tc_indexed_scene *scene;
    TC_TRY(tc_field_text(tc_field_get(record, "name"), &name, err));
    TC_TRY(tc_drive_add_scene(j->drive, &tc_table_reader, name, &scene, err));
    TC_TRY(copy_text(record, "token", &j->drive->arena, &scene->view.token, err));
    scene->data = TC_NEW(&j->drive->scratch, sample_list, 1);
    return scene->data ? remember(j, SCENES, record, "token", scene, err) : tc_out_of_memory(err);
}

static tc_status take_sample(void *user, tc_field record, tc_error *err) {
    const joiner *j = user;
    tc_indexed_scene *scene = look_up(j, SCENES, record, "scene_token");
    if (!scene)
        return tc_drive_warn(j->drive, "%s: samples of scenes that scene.json lacks are left out", j->root), TIERCEL_OK;
    sample *s = TC_NEW(&j->drive->scratch, sample, 1);
    sample_list *list = scene->data;
    list->at = tc_arena_grow(&j->drive->scratch, list->at, list->count, &list->capacity, sizeof s);
    if (!s || !list->at) return tc_out_of_memory(err);
    list->at[list->count++] = s;
    s->scene = scene;
    TC_TRY(copy_text(record, "token", &j->drive->scratch, &s->token, err));
    TC_TRY(read_time(record, &s->time_ns, err));
    return remember(j, SAMPLES, record, "token", s, err);
}

/* A camera's first record fixes its calibration for the scene. */
static void note_calibration(const joiner *j, tc_field record, const camera *c, tc_source *source) {
    const double width = json_number_value(json_object_get(record.value, "width"));
    const double height = json_number_value(json_object_get(record.value, "height"));
    if (!source->image_count) {
        source->recorded = c->calibration;
        if (width >= 1 && height >= 1) source->recorded.width = width, source->recorded.height = height;
    } else if (tc_calibration_differs(&source->recorded, &c->calibration)) {
        tc_drive_warn(j->drive, "the calibration of %s changes within a scene; the first is used", source->name);
    }
}

static tc_status take_sample_data(void *user, tc_field record, tc_error *err) {
    const joiner *j = user;
    if (!json_is_true(json_object_get(record.value, "is_key_frame"))) return TIERCEL_OK;
    const camera *c = look_up(j, CAMERAS, record, "calibrated_sensor_token");
    sample *s = look_up(j, SAMPLES, record, "sample_token");
    if (!c || !s) return TIERCEL_OK;

    const char *filename;
    TC_TRY(tc_field_text(tc_field_get(record, "filename"), &filename, err));
    shot *image = TC_NEW(&j->drive->scratch, shot, 1);
    const char *path = tc_arena_format(&j->drive->arena, "%s/%s", j->root, filename);
    if (!image || !path) return tc_out_of_memory(err);
    *image = (shot){.path = path, .ego = look_up(j, EGO_POSES, record, "ego_pose_token"), .next = s->shots};
    s->shots = image;
    if (!image->ego && json_is_string(json_object_get(record.value, "ego_pose_token"))) {
        image->ego = TC_NEW(&j->drive->scratch, ego_pose, 1);
        TC_TRY(remember(j, EGO_POSES, record, "ego_pose_token", image->ego, err));
    }
    TC_TRY(tc_scene_find_or_add_source(j->drive, s->scene, c->channel, &image->source, err));
    note_calibration(j, record, c, &s->scene->sources[image->source]);
    tc_source_count_file(&s->scene->sources[image->source], path);
    return read_time(record, &image->time_ns, err);
}

static tc_status take_ego_pose(void *user, tc_field record, tc_error *err) {
    ego_pose *wanted = look_up(user, EGO_POSES, record, "token");
    if (!wanted) return TIERCEL_OK;
    wanted->found = true;
    return read_pose(record, &wanted->pose, err);
}

static tc_status join(joiner *j, const char *folder, tc_error *err) {
    for (table t = 0; t < TABLE_COUNT; t++) {
        if (!j->root || !(j->by_token[t] = json_object())) return tc_out_of_memory(err);
    }
    TC_TRY(tc_table_for_each(folder, "sensor", take_sensor, j, err));
    if (!json_object_size(j->by_token[SENSORS]))
        return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' holds no cameras", folder);
    TC_TRY(tc_table_for_each(folder, "calibrated_sensor", take_calibrated_sensor, j, err));
    TC_TRY(tc_table_for_each(folder, "scene", take_scene, j, err));
    TC_TRY(tc_table_for_each(folder, "sample", take_sample, j, err));
    TC_TRY(tc_table_for_each(folder, "sample_data", take_sample_data, j, err));
    return tc_table_for_each(folder, "ego_pose", take_ego_pose, j, err);
}

/* ---- The reader */

static bool holds_tables(const char *folder) {
    return tc_folder_has(folder, "sample.json") && tc_folder_has(folder, "sample_data.json");
}

static bool recognise(const char *path) { return holds_tables(path) || tc_folder_any(path, holds_tables); }

static tc_status find_tables(const char *path, tc_arena *arena, const char **folder, tc_error *err) {
    *folder = path;
    if (holds_tables(path)) return TIERCEL_OK;
    tc_paths inside;
    TC_TRY(tc_folder_list(path, arena, &inside, err));
    int count = 0;
    for (int i = 0; i < inside.count; i++) {
        if (holds_tables(inside.paths[i])) *folder = inside.paths[count++] = inside.paths[i];
    }
    if (count == 1) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' has several table sets; name one of %s", path,
                   tc_join_names(inside.paths, count).text);
}

/* An excerpt may keep the records of scenes whose samples it has dropped. */
static void drop_scenes_without_images(tc_drive *drive, int first) {
    int kept = first;
    for (int i = first; i < drive->scene_count; i++) {
        if (drive->scenes[i]->source_count) drive->scenes[kept++] = drive->scenes[i];
    }
    if (kept < drive->scene_count)
        tc_drive_warn(drive, "scenes without images are left out: %d", drive->scene_count - kept);
    drive->scene_count = kept;
}

static tc_status index_tables(tc_drive *drive, const char *path, tc_error *err) {
    const char *folder;
    TC_TRY(find_tables(path, &drive->scratch, &folder, err));
    joiner j = {drive, tc_parent_folder(folder, &drive->scratch)};
    const int first = drive->scene_count;
    const tc_status status = join(&j, folder, err);
    for (table t = 0; t < TABLE_COUNT; t++) json_decref(j.by_token[t]);
    if (status == TIERCEL_OK) drop_scenes_without_images(drive, first);
    return status;
}

static int compare_times(const void *first, const void *second) {
    const sample *a = *(sample *const *)first, *b = *(sample *const *)second;
    return a->time_ns != b->time_ns ? (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns)
                                    : strcmp(a->token, b->token);
}

static tc_status add_sample(tc_drive *drive, tc_indexed_scene *scene, const sample *s, int *lacking, tc_error *err) {
    const tc_mapping *mapping = &scene->mapping;
    const char **paths = TC_NEW(&drive->arena, const char *, scene->source_count);
    if (!paths) return tc_out_of_memory(err);
    tc_drive_moment moment = {.name = s->token, .has_time = true, .time_ns = s->time_ns};
    for (const shot *image = s->shots; image; image = image->next) {
        paths[image->source] = image->path;
        if (&scene->sources[image->source] != mapping->slots[mapping->front].source) continue;
        moment.time_ns = image->time_ns;
        if (image->ego && image->ego->found) tc_moment_set_pose(&moment, &image->ego->pose);
    }
    for (int i = 0; i < mapping->count; i++) {
        const tc_slot *slot = &mapping->slots[i];
        if (slot->required && slot->source && !paths[slot->source - scene->sources]) return lacking[i]++, TIERCEL_OK;
    }
    if (moment.has_pose) scene->pose_origin = "ego_pose.json";
    return tc_scene_add_frame(drive, scene, &moment, paths, err);
}

static tc_status assemble(tc_drive *drive, tc_indexed_scene *scene, tc_error *err) {
    const sample_list *samples = scene->data;
    int lacking[TC_MAX_CAMERAS] = {0};
    qsort(samples->at, samples->count, sizeof *samples->at, compare_times);
    for (int i = 0; i < samples->count; i++) TC_TRY(add_sample(drive, scene, samples->at[i], lacking, err));
    tc_scene_warn_of_gaps(drive, scene, lacking, "in the sample");
    return TIERCEL_OK;
}

const tc_reader tc_table_reader = {"nuScenes-style tables", recognise, index_tables, assemble, tc_read_image_files};
