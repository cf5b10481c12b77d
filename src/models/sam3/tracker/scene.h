/* One tracked frame, as its steps share it: propagation, association, births, memories, and what is shown. */
#pragma once

#include "models/sam3/tracker/tracker.h"

enum { TC_SAM3_NEVER = -1, TC_SAM3_NO_PROMPT = -1 };

/* A track on this frame. */
typedef struct {
    tc_sam3_track *track;
    int group;  /* Only those of one group compete. Below the number of prompts, it is that of their phrase. */
    int prompt; /* of this frame's clicks on it */
    const tc_sam3_detection *detection; /* that gives it birth, or refreshes it */
    tc_plane raw, logits;               /* as the network gave them, and as the rules have changed them */
    tc_bit_mask bits;                   /* of the cleaned logits */
    float presence, iou;                /* as in tc_sam3_segment */
    tc_sam3_entry entry;                /* for its bank */
    bool is_matched, is_confirmed, is_hidden;
    enum { TC_STAYS, TC_REJECTED, TC_RETIRED } fate;
} tc_sam3_object;

typedef struct {
    tc_sam3_tracker *tracker;
    tc_sam3_inquiry *q;
    const tc_sam3_config *config;
    const tc_sam3_rules *rules;
    bool like_meta;
    int64_t frame;
    const tc_sam3_stream *stream;
    const tc_sam3_tracks *attempt; /* what this frame gave when it was sent before, or NULL */
    tc_sam3_object *objects;       /* parallel to the tracker's `work` */
    int count;
    int unfollowed; /* new objects for which there is no room */
} tc_sam3_scene;

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is declared here. */
#define TC_FOR_EACH_OBJECT(each, scene)                                                                                \
    for (tc_sam3_object *each = (scene)->objects; each < (scene)->objects + (scene)->count; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool tc_sam3_is_new(const tc_sam3_scene *scene, const tc_sam3_object *o) {
    return o->track->born == scene->frame;
}

/* transformers follows clicked objects with a model that has none of the rules for phrases. */
static inline bool tc_sam3_is_plain(const tc_sam3_scene *scene, const tc_sam3_object *o) {
    return !scene->like_meta && o->track->is_clicked;
}

/* ---- rules.c, which runs no network */

/* Drops each detection that overlaps a better one of its phrase. */
void tc_sam3_suppress_detections(tc_sam3_scene *scene);

/* Fills holes, and removes specks. */
tc_status tc_sam3_clean_mask(const tc_sam3_rules *rules, tc_plane logits, tc_error *err);

/* Pairs detections with objects, and from that rejects, hides or refreshes objects. `fresh` has room for all
 * detections, and gets those that are of no object. Returns their number. */
int tc_sam3_associate(tc_sam3_scene *scene, const tc_sam3_detection **fresh);

/* Of two objects that have nearly one mask, empties that of the one that was covered last. */
void tc_sam3_resolve_occlusions(tc_sam3_scene *scene);

/* ---- remember.c */

/* Adds this frame to the bank of each object that stays. */
tc_status tc_sam3_remember(tc_sam3_scene *scene, tc_error *err);

/* ---- show.c */

tc_status tc_sam3_show(const tc_sam3_scene *scene, tc_error *err);
