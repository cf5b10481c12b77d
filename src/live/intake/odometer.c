#include "live/intake/odometer.h"

#include "base/numbers.h"
#include "drives/frame_facts.h"

static const double margin_s = TC_TRACK_GAP_S + 0.2; /* enough to interpolate, and to tell a jump */
static const double longest_step_s = 5;              /* No model keeps its history for longer. */

tc_drive_moment tc_odometer_at(const tc_odometer_reading *reading, int64_t time_ns) {
    tc_drive_moment moment = tc_ego_motion_at(&reading->motion, time_ns);
    if (!moment.has_motion || !reading->odometer.corrects) return moment;
    const tc_pose joined = tc_pose_compose(&reading->odometer.correction, &moment.motion);
    tc_moment_set_motion(&moment, &joined);
    return moment;
}

/* While the anchor is found where it was, nothing is corrected, and the poses are a replay's to the last bit. */
static void join_on(tc_odometer *o, const tc_ego_motion *motion) {
    const tc_drive_moment found = tc_ego_motion_at(motion, o->anchor_ns);
    if (motion->parity || !found.has_motion || tc_pose_equal(&found.motion, &o->anchor)) return;
    const tc_pose given = o->corrects ? tc_pose_compose(&o->correction, &o->anchor) : o->anchor;
    const tc_pose inverse = tc_pose_between(&found.motion, &tc_pose_identity);
    o->correction = tc_pose_compose(&given, &inverse);
    o->corrects = true;
}

/* A frame may be ahead of the poses. To anchor it there would add the error of each extrapolation to the motion. */
static void drop_anchor(tc_odometer *o, const tc_ego_motion *motion, int64_t time_ns) {
    const tc_track *tracks[] = {&motion->chain.reckoned, motion->local.track};
    for (int i = 0; i < TC_COUNT(tracks); i++) {
        if (!tracks[i] || !tracks[i]->count) continue;
        const int64_t last_ns = tracks[i]->samples[tracks[i]->count - 1].stamp.time_ns;
        if (tc_seconds_between(last_ns, time_ns) <= TC_TRACK_REACH_S) time_ns = tc_min(time_ns, last_ns);
    }
    const tc_drive_moment found = tc_ego_motion_at(motion, time_ns);
    o->anchor_ns = found.has_motion ? time_ns : o->last.time_ns;
    o->anchor = (found.has_motion ? found : tc_ego_motion_at(motion, o->anchor_ns)).motion;
}

static void derive_speed(tc_odometer_reading *r) {
    const tc_drive_moment *last = &r->odometer.last;
    const tc_drive_moment before = last->has_motion ? *last : tc_odometer_at(r, tc_time_after(r->moment.time_ns, -0.1));
    r->moment.has_speed = before.has_motion;
    if (before.has_motion) r->moment.speed = tc_speed_between(&before, &r->moment);
}

tc_status tc_odometer_read(const tc_odometer *odometer, tc_live_window *window, int64_t time_ns, tc_odometer_reading *r,
                           tc_error *err) {
    const double step_s = tc_seconds_between(odometer->last.time_ns, time_ns);
    const bool goes_on = odometer->last.has_motion && step_s > 0 && step_s < longest_step_s;
    *r = (tc_odometer_reading){0};
    if (goes_on) r->odometer = *odometer;
    const tc_excerpt_span span = {tc_time_after(goes_on ? odometer->last.time_ns : time_ns, -margin_s),
                                  tc_time_after(time_ns, margin_s), INT64_MIN};
    TC_TRY(tc_live_window_excerpt(window, span, &r->excerpt, err));

    tc_indexed_scene scene = {.view.name = "live"};
    const tc_status status = tc_ego_motion_choose(&window->drive, &r->excerpt, &scene, &r->motion, &r->lack);
    if (status == TIERCEL_NO_MEMORY) return tc_out_of_memory(err);
    if (goes_on) join_on(&r->odometer, &r->motion);
    r->moment = tc_odometer_at(r, time_ns);
    const tc_pose_source *world = &r->motion.world;
    if (r->moment.has_pose)
        r->world_frame = world->link ? tc_transforms_root(r->motion.transforms, r->motion.ego) : world->frame;
    if (!r->moment.has_motion) return TIERCEL_OK;

    if (!r->moment.has_speed) derive_speed(r);
    r->origin = scene.motion_origin ? scene.motion_origin : scene.pose_origin;
    r->odometer.last = r->moment;
    drop_anchor(&r->odometer, &r->motion, time_ns);
    return TIERCEL_OK;
}
