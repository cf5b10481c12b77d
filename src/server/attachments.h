/* The files that a client may ask for beside a result. */
#pragma once

#include "server/job.h"

/* The caller ends `*bytes` with tc_free(). */
typedef tc_status tc_attachment_fn(const tc_job *job, uint8_t **bytes, size_t *size, tc_error *err);

tc_attachment_fn tc_attachment_picture; /* a PNG of the result, drawn on the frame */
tc_attachment_fn tc_attachment_npz;     /* each dense head under its name, and each raw output as "outputs/NAME" */

/* If the result answers prompts, adds `image_in_picture`, by which a click on the picture leads to a pixel. */
tc_status tc_attach_image_area(const tc_job *job, json_t **reply, tc_error *err);
