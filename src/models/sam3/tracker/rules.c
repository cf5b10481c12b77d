/* What the references decide from masks and scores alone. */
#include <stdlib.h>

#include "base/numbers.h"
#include "models/sam3/tracker/scene.h"

static int by_prompt_and_query(const void *left, const void *right) {
    const tc_sam3_detection *a = left, *b = right;
    return a->prompt != b->prompt ? a->prompt - b->prompt : a->query - b->query;
}

static int by_prompt_best_first(const void *left, const void *right) {
    const tc_sam3_detection *a = left, *b = right;
    if (a->prompt != b->prompt || a->score == b->score) return by_prompt_and_query(a, b);
    return a->score > b->score ? -1 : 1;
}

void tc_sam3_suppress_detections(tc_sam3_scene *scene) {
    tc_sam3_detection *all = scene->q->detections.at;
    const int count = scene->q->detections.count;
    if (!count || scene->rules->suppression_overlap == 0) return;
    qsort(all, count, sizeof *all, by_prompt_best_first);
    int kept = 0;
    for (int i = 0; i < count; i++) {
        bool overlaps = false;
        for (int k = kept - 1; k >= 0 && all[k].prompt == all[i].prompt && !overlaps; k--)
            overlaps = tc_bit_mask_iou(&all[k].bits, &all[i].bits) > scene->rules->suppression_overlap;
        if (!overlaps) all[kept++] = all[i];
    }
    qsort(all, scene->q->detections.count = kept, sizeof *all, by_prompt_and_query);
}

tc_status tc_sam3_clean_mask(const tc_sam3_rules *rules, tc_plane logits, tc_error *err) {
    TC_TRY(tc_plane_fill_pieces(logits, rules->speck_area, 0.1F, err));
    return tc_plane_fill_pieces(logits, tc_min(rules->speck_area, tc_plane_area(logits) / 2), -0.1F, err);
}

/* ---- Association. It is many to many, so there is no assignment problem. */

static bool is_on_probation(const tc_sam3_scene *scene, const tc_sam3_track *track) {
    return !track->is_vouched && scene->frame - track->born < scene->rules->probation_frames;
}

/* Its rivals are no younger than it is, so they all lived when it was born, and there is room for them. */
static void note_rival(const tc_sam3_scene *scene, tc_sam3_object *o, int32_t rival) {
    tc_sam3_track *track = o->track;
    if (!is_on_probation(scene, track)) return;
    int i = 0;
    while (i < track->rival_count && track->rivals[i].id != rival) i++;
    if (i == track->rival_count) track->rivals[track->rival_count++].id = rival;
    if (++track->rivals[i].shared >= scene->rules->duplicates_allowed) o->fate = TC_REJECTED;
}

/* Returns whether the detection is of a new object. While there are no tracks, any score will do for one. */
static bool match(const tc_sam3_scene *scene, const tc_sam3_detection *detection) {
    const tc_sam3_rules *rules = scene->rules;
    tc_sam3_object *oldest = NULL, *best = NULL;
    float best_overlap = 0;
    TC_FOR_EACH_OBJECT(o, scene) {
        if (o->group != detection->prompt || o->fate == TC_RETIRED) continue;
        const float overlap = tc_bit_mask_iou(&detection->bits, &o->bits);
        o->is_confirmed |= overlap >= rules->confirm_overlap;
        if (overlap > best_overlap) best = o, best_overlap = overlap;
        if (overlap < rules->match_overlap) continue;
        o->is_matched = true;
        if (oldest) note_rival(scene, o, oldest->track->id);
        if (!oldest) oldest = o;
    }
    const bool has_tracks = scene->count && !tc_sam3_is_new(scene, scene->objects);
    if (!oldest && (!has_tracks || detection->score >= rules->birth_score)) return true;

    const bool is_due = rules->refresh_period > 0 && scene->frame % rules->refresh_period == 0;
    const bool is_sure = best && best_overlap >= rules->refresh_overlap && detection->score >= rules->refresh_score &&
                         best->presence > rules->refresh_score; /* Both references hold this logit against a score. */
    if (is_due && is_sure && best->prompt == TC_SAM3_NO_PROMPT) best->detection = detection;
    return false;
}

static void judge(const tc_sam3_scene *scene, tc_sam3_object *o) {
    const tc_sam3_rules *rules = scene->rules;
    tc_sam3_track *track = o->track;
    const bool is_missed = o->bits.area && !o->is_confirmed;
    if (o->is_matched) track->credit = (int)tc_min(track->credit + 1, rules->most_credit);
    if (is_missed || (!o->bits.area && rules->absence_costs_credit))
        track->credit = (int)tc_max(track->credit - 1, rules->least_credit);
    track->misses += is_missed && track->misses < INT32_MAX;
    if (!track->misses) return;
    if (track->misses >= rules->misses_allowed && is_on_probation(scene, track)) o->fate = TC_REJECTED;
    o->is_hidden = track->credit <= 0 && !rules->hides_only_on_probation;
}

int tc_sam3_associate(tc_sam3_scene *scene, const tc_sam3_detection **fresh) {
    const tc_sam3_inquiry *q = scene->q;
    int count = 0;
    for (int i = 0; i < q->detections.count; i++) {
        const tc_sam3_detection *detection = &q->detections.at[i];
        if (match(scene, detection)) fresh[count++] = detection;
    }
    TC_FOR_EACH_OBJECT(o, scene) {
        if (o->group < q->frame->prompt_count && !o->track->is_vouched && o->fate != TC_RETIRED) judge(scene, o);
    }
    return count;
}

/* ---- Occlusion */

/* One that is rejected at its first chance counts as covered last. */
static int64_t last_covered(const tc_sam3_scene *scene, const tc_sam3_object *o) {
    return o->fate == TC_REJECTED && o->track->born == scene->frame - 1 ? INT64_MAX : o->track->last_covered;
}

static bool is_covered(const tc_sam3_scene *scene, const tc_sam3_object *o) {
    TC_FOR_EACH_OBJECT(other, scene) {
        const int64_t theirs = last_covered(scene, other);
        if (other->group != o->group || theirs == TC_SAM3_NEVER || theirs >= last_covered(scene, o)) continue;
        if (tc_bit_mask_iou(&o->bits, &other->bits) >= scene->rules->occlusion_overlap) return true;
    }
    return false;
}

void tc_sam3_resolve_occlusions(tc_sam3_scene *scene) {
    if (scene->rules->occlusion_overlap == 0) return;
    TC_FOR_EACH_OBJECT(o, scene) {
        if (o->prompt == TC_SAM3_NO_PROMPT && is_covered(scene, o)) tc_plane_threshold(o->logits, 0, -10, -10);
    }
    TC_FOR_EACH_OBJECT(o, scene) {
        if (!tc_plane_area(o->logits)) o->track->last_covered = scene->frame;
    }
}
