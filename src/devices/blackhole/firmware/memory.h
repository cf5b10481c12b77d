/* Kernels reach the chip's one address space element by element. Loads go through a cache in L1, and neighbouring
 * stores leave together. So within a command, a Tensix core does not see what it or another has stored. */
#pragma once

#include "devices/blackhole/firmware/network.h"

enum { LINE_BYTES = TC_BH_CACHE_LINE, LINES = TC_BH_CACHE_LINES };

typedef union {
    uint8_t bytes[LINE_BYTES];
    uint32_t words[LINE_BYTES / 4];
    float floats[LINE_BYTES / 4];
} cache_line;

extern cache_line cache[LINES];
extern uint32_t cached[LINES];

void fill_line(uint32_t slot, uint32_t line);

static inline uint32_t slot_of(tc_bh_address address) {
    return (address / LINE_BYTES ^ address / LINE_BYTES / LINES) % LINES;
}

static inline const cache_line *line_at(tc_bh_address address) {
    const uint32_t line = address / LINE_BYTES, slot = slot_of(address);
    if (cached[slot] != line) fill_line(slot, line);
    return &cache[slot];
}

static inline uint8_t load_byte(tc_bh_address at) { return line_at(at)->bytes[at % LINE_BYTES]; }

/* These count in words from `first`. */
static inline uint32_t load_word(tc_bh_address first, uint32_t index) {
    const tc_bh_address at = first + 4 * index;
    return line_at(at)->words[at % LINE_BYTES / 4];
}

static inline float load(tc_bh_address first, uint32_t index) {
    const tc_bh_address at = first + 4 * index;
    return line_at(at)->floats[at % LINE_BYTES / 4];
}

/* Loads one entry of a table of structs. */
void load_words(void *to, tc_bh_address table, uint32_t index, uint32_t size);

/* Loads an int32 or int64 index, which counts from the end if it is negative. The result is `limit` or more if it is
 * out of range. */
uint32_t load_index(tc_bh_address first, uint32_t index, uint32_t bytes, uint32_t limit);

void store_byte(tc_bh_address at, uint8_t value);
void store_word(tc_bh_address first, uint32_t index, uint32_t value);
void store(tc_bh_address first, uint32_t index, float value);
void move_element(tc_bh_address to, tc_bh_address from, uint32_t bytes);

/* The first is called before each job, and the second after it. */
void forget_loads(void);
void finish_stores(void);

static inline void store_int64(tc_bh_address first, uint32_t index, int32_t value) {
    store_word(first, 2 * index, value);
    store_word(first, 2 * index + 1, value >> 31);
}

/* Lines count on from image to image. */
static inline tc_bh_address number_at(const tc_bh_planes *map, uint32_t line, uint32_t x, uint32_t channel) {
    return map->data + line * map->line_step + channel / 16 * map->plane_step + 4 * (16 * x + channel % 16);
}

static inline uint32_t pixels_in(const tc_bh_nhwc *map) { return map->images * map->height * map->width; }
static inline tc_bh_address pixel_at(const tc_bh_nhwc *map, uint32_t pixel) {
    return map->data + 4 * pixel * map->pitch;
}

static inline tc_bh_address pixel_in(const tc_bh_nhwc *map, uint32_t image, uint32_t y, uint32_t x) {
    return pixel_at(map, (image * map->height + y) * map->width + x);
}
