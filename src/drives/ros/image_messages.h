/* A topic of images or of video, and fetching its messages from the bag. */
#pragma once

#include "drives/index.h"
#include "drives/ros/bag_file.h"
#include "drives/ros/messages.h"

typedef struct {
    tc_stamp stamp;
    const char *path; /* NULL for no image */
    tc_message_place place;
    int packet;                 /* of a video */
    struct tc_payload *payload; /* live, in place of a path: the message itself, for as long as it is held */
} tc_shot;

/* It lives as long as the drive. */
typedef struct {
    const char *name;
    tc_ros_type type;
    tc_serialisation serialisation;

    int width, height;
    const char *unreadable;
    int depth;                    /* the bits that were seen in use, of samples that have 16; else 0 */
    bool was_cut;                 /* JPEG has kept only the high 8 of those. */
    struct tc_video_topic *video; /* or NULL */
} tc_image_topic;

/* The bag's file at `path`, which stays open for a while. Paths are told apart by their addresses. */
tc_status tc_drive_bag_file(tc_drive *drive, const char *path, tc_bag_file **file, tc_error *err);

/* The image lasts until that file is next read. */
tc_status tc_image_topic_fetch(tc_drive *drive, const tc_image_topic *topic, const char *path, tc_message_place place,
                               tc_ros_image *image, tc_error *err);
