/* Opens the Blackhole in a test that is linked with the module's own code. */
#pragma once

#include <stdlib.h>

#include "devices/blackhole/device.h"
#include "devices/module.h"
#include "passes/policy_file.h"
#include "support/check.h"

static inline void skip_without_chip(void) {
    if (getenv("TIERCEL_TTSIM") || getenv("TIERCEL_TEST_BLACKHOLE")) return;
    print_message("TIERCEL_TTSIM does not name Tenstorrent's simulator\n");
    skip();
}

/* With TC_NO_HARDWARE it only plans. */
static inline tc_device *open_linked(int ordinal, const char *precision) {
    extern const tc_module tc_device_module;
    tc_device *device;
    check_ok(tc_device_module.open(ordinal, NULL, &device, &test_error));
    check_ok(tc_policy_read(precision, TC_FP16, &device->target.policy, &test_error));
    device->target.fidelity = 3;
    *device->identity = 0;
    return device;
}
