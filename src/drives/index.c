#include "drives/index.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "drives/frame_facts.h"
#include "photos/photo.h"

static const char *unique_name(tc_drive *drive, const char *wanted) {
    json_t *utf8 = tc_json_text(wanted);
    const char *stem = json_string_value(utf8), *name = stem ? tc_arena_format(&drive->arena, "%s", stem) : NULL;
    for (int copy = 2; name && json_object_get(drive->scene_names, name); copy++) {
        name = tc_arena_format(&drive->arena, "%s-%d", stem, copy);
    }
    json_decref(utf8);
    return name && !json_object_set_new(drive->scene_names, name, json_true()) ? name : NULL;
}

tc_status tc_drive_add_scene(tc_drive *drive, const tc_reader *reader, const char *name, tc_indexed_scene **out,
                             tc_error *err) {
    tc_indexed_scene *scene = TC_NEW(&drive->arena, tc_indexed_scene, 1);
    tc_indexed_scene **scenes =
        tc_arena_grow(&drive->arena, drive->scenes, drive->scene_count, &drive->scene_capacity, sizeof scene);
    name = unique_name(drive, name);
    if (!scene || !scenes || !name) return tc_out_of_memory(err);
    *scene = (tc_indexed_scene){.view.name = name, .reader = reader, .kind = reader->kind};
    drive->scenes = scenes;
    *out = scenes[drive->scene_count++] = scene;
    return TIERCEL_OK;
}

tc_status tc_scene_find_or_add_source(tc_drive *drive, tc_indexed_scene *scene, const char *name, int *index,
                                      tc_error *err) {
    for (*index = 0; *index < scene->source_count; ++*index) {
        if (!strcasecmp(scene->sources[*index].name, name)) return TIERCEL_OK;
    }
    if (scene->source_count == TC_MAX_SOURCES) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "there are over %d cameras", TC_MAX_SOURCES);
    }
    tc_source *sources =
        tc_arena_grow(&drive->arena, scene->sources, scene->source_count, &scene->source_capacity, sizeof *sources);
    name = tc_arena_format(&drive->arena, "%s", name);
    if (!sources || !name) return tc_out_of_memory(err);
    scene->sources = sources;
    sources[scene->source_count++] = (tc_source){.name = name, .frame_id = ""};
    return TIERCEL_OK;
}

tc_status tc_scene_add_frame(tc_drive *drive, tc_indexed_scene *scene, const tc_drive_moment *moment, const void *data,
                             tc_error *err) {
    tc_indexed_frame frame = {*moment, .data = data};
    tc_indexed_frame *frames =
        tc_arena_grow(&drive->arena, scene->frames, scene->view.frame_count, &scene->frame_capacity, sizeof frame);
    if (moment->name) frame.moment.name = tc_arena_format(&drive->arena, "%s", moment->name);
    if (!frames || (moment->name && !frame.moment.name)) return tc_out_of_memory(err);
    scene->frames = frames;
    frames[scene->view.frame_count++] = frame;
    return TIERCEL_OK;
}

void tc_source_count_file(tc_source *source, const char *path) {
    tc_file file;
    tc_error reported_with_its_frame;
    source->image_count++;
    tc_file_note_input(path); /* It is read much later, when an output might have replaced it. */
    if (source->width || tc_file_map(path, TIERCEL_BAD_INPUT, &file, &reported_with_its_frame)) return;
    if (tc_photo_size(file.bytes, file.size, &source->width, &source->height, &reported_with_its_frame))
        source->width = 0;
    tc_file_unmap(&file);
}

bool tc_scene_admits_frame(const tc_drive *drive, tc_indexed_scene *scene, const bool *has_image) {
    bool has_any = false, has_all = true;
    for (int i = 0; i < scene->mapping.count; i++) {
        tc_slot *slot = &scene->mapping.slots[i];
        slot->absent_count += slot->source && !has_image[i];
        has_any |= has_image[i];
        has_all &= has_image[i] || !slot->source || !slot->required;
    }
    return drive->parity ? has_all : has_any;
}

tc_status tc_scene_expose(tc_drive *drive, tc_indexed_scene *scene, int slot, const tc_drive_moment *exposure,
                          tc_error *err) {
    tc_indexed_frame *frame = &scene->frames[scene->view.frame_count - 1];
    const tc_exposure own = tc_exposure_within(&frame->moment, exposure);
    if (drive->parity || !own.has_timestamp) return TIERCEL_OK;
    if (!frame->exposures) frame->exposures = TC_NEW(&drive->arena, tc_exposure, scene->mapping.count);
    if (!frame->exposures) return tc_out_of_memory(err);
    frame->exposures[slot] = own;
    return TIERCEL_OK;
}

void tc_moment_set_pose(tc_drive_moment *moment, const tc_pose *pose) {
    moment->has_pose = true;
    moment->pose = *pose;
    tc_moment_set_motion(moment, pose);
}

void tc_moment_set_motion(tc_drive_moment *moment, const tc_pose *motion) {
    moment->has_motion = motion;
    moment->motion = motion ? *motion : tc_pose_identity;
    moment->yaw = atan2(moment->motion.rotation[1][0], moment->motion.rotation[0][0]);
}

tc_status tc_scene_smooth(tc_drive *drive, const tc_indexed_scene *scene, tc_pose_record record, tc_smooth_chain *chain,
                          tc_error *err) {
    TC_TRY(tc_smooth_chain_make(chain, record, &drive->scratch, err));
    if (chain->jump_count) {
        tc_drive_warn(drive, "%s: jumps of the pose are not taken for motion: %d, of up to %.1f m", scene->view.name,
                      chain->jump_count, chain->longest_jump_m);
    }
    return TIERCEL_OK;
}

static bool is_placed(const tc_drive_moment *moment) { return moment->has_time && moment->has_motion; }

void tc_scene_derive_speeds(tc_indexed_scene *scene) {
    const int count = scene->view.frame_count;
    for (int i = 0; i < count; i++) {
        tc_drive_moment *moment = &scene->frames[i].moment;
        if (moment->has_speed || !is_placed(moment)) continue;
        if (i > 0 && is_placed(&scene->frames[i - 1].moment)) {
            moment->speed = tc_speed_between(&scene->frames[i - 1].moment, moment);
        } else if (i + 1 < count && is_placed(&scene->frames[i + 1].moment)) {
            moment->speed = tc_speed_between(moment, &scene->frames[i + 1].moment);
        } else if (count > 1) {
            continue;
        }
        moment->has_speed = true;
        if (!scene->speed_origin) scene->speed_origin = "derived from the poses";
    }
}

void tc_drive_warn(tc_drive *drive, const char *format, ...) {
    char text[sizeof(tc_error){0}.message];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (json_object_get(drive->warnings, text)) return;
    json_object_set_new_nocheck(drive->warnings, text, json_true());
    tc_log_write(&drive->options->log, TIERCEL_LOG_WARNING, "%s", text);
}

void tc_drive_announce(const tc_drive *drive, const char *path) {
    struct stat facts;
    if (stat(path, &facts) || facts.st_size < 500e6) return;
    tc_log_write(&drive->options->log, TIERCEL_LOG_INFO, "indexing %s, of %.1f GB", path, (double)facts.st_size / 1e9);
}
