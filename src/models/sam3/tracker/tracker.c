#include "models/sam3/tracker/tracker.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "models/sam3/settings.h"
#include "models/sam3/tracker/scene.h"

/* ---- Streams */

static tc_status make_tracks(const tc_sam3_tracker *t, tc_sam3_tracks *tracks, tc_error *err) {
    if (!tracks->at) tracks->at = TC_NEW(&t->segmenter.engines.runtime->arena, tc_sam3_track, 2 * (size_t)t->capacity);
    return tracks->at ? TIERCEL_OK : tc_out_of_memory(err);
}

tc_status tc_sam3_tracker_open(tc_sam3_tracker *t, int stream_count, tc_error *err) {
    tc_sam3_engines *engines = &t->segmenter.engines;
    const tc_sam3_tracker_config *config = &engines->network->config.tracker;
    TC_TRY(tc_sam3_engines_load(engines, err));
    t->capacity =
        (int)tc_min((int)engines->runtime->settings.at[TC_SAM3_MAX_TRACKS].number, config->rules.most_objects);
    /* Beside a full bank, each object has the memory of the last frame, and that of the frame under way. */
    t->slot_count = t->capacity * (tc_sam3_bank_memories(config) + 2);
    t->streams = TC_NEW(&engines->runtime->arena, tc_sam3_stream, stream_count);
    return t->streams ? make_tracks(t, &t->work, err) : tc_out_of_memory(err);
}

tc_status tc_sam3_tracker_reserve(tc_sam3_tracker *t, int index, tc_error *err) {
    tc_sam3_stream *stream = &t->streams[index];
    if (stream->slots) return TIERCEL_OK;
    TC_TRY(make_tracks(t, &stream->before, err));
    TC_TRY(make_tracks(t, &stream->after, err));
    const tc_sam3_engines *engines = &t->segmenter.engines;
    void *slots;
    TC_TRY_IN(tc_engine_reserve(engines->at[TC_ENGINE_ENCODER],
                                t->slot_count * tc_sam3_memory_bytes(&engines->network->config), &slots, err),
              err, "room for a stream's max_tracks");
    stream->slots = slots;
    return TIERCEL_OK;
}

static tc_sam3_tracks tracks_before(const tc_sam3_tracker *t, const tc_stream_step *step) {
    const tc_sam3_stream *stream = &t->streams[step->slot];
    return !step->frame ? (tc_sam3_tracks){0} : step->repeated ? stream->before : stream->after;
}

static const tc_sam3_track *find_track(const tc_sam3_tracks *tracks, int32_t id) {
    for (int i = 0; i < tracks->count; i++) {
        if (tracks->at[i].id == id) return &tracks->at[i];
    }
    return NULL;
}

tc_status tc_sam3_tracker_check(const tc_sam3_tracker *t, const tiercel_frame *frame, int index,
                                const tc_stream_step *step, tc_error *err) {
    const tiercel_prompt *prompt = &frame->prompts[index];
    for (const tiercel_prompt *other = frame->prompts; other < prompt; other++) {
        const bool are_phrases = !tc_prompt_is_clicks(prompt) && !tc_prompt_is_clicks(other);
        if (are_phrases && !strcmp(prompt->text, other->text))
            return tc_fail(err, TIERCEL_BAD_INPUT,
                           "an earlier prompt has this text, by which tracks know their phrase");
        if (prompt->track_id != TIERCEL_NO_TRACK && prompt->track_id == other->track_id)
            return tc_fail(err, TIERCEL_BAD_INPUT, "an earlier prompt corrects track %d; give all of its clicks in one",
                           prompt->track_id);
    }
    const tc_sam3_tracks before = tracks_before(t, step);
    if (prompt->track_id == TIERCEL_NO_TRACK || find_track(&before, prompt->track_id)) return TIERCEL_OK;
    if (step->repeated && find_track(&t->streams[step->slot].after, prompt->track_id)) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "stream '%s' has no track %d", frame->stream.id, prompt->track_id);
}

