/* The host's side of a card, against a stand-in for the tt-kmd driver that holds it to the rules which Tenstorrent's
 * simulator does not enforce. The chip is only memory: no core runs. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "devices/blackhole/dma.h"
#include "devices/devices.h"
#include "support/check.h"

#define PINNED 0x13FFFFFFFFE00000
#define IN_MAILBOX(member) (TC_BH_MAILBOX + offsetof(tc_bh_mailbox, member))

enum { ARC = 8, TABLE = 0x10000100, VALUES = 0x10000200 };
enum { CLOCK, FIRMWARE, COLUMNS, BANKS, TRANSLATES, TAGS };

static struct {
    int memory; /* each node's 4 GiB, one after another */
    uint32_t tags[TAGS];
    bool busy, clock_is_stuck;
    int open_flags, accesses_beyond_the_arc;
    uint32_t cleanup[3]; /* node, address, word */
    void *window;
    bool has_iommu, has_huge_page, is_pinned;
    int file;
    char *buffer, *huge_page;
    size_t buffer_bytes;
} chip;

static void poke(uint32_t node, uint32_t address, uint32_t word) {
    check(pwrite(chip.memory, &word, sizeof word, (off_t)node << 32 | address) == sizeof word, "cannot write");
}

static uint32_t peek(uint32_t node, uint32_t address) {
    uint32_t word;
    check(pread(chip.memory, &word, sizeof word, (off_t)node << 32 | address) == sizeof word, "cannot read");
    return word;
}

static void publish_telemetry(void) {
    static const uint32_t numbers[TAGS] = {14, 28, 34, 36, 40};
    poke(ARC, 0x80030430, VALUES);
    poke(ARC, 0x80030434, TABLE);
    poke(ARC, TABLE + 4, TAGS);
    for (uint32_t i = 0; i < TAGS; i++) {
        poke(ARC, TABLE + 8 + 4 * i, i << 16 | numbers[i]);
        poke(ARC, VALUES + 4 * i, chip.tags[i]);
    }
}

/* ---- What the linker routes here. NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

int __real_open(const char *path, int flags, int mode), __wrap_open(const char *path, int flags, int mode);
int __wrap_ioctl(int file, unsigned long request, uint8_t *bytes);
__typeof__(mmap) __real_mmap, __wrap_mmap;
__typeof__(munmap) __real_munmap, __wrap_munmap;
__typeof__(close) __real_close, __wrap_close;
__typeof__(glob) __real_glob, __wrap_glob;

int __wrap_open(const char *path, int flags, int mode) {
    if (strcmp(path, "/dev/tenstorrent/0") != 0) return __real_open(path, flags, mode);
    chip.open_flags = flags;
    publish_telemetry();
    return chip.file = chip.busy ? (errno = EAGAIN, -1) : dup(chip.memory);
}

/* Closing the driver's file unpins the buffer. */
int __wrap_close(int file) {
    for (uint32_t tensix = 0; file == chip.file && chip.is_pinned && tensix < TC_BH_TENSIX_CORES; tensix++)
        check(peek(tc_bh_tensix_node(tensix), 0xFFB121B0) != 0x46800, "a core runs as the buffer is unpinned");
    chip.is_pinned &= file != chip.file;
    return __real_close(file);
}

void *__wrap_mmap(void *at, size_t size, int access, int flags, int file, off_t offset) {
    if (flags & MAP_HUGETLB && !chip.has_huge_page) return errno = ENOMEM, MAP_FAILED;
    void *mapped = __real_mmap(at, size, access, flags & (MAP_HUGETLB - 1), file, offset);
    if (flags & MAP_SHARED && file >= 0) chip.window = mapped;
    if (flags & MAP_SHARED && file < 0) chip.buffer = mapped, chip.buffer_bytes = size;
    if (flags & MAP_HUGETLB && size <= 1ULL << (flags >> MAP_HUGE_SHIFT)) chip.huge_page = mapped;
    return mapped;
}

