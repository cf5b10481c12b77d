/* What all five RISC-V cores share. Their rules of ordering are those of the ISA documents' page
 * BabyRISCV/MemoryOrdering. */
#pragma once

#include <stdbool.h>

#include "devices/blackhole/firmware/jobs.h"

#ifdef __riscv
/* NOLINTNEXTLINE(performance-no-int-to-ptr,bugprone-macro-parentheses): these are fixed addresses. */
#define AT(type, address) (*(volatile type *)(address))

/* A core's small cache does not see what the network, the packer or another core writes to L1, until a fence empties
 * it. */
static inline void fence(void) { __asm__ volatile("fence" ::: "memory"); }
#else
/* On a host, a test stands in for a core's surroundings, and holds each access to the rules of a card. */
volatile void *reach(uint32_t address);
void fence(void);
#define AT(type, address) (*(volatile __typeof__(type) *)reach(address))
#endif

#define MAILBOX AT(tc_bh_mailbox, TC_BH_MAILBOX)

#define ALIGNED __attribute__((aligned(TC_BH_LINE)))

/* A kernel's large variables lie in the workspace, which keeps nothing from one command to the next. */
#define IN_WORKSPACE __attribute__((section(".workspace")))

/* This must precede telling another unit to read what this core has stored. A fence only sends the stores on their way;
 * but L1 serves a core's requests in order, so they have landed once a later load is back, which the second fence
 * awaits. */
static inline void publish(void) {
    fence();
    (void)MAILBOX.tensix.value;
    fence();
}

static inline void report(tc_bh_core core, tc_bh_activity activity) { MAILBOX.activity[core].value = activity; }

/* Waits until another core's count has reached `value`, after which all that it wrote before can be seen. */
static inline void await_count(tc_bh_core core, const volatile tc_bh_word *count, uint32_t value) {
    report(core, TC_BH_AWAITS_CORE);
    while ((int32_t)(count->value - value) < 0) fence();
    fence();
    report(core, TC_BH_WORKING);
}

static inline uint32_t least(uint32_t a, uint32_t b) { return a < b ? a : b; }
static inline uint32_t parts_of(uint32_t count, uint32_t size) { return (count + size - 1) / size; }

/* Peels the innermost coordinate off an item's number. */
static inline uint32_t take(uint32_t *number, uint32_t size) {
    const uint32_t coordinate = *number % size;
    *number /= size;
    return coordinate;
}
