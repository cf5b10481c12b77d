#include "drives/replay/pipeline.h"

#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/cores.h"
#include "base/numbers.h"

/* There are at least two loaders, so that one reads while another decodes. The spare jobs are those being run, waiting
 * to be run next, and being written. */
enum { MIN_LOADERS = 2, MAX_LOADERS = 12, SPARE_JOBS = 3 };

typedef struct {
    tc_replay_job job;
    bool loaded;
} slot;

typedef struct {
    const tc_playlist *playlist;
    const tc_pass *pass;
    slot ring[MAX_LOADERS + SPARE_JOBS];
    int depth;

    pthread_mutex_t reading; /* held from claiming a job until it is read, which keeps the reads in order */
    pthread_mutex_t lock;    /* for all below, and for `loaded` */
    pthread_cond_t changed;
    int claimed, ran, written; /* the position that each stage takes next */
    tc_error failure;          /* the first; its status is TIERCEL_OK until then */
    tc_stage_times times;
} pipeline;

static slot *slot_at(pipeline *p, int position) { return &p->ring[position % p->depth]; }

void tc_replay_job_release(tc_replay_job *job) {
    tc_arena_release(&job->arena);
    tiercel_result_free(job->result);
    tiercel_frame_free(job->frame);
    tc_drive_packet_free(job->packet);
    *job = (tc_replay_job){0};
}

/* Ends a change that was made under the lock. */
static void announce(pipeline *p) {
    pthread_cond_broadcast(&p->changed);
    pthread_mutex_unlock(&p->lock);
}

static void stop(pipeline *p, const tc_error *failure) {
    pthread_mutex_lock(&p->lock);
    if (!p->failure.status) p->failure = *failure;
    announce(p);
}

/* ---- Reading and decoding */

static slot *claim(pipeline *p) {
    pthread_mutex_lock(&p->lock);
    while (!p->failure.status && p->claimed - p->written == p->depth) pthread_cond_wait(&p->changed, &p->lock);
    slot *claimed = p->failure.status || p->claimed == p->pass->end ? NULL : slot_at(p, p->claimed);
    if (claimed) claimed->job = (tc_replay_job){p->claimed, p->playlist->places[p->claimed]}, p->claimed++;
    pthread_mutex_unlock(&p->lock);
    return claimed;
}

static bool load_next(pipeline *p) {
    pthread_mutex_lock(&p->reading);
    slot *claimed = claim(p);
    const double start = tc_now_ms();
    tc_replay_job *job = claimed ? &claimed->job : NULL;
    tc_error err;
    tc_status status = TIERCEL_OK;
    if (job) status = tc_drive_read(p->playlist->drive, job->place.scene, job->place.index, &job->packet, &err);
    pthread_mutex_unlock(&p->reading);
    if (!claimed) return false;

    const double read = tc_now_ms();
    if (status == TIERCEL_OK) status = tc_drive_decode(job->packet, &job->frame, &err);
    if (status == TIERCEL_OK) status = tc_frame_digest(job->frame, job->packet, &job->digests, &err);
    if (status != TIERCEL_OK) job->error = err;
    pthread_mutex_lock(&p->lock);
    claimed->loaded = true;
    p->times.read_ms += read - start;
    p->times.decode_ms += tc_now_ms() - read;
    announce(p);
    return true;
}

static void *load(void *p) {
    while (load_next(p)) continue;
    return NULL;
}

/* ---- Running */

static bool run_next(pipeline *p) {
    pthread_mutex_lock(&p->lock);
    slot *now = slot_at(p, p->ran), *next = slot_at(p, p->ran + 1);
    while (!p->failure.status && !now->loaded) pthread_cond_wait(&p->changed, &p->lock);
    const bool stopped = p->failure.status;
    const tiercel_frame *next_frame = next->loaded ? next->job.frame : NULL;
    pthread_mutex_unlock(&p->lock);
    if (stopped) return false;

    const double start = tc_now_ms();
    tc_error err = now->job.error;
    const bool is_fatal = err.status != TIERCEL_OK && err.status != TIERCEL_BAD_INPUT;
    if (is_fatal || p->pass->run(p->pass->user, &now->job, next_frame, &err) != TIERCEL_OK) return stop(p, &err), false;
    pthread_mutex_lock(&p->lock);
    now->loaded = false;
    p->ran++;
    p->times.run_ms += tc_now_ms() - start;
    announce(p);
    return true;
}

/* ---- Writing */

static bool write_next(pipeline *p) {
    pthread_mutex_lock(&p->lock);
    while (!p->failure.status && p->written == p->ran) pthread_cond_wait(&p->changed, &p->lock);
    tc_replay_job *job = p->written < p->ran ? &slot_at(p, p->written)->job : NULL;
    pthread_mutex_unlock(&p->lock);
    if (!job) return false;

    const double start = tc_now_ms();
    tc_error err;
    if (p->pass->write && p->pass->write(p->pass->user, job, &err) != TIERCEL_OK) return stop(p, &err), false;
    tc_replay_job_release(job);
    pthread_mutex_lock(&p->lock);
    p->written++;
    p->times.write_ms += tc_now_ms() - start;
    announce(p);
    return true;
}

static void *write_all(void *argument) {
    pipeline *p = argument;
    while (p->written < p->pass->end && write_next(p)) continue;
    return NULL;
}

/* ---- The whole */

static void run_all(pipeline *p) {
    pthread_t threads[1 + MAX_LOADERS];
    int started = 0, cause = 0;
    while (!cause && started <= p->times.decoders) {
        cause = pthread_create(&threads[started], NULL, started ? load : write_all, p);
        started += !cause;
    }
    if (cause) {
        tc_error err;
        tc_error_set(&err, TIERCEL_NO_MEMORY, "cannot start a thread: %s", strerror(cause));
        stop(p, &err);
    }
    while (p->ran < p->pass->end && run_next(p)) continue;
    while (started) pthread_join(threads[--started], NULL);
}

tc_status tc_pipeline_run(const tc_playlist *playlist, const tc_pass *pass, tc_stage_times *times, tc_error *err) {
    const int loaders = (int)tc_clamp(tc_usable_cores() * 3 / 4, MIN_LOADERS, MAX_LOADERS);
    pipeline p = {.playlist = playlist,
                  .pass = pass,
                  .depth = loaders + SPARE_JOBS,
                  .reading = PTHREAD_MUTEX_INITIALIZER,
                  .lock = PTHREAD_MUTEX_INITIALIZER,
                  .changed = PTHREAD_COND_INITIALIZER,
                  .claimed = pass->first,
                  .ran = pass->first,
                  .written = pass->first,
                  .times.decoders = loaders};
    const double start = tc_now_ms();
    run_all(&p);
    p.times.wall_ms = tc_now_ms() - start;
    for (int i = 0; i < p.depth; i++) tc_replay_job_release(&p.ring[i].job);
    if (times) *times = p.times;
    if (p.failure.status) *err = p.failure;
    return p.failure.status;
}
