/* Brings a frame's images to the engine's input of picked pixels, by one of three ways: picked on the host and
 * uploaded; picked on the device, from images that are there already; or sent ahead while the frame before ran. */
#pragma once

#include "models/run_ahead.h"
#include "models/runtime.h"
#include "vision/sampler.h"

typedef struct {
    tc_runtime *runtime;
    tc_sampler *sampler;
    int input; /* the engine's `ahead_input` */
    const char *const *cameras;
    int camera_count;
    tc_run_ahead ahead;
    tc_image_tap *device_taps; /* for each camera */
    struct {
        int width, height;
    } device_sizes[TC_MAX_CAMERAS]; /* that those taps were made for */
} tc_pixel_feed;

/* Completes a feed whose first five fields are set. */
tc_status tc_pixel_feed_begin(tc_pixel_feed *feed, tc_error *err);

/* `cameras` are the frame's, in the feed's order. */
tc_status tc_pixel_feed_write(tc_pixel_feed *feed, const tiercel_frame *frame, const tc_camera *const *cameras,
                              tc_error *err);

/* Runs the engine, and meanwhile sends the pixels of `next`, which may be NULL. */
tc_status tc_pixel_feed_run(tc_pixel_feed *feed, const tiercel_frame *next, tc_error *err);
