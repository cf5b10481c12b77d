/* A frame between reading and decoding. */
#pragma once

#include "drives/drive.h"
#include "drives/packed_image.h"

struct tc_drive_packet {
    tiercel_frame *frame; /* all but the pixels */
    tc_packed_image images[TC_MAX_CAMERAS];
};

tc_status tc_packed_image_size(const tc_packed_image *image, int *width, int *height, tc_error *err);

/* The caller ends `image->pixels` with tc_free(). */
tc_status tc_packed_image_decode(const tc_packed_image *packed, tc_image *image, tc_error *err);

/* Does what tc_raw_image_depth() does, for an image that is deep. */
tc_status tc_packed_image_depth(const tc_packed_image *image, int *depth, tc_error *err);
