#include "devices/blackhole/assembler/vector.h"

#include <math.h>

#include "base/numbers.h"
#include "graph/half.h"

enum { LARGEST = 7, ROW_LANES = 8, IF_NEGATIVE = 1, IF_NOT_NEGATIVE = 9, ROTATES = 3 };

static void push(tc_bh_assembler *a, uint32_t word) { tc_bh_push(a, a->state.vector_core, word); }

void tc_bh_vector(tc_bh_assembler *a, tc_bh_opcode opcode, int to, int from, int mode, int constant) {
    push(a, TC_BH_WORD(opcode, (constant & 0xFFF) << 12 | from << 8 | to << 4 | mode));
}

void tc_bh_get(tc_bh_assembler *a, int reg, int64_t at) { push(a, TC_BH_VECTOR_ACCESS(SFPLOAD, reg, NO_STEP, at)); }
void tc_bh_put(tc_bh_assembler *a, int reg, int64_t at) { push(a, TC_BH_VECTOR_ACCESS(SFPSTORE, reg, NO_STEP, at)); }

void tc_bh_set_bits(tc_bh_assembler *a, int reg, uint32_t bits) {
    if (bits <= 0xFFFF) return push(a, TC_BH_WORD(SFPLOADI, reg << 20 | 2 << 16 | bits));
    push(a, TC_BH_WORD(SFPLOADI, reg << 20 | bits >> 16));
    if (bits & 0xFFFF) push(a, TC_BH_WORD(SFPLOADI, reg << 20 | 10 << 16 | (bits & 0xFFFF)));
}

void tc_bh_set(tc_bh_assembler *a, int reg, float value) { tc_bh_set_bits(a, reg, (tc_f32_bits){value}.bits); }

void tc_bh_set_constant(tc_bh_assembler *a, int reg, float value) {
    tc_bh_set(a, 0, value);
    push(a, TC_BH_WORD(SFPCONFIG, reg << 4));
    push(a, TC_BH_WORD(SFPNOP, 0));
}

void tc_bh_multiply_add(tc_bh_assembler *a, int to, int x, int y, int term, int signs) {
    push(a, TC_BH_MAD(to, x, y, term) | signs);
}

void tc_bh_columns(tc_bh_assembler *a, int reg) {
    tc_bh_set_bits(a, reg, TC_PLANE - 2);
    tc_bh_vector(a, SFPAND, reg, REG_LANES, 0, 0);
}

void tc_bh_if_columns(tc_bh_assembler *a, int64_t at, int64_t first, int64_t end, int spare) {
    const int64_t odd = at / TC_BH_ODD % 2;
    tc_bh_columns(a, spare);
    if (first > 0) tc_bh_vector(a, SFPIADD, spare, spare, IF_NOT_NEGATIVE, (int)(odd - first));
    if (end < TC_PLANE) tc_bh_vector(a, SFPIADD, spare, spare, IF_NEGATIVE, (int)(first > 0 ? first - end : odd - end));
}

void tc_bh_if_rows(tc_bh_assembler *a, int64_t rows, int spare) {
    tc_bh_vector(a, SFPIADD, spare, REG_LANES, IF_NEGATIVE, (int)-rows * 2 * ROW_LANES);
}

void tc_bh_if_nan(tc_bh_assembler *a, int x, int spare, int other_spare) {
    tc_bh_magnitude(a, spare, x);
    tc_bh_set(a, other_spare, INFINITY);
    tc_bh_if_greater(a, spare, other_spare);
}

void tc_bh_rotate(tc_bh_assembler *a, int to, int from, int64_t lanes) {
    if (!lanes && to != from) tc_bh_move(a, to, from);
    for (int64_t i = 0; i < lanes; i++) tc_bh_vector(a, SFPSHFT2, to, i ? to : from, ROTATES, 0);
}

void tc_bh_fold_in(tc_bh_assembler *a, tc_bh_folding kind, int to, int from) {
    if (kind == TC_BH_FOLD_SUM) return tc_bh_plus(a, to, to, from);
    kind == TC_BH_FOLD_LEAST ? tc_bh_sort(a, to, from) : tc_bh_sort(a, from, to);
}

void tc_bh_fold_across(tc_bh_assembler *a, tc_bh_folding kind, int reg) {
    for (int64_t lanes = 1; lanes < ROW_LANES; lanes *= 2) {
        tc_bh_rotate(a, 1, reg, lanes);
        tc_bh_fold_in(a, kind, reg, 1);
    }
}

void tc_bh_fill_columns(tc_bh_assembler *a, int64_t first_row, int64_t rows, int64_t first, float value) {
    for (int64_t at = 0; first < TC_PLANE && at <= TC_BH_ODD; at += TC_BH_ODD) {
        tc_bh_set(a, 0, value);
        tc_bh_if_columns(a, at, first, TC_PLANE, 1);
        tc_bh_begin_loop(a);
        tc_bh_put(a, 0, first_row + at);
        tc_bh_for_quads(a, rows);
        tc_bh_end_if(a);
    }
}

