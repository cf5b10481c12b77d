/* The public calls on frames. */
#include "models/frame.h"

#include <string.h>

#include "api/entry.h"
#include "models/settings.h"

tiercel_status tiercel_frame_create(tiercel_frame **out, tiercel_error *err) {
    TC_ENTER_OUT(out, err);
    return tc_frame_create(out, err);
}

void tiercel_frame_free(tiercel_frame *frame) { tc_frame_free(frame); }

tiercel_status tiercel_frame_load(const char *path, tiercel_frame **out, tiercel_error *err) {
    TC_ENTER_OUT(out, err);
    TC_REQUIRE(path, err);
    TC_TRY(tc_frame_create(out, err));
    const tc_status status = tc_frame_load(*out, path, err);
    return TC_KEEP_IF_OK(status, out, tc_frame_free);
}

tiercel_status tiercel_frame_parse(const char *json, size_t size, const char *folder, tiercel_frame **out,
                                   tiercel_error *err) {
    return tiercel_frame_parse_over(NULL, json, size, folder, out, err);
}

static tc_status inherit(tiercel_frame *frame, const tiercel_frame *base, tc_error *err) {
    for (const tc_camera *camera = base->cameras; camera < base->cameras + base->camera_count; camera++) {
        TC_TRY(tc_frame_calibrate(frame, camera->name, &camera->calibration, err));
    }
    return json_object_update(frame->params, base->params) ? tc_out_of_memory(err) : TIERCEL_OK;
}

tiercel_status tiercel_frame_parse_over(const tiercel_frame *base, const char *json, size_t size, const char *folder,
                                        tiercel_frame **out, tiercel_error *err) {
    TC_ENTER_OUT(out, err);
    TC_REQUIRE(json, err);
    TC_TRY(tc_frame_create(out, err));
    tc_status status = base ? inherit(*out, base, err) : TIERCEL_OK;
    if (status == TIERCEL_OK) status = tc_frame_parse(*out, json, size, folder, err);
    return TC_KEEP_IF_OK(status, out, tc_frame_free);
}

static tc_status set_pixels(tiercel_frame *frame, const char *camera, tc_image image, tc_error *err) {
    TC_TRY_IN(tc_frame_borrow_image(frame, camera, image, err), err, "images.%s", camera);
    return TIERCEL_OK;
}

tiercel_status tiercel_frame_set_pixels(tiercel_frame *frame, const char *camera, const uint8_t *pixels,
                                        tiercel_pixel_format format, int32_t width, int32_t height, size_t row_stride,
                                        tiercel_error *err) {
    TC_ENTER(err);
    TC_REQUIRE(frame, err);
    TC_REQUIRE(camera, err);
    TC_REQUIRE(pixels, err);
    return set_pixels(frame, camera, (tc_image){pixels, format, width, height, .row_stride = row_stride}, err);
}

tiercel_status tiercel_frame_set_device_pixels(tiercel_frame *frame, const char *camera, const uint8_t *pixels,
                                               tiercel_pixel_format format, int32_t width, int32_t height,
                                               size_t row_stride, tiercel_error *err) {
    TC_ENTER(err);
    TC_REQUIRE(frame, err);
    TC_REQUIRE(camera, err);
    TC_REQUIRE(pixels, err);
    return set_pixels(frame, camera, (tc_image){pixels, format, width, height, .on_device = true, row_stride}, err);
}

tiercel_status tiercel_frame_set_encoded(tiercel_frame *frame, const char *camera, const void *bytes, size_t size,
                                         tiercel_error *err) {
    TC_ENTER(err);
    TC_REQUIRE(frame, err);
    TC_REQUIRE(camera, err);
    TC_REQUIRE(bytes, err);
    TC_TRY_IN(tc_frame_decode_image(frame, camera, bytes, size, err), err, "images.%s", camera);
    return TIERCEL_OK;
}

static tc_calibration calibration_of(const tiercel_frame *frame, const char *camera) {
    const tc_camera *known = tc_frame_find(frame, camera);
    return known ? known->calibration : (tc_calibration){0};
}

tiercel_status tiercel_frame_set_calibration(tiercel_frame *frame, const char *camera, const double intrinsics[9],
                                             const double T_ref_from_camera[16], tiercel_error *err) {
    TC_ENTER(err);
    TC_REQUIRE(frame, err);
    TC_REQUIRE(camera, err);
    TC_REQUIRE(intrinsics, err);
    TC_REQUIRE(T_ref_from_camera, err);
    tc_calibration calibration = {.has_intrinsics = true, .has_pose = true, .lens = calibration_of(frame, camera).lens};
    memcpy(calibration.intrinsics, intrinsics, sizeof calibration.intrinsics);
    TC_TRY_IN(tc_intrinsics_check(intrinsics, err), err, "calibration.cameras.%s.intrinsics", camera);
    TC_TRY_IN(tc_pose_from_matrix(T_ref_from_camera, &calibration.pose, err), err,
              "calibration.cameras.%s.T_ref_from_camera", camera);
    return tc_frame_calibrate(frame, camera, &calibration, err);
}

