/* A folder of frame files, in the order of their names. Each stream is a scene, and a reset begins another. */
#include <math.h>
#include <string.h>

#include "drives/folder.h"
#include "drives/index.h"
#include "drives/packet.h"

/* A COCO file has images too. */
static bool has_images(const json_t *root) {
    return !json_object_get(root, "annotations") && (json_object_get(root, "images") || json_object_get(root, "image"));
}

static bool is_frame_file(const char *path) {
    json_t *root;
    if (!tc_has_ending(path, ".json") || tc_tree_load(path, &tc_frame_limit, &root, &(tc_error){0}) != TIERCEL_OK)
        return false;
    const bool found = has_images(root);
    json_decref(root);
    return found;
}

static bool recognise(const char *path) {
    return tc_is_folder(path) ? tc_folder_any(path, is_frame_file) : tc_has_ending(path, ".json");
}

/* ---- One file, without its pixels */

typedef struct {
    tc_arena arena;
    const char *folder;
    bool is_other_json;
    const char *image_paths[TC_MAX_CAMERAS]; /* in the order of the frame's cameras */
} frame_file;

static tc_status note_image(void *user, tiercel_frame *frame, const char *name, tc_field given, tc_error *err) {
    frame_file *file = user;
    const char *path = json_string_value(given.value);
    if (!path || !*path) return tc_field_expected(given, "the path of an image", err);
    if (!tc_frame_find(frame, name)) TC_TRY_AT(tc_frame_calibrate(frame, name, &(tc_calibration){0}, err), given, err);
    const char **noted = &file->image_paths[tc_frame_find(frame, name) - frame->cameras];
    if (*noted) return tc_field_fail(given, err, "camera %s is given twice", name);
    *noted = *path == '/' ? tc_arena_format(&file->arena, "%s", path)
                          : tc_arena_format(&file->arena, "%s/%s", file->folder, path);
    return *noted ? TIERCEL_OK : tc_out_of_memory(err);
}

/* The caller releases `file->arena`, also after a failure. */
static tc_status parse(const char *path, tiercel_frame *frame, frame_file *file, tc_error *err) {
    *file = (frame_file){0};
    file->folder = tc_parent_folder(path, &file->arena);
    if (!file->folder) return tc_out_of_memory(err);
    json_t *root;
    TC_TRY(tc_tree_load(path, &tc_frame_limit, &root, err));
    file->is_other_json = !has_images(root) && !json_object_get(root, "stream");
    const tc_status status = tc_frame_from_json(frame, root, &(tc_image_source){note_image, file}, err);
    json_decref(root);
    if (status != TIERCEL_OK) tc_error_prefix(err, "%s", path);
    return status;
}

/* ---- Indexing */

typedef struct {
    tc_drive *drive;
    const char *name;  /* for a scene whose frames name no stream */
    json_t *by_stream; /* the number of each stream's latest scene */
    tc_indexed_scene *latest;
    tc_paths waiting; /* unreadable files that no scene has taken yet */
} indexer;

static tc_status choose_scene(indexer *x, const tc_stream_mark *mark, tc_error *err) {
    const json_t *number = json_object_get(x->by_stream, mark->id);
    if (number && !mark->reset) return x->latest = x->drive->scenes[json_integer_value(number)], TIERCEL_OK;
    if (json_object_set_new(x->by_stream, mark->id, json_integer(x->drive->scene_count))) return tc_out_of_memory(err);
    const char *name = strcmp(mark->id, "default") != 0 && *mark->id ? mark->id : x->name;
    return tc_drive_add_scene(x->drive, &tc_frame_file_reader, name, &x->latest, err);
}

static tc_status add_frame(indexer *x, const char *path, tc_drive_moment moment, tc_error *err) {
    const char *kept = tc_arena_format(&x->drive->arena, "%s", path);
    moment.name = basename(path);
    return kept ? tc_scene_add_frame(x->drive, x->latest, &moment, kept, err) : tc_out_of_memory(err);
}

/* They stay in the scene, so that each is reported in its place. */
static tc_status add_waiting(indexer *x, tc_error *err) {
    for (int i = 0; i < x->waiting.count; i++) TC_TRY(add_frame(x, x->waiting.paths[i], (tc_drive_moment){0}, err));
    x->latest->unparsed_count += x->waiting.count;
    x->waiting.count = 0;
    return TIERCEL_OK;
}

