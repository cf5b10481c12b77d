/* What follows --ros-args: the node's name, the remapping of its topics, and its parameters. */
#pragma once

#include "base/memory.h"
#include "formats/json.h"

enum { TC_ROS_LONGEST_NAME = 247 }; /* as in ROS, so that DDS's prefix fits */

typedef struct {
    const char *from, *to; /* both fully qualified */
    bool is_used;
} tc_remapping;

typedef struct {
    const char *name;
    const char *space;     /* the namespace: "/" or "/a/b" */
    const char *full_name; /* "/a/b/name" */
    const char *enclave;
    tc_remapping *rules;
    int rule_count;
    json_t *parameters; /* names, with dots between their groups, to text; null for a list */
    tc_arena arena;
} tc_ros_arguments;

/* The caller releases `*out`, also after a failure. */
tc_status tc_ros_arguments_parse(const char *const *words, int count, tc_ros_arguments *out, tc_error *err);
void tc_ros_arguments_release(tc_ros_arguments *arguments);

/* Gives the topic that the node's own name for one stands for, such as "~/objects" or "/tf". It lives in the arena. */
tc_status tc_ros_resolve(tc_ros_arguments *arguments, const char *name, const char **topic, tc_error *err);
