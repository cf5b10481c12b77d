#include "drives/sync.h"

#include <math.h>

#include "base/numbers.h"
#include "drives/rig/direction.h"

enum { SAMPLED_INTERVALS = 255, FEWEST_FOR_A_RATE = 4 };

static int64_t time_at(tc_series series, int index) { return tc_series_at(series, index)->time_ns; }

static double seconds_to_nearest(tc_series series, int64_t time_ns) {
    return tc_seconds_between(time_ns, time_at(series, tc_series_nearest(series, time_ns)));
}

double tc_period_of(tc_series images) {
    double intervals[SAMPLED_INTERVALS];
    int count = 0;
    for (int i = 1; i < images.count; i += 1 + images.count / SAMPLED_INTERVALS) {
        intervals[count] = tc_seconds_between(time_at(images, i - 1), time_at(images, i));
        count += intervals[count] > 0;
    }
    return count ? tc_cautious_median(intervals, count) : INFINITY;
}

/* How long after the beat a camera fires, on average. */
static double phase_of(const tc_rhythm *r, tc_series images) {
    double sum = 0;
    int count = 0;
    for (int i = 0; i < r->count; i++) {
        const double lag = seconds_to_nearest(images, r->beats[i].time_ns);
        if (fabs(lag) <= r->tolerance_s) sum += lag, count++;
    }
    return count ? sum / count : 0;
}

tc_rhythm tc_rhythm_begin(const tc_drive_options *options, tc_arena *arena) {
    return (tc_rhythm){arena, (options->sync_ms ? options->sync_ms : TC_DRIVE_SYNC_MS) / 1e3};
}

tc_status tc_rhythm_add(tc_rhythm *r, int64_t time_ns, tc_error *err) {
    r->beats = tc_arena_grow(r->arena, r->beats, r->count, &r->capacity, sizeof *r->beats);
    if (!r->beats) return tc_out_of_memory(err);
    r->beats[r->count++] = (tc_stamp){time_ns};
    return TIERCEL_OK;
}

/* An image is never much over half a period from a beat, unless one is missing. */
static tc_status fill_gaps(tc_rhythm *r, tc_series front, tc_series images, tc_error *err) {
    const double own = tc_period_of(images), phase = phase_of(r, images);
    const double period = front.count < FEWEST_FOR_A_RATE ? fmin(tc_period_of(front), own) : tc_period_of(front);
    const double least = isinf(period) ? r->tolerance_s : fmax(0.75 * period, period - own / 2);
    const int known = r->count;
    for (int i = 0; i < images.count; i++) {
        const int64_t time_ns = tc_time_after(time_at(images, i), -phase);
        if (fabs(seconds_to_nearest(TC_SERIES(r->beats, known), time_ns)) < least) continue;
        if (r->count > known && tc_seconds_between(r->beats[r->count - 1].time_ns, time_ns) < least) continue;
        TC_TRY(tc_rhythm_add(r, time_ns, err));
    }
    if (r->count > known) tc_series_sort(TC_SERIES(r->beats, r->count));
    return TIERCEL_OK;
}

tc_status tc_rhythm_fill(tc_rhythm *r, const tc_mapping *mapping, const tc_series *images, tc_error *err) {
    for (int i = 0; r->count && i < mapping->count; i++) {
        if (i == mapping->front || !images[i].count || tc_direction_of(mapping->slots[i].name) & TC_NARROW) continue;
        TC_TRY(fill_gaps(r, images[mapping->front], images[i], err));
    }
    return TIERCEL_OK;
}

int tc_rhythm_match(const tc_rhythm *r, tc_series images, int64_t beat_ns) {
    const bool is_near = images.count && fabs(seconds_to_nearest(images, beat_ns)) <= r->tolerance_s;
    return is_near ? tc_series_nearest(images, beat_ns) : -1;
}

/* ---- A whole scene */

static tc_status find_beats(tc_drive *drive, const tc_indexed_scene *scene, const tc_series *images, tc_rhythm *r,
                            tc_error *err) {
    const tc_mapping *mapping = &scene->mapping;
    const tc_series front = images[mapping->front];
    for (int i = 0; i < front.count; i++) {
        if (!i || time_at(front, i) != time_at(front, i - 1)) TC_TRY(tc_rhythm_add(r, time_at(front, i), err));
    }
    if (r->count < front.count) {
        tc_drive_warn(drive, "%s: images of %s that repeat a time are left out: %d", scene->view.name,
                      mapping->slots[mapping->front].source->name, front.count - r->count);
    }
    return drive->parity ? TIERCEL_OK : tc_rhythm_fill(r, mapping, images, err);
}

/* A camera that is never in a frame with another has not failed: its clock or the tolerance is wrong. */
static void report_strays(const tc_mapping *mapping, const tc_series *images, const bool *has_company, int sync_ms,
                          tc_findings *findings) {
    const tc_series front = images[mapping->front];
    for (int i = 0; i < mapping->count; i++) {
        if (i == mapping->front || !images[i].count || !mapping->slots[i].required || has_company[i]) continue;
        const double lead = tc_seconds_between(time_at(front, 0), time_at(images[i], 0));
        const bool overlaps = fabs(seconds_to_nearest(front, time_at(images[i], 0))) < fmin(tc_period_of(front), 1);
        tc_findings_add(findings, TC_OBSTACLE,
                        "%s has no image within %d ms of another camera's, and starts %.3f s %s the front camera; %s",
                        mapping->slots[i].source->name, sync_ms, fabs(lead), lead < 0 ? "before" : "after",
                        overlaps ? "--sync-ms widens the tolerance" : "is its clock wrong?");
    }
}

tc_status tc_sync_frames(tc_drive *drive, tc_indexed_scene *scene, const tc_series *images, tc_frame_fn *add,
                         tc_findings *findings, tc_error *err) {
    const tc_mapping *mapping = &scene->mapping;
    tc_rhythm r = tc_rhythm_begin(drive->options, &drive->scratch);
    TC_TRY(find_beats(drive, scene, images, &r, err));
    bool has_company[TC_MAX_CAMERAS] = {false};
    for (const tc_stamp *beat = r.beats; beat != TC_END(r.beats, r.count); beat++) {
        int shots[TC_MAX_CAMERAS], present = 0;
        bool has_image[TC_MAX_CAMERAS];
        for (int i = 0; i < mapping->count; i++) {
            shots[i] = tc_rhythm_match(&r, images[i], beat->time_ns);
            has_image[i] = shots[i] >= 0;
            present += has_image[i];
        }
        for (int i = 0; i < mapping->count; i++) has_company[i] |= has_image[i] && present > 1;
        if (tc_scene_admits_frame(drive, scene, has_image)) TC_TRY(add(drive, scene, beat->time_ns, shots, err));
    }
    if (r.count && !drive->parity)
        report_strays(mapping, images, has_company, (int)lround(r.tolerance_s * 1e3), findings);
    return TIERCEL_OK;
}
