/* A blend is a weighted sum of pixels from anywhere in an NHWC map, which the vector unit adds up in float32. T0 feeds
 * all the units itself, since it finds the pixels as it goes. They come to L1 in granules: see jobs.h. */
#pragma once

#include "devices/blackhole/firmware/coprocessor.h"
#include "devices/blackhole/firmware/kernels.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum { MOST_TERMS = TC_BH_POOL_RUN, BLEND_ROW_BYTES = 64 };

typedef struct {
    tc_bh_address data, end;          /* of the channels that are blended */
    uint32_t pixel_bytes, near_bytes; /* from pixel to pixel, there and in a granule */
    uint32_t granule_bits, slot_bytes;
} blend_source;

/* A kernel keeps this on its stack, which is the core's own fast memory. */
typedef struct {
    float weights[MOST_TERMS];
    uint32_t channel_bytes, first_channel;
    uint32_t lane; /* at which the unpacker starts in a row */
    uint32_t blended_bytes;
    tc_bh_address run_start, run_end; /* where those go */
} blender;

/* The blends between these two are of the channels from `first` on: TC_BH_BLEND_CHANNELS, or all that are left. */
void blends_begin(blender *b, uint32_t channels, uint32_t first);
void blends_end(blender *b);

blend_source blend_source_of(const blender *b, const tc_bh_nhwc *map, uint32_t granule_room);

/* Starts to read a granule into a slot, which the unpacker must be done with. Returns the place of its first pixel. */
uint32_t start_granule(const blender *b, const blend_source *source, uint32_t granule, uint32_t slot);

/* Unpacks the pixel at a place, and notes its weight in `*next`, which lies in the blender's list. Returns the next. */
ALWAYS_INLINE float *blend_in(blender *b, float *next, uint32_t place, float weight) {
    if (place % BLEND_ROW_BYTES != b->lane) {
        b->lane = place % BLEND_ROW_BYTES;
        push(TC_BH_WORD(SETADCXX, ADC_UNPACKER_0 | (b->lane / 4 + TC_BH_BLEND_CHANNELS - 1) << 10 | b->lane / 4));
    }
    push(TC_BH_WORD(SETADC, ADC_UNPACKER_0 | ADC_READ_Y | place / BLEND_ROW_BYTES));
    PUSH_INLINE(TC_BH_WORD(UNPACR, UNPACK | WRITE_NEXT_Z));
    *next = weight;
    return next + 1;
}

/* Adds the terms up to `end` to the sum, which empties the list. */
void add_terms(const blender *b, const float *end);

/* The same; and then stores the sum, times `gain`, in the pixel at `to`, and starts the next. */
void blend_out(blender *b, const float *end, tc_bh_address to, float gain);
