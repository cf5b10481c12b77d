/* The host starts the firmware on the Tensix cores, gives it orders, and waits for them. */
#pragma once

#include <stdbool.h>

#include "devices/blackhole/firmware/chip.h"
#include "devices/blackhole/transport.h"

typedef struct {
    tc_bh_transport *transport; /* NULL if the device only plans, which ignores what is written */
    const void *firmware;       /* optional, and then of this size: another build than the module's own */
    size_t firmware_bytes;
    tc_bh_place aimed; /* the start of the window; node 0 before it is first aimed */
    bool booted;
    uint32_t runs;
} tc_bh_chip;

typedef struct {
    uint32_t clocks[TC_BH_MOST_COMMANDS + 1]; /* the leader's, at the start and after each command */
    uint8_t outcomes[TC_BH_MOST_COMMANDS];    /* These are left alone if all are 0. */
    uint32_t culprit;                         /* After a fault, it is the command that was running. */
} tc_bh_report;

/* Runs one or more commands that lie in the chip's memory, starting the firmware first if need be. After a fault the
 * simulator's next run starts the firmware anew; a card must be reset. */
tc_status tc_bh_run(tc_bh_chip *chip, tc_bh_order order, tc_bh_report *report, tc_error *err);

tc_status tc_bh_refuse_to_run(tc_error *err);

/* Reads a Tensix core's L1 through the window, which is slow. */
tc_status tc_bh_peek(tc_bh_chip *chip, uint32_t tensix, uint32_t offset, void *to, uint32_t bytes, tc_error *err);

/* Runs a transfer of at least one byte in the same way. */
tc_status tc_bh_run_transfer(tc_bh_chip *chip, tc_bh_transfer transfer, tc_error *err);

/* Halts every core, so that none can write to the pinned buffer, and then closes the transport. */
void tc_bh_leave(tc_bh_chip *chip);
