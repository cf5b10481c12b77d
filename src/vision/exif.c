/* The one EXIF tag that changes what a viewer shows: reading it, and doing as it says. */
#include <string.h>

#include "vision/codecs.h"

enum { ORIENTATION_TAG = 0x0112, ENTRY_SIZE = 12, ENTRY_VALUE = 8 };

/* Gives 0 if the number is not within the block. */
static uint32_t number_at(const uint8_t *block, size_t size, uint64_t offset, int width) {
    if (offset + width > size) return 0;
    const bool big_endian = block[0] == 'M';
    uint32_t number = 0;
    for (int i = 0; i < width; i++) number = number << 8 | block[offset + (big_endian ? i : width - 1 - i)];
    return number;
}

static const char name[] = "Exif\0";

bool tc_exif_is_named(const uint8_t *block, size_t size) {
    return size >= sizeof name && !memcmp(block, name, sizeof name);
}

int tc_exif_orientation(const uint8_t *block, size_t size) {
    if (tc_exif_is_named(block, size)) block += sizeof name, size -= sizeof name;
    const uint64_t directory = number_at(block, size, 4, 4), count = number_at(block, size, directory, 2);
    for (uint64_t entry = directory + 2; entry < directory + 2 + count * ENTRY_SIZE; entry += ENTRY_SIZE) {
        if (number_at(block, size, entry, 2) != ORIENTATION_TAG) continue;
        const uint32_t orientation = number_at(block, size, entry + ENTRY_VALUE, 2);
        return orientation >= 2 && orientation <= 8 ? (int)orientation : 0;
    }
    return 0;
}

tc_status tc_image_turn_upright(const tc_image *stored, tc_image *upright, tc_error *err) {
    /* The orientations under which the picture starts at the last stored column, and at the last stored row. */
    enum { REVERSED_COLUMNS = 1 << 2 | 1 << 3 | 1 << 7 | 1 << 8, REVERSED_ROWS = 1 << 3 | 1 << 4 | 1 << 6 | 1 << 7 };
    const bool transposed = stored->orientation >= 5;
    TC_TRY(tc_image_allocate(transposed ? stored->height : stored->width, transposed ? stored->width : stored->height,
                             upright, err));
    upright->format = stored->format;
    const uint8_t *origin = stored->pixels;
    ptrdiff_t across = 3, down = (ptrdiff_t)stored->row_stride;
    if (REVERSED_COLUMNS >> stored->orientation & 1) origin += (stored->width - 1) * across, across = -across;
    if (REVERSED_ROWS >> stored->orientation & 1) origin += (stored->height - 1) * down, down = -down;
    const ptrdiff_t x_step = transposed ? down : across, y_step = transposed ? across : down;
    for (int y = 0; y < upright->height; y++) {
        uint8_t *row = tc_image_row(upright, y);
        for (int x = 0; x < upright->width; x++) memcpy(row + 3 * x, origin + y * y_step + x * x_step, 3);
    }
    return TIERCEL_OK;
}
