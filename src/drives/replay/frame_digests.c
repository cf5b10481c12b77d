/* These are stored, so what goes into them must not change while TC_REPLAY_FORMAT stays. */
#include "drives/replay/frame_digests.h"

#include "base/numbers.h"

#define ADD_NUMBERS(d, ...) tc_digester_add_numbers(d, (double[]){__VA_ARGS__}, TC_COUNT(((double[]){__VA_ARGS__})))

static void add_pose(tc_digester *d, const tc_pose *pose) {
    for (int row = 0; row < 3; row++) tc_digester_add_numbers(d, pose->rotation[row], 3);
    tc_digester_add_numbers(d, pose->translation, 3);
}

/* A recorded file is smaller than its pixels, and the same whichever library decodes it. */
static tc_status digest_images(const tiercel_frame *frame, const tc_drive_packet *packet, tc_content_digest *out,
                               tc_error *err) {
    tc_digester d = tc_digester_begin();
    for (const tc_camera *camera = frame->cameras; camera < frame->cameras + frame->camera_count; camera++) {
        const tiercel_camera *view = &camera->view;
        if (!view->pixels) continue;
        size_t size;
        const uint8_t *file = tc_drive_packet_file(packet, camera->name, &size);
        tc_digester_add_text(&d, camera->name);
        ADD_NUMBERS(&d, view->width, view->height);
        if (file) tc_digester_add(&d, file, size);
        for (int row = 0; !file && row < view->height; row++)
            tc_digester_add(&d, view->pixels + row * view->row_stride, 3 * (size_t)view->width);
    }
    return tc_digester_end(&d, out, err);
}

static tc_status digest_calibration(const tiercel_frame *frame, tc_content_digest *out, tc_error *err) {
    tc_digester d = tc_digester_begin();
    for (const tc_camera *camera = frame->cameras; camera < frame->cameras + frame->camera_count; camera++) {
        const tiercel_camera *view = &camera->view;
        if (!view->calibrated) continue;
        tc_digester_add_text(&d, camera->name);
        tc_digester_add_numbers(&d, view->intrinsics, TC_COUNT(view->intrinsics));
        ADD_NUMBERS(&d, camera->calibration.width, camera->calibration.height, view->lens.model);
        tc_digester_add_numbers(&d, view->lens.coefficients, TIERCEL_LENS_COEFFICIENTS);
        add_pose(&d, &camera->calibration.pose);
    }
    return tc_digester_end(&d, out, err);
}

static tc_status digest_motion(const tiercel_frame *frame, tc_content_digest *out, tc_error *err) {
    tc_digester d = tc_digester_begin();
    if (frame->has_ego_speed) ADD_NUMBERS(&d, frame->ego_speed);
    if (frame->stream.has_pose) add_pose(&d, &frame->stream.pose);
    for (const tc_camera *camera = frame->cameras; camera < frame->cameras + frame->camera_count; camera++) {
        if (camera->exposure.has_timestamp) ADD_NUMBERS(&d, camera->exposure.timestamp_s);
        if (camera->exposure.has_pose) add_pose(&d, &camera->exposure.pose);
    }
    return tc_digester_end(&d, out, err);
}

static tc_status digest_params(const tiercel_frame *frame, tc_content_digest *out, tc_error *err) {
    tc_digester d = tc_digester_begin();
    tc_digester_add_json(&d, frame->params);
    for (const tiercel_prompt *prompt = frame->prompts; prompt != TC_END(frame->prompts, frame->prompt_count);
         prompt++) {
        tc_digester_add_text(&d, prompt->text);
        tc_digester_add(&d, prompt->boxes_xyxy, prompt->box_count * 4 * sizeof *prompt->boxes_xyxy);
        tc_digester_add(&d, prompt->box_labels, prompt->box_count * sizeof *prompt->box_labels);
        if (!tc_prompt_is_clicks(prompt)) continue;
        tc_digester_add(&d, prompt->points_xy, prompt->point_count * sizeof(float[2]));
        tc_digester_add(&d, prompt->point_labels, prompt->point_count * sizeof *prompt->point_labels);
        if (prompt->box_xyxy) tc_digester_add(&d, prompt->box_xyxy, sizeof(float[4]));
        ADD_NUMBERS(&d, prompt->track_id);
    }
    return tc_digester_end(&d, out, err);
}

tc_status tc_frame_digest(const tiercel_frame *frame, const tc_drive_packet *packet, tc_frame_digests *digests,
                          tc_error *err) {
    TC_TRY(digest_images(frame, packet, &digests->images, err));
    TC_TRY(digest_calibration(frame, &digests->calibration, err));
    TC_TRY(digest_motion(frame, &digests->motion, err));
    return digest_params(frame, &digests->params, err);
}