void tc_sam3_tracker_commit(tc_sam3_tracker *t, const tc_stream_step *step) {
    tc_sam3_stream *stream = &t->streams[step->slot];
    const tc_sam3_tracks spare = step->repeated ? stream->after : stream->before;
    if (!step->repeated) stream->before = step->frame ? stream->after : (tc_sam3_tracks){stream->after.at};
    stream->after = t->work;
    t->work = spare;
}

/* ---- Objects */

static bool are_of_a_kind(const tc_sam3_track *a, const char *name, bool is_clicked) {
    return !strcmp(a->name, name) && (*name || (!a->is_clicked && !is_clicked));
}

static int group_of(const tc_sam3_scene *scene, const tc_sam3_track *track) {
    const tiercel_frame *frame = scene->q->frame;
    for (int i = 0; i < frame->prompt_count; i++) {
        if (!tc_prompt_is_clicks(&frame->prompts[i]) && are_of_a_kind(track, frame->prompts[i].text, false)) return i;
    }
    TC_FOR_EACH_OBJECT(o, scene) {
        if (are_of_a_kind(track, o->track->name, o->track->is_clicked)) return o->group;
    }
    return frame->prompt_count + scene->count;
}

/* Its track has been written after the last of the tracker's `work`. */
static tc_sam3_object *add_object(tc_sam3_scene *scene, int prompt) {
    tc_sam3_tracks *work = &scene->tracker->work;
    tc_sam3_track *track = &work->at[work->count++];
    scene->objects[scene->count] = (tc_sam3_object){track, group_of(scene, track), prompt};
    return &scene->objects[scene->count++];
}

static tc_status take_logits(tc_sam3_scene *scene, tc_sam3_object *o, const float *logits, tc_error *err) {
    o->logits = tc_plane_copy(logits, scene->q->decoding.mask_size, &scene->q->scratch);
    if (!tc_sam3_is_plain(scene, o)) TC_TRY(tc_sam3_clean_mask(scene->rules, o->logits, err));
    o->bits = tc_plane_bits(o->logits, &scene->q->scratch);
    if (o->bits.area) o->track->last_seen = scene->frame;
    return o->bits.words ? TIERCEL_OK : tc_out_of_memory(err);
}

/* Runs the network on an object: with its past if it has one, and with its clicks if it has some. */
static tc_status propagate(tc_sam3_scene *scene, tc_sam3_object *o, tc_error *err) {
    enum { NO_OBJECT = -1024 };
    tc_sam3_segmenter *segmenter = &scene->tracker->segmenter;
    const tiercel_prompt *clicks = o->prompt == TC_SAM3_NO_PROMPT ? NULL : &scene->q->frame->prompts[o->prompt];
    tc_sam3_segment found;
    TC_TRY(o->track->bank.count
               ? tc_sam3_segment_remembered(segmenter, &o->track->bank, scene->stream->slots, clicks, &found, err)
               : tc_sam3_segment_clicks(segmenter, clicks, true, &found, err));
    o->presence = found.presence;
    o->iou = found.iou;
    memcpy(o->entry.pointer, found.pointer, scene->config->fusion.width * sizeof(float));
    if (clicks) o->track->score = found.iou, o->track->is_vouched = true;
    TC_TRY(tc_sam3_keep_logits(scene->q, found.logits, &o->raw, err));
    if (found.presence <= 0) tc_plane_threshold(o->raw, 0, NO_OBJECT, NO_OBJECT);
    return take_logits(scene, o, o->raw.values, err);
}

static int correction_of(const tiercel_frame *frame, int32_t id) {
    for (int i = 0; i < frame->prompt_count; i++) {
        if (frame->prompts[i].track_id == id) return i;
    }
    return TC_SAM3_NO_PROMPT;
}

/* ---- Births */

/* The references never let go of an object once its probation is over, so on a long drive the room would fill with
 * objects that have left. Those that have been out of sight longest are retired for new ones. Returns the room. */
