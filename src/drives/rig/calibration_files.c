#include "drives/rig/calibration_files.h"

#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "drives/folder.h"
#include "drives/rig/camera_info_file.h"
#include "drives/rig/kalibr.h"
#include "drives/ros/transforms.h"
#include "vision/mistakes.h"

enum { DEEPEST = 2, MOST_NAMES = 3 };

/* What one file says of one camera. */
typedef struct entry {
    const char *path;
    const char *names[MOST_NAMES]; /* the first that a source answers to counts */
    bool is_used, has_info;
    tc_camera_info info;
    tc_calibration calibration;
    const tc_kalibr_camera *kalibr; /* or NULL */
    tc_source *source;              /* the last that answered to it in this scene, or NULL */
    struct entry *next;
} entry;

struct tc_calibration_files {
    entry *entries, **end;
    tc_transforms kit;
    const char *kit_path;
    tc_name_list cameras; /* of the scene with the most, for messages */
    int camera_count;
    bool parity;
    tc_arena *arena;
};

static entry *add_entry(tc_calibration_files *files, const char *path, const char *name, size_t length) {
    entry *e = TC_NEW(files->arena, entry, 1);
    if (!e || !(e->names[0] = tc_arena_text(files->arena, name, length))) return NULL;
    e->path = path;
    *files->end = e;
    files->end = &e->next;
    return e;
}

/* ---- The kinds of file */

/* The file's name is tried before its camera_name, which calibration tools leave at a default and copies keep. */
static tc_status read_camera_info(tc_calibration_files *files, const char *path, tc_field root, tc_error *err) {
    const char *own = tc_own_name(path, files->arena), *folder = tc_parent_folder(path, files->arena);
    if (!own || !folder) return tc_out_of_memory(err);
    const char *suffix = strstr(own, "camera_info"),
               *inside = json_string_value(tc_field_get(root, "camera_name").value);
    if (!suffix) suffix = strstr(own, "info.");
    entry *e = add_entry(files, path, own, suffix ? (size_t)tc_max(suffix - own - 1, 0) : strcspn(own, "."));
    if (!e || !(e->names[1] = tc_own_name(folder, files->arena)) ||
        !(e->names[2] = tc_arena_format(files->arena, "%s", inside ? inside : ""))) {
        return tc_out_of_memory(err);
    }
    e->has_info = true;
    return tc_camera_info_read(root, &e->info, err);
}

static tc_status read_rig(tc_calibration_files *files, const char *path, tc_field cameras, tc_error *err) {
    static const char *const keys[] = {TC_CALIBRATION_KEYS};
    const char *name;
    json_t *value;
    json_object_foreach(cameras.value, name, value) {
        entry *e = add_entry(files, path, name, strlen(name));
        if (!e) return tc_out_of_memory(err);
        TC_TRY(tc_field_object(tc_field_get(cameras, name), keys, TC_COUNT(keys), err));
        const tc_field camera = tc_field_get(cameras, name);
        TC_TRY(tc_calibration_read(camera, &e->calibration, err));
        if (e->calibration.has_intrinsics || !tc_field_get(camera, "distortion_model").value) continue;
        return tc_field_fail(camera, err, "a lens needs the intrinsics that it was calibrated with");
    }
    return TIERCEL_OK;
}

static tc_status read_chain(tc_calibration_files *files, const char *path, tc_field root, tc_error *err) {
    const tc_kalibr_camera *previous = NULL;
    for (int number = 0;; number++) {
        const char *key = tc_arena_format(files->arena, "cam%d", number);
        tc_kalibr_camera *camera = TC_NEW(files->arena, tc_kalibr_camera, 1);
        if (!key || !camera) return tc_out_of_memory(err);
        if (!tc_field_get(root, key).value) return TIERCEL_OK;
        TC_TRY(tc_kalibr_camera_read(tc_field_get(root, key), previous, camera, err));
        const char *topic = camera->topic ? camera->topic : key;
        entry *e = add_entry(files, path, topic, strlen(topic));
        if (!e) return tc_out_of_memory(err);
        e->names[1] = key;
        e->calibration = camera->calibration;
        previous = e->kalibr = camera;
    }
}

static json_t *first_member(json_t *object) { return json_object_iter_value(json_object_iter(object)); }

/* PARENT: {CHILD: {x, y, z, roll, pitch, yaw}} */
static bool is_sensor_kit(tc_field root) {
    const json_t *link = first_member(first_member(root.value));
    return json_object_get(link, "x") || json_object_get(link, "yaw");
}

