/* A sweep makes a map on the vector unit, a block at a time. The kernel fills each block, and the sweep does the rest:
 * it shares the map out in pieces, packs the blocks, and sends them. */
#pragma once

#include "devices/blackhole/kernels/build.h"

/* More slots than this would only make more routines. */
enum { TC_BH_MOST_SOURCES = 40 };

typedef struct tc_bh_sweep tc_bh_sweep;

/* One block of a piece of the result. */
typedef struct {
    tc_bh_assembler *a;
    tc_bh_ring *sources;
    tc_bh_piece piece, block;
    tc_bh_faces faces; /* where the result is to lie */
} tc_bh_turn;

/* A kernel's own struct starts with this. */
struct tc_bh_sweep {
    tc_bh_map out;
    int64_t block_pixels, block_planes;                                                /* at most */
    int64_t (*source_bytes)(const tc_bh_sweep *sweep, int64_t pixels, int64_t planes); /* a slot's, for such a piece */
    void (*fill)(const tc_bh_sweep *sweep, const tc_bh_turn *turn);
    bool reads_bytes, may_overflow;     /* The second is for results that can be larger than their fp16 sources. */
    bool takes_whole_pixels;            /* of a source that is NHWC, and would need a request for each part of one */
    int64_t piece_pixels, piece_planes; /* set by tc_bh_add_sweep() */
};

tc_status tc_bh_add_sweep(tc_bh_build *build, tc_bh_sweep *sweep, tc_error *err);

/* The first of the items, out of `count`, that part `index` of `parts` gets. */
static inline int64_t tc_bh_share(int64_t count, int64_t index, int64_t parts) {
    return tc_ceil_div(count * index, parts);
}

/* Narrows a range of items to the Tensix core's own. */
static inline void tc_bh_take_share(const tc_bh_assembler *a, int64_t *first, int64_t *end) {
    const int64_t count = *end - *first;
    *end = *first + tc_bh_share(count, a->tensix + 1, TC_BH_TENSIX_CORES);
    *first += tc_bh_share(count, a->tensix, TC_BH_TENSIX_CORES);
}

/* The size of the fewest equal parts, in whole octets, that are no larger than `most`. */
static inline int64_t tc_bh_even_part(int64_t total, int64_t most) {
    return tc_round_up(tc_ceil_div(total, tc_ceil_div(total, most)), TC_BH_OCTET);
}

/* Loads the block's pixels and planes of another map, which is broadcast. */
void tc_bh_load_like(const tc_bh_turn *turn, const tc_bh_map *map, int64_t first_row);

/* The same for all the map's planes, whatever the block's are. */
void tc_bh_load_pixels(const tc_bh_turn *turn, const tc_bh_map *map, int64_t first_row);

/* Adds a sweep that copies a map. It can zero the columns that follow the last channel in its plane. */
tc_status tc_bh_add_map_copy(tc_bh_build *build, const tc_bh_map *to, const tc_bh_map *from, bool clears_padding,
                             tc_error *err);

/* Adds a sweep that applies a chain to maps, which are broadcast. */
tc_status tc_bh_add_chain_sweep(tc_bh_build *build, const tc_bh_map *out, const tc_bh_map *inputs, int input_count,
                                const tc_chain_params *params, tc_error *err);

/* Adds a sweep that sums blocks of `size` lines and columns into a map of its own, which then replaces `*map`. */
tc_status tc_bh_add_block_sums(tc_bh_build *build, const uint32_t size[2], tc_bh_map *map, tc_error *err);
