#include "devices/devices.h"

#include <string.h>

#include "devices/cpu/cpu.h"

const char *tc_device_kind(int index) { return index ? NULL : "cpu"; }

static bool names_kind(const char *name, const char *kind) {
    return strcspn(name, ":") == strlen(kind) && !strncmp(name, kind, strlen(kind));
}

tc_status tc_device_open(const tc_device_options *options, tc_device **out, tc_error *err) {
    *out = NULL;
    const char *name = options->name ? options->name : "auto";
    if (names_kind(name, "cuda") || names_kind(name, "blackhole")) {
        return tc_fail(err, TIERCEL_UNSUPPORTED, "device: this version cannot run on '%s'; use cpu", name);
    }
    if (strcmp(name, "auto") != 0 && strcmp(name, "cpu") != 0) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "device: '%s' is not one of auto, cpu, cuda[:N], blackhole[:N]", name);
    }
    const char *precision = options->precision ? options->precision : "default";
    if (strcmp(precision, "default") != 0 && strcmp(precision, "fp32") != 0) {
        return tc_fail(err, TIERCEL_UNSUPPORTED, "precision: the CPU computes in fp32 only, not '%s'", precision);
    }
    TC_TRY(tc_cpu_open(options->pool, options->cpu_isa, out, err));
    if (!strcmp(name, "auto"))
        tc_log_write(options->log, TIERCEL_LOG_INFO, "device: took the CPU (%s)", (*out)->description);
    return TIERCEL_OK;
}
