/* Decoding JPEG and PNG. */
#pragma once

#include "vision/image.h"

/* Gives OpenCV's pixels, as RGB: grey is spread, alpha dropped, and 16 bits cut to 8. The rows are as stored, since
 * only a frame knows whether to apply their orientation. Missing or damaged data is an error, never grey pixels.
 * The caller ends `image->pixels` with tc_free(); on failure it is NULL. */
tc_status tc_image_decode(const void *bytes, size_t size, tc_image *image, tc_error *err);
