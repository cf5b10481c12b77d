/* PNG through libpng. Samples are taken as stored, with no gamma or background applied, as OpenCV takes them. */
#include <errno.h>
#include <png.h>
#include <string.h>

#include "base/memory.h"
#include "vision/codecs.h"

typedef struct {
    const uint8_t *next;
    size_t left;
} source;

static void give_up(png_structp png, const char *reason) {
    tc_error_set(png_get_error_ptr(png), TIERCEL_BAD_INPUT, "the PNG is damaged (%s)", reason);
    if (errno == ENOMEM) (void)tc_out_of_memory(png_get_error_ptr(png));
    png_longjmp(png, 1);
}

/* libpng warns only of chunks that hold no pixels, and by default it would print. */
static void ignore_warning(png_structp png, const char *reason) { (void)png, (void)reason; }

static void supply_bytes(png_structp png, uint8_t *out, size_t size) {
    source *from = png_get_io_ptr(png);
    if (size > from->left) {
        tc_error_set(png_get_error_ptr(png), TIERCEL_BAD_INPUT, "the PNG is truncated");
        png_longjmp(png, 1);
    }
    memcpy(out, from->next, size);
    from->next += size;
    from->left -= size;
}

static tc_status read_pixels(png_structp png, png_infop info, const tc_pixel_supplier *supplier, tc_image *image,
                             tc_error *err) {
    /* Text and colour profiles are compressed, so a small file could hold gigabytes of them. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
    png_read_info(png, info);
    TC_TRY(tc_image_request(png_get_image_width(png, info), png_get_image_height(png, info), supplier, image, err));
    png_set_expand(png);
    png_set_strip_16(png);
    png_set_strip_alpha(png);
    png_set_gray_to_rgb(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    for (int pass = 0; pass < passes; pass++) {
        for (int y = 0; y < image->height; y++) png_read_row(png, tc_image_row(image, y), NULL);
    }
    png_read_end(png, info);
    png_bytep exif;
    png_uint_32 size;
    if (png_get_eXIf_1(png, info, &size, &exif)) image->orientation = tc_exif_orientation(exif, size);
    return TIERCEL_OK;
}

/* This is apart from its caller, whose variables longjmp would otherwise leave undefined. */
static tc_status try_decode(png_structp png, png_infop info, const tc_pixel_supplier *supplier, tc_image *image,
                            tc_error *err) {
    if (setjmp(png_jmpbuf(png))) return err->status;
    errno = 0; /* Only it tells a lack of memory from damage. */
    return read_pixels(png, info, supplier, image, err);
}

tc_status tc_png_decode(const void *bytes, size_t size, const tc_pixel_supplier *supplier, tc_image *image,
                        tc_error *err) {
    source from = {bytes, size};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, err, give_up, ignore_warning);
    png_infop info = png_create_info_struct(png);
    png_set_read_fn(png, &from, supply_bytes);
    const tc_status status = info ? try_decode(png, info, supplier, image, err) : tc_out_of_memory(err);
    png_destroy_read_struct(&png, &info, NULL);
    return status;
}

uint8_t *tc_png_encode_grey(const uint8_t *pixels, int width, int height, size_t *size) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = width,
                       .height = height,
                       .format = PNG_FORMAT_GRAY,
                       .flags = PNG_IMAGE_FLAG_FAST};
    *size = PNG_IMAGE_PNG_SIZE_MAX(image);
    uint8_t *file = tc_alloc(1, *size);
    if (file && png_image_write_to_memory(&image, file, size, false, pixels, width, NULL)) return file;
    tc_free(file);
    return NULL;
}
