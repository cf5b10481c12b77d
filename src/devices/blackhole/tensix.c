#include "devices/blackhole/tensix.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/numbers.h"

__asm__(".pushsection .rodata\n tc_firmware: .incbin \"firmware.bin\"\n tc_firmware_end:\n .popsection");
extern const char tc_firmware[] __attribute__((visibility("hidden"))),
    tc_firmware_end[] __attribute__((visibility("hidden")));

#define IN_MAILBOX(member) (TC_BH_MAILBOX + offsetof(tc_bh_mailbox, member))

/* These registers outlive a program: they change what Dst means, where the cores start, and how Dst's clock is gated.
 */
static const uint32_t zeroed_registers[] = {0xFFB12068, 0xFFB12234, 0xFFB1223C, 0xFFB12240};

/* These bits of TC_BH_SOFT_RESET give every bank of SrcA and SrcB back to the unpackers. The simulator lacks them. */
enum { SOURCE_BANKS = 3 << 15 };

/* The access is a write if `to` is NULL. It must not cross the end of a window. */
static tc_status access_place(tc_bh_chip *chip, tc_bh_place at, void *to, const void *from, uint32_t bytes,
                              tc_error *err) {
    tc_bh_transport *t = chip->transport;
    const tc_bh_place start = {at.node, at.offset / TC_BH_WINDOW * TC_BH_WINDOW};
    if (start.node != chip->aimed.node || start.offset != chip->aimed.offset) {
        chip->aimed.node = 0;
        TC_TRY(t->aim(t, start.node, start.offset, err));
        chip->aimed = start;
    }
    const uint32_t offset = at.offset - start.offset;
    return to ? t->read(t, offset, to, bytes, err) : t->write(t, offset, from, bytes, err);
}

tc_status tc_bh_peek(tc_bh_chip *chip, uint32_t tensix, uint32_t offset, void *to, uint32_t bytes, tc_error *err) {
    return access_place(chip, (tc_bh_place){tc_bh_tensix_node(tensix), offset}, to, NULL, bytes, err);
}

static tc_status write_tensix(tc_bh_chip *chip, uint32_t tensix, uint32_t offset, const void *from, uint32_t bytes,
                              tc_error *err) {
    return access_place(chip, (tc_bh_place){tc_bh_tensix_node(tensix), offset}, NULL, from, bytes, err);
}

static tc_status set_word(tc_bh_chip *chip, uint32_t tensix, uint32_t offset, uint32_t value, tc_error *err) {
    return write_tensix(chip, tensix, offset, &value, sizeof value, err);
}

/* It is said twice, since B writes that register too, and may just then undo the first. */
static tc_status halt(tc_bh_chip *chip, uint32_t tensix, tc_error *err) {
    TC_TRY(set_word(chip, tensix, TC_BH_SOFT_RESET, TC_BH_ALL_RISCV, err));
    return set_word(chip, tensix, TC_BH_SOFT_RESET, TC_BH_ALL_RISCV, err);
}

/* NC starts where the firmware does. Each other core gets a jump to its own entry, two instructions after the last's.
 */
static tc_status load_firmware(tc_bh_chip *chip, uint32_t tensix, tc_error *err) {
    static const uint32_t first_pcs[] = {[TC_BH_B] = 0, [TC_BH_T0] = 0x6000, [TC_BH_T1] = 0xA000, [TC_BH_T2] = 0xE000};
    for (uint32_t core = TC_BH_B; core < TC_BH_NC; core++) {
        const uint32_t far = TC_BH_CODE + 8 * (TC_BH_NC - core) - first_pcs[core];
        TC_TRY(set_word(chip, tensix, first_pcs[core],
                        (far & 0x7FE) << 20 | (far & 0x800) << 9 | (far & 0xFF000) | 0x6F, err));
    }
    if (chip->firmware) return write_tensix(chip, tensix, TC_BH_CODE, chip->firmware, chip->firmware_bytes, err);
    return write_tensix(chip, tensix, TC_BH_CODE, tc_firmware, (uintptr_t)tc_firmware_end - (uintptr_t)tc_firmware,
                        err);
}

