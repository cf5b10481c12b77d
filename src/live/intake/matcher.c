#include "live/intake/matcher.h"

#include <math.h>

#include "base/numbers.h"
#include "drives/sync.h"

static const double jitter = 0.05;       /* of a camera's period */
static const double overdue = 1.5;       /* periods without an image */
static const double longest_lag_s = 0.5; /* of a camera behind the others; more is taken for its clock's offset */
static const double far_behind_s = 2, silent_s = 1;

typedef struct {
    tc_topic *topic; /* NULL if the slot has no source */
    tc_camera_watch *watch;
    tc_series images;
} camera;

static camera camera_in(tc_live_window *window, const tc_live_rig *rig, int slot) {
    if (rig->topics[slot] < 0) return (camera){0};
    tc_topic *topic = &window->contents.topics[rig->topics[slot]];
    return (camera){topic, &window->watches[rig->topics[slot]], tc_topic_images(topic)};
}

static int64_t newest(tc_series images) { return tc_series_at(images, images.count - 1)->time_ns; }

/* ---- A clock that runs back */

static bool is_behind(camera c, int64_t last_ns) {
    if (!c.images.count) return false;
    c.watch->has_gone_back &= newest(c.images) <= last_ns;
    return c.watch->has_gone_back || tc_seconds_between(newest(c.images), last_ns) > far_behind_s;
}

/* Most of the cameras that are being heard must agree. One camera's own step is a matter of its clock's offset. */
static void notice_restart(tc_matcher *m, tc_live_window *window, const tc_live_rig *rig) {
    const int count = rig->scene.mapping.count;
    const int64_t last_ns = m->count ? m->beats[m->count - 1] : INT64_MIN;
    int64_t latest_ns = INT64_MIN;
    for (int i = 0; i < count; i++) {
        if (rig->topics[i] >= 0) latest_ns = tc_max(latest_ns, camera_in(window, rig, i).watch->heard_ns);
    }
    int votes = 0;
    bool is_of_new_clock[TC_MAX_CAMERAS] = {false};
    for (int i = 0; i < count; i++) {
        const camera c = camera_in(window, rig, i);
        if (!c.topic || tc_seconds_between(c.watch->heard_ns, latest_ns) > silent_s) continue;
        is_of_new_clock[i] = is_behind(c, last_ns);
        votes += is_of_new_clock[i] ? 1 : -1;
    }
    if (votes <= 0) return;
    *m = (tc_matcher){.restarts = m->restarts + 1};
    for (int i = 0; i < count; i++) {
        const camera c = camera_in(window, rig, i);
        if (c.topic) c.watch->has_gone_back = false;
        if (!c.topic || is_of_new_clock[i]) continue;
        tc_topic_release(c.topic, 0, c.topic->shot_count);
        c.topic->shot_count = 0;
    }
}

/* ---- The next beat */

/* The frames so far stand in for the front camera's past. So the others keep its beat for as long as it is dead. */
static tc_status find_beats(const tc_matcher *m, const tc_live_rig *rig, const tc_series *images, tc_rhythm *r,
                            tc_error *err) {
    const tc_mapping *mapping = &rig->scene.mapping;
    int lead = mapping->front;
    for (int i = 0; !m->count && !rig->drive.parity && !images[lead].count && i < mapping->count; i++) lead = i;
    for (int i = 0; i < m->count; i++) TC_TRY(tc_rhythm_add(r, m->beats[i], err));

    /* An image that came too late for its frame makes no frame of its own. */
    const double least_s = m->lacked_front ? fmin(tc_period_of(images[lead]) / 2, r->tolerance_s) : 0;
    for (int i = 0; i < images[lead].count; i++) {
        const int64_t time_ns = tc_series_at(images[lead], i)->time_ns;
        if (!m->count || tc_seconds_between(m->beats[m->count - 1], time_ns) > least_s)
            TC_TRY(tc_rhythm_add(r, time_ns, err));
    }
    return rig->drive.parity ? TIERCEL_OK : tc_rhythm_fill(r, mapping, images, err);
}

/* ---- Waiting */

/* A camera that has only just begun is taken to have the rate of the one that is known best. */
static tc_series pace_of(tc_live_window *window, const tc_live_rig *rig, tc_series images) {
    const bool is_known = images.count > 1;
    for (int i = 0; !is_known && i < rig->scene.mapping.count; i++) {
        if (camera_in(window, rig, i).images.count > images.count) images = camera_in(window, rig, i).images;
    }
    return images;
}

/* Whether the camera's next image cannot be the one for this beat. */
static bool is_settled(tc_series images, double period, int64_t beat_ns, double tolerance_s) {
    if (!images.count) return false;
    const double since = tc_seconds_between(newest(images), beat_ns);
    if (since <= 0 || isinf(period)) return since <= tolerance_s;
    return period - since > fmin(since, tolerance_s) + jitter * period;
}

