#include "live/pipeline.h"

#include <math.h>

#include "base/cores.h"
#include "base/numbers.h"

struct tc_live_pipeline {
    tc_live_run_fn *run;
    void *user;
    bool parity;
    tc_pool *decoders;
    pthread_t threads[2];
    int thread_count;

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t changed;
    tc_live_frame *arrived, *decoded;
    double free_at_ms; /* when the model is expected to want its next frame */
    double decode_ms;  /* of the last frame */
    bool is_stopping;
    tc_error fault;
    tc_live_counts counts;
};

/* Ends a change that was made under the lock. */
static void announce(tc_live_pipeline *p) {
    pthread_cond_broadcast(&p->changed);
    pthread_mutex_unlock(&p->lock);
}

static void replace(tc_live_pipeline *p, tc_live_frame **place, tc_live_frame *frame) {
    pthread_mutex_lock(&p->lock);
    tc_live_frame *old = *place;
    *place = frame;
    p->counts.dropped += old != NULL;
    announce(p);
    tc_live_frame_free(old);
}

static void give_up(tc_live_pipeline *p, tc_live_frame *frame, const tc_error *err) {
    pthread_mutex_lock(&p->lock);
    p->counts.failed++;
    p->counts.failure = *err;
    if (err->status != TIERCEL_BAD_INPUT && !p->fault.status) p->fault = *err, p->is_stopping = true;
    announce(p);
    tc_live_frame_free(frame);
}

/* ---- Decoding */

/* To decode a frame long before the model is free would take cores from the model, for a frame that is then dropped. */
static tc_live_frame *await_arrival(tc_live_pipeline *p) {
    pthread_mutex_lock(&p->lock);
    while (!p->is_stopping && (!p->arrived || tc_now_ms() < p->free_at_ms - p->decode_ms)) {
        const double ms = p->free_at_ms - p->decode_ms;
        const struct timespec then = {(time_t)(ms / 1e3), (long)(fmod(ms, 1e3) * 1e6)};
        if (p->arrived) pthread_cond_timedwait(&p->changed, &p->lock, &then);
        if (!p->arrived && !p->is_stopping) pthread_cond_wait(&p->changed, &p->lock);
    }
    tc_live_frame *frame = p->is_stopping ? NULL : p->arrived;
    if (frame) p->arrived = NULL;
    pthread_mutex_unlock(&p->lock);
    return frame;
}

static void *decode_all(void *pipeline) {
    tc_live_pipeline *p = pipeline;
    for (tc_live_frame *frame; (frame = await_arrival(p));) {
        tc_error err;
        if (tc_live_frame_decode(frame, p->parity, p->decoders, &err) != TIERCEL_OK) {
            if (err.status == TIERCEL_UNSUPPORTED) err.status = TIERCEL_BAD_INPUT; /* No message may end the node. */
            give_up(p, frame, &err);
            continue;
        }
        pthread_mutex_lock(&p->lock);
        p->decode_ms = frame->decode_ms;
        pthread_mutex_unlock(&p->lock);
        replace(p, &p->decoded, frame);
    }
    return NULL;
}

/* ---- Running */

static tc_live_frame *await_decoded(tc_live_pipeline *p, double expected_ms) {
    pthread_mutex_lock(&p->lock);
    if (!p->decoded) p->free_at_ms = 0, pthread_cond_broadcast(&p->changed);
    while (!p->is_stopping && !p->decoded) pthread_cond_wait(&p->changed, &p->lock);
    tc_live_frame *frame = p->is_stopping ? NULL : p->decoded;
    if (frame) p->decoded = NULL;
    p->free_at_ms = tc_now_ms() + expected_ms;
    pthread_mutex_unlock(&p->lock);
    return frame;
}

static void count_result(tc_live_pipeline *p, const tc_live_frame *frame, double model_ms, int unsent) {
    const double now_ms = tc_now_ms();
    pthread_mutex_lock(&p->lock);
    tc_live_counts *c = &p->counts;
    c->results++;
    c->latency_ms += now_ms - frame->arrived_ms;
    c->decode_ms += frame->decode_ms;
    c->model_ms += model_ms;
    c->longest_ms = fmax(c->longest_ms, now_ms - frame->arrived_ms);
    c->result_ms = now_ms;
    c->unsent += unsent;
    c->time_ns = frame->moment.time_ns;
    pthread_mutex_unlock(&p->lock);
}

static void *run_all(void *pipeline) {
    tc_live_pipeline *p = pipeline;
    double model_ms = 0;
    for (tc_live_frame *frame; (frame = await_decoded(p, model_ms));) {
        tc_error err;
        int unsent = 0;
        if (p->run(p->user, frame, &model_ms, &unsent, &err) != TIERCEL_OK) {
            give_up(p, frame, &err);
            continue;
        }
        count_result(p, frame, model_ms, unsent);
        tc_live_frame_free(frame);
    }
    return NULL;
}

/* ---- The whole */

tc_status tc_live_pipeline_start(tc_live_run_fn *run, void *user, int cameras, bool parity, tc_live_pipeline **out,
                                 tc_error *err) {
    tc_live_pipeline *p = *out = tc_alloc(1, sizeof *p);
    if (!p) return tc_out_of_memory(err);
    *p = (tc_live_pipeline){run, user, parity, .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&p->changed, &steady);
    pthread_condattr_destroy(&steady);
    TC_TRY(tc_pool_create((int)tc_clamp(cameras, 1, tc_usable_cores()), &p->decoders, err));
    for (; p->thread_count < TC_COUNT(p->threads); p->thread_count++) {
        const int cause = pthread_create(&p->threads[p->thread_count], NULL, p->thread_count ? run_all : decode_all, p);
        if (cause) return tc_fail(err, TIERCEL_NO_MEMORY, "cannot start a thread: %s", strerror(cause));
    }
    return TIERCEL_OK;
}

void tc_live_pipeline_stop(tc_live_pipeline *p, tc_live_counts *counts) {
    if (!p) return;
    pthread_mutex_lock(&p->lock);
    p->is_stopping = true;
    announce(p);
    while (p->thread_count) pthread_join(p->threads[--p->thread_count], NULL);
    replace(p, &p->arrived, NULL);
    replace(p, &p->decoded, NULL);
    *counts = p->counts;
    tc_pool_free(p->decoders);
    pthread_cond_destroy(&p->changed);
    tc_free(p);
}

void tc_live_pipeline_offer(tc_live_pipeline *p, tc_live_frame *frame) { replace(p, &p->arrived, frame); }

tc_status tc_live_pipeline_check(tc_live_pipeline *p, tc_error *err) {
    pthread_mutex_lock(&p->lock);
    const tc_status status = p->fault.status;
    if (status) *err = p->fault;
    pthread_mutex_unlock(&p->lock);
    return status;
}

tc_live_counts tc_live_pipeline_read(tc_live_pipeline *p) {
    pthread_mutex_lock(&p->lock);
    const tc_live_counts counts = p->counts;
    p->counts.longest_ms = 0;
    pthread_mutex_unlock(&p->lock);
    return counts;
}
