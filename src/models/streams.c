#include "models/streams.h"

#include <math.h>
#include <string.h>

static const double reported_gap_s = 2; /* without `max_gap_s`: four times the spacing of nuScenes' key frames */

tc_status tc_streams_create(tc_arena *arena, int capacity, double max_gap_s, tc_streams *streams, tc_error *err) {
    *streams = (tc_streams){TC_NEW(arena, tc_stream, capacity), capacity, max_gap_s};
    return streams->slots ? TIERCEL_OK : tc_out_of_memory(err);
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

tc_stream_step tc_streams_plan(const tc_streams *streams, const tc_stream_mark *mark) {
    tc_stream_step step = {.slot = choose_slot(streams, mark->id)};
    const tc_stream *stream = &streams->slots[step.slot];
    if (!holds(stream, mark->id) || mark->reset) return step;

    if (mark->has_timestamp && stream->last.has_timestamp) {
        step.gap_s = mark->timestamp_s - stream->last.timestamp_s;
        step.jumped = step.gap_s < 0 || step.gap_s > (streams->max_gap_s > 0 ? streams->max_gap_s : reported_gap_s);
        step.restarted = step.jumped && streams->max_gap_s > 0;
    }
    step.frame = step.restarted ? 0 : stream->frame + 1;
    return step;
}

static void report(const tc_streams *streams, const tc_stream_mark *mark, const tc_stream_step *step,
                   const tc_log *log) {
    const tc_stream *stream = &streams->slots[step->slot];
    if (stream->last_use && !holds(stream, mark->id)) {
        tc_log_write(log, TIERCEL_LOG_WARNING, "stream '%s' is forgotten to make room for '%s'; max_streams keeps more",
                     stream->last.id, mark->id);
    }
    if (step->jumped) {
        tc_log_write(log, TIERCEL_LOG_WARNING, "stream '%s': timestamp_s %s by %g s; %s", mark->id,
                     step->gap_s < 0 ? "runs backwards" : "jumps", fabs(step->gap_s),
                     step->restarted ? "the stream starts as new" : "its history is kept, as max_gap_s is not set");
    }
    if (step->frame && mark->has_pose != stream->last.has_pose) {
        tc_log_write(log, TIERCEL_LOG_WARNING, "stream '%s': only some frames have T_world_from_ego; %s", mark->id,
                     streams->without_pose);
    }
}

void tc_streams_commit(tc_streams *streams, const tc_stream_mark *mark, const tc_stream_step *step, const tc_log *log) {
    tc_stream *stream = &streams->slots[step->slot];
    report(streams, mark, step, log);
    tc_stream next = {*mark, step->frame, ++streams->clock};
    if (step->frame && !mark->has_timestamp) { /* A frame without a time must not hide a jump across it. */
        next.last.has_timestamp = stream->last.has_timestamp;
        next.last.timestamp_s = stream->last.timestamp_s;
    }
    *stream = next;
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
    json_t *object = json_pack("{s:s, s:I}", "id", mark->id, "frame", (json_int_t)step->frame);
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
