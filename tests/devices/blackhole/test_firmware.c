/* The firmware's dealings with its coprocessor and the network, compiled for the host, and held to rules of a card that
 * Tenstorrent's simulator does not enforce: there every word and transfer is done at once, and all state starts clean.
 * The numbers are those of the ISA documents. */
#include <stdlib.h>
#include <string.h>

#include "support/check.h"

#include "devices/blackhole/firmware/coprocessor.h"
#include "devices/blackhole/firmware/dma.h"

#define WORDS 0xFFE40000
#define NOC_0 0xFFB20000
#define PINNED 0x13FFFFFFFFE00000

enum { START = 0x40, KIND = 0x1C, LENGTH = 0x20, DONE = 0x200, MULTICASTS = 0x20 };
enum { TARGET = 0x00, RETURN = 0x0C, PCIE = 19 + 64 * 24, PINNED_BYTES = 2 << 20 };

/* Three registers name each end of a request. */
typedef struct {
    uint32_t low, high, node;
} endpoint;

typedef struct {
    uint8_t *to;
    const uint8_t *from;
    uint32_t bytes;
} movement;

static dma_slot slots[DMA_SLOTS] ALIGNED;
static uint8_t pinned[PINNED_BYTES];

/* These are the pages of the chip that have been touched. */
static struct {
    tc_bh_place place;
    uint8_t bytes[TC_BH_PAGE];
} pages[2600];

static struct {
    tc_bh_mailbox mailbox;
    uint32_t last_address, word, noc[0x400 / 4];
    bool sets_value;
    uint32_t value, configuration[256];
    uint32_t in_flight[3]; /* atomics, writes and reads that have not been acknowledged */
    bool multicasting;
    int multicasts;
    bool holds_registers; /* The last request may still need them. */
    bool moves_data, has_posted_writes;
    movement waiting[3][2 * DMA_SLOTS]; /* Bytes move only as they are acknowledged. */
    int page_count, requests;
} core;

static void take_word(uint32_t word) {
    switch (word >> 24) {
    case 0x45:
        core.value = word & 1 ? core.value | (word >> 8 & 0xFFFF) << 16 : word >> 8 & 0xFFFF;
        core.sets_value = true;
        break;
    case 0xA2: core.sets_value &= !(word & 1); break;
    case 0xB0:
        check(!core.sets_value, "WRCFG starts while the scalar unit may be busy");
        core.configuration[word & 0xFF] = core.value;
        for (int i = 0; (word & 0xFF) == 4 && i < 180; i++) core.configuration[i] = 0;
        break;
    default: break;
    }
}

static uint8_t *byte_at(tc_bh_place at) {
    const tc_bh_place start = {at.node, at.offset / TC_BH_PAGE * TC_BH_PAGE};
    int i = 0;
    while (i < core.page_count && (pages[i].place.offset != start.offset || pages[i].place.node != start.node)) i++;
    check(i < (int)(sizeof pages / sizeof *pages), "too many pages are touched");
    core.page_count += i == core.page_count;
    pages[i].place = start;
    return pages[i].bytes + at.offset % TC_BH_PAGE;
}

static uint8_t *far_bytes(endpoint far, uint32_t bytes) {
    check(far.low % TC_BH_PAGE + bytes <= TC_BH_PAGE, "a request crosses the end of a page");
    if (far.node != PCIE) {
        check(!far.high, "an address on the chip has a high word");
        return byte_at((tc_bh_place){far.node, far.low});
    }
    const uint64_t offset = ((uint64_t)far.high << 32 | far.low) - PINNED;
    check(offset < PINNED_BYTES, "the host's memory is reached outside the pinned buffer");
    return pinned + offset;
}

static void take_movement(bool writes) {
    endpoint near, far;
    memcpy(&near, &core.noc[(writes ? TARGET : RETURN) / 4], sizeof near);
    memcpy(&far, &core.noc[(writes ? RETURN : TARGET) / 4], sizeof far);
    const uint32_t bytes = core.noc[LENGTH / 4], offset = near.low - (uint32_t)(uintptr_t)slots, kind = writes ? 1 : 2;
    check(bytes && !near.high && near.node == tc_bh_tensix_node(core.mailbox.tensix.value), "a request is malformed");
    check(offset < sizeof slots && offset % sizeof *slots + bytes <= sizeof *slots, "a request leaves its slot");
    check((near.low - far.low) % (writes ? 16 : 64) == 0, "%x and %x do not agree", near.low, far.low);
    check(core.in_flight[kind] < 2 * DMA_SLOTS, "too many requests are in flight");
    uint8_t *here = (uint8_t *)slots + offset, *there = far_bytes(far, bytes);
    core.waiting[kind][core.in_flight[kind]] = writes ? (movement){there, here, bytes} : (movement){here, there, bytes};
    if (far.node == PCIE) core.has_posted_writes = writes || (core.has_posted_writes && core.in_flight[1]);
    core.requests++;
}

