#include <stdio.h>
#include <string.h>

#include "drives/packet.h"
#include "drives/recognise.h"
#include "drives/rig/calibration_files.h"
#include "drives/ros/bag_file.h"

/* ---- Opening */

static void pass_on(void *drive, tiercel_log_level level, const char *message) {
    (void)level;
    tc_drive_warn(drive, "%s", message);
}

static tc_log warnings_of(tc_drive *drive) { return (tc_log){pass_on, drive}; }

static tc_status index_parts(tc_drive *drive, const char *path, tc_settle_fn *settle, void *user, tc_error *err) {
    const tc_log log = warnings_of(drive);
    tc_calibration_files *files;
    tc_drive_part *parts;
    TC_TRY(tc_calibration_files_load(drive->options, &log, &drive->arena, &files, err));
    TC_TRY(tc_drive_recognise(path, &drive->arena, &parts, err));
    int settled = 0;
    for (const tc_drive_part *part = parts; part; part = part->next) {
        TC_TRY(part->reader->index(drive, part->path, err));
        for (; settled < drive->scene_count; settled++) {
            tc_indexed_scene *scene = drive->scenes[settled];
            TC_TRY(tc_calibration_files_apply(files, scene->sources, scene->source_count, &log, err));
            TC_TRY(settle(user, drive, scene, err));
        }
        tc_arena_release(&drive->scratch);
    }
    return drive->scene_count ? TIERCEL_OK : tc_fail(err, TIERCEL_BAD_INPUT, "'%s' holds no frames", path);
}

tc_status tc_drive_index(const char *path, const tc_drive_options *options, tc_settle_fn *settle, void *user,
                         tc_drive **out, tc_error *err) {
    tc_drive *drive = *out = tc_alloc(1, sizeof *drive);
    if (!drive) return tc_out_of_memory(err);
    *drive = (tc_drive){.options = options, .scene_names = json_object(), .warnings = json_object()};
    const tc_status status =
        drive->scene_names && drive->warnings ? index_parts(drive, path, settle, user, err) : tc_out_of_memory(err);
    drive->options = NULL;
    json_decref(drive->scene_names);
    json_decref(drive->warnings);
    tc_arena_release(&drive->scratch);
    if (status == TIERCEL_OK) return TIERCEL_OK;
    tc_drive_close(drive);
    *out = NULL;
    return status;
}

tc_status tc_scene_prepare(tc_drive *drive, tc_indexed_scene *scene, const tc_drive_options *options, json_t *problems,
                           tc_error *err) {
    const tc_log log = warnings_of(drive);
    TC_TRY(tc_mapping_make(scene->sources, scene->source_count, options, &drive->arena, &scene->mapping, err));
    TC_TRY(tc_mapping_review(&scene->mapping, scene->sources, scene->source_count, options, &log, problems, err));
    if (scene->reader->assemble) {
        scene->view.frame_count = 0;
        if (scene->mapping.front >= 0) TC_TRY(scene->reader->assemble(drive, scene, err));
    }
    tc_scene_derive_speeds(scene);
    return TIERCEL_OK;
}

static tc_status refuse(const tc_indexed_scene *scene, const json_t *problems, tc_error *err) {
    enum { MOST_SHOWN = 3 };
    const size_t count = json_array_size(problems);
    tc_error_set(err, TIERCEL_BAD_INPUT, "`tiercel info DRIVE` shows %s",
                 count > MOST_SHOWN ? "the other problems" : "what was found");
    for (size_t i = count > MOST_SHOWN ? MOST_SHOWN : count; i--;) {
        const tc_error rest = *err;
        tc_error_set(err, TIERCEL_BAD_INPUT, "%s. %s", json_string_value(json_array_get(problems, i)), rest.message);
    }
    tc_error_prefix(err, "%s", scene->view.name);
    return TIERCEL_BAD_INPUT;
}

static tc_status settle_for_replay(void *unused, tc_drive *drive, tc_indexed_scene *scene, tc_error *err) {
    (void)unused;
    json_t *problems = json_array();
    tc_status status = problems ? tc_scene_prepare(drive, scene, drive->options, problems, err) : tc_out_of_memory(err);
    if (status == TIERCEL_OK && json_array_size(problems)) status = refuse(scene, problems, err);
    json_decref(problems);
    return status;
}

