#include "drives/replay/resume.h"

#include "drives/replay/checkpoint.h"
#include "drives/replay/line.h"
#include "models/model.h"

enum { FAILED = -1 };

typedef struct {
    tc_replay_state *state;
    int64_t *stream_frames; /* by position: a result's `meta.stream.frame`, or FAILED */
    json_t *last;           /* the last line with a result */
    int count;              /* of the lines up to that one */
    int first;              /* where the present attempt to warm up starts */
    tc_likeness likeness;   /* of what it has given to `last` */
} resumption;

static json_t *stream_of(json_t *line) { return json_object_get(json_object_get(line, "meta"), "stream"); }

/* ---- Checking */

static tc_status note_line(resumption *r, json_t *line, tc_error *err) {
    const tc_replay *replay = r->state->replay;
    const tc_playlist *playlist = &replay->playlist;
    const int position = r->state->lines->line_count - 1;
    if (position == playlist->count) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "this run has only %d frames", playlist->count);
    }
    TC_TRY(tc_line_check(line, playlist->drive, playlist->places[position], replay->model, replay->setup, err));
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
    tc_journal *lines = r->state->lines;
    for (;;) {
        json_t *line;
        TC_TRY(tc_journal_read(lines, &line, err));
        if (!line) break;
        const tc_status status = note_line(r, line, err);
        json_decref(line);
        if (status != TIERCEL_OK) return tc_journal_blame_line(lines, err);
    }
    const bool goes_on = r->last && r->count < r->state->replay->playlist.count;
    if (goes_on && tc_line_check_precision(r->last, r->state->replay->setup, err) != TIERCEL_OK)
        return tc_journal_blame_line(lines, err);
    tc_journal_rewind(lines);
    return TIERCEL_OK;
}

/* ---- The outputs */

static tc_status restore_result(tc_replay_state *state, json_t *line, tc_replay_job *job, tc_error *err) {
    TC_TRY(tc_line_check_inputs(line, job, err));
    return tc_line_result(line, &state->replay->model->info, &job->result, err);
}

static tc_status restore_frame(void *user, tc_replay_job *job, const tiercel_frame *next, tc_error *err) {
    (void)next;
    const resumption *r = user;
    tc_replay_state *state = r->state;
    const tc_replay *replay = state->replay;
    json_t *line;
    TC_TRY(tc_journal_read(state->lines, &line, err));
    const bool has_result = r->stream_frames[job->position] != FAILED;
    const tc_status status = has_result ? restore_result(state, line, job, err) : TIERCEL_OK;
    json_decref(line);
    if (status != TIERCEL_OK) return tc_journal_blame_line(state->lines, err);
    if (has_result && job->error.status) {
        tc_log_write(&replay->log, TIERCEL_LOG_WARNING, "a stored result goes without its images: %s",
                     job->error.message);
    }
    if (job->frame) TC_TRY(replay->prepare(replay->user, job->frame, err));
    state->report->failed += !has_result;
    replay->progress(replay->user, "reading stored results", job->position + 1, r->count);
    return TIERCEL_OK;
}

static tc_status write_frame(void *user, tc_replay_job *job, tc_error *err) {
    return tc_replay_write_outputs(((const resumption *)user)->state, job, true, err);
}

static tc_status restore(resumption *r, tc_error *err) {
    tc_replay_state *state = r->state;
    const tc_replay *replay = state->replay;
    json_t *first_line;
    TC_TRY(tc_journal_read_first(state->lines, &first_line, err));
    const tc_status status = tc_replay_open_outputs(state, first_line, err);
    json_decref(first_line);
    TC_TRY(status);
    replay->progress(replay->user, "reading stored results", 0, r->count);
    return tc_pipeline_run(&replay->playlist, &(tc_pass){0, r->count, r, restore_frame, write_frame}, NULL, err);
}

/* ---- The model's history */

static const tc_drive_moment *moment_at(const resumption *r, int position) {
    const tc_playlist *playlist = &r->state->replay->playlist;
    return tc_drive_moment_at(playlist->drive, playlist->places[position].scene, playlist->places[position].index);
}

