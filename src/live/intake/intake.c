#include "live/intake.h"

#include <math.h>
#include <stdio.h>

#include "base/numbers.h"
#include "drives/frame_facts.h"
#include "drives/ros/clock_offsets.h"

static const double same_offset_s = 0.25;

tc_status tc_intake_create(const tc_drive_options *options, bool needs_speed, tc_intake **out, tc_error *err) {
    tc_intake *in = *out = tc_alloc(1, sizeof *in);
    if (!in) return tc_out_of_memory(err);
    in->needs_speed = needs_speed;
    TC_TRY(tc_live_window_open(&in->window, options, err));
    TC_TRY(tc_live_rig_open(&in->rig, &in->window, err));
    return tc_live_rig_update(&in->rig, &in->window, err);
}

void tc_intake_free(tc_intake *in) {
    if (!in) return;
    tc_live_rig_close(&in->rig);
    tc_live_window_close(&in->window);
    tc_free(in);
}

const char *tc_intake_lack(const tc_intake *in) {
    return !in->rig.is_whole ? in->rig.lack.message : in->lack.status ? in->lack.message : NULL;
}

/* ---- Frames */

static tc_status fill(tc_intake *in, const tc_match *match, const tc_odometer_reading *reading, tc_live_frame *live,
                      tc_error *err) {
    const tc_mapping *mapping = &in->rig.scene.mapping;
    tc_exposure exposures[TC_MAX_CAMERAS] = {0};
    tc_frame_facts facts = {mapping, &live->moment, exposures, .parity = in->window.drive.parity};
    live->moment = reading->moment;
    live->restarts = in->matcher.restarts;
    live->image_count = mapping->count;
    snprintf(live->world_frame.text, sizeof live->world_frame.text, "%s",
             reading->world_frame ? reading->world_frame : "");
    for (int i = 0; i < mapping->count; i++) {
        tc_live_image *image = &live->images[i];
        snprintf(image->packed.camera, sizeof image->packed.camera, "%s", mapping->slots[i].name);
        if (match->shots[i] < 0) continue;
        const tc_topic *topic = &in->window.contents.topics[in->rig.topics[i]];
        const tc_shot *shot = &topic->shots[match->shots[i]];
        snprintf(image->packed.origin, sizeof image->packed.origin, "%s", topic->name);
        image->packed.layout.depth = topic->images->depth;
        image->type = topic->type;
        image->payload = tc_payload_hold(shot->payload);
        live->arrived_ms = fmax(live->arrived_ms, shot->payload->arrived_ms);
        facts.has_image[i] = true;
        const tc_drive_moment exposure = tc_odometer_at(reading, shot->stamp.time_ns);
        if (!facts.parity) exposures[i] = tc_exposure_within(&live->moment, &exposure);
    }
    TC_TRY(tc_frame_create(&live->frame, err));
    return tc_frame_take_facts(live->frame, &facts, err);
}

/* Until --odometry has been heard, its name may be mistaken. After that a gap in it is like any other. */
static tc_status check_motion(tc_intake *in, const tc_odometer_reading *reading, tc_error *err) {
    in->has_had_odometry |= !reading->lack.status;
    if (!in->has_had_odometry) return (*err = reading->lack).status;
    if (!in->needs_speed || reading->moment.has_speed) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT,
                   "the model needs the vehicle's speed, and no odometry, twist or /tf gives it");
}

static tc_status make_frame(tc_intake *in, const tc_match *match, const tc_odometer_reading *reading,
                            tc_live_frame **out, tc_error *err) {
    tc_indexed_scene *scene = &in->rig.scene;
    bool has_image[TC_MAX_CAMERAS] = {false};
    in->absent = 0;
    for (int i = 0; i < scene->mapping.count; i++) {
        has_image[i] = match->shots[i] >= 0;
        in->absent |= (uint32_t)(!has_image[i] && in->rig.topics[i] >= 0) << i;
    }
    TC_TRY(check_motion(in, reading, err));
    if (!tc_scene_admits_frame(&in->rig.drive, scene, has_image)) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "with parity, a frame needs an image of each camera");
    }
    tc_live_frame *live = tc_alloc(1, sizeof *live);
    const tc_status status = live ? fill(in, match, reading, live, err) : tc_out_of_memory(err);
    if (status == TIERCEL_OK) return *out = live, TIERCEL_OK;
    tc_live_frame_free(live);
    return status;
}

