#include "devices/cpu/bf16_kernels.h"

#include <stddef.h>

#ifdef __x86_64__
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool has_avx512_bf16(void) { return __builtin_cpu_supports("avx512bf16") && __builtin_cpu_supports("avx512bw"); }

/* Linux lends the tiles only to a process that asks, since they enlarge every signal's frame. */
static bool has_amx(void) {
    enum { TILES_AND_BF16 = 1 << 24 | 1 << 22, REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    unsigned a, b, c, d;
    if (!has_avx512_bf16() || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || ~d & TILES_AND_BF16) return false;
    return !syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA);
}
#endif

const tc_bf16_kernels tc_bf16_kernel_sets[] = {
#ifdef __x86_64__
    {"amx", has_amx, tc_bf16_round_avx512, tc_bf16_multiply_amx, .beats_winograd = true},
    {"avx512_bf16", has_avx512_bf16, tc_bf16_round_avx512, tc_bf16_multiply_avx512},
#endif
    {NULL},
};
