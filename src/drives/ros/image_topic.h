/* How the messages of one topic become images, whichever transport wrote them. */
#pragma once

#include "drives/packet.h"
#include "drives/ros/image_messages.h"

/* This says whether the topic's image number `index` is to be looked at, and not only its
 * header. */
bool tc_image_topic_wants(const tc_image_topic *topic, int64_t index);

/* Looks at it. `*is_shot` turns false for a message that makes no image of its own. */
tc_status tc_image_topic_probe(tc_drive *drive, tc_image_topic *topic, const tc_ros_image *image, tc_shot *shot,
                               bool *is_shot, tc_error *err);

/* Does both for a running system, whose images may change their size. */
tc_status tc_image_topic_follow(tc_drive *drive, tc_image_topic *topic, const tc_ros_image *image, int64_t index,
                                tc_error *err);

/* This is called after the scan; live, whenever the topic has changed. */
tc_status tc_image_topic_settle(tc_drive *drive, tc_image_topic *topic, tc_error *err);

/* `player` is kept for the topic's next image. */
tc_status tc_image_topic_read(tc_drive *drive, const tc_image_topic *topic, const tc_shot *shot,
                              struct tc_player **player, tc_packed_image *image, tc_error *err);
