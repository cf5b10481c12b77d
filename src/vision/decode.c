#include "vision/decode.h"

#include <string.h>

#include "vision/codecs.h"

static tc_status decode_into(const void *bytes, size_t size, const tc_pixel_supplier *supplier, tc_image *image,
                             tc_error *err) {
    *image = (tc_image){0};
    if (!size) return tc_fail(err, TIERCEL_BAD_INPUT, "the image is empty");
    if (size >= 2 && !memcmp(bytes, "\xff\xd8", 2)) return tc_jpeg_decode(bytes, size, supplier, image, err);
    if (size >= 4 && !memcmp(bytes, "\x89PNG", 4)) return tc_png_decode(bytes, size, supplier, image, err);
    return tc_fail(err, TIERCEL_BAD_INPUT, "the image is neither JPEG nor PNG");
}

tc_status tc_image_decode(const void *bytes, size_t size, tc_image *image, tc_error *err) {
    return tc_image_decode_with(decode_into, bytes, size, image, err);
}
