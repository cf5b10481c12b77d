/* This file opens and closes a chip, and serves its memory to the engine. */
#include "devices/blackhole/device.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "devices/blackhole/arithmetic/model.h"
#include "devices/blackhole/kernels/build.h"
#include "devices/module.h"

enum { ALIGNMENT = 256 };

static tc_status alloc(tc_device *device, size_t bytes, bool lazy, void **memory, tc_error *err) {
    (void)lazy;
    tc_blackhole *b = (tc_blackhole *)device;
    TC_TRY(tc_bh_space_take(&b->space, TC_BH_LASTING, bytes, memory, err));
    const tc_status status = tc_bh_write(&b->chip, tc_bh_offset(&b->space, *memory), NULL, bytes, err);
    if (status) tc_bh_space_give(&b->space, *memory);
    return status;
}

static tc_status alloc_transient(tc_device *device, size_t bytes, void **memory, tc_error *err) {
    return tc_bh_space_take(&((tc_blackhole *)device)->space, TC_BH_TRANSIENT, bytes, memory, err);
}

static void release(tc_device *device, tc_holding kind, void *held) {
    tc_blackhole *b = (tc_blackhole *)device;
    switch (kind) {
    case TC_HOLD_MEMORY: tc_bh_space_give(&b->space, held); break;
    case TC_HOLD_TRACE: tc_bh_trace_free(b, held); break;
    default: tc_free(held);
    }
}

static tc_status copy(tc_device *device, void *to, const void *from, size_t bytes, tc_error *err) {
    tc_blackhole *b = (tc_blackhole *)device;
    const uint64_t target = tc_bh_offset(&b->space, to), source = tc_bh_offset(&b->space, from);
    if (!tc_bh_space_holds(&b->space, from)) return tc_bh_write(&b->chip, target, from, bytes, err);
    if (!tc_bh_space_holds(&b->space, to)) return tc_bh_read(&b->chip, source, to, bytes, err);
    return tc_bh_copy(&b->chip, target, source, bytes, err);
}

static void close_blackhole(tc_device *device) {
    tc_blackhole *b = (tc_blackhole *)device;
    if (b->chip.transport) tc_bh_leave(&b->chip);
    tc_bh_space_close(&b->space);
    tc_free(b->workshop);
    tc_free(b);
}

static const tc_device_ops blackhole_ops = {close_blackhole, alloc,        release,         copy,
                                            tc_bh_compile,   &tc_bh_queue, alloc_transient, tc_bh_estimate_transfer};

enum { FLOP_PER_DRAM_BYTE = 500 }; /* at three phases */

static tc_status connect_chip(tc_blackhole *b, int ordinal, tc_error *err) {
    const char *simulator = secure_getenv("TIERCEL_TTSIM");
    if (!simulator || !*simulator) return tc_bh_open_card(ordinal, &b->chip.transport, err);
    if (ordinal) return tc_fail(err, TIERCEL_UNSUPPORTED, "the simulator has only chip 0");
    return tc_bh_open_simulator(simulator, &b->chip.transport, err);
}

static tc_status open_blackhole(int ordinal, const tc_log *log, tc_device **out, tc_error *err) {
    tc_blackhole *b = tc_alloc(1, sizeof *b);
    if (!b) return tc_out_of_memory(err);
    b->base =
        (tc_device){&blackhole_ops,
                    {tc_bh_op_kernels, ALIGNMENT, .part_alignment = 1, .streams = 1, TC_BLACKHOLE_PRECISIONS,
                     .launch_flop = TC_BLACKHOLE_LAUNCH_FLOP, .fast_bytes = (size_t)TC_BH_L1_PAGES * TC_BH_PAGE,
                     .flop_per_slow_byte = FLOP_PER_DRAM_BYTE, .keeps_residual_stream = true, .lower = tc_bh_lower},
                    "blackhole",
                    .log = log ? *log : (tc_log){0}};
    tc_status status = ordinal == TC_NO_HARDWARE ? TIERCEL_OK : connect_chip(b, ordinal, err);
    if (!status) status = tc_bh_space_open(&b->space, err);
    if (status) return close_blackhole(&b->base), status;
    snprintf(b->base.description, sizeof b->base.description, "Blackhole, %d Tensix cores, on %s", TC_BH_TENSIX_CORES,
             b->chip.transport ? b->chip.transport->name : "paper: it plans and estimates, and runs nothing");
    b->base.only_plans = !b->chip.transport;
    if (b->base.only_plans) snprintf(b->base.name, sizeof b->base.name, TC_BLACKHOLE_PLANNER);
    if (b->chip.transport && !b->chip.transport->is_card) b->base.estimator = TC_BLACKHOLE_PLANNER;
    /* The simulator gets no identity, and so no audit: the kernels were tested on it, and an audit would take hours. */
    if (b->chip.transport && b->chip.transport->is_card) {
        snprintf(b->base.identity, sizeof b->base.identity, "Blackhole, firmware %" PRIx32 ", Tiercel %s",
                 b->chip.transport->firmware, TIERCEL_VERSION_TEXT);
    }
    *out = &b->base;
    return TIERCEL_OK;
}

TIERCEL_API const tc_module tc_device_module = {TIERCEL_VERSION_TEXT, open_blackhole};
