#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "drives/frame_facts.h"
#include "drives/packet.h"
#include "drives/recognise.h"
#include "drives/rig/calibration_files.h"
#include "drives/rig/camera_info.h"
#include "drives/ros/bag_file.h"
#include "drives/video/player.h"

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
            TC_TRY(tc_calibration_files_apply(files, scene->sources, scene->source_count, err));
            tc_sources_place_images(scene->sources, scene->source_count);
            TC_TRY(settle(user, drive, scene, err));
        }
        tc_arena_release(&drive->scratch);
    }
    if (!drive->scene_count) return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' holds no frames", path);
    return tc_calibration_files_check_used(files, &log, err);
}

tc_status tc_drive_index(const char *path, const tc_drive_options *options, tc_settle_fn *settle, void *user,
                         tc_drive **out, tc_error *err) {
    tc_drive *drive = *out = tc_alloc(1, sizeof *drive);
    if (!drive) return tc_out_of_memory(err);
    *drive = (tc_drive){
        .parity = options->parity, .options = options, .scene_names = json_object(), .warnings = json_object()};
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

static void review_frames(const tc_drive *drive, const tc_indexed_scene *scene, bool has_rig, tc_findings *findings) {
    const int count = scene->view.frame_count;
    for (const tc_slot *slot = scene->mapping.slots; slot < scene->mapping.slots + scene->mapping.count; slot++) {
        if (!slot->source) continue;
        const int absent =
            scene->reader->assemble ? slot->absent_count : count - scene->unparsed_count - slot->source->image_count;
        if (!absent || !(has_rig || slot->required)) continue;
        const bool are_left_out = drive->parity && slot->required;
        tc_findings_add(findings, TC_WEAKNESS, "%s: frames that %s %s: %d of %d", scene->view.name,
                        are_left_out ? "are left out for want of" : "lack", slot->source->name, absent,
                        count + (are_left_out && scene->reader->assemble ? absent : 0));
    }
    int still = -scene->unparsed_count;
    for (int i = 0; i < count; i++) still += !scene->frames[i].moment.has_motion;
    if (!has_rig || !still) return;
    tc_findings_add(findings, TC_WEAKNESS, "%s: frames without a pose, and so without velocities: %d of %d",
                    scene->view.name, still, count);
}

tc_status tc_scene_prepare(tc_drive *drive, tc_indexed_scene *scene, const tc_drive_options *options,
                           tc_findings *findings, tc_error *err) {
    *findings = (tc_findings){&drive->scratch};
    TC_TRY(tc_mapping_make(scene->sources, scene->source_count, options, &drive->arena, &scene->mapping, err));
    tc_mapping_review(&scene->mapping, scene->sources, scene->source_count, options, findings);
    if (scene->reader->assemble) {
        scene->view.frame_count = 0;
        if (scene->mapping.front >= 0) TC_TRY(scene->reader->assemble(drive, scene, findings, err));
    }
    tc_scene_derive_speeds(scene);
    review_frames(drive, scene, options->camera_count, findings);
    return findings->out_of_memory ? tc_out_of_memory(err) : TIERCEL_OK;
}

void tc_drive_warn_of(tc_drive *drive, const tc_findings *findings) {
    for (int i = 0; i < findings->count; i++) {
        if (findings->items[i].kind == TC_WEAKNESS) tc_drive_warn(drive, "%s", findings->items[i].text);
    }
}

static tc_status refuse(const tc_indexed_scene *scene, const tc_findings *findings, tc_error *err) {
    enum { MOST_SHOWN = 3 };
    const char *shown[MOST_SHOWN];
    int count = 0;
    for (int i = 0; i < findings->count; i++) {
        if (findings->items[i].kind != TC_WEAKNESS && count++ < MOST_SHOWN) shown[count - 1] = findings->items[i].text;
    }
    tc_error_set(err, TIERCEL_BAD_INPUT, "`tiercel info DRIVE` shows %s",
                 count > MOST_SHOWN ? "the other problems" : "what was found");
    for (int i = count > MOST_SHOWN ? MOST_SHOWN : count; i--;) {
        const tc_error rest = *err;
        tc_error_set(err, TIERCEL_BAD_INPUT, "%s. %s", shown[i], rest.message);
    }
    tc_error_prefix(err, "%s", scene->view.name);
    return TIERCEL_BAD_INPUT;
}

/* A camera may be dead for a whole scene. Only one that no scene has is a mistake. */
typedef struct {
    uint32_t never_found; /* slots */
    int lacking;          /* scenes */
    tc_error refusal;     /* of the first scene that lacked any */
} census;

static tc_status settle_for_replay(void *user, tc_drive *drive, tc_indexed_scene *scene, tc_error *err) {
    census *c = user;
    tc_findings findings;
    TC_TRY(tc_scene_prepare(drive, scene, drive->options, &findings, err));
    if (tc_findings_have(&findings, TC_OBSTACLE)) return refuse(scene, &findings, err);
    c->never_found &= tc_mapping_missing(&scene->mapping);
    if (tc_mapping_missing(&scene->mapping) && !c->lacking++) refuse(scene, &findings, &c->refusal);
    tc_drive_warn_of(drive, &findings);
    return TIERCEL_OK;
}

tc_status tc_drive_open(const char *path, const tc_drive_options *options, tc_drive **out, tc_error *err) {
    *out = NULL;
    tc_drive *drive;
    census c = {UINT32_MAX};
    if (options->camera_count) TC_TRY(tc_camera_map_check(options, err));
    TC_TRY(tc_drive_index(path, options, settle_for_replay, &c, &drive, err));
    int kept = 0;
    for (int i = 0; i < drive->scene_count; i++) {
        if (drive->scenes[i]->view.frame_count) drive->scenes[kept++] = drive->scenes[i];
    }
    drive->scene_count = kept;
    if (kept && !c.never_found) {
        if (c.lacking) tc_log_write(&options->log, TIERCEL_LOG_WARNING, "scenes that lack a camera: %d", c.lacking);
        return *out = drive, TIERCEL_OK;
    }
    tc_drive_close(drive);
    if (c.never_found) return *err = c.refusal, TIERCEL_BAD_INPUT;
    return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' has no frame with an image of %s camera", path,
                   options->parity ? "each" : "any");
}

