/* What bags and image headers need beyond little-endian numbers. */
#pragma once

#include "formats/bytes.h"

/* Reads an unsigned number of 1 to 8 bytes. */
static inline uint64_t tc_bytes_big_endian(tc_byte_reader *from, int size) {
    return __builtin_bswap64(tc_bytes_number(from, size)) >> (64 - 8 * size);
}

/* A name, cut to fit. */
typedef struct {
    char text[256];
} tc_short_text;

static inline tc_short_text tc_bytes_text(tc_byte_reader *from, uint64_t length) {
    tc_short_text copy = {""};
    const uint8_t *letters = tc_bytes_take(from, length);
    for (size_t i = 0; letters && i < length && i + 1 < sizeof copy.text; i++) copy.text[i] = (char)letters[i];
    return copy;
}
