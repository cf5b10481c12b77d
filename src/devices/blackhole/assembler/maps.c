#include "devices/blackhole/assembler/maps.h"

#include <string.h>

#include "base/fnv.h"

/* A whole line is fetched with the gaps after its strips, which then serve as its padding. The first strip's lies here.
 */
enum { LEAD = 4 * TC_PLANE * sizeof(float), SPARE_PIXELS = 8 };

/* More zeros than this are quicker read over the network than stored. */
enum { MOST_STORED_ZEROS = 768 };

static int64_t size_of(tc_dtype dtype) { return (int64_t)tc_dtype_size(dtype); }

int64_t tc_bh_channels_in(const tc_bh_map *map, const tc_bh_piece *piece) {
    return tc_min(piece->planes * TC_PLANE, map->channels - piece->plane * TC_PLANE);
}

/* Of a map that is not in planes, the other channels come along unless they are the greater part. */
static bool is_fetched_apart(const tc_bh_map *map, int64_t bytes) { return map->pixel_step > 2 * bytes + TC_BH_LINE; }

/* A result that is not in planes may need room for its planes and for its pixels. */
int64_t tc_bh_slot_bytes(const tc_bh_map *map, int64_t pixels, int64_t planes) {
    const int64_t row = TC_PLANE * size_of(map->dtype), floats = planes * TC_PLANE * (int64_t)sizeof(float);
    const bool is_plain =
        map->dtype == TC_F32 && map->channels % TC_PLANE == 0 && (map->address | map->pixel_step) % 16 == 0;
    const int64_t plain_step = is_fetched_apart(map, floats) ? floats + TC_BH_LINE : tc_max(map->pixel_step, floats);
    const bool is_panel = pixels * row == map->plane_step && pixels == map->width;
    const int64_t bytes = map->in_planes ? (planes * pixels + (is_panel ? 1 : planes) * SPARE_PIXELS) * row
                          : is_plain     ? pixels * plain_step
                                         : (pixels + 4) * (2 * floats + TC_BH_LINE);
    return tc_round_up(LEAD + bytes, TC_BH_LINE);
}

static uint64_t address_of(const tc_bh_map *map, const tc_bh_piece *piece, int64_t x) {
    return map->address + piece->image * map->image_step + piece->y * map->line_step + x * map->pixel_step +
           piece->plane * map->plane_step;
}

static void zero_pixels(tc_bh_assembler *a, const tc_bh_patch *patch, int64_t planes, int64_t first, int64_t end) {
    const int64_t most = TC_BH_PAGE / patch->pixel_step;
    for (; first < end; first += most) {
        tc_bh_operate(a, TC_BH_B, tc_bh_encode(TC_BH_ZERO, planes, tc_min(end - first, most) * patch->pixel_step),
                      (uint32_t[]){tc_bh_patch_from(*patch, first, 0).address, patch->plane_step});
    }
}

static void clear_slot(tc_bh_assembler *a, const tc_bh_slot *slot, int64_t bytes) {
    for (int64_t done = 0; done < bytes; done += TC_BH_ZERO_BYTES) {
        tc_bh_operate(a, TC_BH_B,
                      tc_bh_encode(TC_BH_READ, tc_bh_tensix_node(a->tensix), tc_min(bytes - done, TC_BH_ZERO_BYTES)),
                      (uint32_t[]){TC_BH_ZEROS, slot->address + done});
    }
    tc_bh_operate(a, TC_BH_B, TC_BH_SETTLE, NULL);
}