static tc_status clear_outcomes(tc_bh_chip *chip, tc_error *err) {
    static const uint8_t none[TC_BH_MOST_COMMANDS];
    TC_TRY(write_tensix(chip, 0, TC_BH_OUTCOMES, none, sizeof none, err));
    return set_word(chip, 0, IN_MAILBOX(failed), 0, err);
}

static tc_status prepare_tensix(tc_bh_chip *chip, uint32_t tensix, tc_error *err) {
    const tc_bh_mailbox mailbox = {.tensix = {tensix}, .on_card = {chip->transport->is_card}};
    if (chip->transport->is_card) {
        TC_TRY(set_word(chip, tensix, TC_BH_SOFT_RESET, TC_BH_ALL_RISCV | SOURCE_BANKS, err));
        TC_TRY(halt(chip, tensix, err));
    }
    for (int i = 0; i < TC_COUNT(zeroed_registers); i++) TC_TRY(set_word(chip, tensix, zeroed_registers[i], 0, err));
    TC_TRY(load_firmware(chip, tensix, err));
    return write_tensix(chip, tensix, TC_BH_MAILBOX, &mailbox, sizeof mailbox, err);
}

/* Tensix cores write to each other's mailboxes, so all are halted before any is cleared, and cleared before any starts.
 * Leaving reset is also what empties a RISC-V core's instruction cache. */
static tc_status boot(tc_bh_chip *chip, tc_error *err) {
    for (uint32_t tensix = 0; tensix < TC_BH_TENSIX_CORES; tensix++) TC_TRY(halt(chip, tensix, err));
    for (uint32_t tensix = 0; tensix < TC_BH_TENSIX_CORES; tensix++) TC_TRY(prepare_tensix(chip, tensix, err));
    TC_TRY(clear_outcomes(chip, err));
    for (uint32_t tensix = 0; tensix < TC_BH_TENSIX_CORES; tensix++)
        TC_TRY(set_word(chip, tensix, TC_BH_SOFT_RESET, TC_BH_ALL_RISCV & ~tc_bh_reset_bit(TC_BH_B), err));
    chip->runs = 0;
    return TIERCEL_OK;
}

/* The core to blame has passed the fewest barriers, and of those waits least for others. */
static tc_status report_stop(tc_bh_chip *chip, uint32_t *culprit, tc_error *err) {
    static const char *const names[] = {"B", "T0", "T1", "T2", "NC"};
    static const char *const doing[] = {
        [TC_BH_NOT_STARTED] = "before it started",
        [TC_BH_WORKING] = "while it worked",
        [TC_BH_AWAITS_NETWORK] = "while it awaited the network",
        [TC_BH_AWAITS_COPROCESSOR] = "while it awaited its coprocessor",
        [TC_BH_IDLE] = "while it awaited an order",
        [TC_BH_AWAITS_CORE] = "while it awaited another core",
    };
    uint32_t node = 0, blamed = 0, activity = 0;
    uint64_t least = UINT64_MAX;
    for (uint32_t tensix = 0; tensix < TC_BH_TENSIX_CORES; tensix++) {
        tc_bh_mailbox box;
        TC_TRY(tc_bh_peek(chip, tensix, TC_BH_MAILBOX, &box, sizeof box, err));
        for (uint32_t core = 0; core < TC_BH_CORES; core++) {
            const uint64_t barriers = (uint64_t)box.passed.value + box.arrived.value;
            const uint64_t progress = barriers * TC_COUNT(doing) + box.activity[core].value;
            if (progress >= least) continue;
            least = progress;
            node = tc_bh_tensix_node(tensix), blamed = core, activity = box.activity[core].value;
            *culprit = box.command.value;
        }
    }
    return tc_fail(err, TIERCEL_DEVICE_FAULT,
                   "the chip has not moved for %g s: %s of Tensix core (%" PRIu32 ", %" PRIu32 ") stopped %s%s",
                   chip->transport->patience_ms / 1e3, names[blamed], node % 64, node / 64,
                   activity < TC_COUNT(doing) ? doing[activity] : "with its mailbox overwritten",
                   chip->transport->is_card ? "; " TC_BH_RESET_ADVICE : "");
}

