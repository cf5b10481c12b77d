/* The picture of a frame and its result, whichever the model. */
#pragma once

#include "render/canvas.h"

/* `notice` may be NULL. The map shows `reach_m` around the vehicle, or with 0 as much as the result needs.
 * The caller ends `*page` with cairo_destroy(); on failure it is NULL. */
tc_status tc_result_draw(const tiercel_frame *frame, const tiercel_result *result, const char *title,
                         const char *notice, double reach_m, cairo_t **page, tc_error *err);

/* This gives the same as the bytes of a PNG file, which the caller ends with tc_free(). */
tc_status tc_result_png(const tiercel_frame *frame, const tiercel_result *result, const char *title, const char *notice,
                        uint8_t **png, size_t *size, tc_error *err);

/* Where in that picture the image lies that a frame's prompts are about. */
tc_status tc_result_image_area(const tiercel_frame *frame, const tiercel_result *result, tc_rect *area, tc_error *err);
