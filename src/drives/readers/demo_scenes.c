/* One of METEOR's demo scenes: manifest.json, its images, and ego_motion.npz. */
#include <math.h>
#include <stdio.h>

#include "base/path.h"
#include "drives/folder.h"
#include "drives/readers/image_files.h"
#include "formats/npz.h"

enum { FRAME_INTERVAL_NS = 200 * 1000 * 1000 };

/* This is enough for five hours of eight cameras. */
static const tc_json_limit manifest_limit = {"a manifest", 64, 1 << 20};

typedef struct {
    tc_drive *drive;
    tc_indexed_scene *scene;
    const char *folder;
    tc_tensor speeds, poses; /* [F] and [F, (x, y, yaw)], indexed by `frame`; without data if there are none */
} indexer;

static bool recognise(const char *folder) {
    tc_path path;
    json_t *root = NULL;
    if (!tc_folder_has(folder, "manifest.json")) return false;
    /* A damaged manifest is ours to report; another program's is not. */
    const bool ours = tc_path_format(&path, &(tc_error){0}, "%s/manifest.json", folder) ||
                      tc_tree_load(path.text, &manifest_limit, &root, &(tc_error){0}) || json_object_get(root, "cams");
    json_decref(root);
    return ours;
}

static tc_status read_camera(tc_field camera, const double size[2], tc_source *source, tc_error *err) {
    const tc_field K = tc_field_get(camera, "K");
    tc_calibration *calibration = &source->recorded;
    *calibration = (tc_calibration){.has_intrinsics = true, .has_pose = true, .width = size[1], .height = size[0]};
    TC_TRY(tc_field_matrix(K, 3, 3, calibration->intrinsics, err));
    TC_TRY_AT(tc_intrinsics_check(calibration->intrinsics, err), K, err);
    return tc_pose_read(tc_field_get(camera, "T_ego_cam"), &calibration->pose, err);
}

static tc_status read_cameras(const indexer *x, tc_field manifest, tc_error *err) {
    const tc_field cameras = tc_field_get(manifest, "cams"), size_field = tc_field_get(manifest, "img_hw");
    double size[2] = {0};
    if (size_field.value) TC_TRY(tc_field_numbers(size_field, 2, size, err));
    if (size_field.value && fmin(size[0], size[1]) < 1) return tc_field_expected(size_field, "[height, width]", err);
    if (!json_object_size(cameras.value)) return tc_field_expected(cameras, "an object of cameras by name", err);
    const char *name;
    json_t *value;
    json_object_foreach(cameras.value, name, value) {
        int index;
        TC_TRY(tc_scene_find_or_add_source(x->drive, x->scene, name, &index, err));
        TC_TRY(read_camera(tc_field_get(cameras, name), size, &x->scene->sources[index], err));
    }
    return TIERCEL_OK;
}

static tc_status read_array(const indexer *x, const char *path, const char *name, int columns, tc_tensor *array,
                            tc_error *err) {
    TC_TRY(tc_npz_read(path, name, &x->drive->scratch, array, err));
    const tc_shape *shape = &array->shape;
    const bool shaped = columns == 1 ? shape->rank == 1 : shape->rank == 2 && shape->dim[1] == columns;
    if (!array->data || (shaped && (array->dtype == TC_F32 || array->dtype == TC_F64))) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "'%s': %s is %s %s; expected %d floats for each frame", path, name,
                   tc_dtype_name(array->dtype), tc_shape_text(shape).text, columns);
}

static tc_status read_motion(indexer *x, tc_error *err) {
    tc_path path;
    if (!tc_folder_has(x->folder, "ego_motion.npz")) return TIERCEL_OK;
    TC_TRY(tc_path_format(&path, err, "%s/ego_motion.npz", x->folder));
    TC_TRY(read_array(x, path.text, "v0", 1, &x->speeds, err));
    TC_TRY(read_array(x, path.text, "pose", 3, &x->poses, err));
    if (x->speeds.data) x->scene->speed_origin = "ego_motion.npz";
    if (x->poses.data) x->scene->pose_origin = "ego_motion.npz";
    return TIERCEL_OK;
}