tiercel_status tiercel_frame_set_lens(tiercel_frame *frame, const char *camera, const char *model,
                                      const double *coefficients, size_t count, tiercel_error *err) {
    TC_ENTER(err);
    TC_REQUIRE(frame, err);
    TC_REQUIRE(camera, err);
    TC_REQUIRE(model, err);
    if (count) TC_REQUIRE(coefficients, err);
    tc_calibration calibration = calibration_of(frame, camera);
    TC_TRY_IN(tc_lens_make(model, coefficients, count, &calibration.lens, err), err, "calibration.cameras.%s", camera);
    return tc_frame_calibrate(frame, camera, &calibration, err);
}

tiercel_status tiercel_frame_set_exposure(tiercel_frame *frame, const char *camera, const double *timestamp_s,
                                          const double *T_world_from_ego, tiercel_error *err) {
    TC_ENTER(err);
    TC_REQUIRE(frame, err);
    TC_REQUIRE(camera, err);
    tc_pose pose;
    if (T_world_from_ego) {
        TC_TRY_IN(tc_pose_from_matrix(T_world_from_ego, &pose, err), err, "images.%s.T_world_from_ego", camera);
    }
    return tc_frame_set_exposure(frame, camera, timestamp_s, T_world_from_ego ? &pose : NULL, err);
}

tiercel_status tiercel_frame_set_absent(tiercel_frame *frame, const char *camera, tiercel_error *err) {
    TC_ENTER(err);
    TC_REQUIRE(frame, err);
    TC_REQUIRE(camera, err);
    return tc_frame_set_absent(frame, camera, err);
}

tiercel_status tiercel_frame_set_stream(tiercel_frame *frame, const char *id, bool reset, const double *timestamp_s,
                                        const double *T_world_from_ego, tiercel_error *err) {
    TC_ENTER(err);
    TC_REQUIRE(frame, err);
    tc_pose pose;
    if (T_world_from_ego) TC_TRY_IN(tc_pose_from_matrix(T_world_from_ego, &pose, err), err, "stream.T_world_from_ego");
    return tc_frame_set_stream(frame, id, reset, timestamp_s, T_world_from_ego ? &pose : NULL, err);
}

tiercel_status tiercel_frame_set_ego_speed(tiercel_frame *frame, double speed, tiercel_error *err) {
    TC_ENTER(err);
    TC_REQUIRE(frame, err);
    return tc_frame_set_ego_speed(frame, speed, err);
}

tiercel_status tiercel_frame_set_param(tiercel_frame *frame, const char *name, const char *value, tiercel_error *err) {
    TC_ENTER(err);
    TC_REQUIRE(frame, err);
    TC_REQUIRE(name, err);
    return tc_texts_set(frame->params, name, value, err);
}

const tiercel_camera *tiercel_frame_camera(const tiercel_frame *frame, size_t index) {
    return frame && index < (size_t)frame->camera_count ? &frame->cameras[index].view : NULL;
}

tiercel_status tiercel_frame_add_prompt(tiercel_frame *frame, const char *text, const float *boxes_xyxy,
                                        const int32_t *box_labels, size_t box_count, tiercel_error *err) {
    TC_ENTER(err);
    TC_REQUIRE(frame, err);
    if (box_count) TC_REQUIRE(boxes_xyxy, err);
    return tc_frame_add_prompt(frame, (tiercel_prompt){text, boxes_xyxy, box_labels, box_count}, err);
}

tiercel_status tiercel_frame_add_clicks(tiercel_frame *frame, const char *name, const float *points_xy,
                                        const int32_t *point_labels, size_t point_count, const float *box_xyxy,
                                        int32_t track_id, tiercel_error *err) {
    TC_ENTER(err);
    TC_REQUIRE(frame, err);
    if (point_count) TC_REQUIRE(points_xy, err);
    const tiercel_prompt clicks = {name, .points_xy = points_xy, point_labels, point_count, box_xyxy, track_id};
    return tc_frame_add_clicks(frame, clicks, err);
}

void tiercel_frame_clear_prompts(tiercel_frame *frame) {
    if (frame) tc_frame_clear_prompts(frame);
}

const tiercel_prompt *tiercel_frame_prompt(const tiercel_frame *frame, size_t index) {
    return frame && index < (size_t)frame->prompt_count ? &frame->prompts[index] : NULL;
}
