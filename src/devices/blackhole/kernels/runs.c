/* A copy whose elements lie in long runs on both sides. B reads them, and NC writes them. */
#include "devices/blackhole/kernels/sweep.h"
#include "engine/iterator.h"

/* A shorter run costs more in requests than in instructions. A slot takes several runs, which share a round trip. */
enum { SHORTEST_RUN = 128, SLOT_BYTES = 2 * TC_BH_PAGE + 2 * TC_BH_LINE, SLOTS = 4 };

typedef struct {
    tc_iterator iterator;
    uint64_t addresses[2]; /* as the iterator's operands: where it writes, and where it reads */
    int64_t size, run_bytes, parts;
} run_copy;

/* An item is a page's worth of a run. Returns its bytes. */
static int64_t locate(const run_copy *c, int64_t item, uint64_t at[2]) {
    const int64_t done = item % c->parts * TC_BH_PAGE;
    for (int k = 0; k < 2; k++) {
        at[k] = c->addresses[k] + done;
        for (int64_t axis = c->iterator.rank - 2, rest = item / c->parts; axis >= 0; rest /= c->iterator.dim[axis--])
            at[k] += rest % c->iterator.dim[axis] * c->iterator.step[k][axis] * c->size;
    }
    return tc_min(c->run_bytes - done, TC_BH_PAGE);
}

/* Returns the end of the items that fit the slot. */
static int64_t move_items(tc_bh_assembler *a, const run_copy *c, tc_bh_core core, tc_bh_slot *slot, int64_t item,
                          int64_t end) {
    (core == TC_BH_B ? tc_bh_will_write : tc_bh_will_read)(a, core, slot);
    for (int64_t used = 0; item < end; item++) {
        uint64_t at[2];
        const int64_t bytes = locate(c, item, at), start = used + (int64_t)(at[1] % TC_BH_LINE);
        if (start + bytes > SLOT_BYTES) break;
        core == TC_BH_B ? tc_bh_read_range(a, slot->address + start, at[1], bytes)
                        : tc_bh_write_range(a, at[0], slot->address + start, bytes);
        used = tc_round_up(start + bytes, TC_BH_LINE);
    }
    return item;
}

static void assemble(tc_bh_assembler *a, const void *kernel, int64_t first, int64_t end) {
    tc_bh_ring ring;
    tc_bh_make_ring(a, &ring, SLOTS, SLOT_BYTES);
    tc_bh_take_share(a, &first, &end);
    while (first < end && !a->is_full) {
        tc_bh_slot *slot = tc_bh_next_slot(a, &ring);
        move_items(a, kernel, TC_BH_B, slot, first, end);
        first = move_items(a, kernel, TC_BH_NC, slot, first, end);
    }
}

/* The network keeps each byte's place modulo 16. */
tc_status tc_bh_try_copy_of_runs(tc_bh_build *build, const tc_view *to, const tc_view *from, bool *is_added,
                                 tc_error *err) {
    run_copy c = {tc_iterator_of(to, from, 1),
                  {tc_bh_address_of(build, to->data), tc_bh_address_of(build, from->data)},
                  (int64_t)tc_dtype_size(to->dtype)};
    const tc_iterator *it = &c.iterator;
    const int last = it->rank - 1;
    c.run_bytes = it->dim[last] * c.size;
    c.parts = tc_ceil_div(c.run_bytes, TC_BH_PAGE);
    *is_added = it->step[0][last] == 1 && it->step[1][last] == 1 && c.run_bytes >= SHORTEST_RUN &&
                (c.addresses[0] - c.addresses[1]) % 16 == 0;
    for (int axis = 0; axis < last; axis++) *is_added &= (it->step[0][axis] - it->step[1][axis]) * c.size % 16 == 0;
    if (!*is_added) return TIERCEL_OK;
    return tc_bh_add_streams(build, assemble, &c, tc_shape_count(&to->shape) / it->dim[last] * c.parts, err);
}