static int make_room(tc_sam3_scene *scene, int wanted) {
    enum { LOST_AFTER = 15 };
    int room = scene->tracker->capacity;
    TC_FOR_EACH_OBJECT(o, scene) room -= o->fate != TC_RETIRED;
    for (; room < wanted && scene->tracker->capacity < scene->rules->most_objects; room++) {
        tc_sam3_object *lost = NULL;
        TC_FOR_EACH_OBJECT(o, scene) {
            const bool is_lost = o->fate == TC_STAYS && o->prompt == TC_SAM3_NO_PROMPT &&
                                 scene->frame - o->track->last_seen >= LOST_AFTER;
            if (is_lost && (!lost || o->track->last_seen < lost->track->last_seen)) lost = o;
        }
        if (!lost) break;
        lost->fate = TC_RETIRED;
    }
    return room;
}

/* What a frame that is sent again gives birth to again keeps its id. */
static int32_t earlier_id(const tc_sam3_scene *scene, const char *name, bool is_clicked, int origin) {
    for (int i = 0; scene->attempt && i < scene->attempt->count; i++) {
        const tc_sam3_track *track = &scene->attempt->at[i];
        if (track->born == scene->frame && track->is_clicked == is_clicked && track->origin == origin &&
            !strcmp(track->name, name))
            return track->id;
    }
    return TIERCEL_NO_TRACK;
}

static tc_sam3_object *add_newborn(tc_sam3_scene *scene, int32_t id, const char *name, bool is_clicked, int origin,
                                   int prompt) {
    tc_sam3_tracks *work = &scene->tracker->work;
    tc_sam3_track *track = &work->at[work->count];
    *track = (tc_sam3_track){id == TIERCEL_NO_TRACK ? work->next_id++ : id,
                             .is_clicked = is_clicked,
                             .origin = origin,
                             .born = scene->frame,
                             .last_seen = scene->frame,
                             .last_covered = TC_SAM3_NEVER,
                             .credit = scene->rules->first_credit};
    snprintf(track->name, sizeof track->name, "%s", name);
    return add_object(scene, prompt);
}

static tc_status add_clicked(tc_sam3_scene *scene, int index, tc_error *err) {
    const tiercel_frame *frame = scene->q->frame;
    const tiercel_prompt *clicks = &frame->prompts[index];
    if (make_room(scene, 1) < 1) {
        return tc_fail(err, TIERCEL_BAD_INPUT,
                       "prompts[%d]: stream '%s' has no room for more than its %d objects; raise max_tracks", index,
                       frame->stream.id, scene->tracker->capacity);
    }
    const tc_sam3_track *meant = scene->attempt ? find_track(scene->attempt, clicks->track_id) : NULL;
    if (meant)
        return propagate(scene, add_newborn(scene, meant->id, meant->name, meant->is_clicked, meant->origin, index),
                         err);
    int32_t id = earlier_id(scene, clicks->text, true, index);
    if (id != TIERCEL_NO_TRACK && correction_of(frame, id) != TC_SAM3_NO_PROMPT) id = TIERCEL_NO_TRACK;
    return propagate(scene, add_newborn(scene, id, clicks->text, true, index, index), err);
}

static int best_first(const void *left, const void *right) {
    const tc_sam3_detection *a = *(const tc_sam3_detection *const *)left, *b = *(const tc_sam3_detection *const *)right;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score) : (a > b) - (a < b);
}

static tc_status add_detected(tc_sam3_scene *scene, const tc_sam3_detection **fresh, int count, tc_error *err) {
    const int room = make_room(scene, count);
    if (room < count) qsort(fresh, count, sizeof *fresh, best_first);
    scene->unfollowed = (int)tc_max(count - room, 0);
    for (int i = 0; i < count - scene->unfollowed; i++) {
        const char *name = scene->q->frame->prompts[fresh[i]->prompt].text;
        const int32_t id = earlier_id(scene, name, false, fresh[i]->query);
        if (find_track(&scene->tracker->work, id)) continue; /* Clicks have taken its place. */
        tc_sam3_object *o = add_newborn(scene, id, name, false, fresh[i]->query, TC_SAM3_NO_PROMPT);
        o->detection = fresh[i];
        o->track->score = fresh[i]->score;
        TC_TRY(take_logits(scene, o, fresh[i]->logits.values, err));
    }
    return TIERCEL_OK;
}

