/* Reading little-endian fields without ever leaving a buffer. */
#pragma once

#include <stdbool.h>

#include "base/file.h"

/* A read past the end gives zero or NULL and sets `overrun`, so one check after several reads will do. */
typedef struct {
    const uint8_t *next, *end;
    bool overrun;
} tc_byte_reader;

static inline const uint8_t *tc_bytes_take(tc_byte_reader *from, uint64_t size) {
    from->overrun |= size > (uint64_t)(from->end - from->next);
    if (from->overrun) return NULL;
    from->next += size;
    return from->next - size;
}

static inline tc_byte_reader tc_bytes_at(tc_file file, uint64_t offset) {
    tc_byte_reader rest = {file.bytes, file.bytes + file.size};
    tc_bytes_take(&rest, offset);
    return rest;
}

/* Reads an unsigned number of up to eight bytes. */
static inline uint64_t tc_bytes_number(tc_byte_reader *from, int size) {
    const uint8_t *bytes = tc_bytes_take(from, size);
    uint64_t number = 0;
    while (bytes && size--) number = number << 8 | bytes[size];
    return number;
}
