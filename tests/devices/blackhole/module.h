/* Opens the Blackhole through its module, as users do, or the CPU's model of it. */
#pragma once

#include <stdlib.h>

#include "support/gpu.h"
#include "support/sketch.h"

static inline test_device open_named(const char *name, const char *precision, int fidelity) {
    test_device opened;
    check_ok(tc_pool_create(2, &opened.pool, &test_error));
    check_ok(tc_device_open(&(tc_device_options){name, precision, .pool = opened.pool, .fidelity = fidelity},
                            &opened.device, &test_error));
    return opened;
}

static inline void choose_module(void) {
#ifdef TIERCEL_BLACKHOLE_FILE
    setenv("TIERCEL_BLACKHOLE_MODULE", TIERCEL_BLACKHOLE_FILE, 1);
#else
    print_message("the Blackhole module is not built: it needs GCC for RISC-V\n");
    skip();
#endif
}

static inline test_device open_chip(const char *precision, int fidelity) {
    if (!getenv("TIERCEL_TTSIM") && !getenv("TIERCEL_TEST_BLACKHOLE")) {
        print_message("TIERCEL_TTSIM does not name Tenstorrent's simulator\n");
        skip();
    }
    choose_module();
    use_test_cache();
    return open_named("blackhole", precision, fidelity);
}