/* The firmware's own waits have no limit: this one covers them all. */
static tc_status await_run(tc_bh_chip *chip, uint32_t *culprit, tc_error *err) {
    double moved_ms = tc_now_ms();
    for (uint32_t seen = 0, finished, barriers;; seen = barriers) {
        TC_TRY(chip->transport->wait(chip->transport, err));
        TC_TRY(tc_bh_peek(chip, 0, IN_MAILBOX(finished), &finished, sizeof finished, err));
        if (finished == chip->runs) return TIERCEL_OK;
        TC_TRY(tc_bh_peek(chip, 0, IN_MAILBOX(released), &barriers, sizeof barriers, err));
        if (barriers != seen) moved_ms = tc_now_ms();
        if (tc_now_ms() - moved_ms > chip->transport->patience_ms) return report_stop(chip, culprit, err);
    }
}

tc_status tc_bh_refuse_to_run(tc_error *err) {
    return tc_fail(err, TIERCEL_UNSUPPORTED,
                   "device blackhole_plan runs nothing; set device to blackhole or blackhole_model");
}

static tc_status run_order(tc_bh_chip *chip, const tc_bh_order *order, uint32_t *culprit, tc_error *err) {
    if (!chip->transport) return tc_bh_refuse_to_run(err);
    /* A wait that a stopped core has latched in its coprocessor outlasts the core's own reset. */
    if (!chip->booted && chip->runs && chip->transport->is_card)
        return tc_fail(err, TIERCEL_DEVICE_FAULT, "the chip has failed; close the model, and " TC_BH_RESET_ADVICE);
    if (!chip->booted) TC_TRY(boot(chip, err));
    chip->booted = false; /* unless the run ends */
    TC_TRY(write_tensix(chip, 0, IN_MAILBOX(order), order, sizeof *order, err));
    TC_TRY(set_word(chip, 0, IN_MAILBOX(started), ++chip->runs, err));
    TC_TRY(await_run(chip, culprit, err));
    chip->booted = true;
    return TIERCEL_OK;
}

tc_status tc_bh_run(tc_bh_chip *chip, tc_bh_order order, tc_bh_report *report, tc_error *err) {
    uint32_t failed;
    TC_TRY(run_order(chip, &order, &report->culprit, err));
    TC_TRY(tc_bh_peek(chip, 0, TC_BH_STAMPS, report->clocks, (order.count + 1) * sizeof *report->clocks, err));
    TC_TRY(tc_bh_peek(chip, 0, IN_MAILBOX(failed), &failed, sizeof failed, err));
    if (!failed) return TIERCEL_OK;
    TC_TRY(tc_bh_peek(chip, 0, TC_BH_OUTCOMES, report->outcomes, sizeof report->outcomes, err));
    return clear_outcomes(chip, err);
}

tc_status tc_bh_run_transfer(tc_bh_chip *chip, tc_bh_transfer transfer, tc_error *err) {
    uint32_t no_command;
    const tc_bh_order order = {.transfer = transfer};
    TC_TRY_IN(run_order(chip, &order, &no_command, err), err, "copying %" PRIu64 " bytes", transfer.bytes);
    return TIERCEL_OK;
}

void tc_bh_leave(tc_bh_chip *chip) {
    tc_error ignored;
    for (uint32_t tensix = 0; chip->runs && tensix < TC_BH_TENSIX_CORES; tensix++) halt(chip, tensix, &ignored);
    chip->transport->close(chip->transport);
}