/* DRAM is read only between addresses that agree modulo a line, so an odd pixel stays odd. */
static void fetch_planes(tc_bh_assembler *a, const tc_bh_map *map, const tc_bh_piece *piece, bool is_there,
                         int64_t room, tc_bh_patch *patch) {
    const int64_t end = piece->x + piece->pixels, gap = map->plane_step / map->pixel_step - map->width;
    const int64_t first = tc_clamp(0, piece->x, end), last = tc_clamp(map->width, first, end);
    const bool whole = piece->x <= 0 && end > tc_bh_pixels_from(map, piece->y, 0, map->width) - 4 && -piece->x <= gap &&
                       end - map->width <= gap && LEAD + piece->planes * map->plane_step <= room;
    patch->address += whole ? LEAD + piece->x * map->pixel_step : (piece->x & 1) * map->pixel_step;
    patch->plane_step = whole ? map->plane_step : tc_round_up(piece->pixels + 1, 4) * map->pixel_step;
    if (is_there) return;
    const int64_t padding[] = {first - piece->x,  last - piece->x, piece->x & 1,
                               patch->plane_step, piece->pixels,   piece->planes};
    const uint64_t zeros = whole ? 0 : tc_digest(TC_EMPTY_DIGEST, padding, sizeof padding);
    const int64_t zero_bytes =
        zeros && zeros == patch->slot->zeros ? 0 : (piece->pixels - last + first) * piece->planes * map->pixel_step;
    const bool clears = !whole && zero_bytes > MOST_STORED_ZEROS + piece->planes * patch->plane_step / TC_BH_LINE;
    patch->slot->zeros = zeros;
    if (clears) clear_slot(a, patch->slot, piece->planes * patch->plane_step);
    for (int64_t plane = 0; plane < (whole ? 1 : piece->planes); plane++) {
        tc_bh_read_range(a, tc_bh_patch_from(*patch, first - piece->x, plane).address,
                         address_of(map, piece, first) + plane * map->plane_step,
                         whole ? piece->planes * map->plane_step : (last - first) * map->pixel_step);
    }
    if (clears || !zero_bytes) return;
    if (whole) tc_bh_operate(a, TC_BH_B, TC_BH_SETTLE, NULL);
    zero_pixels(a, patch, piece->planes, 0, first - piece->x);
    zero_pixels(a, patch, piece->planes, last - piece->x, piece->pixels);
}

static void fetch_pixels(tc_bh_assembler *a, const tc_bh_map *map, const tc_bh_piece *piece, bool is_there,
                         tc_bh_patch *patch) {
    const uint64_t far = address_of(map, piece, piece->x);
    const int64_t bytes = tc_bh_channels_in(map, piece) * size_of(map->dtype);
    const bool apart = is_fetched_apart(map, bytes);
    patch->address += far % TC_BH_LINE;
    patch->plane_step = map->plane_step;
    if (apart) patch->pixel_step = tc_round_up(bytes, TC_BH_LINE) + map->pixel_step % TC_BH_LINE;
    for (int64_t i = 0; !is_there && i < (apart ? piece->pixels : 1); i++) {
        tc_bh_read_range(a, tc_bh_patch_from(*patch, i, 0).address, far + i * map->pixel_step,
                         apart ? bytes : (piece->pixels - 1) * map->pixel_step + bytes);
    }
}

tc_bh_patch tc_bh_fetch(tc_bh_assembler *a, tc_bh_ring *ring, const tc_bh_map *map, tc_bh_piece piece) {
    const int64_t name[] = {(int64_t)address_of(map, &piece, 0), map->pixel_step, piece.x, piece.pixels,
                            tc_bh_channels_in(map, &piece)};
    tc_bh_patch patch = {.dtype = map->dtype, .pixel_step = map->pixel_step};
    const bool is_there = tc_bh_find_slot(a, ring, tc_digest(TC_EMPTY_DIGEST, name, sizeof name), &patch.slot);
    patch.address = patch.slot->address;
    if (!is_there) tc_bh_will_write(a, TC_BH_B, patch.slot);
    map->in_planes ? fetch_planes(a, map, &piece, is_there, ring->bytes, &patch)
                   : fetch_pixels(a, map, &piece, is_there, &patch);
    return patch;
}

