#include "drives/replay/look_ahead.h"

#include <string.h>

#include "models/answers.h"

static tc_status write_oldest(tc_look_ahead *ahead, tc_error *err) {
    const tc_status status = ahead->write(ahead->user, ahead->waiting, err);
    ahead->results -= ahead->waiting->result != NULL;
    tc_replay_job_release(ahead->waiting);
    memmove(ahead->waiting, ahead->waiting + 1, --ahead->count * sizeof *ahead->waiting);
    return status;
}

tc_status tc_look_ahead_flush(tc_look_ahead *ahead, tc_error *err) {
    while (ahead->count) TC_TRY(write_oldest(ahead, err));
    return TIERCEL_OK;
}

/* Failed frames wait too, to keep their order. A long run of them ends the wait, or memory would have no bound. */
tc_status tc_look_ahead_add(tc_look_ahead *ahead, tc_replay_job *job, tc_error *err) {
    if (!ahead->frames) return ahead->write(ahead->user, job, err);
    const int capacity = 2 * ahead->frames + 1;
    if (!ahead->waiting && !(ahead->waiting = tc_alloc(capacity, sizeof *job))) return tc_out_of_memory(err);
    if (job->result && tc_result_starts_tracks(job->result)) TC_TRY(tc_look_ahead_flush(ahead, err));
    for (int i = 0; job->result && i < ahead->count; i++) {
        tiercel_result *earlier = ahead->waiting[i].result;
        if (earlier) TC_TRY(tc_result_withdraw_tracks(earlier, tc_result_track_list(job->result, "rejected"), err));
    }
    ahead->results += job->result != NULL;
    ahead->waiting[ahead->count++] = *job;
    *job = (tc_replay_job){0};
    while (ahead->results > ahead->frames || ahead->count == capacity) TC_TRY(write_oldest(ahead, err));
    return TIERCEL_OK;
}

void tc_look_ahead_close(tc_look_ahead *ahead) {
    while (ahead->count) tc_replay_job_release(&ahead->waiting[--ahead->count]);
    tc_free(ahead->waiting);
}
