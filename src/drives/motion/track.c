#include "drives/motion/track.h"

#include <math.h>

static double dot(const double a[4], const double b[4]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3];
}

bool tc_pose_sample_is_valid(const tc_pose_sample *sample) {
    const double *t = sample->translation;
    return fabs(dot(sample->wxyz, sample->wxyz) - 1) < 0.02 && fabs(t[0]) + fabs(t[1]) + fabs(t[2]) < 1e8 &&
           fabs(sample->speed) + fabsf(sample->lateral_speed) + fabsf(sample->yaw_rate) < 1e8;
}

/* The quaternion is normalised, as tf does it. */
tc_pose tc_pose_of_sample(const tc_pose_sample *sample) {
    const double *q = sample->wxyz, length = sqrt(dot(q, q));
    return tc_pose_of_quaternion(sample->translation,
                                 (double[]){q[0] / length, q[1] / length, q[2] / length, q[3] / length});
}

tc_status tc_track_add(tc_track *track, const tc_pose_sample *sample, tc_arena *arena, tc_error *err) {
    tc_pose_sample *samples = tc_arena_grow(arena, track->samples, track->count, &track->capacity, sizeof *sample);
    if (!samples) return tc_out_of_memory(err);
    track->samples = samples;
    samples[track->count++] = *sample;
    return TIERCEL_OK;
}

bool tc_track_travels(const tc_track *track, double metres) {
    for (int i = 1; i < track->count; i++) {
        const double *first = track->samples[0].translation, *now = track->samples[i].translation;
        if (hypot(now[0] - first[0], now[1] - first[1]) > metres) return true;
    }
    return false;
}

double tc_track_path_by_twist(const tc_track *track) {
    double path = 0;
    for (int i = 1; i < track->count; i++) {
        const tc_pose_sample *now = &track->samples[i];
        path += fabs(now->speed) * tc_seconds_between(now[-1].stamp.time_ns, now->stamp.time_ns);
    }
    return path;
}

/* The rotation turns at a steady rate, the short way round. */
static tc_pose_sample blend(const tc_pose_sample *a, const tc_pose_sample *b, double part) {
    const double cosine = dot(a->wxyz, b->wxyz) / sqrt(dot(a->wxyz, a->wxyz) * dot(b->wxyz, b->wxyz));
    const double angle = acos(fmin(fabs(cosine), 1));
    const double from = angle < 1e-6 ? 1 - part : sin((1 - part) * angle) / sin(angle);
    const double to = copysign(1, cosine) * (angle < 1e-6 ? part : sin(part * angle) / sin(angle));
    tc_pose_sample mixed = {.speed = a->speed + (b->speed - a->speed) * fmin(fmax(part, 0), 1)};
    for (int i = 0; i < 3; i++)
        mixed.translation[i] = a->translation[i] + (b->translation[i] - a->translation[i]) * part;
    for (int i = 0; i < 4; i++) mixed.wxyz[i] = from * a->wxyz[i] + to * b->wxyz[i];
    return mixed;
}

static double ns_between(int64_t from, int64_t to) { return (double)((long double)to - from); }

bool tc_track_at(const tc_track *track, int64_t time_ns, tc_pose_sample *sample) {
    int low = 0, high = track->count - 1;
    while (high - low > 1) {
        const int middle = low + (high - low) / 2;
        *(track->samples[middle].stamp.time_ns <= time_ns ? &low : &high) = middle;
    }
    const tc_pose_sample *a = &track->samples[low], *b = &track->samples[high];
    const double since = ns_between(a->stamp.time_ns, time_ns), until = ns_between(time_ns, b->stamp.time_ns),
                 gap = since + until;
    const double nearest = fmin(fabs(since), fabs(until));
    const bool is_close = nearest <= TC_TRACK_REACH_S * 1e9, is_between = since > 0 && until > 0;
    /* Two samples that are all but simultaneous tell nothing of the motion beyond them. */
    if (nearest > 0 && gap <= TC_TRACK_GAP_S * 1e9 && (is_between || (is_close && nearest <= 10 * gap))) {
        *sample = blend(a, b, since / gap);
        return true;
    }
    *sample = fabs(since) <= fabs(until) ? *a : *b;
    return is_close;
}