static void take_request(void) {
    const uint32_t kind = core.noc[KIND / 4];
    core.noc[START / 4] = 0;
    core.holds_registers = true;
    if (core.moves_data) take_movement(kind & 2);
    check(core.noc[LENGTH / 4] <= 16 << 10, "a request moves at most 16 KiB");
    if (kind & MULTICASTS) {
        check(!core.mailbox.tensix.value && !core.multicasting, "multicasts on reserved paths must not meet");
        core.multicasting = true;
        core.multicasts++;
    }
    core.in_flight[(kind & 3) == 1 ? 0 : kind & 2 ? 1 : 2] += kind & MULTICASTS ? TC_BH_TENSIX_CORES - 1 : 1;
}

/* What was stored shows only once the next access begins. */
static void settle(void) {
    if (core.last_address == WORDS) take_word(core.word);
    if (core.noc[START / 4]) take_request();
    core.last_address = 0;
}

volatile void *reach(uint32_t address) {
    settle();
    core.last_address = address;
    if (address == TC_BH_MAILBOX) return &core.mailbox;
    if (address - TC_BH_ZEROS < TC_BH_ZERO_BYTES) return &core.word;
    if (address == WORDS || address == 0xFFE80004) return &core.word;
    check(address - NOC_0 < sizeof core.noc, "%08x is no register of NoC 0, which is B's", address);
    const uint32_t index = (address - NOC_0) / 4, counter = index - DONE / 4;
    check(index >= START / 4 || !core.holds_registers, "register %08x is written before START reads 0", address);
    core.holds_registers &= index != START / 4;
    if (counter < 3) { /* An answer comes only to one who looks for it. */
        for (uint32_t i = 0; core.moves_data && i < core.in_flight[counter]; i++)
            memcpy(core.waiting[counter][i].to, core.waiting[counter][i].from, core.waiting[counter][i].bytes);
        core.noc[index] += core.in_flight[counter];
        core.in_flight[counter] = 0;
        core.multicasting &= counter != 1;
    }
    return &core.noc[index];
}

void fence(void) { settle(); }

static int power_on(void **state) {
    (void)state;
    core = (__typeof__(core)){.mailbox.on_card = {1}};
    for (int i = 0; i < 256; i++) core.configuration[i] = ~0U;
    return 0;
}

static void no_configuration_of_an_earlier_program_is_left(void **state) {
    (void)state;
    coprocessor_start(TC_BH_T0);
    for (int i = 0; i < 180; i++) check(core.configuration[i] != ~0U, "word %d is left", i);
    assert_int_equal(core.configuration[220], 0);
}

static void only_the_leader_multicasts_at_a_barrier_and_one_at_a_time(void **state) {
    network_start(&noc_0, TC_BH_B);
    broadcast(TC_BH_MAILBOX, 64);
    core.mailbox.arrivals.value = TC_BH_TENSIX_CORES - 1;
    arrive();
    depart();
    assert_true(core.multicasts == 2 && !core.multicasting);

    power_on(state);
    core.mailbox.tensix.value = core.mailbox.released.value = 1;
    network_start(&noc_0, TC_BH_B);
    start_write(&noc_0, (tc_bh_place){0}, 0, 64);
    arrive();
    assert_int_equal(core.in_flight[1], 0);
    depart();
    assert_true(!core.multicasts && !core.in_flight[0]);
}

static void no_port_of_a_bank_serves_both_networks(void **state) {
    (void)state;
    for (uint32_t i = 0; i < TC_BH_BANKS * TC_BH_BANKS; i++)
        assert_int_not_equal(tc_bh_bank_node(i / TC_BH_BANKS, 0), tc_bh_bank_node(i % TC_BH_BANKS, 1));
}