tc_bh_patch tc_bh_fetch_broadcast(tc_bh_assembler *a, tc_bh_ring *ring, const tc_bh_map *map, tc_bh_piece piece) {
    if (map->images == 1) piece.image = 0;
    if (map->height == 1) piece.y = 0;
    if (map->width == 1) piece.x = 0, piece.pixels = 1;
    if (map->channels == 1) piece.plane = 0, piece.planes = 1;
    tc_bh_patch patch = tc_bh_fetch(a, ring, map, piece);
    if (map->width == 1) patch.pixel_step = 0;
    if (map->channels == 1) patch.plane_step = 0;
    return patch;
}

/* The packer can write pixels whose channels are whole planes, to addresses that the network can take them from. */
static bool packs_pixels(const tc_bh_map *map, const tc_bh_piece *piece) {
    return !map->in_planes && map->dtype == TC_F32 && tc_bh_channels_in(map, piece) % TC_PLANE == 0 &&
           (address_of(map, piece, piece->x) | map->pixel_step) % 16 == 0;
}

/* A byte is packed as the lowest of a float's. */
tc_bh_patch tc_bh_stage(tc_bh_assembler *a, tc_bh_ring *ring, const tc_bh_map *map, const tc_bh_piece *piece) {
    tc_bh_slot *slot = tc_bh_next_slot(a, ring);
    const tc_dtype dtype = map->dtype == TC_U8 ? TC_F32 : map->dtype;
    const int64_t row = TC_PLANE * size_of(dtype);
    if (packs_pixels(map, piece)) return (tc_bh_patch){slot, slot->address, dtype, piece->planes * row, row};
    const bool is_line = map->in_planes && piece->pixels == map->width;
    return (tc_bh_patch){slot, slot->address, dtype, row,
                         is_line ? map->plane_step : tc_round_up(piece->pixels, 4) * row};
}

/* A whole line goes in one run, with the gaps between its strips. */
static bool is_one_run(const tc_bh_patch *staged, const tc_bh_map *map, const tc_bh_piece *piece) {
    return piece->pixels == map->width && staged->plane_step == map->plane_step;
}

void tc_bh_prefill(tc_bh_assembler *a, const tc_bh_patch *staged, const tc_bh_map *map, const tc_bh_piece *piece) {
    const int64_t runs = is_one_run(staged, map, piece) ? 1 : piece->planes;
    tc_bh_will_write(a, TC_BH_B, staged->slot);
    for (int64_t i = 0; i < runs; i++) {
        tc_bh_read_range(a, staged->address + i * staged->plane_step,
                         address_of(map, piece, piece->x) + i * map->plane_step,
                         (piece->planes - runs) * map->plane_step + piece->pixels * map->pixel_step);
    }
}

static void send_runs(tc_bh_assembler *a, uint64_t far, int64_t far_step, uint32_t near, int64_t near_step,
                      int64_t runs, int64_t bytes, bool joins) {
    if (joins) return tc_bh_write_range(a, far, near, (runs - 1) * far_step + bytes);
    for (int64_t i = 0; i < runs; i++) tc_bh_write_range(a, far + i * far_step, near + i * near_step, bytes);
}

void tc_bh_send(tc_bh_assembler *a, const tc_bh_patch *staged, const tc_bh_map *map, const tc_bh_piece *piece) {
    const uint64_t far = address_of(map, piece, piece->x);
    tc_bh_will_read(a, TC_BH_NC, staged->slot);
    if (map->in_planes) {
        return send_runs(a, far, map->plane_step, staged->address, staged->plane_step, piece->planes,
                         piece->pixels * map->pixel_step, is_one_run(staged, map, piece));
    }
    const int64_t channels = tc_bh_channels_in(map, piece), bytes = channels * size_of(map->dtype);
    const bool joins = bytes == map->pixel_step;
    uint32_t near = staged->address;
    int64_t step = bytes;
    if (!packs_pixels(map, piece)) {
        near += piece->planes * staged->plane_step + far % 16;
        step = joins ? bytes : tc_round_up(bytes, 16) + map->pixel_step % 16;
        const tc_bh_interleaving copy = {
            staged->address, staged->plane_step, size_of(staged->dtype), near, step, size_of(map->dtype), piece->pixels,
            channels};
        uint32_t words[sizeof copy / sizeof(uint32_t)];
        tc_bh_operate(a, TC_BH_NC, TC_BH_INTERLEAVE, memcpy(words, &copy, sizeof copy));
    }
    send_runs(a, far, map->pixel_step, near, step, piece->pixels, bytes, joins);
}