/* Gives NaN past the end. */
static double element(const tc_tensor *array, int64_t index) {
    if (!array->data || index >= tc_shape_count(&array->shape)) return NAN;
    return array->dtype == TC_F32 ? ((const float *)array->data)[index] : ((const double *)array->data)[index];
}

static tc_drive_moment moment_at(const indexer *x, int64_t number) {
    tc_drive_moment moment = {.has_time = true, .time_ns = number * FRAME_INTERVAL_NS};
    const double speed = element(&x->speeds, number), yaw = element(&x->poses, 3 * number + 2);
    const double c = cos(yaw), s = sin(yaw), east = element(&x->poses, 3 * number),
                 north = element(&x->poses, 3 * number + 1);
    moment.has_speed = isfinite(speed);
    moment.speed = moment.has_speed ? speed : 0;
    const double matrix[16] = {c, -s, 0, east, s, c, 0, north, 0, 0, 1, 0, 0, 0, 0, 1};
    tc_pose pose;
    if (tc_pose_from_matrix(matrix, &pose, &(tc_error){0}) != TIERCEL_OK) return moment;
    tc_moment_set_pose(&moment, &pose);
    moment.yaw = yaw;
    return moment;
}

static tc_status read_frame(const indexer *x, tc_field frame, tc_error *err) {
    const tc_field number = tc_field_get(frame, "frame"), images = tc_field_get(frame, "imgs");
    const json_int_t index = json_is_integer(number.value) ? json_integer_value(number.value) : -1;
    if (index < 0 || index > INT32_MAX) return tc_field_expected(number, "a frame's number", err);
    const char **paths = TC_NEW(&x->drive->arena, const char *, x->scene->source_count);
    if (!paths) return tc_out_of_memory(err);
    for (int i = 0; i < x->scene->source_count; i++) {
        const char *relative = json_string_value(json_object_get(images.value, x->scene->sources[i].name));
        if (!relative) continue;
        if (!(paths[i] = tc_arena_format(&x->drive->arena, "%s/%s", x->folder, relative))) return tc_out_of_memory(err);
        tc_source_count_file(&x->scene->sources[i], paths[i]);
    }
    char name[16];
    snprintf(name, sizeof name, "%d", (int)index);
    tc_drive_moment moment = moment_at(x, index);
    moment.name = name;
    return tc_scene_add_frame(x->drive, x->scene, &moment, paths, err);
}

static tc_status read_manifest(indexer *x, tc_field manifest, tc_error *err) {
    const tc_field frames = tc_field_get(manifest, "frames");
    if (!json_is_array(frames.value)) return tc_field_expected(frames, "a list of frames", err);
    TC_TRY(read_cameras(x, manifest, err));
    for (size_t i = 0; i < json_array_size(frames.value); i++) TC_TRY(read_frame(x, tc_field_at(frames, i), err));
    return TIERCEL_OK;
}

static tc_status index_scene(tc_drive *drive, const char *folder, tc_error *err) {
    indexer x = {drive, .folder = folder};
    const char *name = tc_own_name(folder, &drive->scratch);
    tc_path path;
    tc_field manifest = {0};
    TC_TRY(name ? tc_drive_add_scene(drive, &tc_demo_scene_reader, name, &x.scene, err) : tc_out_of_memory(err));
    TC_TRY(read_motion(&x, err));
    TC_TRY(tc_path_format(&path, err, "%s/manifest.json", folder));
    TC_TRY(tc_tree_load(path.text, &manifest_limit, &manifest.value, err));
    const tc_status status = read_manifest(&x, manifest, err);
    json_decref(manifest.value);
    if (status != TIERCEL_OK) tc_error_prefix(err, "%s", path.text);
    return status;
}

const tc_reader tc_demo_scene_reader = {"METEOR demo scenes", recognise, index_scene, NULL, tc_read_image_files};
