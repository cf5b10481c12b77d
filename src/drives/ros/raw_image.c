#include "drives/ros/raw_image.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

typedef enum { CHANNELS, YUV_422, YUV_420, YUV_444, BAYER } family;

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
    {"rgba16", CHANNELS, 8, 2, {0, 1, 2}},
    {"bgra16", CHANNELS, 8, 2, {2, 1, 0}},
    {"mono8", CHANNELS, 1, 1},
    {"mono16", CHANNELS, 2, 2},
    {"yuv422", YUV_422, 2, 1, {1, 0, 2}},
    {"uyvy", YUV_422, 2, 1, {1, 0, 2}},
    {"yuv422_yuy2", YUV_422, 2, 1, {0, 1, 3}},
    {"yuyv", YUV_422, 2, 1, {0, 1, 3}},
    {"nv12", YUV_420, 1, 1, {0, 0, 1}},
    {"nv21", YUV_420, 1, 1, {0, 1, 0}},
    {"nv24", YUV_444, 1, 1, {0, 0, 1}},
    {"bayer_rggb8", BAYER, 1, 1, {0, 0}},
    {"bayer_grbg8", BAYER, 1, 1, {1, 0}},
    {"bayer_gbrg8", BAYER, 1, 1, {0, 1}},
    {"bayer_bggr8", BAYER, 1, 1, {1, 1}},
    {"bayer_rggb16", BAYER, 2, 2, {0, 0}},
    {"bayer_grbg16", BAYER, 2, 2, {1, 0}},
    {"bayer_gbrg16", BAYER, 2, 2, {0, 1}},
    {"bayer_bggr16", BAYER, 2, 2, {1, 1}},
    /* OpenCV's types, in OpenCV's order of colours. */
    {"8UC1", CHANNELS, 1, 1},
    {"8UC3", CHANNELS, 3, 1, {2, 1, 0}},
    {"8UC4", CHANNELS, 4, 1, {2, 1, 0}},
    {"16UC1", CHANNELS, 2, 2},
    {"16UC3", CHANNELS, 6, 2, {2, 1, 0}},
    {"16UC4", CHANNELS, 8, 2, {2, 1, 0}},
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

bool tc_encoding_is_deep(const tc_encoding *encoding) { return encoding->sample_bytes == 2; }

/* The first sample of each pixel, in 8 bits. */
typedef struct {
    const uint8_t *first;
    ptrdiff_t across, down;
} plane;

static void convert_channels(plane in, const tc_encoding *e, int y, int width, uint8_t *out) {
    const uint8_t *pixel = in.first + y * in.down;
    const int red = e->at[0], green = e->at[1], blue = e->at[2];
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
    const int chroma_row = e->family == YUV_422 ? y : image->height + (e->family == YUV_420 ? y / 2 : 2 * y);
    const uint8_t *chroma = in.first + chroma_row * in.down;
    for (int x = 0; x < image->width; x++) {
        const uint8_t *pair = chroma + (e->family == YUV_444 ? 2 * x : x & ~1) * in.across;
        put_yuv(luma[x * in.across], pair[e->at[1]], pair[e->at[2]], out + 3 * x);
    }
}

/* The interpolation is bilinear. The outermost pixels repeat their neighbours. */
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
    const bool is_subsampled = e->family == YUV_422 || e->family == YUV_420;
    if ((is_subsampled && width % 2) || (e->family == YUV_420 && height % 2) ||
        (e->family == BAYER && tc_min(width, height) < 3)) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "a %s image cannot be %dx%d", e->name, (int)width, (int)height);
    }
    TC_TRY(tc_image_allocate(width, height, image, err));
    for (int y = 0; y < image->height; y++) {
        uint8_t *out = tc_image_row(image, y);
        if (e->family == CHANNELS) convert_channels(in, e, y, image->width, out);
        if (e->family == BAYER) convert_bayer(in, e, y, image, out);
        if (is_subsampled || e->family == YUV_444) convert_yuv(in, e, y, image, out);
    }
    return TIERCEL_OK;
}

