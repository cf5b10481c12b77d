#include "devices/cuda/kernels/overflow.h"
#include "devices/cuda/kernels/pack.cuh"

KERNEL(find_overflow, tc_find_overflow_args) {
    uint32_t low = 0;
    for (uint32_t high = a.count; high - low > 1;) {
        const uint32_t middle = (low + high) / 2;
        (a.maps[middle].first_thread <= thread ? low : high) = middle;
    }
    const tc_scanned_map own = a.maps[low];
    const uint32_t packs = own.map.packs, all = own.map.images * own.map.height * own.map.width * packs;
    bool finite = true;
    for (uint32_t at = thread - own.first_thread; at < all; at += own.threads)
        finite &= is_finite(load_pack(own.map, at / packs, at % packs * TC_CUDA_PACK));
    if (!finite) *own.flag = 1;
}
