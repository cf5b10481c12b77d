#include "base/clock.h"
#include "engine/internal.h"

#define APPEND(timeline, list, item)                                                                                   \
    do {                                                                                                               \
        void *room = tc_arena_grow(&(timeline)->arena, (list).at, (list).count, &(list).capacity, sizeof(item));       \
        if (room) (list).at = room, (list).at[(list).count++] = (item);                                                \
        (timeline)->out_of_memory |= !room;                                                                            \
    } while (0)

static void close_interval(tc_timeline *timeline) {
    timeline->open.ms = tc_now_ms() - timeline->open.start_ms;
    if (timeline->open.phase) APPEND(timeline, timeline->intervals, timeline->open);
    timeline->open.phase = TC_NO_PHASE;
}

static void open_interval(tc_timeline *timeline, tc_interval interval) {
    timeline->open = interval;
    timeline->open.start_ms = tc_now_ms();
}

void tc_timeline_add_run(tc_timeline *timeline, tc_program_run run) { APPEND(timeline, timeline->runs, run); }

void tc_timeline_begin(tc_timeline *timeline) {
    /* Taking its first memory may cost a page fault, which must not fall between two intervals. */
    APPEND(timeline, timeline->intervals, timeline->open);
    timeline->intervals.count = 0;
}

void tc_engine_end_profile(tc_engine *engine) {
    tc_engine_host_phase(engine, TC_NO_PHASE);
    engine->timeline = NULL;
}

bool tc_engine_is_profiled(const tc_engine *engine) { return engine->timeline; }

void tc_engine_host_phase(tc_engine *engine, tc_phase phase) {
    if (!engine->timeline) return;
    close_interval(engine->timeline);
    open_interval(engine->timeline, (tc_interval){phase});
}

static tc_status wait_for_device(tc_engine *engine, tc_error *err) {
    return engine->queue ? engine->queue->wait(engine->device, err) : TIERCEL_OK;
}

tc_status tc_device_work_begin(tc_engine *engine, tc_interval interval, tc_error *err) {
    tc_timeline *timeline = engine->timeline;
    if (!timeline) return TIERCEL_OK;
    timeline->interrupted = timeline->open.phase;
    close_interval(timeline);
    /* Work that was queued behind the engine's back then shows as nobody's time, and not as this interval's. */
    TC_TRY(wait_for_device(engine, err));
    open_interval(timeline, interval);
    return TIERCEL_OK;
}

tc_status tc_device_work_end(tc_engine *engine, tc_error *err) {
    if (!engine->timeline) return TIERCEL_OK;
    TC_TRY(wait_for_device(engine, err));
    tc_engine_host_phase(engine, engine->timeline->interrupted);
    return TIERCEL_OK;
}

tc_status tc_engine_copy(tc_engine *engine, tc_phase phase, const char *what, void *to, const void *from, size_t bytes,
                         tc_error *err) {
    TC_TRY(tc_device_work_begin(engine, (tc_interval){phase, what, bytes}, err));
    TC_TRY(engine->device->ops->copy(engine->device, to, from, bytes, err));
    return tc_device_work_end(engine, err);
}

tc_status tc_engine_sample_image(tc_engine *engine, const tc_image_sampling *sampling, tc_error *err) {
    TC_TRY(tc_device_work_begin(engine, (tc_interval){TC_PHASE_SAMPLE, .launches = 1}, err));
    TC_TRY(engine->queue->sample_image(engine->device, sampling, err));
    return tc_device_work_end(engine, err);
}
