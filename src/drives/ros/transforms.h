/* ROS's tree of frames: each is placed in its parent, for good or over time. */
#pragma once

#include "drives/motion/track.h"

typedef struct {
    const char *parent, *child;
    bool fixed;
    tc_pose pose;    /* if it is fixed */
    tc_track track;  /* if it is not */
    int branches[4]; /* The links form a trie on the hashes of their children's names. 0 is no branch. */
} tc_link;

/* A zeroed struct with an arena is an empty tree. */
typedef struct {
    tc_arena *arena;
    tc_link *links; /* in the order in which they came */
    int count, capacity;
    int64_t fix_count; /* how often a fixed link has been added or changed, or a frame adopted */
} tc_transforms;

static inline const char *tc_ego_frame(const char *chosen) { return chosen ? chosen + (*chosen == '/') : "base_link"; }

/* A later one replaces an earlier. */
tc_status tc_transforms_fix(tc_transforms *tree, const char *parent, const char *child, const tc_pose *pose,
                            tc_error *err);

/* Gives a moving frame this parent, and forgets its samples, if none has been recorded in its own for a while. A sample
 * must then be added. */
tc_status tc_transforms_adopt(tc_transforms *tree, const char *parent, const char *child, int64_t recorded_ns,
                              tc_error *err);

/* A frame keeps its first parent; samples in any other are dropped. */
tc_status tc_transforms_add(tc_transforms *tree, const char *parent, const char *child, const tc_pose_sample *sample,
                            tc_error *err);
void tc_transforms_sort(tc_transforms *tree); /* after the last of those */

const char *tc_transforms_parent(const tc_transforms *tree, const char *frame); /* NULL for a root */
const char *tc_transforms_root(const tc_transforms *tree, const char *frame);

/* Of the links between the frame and its root, this gives the lowest that travels, or else that changes at all. NULL if
 * none. */
const tc_link *tc_transforms_carrier(const tc_transforms *tree, const char *frame);

/* `frame` to its root. False if that is not known for this time. The links above `last_moving`, unless that is NULL,
 * are held at their first samples. */
bool tc_transforms_locate(const tc_transforms *tree, const char *frame, const tc_link *last_moving, int64_t time_ns,
                          tc_pose *pose);

/* `frame` to `ego`, by the samples nearest to the time however far off. False if the two are not connected. */
bool tc_transforms_mounting(const tc_transforms *tree, const char *ego, const char *frame, int64_t time_ns,
                            tc_pose *pose);
