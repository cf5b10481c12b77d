/* A walk goes clockwise along the edges of a piece, with the piece on its right. A first round of walks finds the
 * holes, and cuts a slit upwards from each. The second walks through the slits, and so takes a piece's holes along. */
#include "vision/polygons.h"

#include "vision/mask.h"

enum { TOP, RIGHT, BOTTOM, LEFT, SIDES };

/* A cell's low bits say which of its sides have been walked. */
enum { WALKED = (1 << SIDES) - 1, INSIDE = 1 << SIDES, SLIT_ON_LEFT = 2 << SIDES };

typedef struct {
    uint8_t *cells; /* the mask's box, with a border of one cell */
    int64_t width, height, left, top;
    int32_t (*corners)[2];
    int corner_count, corner_capacity;
    tc_arena scratch;
} canvas;

static int64_t step_to(const canvas *c, int side) { return (int64_t[]){-c->width, 1, c->width, -1}[side % SIDES]; }

static bool is_open(const canvas *c, int64_t cell, int side) {
    const int64_t next = cell + step_to(c, side);
    const bool is_slit = side % 2 && c->cells[side % SIDES == LEFT ? cell : next] & SLIT_ON_LEFT;
    return c->cells[next] & INSIDE && !is_slit;
}

/* Adds the corner at which this side of the cell starts. Returns false without memory. */
static bool add_corner(canvas *c, int64_t cell, int side) {
    c->corners = tc_arena_grow(&c->scratch, c->corners, c->corner_count, &c->corner_capacity, sizeof *c->corners);
    if (!c->corners) return false;
    c->corners[c->corner_count][0] = (int32_t)(c->left + cell % c->width + (side == RIGHT || side == BOTTOM));
    c->corners[c->corner_count++][1] = (int32_t)(c->top + cell / c->width + (side >= BOTTOM));
    return true;
}

static bool walk(canvas *c, int64_t cell, int side) {
    c->corner_count = 0;
    for (int before = -1; !(c->cells[cell] >> side & 1);) {
        if (side != before && !add_corner(c, cell, side)) return false;
        c->cells[cell] |= 1 << side;
        before = side;
        if (!is_open(c, cell, side + 1)) {
            side = (side + 1) % SIDES;
            continue;
        }
        cell += step_to(c, side + 1);
        if (!is_open(c, cell, side)) continue;
        cell += step_to(c, side);
        side = (side + SIDES - 1) % SIDES;
    }
    return true;
}

static bool starts_walk(const canvas *c, int64_t cell, int side) {
    return (c->cells[cell] & (INSIDE | 1 << side)) == INSIDE && !(c->cells[cell + step_to(c, side)] & INSIDE);
}

/* An outline is first met at the top of a cell, and a hole at the bottom of one. A slit crosses only rows that the
 * search has left behind, so no later walk of this round meets it. */
static bool cut_slits(canvas *c) {
    for (int64_t cell = 0; cell < c->width * c->height; cell++) {
        if (starts_walk(c, cell, TOP) && !walk(c, cell, TOP)) return false;
        if (!starts_walk(c, cell, BOTTOM)) continue;
        if (!walk(c, cell, BOTTOM)) return false;
        for (int64_t at = cell; c->cells[at] & c->cells[at - 1] & INSIDE; at -= c->width) c->cells[at] |= SLIT_ON_LEFT;
    }
    for (int64_t cell = 0; cell < c->width * c->height; cell++) c->cells[cell] &= ~WALKED;
    return true;
}

static bool paint(canvas *c, const tiercel_mask *mask) {
    int64_t bounds[4];
    tc_mask_bounds(mask, bounds);
    *c = (canvas){NULL, bounds[2] + 2, bounds[3] + 2, bounds[0] - 1, bounds[1] - 1};
    if (!(c->cells = TC_NEW(&c->scratch, uint8_t, c->width * c->height))) return false;
    int64_t start = 0;
    for (size_t i = 0; i < mask->run_count; start += mask->runs[i++]) {
        for (int64_t at = start; i % 2 && at < start + mask->runs[i]; at++)
            c->cells[(at % mask->height - c->top) * c->width + at / mask->height - c->left] = INSIDE;
    }
    return true;
}

static tiercel_polygon *trace(canvas *c, tc_arena *arena, size_t *count) {
    int capacity = 0;
    tiercel_polygon *all = tc_arena_grow(arena, NULL, 0, &capacity, sizeof *all);
    for (int64_t cell = 0; all && cell < c->width * c->height; cell++) {
        if (!starts_walk(c, cell, TOP)) continue;
        const int32_t *xy =
            walk(c, cell, TOP) ? tc_arena_copy(arena, c->corners, c->corner_count * sizeof *c->corners) : NULL;
        all = xy ? tc_arena_grow(arena, all, (int)*count, &capacity, sizeof *all) : NULL;
        if (all) all[(*count)++] = (tiercel_polygon){xy, c->corner_count};
    }
    return all;
}

tc_status tc_mask_polygons(const tiercel_mask *mask, tc_arena *arena, const tiercel_polygon **polygons, size_t *count,
                           tc_error *err) {
    canvas c;
    *count = 0;
    *polygons = paint(&c, mask) && cut_slits(&c) ? trace(&c, arena, count) : NULL;
    tc_arena_release(&c.scratch);
    return *polygons ? TIERCEL_OK : tc_out_of_memory(err);
}

json_t *tc_polygons_json(const tiercel_polygon *polygons, size_t count) {
    json_t *all = json_array();
    for (size_t p = 0; p < count; p++) {
        json_t *xy = json_array();
        for (size_t i = 0; i < 2 * polygons[p].corner_count; i++)
            xy = tc_json_append(xy, json_integer(polygons[p].xy[i]));
        all = tc_json_append(all, xy);
    }
    return all;
}
