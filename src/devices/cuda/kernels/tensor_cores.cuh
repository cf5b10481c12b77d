/* The PTX instructions that the tiled convolutions are written with. The emulator has its own. */
#pragma once

#include "devices/cuda/kernels/kernel.cuh"
#include "devices/cuda/kernels/tiled.h"

#ifdef __CUDACC__

DEVICE uint32_t shared_address(void *memory) { return (uint32_t)__cvta_generic_to_shared(memory); }

/* ---- Ampere and later */

/* Sixteen bytes, or zeros unless `real`. They have arrived after await_copies(), for this thread alone. */
DEVICE void start_copy(uint32_t to, const void *from, bool real) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(__cvta_generic_to_global(from)),
                 "r"(real ? 16 : 0)
                 : "memory");
}

DEVICE void await_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

/* Four matrices of 8 x 8. Lane 8m + r gives the address of row r of matrix m. */
DEVICE tc_tiled_operand load_matrices(uint32_t row) {
    tc_tiled_operand x;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x.pairs[0]), "=r"(x.pairs[1]), "=r"(x.pairs[2]), "=r"(x.pairs[3])
                 : "r"(row)
                 : "memory");
    return x;
}

#define SUMS_4(s) "+f"(s[0]), "+f"(s[1]), "+f"(s[2]), "+f"(s[3])
#define PAIRS(x) "r"(x.pairs[0]), "r"(x.pairs[1]), "r"(x.pairs[2]), "r"(x.pairs[3])
#define IN_TYPE(before, after, ...)                                                                                    \
    if constexpr (TYPE == TC_F16) {                                                                                    \
        asm volatile(before ".f32.f16.f16" after : __VA_ARGS__);                                                       \
    } else {                                                                                                           \
        asm volatile(before ".f32.bf16.bf16" after : __VA_ARGS__);                                                     \
    }

/* A warp's 16 x 8 sums, over 16 channels. */
template <tc_dtype TYPE> DEVICE void mma(float (&sums)[4], const tc_tiled_operand &left, uint32_t low, uint32_t high) {
    IN_TYPE("mma.sync.aligned.m16n8k16.row.col", ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};",
            SUMS_4(sums)
            : PAIRS(left), "r"(low), "r"(high))
}

#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1205
#define MMA_SPARSE "mma.sp::ordered_metadata"
#else
#define MMA_SPARSE "mma.sp"
#endif

/* The sparse form sums over 32 channels. */
template <tc_dtype TYPE>
DEVICE void sparse_mma(float (&sums)[4], const tc_tiled_operand &kept, uint32_t places, const tc_tiled_operand &right){
    IN_TYPE(MMA_SPARSE ".sync.aligned.m16n8k32.row.col",
            ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9, %10, %11}, {%0, %1, %2, %3}, %12, 0;", SUMS_4(sums)
            : PAIRS(kept), PAIRS(right), "r"(places))}

/* ---- Hopper alone */

/* One thread arrives at it in each phase. The fence shows it to the copy engine. */
DEVICE void make_barrier(uint32_t barrier) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;\n fence.proxy.async.shared::cta;" ::"r"(barrier) : "memory");
}

DEVICE void arrive_expecting(uint32_t barrier, uint32_t bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

/* What lies outside the map arrives as zeros, and counts towards the barrier's bytes. */
DEVICE void start_box(uint32_t to, const CUtensorMap &tensor_map, int channel, int x, int y, int image,
                      uint32_t barrier) {
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(to),
                 "l"(&tensor_map), "r"(channel), "r"(x), "r"(y), "r"(image), "r"(barrier)
                 : "memory");
}

/* Faults rather than hang. */
DEVICE void await_phase(uint32_t barrier, uint32_t parity) {
    for (uint32_t tries = 0, over = 0; !over; tries++) {
        if (tries == 1U << 26) __trap();
        asm volatile("{ .reg .pred p;\n mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\n selp.u32 %0, 1, 0, p; }"
                     : "=r"(over)
                     : "r"(barrier), "r"(parity)
                     : "memory");
    }
}

DEVICE void begin_wgmmas() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
DEVICE void commit_wgmmas() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
DEVICE void await_wgmmas() { asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory"); }

/* Keeps the compiler from moving a use of `sum` across the above. */
DEVICE void pin(float &sum) { asm volatile("" : "+f"(sum)::"memory"); }

#define SUMS_16(s, i) SUMS_4(s[i]), SUMS_4(s[i + 1]), SUMS_4(s[i + 2]), SUMS_4(s[i + 3])
#define SUMS_64(s) SUMS_16(s, 0), SUMS_16(s, 4), SUMS_16(s, 8), SUMS_16(s, 12)
#define WGMMA_OPERANDS                                                                                                 \
    " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23,"  \
    " %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45,"   \
    " %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63},"                      \
    " {%64, %65, %66, %67}, %68"

/* Sixteen mma() for each of four warps, with the right operand in shared memory. They run until await_wgmmas(). */
template <tc_dtype TYPE> DEVICE void wgmma(float (&sums)[16][4], const tc_tiled_operand &left, uint64_t right) {
    IN_TYPE("wgmma.mma_async.sync.aligned.m64n128k16", WGMMA_OPERANDS ", 1, 1, 1, 0;", SUMS_64(sums)
            : PAIRS(left), "l"(right))
}

template <tc_dtype TYPE>
DEVICE void sparse_wgmma(float (&sums)[16][4], const tc_tiled_operand &kept, uint32_t places, uint64_t right) {
    IN_TYPE("wgmma.mma_async.sp.sync.aligned.m64n128k32", WGMMA_OPERANDS ", %69, 0, 1, 1, 1, 0;", SUMS_64(sums)
            : PAIRS(kept), "l"(right), "r"(places))
}

#endif
