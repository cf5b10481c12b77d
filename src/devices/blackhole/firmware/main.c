/* B of each Tensix core waits for an order, and carries it out in step with the other Tensix cores. It fetches each
 * program, and starts those of the other four cores that have a part in it. */
#include <stddef.h>

#include "devices/blackhole/firmware/coprocessor.h"
#include "devices/blackhole/firmware/kernels.h"
#include "devices/blackhole/firmware/stream.h"

#define CLOCK AT(uint32_t, 0xFFB121F0)
#define SOFT_RESET AT(uint32_t, TC_BH_SOFT_RESET)
#define STAMP(index) AT(uint32_t, TC_BH_STAMPS + 4 * (index))
#define PROGRAM ((uint32_t *)&AT(uint32_t, TC_BH_PROGRAM))

/* The other cores are let out of reset for one task, which also empties their instruction caches. */
static void release(uint32_t cores) {
    uint32_t held = TC_BH_ALL_RISCV & ~tc_bh_reset_bit(TC_BH_B);
    for (tc_bh_core core = TC_BH_T0; core <= TC_BH_NC; core++) {
        MAILBOX.done[core].value = !(cores >> core & 1);
        if (cores >> core & 1) held &= ~tc_bh_reset_bit(core);
    }
    publish();
    SOFT_RESET = held;
}

static void collect(void) {
    for (tc_bh_core core = TC_BH_T0; core <= TC_BH_NC; core++) await_count(TC_BH_B, &MAILBOX.done[core], 1);
    SOFT_RESET = TC_BH_ALL_RISCV & ~tc_bh_reset_bit(TC_BH_B);
}

/* The program has awaited all that was sent to these counters, and nothing more comes before the barrier. */
static void run_together(void) {
    uint32_t cores = 0;
    for (tc_bh_core core = TC_BH_T0; core <= TC_BH_NC; core++) cores |= (PROGRAM[PROGRAM[core]] != TC_BH_END) << core;
    release(cores);
    run_program(TC_BH_B, PROGRAM);
    collect();
    for (uint32_t i = 0; i < TC_BH_COUNTERS; i++) MAILBOX.counters[i].value = 0;
    publish();
}

static void start_fetch(tc_bh_address commands, uint32_t index) {
    static tc_bh_command command ALIGNED;
    const uint32_t tensix = MAILBOX.tensix.value;
    read_range(&command, commands + index * sizeof command, sizeof command);
    await_network(&noc_0);
    read_range(PROGRAM, command.programs + tensix * command.stride, command.lines[tensix] * TC_BH_LINE);
}

static void run_commands(tc_bh_address commands, uint32_t count) {
    STAMP(0) = CLOCK;
    start_fetch(commands, 0);
    await_network(&noc_0);
    for (uint32_t i = 0; i < count; i++) {
        MAILBOX.command.value = i;
        run_together();
        arrive();
        if (i + 1 < count) start_fetch(commands, i + 1);
        depart();
        STAMP(i + 1) = CLOCK;
    }
}

/* The host writes the order before it counts the run, through one strictly ordered window. */
static void await_order(uint32_t runs) {
    if (!MAILBOX.tensix.value) {
        report(TC_BH_B, TC_BH_IDLE);
        while (MAILBOX.started.value == runs) fence();
        broadcast(TC_BH_MAILBOX + offsetof(tc_bh_mailbox, order), sizeof MAILBOX.order);
    }
    arrive();
    depart();
}

static _Noreturn void lead(void) {
    network_start(&noc_0, TC_BH_B);
    for (tc_bh_core core = TC_BH_B; core <= TC_BH_NC; core++) clear_tally(core, 0);
    release(~0U);
    collect();
    MAILBOX.is_set_up.value = 1;
    for (uint32_t runs = 0;;) {
        await_order(runs);
        const tc_bh_order order = MAILBOX.order; /* The next may come as soon as the last barrier has opened. */
        if (order.count) {
            run_commands(order.commands, order.count);
        } else {
            run_transfer(&order.transfer, workspace.slots);
            arrive();
            depart();
        }
        MAILBOX.finished.value = ++runs; /* Stores to L1 keep their order, so the stamps are there. */
    }
}

static _Noreturn void follow(tc_bh_core core) {
    report(core, TC_BH_WORKING);
    if (core != TC_BH_NC) keep_words_apart();
    if (MAILBOX.is_set_up.value) {
        run_program(core, PROGRAM);
    } else {
        core == TC_BH_NC ? network_start(&noc_1, core) : coprocessor_start(core);
    }
    report(core, TC_BH_AWAITS_CORE);
    MAILBOX.done[core].value = 1;
    for (;;) fence();
}

_Noreturn void serve(tc_bh_core core);

_Noreturn void serve(tc_bh_core core) {
    if (core == TC_BH_B) lead();
    follow(core);
}

/* NC starts here, and the host points each other core at its pair of instructions. The stack is the core's private RAM.
 * Nothing clears the variables: each is set before it is read. */
__asm__(".section .start, \"ax\"\n"
        ".irp core, 4, 3, 2, 1, 0\n li a0, \\core\n j 1f\n .endr\n"
        "1: li sp, 0xFFB01000\n j serve");