/* A frame that is not yet due sets `*again_ns`. One that cannot run is passed over. */
static tc_status consider(tc_intake *in, const tc_match *match, int64_t now_ns, tc_live_frame **out, int64_t *again_ns,
                          tc_error *err) {
    if (now_ns < match->due_ns) return *again_ns = match->due_ns, TIERCEL_OK;
    if (match->patience_ns != INT64_MIN) {
        tc_odometer_reading reading;
        TC_TRY(tc_odometer_read(&in->odometer, &in->window, match->time_ns, &reading, err));
        const bool awaits_pose =
            in->window.drive.options->camera_count && !reading.moment.has_motion && !in->lacks_motion;
        if (awaits_pose && now_ns < match->patience_ns) return *again_ns = match->patience_ns, TIERCEL_OK;

        in->lack.status = make_frame(in, match, &reading, out, &in->lack);
        if (in->lack.status == TIERCEL_NO_MEMORY) return tc_out_of_memory(err);
        in->odometer = reading.odometer;
        in->lacks_motion = !reading.moment.has_motion;
        snprintf(in->motion.text, sizeof in->motion.text, "%s", reading.origin ? reading.origin : "");
        in->has_had_frame = true;
        in->frame_ns = now_ns;
    }
    tc_matcher_pass(&in->matcher, &in->window, &in->rig, match);
    return TIERCEL_OK;
}

tc_status tc_intake_next(tc_intake *in, int64_t now_ns, tc_live_frame **out, int64_t *again_ns, tc_error *err) {
    *out = NULL;
    *again_ns = INT64_MAX;
    TC_TRY(tc_live_rig_update(&in->rig, &in->window, err));
    tc_status status = TIERCEL_OK;
    for (bool is_begun = in->rig.is_whole; is_begun && !status && !*out && *again_ns == INT64_MAX;) {
        const int64_t restarts = in->matcher.restarts;
        tc_match match;
        status = tc_matcher_next(&in->matcher, &in->window, &in->rig, &match, &is_begun, err);
        if (in->matcher.restarts != restarts) in->odometer = (tc_odometer){0};
        if (!status && is_begun) status = consider(in, &match, now_ns, out, again_ns, err);
        tc_arena_release(&in->window.drive.scratch);
    }
    return status;
}

/* ---- Clocks */

/* An offset must show twice running, since one second holds few images, and a bag's loop may fall into it. */
static void follow_offset(tc_live_window *window, int index, double offset_s) {
    tc_topic *topic = &window->contents.topics[index];
    tc_camera_watch *watch = &window->watches[index];
    const bool is_confirmed =
        offset_s != 0 && watch->suspected_offset_s != 0 && fabs(offset_s - watch->suspected_offset_s) < same_offset_s;
    watch->suspected_offset_s = is_confirmed ? 0 : offset_s;
    if (!is_confirmed) return;
    topic->clock_offset_s += offset_s;
    if (fabs(topic->clock_offset_s) < same_offset_s / 2) topic->clock_offset_s = 0; /* It has been set right. */
    tc_topic_release(topic, 0, topic->shot_count);
    topic->shot_count = 0;
    tc_log_write(&window->drive.options->log, TIERCEL_LOG_WARNING,
                 "the clock of %s is %.2f s %s, so its images are matched by their time of arrival", topic->name,
                 fabs(topic->clock_offset_s), topic->clock_offset_s < 0 ? "behind" : "ahead");
}

static tc_status follow_offsets(tc_live_window *window, int64_t since_ns, tc_error *err) {
    tc_bag_contents recent;
    TC_TRY(tc_live_window_excerpt(window, (tc_excerpt_span){INT64_MIN, INT64_MAX, since_ns}, &recent, err));
    tc_drive_options quiet = *window->drive.options; /* So short a record would give rise to false warnings. */
    quiet.log = (tc_log){0};
    tc_drive drive = {.options = &quiet};
    tc_ego_motion motion;
    tc_status status = tc_ego_motion_choose(&drive, &recent, &(tc_indexed_scene){.view.name = ""}, &motion, err);
    for (int i = 0; i < recent.topic_count; i++) recent.topics[i].clock_offset_s = 0;
    if (status != TIERCEL_NO_MEMORY)
        status = tc_correct_clock_offsets(&recent, motion.local.track, &drive.scratch, err);
    tc_arena_release(&drive.scratch);
    TC_TRY(status);
    for (int i = 0; i < recent.topic_count; i++) {
        if (recent.topics[i].shot_count) follow_offset(window, i, recent.topics[i].clock_offset_s);
    }
    return TIERCEL_OK;
}

tc_status tc_intake_tidy(tc_intake *in, int64_t now_ns, tc_error *err) {
    const tc_status status = in->window.drive.parity ? TIERCEL_OK : follow_offsets(&in->window, in->tidied_ns, err);
    tc_arena_release(&in->window.drive.scratch);
    in->tidied_ns = now_ns;
    TC_TRY(status);
    return tc_live_window_forget(&in->window, now_ns, err);
}
