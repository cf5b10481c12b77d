/* A ROS 2 bag, split or whole, as one scene. Each image of the front camera makes a frame, with the nearest of the
 * rest. */
#include <math.h>
#include <stdio.h>

#include "drives/folder.h"
#include "drives/packet.h"
#include "drives/ros/ego_motion.h"

typedef struct {
    tc_bag_contents contents;
    tc_ego_motion motion;
    const tc_topic *topics[TC_MAX_SOURCES]; /* by source */
} bag;

typedef struct {
    tc_shot shot;
    tc_ros_type type;
} frame_image;

static bool recognise(const char *path) { return tc_folder_any(path, tc_is_bag_file); }

/* ---- Cameras */

/* By ROS's convention it lies beside the image, or beside the topic that the image is a transport of. Failing that, it
 * is the only one with the same frame. */
static const tc_topic *find_camera_info(const tc_bag_contents *contents, const tc_topic *images) {
    const tc_topic *nearest = NULL, *same_frame = NULL;
    int same_frame_count = 0, longest = -1;
    for (const tc_topic *info = contents->topics; info < contents->topics + contents->topic_count; info++) {
        if (!info->has_lens) continue;
        if (*images->frame_id && !strcmp(info->frame_id, images->frame_id)) same_frame = info, same_frame_count++;
        const char *slash = strrchr(info->name, '/');
        const int length = slash ? (int)(slash + 1 - info->name) : 0;
        if (strncmp(info->name, images->name, length) != 0 || length <= longest) continue;
        const char *deeper = strchr(images->name + length, '/');
        if (!deeper || !strcmp(deeper, "/compressed")) nearest = info, longest = length;
    }
    return nearest && (!same_frame || !strcmp(nearest->frame_id, images->frame_id) || same_frame_count > 1) ? nearest
           : same_frame_count == 1                                                                          ? same_frame
                                                                                                            : NULL;
}

static void read_intrinsics(tc_drive *drive, const tc_topic *info, tc_source *source) {
    tc_error fault;
    if (tc_lens_fit(&info->lens, source, &source->recorded, &fault))
        tc_drive_warn(drive, "%s: %s", info->name, fault.message);
    if (info->lens_changes) tc_drive_warn(drive, "%s changes during the drive; the first is used", info->name);
}