tc_status tc_drive_open(const char *path, const tc_drive_options *options, tc_drive **out, tc_error *err) {
    *out = NULL;
    tc_drive *drive;
    if (options->camera_count) TC_TRY(tc_camera_map_check(options, err));
    TC_TRY(tc_drive_index(path, options, settle_for_replay, NULL, &drive, err));
    int kept = 0;
    for (int i = 0; i < drive->scene_count; i++) {
        if (drive->scenes[i]->view.frame_count) drive->scenes[kept++] = drive->scenes[i];
    }
    drive->scene_count = kept;
    if (kept) return *out = drive, TIERCEL_OK;
    tc_drive_close(drive);
    return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' has no frame with an image of each camera", path);
}

void tc_drive_close(tc_drive *drive) {
    if (!drive) return;
    tc_bag_file_close(drive->bag_file);
    tc_arena_release(&drive->arena);
    tc_free(drive);
}

int tc_drive_scene_count(const tc_drive *drive) { return drive->scene_count; }

const tc_drive_scene *tc_drive_scene_at(const tc_drive *drive, int scene) { return &drive->scenes[scene]->view; }

const tc_drive_moment *tc_drive_moment_at(const tc_drive *drive, int scene, int frame) {
    return &drive->scenes[scene]->frames[frame].moment;
}

/* ---- Reading */

/* A reader may have left this frame's own calibration there, under the sources' names. */
static tc_status name_cameras(const tc_mapping *mapping, tc_drive_packet *packet, tc_error *err) {
    tc_calibration calibrations[TC_MAX_CAMERAS];
    for (int i = 0; i < mapping->count; i++) {
        const tc_slot *slot = &mapping->slots[i];
        if (!packet->images[i].bytes && slot->required) {
            return tc_fail(err, TIERCEL_BAD_INPUT, "there is no image of %s", slot->source->name);
        }
        if (!packet->images[i].bytes) continue;
        const tc_camera *own = tc_frame_find(packet->frame, slot->source->name);
        calibrations[i] =
            tc_calibration_overlay(own ? &own->calibration : &slot->source->recorded, &slot->source->given);
    }
    memset(packet->frame->cameras, 0, sizeof packet->frame->cameras);
    packet->frame->camera_count = 0;
    for (int i = 0; i < mapping->count; i++) {
        if (!packet->images[i].bytes) continue;
        snprintf(packet->images[i].camera, sizeof packet->images[i].camera, "%s", mapping->slots[i].name);
        TC_TRY(tc_frame_calibrate(packet->frame, mapping->slots[i].name, &calibrations[i], err));
    }
    return TIERCEL_OK;
}

static tc_status fill(tc_drive *drive, const tc_indexed_scene *scene, int index, tc_drive_packet *packet,
                      tc_error *err) {
    const tc_drive_moment *moment = &scene->frames[index].moment;
    const double seconds = (double)moment->time_ns / 1e9;
    TC_TRY(tc_frame_create(&packet->frame, err));
    TC_TRY(scene->reader->read(drive, scene, scene->frames[index].data, packet, err));
    TC_TRY(name_cameras(&scene->mapping, packet, err));
    TC_TRY(tc_frame_set_stream(packet->frame, "drive", index == 0, moment->has_time ? &seconds : NULL,
                               moment->has_pose ? &moment->pose : NULL, err));
    packet->frame->stream.yaw = moment->yaw;
    return moment->has_speed ? tc_frame_set_ego_speed(packet->frame, moment->speed, err) : TIERCEL_OK;
}

tc_status tc_drive_read(tc_drive *drive, int scene, int frame, tc_drive_packet **out, tc_error *err) {
    tc_drive_packet *packet = tc_alloc(1, sizeof *packet);
    const tc_status status = packet ? fill(drive, drive->scenes[scene], frame, packet, err) : tc_out_of_memory(err);
    if (status != TIERCEL_OK) tc_drive_packet_free(packet);
    *out = status == TIERCEL_OK ? packet : NULL;
    return status;
}