/* The earliest frame that the last stored result can depend on. */
static int earliest_remembered(const resumption *r, int scene_start) {
    const tc_history_length history = r->state->replay->model->info.history;
    const tc_drive_moment *last = moment_at(r, r->count - 1);
    int first = r->count - 1, frames_left = history.frames;
    for (bool within_time = history.seconds > 0 && last->has_time;
         first > scene_start && (frames_left > 0 || within_time);) {
        if (r->stream_frames[--first] == FAILED) continue;
        frames_left--;
        within_time &= (double)last->time_ns - (double)moment_at(r, first)->time_ns <= history.seconds * 1e9;
    }
    return first;
}

/* Sets the stream's count as if it had run unbroken, since that decides which frames are pushed to a history. */
static void set_stream_frame(tiercel_model *model, const tc_stream_mark *mark, int64_t frame) {
    model->streams.slots[tc_streams_plan(&model->streams, mark).slot].frame = frame;
}

static tc_status warm_frame(void *user, tc_replay_job *job, const tiercel_frame *next, tc_error *err) {
    resumption *r = user;
    const tc_replay *replay = r->state->replay;
    if (r->stream_frames[job->position] != FAILED) TC_TRY(tc_replay_run_model(r->state, job, next, err));
    if (job->result && stream_of(r->last))
        set_stream_frame(replay->model, &job->frame->stream, r->stream_frames[job->position]);
    if (job->result && job->position == r->count - 1) TC_TRY(tc_line_compare(r->last, job->result, &r->likeness, err));
    replay->progress(replay->user, "rebuilding the history", job->position + 1 - r->first, r->count - r->first);
    return TIERCEL_OK;
}

static tc_status warm_from(resumption *r, int first, bool starts_stream, tc_error *err) {
    const tc_replay *replay = r->state->replay;
    r->first = first;
    r->state->starts_stream = starts_stream;
    replay->progress(replay->user, "rebuilding the history", 0, r->count - first);
    return tc_pipeline_run(&replay->playlist, &(tc_pass){first, r->count, r, warm_frame}, NULL, err);
}

/* The last stored result is made again even where no history hangs on it, since that alone shows that this build and
 * device compute what the earlier ones did. */
static tc_status warm_up(resumption *r, tc_error *err) {
    const tc_replay *replay = r->state->replay;
    const int scene_start = r->count - 1 - replay->playlist.places[r->count - 1].index;
    const int earliest = stream_of(r->last) ? earliest_remembered(r, scene_start) : r->count - 1;
    int first = earliest;
    TC_TRY(tc_checkpoint_restore(r->state, &first, r->count - 1, err));
    TC_TRY(warm_from(r, first, first == earliest, err));
    if (r->likeness != TC_FINDINGS_EQUAL && first > scene_start && stream_of(r->last))
        TC_TRY(warm_from(r, scene_start, true, err));
    if (r->likeness == TC_FINDINGS_DIFFER) {
        tc_error_set(err, TIERCEL_BAD_INPUT,
                     "this result cannot be reproduced, so the model, the drive or the device is not what it was; "
                     "--overwrite starts anew");
        return tc_journal_blame_line(r->state->lines, err);
    }
    if (r->likeness == TC_FINDINGS_AGREE) {
        tc_log_write(&replay->log, TIERCEL_LOG_INFO,
                     "this build or device rounds differently, so the rest may differ from an unbroken run's in its "
                     "last digits");
    }
    return TIERCEL_OK;
}

static tc_status resume(resumption *r, tc_error *err) {
    tc_replay_report *report = r->state->report;
    TC_TRY(check_lines(r, err));
    if (!r->count) return TIERCEL_OK;
    TC_TRY(restore(r, err));
    if (r->count < r->state->replay->playlist.count) TC_TRY(warm_up(r, err));
    report->stored = report->done = r->count;
    return TIERCEL_OK;
}

tc_status tc_replay_resume(tc_replay_state *state, tc_error *err) {
    resumption r = {state, tc_alloc(state->replay->playlist.count, sizeof *r.stream_frames)};
    const tc_status status = r.stream_frames ? resume(&r, err) : tc_out_of_memory(err);
    json_decref(r.last);
    tc_free(r.stream_frames);
    return status;
}