static tc_status read_sensor_kit(tc_calibration_files *files, const char *path, tc_field root, tc_error *err) {
    const char *parent, *child;
    json_t *children, *value;
    json_object_foreach(root.value, parent, children) {
        json_object_foreach(children, child, value) {
            const tc_field link = tc_field_get(tc_field_get(root, parent), child);
            tc_pose pose;
            TC_TRY(tc_check_radians(link, err));
            TC_TRY(tc_pose_read(link, &pose, err));
            if (tc_transforms_parent(&files->kit, child)) return tc_field_fail(link, err, "another file places it too");
            TC_TRY(tc_transforms_fix(&files->kit, parent, child, &pose, err));
            if (strstr(child, "camera")) files->kit_path = path;
        }
    }
    return TIERCEL_OK;
}

static tc_status read_tree(tc_calibration_files *files, const char *path, tc_field root, bool named, tc_error *err) {
    const tc_field inner = tc_field_get(root, "calibration"),
                   cameras = tc_field_get(inner.value ? inner : root, "cameras");
    if (tc_is_camera_info(root)) return read_camera_info(files, path, root, err);
    if (json_is_object(cameras.value)) return read_rig(files, path, cameras, err);
    if (tc_is_kalibr_chain(root)) return read_chain(files, path, root, err);
    if (is_sensor_kit(root)) return read_sensor_kit(files, path, root, err);
    if (!named) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT,
                   "expected a camera_info.yaml, OpenCV's camera_matrix, Kalibr's camchain, a sensor-kit file (PARENT: "
                   "CHILD: x, y, z, roll, pitch, yaw), or "
                   "{\"cameras\": ...} as in a frame");
}

static tc_status read_path(tc_calibration_files *files, const char *path, int depth, tc_error *err) {
    if (tc_is_folder(path)) {
        tc_paths inside = {0};
        if (depth <= DEEPEST) TC_TRY(tc_folder_list(path, files->arena, &inside, err));
        for (int i = 0; i < inside.count; i++) TC_TRY(read_path(files, inside.paths[i], depth + 1, err));
        return TIERCEL_OK;
    }
    if (depth && !tc_has_ending(path, ".yaml") && !tc_has_ending(path, ".yml")) return TIERCEL_OK;
    if (tc_has_ending(path, ".xml"))
        return tc_fail(err, TIERCEL_BAD_INPUT, "%s: XML is not read; OpenCV writes YAML to a name that ends in .yaml",
                       path);
    tc_field root = {0};
    TC_TRY(tc_tree_load(path, &tc_frame_limit, &root.value, err));
    const tc_status status = read_tree(files, path, root, depth == 0, err);
    json_decref(root.value);
    if (status != TIERCEL_OK) tc_error_prefix(err, "%s", path);
    return status;
}

/* ---- The sensor kit's cameras */

/* Autoware's NAME/camera_link has x forward. Its vehicle description adds the optical frame, which the kit lacks. */
static tc_status place_kit_camera(tc_calibration_files *files, const char *link, const char *ego, const tc_log *log,
                                  tc_error *err) {
    const bool is_body = tc_has_ending(link, "/camera_link");
    if (!is_body && !strstr(link, "optical")) return TIERCEL_OK;
    const size_t length = strrchr(link, '/') ? (size_t)(strrchr(link, '/') - link) : strlen(link);
    const char *optical = tc_arena_format(files->arena, "%.*s/camera_optical_link", (int)length, link);
    if (is_body && optical && tc_transforms_parent(&files->kit, optical)) return TIERCEL_OK;
    entry *e = add_entry(files, files->kit_path, link, length);
    if (!e) return tc_out_of_memory(err);
    tc_pose *pose = &e->calibration.pose;
    e->calibration.has_pose = tc_transforms_mounting(&files->kit, ego, link, 0, pose);
    if (!e->calibration.has_pose) {
        return tc_fail(err, TIERCEL_BAD_INPUT,
                       "the sensor kit leads from %s to %s, and not to %s; is "
                       "sensors_calibration.yaml missing?",
                       link, tc_transforms_root(&files->kit, link), ego);
    }
    if (is_body && tc_is_upright(pose)) {
        tc_log_write(log, TIERCEL_LOG_WARNING,
                     "the sensor kit's %s already has the axes of an optical frame, and is taken as one", link);
    } else if (is_body) {
        *pose = tc_optical_from_body(pose);
    }
    return TIERCEL_OK;
}

static tc_status read_all(tc_calibration_files *files, const tc_drive_options *options, const tc_log *log,
                          tc_error *err) {
    for (int i = 0; i < options->calibration_count; i++) TC_TRY(read_path(files, options->calibrations[i], 0, err));
    for (int i = 0; i < files->kit.count; i++) {
        TC_TRY(place_kit_camera(files, files->kit.links[i].child, tc_ego_frame(options->ego_frame), log, err));
    }
    if (files->entries || !options->calibration_count) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "no camera's calibration is in %s",
                   tc_join_names(options->calibrations, options->calibration_count).text);
}

