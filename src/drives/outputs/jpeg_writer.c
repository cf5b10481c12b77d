#include "drives/outputs/jpeg_writer.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

enum { QUALITY = 90 };

typedef struct {
    const uint8_t *pixels;
    int width, height, pixel_size;
    size_t row_stride;
    J_COLOR_SPACE colors;
    bool full_chroma;    /* for thin coloured lines and text */
    const char *comment; /* or NULL */
} picture;

typedef struct {
    struct jpeg_compress_struct jpeg;
    struct jpeg_error_mgr handlers;
    struct jpeg_destination_mgr destination;
    jmp_buf escape;
    tc_byte_buffer *out;
    tc_error *err;
    uint8_t block[1 << 14];
} encoder;

static void give_up(j_common_ptr jpeg) {
    encoder *e = jpeg->client_data;
    char reason[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, reason);
    tc_error_set(e->err, TIERCEL_IO_FAILED, "cannot encode a JPEG: %s", reason);
    longjmp(e->escape, 1);
}

static void start_block(j_compress_ptr jpeg) {
    encoder *e = jpeg->client_data;
    jpeg->dest->next_output_byte = e->block;
    jpeg->dest->free_in_buffer = sizeof e->block;
}

static boolean take_full_block(j_compress_ptr jpeg) {
    encoder *e = jpeg->client_data;
    tc_buffer_add(e->out, e->block, sizeof e->block);
    start_block(jpeg);
    return TRUE;
}

static void take_last_block(j_compress_ptr jpeg) {
    encoder *e = jpeg->client_data;
    tc_buffer_add(e->out, e->block, sizeof e->block - jpeg->dest->free_in_buffer);
}

static void write_pixels(j_compress_ptr jpeg, const picture *p) {
    jpeg->image_width = p->width;
    jpeg->image_height = p->height;
    jpeg->input_components = p->pixel_size;
    jpeg->in_color_space = p->colors;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, QUALITY, TRUE);
    if (p->full_chroma) jpeg->comp_info[0].h_samp_factor = jpeg->comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(jpeg, TRUE);
    if (p->comment) jpeg_write_marker(jpeg, JPEG_COM, (const JOCTET *)p->comment, strlen(p->comment));
    while (jpeg->next_scanline < jpeg->image_height) {
        JSAMPROW row = (JSAMPROW)p->pixels + jpeg->next_scanline * p->row_stride;
        jpeg_write_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_compress(jpeg);
}

/* This is apart from its caller, whose variables longjmp would otherwise leave undefined. */
static tc_status try_encode(encoder *e, const picture *p) {
    if (setjmp(e->escape)) return e->err->status;
    jpeg_create_compress(&e->jpeg);
    e->jpeg.dest = &e->destination;
    write_pixels(&e->jpeg, p);
    return tc_buffer_check(e->out, e->err);
}

static tc_status encode(picture p, tc_byte_buffer *out, tc_error *err) {
    encoder e = {.destination = {NULL, 0, start_block, take_full_block, take_last_block}, .out = out, .err = err};
    e.jpeg.client_data = &e;
    e.jpeg.err = jpeg_std_error(&e.handlers);
    e.handlers.error_exit = give_up;
    out->size = 0;
    const tc_status status = try_encode(&e, &p);
    jpeg_destroy_compress(&e.jpeg);
    return status;
}

tc_status tc_jpeg_of_camera(const tiercel_camera *camera, tc_byte_buffer *jpeg, tc_error *err) {
    const J_COLOR_SPACE colors = camera->format == TIERCEL_PIXELS_BGR ? JCS_EXT_BGR : JCS_RGB;
    return encode((picture){camera->pixels, camera->width, camera->height, 3, camera->row_stride, colors}, jpeg, err);
}

tc_status tc_jpeg_of_page(cairo_surface_t *page, const char *comment, tc_byte_buffer *jpeg, tc_error *err) {
    cairo_surface_flush(page);
    return encode((picture){cairo_image_surface_get_data(page), cairo_image_surface_get_width(page),
                            cairo_image_surface_get_height(page), 4, cairo_image_surface_get_stride(page), JCS_EXT_BGRX,
                            .full_chroma = true, comment},
                  jpeg, err);
}
