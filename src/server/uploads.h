/* The images of one request, from the form in which they came to a frame's pixels. */
#pragma once

#include "base/file.h"
#include "base/pool.h"
#include "models/frame.h"
#include "server/spares.h"

typedef struct {
    enum { TC_UPLOAD_BASE64, TC_UPLOAD_FILE, TC_UPLOAD_PIXELS } form;
    tc_file bytes;  /* borrowed */
    tc_image image; /* borrowed if it came as pixels */
    tc_field field; /* where it came from, for messages */
    char camera[TC_MAX_CAMERA_NAME + 1];
    bool is_named_by_frame;
    tc_error err;
} tc_upload;

typedef struct {
    tc_spares *spares; /* where the pixels come from, and go back to */
    tc_upload at[TC_MAX_CAMERAS];
    int count;
} tc_uploads;

/* An image that came beside the frame's JSON. It takes the place of whatever the frame gives for that camera. */
tc_status tc_uploads_add_base64(tc_uploads *uploads, const char *camera, tc_field text, tc_error *err);
tc_status tc_uploads_add_file(tc_uploads *uploads, const char *camera, tc_field field, tc_file bytes, tc_error *err);
tc_status tc_uploads_add_pixels(tc_uploads *uploads, const char *camera, tc_field field, tc_image image, tc_error *err);

/* Fills a new frame with all but its images, which are only noted. Borrows `json` until they are decoded. */
tc_status tc_uploads_read_frame(tc_uploads *uploads, json_t *json, tiercel_frame *frame, tc_error *err);

/* Decodes them side by side, and lends the pixels to the frame. */
tc_status tc_uploads_decode(tc_uploads *uploads, tc_pool *pool, tiercel_frame *frame, tc_error *err);
void tc_uploads_release(tc_uploads *uploads);
