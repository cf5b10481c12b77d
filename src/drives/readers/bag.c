/* A bag, split or whole: one scene, and another each time its clock runs back. */
#include <stdio.h>

#include "drives/folder.h"
#include "drives/packet.h"
#include "drives/ros/bag_scan.h"
#include "drives/ros/cameras.h"
#include "drives/ros/clock_offsets.h"
#include "drives/ros/ego_motion.h"
#include "drives/ros/restarts.h"
#include "drives/sync.h"

typedef struct {
    tc_bag_contents contents;
    tc_ego_motion motion;
    const tc_topic *topics[TC_MAX_SOURCES]; /* by source */
} bag;

typedef struct {
    tc_shot shot;
    const tc_image_topic *topic;
} frame_image;

static bool is_recorded(const char *path) { return tc_is_bag_file(path) && !tc_is_replay_output(path); }

/* Any folder may hold the MCAP of a replay, so that is a drive only if it is named itself. */
static bool recognise(const char *path) {
    return tc_is_folder(path) ? tc_folder_any(path, is_recorded) : tc_is_bag_file(path);
}

/* ---- Scenes */

static tc_status refuse_without_cameras(const char *path, const tc_bag_contents *contents, tc_error *err) {
    tc_name_list list = {""};
    for (int i = 0; i < contents->topic_count; i++) {
        const size_t length = strlen(list.text);
        snprintf(list.text + length, sizeof list.text - length, "%s%s (%s)", i ? ", " : "", contents->topics[i].name,
                 contents->topics[i].type_name);
    }
    return tc_fail(err, TIERCEL_BAD_INPUT,
                   "'%s' holds no cameras: it has no image or video, as ROS 1 or 2 serialises them. Its topics: %s",
                   path, *list.text ? list.text : "none");
}

static bool is_from_ros1(const tc_bag_contents *contents) {
    return contents->topic_count && contents->topics[0].serialisation >= TC_ROS1;
}

static tc_status add_scene(tc_drive *drive, const char *path, const tc_bag_contents *contents, tc_error *err) {
    bag *b = TC_NEW(&drive->scratch, bag, 1);
    const char *name = tc_own_name(path, &drive->scratch);
    if (!b || !name) return tc_out_of_memory(err);
    tc_indexed_scene *scene;
    TC_TRY(tc_drive_add_scene(drive, &tc_bag_reader, name, &scene, err));
    scene->data = b;
    if (is_from_ros1(contents)) scene->kind = "ROS 1 bag";
    b->contents = *contents;
    tc_bag_contents_sort(&b->contents);
    TC_TRY(tc_ego_motion_choose(drive, &b->contents, scene, &b->motion, err));
    if (!drive->parity) {
        TC_TRY(tc_correct_clock_offsets(&b->contents, b->motion.local.track, &drive->scratch, err));
    }
    TC_TRY(tc_bag_add_sources(drive, scene, &b->contents, b->topics, err));
    return scene->source_count ? TIERCEL_OK : refuse_without_cameras(path, contents, err);
}

static tc_status index_bag(tc_drive *drive, const char *path, tc_error *err) {
    tc_bag_contents whole, *stretches = &whole;
    int count = 1;
    TC_TRY(tc_bag_scan(drive, path, &whole, err));
    if (!drive->parity) {
        TC_TRY_IN(tc_split_at_restarts(&whole, &drive->scratch, &stretches, &count, err), err, "%s", path);
    }
    if (count > 1) tc_drive_warn(drive, "%s: its clock runs back, so it is taken as %d scenes", path, count);
    for (int i = 0; i < count; i++) TC_TRY(add_scene(drive, path, &stretches[i], err));
    return TIERCEL_OK;
}

/* ---- Frames */

static const tc_topic *topic_in(const tc_indexed_scene *scene, int slot) {
    const tc_source *source = scene->mapping.slots[slot].source;
    return source ? ((const bag *)scene->data)->topics[source - scene->sources] : NULL;
}

static tc_status add_frame(tc_drive *drive, tc_indexed_scene *scene, int64_t time_ns, const int *shots, tc_error *err) {
    const bag *b = scene->data;
    const tc_drive_moment moment = tc_ego_motion_at(&b->motion, time_ns);
    frame_image *images = TC_NEW(&drive->arena, frame_image, scene->mapping.count);
    TC_TRY(images ? tc_scene_add_frame(drive, scene, &moment, images, err) : tc_out_of_memory(err));
    for (int i = 0; i < scene->mapping.count; i++) {
        if (shots[i] < 0) continue;
        images[i] = (frame_image){topic_in(scene, i)->shots[shots[i]], topic_in(scene, i)->images};
        const tc_drive_moment exposure = tc_ego_motion_at(&b->motion, images[i].shot.stamp.time_ns);
        TC_TRY(tc_scene_expose(drive, scene, i, &exposure, err));
    }
    return TIERCEL_OK;
}

static tc_status assemble(tc_drive *drive, tc_indexed_scene *scene, tc_findings *findings, tc_error *err) {
    const tc_ego_motion *motion = &((const bag *)scene->data)->motion;
    tc_series images[TC_MAX_CAMERAS] = {0};
    for (int i = 0; i < scene->mapping.count; i++) {
        if (topic_in(scene, i)) images[i] = tc_topic_images(topic_in(scene, i));
    }
    if (motion->straight_twist) {
        tc_findings_add(findings, TC_WEAKNESS, "%s has no yaw rate, so the vehicle is taken to drive straight",
                        motion->straight_twist);
    }
    return tc_sync_frames(drive, scene, images, add_frame, findings, err);
}

/* ---- Reading */

/* Images are read in the order of the bag, so that no chunk is unpacked twice for one frame. */
static tc_status read_frame(tc_drive *drive, const tc_indexed_scene *scene, const void *frame, tc_drive_packet *packet,
                            tc_error *err) {
    const frame_image *images = frame;
    for (;;) {
        int next = -1;
        for (int i = 0; i < scene->mapping.count; i++) {
            if (!images[i].shot.path || packet->images[i].bytes) continue;
            if (next < 0 || images[i].shot.stamp.order < images[next].shot.stamp.order) next = i;
        }
        if (next < 0) return TIERCEL_OK;
        const frame_image *image = &images[next];
        TC_TRY_IN(
            tc_image_topic_read(drive, image->topic, &image->shot, &drive->players[next], &packet->images[next], err),
            err, "%s", image->topic->name);
    }
}

const tc_reader tc_bag_reader = {"ROS 2 bag", recognise, index_bag, assemble, read_frame};
