#include "devices/blackhole/firmware/network.h"

#include <stddef.h>

#define NOC(offset) AT(uint32_t, n->registers + (offset))
#define IN_MAILBOX(member) (TC_BH_MAILBOX + offsetof(tc_bh_mailbox, member))

enum {
    TARGET = 0x00,
    TARGET_HIGH = 0x04,
    TARGET_NODE = 0x08,
    RETURN = 0x0C,
    RETURN_HIGH = 0x10,
    RETURN_NODE = 0x14,
    TAG = 0x18,
    KIND = 0x1C,
    LENGTH = 0x20,
    OPERAND = 0x28,
    EXCLUDED = 0x2C,
    START = 0x40,
    ATOMICS_DONE = 0x200,
    WRITES_DONE = 0x204,
    READS_DONE = 0x208,
};

enum { READ = 0x10, ATOMIC = 0x11, WRITE = 0x12, TO_MANY_ON_A_RESERVED_PATH = 0x120, ADD_TO_WORD = 0x107C };
enum { PCIE_NODE = 19 + 64 * 24 };

noc noc_0, noc_1;

/* The counters run on from whatever used the chip before. */
void network_start(noc *n, tc_bh_core user) {
    n->registers = n == &noc_0 ? 0xFFB20000 : 0xFFB30000;
    n->own_node = tc_bh_tensix_node(MAILBOX.tensix.value);
    n->user = user;
    n->reads = NOC(READS_DONE);
    n->writes = NOC(WRITES_DONE);
    n->atomics = NOC(ATOMICS_DONE);
    NOC(TARGET_HIGH) = NOC(RETURN_HIGH) = NOC(TAG) = NOC(EXCLUDED) = 0;
    NOC(OPERAND) = 1;
}

/* The registers belong to the last request until START reads 0. That load follows the store to START, as it has the
 * same address, and stores to one unit keep their order. */
static inline void await_registers(const noc *n) {
    if (!NOC(START)) return;
    report(n->user, TC_BH_AWAITS_NETWORK);
    while (NOC(START)) continue;
    report(n->user, TC_BH_WORKING);
}

static inline void request(const noc *n, uint32_t kind, tc_bh_place target, tc_bh_place back, uint32_t length) {
    await_registers(n);
    NOC(TARGET) = target.offset;
    NOC(TARGET_NODE) = target.node;
    NOC(RETURN) = back.offset;
    NOC(RETURN_NODE) = back.node;
    NOC(KIND) = kind;
    NOC(LENGTH) = length;
    NOC(START) = 1;
}

static tc_bh_place at_leader(uint32_t address) { return (tc_bh_place){tc_bh_tensix_node(0), address}; }

void start_read(noc *n, uint32_t to, tc_bh_place from, uint32_t bytes) {
    request(n, READ, from, (tc_bh_place){n->own_node, to}, bytes);
    n->reads++;
}

void start_write(noc *n, tc_bh_place to, uint32_t from, uint32_t bytes) {
    request(n, WRITE, (tc_bh_place){n->own_node, from}, to, bytes);
    n->writes++;
}

void start_increment(noc *n, tc_bh_place word) {
    static tc_bh_word ignored;
    request(n, ATOMIC, word, (tc_bh_place){n->own_node, (uintptr_t)&ignored}, ADD_TO_WORD);
    n->atomics++;
}

void read_range(void *to, uint64_t from, uint32_t bytes) {
    for (uint32_t done = 0, count; done < bytes; done += count) {
        count = least(bytes - done, TC_BH_PAGE - (from + done) % TC_BH_PAGE);
        start_read(&noc_0, (uintptr_t)to + done, tc_bh_place_of(from + done, 0), count);
    }
}

void write_range(uint64_t to, const void *from, uint32_t bytes) {
    for (uint32_t done = 0, count; done < bytes; done += count) {
        count = least(bytes - done, TC_BH_PAGE - (to + done) % TC_BH_PAGE);
        start_write(&noc_0, tc_bh_place_of(to + done, 0), (uintptr_t)from + done, count);
    }
}

/* Only the host's addresses have a high word, so it is 0 between their requests. */
static void set_high_word(const noc *n, uint32_t word, uint64_t address) {
    await_registers(n);
    NOC(word) = address >> 32;
}

void start_host_read(void *to, uint64_t from, uint32_t bytes) {
    set_high_word(&noc_0, TARGET_HIGH, from);
    start_read(&noc_0, (uintptr_t)to, (tc_bh_place){PCIE_NODE, (uint32_t)from}, bytes);
    set_high_word(&noc_0, TARGET_HIGH, 0);
}

void start_host_write(uint64_t to, const void *from, uint32_t bytes) {
    set_high_word(&noc_0, RETURN_HIGH, to);
    start_write(&noc_0, (tc_bh_place){PCIE_NODE, (uint32_t)to}, (uintptr_t)from, bytes);
    set_high_word(&noc_0, RETURN_HIGH, 0);
}

void await_network(noc *n) {
    report(n->user, TC_BH_AWAITS_NETWORK);
    while (NOC(READS_DONE) != n->reads || NOC(WRITES_DONE) != n->writes || NOC(ATOMICS_DONE) != n->atomics) continue;
    fence();
    report(n->user, TC_BH_WORKING);
}

void start_multicast(noc *n, uint32_t rectangle, uint32_t receivers, uint32_t address, uint32_t bytes) {
    publish();
    request(n, WRITE | TO_MANY_ON_A_RESERVED_PATH, (tc_bh_place){n->own_node, address},
            (tc_bh_place){rectangle, address}, bytes);
    n->writes += receivers;
}

/* It has NoC 0 to itself, since weights go over NoC 1. */
void broadcast(uint32_t address, uint32_t bytes) {
    start_multicast(&noc_0, tc_bh_tensix_node(0) << 12 | tc_bh_tensix_node(TC_BH_TENSIX_CORES - 1),
                    TC_BH_TENSIX_CORES - 1, address, bytes);
    await_network(&noc_0);
}

void arrive(void) {
    await_network(&noc_0);
    MAILBOX.arrived.value++;
    if (MAILBOX.tensix.value) start_increment(&noc_0, at_leader(IN_MAILBOX(arrivals)));
}

void depart(void) {
    const uint32_t barriers = MAILBOX.arrived.value;
    if (MAILBOX.tensix.value) {
        await_count(TC_BH_B, &MAILBOX.released, barriers);
    } else {
        await_count(TC_BH_B, &MAILBOX.arrivals, barriers * (TC_BH_TENSIX_CORES - 1));
        MAILBOX.released.value = barriers;
        broadcast(IN_MAILBOX(released), sizeof(uint32_t));
    }
    await_network(&noc_0);
    MAILBOX.passed.value = barriers;
}

void report_failure(noc *n, tc_bh_outcome outcome) {
    static volatile uint8_t bytes[16] __attribute__((aligned(16)));
    const uint32_t command = MAILBOX.command.value;
    bytes[0] = bytes[command % 16] = outcome;
    publish();
    start_write(n, at_leader(TC_BH_OUTCOMES + command), (uintptr_t)&bytes[command % 16], 1);
    start_write(n, at_leader(IN_MAILBOX(failed)), (uintptr_t)bytes, 1);
    await_network(n);
}