int __wrap_munmap(void *at, size_t size) {
    if (at == chip.buffer) {
        check(!chip.is_pinned && size == chip.buffer_bytes, "the buffer is freed while it is pinned, or only in part");
        chip.buffer = NULL;
    }
    return __real_munmap(at, size);
}

int __wrap_glob(const char *pattern, int flags, int (*failed)(const char *, int), glob_t *found) {
    return __real_glob(strstr(pattern, "tenstorrent") ? "/dev/null" : pattern, flags, failed, found);
}

static uint32_t field(const uint8_t *bytes, size_t offset, size_t size) {
    uint32_t value = 0;
    memcpy(&value, bytes + offset, size);
    return value;
}

static void aim(const uint8_t *request) {
    const uint32_t node = field(request, 16, 2) + 64 * field(request, 18, 2);
    check(!request[24] && !request[25], "DRAM is reached by NoC 0 alone, and the host does not multicast");
    check(node == ARC || (chip.cleanup[0] && chip.tags[CLOCK] > 800),
          "a Tensix core is touched before the card is ready");
    check(node == ARC || node % 64 < 17, "the window is aimed at DRAM");
    chip.accesses_beyond_the_arc += node != ARC;
    check(__real_mmap(chip.window, TC_BH_WINDOW, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, chip.memory,
                      (off_t)node << 32 | field(request, 8, 4)) == chip.window,
          "cannot move the window");
}

static int pin(uint8_t *request) {
    check(field(request, 0, 4) == 16, "there is no room for the network's address");
    check(field(request, 4, 4) == (2 | 4), "the address is not from the top, so a late write could reach real memory");
    check(!memcmp(request + 8, (uint64_t[]){(uintptr_t)chip.buffer, chip.buffer_bytes}, 16),
          "what is pinned is not the shared mapping");
    if (!chip.has_iommu && chip.buffer != chip.huge_page) return errno = EINVAL, -1;
    memcpy(request + 24, (uint64_t[]){0x7E00000, PINNED}, 16);
    chip.is_pinned = true;
    return 0;
}

/* The offsets are those of the driver's ioctl.h. */
int __wrap_ioctl(int file, unsigned long request, uint8_t *bytes) {
    (void)file;
    switch (request) {
    case 0xFA00: memcpy(bytes + 10, &(uint16_t){0xB140}, 2); break;
    case 0xFA07: return pin(bytes);
    case 0xFA0B: break;
    case 0xFA0D: aim(bytes); break;
    case 0xFA0E:
        check(field(bytes, 0, 4) == 32 && bytes[8] == 1, "the clean-up is not enabled");
        memcpy(chip.cleanup, (uint32_t[]){bytes[9] + 64 * bytes[10], field(bytes, 16, 4), field(bytes, 24, 4)}, 12);
        break;
    case 0xFA0F:
        if (field(bytes, 0, 4) == 40 && bytes[9] & 15 && bytes[10] & 1 && !chip.clock_is_stuck) chip.tags[CLOCK] = 1350;
        publish_telemetry();
        break;
    default: return errno = EINVAL, -1;
    }
    return 0;
}

int __wrap_usleep(useconds_t microseconds);
int __wrap_usleep(useconds_t microseconds) { return (void)microseconds, 0; }

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) ---- */

static int plug_in_a_p150(void **state) {
    (void)state;
    if (chip.memory) close(chip.memory);
    chip = (__typeof__(chip)){memfd_create("chip", 0), {800, 0x13000000, 0x3FFF & ~0x41, 0xFF, 1}, .has_iommu = true};
    return ftruncate(chip.memory, (off_t)64 * 64 << 32);
}

static void a_chip_that_does_not_fit_is_refused_untouched(void **state) {
    static const struct {
        int tag;
        uint32_t value;
        const char *message;
    } chips[] = {{BANKS, 0xF7, "12 columns of Tensix cores and 7 banks of DRAM; 12 and 8 are needed"},
                 {COLUMNS, 0x7FF, "11 columns"},
                 {TRANSLATES, 0, "does not translate"}};
    for (size_t i = 0; i < sizeof chips / sizeof *chips; i++) {
        plug_in_a_p150(state);
        chip.tags[chips[i].tag] = chips[i].value;
        check_fails(tc_bh_open_card(0, &(tc_bh_transport *){0}, &test_error), TIERCEL_UNSUPPORTED, chips[i].message);
        assert_false(chip.accesses_beyond_the_arc || chip.cleanup[0]);
    }
}

