/* The one EXIF tag that changes what a viewer shows. */
#include "vision/codecs.h"

enum { ORIENTATION_TAG = 0x0112, ENTRY_SIZE = 12, ENTRY_VALUE = 8 };

/* 0 if it is not within the block. */
static uint32_t number_at(const uint8_t *block, size_t size, uint64_t offset, int width) {
    if (offset + width > size) return 0;
    const bool big_endian = block[0] == 'M';
    uint32_t number = 0;
    for (int i = 0; i < width; i++) number = number << 8 | block[offset + (big_endian ? i : width - 1 - i)];
    return number;
}

int tc_exif_orientation(const uint8_t *block, size_t size) {
    const uint64_t directory = number_at(block, size, 4, 4), count = number_at(block, size, directory, 2);
    for (uint64_t entry = directory + 2; entry < directory + 2 + count * ENTRY_SIZE; entry += ENTRY_SIZE) {
        if (number_at(block, size, entry, 2) != ORIENTATION_TAG) continue;
        const uint32_t orientation = number_at(block, size, entry + ENTRY_VALUE, 2);
        return orientation >= 2 && orientation <= 8 ? (int)orientation : 0;
    }
    return 0;
}