/* This goes by the times of arrival, since a bag may be played at any rate. */
static int64_t overdue_at(camera c, tc_series pace) {
    tc_stamp arrivals[TC_KEPT_SHOTS];
    for (int i = 0; i < pace.count; i++) arrivals[i] = (tc_stamp){tc_series_at(pace, i)->recorded_ns};
    const double period = tc_period_of(TC_SERIES(arrivals, pace.count));
    return tc_time_after(c.watch->heard_ns, isinf(period) ? 0 : overdue * period);
}

/* A camera is awaited for as long as it keeps sending, unless it lags far behind most of the others. So a frame that
 * only one wild stamp has begun never falls due. */
static void judge(tc_live_window *window, const tc_live_rig *rig, const tc_rhythm *r, tc_match *match) {
    int64_t begun_ns = INT64_MAX, due_ns = INT64_MIN;
    int votes = 0;
    for (int i = 0; i < rig->scene.mapping.count; i++) {
        const camera c = camera_in(window, rig, i);
        const int shot = c.topic ? tc_rhythm_match(r, c.images, match->time_ns) : -1;
        match->shots[i] = shot >= 0 && c.topic->shots[shot].payload ? shot : -1;
        if (match->shots[i] >= 0) begun_ns = tc_min(begun_ns, c.topic->shots[shot].stamp.recorded_ns);
        if (!c.topic || c.watch->is_given_up) continue;
        const tc_series pace = pace_of(window, rig, c.images);
        match->is_awaited[i] = !is_settled(c.images, tc_period_of(pace), match->time_ns, r->tolerance_s);
        if (match->is_awaited[i]) due_ns = tc_max(due_ns, overdue_at(c, pace));
        votes += match->is_awaited[i] ? -1 : 1;
    }
    if (begun_ns == INT64_MAX) { /* Its images are gone. */
        memset(match->is_awaited, 0, sizeof match->is_awaited);
        match->due_ns = match->patience_ns = INT64_MIN;
        return;
    }
    match->patience_ns = tc_time_after(begun_ns, 2 * r->tolerance_s);
    if (due_ns != INT64_MIN && votes > 0) due_ns = tc_min(due_ns, tc_time_after(begun_ns, longest_lag_s));
    match->due_ns = due_ns == INT64_MIN ? due_ns : tc_max(due_ns, match->patience_ns);
}

/* A topic that has sent nothing yet may be an optional camera, or a better one. */
static bool has_unheard_topic(const tc_bag_contents *contents) {
    for (int i = 0; i < contents->topic_count; i++) {
        if (contents->topics[i].images && !contents->topics[i].image_count) return true;
    }
    return false;
}

tc_status tc_matcher_next(tc_matcher *m, tc_live_window *window, const tc_live_rig *rig, tc_match *match,
                          bool *is_begun, tc_error *err) {
    notice_restart(m, window, rig);
    tc_series images[TC_MAX_CAMERAS] = {0};
    for (int i = 0; i < rig->scene.mapping.count; i++) images[i] = camera_in(window, rig, i).images;
    tc_rhythm r = tc_rhythm_begin(window->drive.options, &window->drive.scratch);
    TC_TRY(find_beats(m, rig, images, &r, err));
    int next = 0;
    while (m->count && next < r.count && r.beats[next].time_ns <= m->beats[m->count - 1]) next++;
    *is_begun = next < r.count;
    if (!*is_begun) return TIERCEL_OK;
    *match = (tc_match){r.beats[next].time_ns};
    judge(window, rig, &r, match);
    if (!m->count && !m->restarts && has_unheard_topic(&window->contents)) {
        match->due_ns = tc_max(match->due_ns, match->patience_ns);
    }
    return TIERCEL_OK;
}

void tc_matcher_pass(tc_matcher *m, tc_live_window *window, const tc_live_rig *rig, const tc_match *match) {
    if (m->count == TC_COUNT(m->beats)) memmove(m->beats, m->beats + 1, --m->count * sizeof *m->beats);
    m->beats[m->count++] = match->time_ns;
    const tc_series front = camera_in(window, rig, rig->scene.mapping.front).images;
    m->lacked_front =
        !front.count || tc_series_at(front, tc_series_nearest(front, match->time_ns))->time_ns != match->time_ns;

    const int64_t useless_ns = tc_time_after(match->time_ns, -tc_rhythm_begin(window->drive.options, NULL).tolerance_s);
    for (int i = 0; i < rig->scene.mapping.count; i++) {
        const camera c = camera_in(window, rig, i);
        if (!c.topic) continue;
        int end = (int)tc_max(match->shots[i], 0);
        while (end < c.images.count && tc_series_at(c.images, end)->time_ns < useless_ns) end++;
        tc_topic_release(c.topic, 0, end);
        c.watch->is_given_up |= match->is_awaited[i];
    }
}
