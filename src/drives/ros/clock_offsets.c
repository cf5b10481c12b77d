#include "drives/ros/clock_offsets.h"

#include <math.h>

#include "base/numbers.h"

enum { SAMPLED = 101 };

/* How much longer than the others a message may take to reach the recorder: an image, and a pose. */
static const double camera_latency_s = 0.5, pose_latency_s = 2;
/* No latency makes a stamp later than the time of recording, so less tells of a clock that is ahead. */
static const double least_lead_s = 0.1;
/* A clock that is set while recording is this far off for a part of the drive. */
static const double least_step_s = 5;

typedef struct {
    bool is_known;
    double low, median, high; /* the first and the last leave out a tenth each */
} offset;

static double latency_of(const tc_stamp *stamp) { return tc_seconds_between(stamp->time_ns, stamp->recorded_ns); }

/* A ruler is a series with its two clocks swapped, so that it is searched by the time of recording. */
static tc_status make_ruler(tc_series series, tc_arena *arena, tc_series *ruler, tc_error *err) {
    tc_stamp *marks = TC_NEW(arena, tc_stamp, series.count);
    if (!marks) return tc_out_of_memory(err);
    for (int i = 0; i < series.count; i++) {
        marks[i] = (tc_stamp){tc_series_at(series, i)->recorded_ns, tc_series_at(series, i)->time_ns};
    }
    tc_series_sort(*ruler = TC_SERIES(marks, series.count));
    return TIERCEL_OK;
}

/* Only a mark that was recorded at about the same time counts, since a simulator's clock runs at its own pace. */
static bool read_ruler(tc_series ruler, const tc_stamp *stamp, double *ahead_s) {
    const tc_stamp *mark = tc_series_at(ruler, tc_series_nearest(ruler, stamp->recorded_ns));
    *ahead_s = -latency_of(mark) - latency_of(stamp);
    return fabs(tc_seconds_between(mark->time_ns, stamp->recorded_ns)) <= camera_latency_s;
}

/* A converter that writes faster than real time, or gives all messages one time, leaves no evidence. */
static bool was_recorded_live(tc_series series) {
    const tc_stamp *first = tc_series_at(series, 0), *last = tc_series_at(series, series.count - 1);
    return tc_seconds_between(first->recorded_ns, last->recorded_ns) >=
           0.5 * tc_seconds_between(first->time_ns, last->time_ns);
}

static offset measure(tc_series ruler, tc_series images) {
    double ahead[SAMPLED];
    int count = 0;
    for (int i = 0; i < images.count; i += 1 + images.count / SAMPLED) {
        count += read_ruler(ruler, tc_series_at(images, i), &ahead[count]);
    }
    if (!count) return (offset){0};
    const double median = tc_cautious_median(ahead, count);
    return (offset){true, ahead[count / 10], median, ahead[count - 1 - count / 10]};
}

/* Without poses, the reference is the camera whose clock is nearest to the recorder's. */
static tc_series choose_reference(const tc_bag_contents *contents, const tc_track *poses) {
    if (poses) return tc_track_series(poses);
    tc_series best = {0};
    double least = INFINITY;
    for (int i = 0; i < contents->topic_count; i++) {
        const tc_series images = tc_topic_images(&contents->topics[i]);
        if (!images.count) continue;
        const double latency =
            fmax(fabs(latency_of(tc_series_at(images, 0))), fabs(latency_of(tc_series_at(images, images.count - 1))));
        if (latency < least) least = latency, best = images;
    }
    return best;
}

/* What the sound cameras read on the ruler, which is their latency against the reference's. */
static double usual_reading(const tc_bag_contents *contents, tc_series ruler, double tolerance_s) {
    double readings[TC_MAX_SOURCES];
    int count = 0;
    for (int i = 0; i < contents->topic_count && count < TC_MAX_SOURCES; i++) {
        const offset o = measure(ruler, tc_topic_images(&contents->topics[i]));
        if (o.is_known && fabs(o.median) <= tolerance_s) readings[count++] = o.median;
    }
    return count ? tc_cautious_median(readings, count) : 0;
}

/* A steady offset keeps the stamps' precision. Otherwise each image has only its own time of recording. */
static void correct(tc_topic *topic, tc_series ruler, offset o, double usual) {
    const bool is_steady = o.high - o.low < camera_latency_s / 2;
    for (tc_shot *shot = topic->shots; shot != TC_END(topic->shots, topic->shot_count); shot++) {
        double ahead = o.median;
        if (!is_steady) read_ruler(ruler, &shot->stamp, &ahead);
        shot->stamp.time_ns = tc_time_after(shot->stamp.time_ns, usual - ahead);
    }
    tc_series_sort(tc_topic_images(topic));
    topic->clock_offset_s += (is_steady ? o.median : fabs(o.low) > fabs(o.high) ? o.low : o.high) - usual;
}

tc_status tc_correct_clock_offsets(tc_bag_contents *contents, const tc_track *poses, tc_arena *arena, tc_error *err) {
    const tc_series reference = choose_reference(contents, poses);
    if (!reference.count || !was_recorded_live(reference)) return TIERCEL_OK;
    tc_series ruler;
    TC_TRY(make_ruler(reference, arena, &ruler, err));
    const double usual = usual_reading(contents, ruler, poses ? pose_latency_s : camera_latency_s);
    const bool recorder_agrees = latency_of(tc_series_at(reference, 0)) > -least_lead_s / 2;
    for (tc_topic *topic = contents->topics; topic != TC_END(contents->topics, contents->topic_count); topic++) {
        const offset o = measure(ruler, tc_topic_images(topic));
        if (!o.is_known) continue;
        const bool is_early = recorder_agrees && latency_of(&topic->shots[topic->shot_count / 2].stamp) < -least_lead_s;
        if (fabs(o.median - usual) > (is_early ? least_lead_s : camera_latency_s) ||
            fmax(usual - o.low, o.high - usual) > least_step_s) {
            correct(topic, ruler, o, usual);
        }
    }
    return TIERCEL_OK;
}
