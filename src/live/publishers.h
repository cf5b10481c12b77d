/* The topics that a model's results go to. A message is made only while its topic has a reader. */
#pragma once

#include "live/intake/frame.h"
#include "live/ros/node.h"
#include "models/model.h"

enum { TC_MAX_PUBLISHERS = 16 + TC_MAX_CAMERAS };

typedef struct {
    const struct tc_result_topic *kind;
    int slot; /* of the camera that it is about */
    tc_dds_endpoint *writer;
} tc_publisher;

typedef struct {
    const tc_ros_node *node;
    const char *ego_frame;
    bool parity;
    tc_publisher items[TC_MAX_PUBLISHERS];
    int count;
    tc_byte_buffer message;
} tc_publishers;

/* The caller closes them, also after a failure. */
tc_status tc_publishers_open(tc_publishers *publishers, tc_ros_node *node, const tiercel_model *model,
                             const char *ego_frame, tc_error *err);
void tc_publishers_close(tc_publishers *publishers); /* Accepts a zeroed struct. */

/* `*unsent` counts the messages that DDS would not take. */
tc_status tc_publishers_send(tc_publishers *publishers, const tc_live_frame *frame, const tiercel_result *result,
                             int *unsent, tc_error *err);