tc_status tc_calibration_files_load(const tc_drive_options *options, const tc_log *log, tc_arena *arena,
                                    tc_calibration_files **out, tc_error *err) {
    tc_calibration_files *files = *out = TC_NEW(arena, tc_calibration_files, 1);
    if (!files) return tc_out_of_memory(err);
    *files = (tc_calibration_files){.end = &files->entries,
                                    .kit.arena = arena,
                                    .kit_path = "the sensor kit",
                                    .parity = options->parity,
                                    .arena = arena};
    TC_TRY_IN(read_all(files, options, log, err), err, "--calibration");
    return TIERCEL_OK;
}

/* ---- Applying them */

/* A word such as "camera", which cameras that are not each other's copies answer to, names none. */
static bool names_one_camera(const char *name, const tc_source *sources, int count) {
    const tc_source *first = NULL;
    for (const tc_source *source = sources; source != TC_END(sources, count); source++) {
        if (!tc_source_answers_to(source, name)) continue;
        if (first && strcmp(first->frame_id, source->frame_id) != 0) return false;
        first = source;
    }
    return first;
}

static tc_status apply_entry(const tc_calibration_files *files, const entry *e, tc_source *source, tc_error *err) {
    if ((source->given.has_pose && e->calibration.has_pose) ||
        (source->given.has_intrinsics && (e->has_info || e->calibration.has_intrinsics))) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "another file calibrates %s too", source->name);
    }
    if (e->has_info) return tc_camera_info_fit(&e->info, files->parity, source, &source->given, err);
    source->given = tc_calibration_overlay(&source->given, &e->calibration);
    source->is_placed_as_seen |= e->calibration.has_pose && e->path != files->kit_path;
    return TIERCEL_OK;
}

/* Kalibr knows nothing of the vehicle. A camera of the chain that has a pose on it places those that have none. Failing
 * that, an IMU that is this far below them all is on the floor, and serves as the ego frame. */
static const double least_height_m = 1;

/* Returns the entry after the chain that starts with `first`. */
static entry *place_chain(entry *first) {
    entry *end = first;
    const entry *anchor = NULL;
    bool imu_serves = true;
    for (; end && end->kalibr && end->path == first->path; end = end->next) {
        const tc_kalibr_camera *c = end->kalibr;
        imu_serves &= c->is_in_imu && c->pose.translation[2] >= least_height_m && tc_is_upright(&c->pose);
        if (!anchor && c->is_linked && end->source && tc_source_calibration(end->source).has_pose) anchor = end;
    }
    for (const entry *e = first; e != end; e = e->next) {
        if (!e->source || !e->kalibr->is_linked || tc_source_calibration(e->source).has_pose) continue;
        tc_calibration *given = &e->source->given;
        given->has_pose = e->source->is_placed_as_seen = anchor || imu_serves;
        given->pose = e->kalibr->pose;
        e->source->unplaced = "Kalibr relates it only to the other cameras, so one of them needs a pose";
        if (!anchor) continue;
        const tc_pose mounting = tc_source_calibration(anchor->source).pose;
        const tc_pose from_anchor = tc_pose_between(&anchor->kalibr->pose, &e->kalibr->pose);
        given->pose = tc_pose_compose(&mounting, &from_anchor);
    }
    return end;
}

tc_status tc_calibration_files_apply(tc_calibration_files *files, tc_source *sources, int count, tc_error *err) {
    bool any_used = !files->entries;
    if (count > files->camera_count) files->cameras = tc_source_names(sources, files->camera_count = count);
    for (entry *e = files->entries; e; e = e->next) {
        const char *name = NULL;
        for (int i = 0; !name && i < MOST_NAMES && e->names[i]; i++) {
            if (names_one_camera(e->names[i], sources, count)) name = e->names[i];
        }
        e->source = NULL;
        for (tc_source *source = sources; name && source < sources + count; source++) {
            if (!tc_source_answers_to(source, name)) continue;
            TC_TRY_IN(apply_entry(files, e, e->source = source, err), err, "--calibration: %s", e->path);
        }
        e->is_used |= name != NULL;
        any_used |= name != NULL;
    }
    for (entry *e = files->entries; e;) e = e->kalibr ? place_chain(e) : e->next;
    if (any_used) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "--calibration: it names none of the drive's cameras, which are %s",
                   tc_source_names(sources, count).text);
}

tc_status tc_calibration_files_check_used(const tc_calibration_files *files, const tc_log *log, tc_error *err) {
    for (const entry *e = files->entries; e; e = e->next) {
        if (e->is_used || e->path == files->kit_path)
            continue; /* A kit describes the vehicle, not what was recorded. */
        tc_error_set(err, TIERCEL_BAD_INPUT, "--calibration: %s: '%s' is no camera of the drive, which has %s", e->path,
                     *e->names[0] ? e->names[0] : e->names[1], files->cameras.text);
        if (!files->parity) return TIERCEL_BAD_INPUT;
        tc_log_write(log, TIERCEL_LOG_WARNING, "%s", err->message);
    }
    return TIERCEL_OK;
}
