#include "drives/ros/transforms.h"

#include <string.h>

#include "base/fnv.h"

enum { DEEPEST = 64 }; /* which also ends a walk around a loop */

/* If there is no such link, `*vacancy` is the branch that would lead to it. */
static tc_link *search(const tc_transforms *tree, const char *child, int **vacancy) {
    *vacancy = NULL;
    if (!tree->count) return NULL;
    tc_link *l = tree->links;
    for (uint64_t hash = tc_text_digest(child); strcmp(l->child, child) != 0; hash >>= 2) {
        *vacancy = &l->branches[hash & 3];
        if (!**vacancy) return NULL;
        l = &tree->links[**vacancy];
    }
    return l;
}

static tc_link *find(const tc_transforms *tree, const char *child) { return search(tree, child, &(int *){NULL}); }

static tc_link *find_or_add(tc_transforms *tree, const char *parent, const char *child) {
    tc_link *links = tc_arena_grow(tree->arena, tree->links, tree->count, &tree->capacity, sizeof *links);
    if (!links) return NULL;
    tree->links = links;
    int *vacancy;
    tc_link *found = search(tree, child, &vacancy), *added = &links[tree->count];
    if (found) return found;
    *added = (tc_link){tc_arena_format(tree->arena, "%s", parent), tc_arena_format(tree->arena, "%s", child)};
    if (!added->parent || !added->child) return NULL;
    if (vacancy) *vacancy = tree->count;
    tree->count++;
    return added;
}

tc_status tc_transforms_fix(tc_transforms *tree, const char *parent, const char *child, const tc_pose *pose,
                            tc_error *err) {
    tc_link *l = find_or_add(tree, parent, child);
    if (!l) return tc_out_of_memory(err);
    const bool is_adopted = strcmp(l->parent, parent) != 0;
    if (is_adopted && !(l->parent = tc_arena_format(tree->arena, "%s", parent))) return tc_out_of_memory(err);
    tree->fix_count += is_adopted || !l->fixed || !tc_pose_equal(&l->pose, pose);
    l->fixed = true;
    l->pose = *pose;
    return TIERCEL_OK;
}

tc_status tc_transforms_adopt(tc_transforms *tree, const char *parent, const char *child, int64_t recorded_ns,
                              tc_error *err) {
    const double silence_s = 0.5; /* Two senders that disagree must not take turns. */
    tc_link *l = find(tree, child);
    if (!l || l->fixed || !strcmp(l->parent, parent)) return TIERCEL_OK;
    if (tc_seconds_between(l->track.samples[l->track.count - 1].stamp.recorded_ns, recorded_ns) < silence_s)
        return TIERCEL_OK;
    if (!(l->parent = tc_arena_format(tree->arena, "%s", parent))) return tc_out_of_memory(err);
    l->track.count = 0;
    tree->fix_count++;
    return TIERCEL_OK;
}

tc_status tc_transforms_add(tc_transforms *tree, const char *parent, const char *child, const tc_pose_sample *sample,
                            tc_error *err) {
    tc_link *l = find_or_add(tree, parent, child);
    if (!l) return tc_out_of_memory(err);
    return l->fixed || strcmp(l->parent, parent) != 0 ? TIERCEL_OK : tc_track_add(&l->track, sample, tree->arena, err);
}

void tc_transforms_sort(tc_transforms *tree) {
    for (int i = 0; i < tree->count; i++) tc_series_sort(tc_track_series(&tree->links[i].track));
}

const char *tc_transforms_parent(const tc_transforms *tree, const char *frame) {
    const tc_link *l = find(tree, frame);
    return l ? l->parent : NULL;
}

/* The way from a frame up to its root. */
typedef struct {
    const tc_link *links[DEEPEST];
    int count;
    const char *root;
} ancestry;

static ancestry ancestry_of(const tc_transforms *tree, const char *frame) {
    ancestry way = {.root = frame};
    for (const tc_link *l; way.count < DEEPEST && (l = find(tree, way.root)); way.root = l->parent)
        way.links[way.count++] = l;
    return way;
}

/* Returns false if a link is not known at this time. One that was sent only once holds for good. */
static bool follow(const ancestry *way, const tc_link *last_moving, int64_t time_ns, tc_pose *pose) {
    bool known = true, is_held = false;
    *pose = tc_pose_identity;
    for (int i = 0; i < way->count; i++) {
        const tc_link *l = way->links[i];
        tc_pose step = l->pose;
        if (!l->fixed) {
            tc_pose_sample sample = l->track.samples[0];
            known &= is_held || tc_track_at(&l->track, time_ns, &sample) || l->track.count == 1;
            step = tc_pose_of_sample(&sample);
        }
        is_held |= l == last_moving;
        *pose = i ? tc_pose_compose(&step, pose) : step;
    }
    return known;
}

const char *tc_transforms_root(const tc_transforms *tree, const char *frame) { return ancestry_of(tree, frame).root; }

const tc_link *tc_transforms_carrier(const tc_transforms *tree, const char *frame) {
    const double sway_m = 0.5; /* A body rocks on its footprint by less. */
    const ancestry way = ancestry_of(tree, frame);
    const tc_link *changing = NULL;
    for (int i = 0; i < way.count; i++) {
        const tc_link *l = way.links[i];
        if (l->fixed || l->track.count < 2) continue;
        if (tc_track_travels(&l->track, sway_m)) return l;
        if (!changing) changing = l;
    }
    return changing;
}

bool tc_transforms_locate(const tc_transforms *tree, const char *frame, const tc_link *last_moving, int64_t time_ns,
                          tc_pose *pose) {
    const ancestry way = ancestry_of(tree, frame);
    return follow(&way, last_moving, time_ns, pose);
}

bool tc_transforms_mounting(const tc_transforms *tree, const char *ego, const char *frame, int64_t time_ns,
                            tc_pose *pose) {
    ancestry up = ancestry_of(tree, frame), down = ancestry_of(tree, ego);
    if (strcmp(up.root, down.root) != 0) return false;
    while (up.count && down.count && up.links[up.count - 1] == down.links[down.count - 1]) up.count--, down.count--;
    tc_pose ego_in_ancestor;
    follow(&up, NULL, time_ns, pose);
    follow(&down, NULL, time_ns, &ego_in_ancestor);
    if (down.count) *pose = tc_pose_between(&ego_in_ancestor, pose);
    return true;
}
