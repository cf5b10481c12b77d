/* ROS's tree of frames: each is placed in its parent, for good or over time. */
#pragma once

#include "drives/ros/track.h"

/* A zeroed struct with an arena is an empty tree. */
typedef struct {
    tc_arena *arena;
    struct tc_link **links; /* sorted by the child's name */
    int count, capacity;
} tc_transforms;

static inline const char *tc_ego_frame(const char *chosen) { return chosen ? chosen + (*chosen == '/') : "base_link"; }

/* A later one replaces an earlier. */
tc_status tc_transforms_fix(tc_transforms *tree, const char *parent, const char *child, const tc_pose *pose,
                            tc_error *err);

/* A frame keeps its first parent; samples in any other are dropped. */
tc_status tc_transforms_add(tc_transforms *tree, const char *parent, const char *child, const tc_pose_sample *sample,
                            tc_error *err);
void tc_transforms_sort(tc_transforms *tree); /* after the last of those */

const char *tc_transforms_child_at(const tc_transforms *tree, int index);       /* NULL past the end */
const char *tc_transforms_parent(const tc_transforms *tree, const char *frame); /* NULL for a root */
const char *tc_transforms_root(const tc_transforms *tree, const char *frame);

/* Whether a link between the frame and its root changes with time. */
bool tc_transforms_moves(const tc_transforms *tree, const char *frame);

/* `frame` to its root. False if that is not known for this time. */
bool tc_transforms_locate(const tc_transforms *tree, const char *frame, int64_t time_ns, tc_pose *pose);

/* `frame` to `ego`, by the samples nearest to the time however far off. False if the two are not connected. */
bool tc_transforms_mounting(const tc_transforms *tree, const char *ego, const char *frame, int64_t time_ns,
                            tc_pose *pose);