/* ---- A frame */

static tc_status report_lack_of_room(const tc_sam3_scene *scene, tc_sam3_stream *stream, tc_error *err) {
    tiercel_result *result = scene->q->decoding.result;
    const int capacity = scene->tracker->capacity;
    TC_TRY(
        tc_result_add_problem(result, err, "%d new object%s left out, since the stream has the %d that %s allows",
                              scene->unfollowed, scene->unfollowed == 1 ? " is" : "s are", capacity,
                              capacity < scene->rules->most_objects ? "max_tracks" : "max_num_objects in config.json"));
    if (!stream->has_warned) {
        tc_log_write(&scene->tracker->segmenter.engines.runtime->log, TIERCEL_LOG_WARNING,
                     "stream '%s': %s; meta.problems names each such frame", scene->q->frame->stream.id,
                     tc_result_last_problem(result));
    }
    stream->has_warned = true;
    return TIERCEL_OK;
}

static tc_status follow(tc_sam3_scene *scene, tc_sam3_tracks before, tc_error *err) {
    tc_sam3_inquiry *q = scene->q;
    tc_sam3_tracks *work = &scene->tracker->work;
    *work = (tc_sam3_tracks){work->at, 0, scene->attempt ? scene->attempt->next_id : before.next_id};
    for (int i = 0; i < before.count; i++) {
        work->at[i] = before.at[i];
        TC_TRY(propagate(scene, add_object(scene, correction_of(q->frame, before.at[i].id)), err));
    }
    for (int i = 0; i < q->frame->prompt_count; i++) {
        const tiercel_prompt *prompt = &q->frame->prompts[i];
        if (tc_prompt_is_clicks(prompt) && !find_track(&before, prompt->track_id)) TC_TRY(add_clicked(scene, i, err));
    }

    const tc_sam3_detection **fresh = TC_NEW(&q->scratch, const tc_sam3_detection *, q->detections.count);
    if (!fresh) return tc_out_of_memory(err);
    tc_sam3_suppress_detections(scene);
    const int fresh_count = tc_sam3_associate(scene, fresh);
    tc_sam3_resolve_occlusions(scene);
    TC_TRY(add_detected(scene, fresh, fresh_count, err));
    TC_TRY(tc_sam3_show(scene, err));
    TC_TRY(tc_sam3_remember(scene, err));

    work->count = 0;
    TC_FOR_EACH_OBJECT(o, scene) {
        if (o->fate == TC_STAYS) memmove(&work->at[work->count++], o->track, sizeof *o->track);
    }
    return TIERCEL_OK;
}

tc_status tc_sam3_tracker_follow(tc_sam3_tracker *t, tc_sam3_inquiry *q, const tc_stream_step *step, tc_error *err) {
    TC_TRY(tc_sam3_tracker_reserve(t, step->slot, err));
    const tc_sam3_network *network = t->segmenter.engines.network;
    tc_sam3_stream *stream = &t->streams[step->slot];
    tc_sam3_scene scene = {t,
                           q,
                           &network->config,
                           &network->config.tracker.rules,
                           network->reference == TC_SAM3_META,
                           step->frame,
                           stream,
                           step->repeated ? &stream->after : NULL,
                           TC_NEW(&q->scratch, tc_sam3_object, 2 * (size_t)t->capacity)};
    if (!scene.objects) return tc_out_of_memory(err);
    TC_TRY(follow(&scene, tracks_before(t, step), err));
    stream->has_warned &= step->frame > 0;
    if (scene.unfollowed) TC_TRY(report_lack_of_room(&scene, stream, err));
    return tc_result_add_meta(q->decoding.result,
                              json_pack("{s:o}", "stream", tc_stream_step_json(&q->frame->stream, step)), err);
}
