#include "devices/cpu/cpu.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "devices/cpu/program.h"
#include "devices/cpu/upsampled.h"

#define KERNELS(each)                                                                                                  \
    each(upsampled), each(winograd), each(grouped), each(conv), each(strassen), each(matmul), each(elementwise),       \
        each(copy), each(pool), each(resize), each(channel_softmax), each(row_softmax), each(normalize),               \
        each(bev_pool), each(warp_history), each(store), each(accumulate), each(lift), each(channel_arg_max),          \
        each(peaks), each(center_lookup), each(soft_arg_max), each(reduce), each(grid_sample), each(attention),        \
        each(row_chain), each(layer_norm), each(group_norm), each(round), each(reference)
#define DECLARED(name) tc_cpu_##name
#define LISTED(name) &tc_cpu_##name.base

extern const tc_cpu_op_kernel KERNELS(DECLARED), tc_cpu_conv_bf16, tc_cpu_matmul_bf16;
const tc_op_kernel *const tc_cpu_op_kernels[] = {KERNELS(LISTED), NULL};

/* AMX is fast enough to beat a kernel that multiplies less; AVX-512's bfloat16 is not. */
static const tc_op_kernel *const bf16_kernels[] = {&tc_cpu_winograd.base, &tc_cpu_conv_bf16.base,
                                                   &tc_cpu_matmul_bf16.base, NULL};

static tc_status compile(tc_device *device, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    return ((const tc_cpu_op_kernel *)node->kernel)->compile((const tc_cpu *)device, capture, node, program, err);
}

static tc_status alloc(tc_device *device, size_t bytes, bool lazy, void **memory, tc_error *err) {
    (void)device;
    enum { SMALLEST_PAGE = 4096 };
    *memory = tc_alloc(1, bytes);
    if (!*memory) return tc_fail(err, TIERCEL_NO_MEMORY, "out of memory for a block of %zu bytes", bytes);
    for (size_t at = 0; !lazy && at < bytes; at += SMALLEST_PAGE) ((volatile char *)*memory)[at] = 0;
    return TIERCEL_OK;
}

static void release(tc_device *device, tc_holding kind, void *memory) {
    (void)device, (void)kind;
    tc_free(memory);
}

static tc_status copy(tc_device *device, void *to, const void *from, size_t bytes, tc_error *err) {
    (void)device, (void)err;
    if (bytes) memcpy(to, from, bytes);
    return TIERCEL_OK;
}

static void close_cpu(tc_device *device) { tc_free(device); }

static const tc_device_ops cpu_ops = {
    .close = close_cpu, .alloc = alloc, .release = release, .copy = copy, .compile = compile};

static tc_status choose_kernels(const char *isa, const tc_cpu_microkernels **kernels, tc_error *err) {
    const bool best = !isa || !strcmp(isa, "auto");
    for (const tc_cpu_microkernel_set *set = tc_cpu_microkernel_sets; set->kernels; set++) {
        if (best ? !set->available() : strcmp(isa, set->kernels->name) != 0) continue;
        if (!set->available()) break;
        *kernels = set->kernels;
        return TIERCEL_OK;
    }
    return tc_fail(err, TIERCEL_UNSUPPORTED, "cpu_isa: this processor cannot run '%s' kernels", isa);
}

/* These are never chosen unasked: with them `bf16` no longer shows how a GPU would round. */
static const tc_bf16_kernels *find_bf16_kernels(const char *isa) {
    for (const tc_bf16_kernels *set = tc_bf16_kernel_sets; isa && set->name; set++) {
        if (!strcmp(isa, set->name) && set->available()) return set;
    }
    return NULL;
}

static tc_status processor_name(char *name, size_t size, tc_error *err) {
    snprintf(name, size, "CPU");
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file) return errno == ENOMEM ? tc_out_of_memory(err) : TIERCEL_OK;
    for (char line[256]; fgets(line, sizeof line, file);) {
        const char *value = strstr(line, ": ");
        if (!value || strncmp(line, "model name", strlen("model name")) != 0) continue;
        snprintf(name, size, "%.*s", (int)strcspn(value + 2, "\n"), value + 2);
        break;
    }
    fclose(file);
    return TIERCEL_OK;
}

tc_status tc_cpu_open(tc_pool *pool, const char *isa, tc_device **out, tc_error *err) {
    const tc_cpu_microkernels *kernels;
    const tc_bf16_kernels *bf16 = find_bf16_kernels(isa);
    TC_TRY(choose_kernels(bf16 ? "avx512" : isa, &kernels, err));
    char name[96];
    TC_TRY(processor_name(name, sizeof name, err));
    tc_cpu *cpu = tc_alloc(1, sizeof *cpu);
    if (!cpu) return tc_out_of_memory(err);
    *cpu = (tc_cpu){{.ops = &cpu_ops,
                     .target = {.kernels = tc_cpu_op_kernels,
                                .alignment = TC_ALIGNMENT,
                                .part_alignment = 1,
                                .streams = 1,
                                .precisions = 1 << TC_FP32 | (bf16 ? 1 << TC_BFLOAT16 : 0),
                                .preferred = bf16 ? bf16_kernels + bf16->beats_winograd : NULL,
                                .overlays_outputs = true,
                                .lower = tc_cpu_find_upsampled_sources},
                     .name = "cpu"},
                    pool,
                    kernels,
                    bf16};

    const int threads = tc_pool_size(pool);
    snprintf(cpu->base.description, sizeof cpu->base.description, "%s, %d thread%s, %s", name, threads,
             threads > 1 ? "s" : "", bf16 ? bf16->name : kernels->name);
    *out = &cpu->base;
    return TIERCEL_OK;
}
