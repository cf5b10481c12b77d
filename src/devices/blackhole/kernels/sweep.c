#include "devices/blackhole/kernels/sweep.h"

/* A piece should be large, since a request costs as much as moving a page. But the workspace must hold two results and
 * two pieces of each of three sources, and each Tensix core needs several pieces to overlap its stages. */
enum { LARGEST_SLOT = 72 << 10, RESULT_SLOTS = 2, FEWEST_PIECES = 4 * TC_BH_TENSIX_CORES };

static int64_t pieces_of(const tc_bh_sweep *s, int64_t pixels, int64_t planes) {
    return s->out.images * s->out.height * tc_ceil_div(s->out.width, pixels) *
           tc_ceil_div(tc_bh_planes_in(&s->out), planes);
}

static bool fits(const tc_bh_sweep *s, int64_t pixels, int64_t planes) {
    return tc_max(s->source_bytes(s, pixels, planes), tc_bh_slot_bytes(&s->out, pixels, planes)) <= LARGEST_SLOT;
}

static void choose_pieces(tc_bh_sweep *s) {
    const int64_t all = tc_bh_planes_in(&s->out);
    int64_t pixels = s->out.width, planes = s->block_planes = tc_min(s->block_planes, all);
    if (s->takes_whole_pixels && fits(s, TC_BH_OCTET, all)) planes = all;
    while (pixels > TC_BH_OCTET && !fits(s, pixels, planes))
        pixels = tc_bh_even_part(s->out.width, tc_max((pixels - 1) / TC_BH_OCTET, 1) * TC_BH_OCTET);
    while (pixels >= 2 * s->block_pixels && pieces_of(s, pixels, planes) < TC_BH_TENSIX_CORES)
        pixels = tc_round_up(pixels / 2, TC_BH_OCTET);
    const bool interleaves =
        !s->out.in_planes && s->out.channels % TC_PLANE; /* which is slow, and must be shared well */
    while (interleaves && pixels > 2 * TC_BH_OCTET && pieces_of(s, pixels, planes) < FEWEST_PIECES)
        pixels = tc_round_up(pixels / 2, TC_BH_OCTET);
    while (s->out.in_planes && planes < all && fits(s, pixels, planes + s->block_planes) &&
           pieces_of(s, pixels, planes + s->block_planes) >= FEWEST_PIECES)
        planes += s->block_planes;
    s->piece_pixels = pixels;
    s->piece_planes = tc_min(planes, all);
}

/* Lines are innermost, so that a kernel that reads several finds most of them fetched. */
static tc_bh_piece piece_at(const tc_bh_sweep *s, int64_t item) {
    const int64_t line = item % (s->out.images * s->out.height), rest = item / (s->out.images * s->out.height);
    const int64_t segments = tc_ceil_div(s->out.width, s->piece_pixels);
    const int64_t x = rest % segments * s->piece_pixels, plane = rest / segments * s->piece_planes;
    return (tc_bh_piece){line / s->out.height,
                         line % s->out.height,
                         x,
                         tc_bh_pixels_from(&s->out, line % s->out.height, x, s->piece_pixels),
                         plane,
                         tc_min(s->piece_planes, tc_bh_planes_in(&s->out) - plane)};
}

static void make_block(const tc_bh_sweep *s, tc_bh_turn *t, const tc_bh_patch *staged) {
    const tc_bh_patch to = tc_bh_patch_from(*staged, t->block.x - t->piece.x, t->block.plane - t->piece.plane);
    t->faces = (tc_bh_faces){0, t->block.pixels, t->block.planes};
    tc_bh_open_block(t->a, false);
    s->fill(s, t);
    if (s->may_overflow && s->out.dtype == TC_F16)
        tc_bh_watch_overflow(t->a, t->faces, tc_bh_channels_in(&s->out, &t->block), false);
    tc_bh_hand_over(t->a);
    tc_bh_pack(t->a, t->faces, &to, TC_BH_AS_IT_IS);
    tc_bh_close_block(t->a);
}

static void assemble(tc_bh_assembler *a, const void *kernel, int64_t first, int64_t end) {
    const tc_bh_sweep *s = kernel;
    tc_bh_ring results, sources;
    tc_bh_make_ring(a, &results, RESULT_SLOTS, tc_bh_slot_bytes(&s->out, s->piece_pixels, s->piece_planes));
    tc_bh_make_ring(a, &sources, 0, s->source_bytes(s, s->piece_pixels, s->piece_planes));
    sources.count = (int)tc_min(sources.count, TC_BH_MOST_SOURCES);
    a->state.reads_bytes = s->reads_bytes;
    tc_bh_take_share(a, &first, &end);
    for (int64_t item = first; item < end && !a->is_full; item++) {
        tc_bh_turn t = {a, &sources, piece_at(s, item), piece_at(s, item)};
        if (!t.piece.pixels) continue;
        const tc_bh_patch staged = tc_bh_stage(a, &results, &s->out, &t.piece);
        const int64_t pixels = tc_bh_even_part(t.piece.pixels, s->block_pixels);
        for (int64_t plane = 0; plane < t.piece.planes; plane += s->block_planes) {
            for (int64_t x = 0; x < t.piece.pixels; x += pixels) {
                t.block.x = t.piece.x + x, t.block.pixels = tc_min(pixels, t.piece.pixels - x);
                t.block.plane = t.piece.plane + plane, t.block.planes = tc_min(s->block_planes, t.piece.planes - plane);
                make_block(s, &t, &staged);
            }
        }
        tc_bh_send(a, &staged, &s->out, &t.piece);
    }
}

tc_status tc_bh_add_sweep(tc_bh_build *build, tc_bh_sweep *sweep, tc_error *err) {
    choose_pieces(sweep);
    return tc_bh_add_streams(build, assemble, sweep, pieces_of(sweep, sweep->piece_pixels, sweep->piece_planes), err);
}

void tc_bh_load_like(const tc_bh_turn *t, const tc_bh_map *map, int64_t first_row) {
    const tc_bh_patch piece = tc_bh_fetch_broadcast(t->a, t->sources, map, t->piece);
    const tc_bh_patch block = tc_bh_patch_from(piece, t->block.x - t->piece.x, t->block.plane - t->piece.plane);
    tc_bh_load(t->a, &block, (tc_bh_faces){first_row, t->block.pixels, t->block.planes});
}

void tc_bh_load_pixels(const tc_bh_turn *t, const tc_bh_map *map, int64_t first_row) {
    tc_bh_turn whole = *t;
    whole.piece.plane = whole.block.plane = 0;
    whole.piece.planes = whole.block.planes = tc_bh_planes_in(map);
    tc_bh_load_like(&whole, map, first_row);
}
