/* This file brings a GEMM's source to the matrix unit. A converted piece is [part][phase][plane][pixel], where a phase
 * is the columns of one remainder modulo the stride. */
#include "devices/blackhole/kernels/gemm.h"

static int64_t stride_of(const tc_bh_gemm *g) { return g->layer.gemm.window.stride[1]; }
static int64_t phases_of(const tc_bh_gemm *g) { return tc_min(stride_of(g), tc_bh_columns_read(g, 1)); }
static int parts_of(const tc_bh_gemm *g) { return g->layer.terms > 1 ? 2 : 1; }

static int64_t strip_bytes(const tc_bh_gemm *g) {
    return tc_round_up(tc_ceil_div(tc_bh_columns_read(g, g->segment), stride_of(g)), TC_BH_QUAD) * tc_bh_row_bytes(g);
}

/* The unpacker would only truncate float32. */
bool tc_bh_converts_source(const tc_bh_gemm *g) {
    return stride_of(g) > 1 || g->source.dtype != g->operand || g->operand == TC_F32 || parts_of(g) > 1;
}

int64_t tc_bh_fetched_bytes(const tc_bh_gemm *g) {
    return tc_bh_slot_bytes(&g->source, tc_bh_columns_read(g, g->segment), g->layer.group_planes);
}

/* The unit reads whole octets, and so some pixels past the last. */
int64_t tc_bh_source_bytes(const tc_bh_gemm *g) {
    if (!tc_bh_converts_source(g)) return tc_bh_fetched_bytes(g);
    return parts_of(g) * phases_of(g) * g->layer.group_planes * strip_bytes(g) + TC_BH_OCTET * tc_bh_row_bytes(g);
}

static tc_bh_patch phase_of(const tc_bh_gemm *g, const tc_bh_patch *source, int part, int64_t phase) {
    return tc_bh_patch_from(*source, 0, (part * phases_of(g) + phase) * g->layer.group_planes);
}

tc_bh_patch tc_bh_tap_of(const tc_bh_gemm *g, const tc_bh_patch *source, int64_t column, int term) {
    const int64_t offset = column * g->layer.gemm.window.dilation[1];
    return tc_bh_patch_from(phase_of(g, source, term == 2, offset % stride_of(g)), offset / stride_of(g), 0);
}

/* The packer rounds to 16 bits by itself. A second part is what the first leaves over, and lies after it. */
static void round_faces(tc_bh_assembler *a, const tc_bh_gemm *g, const tc_bh_faces *faces) {
    if (g->operand != TC_F32 && parts_of(g) == 1) return;
    tc_bh_begin_loop(a);
    tc_bh_get(a, 0, 0);
    if (parts_of(g) > 1) tc_bh_move(a, 2, 0);
    tc_bh_round(a, g->operand == TC_F32 ? 13 : 16);
    tc_bh_put(a, 0, 0);
    if (parts_of(g) > 1) tc_bh_minus(a, 2, 2, 0), tc_bh_put(a, 2, tc_bh_rows_of(faces));
    tc_bh_for_vectors(a, tc_bh_rows_of(faces));
}

static void convert_block(tc_bh_assembler *a, const tc_bh_gemm *g, const tc_bh_patch *from, tc_bh_faces faces,
                          int64_t channels, const tc_bh_patch *to) {
    tc_bh_open_block(a, false);
    tc_bh_load(a, from, faces);
    tc_bh_hand_over(a);
    round_faces(a, g, &faces);
    if (g->operand == TC_F16 && from->dtype != TC_F16) tc_bh_watch_overflow(a, faces, channels, false);
    for (int part = 0; part < parts_of(g); part++, faces.first_row += tc_bh_rows_of(&faces)) {
        for (int64_t phase = 0; phase < (tc_bh_packer_sorts(g) ? phases_of(g) : 1); phase++) {
            const tc_bh_patch own = phase_of(g, to, part, phase);
            tc_bh_packer_sorts(g) ? tc_bh_pack_alternate(a, faces, &own, phase)
                                  : tc_bh_pack(a, faces, &own, TC_BH_AS_IT_IS);
        }
    }
    tc_bh_close_block(a);
}

static void convert_run(tc_bh_assembler *a, const tc_bh_gemm *g, const tc_bh_patch *from, tc_bh_piece piece,
                        const tc_bh_patch *to) {
    const int64_t most_rows = TC_BH_BLOCK_ROWS / parts_of(g), pixels = tc_bh_even_part(piece.pixels, most_rows);
    const int64_t channels = tc_bh_channels_in(&g->source, &piece);
    for (int64_t plane = 0; plane < piece.planes; plane += most_rows / pixels) {
        const int64_t planes = tc_min(most_rows / pixels, piece.planes - plane);
        for (int64_t x = 0; x < piece.pixels; x += pixels) {
            const tc_bh_patch in = tc_bh_patch_from(*from, x, plane),
                              out = tc_bh_patch_from(*to, x >> tc_bh_packer_sorts(g), plane);
            convert_block(a, g, &in, (tc_bh_faces){0, tc_min(pixels, piece.pixels - x), planes},
                          tc_min(channels - plane * TC_PLANE, planes * TC_PLANE), &out);
        }
    }
}

tc_bh_patch tc_bh_get_source(tc_bh_assembler *a, const tc_bh_gemm *g, tc_bh_sources *sources, tc_bh_piece piece) {
    if (!tc_bh_converts_source(g)) return tc_bh_fetch(a, &sources->ready, &g->source, piece);
    const int64_t line = piece.image * g->source.height + piece.y,
                  segment = piece.x + g->layer.gemm.window.pad_before[1];
    const int64_t name = (segment * g->source.images * g->source.height + line) * g->layer.planes + piece.plane;
    tc_bh_patch ready = {.dtype = g->operand, .pixel_step = tc_bh_row_bytes(g), strip_bytes(g)};
    const bool is_there = tc_bh_find_slot(a, &sources->ready, name + 1, &ready.slot);
    ready.address = ready.slot->address;
    if (is_there) return ready;
    const tc_bh_patch fetched = tc_bh_fetch(a, &sources->fetched, &g->source, piece);
    if (tc_bh_packer_sorts(g)) return convert_run(a, g, &fetched, piece, &ready), ready;
    for (int64_t phase = 0; phase < phases_of(g); phase++) {
        tc_bh_patch from = tc_bh_patch_from(fetched, phase, 0);
        const tc_bh_patch to = phase_of(g, &ready, 0, phase);
        tc_bh_piece own = piece;
        own.pixels = tc_ceil_div(piece.pixels - phase, stride_of(g));
        from.pixel_step *= stride_of(g);
        convert_run(a, g, &from, own, &to);
    }
    return ready;
}
