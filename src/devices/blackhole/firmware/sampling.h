/* Bilinear samples of an image, and a cache of granules through which they are blended. */
#pragma once

#include "devices/blackhole/firmware/blend.h"

/* A point's four neighbours, line by line. One that lies outside the image has weight 0. */
typedef struct {
    int32_t top, left;
    float weight[4];
} sample;

ALWAYS_INLINE sample sample_at(uint32_t height, uint32_t width, float y, float x) {
    const int32_t top = nearest(y) - ((float)nearest(y) > y), left = nearest(x) - ((float)nearest(x) > x);
    const float down = y - (float)top, across = x - (float)left;
    sample s = {top, left, {(1 - across) * (1 - down), across * (1 - down), (1 - across) * down, across * down}};
    if ((uint32_t)top < height - 1 && (uint32_t)left < width - 1) return s;
    const bool near = x >= -1 && x < (float)width && y >= -1 && y < (float)height;
#pragma GCC unroll 4
    for (uint32_t corner = 0; corner < 4; corner++) {
        if (!near || top + corner / 2 >= height || left + corner % 2 >= width) s.weight[corner] = 0;
    }
    return s;
}

/* `step` counts the bytes from pixel to pixel. */
static inline float number_sampled(tc_bh_address first, uint32_t step, uint32_t width, const sample *s) {
    float sum = 0;
    for (uint32_t corner = 0; corner < 4; corner++) {
        const uint32_t pixel = (s->top + corner / 2) * width + s->left + corner % 2;
        if (s->weight[corner] != 0) sum += s->weight[corner] * load(first + pixel * step, 0);
    }
    return sum;
}

/* Each of the images that are sampled in turn has a set of slots: half for its even lines, and half for its odd. */
enum { SET_SLOTS = 8, SETS = TC_BH_GRANULES / SET_SLOTS };

typedef struct {
    uint32_t granule, place;
} held_granule;

typedef struct {
    blender blender;
    held_granule held[TC_BH_GRANULES];
    bool awaits_reads;
} sampler;

static inline void samples_begin(sampler *c, uint32_t channels, uint32_t first) {
    blends_begin(&c->blender, channels, first);
    for (uint32_t slot = 0; slot < TC_BH_GRANULES; slot++) c->held[slot].granule = TC_BH_ABSENT;
    c->awaits_reads = false;
}

/* Returns the pixel's place, where it will be after await_pixels(). A set serves one source. */
ALWAYS_INLINE uint32_t find_pixel(sampler *c, const blend_source *source, uint32_t set, uint32_t line, uint32_t pixel) {
    const uint32_t granule = pixel >> source->granule_bits,
                   slot = set * SET_SLOTS + granule % (SET_SLOTS / 2) * 2 + line % 2;
    held_granule *held = &c->held[slot];
    if (__builtin_expect(held->granule != granule, false)) {
        if (!c->awaits_reads) await_coprocessor(TC_BH_T0);
        c->awaits_reads = true;
        *held = (held_granule){granule, start_granule(&c->blender, source, granule, slot) -
                                            (granule << source->granule_bits) * source->near_bytes};
    }
    return held->place + pixel * source->near_bytes;
}

ALWAYS_INLINE void await_pixels(sampler *c) {
    if (__builtin_expect(c->awaits_reads, false)) await_network(&noc_0), c->awaits_reads = false;
}

/* Takes up to four places of the blender's list, from `next` on. */
ALWAYS_INLINE float *blend_sample(sampler *c, float *next, const blend_source *source, uint32_t set,
                                  uint32_t first_pixel, uint32_t width, const sample *s) {
    const uint32_t shift = s->left < 0, pixel = first_pixel + s->top * width + s->left + shift,
                   step = shift ? 0 : source->near_bytes;
    const bool takes[] = {s->weight[0] != 0, s->weight[1] != 0, s->weight[2] != 0, s->weight[3] != 0};
    const uint32_t upper = takes[0] || takes[1] ? find_pixel(c, source, set, s->top, pixel) : 0,
                   lower = takes[2] || takes[3] ? find_pixel(c, source, set, s->top + 1, pixel + width) : 0;
    await_pixels(c);
    if (takes[0]) next = blend_in(&c->blender, next, upper, s->weight[0]);
    if (takes[1]) next = blend_in(&c->blender, next, upper + step, s->weight[1]);
    if (takes[2]) next = blend_in(&c->blender, next, lower, s->weight[2]);
    if (takes[3]) next = blend_in(&c->blender, next, lower + step, s->weight[3]);
    return next;
}
