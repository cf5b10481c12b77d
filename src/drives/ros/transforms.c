#include "drives/ros/transforms.h"

#include <string.h>

enum { DEEPEST = 64 }; /* which also ends a walk around a loop */

typedef struct tc_link {
    const char *parent, *child;
    bool fixed;
    tc_pose pose;
    tc_track track;
} link;

static int position_of(const tc_transforms *tree, const char *child) {
    int low = 0, high = tree->count;
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (strcmp(tree->links[middle]->child, child) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static link *find(const tc_transforms *tree, const char *child) {
    const int at = position_of(tree, child);
    return at < tree->count && !strcmp(tree->links[at]->child, child) ? tree->links[at] : NULL;
}

static link *find_or_add(tc_transforms *tree, const char *parent, const char *child) {
    link *found = find(tree, child);
    if (found) return found;
    link *added = TC_NEW(tree->arena, link, 1);
    link **links = tc_arena_grow(tree->arena, tree->links, tree->count, &tree->capacity, sizeof added);
    if (!added || !links) return NULL;
    tree->links = links;
    *added = (link){tc_arena_format(tree->arena, "%s", parent), tc_arena_format(tree->arena, "%s", child)};
    if (!added->parent || !added->child) return NULL;
    const int at = position_of(tree, child);
    memmove(links + at + 1, links + at, (tree->count++ - at) * sizeof added);
    return links[at] = added;
}

tc_status tc_transforms_fix(tc_transforms *tree, const char *parent, const char *child, const tc_pose *pose,
                            tc_error *err) {
    link *l = find_or_add(tree, parent, child);
    if (l && strcmp(l->parent, parent) != 0) l->parent = tc_arena_format(tree->arena, "%s", parent);
    if (!l || !l->parent) return tc_out_of_memory(err);
    l->fixed = true;
    l->pose = *pose;
    return TIERCEL_OK;
}

tc_status tc_transforms_add(tc_transforms *tree, const char *parent, const char *child, const tc_pose_sample *sample,
                            tc_error *err) {
    link *l = find_or_add(tree, parent, child);
    if (!l) return tc_out_of_memory(err);
    return l->fixed || strcmp(l->parent, parent) != 0 ? TIERCEL_OK : tc_track_add(&l->track, sample, tree->arena, err);
}

void tc_transforms_sort(tc_transforms *tree) {
    for (int i = 0; i < tree->count; i++) tc_track_sort(&tree->links[i]->track);
}

const char *tc_transforms_child_at(const tc_transforms *tree, int index) {
    return index < tree->count ? tree->links[index]->child : NULL;
}

const char *tc_transforms_parent(const tc_transforms *tree, const char *frame) {
    const link *l = find(tree, frame);
    return l ? l->parent : NULL;
}

/* The way from a frame up to its root. */
typedef struct {
    const link *links[DEEPEST];
    int count;
    const char *root;
} ancestry;

static ancestry ancestry_of(const tc_transforms *tree, const char *frame) {
    ancestry way = {.root = frame};
    for (const link *l; way.count < DEEPEST && (l = find(tree, way.root)); way.root = l->parent)
        way.links[way.count++] = l;
    return way;
}

/* False if a link is not known at this time. One that was sent only once holds for good. */
static bool follow(const ancestry *way, int64_t time_ns, tc_pose *pose) {
    bool known = true;
    *pose = tc_pose_identity;
    for (int i = 0; i < way->count; i++) {
        const link *l = way->links[i];
        tc_pose step = l->pose;
        if (!l->fixed) {
            tc_pose_sample sample;
            known &= tc_track_at(&l->track, time_ns, &sample) || l->track.count == 1;
            step = tc_pose_of_sample(&sample);
        }
        *pose = i ? tc_pose_compose(&step, pose) : step;
    }
    return known;
}

const char *tc_transforms_root(const tc_transforms *tree, const char *frame) { return ancestry_of(tree, frame).root; }

bool tc_transforms_moves(const tc_transforms *tree, const char *frame) {
    const ancestry way = ancestry_of(tree, frame);
    for (int i = 0; i < way.count; i++) {
        if (!way.links[i]->fixed && way.links[i]->track.count > 1) return true;
    }
    return false;
}

bool tc_transforms_locate(const tc_transforms *tree, const char *frame, int64_t time_ns, tc_pose *pose) {
    const ancestry way = ancestry_of(tree, frame);
    return follow(&way, time_ns, pose);
}

bool tc_transforms_mounting(const tc_transforms *tree, const char *ego, const char *frame, int64_t time_ns,
                            tc_pose *pose) {
    ancestry up = ancestry_of(tree, frame), down = ancestry_of(tree, ego);
    if (strcmp(up.root, down.root) != 0) return false;
    while (up.count && down.count && up.links[up.count - 1] == down.links[down.count - 1]) up.count--, down.count--;
    tc_pose ego_in_ancestor;
    follow(&up, time_ns, pose);
    follow(&down, time_ns, &ego_in_ancestor);
    if (down.count) *pose = tc_pose_between(&ego_in_ancestor, pose);
    return true;
}
