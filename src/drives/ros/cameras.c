#include "drives/ros/cameras.h"

#include "base/numbers.h"

static bool is_transport(const char *name) {
    static const char *const transports[] = {"compressed", "zstd", "ffmpeg", "foxglove", "h264", "h265"};
    return tc_find_name(name, transports, TC_COUNT(transports)) >= 0;
}

/* By ROS's convention it lies beside the image, or beside the topic that the image is a transport of. Failing that, it
 * is the only one with the same frame. */
static const tc_topic *find_camera_info(const tc_bag_contents *contents, const tc_topic *images) {
    const tc_topic *nearest = NULL, *same_frame = NULL;
    int same_frame_count = 0, longest = -1;
    for (const tc_topic *info = contents->topics; info != TC_END(contents->topics, contents->topic_count); info++) {
        if (!info->info) continue;
        if (*images->frame_id && !strcmp(info->frame_id, images->frame_id)) same_frame = info, same_frame_count++;
        const char *slash = strrchr(info->name, '/');
        const int length = slash ? (int)(slash + 1 - info->name) : 0;
        if (strncmp(info->name, images->name, length) != 0 || length <= longest) continue;
        const char *deeper = strchr(images->name + length, '/');
        if (!deeper || is_transport(deeper + 1)) nearest = info, longest = length;
    }
    return nearest && (!same_frame || !strcmp(nearest->frame_id, images->frame_id) || same_frame_count > 1) ? nearest
           : same_frame_count == 1                                                                          ? same_frame
                                                                                                            : NULL;
}

static tc_status read_intrinsics(tc_drive *drive, const tc_topic *info, tc_source *source, tc_error *err) {
    tc_error fault;
    source->calibration_changes = info->info_changes;
    if (!tc_camera_info_fit(info->info, drive->parity, source, &source->recorded, &fault)) return TIERCEL_OK;
    source->uncalibrated = tc_arena_format(&drive->arena, "%s: %s", info->name, fault.message);
    return source->uncalibrated ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status read_mounting(tc_drive *drive, const tc_bag_contents *contents, int64_t time_ns, tc_source *source,
                               tc_error *err) {
    const tc_transforms *tree = &contents->transforms;
    const char *no_tree = contents->is_live ? "nothing has come on /tf_static" : "the bag has no /tf_static";
    const char *ego = tc_ego_frame(drive->options->ego_frame), *frame = source->frame_id;
    source->recorded.has_pose = *frame && tc_transforms_mounting(tree, ego, frame, time_ns, &source->recorded.pose);
    if (source->recorded.has_pose) return TIERCEL_OK;
    const char *root = tc_transforms_root(tree, frame);
    source->unplaced =
        !*frame        ? "its images have no frame_id"
        : !tree->count ? no_tree
        : root == frame
            ? tc_arena_format(&drive->arena, "no transform places its frame '%s'", frame)
            : tc_arena_format(&drive->arena,
                              "the transforms lead from '%s' to '%s', and not to '%s', which --ego-frame changes",
                              frame, root, ego);
    return source->unplaced ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status describe(tc_drive *drive, const tc_bag_contents *contents, const tc_topic *topic, tc_source *source,
                          tc_error *err) {
    const tc_topic *info = find_camera_info(contents, topic);
    source->frame_id = *topic->frame_id || !info ? topic->frame_id : info->frame_id;
    source->image_count = topic->shot_count;
    source->width = topic->images->width;
    source->height = topic->images->height;
    source->unreadable = topic->images->unreadable;
    source->clock_offset_s = topic->clock_offset_s;
    if (info) TC_TRY(read_intrinsics(drive, info, source, err));
    return read_mounting(drive, contents, topic->shots[0].stamp.time_ns, source, err);
}

tc_status tc_bag_add_sources(tc_drive *drive, tc_indexed_scene *scene, const tc_bag_contents *contents,
                             const tc_topic *topics[TC_MAX_SOURCES], tc_error *err) {
    for (const tc_topic *topic = contents->topics; topic != TC_END(contents->topics, contents->topic_count); topic++) {
        if (!topic->shot_count) continue;
        int index;
        TC_TRY(tc_scene_find_or_add_source(drive, scene, topic->name, &index, err));
        if (topics[index]) {
            tc_drive_warn(drive, "%s has images of two types; the first is used", topic->name);
        } else {
            TC_TRY(describe(drive, contents, topics[index] = topic, &scene->sources[index], err));
        }
    }
    return TIERCEL_OK;
}
