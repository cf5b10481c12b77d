/* Finds the size, the depth and the pixels of a recorded image. */
#include "base/numbers.h"
#include "drives/packed_image.h"
#include "drives/video/deep_file.h"
#include "photos/photo.h"

/* A file is shallow if its samples would be all but black in their high 8 bits. */
static bool is_shallow_file(const tc_packed_image *image) {
    return !image->is_raw && image->layout.depth && image->layout.depth < 16;
}

bool tc_packed_image_is_plain_file(const tc_packed_image *image) {
    return !image->layout.encoding && !image->is_bgr && !is_shallow_file(image);
}

tc_status tc_packed_image_size(const tc_packed_image *image, int *width, int *height, tc_error *err) {
    if (!image->is_raw) return tc_photo_size(image->bytes, image->size, width, height, err);
    TC_TRY(tc_image_check_size(image->layout.width, image->layout.height, err));
    *width = (int)image->layout.width;
    *height = (int)image->layout.height;
    return TIERCEL_OK;
}

static tc_status find_brightest(const tc_packed_image *file, int *brightest, tc_error *err) {
    tc_image image;
    TC_TRY(tc_photo_decode(file->bytes, file->size, &image, err));
    *brightest = 0;
    for (size_t i = 0; i < image.height * image.row_stride; i++) *brightest = (int)tc_max(*brightest, image.pixels[i]);
    tc_free((void *)image.pixels);
    return TIERCEL_OK;
}

tc_status tc_packed_image_depth(const tc_packed_image *image, int *depth, tc_error *err) {
    enum { TOP_OF_14_BITS = 64, TOP_OF_12_BITS_IN_JPEG = 24 }; /* in the high 8, with rounding and ringing */
    if (image->is_raw) return tc_raw_image_depth(image->bytes, image->size, image->layout, depth, err);
    int brightest;
    TC_TRY(find_brightest(image, &brightest, err));
    const bool is_jpeg = *image->bytes == 0xff;
    *depth = is_jpeg && brightest <= TOP_OF_12_BITS_IN_JPEG ? 12 : 16;
    if (is_jpeg || brightest > TOP_OF_14_BITS) return TIERCEL_OK;
    tc_packed_image samples;
    tc_status status = tc_deep_file_unpack(image, &samples, err);
    if (status == TIERCEL_OK) status = tc_raw_image_depth(samples.bytes, samples.size, samples.layout, depth, err);
    tc_free(samples.bytes);
    return status;
}

static tc_status decode_shallow_file(const tc_packed_image *file, tc_image *image, tc_error *err) {
    tc_packed_image samples;
    tc_status status = tc_deep_file_unpack(file, &samples, err);
    if (status == TIERCEL_OK) status = tc_raw_image_convert(samples.bytes, samples.size, samples.layout, image, err);
    tc_free(samples.bytes);
    return status;
}

tc_status tc_packed_image_decode(const tc_packed_image *packed, tc_image *image, tc_error *err) {
    if (packed->is_raw) return tc_raw_image_convert(packed->bytes, packed->size, packed->layout, image, err);
    if (is_shallow_file(packed)) return decode_shallow_file(packed, image, err);
    if (!packed->layout.encoding) {
        TC_TRY(tc_photo_decode(packed->bytes, packed->size, image, err));
        if (packed->is_bgr) image->format = TIERCEL_PIXELS_BGR;
        return TIERCEL_OK;
    }
    tc_image mosaic;
    TC_TRY(tc_photo_decode(packed->bytes, packed->size, &mosaic, err));
    const tc_status status = tc_raw_image_demosaic(&mosaic, packed->layout.encoding, image, err);
    tc_free((void *)mosaic.pixels);
    return status;
}