static void a_busy_card_and_an_idle_clock_are_errors(void **state) {
    (void)state;
    chip.clock_is_stuck = true;
    check_fails(tc_bh_open_card(0, &(tc_bh_transport *){0}, &test_error), TIERCEL_DEVICE_FAULT, "stays at 800 MHz");
    chip.busy = true;
    check_fails(tc_bh_open_card(0, &(tc_bh_transport *){0}, &test_error), TIERCEL_UNSUPPORTED, "is in use");
    assert_int_equal(chip.open_flags & (O_EXCL | O_NONBLOCK), O_EXCL | O_NONBLOCK);
}

static void without_an_iommu_the_buffer_is_a_huge_page(void **state) {
    (void)state;
    tc_bh_transport *card;
    chip.has_iommu = false;
    check_fails(tc_bh_open_card(0, &card, &test_error), TIERCEL_UNSUPPORTED, "needs a huge page of 2 MiB");
    assert_null(chip.buffer);
    chip.has_huge_page = true;
    check_ok(tc_bh_open_card(0, &card, &test_error));
    assert_true(chip.is_pinned && card->pinned == chip.huge_page && card->pinned_address == PINNED);
    card->close(card);
    assert_null(chip.buffer);
}

/* Only the stand-in for the firmware can reach this address space, so no byte gets here through the window. */
static char space[12 << 20];
static int orders;

static char *end_of_transfer(uint64_t address, uint64_t bytes, bool on_host) {
    const uint64_t offset = on_host ? address - PINNED : address, size = on_host ? chip.buffer_bytes : sizeof space;
    check(offset < size && bytes <= size - offset && chip.is_pinned, "a transfer leaves its memory");
    return (on_host ? chip.buffer : space) + offset;
}

static tc_status play_the_firmware(tc_bh_transport *card, tc_error *err) {
    (void)card, (void)err;
    const uint32_t leader = tc_bh_tensix_node(0);
    tc_bh_order order;
    check(pread(chip.memory, &order, sizeof order, (off_t)leader << 32 | IN_MAILBOX(order)) > 0, "cannot read");
    const tc_bh_transfer t = order.transfer;
    check(!order.count && t.bytes, "the order is no transfer");
    check(t.direction == TC_BH_ON_CHIP || (t.to - t.from) % TC_BH_PAGE == 0, "a page would take two reads");
    check(t.direction != TC_BH_DOWNLOAD || (t.to | t.bytes) % 64 == 0, "a write to the host is not whole lines");
    memcpy(end_of_transfer(t.to, t.bytes, t.direction == TC_BH_DOWNLOAD),
           end_of_transfer(t.from, t.bytes, t.direction == TC_BH_UPLOAD), t.bytes);
    poke(leader, IN_MAILBOX(finished), peek(leader, IN_MAILBOX(started)));
    orders++;
    return TIERCEL_OK;
}

static void data_moves_only_by_orders_to_the_cores(void **state) {
    (void)state;
    enum { BYTES = (5 << 20) + 3, FIRST = 4001, SECOND = (6 << 20) + 77, GAP = 100 };
    static char want[BYTES], got[BYTES];
    for (uint32_t i = 0; i < BYTES; i++) want[i] = (char)(i * 2654435761U >> 16);
    tc_bh_chip cores = {0};
    check_ok(tc_bh_open_card(0, &cores.transport, &test_error));
    cores.transport->wait = play_the_firmware;
    check_ok(tc_bh_write(&cores, FIRST, want, BYTES, &test_error));
    check_ok(tc_bh_write(&cores, FIRST + GAP, NULL, GAP, &test_error));
    memset(want + GAP, 0, GAP);
    check_ok(tc_bh_copy(&cores, SECOND, FIRST, BYTES, &test_error));
    check_ok(tc_bh_copy(&cores, SECOND, FIRST, 0, &test_error));
    check_ok(tc_bh_read(&cores, SECOND, got, BYTES, &test_error));
    check(!memcmp(space + SECOND, want, BYTES) && !memcmp(got, want, BYTES), "the bytes differ");
    assert_int_equal(orders, 3 + 1 + 1 + 3);
    tc_bh_leave(&cores);
    assert_null(chip.buffer);
}

