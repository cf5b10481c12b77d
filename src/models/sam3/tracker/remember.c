/* From each object's mask to its memory. The two references take different ways to nearly the same mask, and a memory
 * shows the difference, so both are followed step by step. */
#include <string.h>

#include "models/sam3/tracker/scene.h"

static const float least_share = 0.3F;    /* of its area, that an object must win from the others */
static const float least_quality = 0.01F; /* of a frame that Meta's rules keep */

/* One object's way to its memory. */
typedef struct {
    const tc_sam3_scene *scene;
    tc_sam3_object *o;
    tc_arena *arena;
    int image_side, memory_side;
    tc_plane mask; /* from 0 to 1 */
    bool is_absent;
} recipe;

static tc_plane resized(const recipe *r, tc_plane plane, int side) {
    return tc_plane_resize(plane, side, side, r->arena);
}
static tc_plane binary(tc_plane logits) { return tc_plane_threshold(logits, 0, 1, 0); }

static bool is_found_now(const tc_sam3_scene *scene, const tc_sam3_object *o) {
    return o->detection && tc_sam3_is_new(scene, o);
}

/* transformers takes a detection's mask from a logit of a half, as if it were a probability. */
static tc_plane above_a_half(const tc_sam3_detection *detection, tc_arena *arena) {
    return tc_plane_threshold(tc_plane_copy(detection->logits.values, detection->logits.width, arena),
                              nextafterf(0.5F, 0), 1, 0);
}

static tc_status point_at(const recipe *r, tc_plane mask, tc_error *err) {
    tc_sam3_segment found;
    TC_TRY(tc_sam3_segment_mask(&r->scene->tracker->segmenter, mask, &found, err));
    memcpy(r->o->entry.pointer, found.pointer, r->scene->config->fusion.width * sizeof(float));
    return TIERCEL_OK;
}

/* ---- Objects that others overlap */

static bool competes(const tc_sam3_scene *scene, const tc_sam3_object *o, int group) {
    return o->group == group && !is_found_now(scene, o) && o->fate != TC_RETIRED;
}

/* Gives each cell to the highest logit of the group. Sets `loses` for each object that is left with too little. */
static bool find_losers(const tc_sam3_scene *scene, int group, int side, bool *loses, tc_arena *arena) {
    const int64_t size = (int64_t)side * side;
    float *best = TC_NEW(arena, float, size);
    int *owners = TC_NEW(arena, int, size);
    int64_t *areas = TC_NEW(arena, int64_t, scene->count), *won = TC_NEW(arena, int64_t, scene->count);
    if (!best || !owners || !areas || !won) return false;
    for (int i = 0; i < scene->count; i++) {
        if (!competes(scene, &scene->objects[i], group)) continue;
        tc_arena own = {0};
        const tc_plane logits = tc_plane_resize(scene->objects[i].logits, side, side, &own);
        for (int64_t cell = 0; logits.values && cell < size; cell++) {
            if (logits.values[cell] > best[cell]) best[cell] = logits.values[cell], owners[cell] = i;
        }
        areas[i] = logits.values ? tc_plane_area(logits) : -1;
        tc_arena_release(&own);
        if (areas[i] < 0) return false;
    }
    for (int64_t cell = 0; cell < size; cell++) won[owners[cell]] += best[cell] > 0;
    for (int i = 0; i < scene->count; i++) {
        if (competes(scene, &scene->objects[i], group))
            loses[i] = !areas[i] || (float)won[i] / (float)areas[i] < least_share;
    }
    return true;
}

static tc_status find_all_losers(const tc_sam3_scene *scene, bool *loses, tc_error *err) {
    const int side = scene->like_meta ? tc_sam3_memory_side(scene->config) : scene->q->decoding.mask_size;
    TC_FOR_EACH_OBJECT(o, scene) {
        int before = 0, all = 0;
        TC_FOR_EACH_OBJECT(other, scene) {
            all += competes(scene, other, o->group);
            before += competes(scene, other, o->group) && other < o;
        }
        if (!competes(scene, o, o->group) || before || all < 2) continue;
        tc_arena arena = {0};
        const bool has_memory = find_losers(scene, o->group, side, loses, &arena);
        tc_arena_release(&arena);
        if (!has_memory) return tc_out_of_memory(err);
    }
    return TIERCEL_OK;
}

