#include "devices/blackhole/assembler/slots.h"

#include "base/numbers.h"

void tc_bh_make_ring(tc_bh_assembler *a, tc_bh_ring *ring, int64_t count, int64_t bytes) {
    const int64_t most = tc_min((a->end - a->free) / bytes, TC_BH_MOST_SLOTS);
    a->is_full |= tc_max(count, 1) > most;
    ring->count = (int)tc_clamp(count ? count : most, 1, TC_BH_MOST_SLOTS);
    ring->bytes = bytes;
    for (int i = 0; i < ring->count; i++, a->free += a->is_full ? 0 : bytes) ring->slots[i] = (tc_bh_slot){a->free};
}

bool tc_bh_find_slot(tc_bh_assembler *a, tc_bh_ring *ring, uint64_t key, tc_bh_slot **slot) {
    *slot = ring->slots;
    for (tc_bh_slot *s = ring->slots; s < ring->slots + ring->count && (*slot)->key != key; s++) {
        if (s->key == key || s->used_at < (*slot)->used_at) *slot = s;
    }
    const bool holds = (*slot)->key == key;
    (*slot)->key = key;
    (*slot)->used_at = ++a->clock;
    return holds;
}

tc_bh_slot *tc_bh_next_slot(tc_bh_assembler *a, tc_bh_ring *ring) {
    tc_bh_slot *slot;
    tc_bh_find_slot(a, ring, a->clock + 1, &slot);
    return slot;
}

static void await_all(tc_bh_assembler *a, tc_bh_core core, const int marks[TC_BH_CORES]) {
    for (int other = 0; other < TC_BH_CORES; other++) tc_bh_await(a, core, other, marks[other]);
}

void tc_bh_will_read(tc_bh_assembler *a, tc_bh_core core, tc_bh_slot *slot) {
    if (!slot) return;
    await_all(a, core, slot->written);
    slot->read[core] = tc_bh_next_mark(a, core);
}

void tc_bh_will_write(tc_bh_assembler *a, tc_bh_core core, tc_bh_slot *slot) {
    if (!slot) return;
    await_all(a, core, slot->read);
    await_all(a, core, slot->written);
    slot->written[core] = tc_bh_next_mark(a, core);
}

static void request_range(tc_bh_assembler *a, tc_bh_operation code, uint64_t far, uint32_t near, int64_t bytes) {
    const bool writes = code == TC_BH_WRITE;
    for (int64_t done = 0, count; done < bytes; done += count) {
        const tc_bh_place place = tc_bh_place_of(far + done, writes);
        count = tc_min(bytes - done, TC_BH_PAGE - place.offset % TC_BH_PAGE);
        tc_bh_operate(a, writes ? TC_BH_NC : TC_BH_B, tc_bh_encode(code, place.node, count),
                      (uint32_t[]){place.offset, near + done});
    }
}

void tc_bh_read_range(tc_bh_assembler *a, uint32_t near, uint64_t far, int64_t bytes) {
    request_range(a, TC_BH_READ, far, near, bytes);
}

void tc_bh_write_range(tc_bh_assembler *a, uint64_t far, uint32_t near, int64_t bytes) {
    request_range(a, TC_BH_WRITE, far, near, bytes);
}
