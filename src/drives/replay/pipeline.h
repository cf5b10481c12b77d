/* Takes frames through three stages at once: some threads read and decode, the caller's runs, and another writes.
 * A fixed ring of jobs lies between them, so the memory that they take does not depend on the drive's length. */
#pragma once

#include "base/file.h"
#include "drives/replay/frame_digests.h"
#include "drives/replay/playlist.h"

/* The pipeline frees what a job holds, once it is written. */
typedef struct {
    int position; /* in the playlist */
    tc_frame_id place;
    tc_drive_packet *packet;
    tiercel_frame *frame;     /* NULL if it is unreadable */
    tc_frame_digests digests; /* of that */
    tiercel_result *result;
    tc_error error;        /* why there is no frame or no result; its status is TIERCEL_OK if nothing has failed */
    tc_file stream_before; /* for a checkpoint, or empty; in `arena` */
    tc_arena arena;
} tc_replay_job;

void tc_replay_job_release(tc_replay_job *job); /* Leaves it zeroed. */

/* A status other than TIERCEL_OK ends the pass. Each function gets the jobs in order. */
typedef struct {
    int first, end; /* positions */
    void *user;
    tc_status (*run)(void *user, tc_replay_job *job, const tiercel_frame *next /* or NULL */, tc_error *err);
    tc_status (*write)(void *user, tc_replay_job *job, tc_error *err); /* optional; may take what the job holds */
} tc_pass;

/* How long each stage worked, without its waits. */
typedef struct {
    double read_ms, decode_ms, run_ms, write_ms, wall_ms;
    int decoders; /* `decode_ms` is their sum */
} tc_stage_times;

/* If reading or running fails, the jobs before that one are still written. `times` may be NULL. */
tc_status tc_pipeline_run(const tc_playlist *playlist, const tc_pass *pass, tc_stage_times *times, tc_error *err);