/* ---- Runs */

int64_t tc_bh_run_bytes(const tc_bh_map *map, int64_t rows, int64_t planes) {
    return planes * tc_round_up(rows, TC_PLANE) * map->pixel_step + TC_BH_LINE;
}

/* The part of a run, from `done` rows on, that lies in one line. */
static tc_bh_piece part_of(const tc_bh_map *map, tc_bh_piece run, int64_t done) {
    run.y = (run.x + done) / map->width;
    run.x = (run.x + done) % map->width;
    run.pixels = tc_min(run.pixels - done, map->width - run.x);
    return run;
}

tc_bh_patch tc_bh_fetch_run(tc_bh_assembler *a, tc_bh_ring *ring, const tc_bh_map *map, tc_bh_piece run,
                            int64_t reach) {
    const int64_t name[] = {(int64_t)address_of(map, &run, 0), run.x, run.pixels, run.planes, reach};
    tc_bh_patch patch = {.dtype = map->dtype, map->pixel_step, tc_round_up(reach, TC_PLANE) * map->pixel_step};
    const bool is_there = tc_bh_find_slot(a, ring, tc_digest(TC_EMPTY_DIGEST, name, sizeof name), &patch.slot);
    patch.address = patch.slot->address + (run.x & 1) * map->pixel_step;
    if (is_there) return patch;
    tc_bh_will_write(a, TC_BH_B, patch.slot);
    for (int64_t done = 0; done < run.pixels;) {
        const tc_bh_piece part = part_of(map, run, done);
        const int64_t runs = part.pixels == map->width && patch.plane_step == map->plane_step ? 1 : run.planes;
        for (int64_t i = 0; i < runs; i++) {
            tc_bh_read_range(a, tc_bh_patch_from(patch, done, i).address,
                             address_of(map, &part, part.x) + i * map->plane_step,
                             (run.planes - runs) * map->plane_step + part.pixels * map->pixel_step);
        }
        done += part.pixels;
    }
    zero_pixels(a, &patch, run.planes, run.pixels, reach);
    return patch;
}

tc_bh_patch tc_bh_fetch_panels(tc_bh_assembler *a, tc_bh_ring *ring, const tc_bh_map *map, tc_bh_piece run) {
    const int64_t name[] = {(int64_t)address_of(map, &run, 0), run.x, run.pixels, run.planes};
    tc_bh_patch patch = {.dtype = map->dtype, map->pixel_step, map->plane_step};
    const bool is_there = tc_bh_find_slot(a, ring, tc_digest(TC_EMPTY_DIGEST, name, sizeof name), &patch.slot);
    patch.address = patch.slot->address;
    if (is_there) return patch;
    tc_bh_will_write(a, TC_BH_B, patch.slot);
    for (int64_t panel = 0; panel < run.pixels / map->width; panel++) {
        const tc_bh_piece part = part_of(map, run, panel * map->width);
        tc_bh_read_range(a, tc_bh_patch_from(patch, 0, panel * run.planes).address, address_of(map, &part, 0),
                         run.planes * map->plane_step);
    }
    return patch;
}

void tc_bh_send_run(tc_bh_assembler *a, const tc_bh_patch *staged, const tc_bh_map *map, tc_bh_piece run) {
    if (!map->in_planes) return tc_bh_send(a, staged, map, &run); /* Its lines follow one another. */
    for (int64_t done = 0; done < run.pixels;) {
        const tc_bh_piece part = part_of(map, run, done);
        const tc_bh_patch rest = tc_bh_patch_from(*staged, done, 0);
        tc_bh_send(a, &rest, map, &part);
        done += part.pixels;
    }
}
