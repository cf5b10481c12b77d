/* How Winograd's tiles cover a convolution's result.
 *
 * Some points serve only a tile's last pixel, so a tile that lacks that pixel needs no products there. Where whole
 * tiles would reach past the map, the last few each give up a pixel instead: 16 pixels are covered as 6 + 5 + 5.
 *
 * With a dilation of d, the pixels of a tile lie d apart, and d x d tiles interleave to cover a square of the map. */
#pragma once

#include "devices/cpu/kernels.h"

typedef struct {
    int64_t pixels, dilation, tiles;
} tc_winograd_axis;

typedef struct {
    tc_winograd_scheme scheme;
    tc_winograd_axis down, across;
    int64_t images, tiles; /* Tiles are numbered image by image, and line by line. */
} tc_winograd_tiling;

typedef struct {
    int64_t image, y, x, height, width;
} tc_winograd_tile;

/* A run of tiles, sorted so that those of full height are neighbours, and so are those of full width. */
enum { TC_WINOGRAD_TILES = 96 };
typedef struct {
    tc_winograd_tile at[TC_WINOGRAD_TILES];
    int64_t count, tall_end, wide_first, wide_end;
} tc_winograd_tiles;

typedef struct {
    int64_t first, end;
} tc_tile_range;

/* `out` is the shape of the result, as NCHW. */
tc_winograd_tiling tc_winograd_tiling_of(tc_winograd_scheme scheme, const int64_t *out, int64_t dilation);

/* The products that all tiles need, for one channel of the source and one of the result. */
int64_t tc_winograd_products(const tc_winograd_tiling *tiling);

void tc_winograd_list_tiles(const tc_winograd_tiling *tiling, int64_t first, int64_t count, tc_winograd_tiles *tiles);

/* The tiles that need a product at a point. */
tc_tile_range tc_winograd_tiles_at(tc_winograd_scheme scheme, const tc_winograd_tiles *tiles, int row, int column);