static tc_plane emptied(tc_plane logits) {
    for (int64_t i = 0; logits.values && i < tc_plane_size(logits); i++)
        logits.values[i] = fminf(logits.values[i], -10);
    return logits;
}

/* ---- transformers */

/* A birth or a click makes it encode all other objects again, from their raw logits. Only refreshed ones are spared. */
static tc_status like_transformers(recipe *r, bool loses, bool is_prompted, tc_error *err) {
    tc_sam3_object *o = r->o;
    if (is_found_now(r->scene, o)) {
        const tc_plane mask = resized(r, above_a_half(o->detection, r->arena), r->image_side);
        r->mask = tc_plane_threshold(resized(r, mask, r->memory_side), 0.5F, 1, 0);
        r->is_absent = !tc_plane_area(mask);
        return point_at(r, mask, err);
    }
    if (!o->detection && (is_prompted || tc_sam3_is_plain(r->scene, o))) {
        const tc_plane logits = resized(r, resized(r, o->raw, r->image_side), r->memory_side);
        r->mask = is_prompted ? binary(logits) : tc_plane_sigmoid(logits);
        r->is_absent = o->presence <= 0;
        return TIERCEL_OK;
    }
    tc_plane logits = tc_plane_copy(o->logits.values, o->logits.width, r->arena);
    r->is_absent = !tc_plane_area(loses ? emptied(logits) : logits);
    r->mask = tc_plane_sigmoid(resized(r, logits, r->memory_side));
    return TIERCEL_OK;
}

/* ---- Meta */

static tc_plane detected(const recipe *r, const tc_sam3_detection *detection) {
    return binary(resized(r, detection->logits, r->memory_side));
}

static tc_plane in_the_image(const recipe *r, const tc_sam3_detection *detection) {
    const tc_image *image = &r->scene->q->image;
    return tc_plane_threshold(tc_plane_resize(detected(r, detection), image->width, image->height, r->arena), 0.5F, 1,
                              -1);
}

/* A newborn's mask goes by the image's size, where it leaves any pixels that it shares to later ones. */
static tc_plane newborn_logits(const recipe *r) {
    tc_plane own = in_the_image(r, r->o->detection);
    for (const tc_sam3_object *later = r->o + 1; own.values && later < r->scene->objects + r->scene->count; later++) {
        if (later->group != r->o->group || !is_found_now(r->scene, later)) continue;
        tc_arena arena = {0};
        const tc_plane theirs =
            in_the_image(&(recipe){r->scene, r->o, &arena, r->image_side, r->memory_side}, later->detection);
        for (int64_t i = 0; theirs.values && i < tc_plane_size(own); i++)
            own.values[i] = theirs.values[i] > 0 ? -1 : own.values[i];
        if (!theirs.values) own.values = NULL;
        tc_arena_release(&arena);
    }
    return resized(r, own, r->scene->q->decoding.mask_size);
}

static tc_status like_meta(recipe *r, bool loses, tc_error *err) {
    tc_sam3_object *o = r->o;
    if (o->detection) {
        const tc_plane mask = detected(r, o->detection);
        TC_TRY(point_at(r, mask, err));
        r->is_absent = !tc_plane_area(mask);
    }
    if (is_found_now(r->scene, o) || o->prompt != TC_SAM3_NO_PROMPT) {
        r->mask =
            resized(r, binary(resized(r, o->detection ? newborn_logits(r) : o->logits, r->image_side)), r->memory_side);
        if (!o->detection) r->is_absent = o->presence <= 0;
        return TIERCEL_OK;
    }
    const tc_plane logits = resized(r, o->logits, r->memory_side);
    r->is_absent = !tc_plane_area(loses ? emptied(logits) : logits);
    r->mask = tc_plane_sigmoid(logits);
    return TIERCEL_OK;
}