static tc_drive_moment moment_of(const indexer *x, const tiercel_frame *frame) {
    const tc_stream_mark *mark = &frame->stream;
    const bool fits = fabs(mark->timestamp_s) < 9e9;
    if (!fits)
        tc_drive_warn(x->drive, "%s: timestamp_s is past the year 2255, and is left out; is it in seconds?", x->name);
    if (mark->has_pose) x->latest->pose_origin = "T_world_from_ego";
    if (frame->has_ego_speed) x->latest->speed_origin = "ego_speed";
    return (tc_drive_moment){.has_time = mark->has_timestamp && fits,
                             .has_pose = mark->has_pose,
                             .has_motion = mark->has_pose,
                             .has_speed = frame->has_ego_speed,
                             .time_ns = fits ? llroundl(mark->timestamp_s * 1e9L) : 0,
                             .pose = mark->pose,
                             .motion = mark->pose,
                             .yaw = mark->yaw,
                             .speed = frame->ego_speed};
}

static tc_status add_parsed(indexer *x, const char *path, const tiercel_frame *frame, const frame_file *file,
                            tc_error *err) {
    TC_TRY(choose_scene(x, &frame->stream, err));
    TC_TRY(add_waiting(x, err));
    for (int i = 0, index; i < frame->camera_count; i++) {
        if (!file->image_paths[i] && !frame->cameras[i].view.absent) continue;
        TC_TRY(tc_scene_find_or_add_source(x->drive, x->latest, frame->cameras[i].name, &index, err));
        tc_source *source = &x->latest->sources[index];
        if (!source->width || !source->recorded.has_intrinsics || !source->recorded.has_pose)
            source->recorded = frame->cameras[i].calibration;
        if (file->image_paths[i]) tc_source_count_file(source, file->image_paths[i]);
    }
    return add_frame(x, path, moment_of(x, frame), err);
}

static tc_status index_file(indexer *x, const char *path, tc_error *first_fault, tc_error *err) {
    tiercel_frame *frame;
    frame_file file;
    TC_TRY(tc_frame_create(&frame, err));
    tc_status status = parse(path, frame, &file, err);
    if (file.is_other_json) {
        tc_drive_warn(x->drive, "%s is no frame, and is passed over", path);
        status = TIERCEL_OK;
    } else if (status == TIERCEL_OK) {
        status = add_parsed(x, path, frame, &file, err);
    } else if (status == TIERCEL_BAD_INPUT) {
        if (!first_fault->status) *first_fault = *err;
        x->waiting.paths[x->waiting.count++] = path;
        status = x->latest ? add_waiting(x, err) : TIERCEL_OK;
    }
    tc_arena_release(&file.arena);
    tc_frame_free(frame);
    return status;
}

static tc_status index_files(indexer *x, tc_paths files, tc_error *err) {
    tc_error first_fault = {0};
    for (int i = 0; i < files.count; i++) {
        if (tc_has_ending(files.paths[i], ".json")) TC_TRY(index_file(x, files.paths[i], &first_fault, err));
    }
    if (x->waiting.count) *err = first_fault;
    return x->waiting.count ? TIERCEL_BAD_INPUT : TIERCEL_OK;
}

static tc_status index_folder(tc_drive *drive, const char *path, tc_error *err) {
    tc_paths files;
    TC_TRY(tc_folder_list(path, &drive->scratch, &files, err));
    indexer x = {drive, tc_own_name(path, &drive->scratch), json_object(),
                 .waiting.paths = TC_NEW(&drive->scratch, const char *, files.count)};
    const tc_status status =
        x.name && x.by_stream && x.waiting.paths ? index_files(&x, files, err) : tc_out_of_memory(err);
    json_decref(x.by_stream);
    return status;
}

/* ---- Reading */

static tc_status read_frame(tc_drive *drive, const tc_indexed_scene *scene, const void *path, tc_drive_packet *packet,
                            tc_error *err) {
    (void)drive;
    frame_file file;
    tc_status status = parse(path, packet->frame, &file, err);
    for (int i = 0; status == TIERCEL_OK && i < scene->mapping.count; i++) {
        const tc_source *source = scene->mapping.slots[i].source;
        const tc_camera *camera = source ? tc_frame_find(packet->frame, source->name) : NULL;
        const char *image = camera ? file.image_paths[camera - packet->frame->cameras] : NULL;
        if (image) status = tc_packed_image_load(&packet->images[i], image, err);
    }
    tc_arena_release(&file.arena);
    return status;
}

const tc_reader tc_frame_file_reader = {"frame files", recognise, index_folder, NULL, read_frame};