/* Copies between a range of the pinned buffer, or of the chip's address space, and `bytes`. */
static void access_range(uint64_t address, uint8_t *bytes, size_t size, bool writes) {
    for (size_t done = 0, count; done < size; done += count) {
        const uint64_t at = address + done;
        count = least(size - done, TC_BH_PAGE - at % TC_BH_PAGE);
        uint8_t *there = at >= PINNED ? pinned + (at - PINNED) : byte_at(tc_bh_place_of(at, 0));
        memcpy(writes ? there : bytes + done, writes ? bytes + done : there, count);
    }
}

/* The target must get the source's bytes, and those on either side of it must stay. Returns the count of requests. */
static int check_transfer(tc_bh_transfer t) {
    enum { MARGIN = 64 };
    check_context("%zu bytes from %zx to %zx", (size_t)t.bytes, (size_t)t.from, (size_t)t.to);
    const size_t size = MARGIN + t.bytes + MARGIN;
    uint8_t *want = calloc(2, size), *got = want + size;
    check(want, "out of memory");
    power_on(NULL);
    core.moves_data = true;
    memset(want, 0xEE, size);
    access_range(t.to - MARGIN, want, size, true);
    for (uint32_t i = 0; i < t.bytes; i++) want[MARGIN + i] = (i + t.to) * 2654435761U >> 16;
    access_range(t.from, want + MARGIN, t.bytes, true);
    for (uint32_t tensix = 0; tensix < TC_BH_TENSIX_CORES; tensix++) {
        core.mailbox.tensix.value = tensix;
        core.holds_registers = false;
        network_start(&noc_0, TC_BH_B);
        run_transfer(&t, slots);
        settle();
        check(!core.in_flight[1] && !core.in_flight[2], "a request is still in flight");
        check(!core.has_posted_writes, "no read has pushed the writes through to the host");
        check(!core.noc[TARGET / 4 + 1] && !core.noc[RETURN / 4 + 1], "a high word is left for the kernels");
    }
    access_range(t.to - MARGIN, got, size, false);
    check(!memcmp(got, want, size), "the bytes differ");
    free(want);
    return core.requests;
}

static void transfers_of_any_alignment_move_their_bytes_and_no_others(void **state) {
    (void)state;
    static const uint32_t offsets[] = {0, 1, 16, 63, TC_BH_PAGE - 60, TC_BH_PAGE - 1},
                          sizes[] = {1, 61, TC_BH_PAGE, 3 * TC_BH_PAGE + 5};
    const uint64_t end_of_l1 = (TC_BH_L1_PAGES - 2ULL) * TC_BH_PAGE, weights = 29ULL << 30, host = PINNED + TC_BH_PAGE;
    for (int i = 0; i < 6 * 6 * 4; i++) {
        const uint32_t to = offsets[i % 6], from = offsets[i / 6 % 6], bytes = sizes[i / 36];
        check_transfer((tc_bh_transfer){weights + to, host + from, bytes, TC_BH_UPLOAD});
        check_transfer((tc_bh_transfer){host + to, end_of_l1 + from, bytes, TC_BH_DOWNLOAD});
        check_transfer((tc_bh_transfer){end_of_l1 + to, weights + from, bytes, TC_BH_ON_CHIP});
    }
}

static void a_page_takes_one_read_and_one_write(void **state) {
    (void)state;
    const uint64_t count = DMA_SLOTS * TC_BH_TENSIX_CORES + 130, bytes = count * TC_BH_PAGE; /* more than one batch */
    assert_int_equal(check_transfer((tc_bh_transfer){1ULL << 30, 2ULL << 30, bytes, TC_BH_ON_CHIP}), 2 * count);
    assert_int_equal(check_transfer((tc_bh_transfer){TC_BH_PAGE, PINNED, PINNED_BYTES, TC_BH_UPLOAD}),
                     2 * PINNED_BYTES / TC_BH_PAGE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(no_configuration_of_an_earlier_program_is_left, power_on),
        cmocka_unit_test_setup(only_the_leader_multicasts_at_a_barrier_and_one_at_a_time, power_on),
        cmocka_unit_test(no_port_of_a_bank_serves_both_networks),
        cmocka_unit_test(transfers_of_any_alignment_move_their_bytes_and_no_others),
        cmocka_unit_test(a_page_takes_one_read_and_one_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
