/* More buffers than are fitted one by one. test_plan.c plays whole plans through. */
#include "base/numbers.h"
#include "passes/packing.h"
#include "support/check.h"

enum { COUNT = 6000, LONGEST_LIFE = 20 };

static void many_buffers_share_memory_and_never_clash(void **state) {
    (void)state;
    static tc_buffer buffers[COUNT], *list[2 * COUNT];
    static size_t alive[COUNT + LONGEST_LIFE];
    uint64_t seed = 1;
    size_t peak = 0;
    for (int i = 0; i < COUNT; i++) {
        const size_t bytes = random_next(&seed) % 4096;
        buffers[i] = (tc_buffer){bytes, .id = i, .first = i, .last = i + (int)(random_next(&seed) % LONGEST_LIFE)};
        list[i] = &buffers[i];
        for (int at = i; at <= buffers[i].last; at++) alive[at] += bytes;
        peak = tc_max(peak, alive[i]);
    }
    const size_t total = tc_pack_buffers(&(tc_order){0}, list, COUNT);
    check(total <= 3 * peak, "%zu bytes for a peak of %zu", total, peak);
    for (const tc_buffer *a = buffers; a < buffers + COUNT; a++) {
        check(a->offset + a->bytes <= total, "%d lies past the end", a->id);
        for (const tc_buffer *b = a + 1; b < buffers + COUNT && b->first <= a->last; b++) {
            const bool apart = a->offset + a->bytes <= b->offset || b->offset + b->bytes <= a->offset;
            check(apart || !a->bytes || !b->bytes, "%d and %d overlap", a->id, b->id);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(many_buffers_share_memory_and_never_clash)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
