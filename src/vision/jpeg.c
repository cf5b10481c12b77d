/* JPEG through libjpeg-turbo. Its defaults (the slow integer DCT, smooth chroma) are OpenCV's too. */
#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include <jerror.h>

#include "base/numbers.h"
#include "vision/codecs.h"

typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr handlers;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    tc_error *err;
    bool has_exif;
    int orientation; /* of the first EXIF block */
} decoder;

static void give_up(j_common_ptr jpeg) {
    decoder *d = jpeg->client_data;
    char reason[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, reason);
    switch (jpeg->err->msg_code) {
    case JERR_OUT_OF_MEMORY: (void)tc_out_of_memory(d->err); break;
    case JWRN_JPEG_EOF: tc_error_set(d->err, TIERCEL_BAD_INPUT, "the JPEG is truncated"); break;
    default: tc_error_set(d->err, TIERCEL_BAD_INPUT, "the JPEG is damaged or of a rare kind (%s)", reason);
    }
    longjmp(d->escape, 1);
}

/* After most warnings libjpeg makes pixels up. These few leave the picture whole, and real cameras cause them. */
static void hear_warning(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    if (level >= 0 || code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
        code == JWRN_NOT_SEQUENTIAL) {
        return;
    }
    give_up(jpeg);
}

/* A scan of a few bytes costs a pass over the whole image. Encoders write about ten. */
static void count_scans(j_common_ptr jpeg) {
    decoder *d = jpeg->client_data;
    if (d->jpeg.input_scan_number <= TC_MAX_JPEG_SCANS) return;
    tc_error_set(d->err, TIERCEL_BAD_INPUT, "the JPEG is over the limit of %d scans", TC_MAX_JPEG_SCANS);
    longjmp(d->escape, 1);
}

/* Reads an APP1 segment where it lies. libjpeg would keep each in a list, which it walks to append the next. */
static boolean read_app1(j_decompress_ptr jpeg) {
    decoder *d = jpeg->client_data;
    const uint8_t *segment = jpeg->src->next_input_byte;
    const size_t left = jpeg->src->bytes_in_buffer, size = left < 2 ? 2 : tc_max(segment[0] << 8 | segment[1], 2);
    if (size > left) ERREXIT(jpeg, JWRN_JPEG_EOF);
    if (!d->has_exif && tc_exif_is_named(segment + 2, size - 2)) {
        d->has_exif = true;
        d->orientation = tc_exif_orientation(segment + 2, size - 2);
    }
    jpeg->src->skip_input_data(jpeg, (long)size);
    return TRUE;
}

/* The inks are stored inverted, as Adobe's programs write them. */
static void inks_to_rgb(const uint8_t *inks, int width, uint8_t *rgb) {
    for (int x = 0; x < width; x++, inks += 4, rgb += 3) {
        for (int c = 0; c < 3; c++) rgb[c] = inks[3] - ((255 - inks[c]) * inks[3] >> 8);
    }
}

static tc_status read_pixels(j_decompress_ptr jpeg, const tc_pixel_supplier *supplier, tc_image *image, tc_error *err) {
    jpeg_set_marker_processor(jpeg, JPEG_APP0 + 1, read_app1);
    jpeg_read_header(jpeg, TRUE);
    TC_TRY(tc_image_request(jpeg->image_width, jpeg->image_height, supplier, image, err));
    image->orientation = ((decoder *)jpeg->client_data)->orientation;
    jpeg->out_color_space = jpeg->num_components == 4 ? JCS_CMYK : JCS_RGB;
    jpeg_start_decompress(jpeg);

    JSAMPARRAY inks = NULL;
    if (jpeg->out_color_space == JCS_CMYK) {
        inks = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, 4 * jpeg->output_width, 1);
    }
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = tc_image_row(image, jpeg->output_scanline);
        jpeg_read_scanlines(jpeg, inks ? inks : &row, 1);
        if (inks) inks_to_rgb(inks[0], image->width, row);
    }
    jpeg_finish_decompress(jpeg);
    return TIERCEL_OK;
}

/* This is apart from its caller, whose variables longjmp would otherwise leave undefined. */
static tc_status try_decode(decoder *d, const uint8_t *bytes, size_t size, const tc_pixel_supplier *supplier,
                            tc_image *image) {
    if (setjmp(d->escape)) return d->err->status;
    jpeg_create_decompress(&d->jpeg);
    d->jpeg.progress = &d->progress;
    jpeg_mem_src(&d->jpeg, bytes, size);
    return read_pixels(&d->jpeg, supplier, image, d->err);
}

tc_status tc_jpeg_decode(const void *bytes, size_t size, const tc_pixel_supplier *supplier, tc_image *image,
                         tc_error *err) {
    decoder d = {.progress = {count_scans}, .err = err};
    d.jpeg.client_data = &d;
    d.jpeg.err = jpeg_std_error(&d.handlers);
    d.handlers.error_exit = give_up;
    d.handlers.emit_message = hear_warning;
    const tc_status status = try_decode(&d, bytes, size, supplier, image);
    jpeg_destroy_decompress(&d.jpeg);
    return status;
}