static tc_status read_mounting(tc_drive *drive, const bag *b, int64_t time_ns, tc_source *source, tc_error *err) {
    const tc_transforms *tree = &b->contents.transforms;
    const char *ego = b->motion.ego, *frame = source->frame_id;
    source->recorded.has_pose = *frame && tc_transforms_mounting(tree, ego, frame, time_ns, &source->recorded.pose);
    if (source->recorded.has_pose) return TIERCEL_OK;
    const char *root = tc_transforms_root(tree, frame);
    source->unplaced =
        !*frame        ? "its images have no frame_id"
        : !tree->count ? "the bag has no /tf_static"
        : root == frame
            ? tc_arena_format(&drive->arena, "no transform places its frame '%s'", frame)
            : tc_arena_format(&drive->arena,
                              "the transforms lead from '%s' to '%s', and not to '%s', which --ego-frame changes",
                              frame, root, ego);
    return source->unplaced ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status add_source(tc_drive *drive, tc_indexed_scene *scene, const tc_topic *topic, tc_error *err) {
    bag *b = scene->data;
    const int known = scene->source_count;
    int index;
    TC_TRY(tc_scene_find_or_add_source(drive, scene, topic->name, &index, err));
    if (index < known)
        return tc_drive_warn(drive, "%s has images of two types; the first is used", topic->name), TIERCEL_OK;
    const tc_topic *info = find_camera_info(&b->contents, topic);
    tc_source *source = &scene->sources[index];
    b->topics[index] = topic;
    source->frame_id = *topic->frame_id || !info ? topic->frame_id : info->frame_id;
    source->image_count = topic->shot_count;
    source->width = topic->width;
    source->height = topic->height;
    source->unreadable = topic->unreadable;
    if (info) read_intrinsics(drive, info, source);
    return read_mounting(drive, b, topic->shots[0].time_ns, source, err);
}

static tc_status refuse_without_cameras(const char *path, const tc_bag_contents *contents, tc_error *err) {
    tc_name_list list = {""};
    for (int i = 0; i < contents->topic_count; i++) {
        const size_t length = strlen(list.text);
        snprintf(list.text + length, sizeof list.text - length, "%s%s (%s)", i ? ", " : "", contents->topics[i].name,
                 contents->topics[i].type_name);
    }
    return tc_fail(
        err, TIERCEL_BAD_INPUT,
        "'%s' holds no cameras: it has no message of sensor_msgs/msg/Image or CompressedImage. Its topics: %s", path,
        *list.text ? list.text : "none");
}

static tc_status index_bag(tc_drive *drive, const char *path, tc_error *err) {
    bag *b = TC_NEW(&drive->scratch, bag, 1);
    const char *name = tc_own_name(path, &drive->scratch);
    if (!b || !name) return tc_out_of_memory(err);
    tc_indexed_scene *scene;
    TC_TRY(tc_bag_contents_read(drive, path, &b->contents, err));
    TC_TRY(tc_drive_add_scene(drive, &tc_bag_reader, name, &scene, err));
    TC_TRY(tc_ego_motion_choose(drive, &b->contents, scene, &b->motion, err));
    scene->data = b;
    for (int i = 0; i < b->contents.topic_count; i++) {
        if (b->contents.topics[i].shot_count) TC_TRY(add_source(drive, scene, &b->contents.topics[i], err));
    }
    return scene->source_count ? TIERCEL_OK : refuse_without_cameras(path, &b->contents, err);
}

/* ---- Frames */

static double ms_apart(const tc_shot *a, const tc_shot *b) {
    return (double)fabsl((long double)a->time_ns - b->time_ns) / 1e6;
}

/* `*cursor` only moves forward, as the frames do. */
static const tc_shot *nearest_shot(const tc_topic *topic, const tc_shot *front, int *cursor) {
    while (*cursor + 1 < topic->shot_count && topic->shots[*cursor + 1].time_ns <= front->time_ns) ++*cursor;
    const tc_shot *before = &topic->shots[*cursor];
    return *cursor + 1 < topic->shot_count && ms_apart(before + 1, front) < ms_apart(before, front) ? before + 1
                                                                                                    : before;
}

typedef struct {
    int sync_ms;
    int cursors[TC_MAX_CAMERAS], lacking[TC_MAX_CAMERAS];
    int unplaced;
} matcher;

static tc_status add_frame(tc_drive *drive, tc_indexed_scene *scene, const tc_shot *front, matcher *m, tc_error *err) {
    const bag *b = scene->data;
    const tc_mapping *mapping = &scene->mapping;
    frame_image images[TC_MAX_CAMERAS] = {0};
    for (int i = 0; i < mapping->count; i++) {
        if (!mapping->slots[i].source) continue;
        const tc_topic *topic = b->topics[mapping->slots[i].source - scene->sources];
        const tc_shot *shot = nearest_shot(topic, front, &m->cursors[i]);
        if (ms_apart(shot, front) <= m->sync_ms) {
            images[i] = (frame_image){*shot, topic->type};
        } else if (mapping->slots[i].required) {
            return m->lacking[i]++, TIERCEL_OK;
        }
    }
    const tc_drive_moment moment = tc_ego_motion_at(&b->motion, front->time_ns);
    const void *kept = tc_arena_copy(&drive->arena, images, mapping->count * sizeof *images);
    m->unplaced += !moment.has_pose;
    return kept ? tc_scene_add_frame(drive, scene, &moment, kept, err) : tc_out_of_memory(err);
}

static tc_status assemble(tc_drive *drive, tc_indexed_scene *scene, tc_error *err) {
    const bag *b = scene->data;
    const tc_topic *front = b->topics[scene->mapping.slots[scene->mapping.front].source - scene->sources];
    matcher m = {drive->options->sync_ms ? drive->options->sync_ms : TC_DRIVE_SYNC_MS};
    int repeats = 0;
    for (const tc_shot *shot = front->shots; shot < front->shots + front->shot_count; shot++) {
        const bool is_repeat = shot > front->shots && shot[-1].time_ns == shot->time_ns;
        repeats += is_repeat;
        if (!is_repeat) TC_TRY(add_frame(drive, scene, shot, &m, err));
    }
    char reason[80];
    snprintf(reason, sizeof reason, "within %d ms (--sync-ms) of the front camera's", m.sync_ms);
    tc_scene_warn_of_gaps(drive, scene, m.lacking, reason);
    if (repeats)
        tc_drive_warn(drive, "%s: images of %s that repeat a time are left out: %d", scene->view.name, front->name,
                      repeats);
    if (!scene->pose_origin) {
        tc_drive_warn(drive, "%s has no odometry, and no /tf that moves %s: its frames have no pose and no speed",
                      scene->view.name, b->motion.ego);
    } else if (m.unplaced) {
        tc_drive_warn(drive, "%s: %s has no pose for the time of %d of %d frames", scene->view.name, scene->pose_origin,
                      m.unplaced, scene->view.frame_count);
    }
    return TIERCEL_OK;
}

/* ---- Reading */

static tc_status read_image(tc_drive *drive, const frame_image *wanted, const char *topic, tc_packed_image *out,
                            tc_error *err) {
    if (!drive->bag_file || drive->bag_file->path != wanted->shot.path) {
        tc_bag_file_close(drive->bag_file);
        TC_TRY(tc_bag_file_open(wanted->shot.path, &drive->bag_file, err));
    }
    tc_file bytes;
    TC_TRY(tc_bag_file_fetch(drive->bag_file, wanted->shot.place, wanted->shot.place.size, &bytes, err));
    tc_cdr cdr = tc_cdr_open(bytes.bytes, bytes.size);
    tc_ros_read_header(&cdr);
    tc_ros_image image = tc_ros_read_image(&cdr, wanted->type);
    if (cdr.bytes.overrun) return tc_fail(err, TIERCEL_BAD_INPUT, "the message is cut short");

    out->is_raw = wanted->type == TC_ROS_IMAGE;
    out->layout = (tc_raw_layout){NULL, image.width, image.height, image.row_stride, image.big_endian};
    /* image_transport's format is "bayer_rggb8; jpeg compressed " for a mosaic, and ends in "bgr8" once that is colour.
     */
    char *format = image.encoding.text;
    if (out->is_raw || (!strncmp(format, "bayer_", 6) && !strstr(format, "compressed bgr"))) {
        format[strcspn(format, ";")] = '\0';
        TC_TRY(tc_encoding_find(format, &out->layout.encoding, err));
    }
    return tc_packed_image_copy(out, image.data, image.size, topic, err);
}

/* In the order of the bag, so that no chunk is unpacked twice for one frame. */
static tc_status read_frame(tc_drive *drive, const tc_indexed_scene *scene, const void *frame, tc_drive_packet *packet,
                            tc_error *err) {
    const frame_image *images = frame;
    for (;;) {
        int next = -1;
        for (int i = 0; i < scene->mapping.count; i++) {
            if (!images[i].shot.path || packet->images[i].bytes) continue;
            if (next < 0 || tc_shot_compare_places(&images[i].shot, &images[next].shot) < 0) next = i;
        }
        if (next < 0) return TIERCEL_OK;
        const char *topic = scene->mapping.slots[next].source->name;
        TC_TRY_IN(read_image(drive, &images[next], topic, &packet->images[next], err), err, "%s", topic);
    }
}

const tc_reader tc_bag_reader = {"ROS 2 bag", recognise, index_bag, assemble, read_frame};