static tc_status check_layout(size_t size, tc_raw_layout layout, tc_error *err) {
    const tc_encoding *e = layout.encoding;
    TC_TRY(tc_image_check_size(layout.width, layout.height, err));
    const size_t row_bytes = (size_t)layout.width * e->pixel_bytes;
    const size_t rows = layout.height + (e->family == YUV_420   ? (layout.height + 1) / 2
                                         : e->family == YUV_444 ? 2 * layout.height
                                                                : 0);
    if (layout.row_stride < row_bytes) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "step is %u, but a row of %u %s pixels has %zu bytes", layout.row_stride,
                       layout.width, e->name, row_bytes);
    }
    const size_t needed = e->family == YUV_444 ? (rows - 2) * layout.row_stride + 2 * row_bytes
                                               : (rows - 1) * layout.row_stride + row_bytes;
    if (size < needed) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "a %ux%u %s image with a step of %u needs %zu bytes, and there are %zu",
                       layout.width, layout.height, e->name, layout.row_stride, needed, size);
    }
    return TIERCEL_OK;
}

static unsigned deep_sample(const uint8_t *bytes, tc_raw_layout layout, size_t row, size_t index) {
    const uint8_t *at = bytes + row * layout.row_stride + 2 * index;
    return (unsigned)at[!layout.big_endian] << 8 | at[layout.big_endian];
}

tc_status tc_raw_image_depth(const uint8_t *bytes, size_t size, tc_raw_layout layout, int *depth, tc_error *err) {
    TC_TRY(check_layout(size, layout, err));
    const size_t channels = layout.encoding->pixel_bytes / 2, colours = tc_min((int64_t)channels, 3);
    unsigned used = 0;
    for (size_t y = 0; y < layout.height; y++) {
        for (size_t x = 0; x < layout.width; x++) {
            for (size_t c = 0; c < colours; c++) used |= deep_sample(bytes, layout, y, x * channels + c);
        }
    }
    for (*depth = 8; used >> *depth;) *depth += 2;
    return TIERCEL_OK;
}

static tc_status convert_deep(const uint8_t *bytes, size_t size, tc_raw_layout layout, tc_image *image, tc_error *err) {
    int depth = 16;
    if (layout.depth && layout.depth < 16) TC_TRY(tc_raw_image_depth(bytes, size, layout, &depth, err));
    const int shift = (int)tc_max(depth, layout.depth) - 8, channels = layout.encoding->pixel_bytes / 2;
    const size_t row_size = (size_t)layout.width * channels;
    uint8_t *cut = tc_alloc(layout.height, row_size);
    if (!cut) return tc_out_of_memory(err);
    for (size_t y = 0; y < layout.height; y++) {
        for (size_t i = 0; i < row_size; i++)
            cut[y * row_size + i] = (uint8_t)(deep_sample(bytes, layout, y, i) >> shift);
    }
    const tc_status status =
        convert((plane){cut, channels, (ptrdiff_t)row_size}, layout.encoding, layout.width, layout.height, image, err);
    tc_free(cut);
    return status;
}

bool tc_raw_image_view(const uint8_t *bytes, size_t size, tc_raw_layout layout, tc_image *image) {
    const tc_encoding *e = layout.encoding;
    if (e->family != CHANNELS || e->pixel_bytes != 3 || check_layout(size, layout, &(tc_error){0})) return false;
    *image = (tc_image){bytes, e->at[0] ? TIERCEL_PIXELS_BGR : TIERCEL_PIXELS_RGB, (int)layout.width,
                        (int)layout.height, .row_stride = layout.row_stride};
    return true;
}

tc_status tc_raw_image_convert(const uint8_t *bytes, size_t size, tc_raw_layout layout, tc_image *image,
                               tc_error *err) {
    const tc_encoding *e = layout.encoding;
    TC_TRY(check_layout(size, layout, err));
    if (tc_encoding_is_deep(e)) return convert_deep(bytes, size, layout, image, err);
    return convert((plane){bytes, e->pixel_bytes, layout.row_stride}, e, layout.width, layout.height, image, err);
}

tc_status tc_raw_image_demosaic(const tc_image *mosaic, const tc_encoding *encoding, tc_image *image, tc_error *err) {
    return convert((plane){mosaic->pixels, 3, (ptrdiff_t)mosaic->row_stride}, encoding, mosaic->width, mosaic->height,
                   image, err);
}
