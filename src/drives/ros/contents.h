/* What one pass over a bag's files gathers: where each image is, and all of the calibration and motion. */
#pragma once

#include "drives/index.h"
#include "drives/ros/bag_file.h"
#include "drives/ros/messages.h"

typedef struct {
    int64_t time_ns;
    const char *path; /* NULL for no image */
    tc_message_place place;
} tc_shot;

typedef struct {
    const char *name, *type_name;
    tc_ros_type type;
    int64_t damaged_count;
    const char *frame_id; /* of its first sound message; NULL until then */

    /* Images, by time. */
    tc_shot *shots;
    int shot_count, shot_capacity;
    int width, height;
    const char *unreadable;

    /* CameraInfo: the first that has a calibration. */
    bool has_lens, lens_changes;
    tc_lens lens;

    /* Odometry. */
    const char *child_frame;
    tc_track track;
    bool has_speed;
} tc_topic;

typedef struct {
    tc_topic *topics;
    int topic_count, topic_capacity;
    tc_transforms transforms;
} tc_bag_contents;

/* As for qsort(): which comes first in the bag. */
int tc_shot_compare_places(const tc_shot *a, const tc_shot *b);

/* `path` is one storage file, or a folder of them. The contents are in the drive's scratch memory, but for the paths.
 */
tc_status tc_bag_contents_read(tc_drive *drive, const char *path, tc_bag_contents *contents, tc_error *err);
