/* Video files. With --calibration or --cameras, those of a folder are the cameras of one scene, which start together.
 * Otherwise each is a scene of one camera. */
#include <string.h>

#include "base/numbers.h"
#include "drives/folder.h"
#include "drives/outputs/mark.h"
#include "drives/packet.h"
#include "drives/sync.h"
#include "drives/video/file.h"

static bool is_video_file(const char *path) {
    static const char *const endings[] = {".mp4", ".m4v", ".mov",  ".mkv", ".webm", ".avi", ".ts",
                                          ".mts", ".264", ".h264", ".265", ".h265", ".hevc"};
    for (int i = 0; i < TC_COUNT(endings); i++) {
        if (tc_has_ending(path, endings[i])) return !tc_is_folder(path);
    }
    return false;
}

static bool is_recorded(const char *path) { return is_video_file(path) && !tc_has_output_mark(path); }

/* Any folder may hold the video of a replay, so that is a drive only if it is named itself. */
static bool recognise(const char *path) { return is_video_file(path) || tc_folder_any(path, is_recorded); }

/* A scene's `data` is its videos, by source. */
static tc_status add_scene(tc_drive *drive, const char *path, int most_cameras, tc_indexed_scene **scene,
                           tc_error *err) {
    const char *name = tc_own_name(path, &drive->scratch);
    TC_TRY(name ? tc_drive_add_scene(drive, &tc_video_file_reader, name, scene, err) : tc_out_of_memory(err));
    return ((*scene)->data = TC_NEW(&drive->arena, tc_video_file, most_cameras)) ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status add_camera(tc_drive *drive, tc_indexed_scene *scene, const char *path, tc_error *err) {
    const char *name = tc_own_name(path, &drive->scratch);
    if (name) name = tc_arena_text(&drive->scratch, name, strrchr(name, '.') - name);
    int index;
    TC_TRY(name ? tc_scene_find_or_add_source(drive, scene, name, &index, err) : tc_out_of_memory(err));
    tc_source *source = &scene->sources[index];
    tc_video_file *video = (tc_video_file *)scene->data + index;
    if (video->path) return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' and '%s' name one camera", video->path, path);
    tc_drive_announce(drive, path);
    TC_TRY(tc_video_file_index(path, &drive->arena, video, err));
    source->image_count = video->count;
    source->width = video->width;
    source->height = video->height;
    return TIERCEL_OK;
}

static tc_status index_videos(tc_drive *drive, const char *path, tc_error *err) {
    const bool is_rig = drive->options->calibration_count || drive->options->camera_map;
    tc_paths files;
    tc_indexed_scene *scene = NULL;
    TC_TRY(tc_folder_list(path, &drive->scratch, &files, err));
    if (is_rig) TC_TRY(add_scene(drive, path, files.count, &scene, err));
    for (int i = 0; i < files.count; i++) {
        if (!is_video_file(path) && !is_recorded(files.paths[i])) continue;
        if (!is_rig) TC_TRY(add_scene(drive, files.paths[i], 1, &scene, err));
        TC_TRY(add_camera(drive, scene, files.paths[i], err));
    }
    return TIERCEL_OK;
}

static const tc_video_file *video_in(const tc_indexed_scene *scene, int slot) {
    const tc_source *source = scene->mapping.slots[slot].source;
    return source ? (const tc_video_file *)scene->data + (source - scene->sources) : NULL;
}

static tc_status add_frame(tc_drive *drive, tc_indexed_scene *scene, int64_t time_ns, const int *shots, tc_error *err) {
    const int *kept = tc_arena_copy(&drive->arena, shots, scene->mapping.count * sizeof *shots);
    const tc_drive_moment moment = {.has_time = true, .time_ns = time_ns};
    return kept ? tc_scene_add_frame(drive, scene, &moment, kept, err) : tc_out_of_memory(err);
}

static tc_status assemble(tc_drive *drive, tc_indexed_scene *scene, tc_findings *findings, tc_error *err) {
    tc_series images[TC_MAX_CAMERAS] = {0};
    for (int i = 0; i < scene->mapping.count; i++) {
        const tc_video_file *video = video_in(scene, i);
        if (video) images[i] = TC_SERIES(video->pictures, video->count);
    }
    return tc_sync_frames(drive, scene, images, add_frame, findings, err);
}

static tc_status read_frame(tc_drive *drive, const tc_indexed_scene *scene, const void *frame, tc_drive_packet *packet,
                            tc_error *err) {
    const int *shots = frame;
    for (int i = 0; i < scene->mapping.count; i++) {
        const tc_video_file *video = video_in(scene, i);
        if (!video || shots[i] < 0) continue;
        TC_TRY_IN(tc_video_file_read(video, shots[i], &drive->players[i], &packet->images[i], err), err, "%s",
                  video->path);
    }
    return TIERCEL_OK;
}

const tc_reader tc_video_file_reader = {"video files", recognise, index_videos, assemble, read_frame};
