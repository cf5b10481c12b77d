#include "devices/devices.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "devices/blackhole/arithmetic/model.h"
#include "devices/cpu/cpu.h"
#include "devices/module.h"
#include "passes/policy_file.h"

static tc_status open_cpu(const tc_device_options *options, int ordinal, tc_device **out, tc_error *err) {
    if (ordinal) return tc_fail(err, TIERCEL_BAD_INPUT, "there is only one; threads sets how much of it is used");
    return tc_cpu_open(options->pool, options->cpu_isa, out, err);
}

static bool is_automatic(const tc_device_options *options) { return !options->name || !strcmp(options->name, "auto"); }

static tc_status open_cuda(const tc_device_options *options, int ordinal, tc_device **out, tc_error *err) {
    static const char override[] = "TIERCEL_CUDA_MODULE";
    /* Looking for the driver first spares a machine without one from loading cuDNN and cuBLAS. */
    errno = 0;
    if (!secure_getenv(override) && !dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL)) {
        if (errno == ENOMEM) return tc_out_of_memory(err); /* or `auto` would take the CPU for it */
        return tc_fail(err, TIERCEL_UNSUPPORTED, "there is no NVIDIA driver (libcuda.so.1)");
    }
    const tc_module *module;
    const tc_status status = tc_module_load("cuda", override, &module, err);
    if (status == TIERCEL_UNSUPPORTED && is_automatic(options)) { /* as with a wheel that lacks NVIDIA's libraries */
        tc_log_write(options->log, TIERCEL_LOG_WARNING, "device: no GPU is used, as the CUDA module does not load: %s",
                     err->message);
    }
    return status ? status : module->open(ordinal, options->log, out, err);
}

static tc_status open_blackhole(const tc_device_options *options, int ordinal, tc_device **out, tc_error *err) {
    const tc_module *module;
    TC_TRY(tc_module_load("blackhole", "TIERCEL_BLACKHOLE_MODULE", &module, err));
    return module->open(ordinal, options->log, out, err);
}

static tc_status open_blackhole_plan(const tc_device_options *options, int ordinal, tc_device **out, tc_error *err) {
    (void)ordinal;
    return open_blackhole(options, TC_NO_HARDWARE, out, err);
}

static tc_status open_blackhole_model(const tc_device_options *options, int ordinal, tc_device **out, tc_error *err) {
    TC_TRY(open_cpu(options, ordinal, out, err));
    tc_model_blackhole(*out);
    return TIERCEL_OK;
}

typedef struct {
    const char *name;
    tc_status (*open)(const tc_device_options *options, int ordinal, tc_device **out, tc_error *err);
    tc_precision usual;
} device_kind;

enum { CPU, CUDA, BLACKHOLE, BLACKHOLE_MODEL, BLACKHOLE_PLAN };
enum { USUAL_FIDELITY = 3, FULL_FIDELITY = 4 };
static const device_kind kinds[] = {
    [CPU] = {"cpu", open_cpu, TC_FP32},
    [CUDA] = {"cuda", open_cuda, TC_FP16},
    [BLACKHOLE] = {"blackhole", open_blackhole, TC_FP16},
    [BLACKHOLE_MODEL] = {"blackhole_model", open_blackhole_model, TC_FP16},
    [BLACKHOLE_PLAN] = {TC_BLACKHOLE_PLANNER, open_blackhole_plan, TC_FP16},
};

const char *tc_device_kind(int index) { return index <= BLACKHOLE ? kinds[index].name : NULL; }

/* Emulation is slow, so it is only for a device that was asked for by name. */
static tc_status open_kind(const device_kind *kind, int ordinal, const tc_device_options *options, tc_device **out,
                           tc_error *err) {
    tc_policy policy;
    TC_TRY_IN(tc_policy_read(options->precision, kind->usual, &policy, err), err, "precision");
    TC_TRY_IN(kind->open(options, ordinal, out, err), err, "device %s", kind->name);
    const unsigned lacking = tc_policy_precisions(&policy) & ~(*out)->target.precisions;
    if (lacking && (kind != &kinds[CPU] || is_automatic(options))) {
        tc_device_close(*out);
        *out = NULL;
        return tc_fail(err, TIERCEL_UNSUPPORTED, "precision: device %s cannot compute in %s%s", kind->name,
                       tc_precision_name((tc_precision)__builtin_ctz(lacking)),
                       kind == &kinds[CPU] ? "; set device to cpu to have the rounding emulated" : "");
    }
    (*out)->target.policy = policy;
    (*out)->target.fidelity = kind < &kinds[BLACKHOLE] ? FULL_FIDELITY
                              : options->fidelity      ? options->fidelity
                                                       : USUAL_FIDELITY;
    (*out)->target.emulates |= lacking;
    if (lacking) {
        tc_log_write(
            options->log, TIERCEL_LOG_WARNING,
            "precision: the CPU only emulates a GPU's rounding, which shows its accuracy and is slower than fp32");
    }
    return TIERCEL_OK;
}

static void mention_cards(const tc_log *log) {
    glob_t cards;
    if (glob("/dev/tenstorrent/[0-9]*", 0, NULL, &cards)) return;
    tc_log_write(log, TIERCEL_LOG_INFO,
                 "device: %s is a Tenstorrent card, which auto never takes; to use it, set device to blackhole:%s",
                 cards.gl_pathv[0], strrchr(cards.gl_pathv[0], '/') + 1);
    globfree(&cards);
}

/* A GPU that is there but fails is an error, never a reason to take the CPU. */
static tc_status open_best(const tc_device_options *options, tc_device **out, tc_error *err) {
    mention_cards(options->log);
    tc_error no_gpu;
    const tc_status status = open_kind(&kinds[CUDA], 0, options, out, &no_gpu);
    if (status == TIERCEL_OK) {
        tc_log_write(options->log, TIERCEL_LOG_INFO, "device: took the GPU (%s), in %s", (*out)->description,
                     tc_precision_name((*out)->target.policy.whole));
        return TIERCEL_OK;
    }
    if (status != TIERCEL_UNSUPPORTED) return tc_fail(err, status, "%s", no_gpu.message);
    TC_TRY_IN(open_kind(&kinds[CPU], 0, options, out, err), err, "%s; and on the CPU", no_gpu.message);
    tc_log_write(options->log, TIERCEL_LOG_INFO, "device: took the CPU (%s); %s", (*out)->description, no_gpu.message);
    return TIERCEL_OK;
}

tc_status tc_device_open(const tc_device_options *options, tc_device **out, tc_error *err) {
    *out = NULL;
    if (is_automatic(options)) return open_best(options, out, err);

    char name[32] = "";
    const char *number = options->name;
    tc_next_item(&number, ':', name, sizeof name);
    const size_t digits = number ? strspn(number, "0123456789") : 0;
    const bool well_formed = !number || (digits && digits < 4 && !number[digits]);
    for (int i = 0; well_formed && i < TC_COUNT(kinds); i++) {
        if (!strcmp(name, kinds[i].name))
            return open_kind(&kinds[i], number ? (int)strtol(number, NULL, 10) : 0, options, out, err);
    }
    return tc_fail(err, TIERCEL_BAD_INPUT,
                   "device: '%s' is not one of auto, cpu, cuda[:N], blackhole[:N], blackhole_model, blackhole_plan",
                   options->name);
}
