/* The decoders behind tc_image_decode(), which frees their pixels if they fail. */
#pragma once

#include "vision/image.h"

tc_status tc_image_allocate(int64_t width, int64_t height, int64_t most_pixels, tc_image *image, tc_error *err);

static inline uint8_t *tc_image_row(const tc_image *image, size_t row) {
    return (uint8_t *)image->pixels + row * image->row_stride;
}

tc_status tc_jpeg_decode(const uint8_t *bytes, size_t size, int64_t most_pixels, tc_image *image, tc_error *err);
tc_status tc_png_decode(const uint8_t *bytes, size_t size, int64_t most_pixels, tc_image *image, tc_error *err);
