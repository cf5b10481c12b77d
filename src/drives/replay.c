#include <string.h>

#include "drives/replay/checkpoint.h"
#include "drives/replay/line.h"
#include "drives/replay/resume.h"
#include "models/model.h"

enum { MAX_LOGGED_FAILURES = 20 };

/* A line holds no absolute path, so that results can be shared and compared. Of a path, the file's name is left. A
 * topic looks the same, but starts with no folder. */
static void shorten_paths(char *message) {
    for (char *start = message; (start = strchr(start, '/')); start++) {
        if (start > message && !strchr("' ", start[-1])) continue;
        const char *end = start + strcspn(start, start > message && start[-1] == '\'' ? "'" : ":");
        tc_path root;
        snprintf(root.text, sizeof root.text, "/%.*s", (int)strcspn(start + 1, "/"), start + 1);
        if (!root.text[1] || !tc_is_folder(root.text)) continue;
        const char *name = (const char *)memrchr(start, '/', end - start) + 1;
        memmove(start, name, strlen(name) + 1);
        if (!*start) return;
    }
}

static void count_failure(tc_replay_state *state, tc_replay_job *job) {
    shorten_paths(job->error.message);
    const tc_replay *replay = state->replay;
    const char *scene = tc_drive_scene_at(replay->playlist.drive, job->place.scene)->name;
    if (++state->report->failed <= MAX_LOGGED_FAILURES) {
        tc_log_write(&replay->log, TIERCEL_LOG_ERROR, "scene '%s', frame %d: %s", scene, job->place.index,
                     job->error.message);
    } else if (state->report->failed == MAX_LOGGED_FAILURES + 1) {
        tc_log_write(&replay->log, TIERCEL_LOG_INFO, "further failed frames are named only in '%s'",
                     replay->destinations->lines);
    }
}

static tc_status run_frame(void *user, tc_replay_job *job, const tiercel_frame *next, tc_error *err) {
    tc_replay_state *state = user;
    const tc_replay *replay = state->replay;
    TC_TRY(tc_checkpoint_take(state, job, err));
    TC_TRY_IN(tc_replay_run_model(state, job, next, err), err, "scene '%s', frame %d",
              tc_drive_scene_at(replay->playlist.drive, job->place.scene)->name, job->place.index);
    if (!job->result) count_failure(state, job);
    replay->progress(replay->user, "running", job->position + 1, replay->playlist.count);
    return TIERCEL_OK;
}

static tc_status write_frame(void *user, const tc_replay_job *job, tc_error *err) {
    tc_replay_state *state = user;
    json_t *line = tc_line_create(state->replay->playlist.drive, job, state->replay->setup);
    tc_status status = line ? tc_replay_open_outputs(state, line, err) : tc_out_of_memory(err);
    if (status == TIERCEL_OK) status = tc_replay_write_outputs(state, job, false, err);
    if (status == TIERCEL_OK) status = tc_journal_add(state->lines, json_incref(line), err);
    json_decref(line);
    TC_TRY(status);
    state->report->done++;
    return tc_checkpoint_write(state, job, err);
}

static tc_status hold_frame(void *state, tc_replay_job *job, tc_error *err) {
    return tc_look_ahead_add(&((tc_replay_state *)state)->look_ahead, job, err);
}

static tc_status run(tc_replay_state *state, tc_error *err) {
    const tc_replay *replay = state->replay;
    TC_TRY(tc_destinations_check(replay->destinations, &replay->playlist, err));
    if (state->lines->is_resumed) TC_TRY(tc_replay_resume(state, err));
    if (!state->report->stored) tc_checkpoint_remove(state);

    const tc_pass pass = {state->report->stored, replay->playlist.count, state, run_frame, hold_frame};
    if (pass.first < pass.end) replay->progress(replay->user, "running", pass.first, pass.end);
    TC_TRY(tc_pipeline_run(&replay->playlist, &pass, &state->report->times, err));
    TC_TRY(tc_look_ahead_flush(&state->look_ahead, err));
    TC_TRY(tc_replay_open_outputs(state, NULL, err)); /* A share may be empty. */
    TC_TRY(tc_journal_sync(state->lines, err));
    tc_checkpoint_remove(state);
    return tc_destinations_finish(replay->destinations, err);
}

tc_status tc_replay_run(const tc_replay *replay, tc_replay_report *report, tc_error *err) {
    *report = (tc_replay_report){0};
    const tiercel_model *model = replay->model;
    tc_replay_state state = {
        .replay = replay,
        .report = report,
        .lines = &replay->destinations->journal,
        .source = {replay->playlist.drive, &model->info, tc_model_parity(model),
                   .overwrites = replay->destinations->start == TC_START_OVERWRITE, .as_polygons = replay->as_polygons},
        .look_ahead = {model->info.look_ahead, write_frame, &state},
    };
    const tc_status status = run(&state, err);
    tc_look_ahead_close(&state.look_ahead);
    return status;
}
