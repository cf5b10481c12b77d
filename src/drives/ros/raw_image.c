#include "drives/ros/raw_image.h"

#include "base/numbers.h"
#include "base/text.h"
#include "vision/codecs.h"

typedef enum { CHANNELS, YUV_422, YUV_420, BAYER } family;

struct tc_encoding {
    const char *name;
    family family;
    int pixel_bytes, sample_bytes;

    /* CHANNELS: the samples of red, green and blue. YUV: the first Y, U and V of two pixels. BAYER: red's column and
     * row. */
    int at[3];
};

static const tc_encoding encodings[] = {
    {"rgb8", CHANNELS, 3, 1, {0, 1, 2}},
    {"bgr8", CHANNELS, 3, 1, {2, 1, 0}},
    {"rgba8", CHANNELS, 4, 1, {0, 1, 2}},
    {"bgra8", CHANNELS, 4, 1, {2, 1, 0}},
    {"rgb16", CHANNELS, 6, 2, {0, 1, 2}},
    {"bgr16", CHANNELS, 6, 2, {2, 1, 0}},
    {"mono8", CHANNELS, 1, 1},
    {"mono16", CHANNELS, 2, 2},
    {"yuv422", YUV_422, 2, 1, {1, 0, 2}},
    {"uyvy", YUV_422, 2, 1, {1, 0, 2}},
    {"yuv422_yuy2", YUV_422, 2, 1, {0, 1, 3}},
    {"yuyv", YUV_422, 2, 1, {0, 1, 3}},
    {"nv12", YUV_420, 1, 1, {0, 0, 1}},
    {"nv21", YUV_420, 1, 1, {0, 1, 0}},
    {"bayer_rggb8", BAYER, 1, 1, {0, 0}},
    {"bayer_grbg8", BAYER, 1, 1, {1, 0}},
    {"bayer_gbrg8", BAYER, 1, 1, {0, 1}},
    {"bayer_bggr8", BAYER, 1, 1, {1, 1}},
    {"bayer_rggb16", BAYER, 2, 2, {0, 0}},
    {"bayer_grbg16", BAYER, 2, 2, {1, 0}},
    {"bayer_gbrg16", BAYER, 2, 2, {0, 1}},
    {"bayer_bggr16", BAYER, 2, 2, {1, 1}},
};

tc_status tc_encoding_find(const char *name, const tc_encoding **out, tc_error *err) {
    const char *names[TC_COUNT(encodings)];
    for (int i = 0; i < TC_COUNT(encodings); i++) names[i] = encodings[i].name;
    const int index = tc_find_name(name, names, TC_COUNT(names));
    *out = index < 0 ? NULL : &encodings[index];
    if (*out) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "the encoding '%.40s' is not supported, only %s", name,
                   tc_join_names(names, TC_COUNT(names)).text);
}

/* The high bytes of the first sample of each pixel. */
typedef struct {
    const uint8_t *first;
    ptrdiff_t across, down;
} plane;

static void convert_channels(plane in, const tc_encoding *e, int y, int width, uint8_t *out) {
    const uint8_t *pixel = in.first + y * in.down;
    const int red = e->at[0] * e->sample_bytes, green = e->at[1] * e->sample_bytes, blue = e->at[2] * e->sample_bytes;
    for (int x = 0; x < width; x++, pixel += in.across, out += 3) {
        out[0] = pixel[red];
        out[1] = pixel[green];
        out[2] = pixel[blue];
    }
}

/* BT.601 in its video range, with 20 bits of fraction. */
static void put_yuv(int y, int u, int v, uint8_t *out) {
    const int luma = (int)tc_max(y - 16, 0) * 1220542 + (1 << 19);
    out[0] = tc_clamp((luma + 1673527 * (v - 128)) >> 20, 0, 255);
    out[1] = tc_clamp((luma - 852492 * (v - 128) - 409993 * (u - 128)) >> 20, 0, 255);
    out[2] = tc_clamp((luma + 2116026 * (u - 128)) >> 20, 0, 255);
}

