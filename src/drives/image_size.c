#include "drives/image_size.h"

#include <string.h>

#include "drives/fields.h"
#include "vision/image.h"

static void peek_png(tc_bytes file, int64_t *width, int64_t *height) {
    tc_bytes_take(&file, 16); /* the signature, and the length and name of the first chunk */
    *width = (int64_t)tc_bytes_big_endian(&file, 4);
    *height = (int64_t)tc_bytes_big_endian(&file, 4);
}

static bool starts_frame(uint64_t marker) { return marker >> 4 == 0xc && (marker == 0xc0 || marker % 4); }

static void peek_jpeg(tc_bytes file, int64_t *width, int64_t *height) {
    tc_bytes_take(&file, 2);
    for (uint64_t marker; (marker = tc_bytes_big_endian(&file, 1)) == 0xff;) {
        while (marker == 0xff) marker = tc_bytes_big_endian(&file, 1);
        const uint64_t length = tc_bytes_big_endian(&file, 2);
        tc_bytes_take(&file, starts_frame(marker) ? 1 : length - 2);
        if (!starts_frame(marker)) continue;
        *height = (int64_t)tc_bytes_big_endian(&file, 2);
        *width = (int64_t)tc_bytes_big_endian(&file, 2);
        return;
    }
}

bool tc_image_peek_size(const uint8_t *bytes, size_t size, int *width, int *height) {
    const tc_bytes file = {bytes, bytes + size};
    int64_t across = 0, down = 0;
    if (size >= 2 && !memcmp(bytes, "\xff\xd8", 2)) peek_jpeg(file, &across, &down);
    if (size >= 4 && !memcmp(bytes, "\x89PNG", 4)) peek_png(file, &across, &down);
    if (tc_image_check_size(across, down, &(tc_error){0}) != TIERCEL_OK) return false;
    *width = (int)across;
    *height = (int)down;
    return true;
}
