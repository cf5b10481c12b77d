#include "models/streams.h"

#include <math.h>
#include <string.h>

#include "base/fnv.h"
#include "base/numbers.h"

static const double reported_gap_s = 2; /* without `max_gap_s`: four times the spacing of nuScenes' key frames */

tc_status tc_streams_create(tc_arena *arena, int capacity, tc_streams *streams, tc_error *err) {
    *streams = (tc_streams){TC_NEW(arena, tc_stream, capacity), capacity,
                            .evicted = TC_NEW(arena, uint64_t, TC_REMEMBERED_EVICTIONS)};
    return streams->slots && streams->evicted ? TIERCEL_OK : tc_out_of_memory(err);
}

static bool holds(const tc_stream *stream, const char *id) { return stream->last_use && !strcmp(stream->last.id, id); }

static int choose_slot(const tc_streams *streams, const char *id) {
    int oldest = 0;
    for (int i = 0; i < streams->capacity; i++) {
        if (holds(&streams->slots[i], id)) return i;
        if (streams->slots[i].last_use < streams->slots[oldest].last_use) oldest = i;
    }
    return oldest;
}

/* It is never 0. */
static uint64_t hash_of(const char *id) {
    const uint64_t hash = tc_text_digest(id);
    return hash ? hash : 1;
}

/* Returns whether the id was among them. */
static bool strike_from_evicted(tc_streams *streams, const char *id) {
    const uint64_t hash = hash_of(id);
    for (int64_t i = tc_min((int64_t)streams->evictions, TC_REMEMBERED_EVICTIONS); i--;) {
        if (streams->evicted[i] == hash) return streams->evicted[i] = 0, true;
    }
    return false;
}

tc_status tc_streams_admit(tc_streams *streams, const tc_stream_mark *mark, tc_error *err) {
    if (mark->reset || holds(&streams->slots[choose_slot(streams, mark->id)], mark->id)) return TIERCEL_OK;
    if (!strike_from_evicted(streams, mark->id)) return TIERCEL_OK;
    return tc_fail(
        err, TIERCEL_BAD_INPUT,
        "stream '%s' has lost its history to newer streams, as max_streams is %d; raise max_streams, or send "
        "the frame again to start the stream anew",
        mark->id, streams->capacity);
}

tc_stream_step tc_streams_plan_lone(const tc_streams *streams, const tc_stream_mark *mark) {
    return (tc_stream_step){-1, .course = tc_course_begin(mark, streams->rules.interval_s), .reset = mark->reset};
}

tc_stream_step tc_streams_plan(const tc_streams *streams, const tc_stream_mark *mark) {
    const tc_stream_rules *rules = &streams->rules;
    tc_stream_step step = tc_streams_plan_lone(streams, mark);
    step.slot = choose_slot(streams, mark->id);
    const tc_stream *stream = &streams->slots[step.slot];
    if (!holds(stream, mark->id) || mark->reset) return step;

    if (mark->has_timestamp && stream->course.is_timed) {
        step.gap_s = mark->timestamp_s - stream->course.timestamp_s;
        step.jumped = step.gap_s < 0 || step.gap_s > (rules->max_gap_s > 0 ? rules->max_gap_s : reported_gap_s);
        step.restarted = step.jumped && rules->max_gap_s > 0;
        step.repeated = step.gap_s == 0 && tc_pose_equal(&mark->pose, &stream->last.pose) && !rules->parity;
    }
    if (step.restarted) return step;
    step.frame = stream->frame + !step.repeated;
    step.reset = step.repeated && stream->last.reset;
    step.course = step.repeated ? stream->course : tc_course_follow(&stream->course, mark, rules->memory_s);
    return step;
}

void tc_streams_commit(tc_streams *streams, const tc_stream_mark *mark, const tc_stream_step *step, const tc_log *log) {
    if (step->slot < 0) return;
    tc_stream *stream = &streams->slots[step->slot];
    if (!holds(stream, mark->id)) strike_from_evicted(streams, mark->id);
    if (stream->last_use && !holds(stream, mark->id)) {
        tc_log_write(log, TIERCEL_LOG_WARNING, "stream '%s' is forgotten to make room for '%s'; max_streams keeps more",
                     stream->last.id, mark->id);
        if (streams->rules.has_history)
            streams->evicted[streams->evictions++ % TC_REMEMBERED_EVICTIONS] = hash_of(stream->last.id);
    }
    if (step->jumped) {
        tc_log_write(log, TIERCEL_LOG_WARNING, "stream '%s': timestamp_s %s by %g s; %s", mark->id,
                     step->gap_s < 0 ? "runs backwards" : "jumps", fabs(step->gap_s),
                     step->restarted ? "the stream starts as new" : "its history is kept, as max_gap_s is 0");
    }
    if (!step->repeated) *stream = (tc_stream){*mark, step->course, step->frame};
    stream->last_use = ++streams->clock;
}

void tc_streams_forget_all(tc_streams *streams, const tc_log *log) {
    for (tc_stream *stream = streams->slots; stream < streams->slots + streams->capacity; stream++) {
        if (stream->last_use)
            tc_log_write(log, TIERCEL_LOG_WARNING, "stream '%s' will start as new, as the device has failed",
                         stream->last.id);
        stream->last_use = 0;
    }
}

json_t *tc_stream_step_json(const tc_stream_mark *mark, const tc_stream_step *step) {
    json_t *object = json_pack("{s:s?, s:I}", "id", step->slot < 0 ? NULL : mark->id, "frame", (json_int_t)step->frame);
    if (step->repeated) object = tc_json_put(object, "repeated", json_true());
    if (step->course.pose_jumped) object = tc_json_put(object, "pose_jump", json_true());
    if (!step->jumped) return object;
    return tc_json_merge(object, json_pack("{s:f, s:b}", "time_jump_s", step->gap_s, "restarted", step->restarted));
}

static const tc_stream *next_used(const tc_streams *streams, uint64_t after) {
    const tc_stream *next = NULL;
    for (const tc_stream *stream = streams->slots; stream < streams->slots + streams->capacity; stream++) {
        if (stream->last_use > after && (!next || stream->last_use < next->last_use)) next = stream;
    }
    return next;
}

json_t *tc_streams_json(const tc_streams *streams) {
    json_t *ids = json_array();
    for (const tc_stream *stream = next_used(streams, 0); stream; stream = next_used(streams, stream->last_use)) {
        ids = tc_json_append(ids, json_string(stream->last.id));
    }
    return json_pack("{s:i, s:s, s:o}", "max_streams", streams->capacity, "policy", "lru", "ids", ids);
}
