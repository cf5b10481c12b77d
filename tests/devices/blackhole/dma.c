/* Transfers by the real firmware, on Tenstorrent's simulator (TIERCEL_TTSIM) or a card (TIERCEL_TEST_BLACKHOLE). */
#include <stdlib.h>
#include <string.h>

#include "chip.h"

enum { MARGIN = 100, MOST_BYTES = (9 << 20) + 5 };

static const uint64_t end_of_l1 = (uint64_t)TC_BH_L1_PAGES * TC_BH_PAGE, weights = 29ULL << 30;
static tc_bh_chip chip;
static char want[MOST_BYTES + 2 * MARGIN], got[sizeof want];

static void open_chip(void) {
    const char *simulator = getenv("TIERCEL_TTSIM");
    skip_without_chip();
    check_ok(simulator ? tc_bh_open_simulator(simulator, &chip.transport, &test_error)
                       : tc_bh_open_card(0, &chip.transport, &test_error));
}

static int close_chip(void **state) {
    (void)state;
    if (chip.transport) tc_bh_leave(&chip);
    chip = (tc_bh_chip){0};
    return 0;
}

/* The bytes go up, across and down, and the zeros on either side of their target must stay. */
static void check_round_trip(uint64_t to, uint64_t from, size_t bytes) {
    check_context("%zu bytes from %zx to %zx", bytes, (size_t)from, (size_t)to);
    const size_t size = MARGIN + bytes + MARGIN;
    for (size_t i = 0; i < size; i++) want[i] = (char)((i + to + from) * 2654435761U >> 16);
    check_ok(tc_bh_write(&chip, from - MARGIN, want, size, &test_error));
    check_ok(tc_bh_write(&chip, to - MARGIN, NULL, size, &test_error));
    check_ok(tc_bh_copy(&chip, to, from, bytes, &test_error));
    check_ok(tc_bh_read(&chip, to - MARGIN, got, size, &test_error));
    memset(want, 0, MARGIN);
    memset(want + MARGIN + bytes, 0, MARGIN);
    check(!memcmp(got, want, size), "the bytes differ");
}

static void bytes_of_any_alignment_come_back(void **state) {
    (void)state;
    static const int offsets[] = {0, -1, -48, 1 - TC_BH_PAGE};
    open_chip();
    for (int i = 0; i < 4 * 4; i++) {
        check_round_trip(end_of_l1 + offsets[i % 4], weights + offsets[i / 4], 2 * TC_BH_PAGE + i);
        check_round_trip(weights + offsets[i % 4], end_of_l1 + offsets[i / 4], 1 + 5 * i);
    }
}

static void more_than_the_buffer_and_a_batch_comes_back(void **state) {
    (void)state;
    open_chip();
    check_round_trip((4ULL << 30) - (1 << 20) + 256, end_of_l1 - (4 << 20), MOST_BYTES);
}

static void the_simulator_guards_the_hosts_other_memory(void **state) {
    (void)state;
    open_chip();
    if (chip.transport->is_card) skip();
    const tc_bh_transfer stray = {chip.transport->pinned_address - TC_BH_LINE, 0, TC_BH_LINE, TC_BH_DOWNLOAD};
    check_fails(tc_bh_run_transfer(&chip, stray, &test_error), TIERCEL_DEVICE_FAULT, "outside the pinned buffer");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(bytes_of_any_alignment_come_back, close_chip),
        cmocka_unit_test_teardown(more_than_the_buffer_and_a_batch_comes_back, close_chip),
        cmocka_unit_test_teardown(the_simulator_guards_the_hosts_other_memory, close_chip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
