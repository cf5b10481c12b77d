/* This file lays out a GEMM's weights, and brings them to each member of a team. */
#include <string.h>

#include "devices/blackhole/kernels/gemm.h"
#include "graph/half.h"

static int64_t bias_rows(const tc_bh_gemm *g, int64_t faces) {
    return g->layer.gemm.epilogue.bias ? TC_BH_SOURCE_ROWS + faces * TC_PLANE : 0;
}

int64_t tc_bh_chunk_offset(const tc_bh_gemm *g, int64_t faces, int64_t chunk) {
    const int64_t *size = g->layer.gemm.window.size;
    const int64_t step = chunk == tc_bh_chunks(g)
                             ? g->layer.steps
                             : tc_layer_step(&g->layer, chunk / size[0], chunk % size[0] * size[1], 0);
    return chunk ? (bias_rows(g, faces) + (step - 1) * faces * TC_PLANE) * tc_bh_row_bytes(g) : 0;
}

/* Each slab has as much room as the first, which is the largest. */
static int64_t slab_step(const tc_bh_gemm *g) { return tc_bh_chunk_offset(g, tc_bh_slab_faces(g, 0), tc_bh_chunks(g)); }

/* The numbers are rounded already, and no fp16 is subnormal. */
static char *append(const tc_bh_gemm *g, char *to, const float *numbers, int64_t count) {
    if (g->operand == TC_F32) return (char *)memcpy(to, numbers, count * sizeof *numbers) + count * sizeof *numbers;
    uint16_t *halves = (uint16_t *)to;
    for (int64_t i = 0; i < count; i++) {
        const uint32_t bits = (tc_f32_bits){numbers[i]}.bits, size = bits >> 13 & 0x3FFFF, least = (127 - 15) << 10;
        halves[i] =
            g->operand == TC_BF16 ? bits >> 16 : (bits >> 31 << 15) | tc_clamp((int64_t)size - least, 0, 0x7FFF);
    }
    return (char *)(halves + count);
}

tc_status tc_bh_load_weights(const tc_bh_build *build, tc_bh_gemm *g, tc_error *err) {
    const tc_layer *l = &g->layer;
    const bool has_bias = l->gemm.epilogue.bias;
    char *packed = tc_alloc(g->slabs, slab_step(g));
    if (!packed) return tc_out_of_memory(err);
    float ones[TC_PLANE];
    tc_layer_bias_inputs(l, ones);
    for (int64_t slab = 0; slab < g->slabs; slab++) {
        char *next = packed + slab * slab_step(g);
        for (int row = 0; has_bias && row < TC_BH_SOURCE_ROWS; row++) next = append(g, next, ones, TC_PLANE);
        for (int64_t step = !has_bias; step < l->steps; step++) {
            for (int64_t i = 0, face = tc_bh_first_face(g, slab); i < tc_bh_slab_faces(g, slab);
                 i++, face += tc_bh_face_step(g))
                next = append(g, next, l->weights[face * l->steps + step][0], TC_PLANE * TC_PLANE);
        }
    }
    const tc_status status = tc_bh_upload(build, packed, g->slabs * slab_step(g), &g->weights, err);
    tc_free(packed);
    return status;
}

/* NoC 1 runs up and to the left. So a multicast from a rectangle's last corner stays inside it, and meets no other. */
int64_t tc_bh_begin_delivery(tc_bh_delivery *d, tc_bh_assembler *a, const tc_bh_gemm *g, int64_t *member) {
    const int64_t x = a->tensix % TC_BH_COLUMNS, y = a->tensix / TC_BH_COLUMNS, columns = g->team_columns,
                  rows = g->team_rows;
    const int64_t first = y / rows * rows * TC_BH_COLUMNS + x / columns * columns,
                  last = first + (rows - 1) * TC_BH_COLUMNS + columns - 1;
    d->a = a;
    d->g = g;
    d->sender = tc_bh_tensix_node(last);
    d->rectangle = d->sender << 12 | tc_bh_tensix_node(first);
    d->receivers = columns * rows - 1;
    d->sends = a->tensix == last;
    d->count = 0;
    tc_bh_make_ring(a, &d->slots, g->chunk_slots, tc_bh_chunk_offset(g, tc_bh_slab_faces(g, 0), 1));
    *member = y % rows * columns + x % columns;
    return y / rows * (TC_BH_COLUMNS / columns) + x / columns;
}

/* A slot that is used again takes a credit from each receiver. None gives one before the last chunk has come, so the
 * sender can count them all together. */
void tc_bh_deliver(tc_bh_delivery *d, int64_t slab, int64_t chunk) {
    tc_bh_assembler *a = d->a;
    tc_bh_slot *slot = &d->slots.slots[d->count % d->slots.count];
    const int64_t faces = tc_bh_slab_faces(d->g, slab), offset = tc_bh_chunk_offset(d->g, faces, chunk);
    const int64_t bytes = tc_bh_chunk_offset(d->g, faces, chunk + 1) - offset;
    const int reuses = ++d->count - d->slots.count;
    if (!d->sends) {
        if (reuses <= 0) return;
        tc_bh_await(a, TC_BH_B, TC_BH_T0, slot->read[TC_BH_T0]);
        tc_bh_await(a, TC_BH_B, TC_BH_ANNOUNCED, d->count - 1);
        return tc_bh_operate(a, TC_BH_B, tc_bh_encode(TC_BH_CREDIT, d->sender, 0), NULL);
    }
    tc_bh_will_write(a, TC_BH_B, slot);
    tc_bh_read_range(a, slot->address, d->g->weights + slab * slab_step(d->g) + offset, bytes);
    if (!d->receivers) return;
    tc_bh_await(a, TC_BH_NC, TC_BH_CREDITS, reuses * (int)d->receivers);
    tc_bh_will_read(a, TC_BH_NC, slot);
    for (int64_t done = 0; done < bytes; done += TC_BH_PAGE) {
        tc_bh_operate(a, TC_BH_NC, tc_bh_encode(TC_BH_MULTICAST, d->receivers, tc_min(bytes - done, TC_BH_PAGE)),
                      (uint32_t[]){d->rectangle, slot->address + done});
    }
    tc_bh_next_mark(a, TC_BH_NC); /* The slot is free before the announcement has arrived. */
    tc_bh_operate(a, TC_BH_NC, tc_bh_encode(TC_BH_ANNOUNCE, d->receivers, d->count), &d->rectangle);
}

uint32_t tc_bh_take_delivery(tc_bh_delivery *d, int64_t number) {
    tc_bh_slot *slot = &d->slots.slots[number % d->slots.count];
    if (!d->sends) tc_bh_await(d->a, TC_BH_T0, TC_BH_ANNOUNCED, (int)number + 1);
    tc_bh_will_read(d->a, TC_BH_T0, slot);
    return slot->address;
}

/* The counter is cleared after the program, so the last announcement must have come by then. */
void tc_bh_end_delivery(const tc_bh_delivery *d) {
    if (!d->sends) tc_bh_await(d->a, TC_BH_B, TC_BH_ANNOUNCED, d->count);
}