/* Meta's code runs the objects that were found together as one batch. One's anchor is the anchor of all, and a frame is
 * judged by their mean. */
static void judge_with_cohort(const tc_sam3_scene *scene, tc_sam3_object *o) {
    float quality = 0;
    int count = 0;
    TC_FOR_EACH_OBJECT(other, scene) {
        const bool is_sibling = other->track->born == o->track->born && other->group == o->group &&
                                !other->track->is_clicked && !o->track->is_clicked;
        if (other != o && !is_sibling) continue;
        o->entry.is_anchor |= other->detection || (other == o && o->prompt != TC_SAM3_NO_PROMPT);
        quality += fmaxf(2 * tc_sigmoid(other->presence) - 1, 0) * other->iou;
        count++;
    }
    o->entry.is_sound = quality / (float)count > least_quality;
}

/* ---- Both */

static void mark_slots(const tc_sam3_tracks *tracks, bool *is_taken) {
    for (int t = 0; t < tracks->count; t++) {
        const tc_sam3_bank *bank = &tracks->at[t].bank;
        for (int i = 0; i < bank->count; i++) {
            if (bank->entries[i].slot != TC_SAM3_NO_SLOT) is_taken[bank->entries[i].slot] = true;
        }
    }
}

static tc_status remember_one(const tc_sam3_scene *scene, tc_sam3_object *o, bool loses, bool is_prompted,
                              tc_error *err) {
    const tc_sam3_config *config = scene->config;
    tc_arena arena = {0};
    recipe r = {scene, o, &arena, config->image_size, tc_sam3_memory_side(config)};
    char *slot = scene->stream->slots + o->entry.slot * tc_sam3_memory_bytes(config);
    tc_status status = scene->like_meta ? like_meta(&r, loses, err) : like_transformers(&r, loses, is_prompted, err);
    if (status == TIERCEL_OK) status = tc_sam3_memorize(&scene->tracker->segmenter, r.mask, r.is_absent, slot, err);
    tc_arena_release(&arena);
    TC_TRY(status);

    o->entry.frame = scene->frame;
    o->entry.is_anchor = o->detection || tc_sam3_is_new(scene, o);
    if (scene->like_meta) judge_with_cohort(scene, o);
    tc_sam3_bank_add(&o->track->bank, &o->entry, &config->tracker,
                     scene->like_meta ? TC_SAM3_META : TC_SAM3_TRANSFORMERS);
    return TIERCEL_OK;
}

tc_status tc_sam3_remember(tc_sam3_scene *scene, tc_error *err) {
    tc_arena *scratch = &scene->q->scratch;
    bool *loses = TC_NEW(scratch, bool, scene->count), *is_taken = TC_NEW(scratch, bool, scene->tracker->slot_count);
    if (!loses || !is_taken) return tc_out_of_memory(err);
    bool is_prompted = false;
    TC_FOR_EACH_OBJECT(o, scene) {
        is_prompted |= tc_sam3_is_new(scene, o) || o->prompt != TC_SAM3_NO_PROMPT;
        if (scene->like_meta || scene->rules->refreshes_from_track || !o->detection || tc_sam3_is_new(scene, o))
            continue;
        o->logits = above_a_half(o->detection, scratch);
    }
    TC_TRY(find_all_losers(scene, loses, err));

    mark_slots(&scene->stream->before, is_taken);
    mark_slots(&scene->stream->after, is_taken);
    int slot = 0;
    TC_FOR_EACH_OBJECT(o, scene) {
        if (o->fate != TC_STAYS) continue;
        while (is_taken[slot]) slot++;
        o->entry.slot = slot++;
        TC_TRY(remember_one(scene, o, loses[o - scene->objects], is_prompted, err));
    }
    return TIERCEL_OK;
}
