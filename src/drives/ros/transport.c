#include "drives/ros/transport.h"

#include "drives/ros/unpack.h"

static tc_status borrow(const tc_ros_image *image, tc_packed_image *packed) {
    packed->bytes = (uint8_t *)image->data;
    packed->size = image->size;
    packed->is_borrowed = true;
    return TIERCEL_OK;
}

static tc_status take_raw(const tc_ros_image *image, tc_packed_image *packed, tc_error *err) {
    packed->is_raw = true;
    packed->layout = (tc_raw_layout){NULL, image->width, image->height, image->row_stride, image->big_endian};
    TC_TRY(tc_encoding_find(image->encoding.text, &packed->layout.encoding, err));
    packed->is_deep = tc_encoding_is_deep(packed->layout.encoding);
    return borrow(image, packed);
}

/* zstd_image_transport puts the raw image's fields before its pixels, which despite the name it has packed by zlib. */
static tc_status take_zstd(const tc_ros_image *image, tc_packed_image *packed, tc_error *err) {
    tc_byte_reader fields = {image->data, image->data + image->size};
    tc_ros_image raw = {0};
    raw.height = (uint32_t)tc_bytes_number(&fields, 4);
    raw.width = (uint32_t)tc_bytes_number(&fields, 4);
    raw.big_endian = tc_bytes_number(&fields, 1);
    raw.row_stride = (uint32_t)tc_bytes_number(&fields, 4);
    const uint64_t name_length = tc_bytes_number(&fields, 4);
    raw.encoding = tc_bytes_text(&fields, name_length);
    const tc_file rest = {fields.next, fields.end - fields.next};
    const char *method = tc_compression_of(rest);
    if (fields.overrun || !method) return tc_fail(err, TIERCEL_BAD_INPUT, "it is not what the zstd transport writes");
    TC_TRY(tc_image_check_size(raw.width, raw.height, err));
    tc_byte_store pixels = {0};
    tc_status status = tc_unpack(method, rest, 3 * (uint64_t)raw.height * raw.row_stride, &pixels, err);
    raw.data = pixels.bytes;
    raw.size = (uint32_t)pixels.size;
    if (status == TIERCEL_OK) status = take_raw(&raw, packed, err);
    packed->bytes = pixels.bytes;
    packed->is_borrowed = false;
    return status;
}

/* compressed_image_transport writes "ORIGINAL; CODEC compressed STORED". It hands OpenCV the pixels in the encoding
 * STORED, or else as they came, and OpenCV takes any three channels for blue, green and red. */
static tc_status read_format(tc_short_text format, bool parity, tc_packed_image *packed, tc_error *err) {
    if (strstr(format.text, "compressedDepth")) return tc_fail(err, TIERCEL_BAD_INPUT, "its images are of depth");
    char *transport = format.text;
    const char *original = strsep(&transport, ";");
    if (!transport) transport = "";
    const bool is_converted = strstr(transport, "compressed bgr") || (!parity && strstr(transport, "compressed mono"));
    if (!strncmp(original, "bayer_", 6) && !is_converted)
        TC_TRY(tc_encoding_find(original, &packed->layout.encoding, err));
    packed->is_deep = strstr(original, "16");
    packed->is_bgr = !parity && (strstr(transport, "compressed rgb") ||
                                 (strstr(transport, "tiff") && !is_converted && !strncmp(original, "rgb", 3)));
    return TIERCEL_OK;
}

tc_status tc_transport_view(const tc_ros_image *image, bool parity, tc_packed_image *packed, tc_error *err) {
    if (image->is_raw) return take_raw(image, packed, err);
    if (!strcmp(image->encoding.text, "zstd")) return take_zstd(image, packed, err);
    TC_TRY(read_format(image->encoding, parity, packed, err));
    return borrow(image, packed);
}
