/* This carries out the operations of program.h. */
#include "devices/blackhole/firmware/stream.h"

#include <stddef.h>

#include "devices/blackhole/firmware/coprocessor.h"
#include "devices/blackhole/firmware/kernels.h"
#include "devices/blackhole/firmware/tally.h"
#include "engine/fp16.h"

#define COUNTER(index) (TC_BH_MAILBOX + offsetof(tc_bh_mailbox, counters[index]))
#define TALLIER(core) ((tc_bh_tallier *)&AT(tc_bh_tallier, TC_BH_TALLIERS) + (core))

static inline void count_request(tc_bh_core core, uint32_t bytes) {
#ifdef TC_BH_COUNTING
    TALLIER(core)->tally.requests++;
    TALLIER(core)->tally.request_bytes += bytes;
#endif
    (void)core, (void)bytes;
}

static void settle(tc_bh_core core) {
    if (core == TC_BH_B || core == TC_BH_NC) return await_network(core == TC_BH_B ? &noc_0 : &noc_1);
    await_coprocessor(core);
}

static inline void push_all(tc_bh_core core, const uint32_t *code, uint32_t count) {
    ((void (*)(void))(uintptr_t)code)(); /* NOLINT(performance-no-int-to-ptr): the host has written it. */
#ifdef TC_BH_COUNTING
    for (uint32_t i = 0; i < count; i++) tc_bh_tally_word(TALLIER(core), tc_bh_word_in(code[i]));
#endif
    (void)core, (void)count;
}

static void set_mop(tc_bh_core core, const uint32_t *words) {
    configure_mop(words);
#ifdef TC_BH_COUNTING
    for (uint32_t i = 0; i < TC_BH_MOP_WORDS; i++) TALLIER(core)->mop[i] = words[i];
#endif
    (void)core;
}

static void zero(uint32_t address, uint32_t stride, uint32_t count, uint32_t bytes) {
    for (; count--; address += stride) {
        for (uint32_t at = address; at < address + bytes; at += 16)
            AT(uint32_t, at) = 0, AT(uint32_t, at + 4) = 0, AT(uint32_t, at + 8) = 0, AT(uint32_t, at + 12) = 0;
    }
}

static void interleave(const tc_bh_interleaving p) {
    for (uint32_t c = 0; c < p.channels; c++) {
        uint32_t from = p.from + c / 16 * p.plane_step + c % 16 * p.from_size, to = p.to + c * p.size;
        for (uint32_t left = p.pixels; left--; from += 16 * p.from_size, to += p.pixel_step) {
            if (p.size == 4) {
                AT(uint32_t, to) = AT(uint32_t, from);
            } else if (p.size == 2) {
                AT(uint16_t, to) = AT(uint16_t, from);
            } else {
                AT(uint8_t, to) = AT(uint8_t, from);
            }
        }
    }
    publish();
}

static void check(uint32_t address) {
    uint32_t largest = 0;
    for (uint32_t lane = 0; lane < 32; lane++) {
        const uint32_t bits = AT(uint32_t, address + 8 * lane);
        largest = bits > largest ? bits : largest;
    }
    if (largest >= bits_of(TC_LEAST_FP16_OVERFLOW)) report_failure(&noc_1, TC_BH_OVERFLOWED);
}

/* These are the operations that are not in the hot loop, which must fit the cores' small instruction caches. */
static __attribute__((noinline)) void carry_out(tc_bh_core core, uint32_t word, const uint32_t *more) {
    const uint32_t small = tc_bh_small_of(word), large = tc_bh_large_of(word);
    const tc_bh_operation code = tc_bh_code_of(word);
    if (code >= TC_BH_READ && code <= TC_BH_CREDIT) count_request(core, code <= TC_BH_MULTICAST ? large : sizeof word);
    switch (code) {
    case TC_BH_CONFIGURE_MOP: return set_mop(core, more);
    case TC_BH_AWAIT: return await_count(core, &MAILBOX.counters[small], more[0]);
    case TC_BH_SETTLE: return settle(core);
    case TC_BH_SIGNAL:
        settle(core);
        MAILBOX.counters[core].value = large; /* Stores to L1 keep their order. */
        return;
    case TC_BH_READ: return start_read(&noc_0, more[1], (tc_bh_place){small, more[0]}, large);
    case TC_BH_WRITE: return start_write(&noc_1, (tc_bh_place){small, more[0]}, more[1], large);
    case TC_BH_MULTICAST: return start_multicast(&noc_1, more[0], small, more[1], large);
    case TC_BH_ANNOUNCE:
        settle(core);
        MAILBOX.counters[TC_BH_ANNOUNCED].value = large;
        return start_multicast(&noc_1, more[0], small, COUNTER(TC_BH_ANNOUNCED), sizeof(uint32_t));
    case TC_BH_CREDIT: return start_increment(&noc_0, (tc_bh_place){small, COUNTER(TC_BH_CREDITS)});
    case TC_BH_ZERO: return zero(more[0], more[1], small, large);
    case TC_BH_INTERLEAVE: return interleave(*(const tc_bh_interleaving *)more);
    case TC_BH_CHECK: return check(more[0]);
    default: return run_job((const tc_bh_job *)more);
    }
}

static void run_stream(tc_bh_core core, const uint32_t *program, const uint32_t *next) {
    for (uint32_t word; (word = *next++) != TC_BH_END;) {
        const tc_bh_operation code = tc_bh_code_of(word);
        if (code == TC_BH_PUSH) {
            push_all(core, next, tc_bh_large_of(word));
            next += tc_bh_large_of(word) + 1;
        } else if (code == TC_BH_CALL) {
            for (uint32_t left = tc_bh_small_of(word); left--;)
                run_stream(core, program, program + tc_bh_large_of(word));
        } else {
            carry_out(core, word, next);
            if (code == TC_BH_KERNEL) return;
            next += tc_bh_operands_of(word);
        }
    }
}

void clear_tally(tc_bh_core core, uint32_t from) {
#ifdef TC_BH_COUNTING
    for (uint32_t i = from / 4; i < sizeof(tc_bh_tallier) / 4; i++) ((volatile uint32_t *)TALLIER(core))[i] = 0;
#endif
    (void)core, (void)from;
}

void run_program(tc_bh_core core, const uint32_t *program) {
    clear_tally(core, offsetof(tc_bh_tallier, mop));
    run_stream(core, program, program + program[core]);
    settle(core);
}
