/* One camera's image as it was recorded. */
#pragma once

#include "drives/ros/raw_image.h"
#include "models/frame.h"

typedef struct {
    char camera[TC_MAX_CAMERA_NAME + 1];
    uint8_t *bytes; /* NULL if the frame has no image of this camera */
    size_t size;
    bool is_borrowed; /* Else the bytes are its own. */
    bool is_raw;
    bool is_deep;         /* The camera's samples have 16 bits. */
    bool is_bgr;          /* The file has blue where its red should be. */
    int orientation;      /* of raw pixels, as in tc_image */
    tc_raw_layout layout; /* of raw pixels; for a file, an encoding only if the file holds a Bayer mosaic */
    char origin[256];     /* for messages */
} tc_packed_image;

void tc_packed_image_release(tc_packed_image *image);

/* Both copy the bytes, so that no decoder waits for a disk. */
tc_status tc_packed_image_copy(tc_packed_image *image, const uint8_t *bytes, size_t size, const char *origin,
                               tc_error *err);
tc_status tc_packed_image_load(tc_packed_image *image, const char *path, tc_error *err);

/* ---- Decoding (packed_image_decode.c) */

/* Says whether its bytes are a file that any decoder shows rightly. */
bool tc_packed_image_is_plain_file(const tc_packed_image *image);

tc_status tc_packed_image_size(const tc_packed_image *image, int *width, int *height, tc_error *err);

/* The caller ends `image->pixels` with tc_free(). */
tc_status tc_packed_image_decode(const tc_packed_image *packed, tc_image *image, tc_error *err);

/* Does what tc_raw_image_depth() does, for an image that is deep. */
tc_status tc_packed_image_depth(const tc_packed_image *image, int *depth, tc_error *err);
