#include "drives/frame_facts.h"

#include <math.h>
#include <string.h>

#include "drives/series.h"

tc_exposure tc_exposure_within(const tc_drive_moment *frame, const tc_drive_moment *exposure) {
    const bool has_pose = exposure->has_motion && frame->has_motion;
    const bool has_moved = has_pose && !tc_pose_equal(&exposure->motion, &frame->motion);
    if (exposure->time_ns == frame->time_ns && !has_moved) return (tc_exposure){0};
    return (tc_exposure){true, has_pose, (double)exposure->time_ns / 1e9, exposure->motion};
}

double tc_speed_between(const tc_drive_moment *before, const tc_drive_moment *after) {
    const double *from = before->motion.translation, *to = after->motion.translation;
    const double seconds = tc_seconds_between(before->time_ns, after->time_ns);
    return hypot(to[0] - from[0], to[1] - from[1]) / fmax(seconds, 1e-3);
}

/* A reader may have left this frame's own calibration and exposure in it, under the source's name. */
static tc_camera recall_camera(const tiercel_frame *frame, const tc_source *source, const tc_exposure *exposure) {
    const tc_camera *own = tc_frame_find(frame, source->name);
    tc_camera camera = {.calibration =
                            tc_calibration_overlay(own ? &own->calibration : &source->recorded, &source->given)};
    if (own) camera.exposure = own->exposure;
    if (exposure) camera.exposure = *exposure;
    return camera;
}

static tc_status add_camera(tiercel_frame *frame, const char *name, const tc_camera *camera, bool is_absent,
                            tc_error *err) {
    const tc_exposure *e = &camera->exposure;
    TC_TRY(tc_frame_calibrate(frame, name, &camera->calibration, err));
    if (is_absent) return tc_frame_set_absent(frame, name, err);
    return tc_frame_set_exposure(frame, name, e->has_timestamp ? &e->timestamp_s : NULL, e->has_pose ? &e->pose : NULL,
                                 err);
}

static tc_status name_cameras(const tc_frame_facts *facts, tiercel_frame *frame, tc_error *err) {
    const tc_mapping *mapping = facts->mapping;
    tc_camera cameras[TC_MAX_CAMERAS] = {0};
    bool has_any = false;
    for (int i = 0; i < mapping->count; i++) {
        const tc_slot *slot = &mapping->slots[i];
        has_any |= facts->has_image[i];
        if (!slot->source) continue;
        if (!facts->has_image[i] && slot->required && facts->parity) {
            return tc_fail(err, TIERCEL_BAD_INPUT, "there is no image of %s", slot->source->name);
        }
        cameras[i] = recall_camera(frame, slot->source, facts->exposures ? &facts->exposures[i] : NULL);
    }
    if (!has_any) return tc_fail(err, TIERCEL_BAD_INPUT, "there is no image of any camera");
    memset(frame->cameras, 0, sizeof frame->cameras);
    frame->camera_count = 0;
    for (int i = 0; i < mapping->count; i++) {
        const tc_slot *slot = &mapping->slots[i];
        const bool is_absent = !facts->has_image[i];
        if (is_absent && (facts->parity || !(slot->source || slot->required))) continue;
        TC_TRY(add_camera(frame, slot->name, &cameras[i], is_absent, err));
    }
    return TIERCEL_OK;
}

tc_status tc_frame_take_facts(tiercel_frame *frame, const tc_frame_facts *facts, tc_error *err) {
    const tc_drive_moment *moment = facts->moment;
    const double seconds = (double)moment->time_ns / 1e9;
    TC_TRY(name_cameras(facts, frame, err));
    TC_TRY(tc_frame_set_stream(frame, "drive", facts->starts_scene, moment->has_time ? &seconds : NULL,
                               moment->has_motion ? &moment->motion : NULL, err));
    frame->stream.yaw = moment->yaw;
    return moment->has_speed ? tc_frame_set_ego_speed(frame, moment->speed, err) : TIERCEL_OK;
}