static void convert_yuv(plane in, const tc_encoding *e, int y, const tc_image *image, uint8_t *out) {
    const uint8_t *luma = in.first + y * in.down + e->at[0];
    const uint8_t *chroma = in.first + (e->family == YUV_420 ? image->height + y / 2 : y) * in.down;
    for (int x = 0; x < image->width; x++) {
        const uint8_t *pair = chroma + (x & ~1) * in.across;
        put_yuv(luma[x * in.across], pair[e->at[1]], pair[e->at[2]], out + 3 * x);
    }
}

/* Bilinear. The outermost pixels repeat their neighbours. */
static void convert_bayer(plane in, const tc_encoding *e, int row, const tc_image *image, uint8_t *out) {
    const int y = (int)tc_clamp(row, 1, image->height - 2);
    const int own = (y & 1) == e->at[1] ? 0 : 2, other = 2 - own; /* of red and blue: the one in this row */
    const int coloured = own == 0 ? e->at[0] : !e->at[0];         /* the parity of its columns */
    for (int column = 0; column < image->width; column++, out += 3) {
        const int x = (int)tc_clamp(column, 1, image->width - 2);
        const uint8_t *here = in.first + y * in.down + x * in.across, *above = here - in.down, *below = here + in.down;
        const int beside = here[-in.across] + here[in.across], upright = *above + *below;
        if ((x & 1) == coloured) {
            out[own] = *here;
            out[1] = (beside + upright + 2) >> 2;
            out[other] = (above[-in.across] + above[in.across] + below[-in.across] + below[in.across] + 2) >> 2;
        } else {
            out[own] = (beside + 1) >> 1;
            out[1] = *here;
            out[other] = (upright + 1) >> 1;
        }
    }
}

static tc_status convert(plane in, const tc_encoding *e, int64_t width, int64_t height, tc_image *image,
                         tc_error *err) {
    const bool is_yuv = e->family == YUV_422 || e->family == YUV_420;
    if ((is_yuv && width % 2) || (e->family == YUV_420 && height % 2) ||
        (e->family == BAYER && tc_min(width, height) < 3)) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "a %s image cannot be %dx%d", e->name, (int)width, (int)height);
    }
    TC_TRY(tc_image_allocate(width, height, image, err));
    for (int y = 0; y < image->height; y++) {
        uint8_t *out = tc_image_row(image, y);
        if (e->family == CHANNELS) convert_channels(in, e, y, image->width, out);
        if (e->family == BAYER) convert_bayer(in, e, y, image, out);
        if (is_yuv) convert_yuv(in, e, y, image, out);
    }
    return TIERCEL_OK;
}

tc_status tc_raw_image_convert(const uint8_t *bytes, size_t size, tc_raw_layout layout, tc_image *image,
                               tc_error *err) {
    const tc_encoding *e = layout.encoding;
    TC_TRY(tc_image_check_size(layout.width, layout.height, err));
    const size_t row_bytes = (size_t)layout.width * e->pixel_bytes;
    const size_t rows = layout.height + (e->family == YUV_420 ? (layout.height + 1) / 2 : 0);
    if (layout.row_stride < row_bytes) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "step is %u, but a row of %u %s pixels has %zu bytes", layout.row_stride,
                       layout.width, e->name, row_bytes);
    }
    const size_t needed = (rows - 1) * layout.row_stride + row_bytes;
    if (size < needed) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "a %ux%u %s image with a step of %u needs %zu bytes, and there are %zu",
                       layout.width, layout.height, e->name, layout.row_stride, needed, size);
    }
    const plane in = {bytes + (e->sample_bytes == 2 && !layout.big_endian), e->pixel_bytes, layout.row_stride};
    return convert(in, e, layout.width, layout.height, image, err);
}

tc_status tc_raw_image_demosaic(const tc_image *mosaic, const tc_encoding *encoding, tc_image *image, tc_error *err) {
    return convert((plane){mosaic->pixels, 3, (ptrdiff_t)mosaic->row_stride}, encoding, mosaic->width, mosaic->height,
                   image, err);
}
