/* The instructions of kernels/tensor_cores.cuh, after the PTX manual. What is asynchronous there happens here as late
 * as it may, and its destination holds NaN until then. */
#pragma once

#include "devices/cuda/kernels/tiled.h"

namespace emulator {

/* What one thread brings to a product, but for the right operand. */
struct product_operands {
    tc_dtype type;
    float (*sums)[4];
    tc_tiled_operand left;
    bool sparse;
    uint32_t places;
};

void multiply_registers(const product_operands &own, tc_tiled_operand right);
void multiply_shared(const product_operands &own, uint64_t descriptor);

} // namespace emulator

uint32_t shared_address(void *memory);
void start_copy(uint32_t to, const void *from, bool real);
void await_copies();
tc_tiled_operand load_matrices(uint32_t row);

void make_barrier(uint32_t barrier);
void arrive_expecting(uint32_t barrier, uint32_t bytes);
void start_box(uint32_t to, const CUtensorMap &tensor_map, int channel, int x, int y, int image, uint32_t barrier);
void await_phase(uint32_t barrier, uint32_t parity);
void begin_wgmmas();
void commit_wgmmas();
void await_wgmmas();
inline void pin(float & /*sum*/) {}

template <tc_dtype TYPE> void mma(float (&sums)[4], const tc_tiled_operand &left, uint32_t low, uint32_t high) {
    emulator::multiply_registers({TYPE, &sums, left, false, 0}, {{low, high, 0, 0}});
}

template <tc_dtype TYPE>
void sparse_mma(float (&sums)[4], const tc_tiled_operand &kept, uint32_t places, const tc_tiled_operand &right) {
    emulator::multiply_registers({TYPE, &sums, kept, true, places}, right);
}

template <tc_dtype TYPE> void wgmma(float (&sums)[16][4], const tc_tiled_operand &left, uint64_t right) {
    emulator::multiply_shared({TYPE, sums, left, false, 0}, right);
}

template <tc_dtype TYPE>
void sparse_wgmma(float (&sums)[16][4], const tc_tiled_operand &kept, uint32_t places, uint64_t right) {
    emulator::multiply_shared({TYPE, sums, kept, true, places}, right);
}
