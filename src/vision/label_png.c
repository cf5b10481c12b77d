/* A map of labels as a grey PNG. Every METEOR result has one, and zlib's search takes milliseconds over it. Labels lie
 * in patches, so it is enough to copy from the left or from above, in deflate's fixed codes (RFC 1951). */
#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "vision/image.h"

enum { SHORTEST_COPY = 3, LONGEST_COPY = 258, FARTHEST_COPY = 32768, END_OF_BLOCK = 256 };

typedef struct {
    uint8_t *next;
    uint64_t bits;
    int count;
} bit_writer;

static void put_bits(bit_writer *w, uint32_t bits, int count) {
    w->bits |= (uint64_t)bits << w->count;
    for (w->count += count; w->count >= 8; w->count -= 8, w->bits >>= 8) *w->next++ = (uint8_t)w->bits;
}

/* Codes, unlike numbers, go highest bit first. */
static void put_code(bit_writer *w, uint32_t code, int count) {
    code = (code & 0x5555) << 1 | (code >> 1 & 0x5555);
    code = (code & 0x3333) << 2 | (code >> 2 & 0x3333);
    code = (code & 0x0F0F) << 4 | (code >> 4 & 0x0F0F);
    put_bits(w, __builtin_bswap16((uint16_t)code) >> (16 - count), count);
}

static void put_symbol(bit_writer *w, uint32_t symbol) {
    if (symbol < 144) {
        put_code(w, 0x30 + symbol, 8);
    } else if (symbol < 256) {
        put_code(w, 0x100 + symbol, 9);
    } else {
        put_code(w, symbol < 280 ? symbol - 256 : symbol - 280 + 0xC0, symbol < 280 ? 7 : 8);
    }
}

/* The low bits of a length or a distance follow its code, which holds the `kept` highest. */
static int extra_bits(uint32_t number, int kept) { return (int)tc_max(32 - __builtin_clz(number | 1) - kept, 0); }

static void put_copy(bit_writer *w, uint32_t length, uint32_t distance) {
    const uint32_t more = length - SHORTEST_COPY, back = distance - 1;
    const int of_length = length == LONGEST_COPY ? 0 : extra_bits(more, 3), of_distance = extra_bits(back, 2);
    put_symbol(w, length == LONGEST_COPY ? 285 : 257 + 4 * of_length + (more >> of_length));
    put_bits(w, more % (1U << of_length), of_length);
    put_code(w, 2 * of_distance + (back >> of_distance), 5);
    put_bits(w, back % (1U << of_distance), of_distance);
}

static uint32_t copy_length(const uint8_t *bytes, size_t at, size_t size, size_t distance) {
    if (distance > at || distance > FARTHEST_COPY) return 0;
    const uint8_t *here = bytes + at, *before = here - distance;
    const uint32_t most = (uint32_t)tc_min((int64_t)(size - at), LONGEST_COPY);
    uint32_t length = 0;
    while (length + 8 <= most && !memcmp(here + length, before + length, 8)) length += 8;
    while (length < most && here[length] == before[length]) length++;
    return length;
}

static uint8_t *put_number(uint8_t *out, uint32_t number) {
    for (int shift = 24; shift >= 0; shift -= 8) *out++ = (uint8_t)(number >> shift);
    return out;
}

static uint8_t *put_rows(uint8_t *out, const uint8_t *rows, size_t size, size_t pitch) {
    bit_writer w = {out};
    put_bits(&w, 0x0178, 16); /* zlib's header */
    put_bits(&w, 3, 3);       /* the last block, in fixed codes */
    for (size_t at = 0; at < size;) {
        const uint32_t left = copy_length(rows, at, size, 1), above = copy_length(rows, at, size, pitch);
        const uint32_t length = above > left ? above : left;
        if (length < SHORTEST_COPY) {
            put_symbol(&w, rows[at++]);
        } else {
            put_copy(&w, length, above > left ? pitch : 1);
            at += length;
        }
    }
    put_symbol(&w, END_OF_BLOCK);
    put_bits(&w, 0, -w.count & 7);
    return put_number(w.next, adler32_z(1, rows, size));
}

enum { CHUNK_HEAD = 8 };

/* Around data that is in place already. */
static uint8_t *close_chunk(uint8_t *chunk, const char type[4], uint8_t *end) {
    memcpy(put_number(chunk, end - chunk - CHUNK_HEAD), type, 4);
    return put_number(end, crc32_z(0, chunk + 4, end - chunk - 4));
}

uint8_t *tc_png_encode_grey(const uint8_t *pixels, int width, int height, size_t *size) {
    const size_t pitch = 1 + (size_t)width, row_bytes = pitch * height; /* Each row starts with its filter, 0. */
    uint8_t *rows = tc_alloc(1, row_bytes), *file = rows ? tc_alloc(1, row_bytes + row_bytes / 4 + 128) : NULL;
    if (file) {
        for (int y = 0; y < height; y++) memcpy(rows + y * pitch + 1, pixels + (size_t)y * width, width);
        uint8_t *chunk = mempcpy(file, "\x89PNG\r\n\x1a\n", 8);
        uint8_t *form = put_number(put_number(chunk + CHUNK_HEAD, width), height);
        chunk = close_chunk(chunk, "IHDR", mempcpy(form, (uint8_t[]){8, 0, 0, 0, 0}, 5)); /* eight bits of grey */
        chunk = close_chunk(chunk, "IDAT", put_rows(chunk + CHUNK_HEAD, rows, row_bytes, pitch));
        *size = close_chunk(chunk, "IEND", chunk + CHUNK_HEAD) - file;
    }
    tc_free(rows);
    return file;
}
