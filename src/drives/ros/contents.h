/* What the messages of a bag, or of a running system, say when they are fed one at a time: where each image is, and all
 * of the calibration and motion. */
#pragma once

#include "drives/ros/image_topic.h"

typedef struct {
    const char *name, *type_name;
    tc_ros_type type;
    tc_serialisation serialisation;
    int64_t damaged_count;
    const char *frame_id; /* of its first sound message, or live its last; NULL until then */

    /* These are for images. */
    tc_shot *shots;
    int shot_count, shot_capacity;
    int64_t image_count;    /* so far, also those whose shots have been forgotten */
    tc_image_topic *images; /* NULL for any other type */
    double clock_offset_s;  /* how far ahead their stamps were, if that has been corrected */

    /* CameraInfo: the first that has a calibration; live, the last. */
    tc_camera_info *info;
    bool info_changes;

    /* These are for odometry and twists. */
    const char *child_frame; /* NULL for a twist */
    tc_track track, twists;  /* the messages with a pose, and those without */
    bool has_speed, has_yaw_rate;
} tc_topic;

static inline tc_series tc_topic_images(const tc_topic *topic) { return TC_SERIES(topic->shots, topic->shot_count); }

static inline const tc_track *tc_topic_twists(const tc_topic *topic) {
    return topic->twists.count > topic->track.count ? &topic->twists : &topic->track;
}

/* The topics, their series and the tree grow in the tree's arena. Text and all else is in the drive's. */
typedef struct {
    tc_topic *topics;
    int topic_count, topic_capacity;
    tc_transforms transforms;
    int64_t calibration_count; /* how often a topic's `info` has been set, or live its `frame_id` */
    bool is_live;              /* Messages come whole, and cannot be fetched again. */
} tc_bag_contents;

/* It becomes the last of the topics. */
tc_status tc_contents_add_topic(tc_drive *drive, tc_bag_contents *contents, const char *name, const char *type_name,
                                tc_serialisation serialisation, tc_error *err);

/* Appends to the topic's series, or the tree's. `arrival` says where and when the message came; its time stands in for
 * a stamp of zero. Of an image that the topic does not want to look at, a bag need give only the header. */
tc_status tc_contents_take(tc_drive *drive, tc_bag_contents *contents, tc_topic *topic, tc_file bytes, tc_shot arrival,
                           tc_error *err);

/* The copy has topics and links of its own, and shares their series. False without memory. */
bool tc_contents_copy(const tc_bag_contents *whole, tc_arena *arena, tc_bag_contents *copy);

void tc_bag_contents_sort(tc_bag_contents *contents); /* by time */
