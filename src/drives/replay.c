#include "drives/replay/line.h"
#include "drives/replay/state.h"
#include "models/model.h"

enum { MAX_LOGGED_FAILURES = 20 };

tc_status tc_replay_run_model(tc_replay_state *state, tc_job *job, const tiercel_frame *next, tc_error *err) {
    const tc_replay *replay = state->replay;
    state->starts_stream |= job->place.index == 0;
    if (!job->frame) return TIERCEL_OK;
    TC_TRY(replay->prepare(replay->user, job->frame, err));
    job->frame->stream.reset |= state->starts_stream;
    const tc_status status = tiercel_model_run_ahead(replay->model, job->frame, next, &job->result, err);
    if (status == TIERCEL_OK) state->starts_stream = false;
    if (status != TIERCEL_BAD_INPUT) return status;
    job->error = *err;
    return TIERCEL_OK;
}

tc_status tc_replay_write_outputs(const tc_replay_state *state, const tc_job *job, bool stored, tc_error *err) {
    const tc_place at = job->place;
    const tc_drive_moment *moment = tc_drive_moment_at(state->replay->playlist.drive, at.scene, at.index);
    const tc_output_frame frame = {at.scene, at.index, moment, job->result, job->frame, job->packet, stored};
    return tc_destinations_write(state->replay->destinations, &frame, err);
}

static void count_failure(tc_replay_state *state, const tc_job *job) {
    const tc_replay *replay = state->replay;
    const char *scene = tc_drive_scene_at(replay->playlist.drive, job->place.scene)->name;
    if (++state->report->failed <= MAX_LOGGED_FAILURES) {
        tc_log_write(&replay->log, TIERCEL_LOG_ERROR, "scene '%s', frame %d: %s", scene, job->place.index,
                     job->error.message);
    } else if (state->report->failed == MAX_LOGGED_FAILURES + 1) {
        tc_log_write(&replay->log, TIERCEL_LOG_INFO, "further failed frames are named only in '%s'", state->lines.path);
    }
}

static tc_status run_frame(void *user, tc_job *job, const tiercel_frame *next, tc_error *err) {
    tc_replay_state *state = user;
    const tc_replay *replay = state->replay;
    TC_TRY_IN(tc_replay_run_model(state, job, next, err), err, "scene '%s', frame %d",
              tc_drive_scene_at(replay->playlist.drive, job->place.scene)->name, job->place.index);
    if (!job->result) count_failure(state, job);
    replay->progress(replay->user, "running", job->position + 1, replay->playlist.count);
    return TIERCEL_OK;
}

static tc_status write_frame(void *user, const tc_job *job, tc_error *err) {
    tc_replay_state *state = user;
    TC_TRY(tc_replay_write_outputs(state, job, false, err));
    TC_TRY(tc_line_file_add(&state->lines, tc_line_create(state->replay->playlist.drive, job, state->setup), err));
    state->report->done++;
    return TIERCEL_OK;
}

static tc_status run(tc_replay_state *state, tc_output_source *source, tc_error *err) {
    const tc_replay *replay = state->replay;
    if (!(state->model = tc_model_json(replay->model))) return tc_out_of_memory(err);
    TC_TRY(tc_setup_describe(replay->model, replay->setup, &state->setup, err));
    source->setup = state->setup;
    TC_TRY(tc_line_file_open(replay->destinations->lines, &state->lines, err));
    TC_TRY(tc_destinations_open(replay->destinations, source, err));
    if (replay->resume) TC_TRY(tc_replay_resume(state, err));
    TC_TRY(tc_line_file_cut(&state->lines, err));

    const tc_pass pass = {state->report->stored, replay->playlist.count, true, state, run_frame, write_frame};
    if (pass.first < pass.end) replay->progress(replay->user, "running", pass.first, pass.end);
    TC_TRY(tc_pipeline_run(&replay->playlist, &pass, &state->report->times, err));
    TC_TRY(tc_line_file_sync(&state->lines, err));
    return tc_destinations_finish(replay->destinations, err);
}

tc_status tc_replay_run(const tc_replay *replay, tc_replay_report *report, tc_error *err) {
    *report = (tc_replay_report){0};
    tc_replay_state state = {replay, report};
    const tiercel_model *model = replay->model;
    tc_output_source source = {replay->playlist.drive, model->kind->settings.owner, model->notice};
    const tc_status status = run(&state, &source, err);
    tc_destinations_close(replay->destinations);
    tc_line_file_close(&state.lines);
    json_decref(state.setup);
    json_decref(state.model);
    return status;
}