static void only_b_starts_on_a_clean_tensix_and_a_fault_asks_for_a_reset(void **state) {
    (void)state;
    static const uint32_t leftovers[] = {0xFFB12068, 0xFFB12234, 0xFFB12240};
    for (uint32_t i = 0; i < 3 * TC_BH_TENSIX_CORES; i++) poke(tc_bh_tensix_node(i / 3), leftovers[i % 3], ~0U);
    tc_bh_chip cores = {0};
    check_ok(tc_bh_open_card(0, &cores.transport, &test_error));
    assert_memory_equal(chip.cleanup, ((uint32_t[]){1 + 64 * 2, 0xFFB121B0, 0x47800}), sizeof chip.cleanup);

    static tc_bh_report report;
    uint32_t clock;
    cores.transport->patience_ms = 0;
    check_fails(tc_bh_read(&cores, 0, &clock, sizeof clock, &test_error), TIERCEL_DEVICE_FAULT,
                "stopped before it started; reset the card");
    for (uint32_t tensix = 0; tensix < TC_BH_TENSIX_CORES; tensix++) {
        const uint32_t node = tc_bh_tensix_node(tensix);
        assert_int_equal(peek(node, 0xFFB121B0), 0x47800 & ~(1 << 11));
        assert_true(peek(node, 0) && peek(node, 0x6000) &&
                    peek(node, TC_BH_MAILBOX + offsetof(tc_bh_mailbox, on_card)));
        for (int i = 0; i < 3; i++) assert_int_equal(peek(node, leftovers[i]), 0);
    }
    const int accesses = chip.accesses_beyond_the_arc;
    check_fails(tc_bh_run(&cores, (tc_bh_order){0}, &report, &test_error), TIERCEL_DEVICE_FAULT,
                "the chip has failed; close the model, and reset the card");
    assert_int_equal(chip.accesses_beyond_the_arc, accesses);
    tc_bh_leave(&cores);
    assert_int_equal(peek(tc_bh_tensix_node(TC_BH_TENSIX_CORES - 1), 0xFFB121B0), 0x47800);
}

static void count_mention(void *user, tiercel_log_level level, const char *message) {
    (void)level;
    *(int *)user +=
        strstr(message, "is a Tenstorrent card, which auto never takes; to use it, set device to blackhole") != NULL;
}

static void auto_mentions_a_card_and_leaves_it_alone(void **state) {
    (void)state;
    int mentions = 0;
    tc_pool *pool;
    tc_device *device;
    check_ok(tc_pool_create(1, &pool, &test_error));
    check_ok(
        tc_device_open(&(tc_device_options){.pool = pool, &(tc_log){count_mention, &mentions}}, &device, &test_error));
    assert_true(mentions == 1 && !chip.open_flags);
    tc_device_close(device);
    tc_pool_free(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_chip_that_does_not_fit_is_refused_untouched, plug_in_a_p150),
        cmocka_unit_test_setup(a_busy_card_and_an_idle_clock_are_errors, plug_in_a_p150),
        cmocka_unit_test_setup(without_an_iommu_the_buffer_is_a_huge_page, plug_in_a_p150),
        cmocka_unit_test_setup(data_moves_only_by_orders_to_the_cores, plug_in_a_p150),
        cmocka_unit_test_setup(only_b_starts_on_a_clean_tensix_and_a_fault_asks_for_a_reset, plug_in_a_p150),
        cmocka_unit_test_setup(auto_mentions_a_card_and_leaves_it_alone, plug_in_a_p150),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
