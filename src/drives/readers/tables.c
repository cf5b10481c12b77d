/* A table set in nuScenes' format, which Lyft's and TIER IV's T4 share. A frame is a sample, with its key frames.
 * Samples go by time, since an excerpt's `prev` and `next` lead to records that it lacks. */
#include <stdlib.h>
#include <string.h>

#include "drives/folder.h"
#include "drives/readers/image_files.h"
#include "drives/readers/table_join.h"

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
    const int first = drive->scene_count;
    TC_TRY(tc_tables_join(drive, folder, err));
    drop_scenes_without_images(drive, first);
    return TIERCEL_OK;
}

static int compare_times(const void *first, const void *second) {
    const tc_sample *a = *(tc_sample *const *)first, *b = *(tc_sample *const *)second;
    return a->time_ns != b->time_ns ? (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns)
                                    : strcmp(a->token, b->token);
}

static tc_status add_sample(tc_drive *drive, tc_indexed_scene *scene, const tc_sample *s, int *lacking, tc_error *err) {
    const tc_mapping *mapping = &scene->mapping;
    const char **paths = TC_NEW(&drive->arena, const char *, scene->source_count);
    if (!paths) return tc_out_of_memory(err);
    tc_drive_moment moment = {.name = s->token, .has_time = true, .time_ns = s->time_ns};
    for (const tc_key_frame *image = s->key_frames; image; image = image->next) {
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
    const tc_samples *samples = scene->data;
    int lacking[TC_MAX_CAMERAS] = {0};
    qsort(samples->at, samples->count, sizeof *samples->at, compare_times);
    for (int i = 0; i < samples->count; i++) TC_TRY(add_sample(drive, scene, samples->at[i], lacking, err));
    tc_scene_warn_of_gaps(drive, scene, lacking, "in the sample");
    return TIERCEL_OK;
}

const tc_reader tc_table_reader = {"nuScenes-style tables", recognise, index_tables, assemble, tc_read_image_files};
