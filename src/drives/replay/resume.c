/* Going on from stored lines. A model's history is not stored: the frames that it comes from are run again. */
#include "drives/replay/line.h"
#include "drives/replay/state.h"
#include "models/model.h"

enum { FAILED = -1 };

/* METEOR's lane sum keeps 0.7 of itself a frame, so after these nothing is left even in its last bit. Its mode and its
 * yaws need not fade, but they show in a result, which is compared. */
enum { FADING_FRAMES = 128 };

typedef struct {
    tc_replay_state *state;
    int64_t *stream_frames; /* by position: a result's `meta.stream.frame`, or FAILED */
    json_t *last;           /* the last line with a result */
    int count;              /* of the lines up to that one */
    int first;              /* where the present attempt to warm up starts */
    bool reproduced;        /* whether it has given `last` again */
} resumption;

static json_t *stream_of(json_t *line) { return json_object_get(json_object_get(line, "meta"), "stream"); }

static tc_status blame_line(const tc_line_file *lines, tc_error *err) {
    tc_error_prefix(err, "cannot resume from '%s', line %d", lines->path, lines->line_count);
    return err->status;
}

/* ---- Checking */

static tc_status note_line(resumption *r, json_t *line, tc_error *err) {
    const tc_playlist *playlist = &r->state->replay->playlist;
    const int position = r->state->lines.line_count - 1;
    if (position == playlist->count) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "this run has only %d frames", playlist->count);
    }
    TC_TRY(tc_line_check(line, playlist->drive, playlist->places[position], r->state->setup, err));
    r->stream_frames[position] = FAILED;
    if (!tc_line_has_result(line)) return TIERCEL_OK;
    const json_int_t frame = json_integer_value(json_object_get(stream_of(line), "frame"));
    if (frame < 0 || frame > position) return tc_fail(err, TIERCEL_BAD_INPUT, "meta.stream.frame is out of range");
    r->stream_frames[position] = frame;
    r->count = position + 1;
    json_decref(r->last);
    r->last = json_incref(line);
    return TIERCEL_OK;
}

static tc_status check_lines(resumption *r, tc_error *err) {
    tc_line_file *lines = &r->state->lines;
    for (;;) {
        json_t *line;
        TC_TRY_IN(tc_line_file_read(lines, &line, err), err, "cannot resume");
        if (!line) break;
        const tc_status status = note_line(r, line, err);
        json_decref(line);
        if (status != TIERCEL_OK) return blame_line(lines, err);
    }
    const bool goes_on = r->last && r->count < r->state->replay->playlist.count;
    if (goes_on && tc_line_check_precision(r->last, r->state->setup, err) != TIERCEL_OK) return blame_line(lines, err);
    tc_line_file_rewind(lines);
    return TIERCEL_OK;
}

/* ---- The outputs */

static tc_status restore_frame(void *user, tc_job *job, const tiercel_frame *next, tc_error *err) {
    (void)next;
    const resumption *r = user;
    tc_replay_state *state = r->state;
    const tc_replay *replay = state->replay;
    json_t *line;
    TC_TRY(tc_line_file_read(&state->lines, &line, err));
    const bool has_result = r->stream_frames[job->position] != FAILED;
    const tc_status status = has_result ? tc_line_result(line, state->model, &job->result, err) : TIERCEL_OK;
    json_decref(line);
    if (status != TIERCEL_OK) return blame_line(&state->lines, err);
    if (has_result && job->error.status) {
        tc_log_write(&replay->log, TIERCEL_LOG_WARNING, "a stored result goes without its images: %s",
                     job->error.message);
    }
    if (job->frame) TC_TRY(replay->prepare(replay->user, job->frame, err));
    state->report->failed += !has_result;
    replay->progress(replay->user, "reading stored results", job->position + 1, r->count);
    return TIERCEL_OK;
}

static tc_status write_frame(void *user, const tc_job *job, tc_error *err) {
    return tc_replay_write_outputs(((const resumption *)user)->state, job, true, err);
}

/* ---- The model's history */

/* How many of the frames before it a result depends on. */
static int64_t frames_remembered(const resumption *r) {
    json_t *model = r->state->model;
    const json_int_t slots = json_integer_value(json_object_get(model, "history_frames"));
    const json_int_t stride = json_integer_value(json_object_get(json_object_get(model, "settings"), "history_stride"));
    return slots ? slots * stride : FADING_FRAMES;
}

/* As if the stream had run unbroken: its count decides which frames are pushed to a history. */
static void set_stream_frame(tiercel_model *model, const tc_stream_mark *mark, int64_t frame) {
    model->streams.slots[tc_streams_plan(&model->streams, mark).slot].frame = frame;
}

static tc_status warm_frame(void *user, tc_job *job, const tiercel_frame *next, tc_error *err) {
    resumption *r = user;
    const tc_replay *replay = r->state->replay;
    if (r->stream_frames[job->position] != FAILED) TC_TRY(tc_replay_run_model(r->state, job, next, err));
    if (job->result) set_stream_frame(replay->model, &job->frame->stream, r->stream_frames[job->position]);
    if (job->result && job->position == r->count - 1)
        TC_TRY(tc_line_compare(r->last, job->result, &r->reproduced, err));
    replay->progress(replay->user, "rebuilding the history", job->position + 1 - r->first, r->count - r->first);
    return TIERCEL_OK;
}

static tc_status warm_from(resumption *r, int first, tc_error *err) {
    const tc_replay *replay = r->state->replay;
    r->first = first;
    r->state->starts_stream = true;
    replay->progress(replay->user, "rebuilding the history", 0, r->count - first);
    return tc_pipeline_run(&replay->playlist, &(tc_pass){first, r->count, true, r, warm_frame}, NULL, err);
}

static tc_status warm_up(resumption *r, tc_error *err) {
    const tc_replay *replay = r->state->replay;
    if (r->count == replay->playlist.count || !stream_of(r->last)) return TIERCEL_OK;
    const int scene_start = r->count - replay->playlist.places[r->count].index;
    if (scene_start == r->count) return TIERCEL_OK;

    int first = r->count - 1;
    for (int64_t wanted = frames_remembered(r); wanted && first > scene_start;) {
        wanted -= r->stream_frames[--first] != FAILED;
    }
    TC_TRY(warm_from(r, first, err));
    if (!r->reproduced && first > scene_start) TC_TRY(warm_from(r, scene_start, err));
    if (r->reproduced) return TIERCEL_OK;
    tc_log_write(&replay->log, TIERCEL_LOG_WARNING,
                 "the last stored frame now gives another result, so the rest may differ from an unbroken run's; "
                 "has the device, the build or the drive changed?");
    return TIERCEL_OK;
}

static tc_status resume(resumption *r, tc_error *err) {
    tc_replay_state *state = r->state;
    const tc_replay *replay = state->replay;
    TC_TRY(check_lines(r, err));
    const tc_pass stored = {0, r->count, replay->destinations->need_images, r, restore_frame, write_frame};
    if (r->count) replay->progress(replay->user, "reading stored results", 0, r->count);
    TC_TRY(tc_pipeline_run(&replay->playlist, &stored, NULL, err));
    state->report->stored = state->report->done = r->count;
    return warm_up(r, err);
}

tc_status tc_replay_resume(tc_replay_state *state, tc_error *err) {
    resumption r = {state, tc_alloc(state->replay->playlist.count, sizeof *r.stream_frames)};
    const tc_status status = r.stream_frames ? resume(&r, err) : tc_out_of_memory(err);
    json_decref(r.last);
    tc_free(r.stream_frames);
    return status;
}
