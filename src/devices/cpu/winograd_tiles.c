#include "devices/cpu/winograd_tiles.h"

#include "base/numbers.h"

typedef struct {
    int64_t first, pixels;
} span;

/* The point at infinity does, and at stride 2 so does the last odd input. */
static bool serves_only_last_pixel(tc_winograd_scheme scheme, int point) {
    return point == tc_winograd_points(scheme) - 1 || (scheme == TC_STRIDED && point == 4);
}

/* Of the tiles that cover so many pixels, those that keep their last. */
static int64_t whole_tiles(tc_winograd_scheme scheme, int64_t pixels) {
    const int64_t most = tc_winograd_pixels(scheme);
    return tc_max(pixels - tc_ceil_div(pixels, most) * (most - 1), 0);
}

static span span_of(tc_winograd_scheme scheme, const tc_winograd_axis *axis, int64_t tile) {
    const int64_t d = axis->dilation, phase = tile % d, place = tile / d, most = tc_winograd_pixels(scheme);
    const int64_t pixels = tc_ceil_div(axis->pixels - phase, d), whole = whole_tiles(scheme, pixels);
    const int64_t first = place * (most - 1) + tc_min(place, whole);
    return (span){first * d + phase, tc_min(most - (place >= whole), pixels - first)};
}

static tc_winograd_axis axis_of(tc_winograd_scheme scheme, int64_t pixels, int64_t dilation) {
    const int64_t reach = tc_winograd_pixels(scheme) * dilation;
    return (tc_winograd_axis){pixels, dilation, pixels / reach * dilation + tc_min(pixels % reach, dilation)};
}

tc_winograd_tiling tc_winograd_tiling_of(tc_winograd_scheme scheme, const int64_t *out, int64_t dilation) {
    const tc_winograd_axis down = axis_of(scheme, out[2], dilation), across = axis_of(scheme, out[3], dilation);
    return (tc_winograd_tiling){scheme, down, across, out[0], out[0] * down.tiles * across.tiles};
}

static int64_t products_along(tc_winograd_scheme scheme, const tc_winograd_axis *axis) {
    const int64_t d = axis->dilation, pixels = axis->pixels / d, longer = axis->pixels % d;
    const int64_t whole = longer * whole_tiles(scheme, pixels + 1) + (d - longer) * whole_tiles(scheme, pixels);
    int64_t products = 0;
    for (int point = 0; point < tc_winograd_points(scheme); point++)
        products += serves_only_last_pixel(scheme, point) ? whole : axis->tiles;
    return products;
}

int64_t tc_winograd_products(const tc_winograd_tiling *t) {
    return t->images * products_along(t->scheme, &t->down) * products_along(t->scheme, &t->across);
}

void tc_winograd_list_tiles(const tc_winograd_tiling *t, int64_t first, int64_t count, tc_winograd_tiles *tiles) {
    tc_winograd_tile unsorted[TC_WINOGRAD_TILES];
    for (int64_t i = 0; i < count; i++) {
        const int64_t line = (first + i) / t->across.tiles;
        const span down = span_of(t->scheme, &t->down, line % t->down.tiles),
                   across = span_of(t->scheme, &t->across, (first + i) % t->across.tiles);
        unsorted[i] = (tc_winograd_tile){line / t->down.tiles, down.first, across.first, down.pixels, across.pixels};
    }
    const int64_t most = tc_winograd_pixels(t->scheme);
    const struct {
        bool tall, wide;
        int64_t *end;
    } kinds[] = {{true, false, &tiles->wide_first},
                 {true, true, &tiles->tall_end},
                 {false, true, &tiles->wide_end},
                 {false, false, &tiles->count}};
    for (int64_t kind = 0, sorted = 0; kind < TC_COUNT(kinds); *kinds[kind++].end = sorted) {
        for (const tc_winograd_tile *tile = unsorted; tile < unsorted + count; tile++) {
            if ((tile->height == most) == kinds[kind].tall && (tile->width == most) == kinds[kind].wide)
                tiles->at[sorted++] = *tile;
        }
    }
}

tc_tile_range tc_winograd_tiles_at(tc_winograd_scheme scheme, const tc_winograd_tiles *tiles, int row, int column) {
    const bool tall = serves_only_last_pixel(scheme, row), wide = serves_only_last_pixel(scheme, column);
    return (tc_tile_range){wide ? tiles->wide_first : 0, tall   ? tiles->tall_end
                                                         : wide ? tiles->wide_end
                                                                : tiles->count};
}
