/* A kernel works on a map one piece at a time: B fetches the piece into a slot, and NC sends results from one. */
#pragma once

#include "base/numbers.h"
#include "devices/blackhole/assembler/slots.h"
#include "graph/storage.h"

/* It lies in planes, or else each pixel's channels are neighbours. Steps count bytes. */
typedef struct {
    uint64_t address;
    tc_dtype dtype;
    bool in_planes;
    int64_t images, channels, height, width;
    int64_t image_step, line_step, pixel_step, plane_step;
    int64_t missing; /* A matrix's rows are pixels, and its last line may lack so many. */
} tc_bh_map;

/* Those of `pixels` from `x` on that the line has. There may be none. */
static inline int64_t tc_bh_pixels_from(const tc_bh_map *map, int64_t y, int64_t x, int64_t pixels) {
    return tc_clamp(map->width - (y == map->height - 1 ? map->missing : 0) - x, 0, pixels);
}

static inline int64_t tc_bh_planes_in(const tc_bh_map *map) { return (map->channels + TC_PLANE - 1) / TC_PLANE; }

/* Some planes of some pixels of one line. */
typedef struct {
    int64_t image, y, x, pixels, plane, planes;
} tc_bh_piece;

/* The piece's channels that the map has. */
int64_t tc_bh_channels_in(const tc_bh_map *map, const tc_bh_piece *piece);

/* A patch is a piece in L1. A step of 0 repeats it. */
typedef struct {
    tc_bh_slot *slot;
    uint32_t address;
    tc_dtype dtype;
    int64_t pixel_step, plane_step;
} tc_bh_patch;

static inline tc_bh_patch tc_bh_patch_from(tc_bh_patch patch, int64_t pixel, int64_t plane) {
    patch.address += pixel * patch.pixel_step + plane * patch.plane_step;
    return patch;
}

/* A slot of this size holds any such piece, to fetch or to send. */
int64_t tc_bh_slot_bytes(const tc_bh_map *map, int64_t pixels, int64_t planes);

/* The ring may hold the piece already. In planes it may reach past the ends of its line, where it is zeros. */
tc_bh_patch tc_bh_fetch(tc_bh_assembler *a, tc_bh_ring *ring, const tc_bh_map *map, tc_bh_piece piece);

/* The same, but an axis of size 1 is repeated. Of a single channel, only each row's first column holds it. */
tc_bh_patch tc_bh_fetch_broadcast(tc_bh_assembler *a, tc_bh_ring *ring, const tc_bh_map *map, tc_bh_piece piece);

/* Returns the patch into which a piece of a result is to be packed. Its x is a multiple of 4. */
tc_bh_patch tc_bh_stage(tc_bh_assembler *a, tc_bh_ring *ring, const tc_bh_map *map, const tc_bh_piece *piece);

/* B fills such a patch with the same piece of another map, for the packer to add to. Both are float32 in planes. */
void tc_bh_prefill(tc_bh_assembler *a, const tc_bh_patch *staged, const tc_bh_map *map, const tc_bh_piece *piece);

void tc_bh_send(tc_bh_assembler *a, const tc_bh_patch *staged, const tc_bh_map *map, const tc_bh_piece *piece);

/* ---- Runs of a matrix's rows, which may cross its lines: the piece's y is 0, and its x counts all rows. */

int64_t tc_bh_run_bytes(const tc_bh_map *map, int64_t rows, int64_t planes);

/* The matrix lies in panels. Zeros follow the run, up to `reach` rows, and its planes lie whole faces apart. */
tc_bh_patch tc_bh_fetch_run(tc_bh_assembler *a, tc_bh_ring *ring, const tc_bh_map *map, tc_bh_piece run, int64_t reach);

/* The same for a run of whole panels, with one request for each. A panel's planes follow those of the one before. */
tc_bh_patch tc_bh_fetch_panels(tc_bh_assembler *a, tc_bh_ring *ring, const tc_bh_map *map, tc_bh_piece run);

void tc_bh_send_run(tc_bh_assembler *a, const tc_bh_patch *staged, const tc_bh_map *map, tc_bh_piece run);