void tc_drive_close(tc_drive *drive) {
    if (!drive) return;
    for (int i = 0; i < TC_COUNT(drive->bag_files); i++) tc_bag_file_close(drive->bag_files[i]);
    for (int i = 0; i < TC_COUNT(drive->players); i++) tc_player_free(drive->players[i]);
    tc_arena_release(&drive->arena);
    tc_free(drive);
}

int tc_drive_scene_count(const tc_drive *drive) { return drive->scene_count; }

const tc_drive_scene *tc_drive_scene_at(const tc_drive *drive, int scene) { return &drive->scenes[scene]->view; }

const tc_drive_moment *tc_drive_moment_at(const tc_drive *drive, int scene, int frame) {
    return &drive->scenes[scene]->frames[frame].moment;
}

/* ---- Reading */

static tc_status fill(tc_drive *drive, const tc_indexed_scene *scene, int index, tc_drive_packet *packet,
                      tc_error *err) {
    const tc_indexed_frame *frame = &scene->frames[index];
    TC_TRY(tc_frame_create(&packet->frame, err));
    TC_TRY(scene->reader->read(drive, scene, frame->data, packet, err));
    tc_frame_facts facts = {&scene->mapping, &frame->moment, frame->exposures, .starts_scene = index == 0,
                            drive->parity};
    for (int i = 0; i < scene->mapping.count; i++) {
        facts.has_image[i] = packet->images[i].bytes;
        snprintf(packet->images[i].camera, sizeof packet->images[i].camera, "%s", scene->mapping.slots[i].name);
    }
    return tc_frame_take_facts(packet->frame, &facts, err);
}

tc_status tc_drive_read(tc_drive *drive, int scene, int frame, tc_drive_packet **out, tc_error *err) {
    tc_drive_packet *packet = tc_alloc(1, sizeof *packet);
    const tc_status status = packet ? fill(drive, drive->scenes[scene], frame, packet, err) : tc_out_of_memory(err);
    if (status != TIERCEL_OK) tc_drive_packet_free(packet);
    *out = status == TIERCEL_OK ? packet : NULL;
    return status;
}
