#include "drives/outputs/mcap/clock.h"

#include "base/numbers.h"

static const int64_t untimed_step_ns = 100000000, scene_gap_ns = 1000000000, latest_ns = INT32_MAX * 1000000000LL;

static tc_status start_scene(tc_message_clock *clock, const tc_drive_moment *moment, tc_error *err) {
    bool fits = moment->has_time && moment->time_ns >= 0 && moment->time_ns <= latest_ns;
    int64_t free_ns = 0;
    for (int i = 0; i < clock->count; i++) {
        fits &= moment->time_ns < clock->spans[i].first_ns || moment->time_ns > clock->spans[i].last_ns;
        free_ns = tc_max(free_ns, clock->spans[i].last_ns + scene_gap_ns);
    }
    clock->spans = tc_arena_grow(&clock->arena, clock->spans, clock->count, &clock->capacity, sizeof *clock->spans);
    if (!clock->spans) return tc_out_of_memory(err);
    const int64_t start_ns = fits ? moment->time_ns : free_ns;
    clock->spans[clock->count++] = (tc_time_span){start_ns, start_ns};
    if (!moment->has_time || __builtin_sub_overflow(start_ns, moment->time_ns, &clock->shift_ns)) clock->shift_ns = 0;
    return TIERCEL_OK;
}

tc_status tc_message_clock_read(tc_message_clock *clock, const tc_output_frame *frame, int64_t *time_ns,
                                tc_error *err) {
    if (frame->index == 0) TC_TRY(start_scene(clock, frame->moment, err));
    tc_time_span *span = &clock->spans[clock->count - 1];
    if (!frame->moment->has_time || __builtin_add_overflow(frame->moment->time_ns, clock->shift_ns, time_ns)) {
        *time_ns = span->last_ns + (frame->index ? untimed_step_ns : 0);
    }
    *time_ns = tc_clamp(*time_ns, 0, latest_ns);
    span->last_ns = tc_max(span->last_ns, *time_ns);
    return TIERCEL_OK;
}
