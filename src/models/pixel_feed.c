#include "models/pixel_feed.h"

#include "engine/timeline.h"

static size_t tap_bytes(const tc_pixel_feed *feed) {
    return tc_sampler_tap_count(feed->sampler) * sizeof(tc_image_tap);
}

tc_status tc_pixel_feed_begin(tc_pixel_feed *feed, tc_error *err) {
    if (!feed->runtime->device->ops->queue) return TIERCEL_OK;
    void *taps;
    TC_TRY(tc_engine_reserve(feed->runtime->engine, feed->camera_count * tap_bytes(feed), &taps, err));
    feed->device_taps = taps;
    return TIERCEL_OK;
}

static int count_on_device(const tc_pixel_feed *feed, const tc_camera *const *cameras) {
    int count = 0;
    for (int i = 0; i < feed->camera_count; i++) count += cameras[i]->view.on_device;
    return count;
}

static void pick_on_host(const tc_pixel_feed *feed, const tc_camera *const *cameras, uint8_t *out) {
    tc_image images[TC_MAX_CAMERAS];
    for (int i = 0; i < feed->camera_count; i++) images[i] = tc_camera_image(cameras[i]);
    tc_sampler_run(feed->sampler, feed->runtime->pool, images, out);
}

static tc_status pick_on_device(tc_pixel_feed *feed, int camera, const tc_image *image, uint8_t *all, tc_error *err) {
    tc_engine *engine = feed->runtime->engine;
    tc_image_sampling sampling = tc_sampler_describe(feed->sampler, camera, image, all);
    tc_image_tap *taps = feed->device_taps + camera * tc_sampler_tap_count(feed->sampler);
    if (feed->device_sizes[camera].width != image->width || feed->device_sizes[camera].height != image->height) {
        feed->device_sizes[camera].width = 0;
        TC_TRY(tc_engine_copy(engine, TC_PHASE_UPLOAD, "resizing taps", taps, sampling.rows, tap_bytes(feed), err));
        feed->device_sizes[camera].width = image->width;
        feed->device_sizes[camera].height = image->height;
    }
    sampling.rows = taps;
    sampling.columns = taps + sampling.row_count;
    return tc_engine_sample_image(engine, &sampling, err);
}

static tc_status pick_all_on_device(tc_pixel_feed *feed, const tc_camera *const *cameras, tc_error *err) {
    if (!feed->device_taps) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "images: they are in a device's memory, but the model runs on the CPU");
    }
    if (count_on_device(feed, cameras) < feed->camera_count) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "images: either all or none must be in the device's memory");
    }
    uint8_t *all = tc_engine_write_on_device(feed->runtime->engine, feed->input);
    for (int i = 0; i < feed->camera_count; i++) {
        const tc_image image = tc_camera_image(cameras[i]);
        const tc_status status = pick_on_device(feed, i, &image, all, err);
        if (status == TIERCEL_OK) continue;
        tc_error_prefix(err, "images.%s", cameras[i]->name);
        tc_engine_drain(feed->runtime->engine); /* The caller may free the other images once this returns. */
        return status;
    }
    return TIERCEL_OK;
}

tc_status tc_pixel_feed_write(tc_pixel_feed *feed, const tiercel_frame *frame, const tc_camera *const *cameras,
                              tc_error *err) {
    tc_engine *engine = feed->runtime->engine;
    if (tc_run_ahead_claim(&feed->ahead, frame)) return tc_engine_take_ahead(engine, err);
    if (count_on_device(feed, cameras)) return pick_all_on_device(feed, cameras, err);
    pick_on_host(feed, cameras, tc_engine_write(engine, feed->input).data);
    return TIERCEL_OK;
}

static bool stage(void *context, const tiercel_frame *frame, uint8_t *out) {
    const tc_pixel_feed *feed = context;
    const tc_camera *cameras[TC_MAX_CAMERAS];
    tc_error later;
    if (tc_frame_choose_cameras(frame, feed->cameras, feed->camera_count, cameras, &later)) return false;
    if (count_on_device(feed, cameras)) return false;
    pick_on_host(feed, cameras, out);
    return true;
}

tc_status tc_pixel_feed_run(tc_pixel_feed *feed, const tiercel_frame *next, tc_error *err) {
    return tc_run_ahead_of(&feed->ahead, feed->runtime->engine, next, stage, feed, err);
}
