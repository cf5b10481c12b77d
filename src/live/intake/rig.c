#include "live/intake/rig.h"

#include <stdlib.h>

#include "base/fnv.h"
#include "base/numbers.h"
#include "drives/ros/cameras.h"

enum { MOST_SHOWN = 3 };

tc_status tc_live_rig_open(tc_live_rig *rig, tc_live_window *window, tc_error *err) {
    const tc_drive_options *options = window->drive.options;
    *rig = (tc_live_rig){.drive = {.parity = options->parity, .options = options, .warnings = window->drive.warnings},
                         .version = UINT64_MAX};
    if (options->camera_count) TC_TRY(tc_camera_map_check(options, err));
    return tc_calibration_files_load(options, &options->log, &window->drive.arena, &rig->files, err);
}

void tc_live_rig_close(tc_live_rig *rig) {
    tc_arena_release(&rig->drive.arena);
    tc_arena_release(&rig->drive.scratch);
}

static uint64_t version_of(const tc_bag_contents *contents) {
    const int64_t counts[] = {contents->calibration_count, contents->transforms.fix_count, contents->transforms.count};
    uint64_t digest = tc_digest(TC_EMPTY_DIGEST, counts, sizeof counts);
    for (const tc_topic *topic = contents->topics; topic != TC_END(contents->topics, contents->topic_count); topic++) {
        if (!topic->images) continue;
        const int facts[] = {topic->image_count > 0, topic->images->width, topic->images->height, topic->images->depth};
        digest = tc_digest(digest, facts, sizeof facts);
    }
    return digest;
}

/* A driver offers each image in every transport, as TOPIC/compressed and the like, and works on one only while it has a
 * reader. So the plain topic stands for them all, unless the user names another. */
static bool is_spare_transport(const tc_bag_contents *contents, const tc_topic *topic, const char *camera_map) {
    if (camera_map && strstr(camera_map, topic->name)) return false;
    const size_t length = strrchr(topic->name, '/') - topic->name;
    for (const tc_topic *plain = contents->topics; plain != TC_END(contents->topics, contents->topic_count); plain++) {
        if (plain->image_count && strlen(plain->name) == length && !strncmp(plain->name, topic->name, length))
            return true;
    }
    return false;
}

static int by_name_and_type(const void *first, const void *second) {
    const tc_topic *a = first, *b = second;
    const int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->type_name, b->type_name);
}

/* Each camera gets one shot, after all times, so that the latest transforms place it. Topics are discovered in any
 * order, so they are sorted: of two cameras that suit a slot equally, each start must take the same. */
static tc_status list_cameras(tc_live_rig *rig, const tc_live_window *window, tc_bag_contents *contents,
                              tc_error *err) {
    tc_shot *last = tc_arena_copy(&rig->drive.scratch, &(tc_shot){{INT64_MAX}}, sizeof *last);
    if (!last || !tc_contents_copy(&window->contents, &rig->drive.scratch, contents)) return tc_out_of_memory(err);
    if (contents->topic_count) qsort(contents->topics, contents->topic_count, sizeof(tc_topic), by_name_and_type);
    for (tc_topic *topic = contents->topics; topic != TC_END(contents->topics, contents->topic_count); topic++) {
        topic->shots = last;
        topic->shot_count = topic->image_count && !is_spare_transport(contents, topic, rig->drive.options->camera_map);
        if (topic->shot_count) TC_TRY(tc_image_topic_settle(&rig->drive, topic->images, err));
    }
    return TIERCEL_OK;
}

static tc_status refuse_without_images(const tc_bag_contents *contents, tc_error *err) {
    const char *names[TC_MAX_LIVE_TOPICS] = {NULL};
    int count = 0;
    for (int i = 0; i < contents->topic_count; i++) {
        if (contents->topics[i].images) names[count++] = contents->topics[i].name;
    }
    if (!count) return tc_fail(err, TIERCEL_BAD_INPUT, "no node in this domain publishes images");
    return tc_fail(err, TIERCEL_BAD_INPUT, "no image has come on %s", tc_join_names(names, count).text);
}

/* A camera that is missing is what the user most needs to hear of, and it is found last. */
static tc_status refuse_obstacles(const tc_findings *findings, tc_error *err) {
    int shown = 0;
    for (int i = findings->count; i-- && shown < MOST_SHOWN;) {
        if (findings->items[i].kind == TC_WEAKNESS) continue;
        const tc_error rest = shown++ ? *err : (tc_error){0};
        tc_error_set(err, TIERCEL_BAD_INPUT, "%s%s%s", rest.message, rest.status ? ". " : "", findings->items[i].text);
    }
    return shown ? TIERCEL_BAD_INPUT : TIERCEL_OK;
}

static tc_status find(tc_live_rig *rig, tc_live_window *window, tc_error *err) {
    tc_drive *drive = &rig->drive;
    tc_indexed_scene *scene = &rig->scene;
    tc_bag_contents contents;
    const tc_topic *topics[TC_MAX_SOURCES] = {NULL};
    TC_TRY(list_cameras(rig, window, &contents, err));
    TC_TRY(tc_bag_add_sources(drive, scene, &contents, topics, err));
    if (!scene->source_count) return refuse_without_images(&contents, err);
    TC_TRY(tc_calibration_files_apply(rig->files, scene->sources, scene->source_count, err));
    tc_sources_place_images(scene->sources, scene->source_count);
    TC_TRY(tc_mapping_make(scene->sources, scene->source_count, drive->options, &drive->arena, &scene->mapping, err));

    tc_findings findings = {&drive->scratch};
    tc_mapping_review(&scene->mapping, scene->sources, scene->source_count, drive->options, &findings);
    TC_TRY(findings.out_of_memory ? tc_out_of_memory(err) : refuse_obstacles(&findings, err));
    TC_TRY(tc_calibration_files_check_used(rig->files, &drive->options->log, err));
    if (scene->mapping.front < 0 || (!drive->options->camera_count && scene->mapping.count > 1)) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "--cameras must choose %s among %s",
                       drive->options->camera_count ? "a camera" : "one camera",
                       tc_source_names(scene->sources, scene->source_count).text);
    }
    tc_drive_warn_of(drive, &findings);
    for (int i = 0; i < scene->mapping.count; i++) {
        const tc_source *source = scene->mapping.slots[i].source;
        const tc_topic *topic = source ? topics[source - scene->sources] : NULL;
        rig->topics[i] = -1;
        if (topic)
            TC_TRY(tc_live_window_find_or_add_topic(window, topic->name, topic->type_name, &rig->topics[i], err));
    }
    return TIERCEL_OK;
}

tc_status tc_live_rig_update(tc_live_rig *rig, tc_live_window *window, tc_error *err) {
    const uint64_t version = version_of(&window->contents);
    if (version == rig->version) return TIERCEL_OK;
    tc_live_rig_close(rig);
    rig->scene = (tc_indexed_scene){.view.name = "live"};
    rig->version = version;
    const tc_status status = find(rig, window, &rig->lack);
    rig->is_whole = status == TIERCEL_OK;
    if (status == TIERCEL_NO_MEMORY) return tc_out_of_memory(err);
    if (!rig->is_whole) return TIERCEL_OK;
    for (int i = 0; i < window->contents.topic_count; i++) window->watches[i].is_in_use = false;
    for (int i = 0; i < rig->scene.mapping.count; i++) {
        if (rig->topics[i] >= 0) window->watches[rig->topics[i]].is_in_use = true;
    }
    return TIERCEL_OK;
}
