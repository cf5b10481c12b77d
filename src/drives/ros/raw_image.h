/* The pixel encodings of sensor_msgs/Image. */
#pragma once

#include "vision/image.h"

typedef struct tc_encoding tc_encoding;

typedef struct {
    const tc_encoding *encoding;
    uint32_t width, height, row_stride;
    bool big_endian;
    int depth; /* the bits of 16 that are in use, or more if this image needs them; 0 for all */
} tc_raw_layout;

tc_status tc_encoding_find(const char *name, const tc_encoding **out, tc_error *err);
bool tc_encoding_is_deep(const tc_encoding *encoding); /* Its samples have 16 bits. */

/* 8, 10, 12, 14 or 16: the fewest bits that hold each of its 16-bit samples. */
tc_status tc_raw_image_depth(const uint8_t *bytes, size_t size, tc_raw_layout layout, int *depth, tc_error *err);

/* Says whether the bytes are an image as they lie, and if so points `image` at them. */
bool tc_raw_image_view(const uint8_t *bytes, size_t size, tc_raw_layout layout, tc_image *image);

/* Both give OpenCV's pixels, as RGB, with deep samples first cut to the highest 8 bits in use. The caller ends
 * `image->pixels` with tc_free(). */
tc_status tc_raw_image_convert(const uint8_t *bytes, size_t size, tc_raw_layout layout, tc_image *image, tc_error *err);

/* Gives the colours of a Bayer mosaic that was stored as a grey file. */
tc_status tc_raw_image_demosaic(const tc_image *mosaic, const tc_encoding *encoding, tc_image *image, tc_error *err);
