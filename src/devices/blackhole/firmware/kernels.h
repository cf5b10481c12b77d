/* A kernel does the items of a job from `first` to `end` - 1. */
#pragma once

#include "devices/blackhole/firmware/dma.h"
#include "devices/blackhole/firmware/maths.h"
#include "devices/blackhole/firmware/memory.h"

typedef void kernel(const tc_bh_job *job, uint32_t first, uint32_t end);

kernel float_gemm, copy, chain, softmax, moments, bev_pool, store_entry, warp_history, shift_history, lift, grid_sample,
    select_best, center_lookup, reduce, running_sum, arg, gather, attention;

/* T0 does this Tensix core's share. */
void run_job(const tc_bh_job *job);

enum { BLENDED_BYTES = 60 << 10 };

/* L1 for the running kernel. */
extern union ALIGNED workspace {
    float rows[3][TC_BH_MOST_FLOATS];
    struct {
        uint32_t maxima[TC_BH_MOST_FLOATS];
        uint64_t keys[TC_BH_MOST_FLOATS];
        float window[3][TC_BH_PEAK_RUN + 2][16];
    };
    struct {
        union {
            char granules[TC_BH_GRANULES * (TC_BH_GRANULE + TC_BH_LINE)];
            struct {
                char small_granules[TC_BH_POOL_SLOTS * (TC_BH_POOL_GRANULE + TC_BH_LINE)];
                char depths[TC_BH_POOL_SLOTS * TC_BH_DEPTH_LINE * sizeof(float) + TC_BH_LINE];
            };
        };
        char blended[BLENDED_BYTES];
        struct {
            uint32_t entry;
            float transform[6];
        } warps[TC_BH_MOST_WARPS];
    };
    dma_slot slots[DMA_SLOTS];
} workspace;

static inline float *zeroed_row(uint32_t count) {
    for (uint32_t i = 0; i < count; i++) workspace.rows[0][i] = 0;
    return workspace.rows[0];
}

static inline void add_scaled(float *sums, float weight, tc_bh_address from, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) sums[i] += weight * load(from, i);
}

static inline void store_row(tc_bh_address to, const float *row, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) store(to, i, row[i]);
}

/* Returns the index of a line's first element, if lines are `size` long. */
static inline uint32_t line_start(const tc_bh_lines *p, uint32_t line, uint32_t size) {
    return line / p->inner * size * p->inner + line % p->inner;
}

/* Keys are in the order of their numbers. NaN ranks above every number, and the two zeros are equal. */
static inline uint32_t key_of_bits(uint32_t bits) {
    const uint32_t magnitude = bits & INT32_MAX, middle = 1U << 31;
    return magnitude > bits_of(INFINITE) ? UINT32_MAX : bits >> 31 ? middle - magnitude : middle + magnitude;
}

/* The key is greater for the number that is chosen first. */
static inline uint32_t key_of(const tc_bh_lines *p, uint32_t at) {
    const uint32_t key = key_of_bits(load_word(p->in, at));
    return p->fold == TC_BH_GREATEST ? key : ~key;
}
