/* Image files of every kind that people bring: libtiercel's JPEG and PNG, and WebP, TIFF and BMP, whose libraries a
 * vehicle need not link. */
#pragma once

#include "vision/image.h"

#define TC_PHOTO_FORMATS "JPEG, PNG, WebP, TIFF or BMP"

enum { TC_PHOTO_SIGNATURE_SIZE = 12 };

/* Whether a file starts as one of those does. Only its first TC_PHOTO_SIGNATURE_SIZE bytes are looked at. */
bool tc_is_photo(const void *bytes, size_t size);

/* These work as tc_image_decode() does, the second into the caller's memory. Of several pages, or of an animation,
 * they give the first. */
tc_status tc_photo_decode(const void *bytes, size_t size, tc_image *image, tc_error *err);
tc_status tc_photo_decode_into(const void *bytes, size_t size, const tc_pixel_supplier *supplier, tc_image *image,
                               tc_error *err);

/* The size that decoding would give. The decoder stops before the pixels. */
tc_status tc_photo_size(const void *bytes, size_t size, int *width, int *height, tc_error *err);

/* From now on the frame decodes its images with tc_photo_decode(): in tc_frame_load(), tc_frame_load_image() and
 * every other call that takes a file. */
void tc_frame_accept_photos(tiercel_frame *frame);