void tc_bh_spread(tc_bh_assembler *a, int reg, int spare) {
    tc_bh_if_columns(a, 0, 1, TC_PLANE, spare);
    tc_bh_move(a, reg, REG_ZERO);
    tc_bh_end_if(a);
    for (int64_t lanes = 1; lanes < ROW_LANES; lanes *= 2) {
        tc_bh_rotate(a, spare, reg, lanes);
        tc_bh_add_bits(a, reg, spare);
    }
}

/* The turn's last access to Dst also steps to the next turn's place. */
static void end_turns(tc_bh_assembler *a, int mode, int64_t turns) {
    int last = a->body.count - 1;
    while (last >= 0 && a->body.words[last] >> 24 != SFPLOAD && a->body.words[last] >> 24 != SFPSTORE) last--;
    if (last >= 0) a->body.words[last] ^= (NO_STEP ^ mode) << 13;
    tc_bh_end_loop(a, a->state.vector_core, turns);
    if (turns) push(a, TC_BH_WORD(SETRWC, 4));
}

void tc_bh_for_vectors(tc_bh_assembler *a, int64_t rows) {
    end_turns(a, NEXT_VECTOR, tc_round_up(rows, TC_BH_QUAD) / 2);
}
void tc_bh_for_quads(tc_bh_assembler *a, int64_t rows) { end_turns(a, NEXT_QUAD, tc_ceil_div(rows, TC_BH_QUAD)); }
void tc_bh_for_octets(tc_bh_assembler *a, int64_t rows) { end_turns(a, NEXT_OCTET, tc_ceil_div(rows, TC_BH_OCTET)); }

static void watch_vector(tc_bh_assembler *a, int64_t at, bool applies_relu) {
    tc_bh_get(a, 0, at);
    if (!applies_relu) tc_bh_magnitude(a, 0, 0);
    tc_bh_sort(a, 0, LARGEST);
}

/* Rows and columns that hold no pixel or no channel are junk. */
static void watch_face(tc_bh_assembler *a, int64_t first, int64_t pixels, int64_t columns, bool applies_relu) {
    const int64_t whole = pixels / TC_BH_QUAD * TC_BH_QUAD;
    for (int64_t at = first; at < first + tc_min(columns, 2) * TC_BH_ODD; at += TC_BH_ODD) {
        if (columns < TC_PLANE) tc_bh_if_columns(a, at, 0, columns, 1);
        tc_bh_begin_loop(a);
        watch_vector(a, at, applies_relu);
        tc_bh_for_quads(a, whole);
        if (whole < pixels) {
            tc_bh_if_rows(a, pixels - whole, 1);
            watch_vector(a, at + whole, applies_relu);
        }
        tc_bh_end_if(a);
    }
}

void tc_bh_watch_overflow(tc_bh_assembler *a, tc_bh_faces faces, int64_t channels, bool applies_relu) {
    if (!a->state.watches_overflow) tc_bh_move(a, LARGEST, REG_ZERO);
    a->state.watches_overflow = true;
    tc_bh_cut(a, a->state.vector_core);
    const int64_t rows = tc_bh_face_rows(&faces), full = faces.pixels % TC_BH_QUAD ? 0 : channels / TC_PLANE;
    for (int64_t plane = 0, planes = rows == faces.pixels ? full : 1; plane < full; plane += planes) {
        tc_bh_begin_loop(a);
        watch_vector(a, faces.first_row + plane * rows, applies_relu);
        tc_bh_for_vectors(a, planes * faces.pixels);
    }
    for (int64_t plane = full; plane < faces.planes; plane++)
        watch_face(a, faces.first_row + plane * rows, faces.pixels, channels - plane * TC_PLANE, applies_relu);
    tc_bh_cut(a, a->state.vector_core);
}

void tc_bh_report_overflow(tc_bh_assembler *a) {
    if (!a->state.watches_overflow) return;
    tc_bh_slot slot = {TC_BH_LARGEST};
    tc_bh_open_block(a, false);
    if (a->state.vector_core == TC_BH_T1) tc_bh_put(a, LARGEST, 0);
    tc_bh_hand_over(a);
    if (a->state.vector_core == TC_BH_T2) tc_bh_put(a, LARGEST, 0);
    a->state.pack_core = TC_BH_T2; /* If T1 has packed, it is done by now. */
    tc_bh_pack(a, (tc_bh_faces){0, TC_BH_QUAD, 1},
               &(tc_bh_patch){&slot, slot.address, TC_F32, TC_PLANE * sizeof(float)}, TC_BH_AS_IT_IS);
    tc_bh_close_block(a);
    tc_bh_will_read(a, TC_BH_NC, &slot);
    tc_bh_operate(a, TC_BH_NC, TC_BH_CHECK, &slot.address);
}
