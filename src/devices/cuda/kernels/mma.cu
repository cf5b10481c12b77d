/* The tiled convolution for Ampere and later: cp.async, ldmatrix and mma.sync. */
#include "devices/cuda/kernels/tiled.cuh"

enum {
    PLANE_BYTES = (PLANE_PIXELS + 2) * PACK_BYTES, /* so that the planes of a pixel fall in different banks */
    CHUNK_BYTES = PLANES * PLANE_BYTES,
    SHARED_BYTES = 2 * CHUNK_BYTES,
};

DEVICE void fetch_chunk(const tc_tiled_args &a, const worker &w, uint32_t chunk, uint32_t shared) {
    for (uint32_t i = w.warp * TC_CUDA_WARP + w.lane; i < PLANES * PLANE_PIXELS; i += TC_CUDA_BLOCK) {
        const uint32_t plane = i % PLANES, pixel = i / PLANES, line = pixel / LINE_PIXELS, column = pixel % LINE_PIXELS;
        if (line + 1 >= TC_TILED_HEIGHT + a.window || column + 1 >= TC_TILED_WIDTH + a.window) continue;
        const uint32_t channel = chunk * TC_TILED_CHUNK + plane * TC_CUDA_PACK;
        const uint32_t y = w.y + line - a.top, x = w.x + column - a.left; /* in the padding they wrap around */
        const bool real = y < a.in.height && x < a.in.width && channel < a.in.channels;
        const int64_t at = real ? pixel_at(a.in, w.image, y, x) * a.in.pitch + channel : 0;
        start_copy(shared + chunk % 2 * CHUNK_BYTES + plane * PLANE_BYTES + pixel * PACK_BYTES,
                   (const uint16_t *)a.in.array.data + at, real);
    }
}

template <tc_dtype TYPE, bool SPARSE>
DEVICE void multiply(float (&sums)[4], const weights &left, const tc_tiled_operand &right) {
    if constexpr (SPARSE) {
        sparse_mma<TYPE>(sums, left.halves[0], left.places, right);
    } else {
        mma<TYPE>(sums, left.halves[0], right.pairs[0], right.pairs[1]);
        mma<TYPE>(sums, left.halves[1], right.pairs[2], right.pairs[3]);
    }
}

/* A warp takes GROUPS of filters, and CREWS of warps take different ones. The warps of a crew share out the lines. */
template <tc_dtype TYPE, bool SPARSE, int CREWS, int GROUPS>
DEVICE void convolve(const tc_tiled_args &a, const worker &w, uint32_t shared) {
    constexpr int LINES = TC_TILED_HEIGHT * CREWS / WARPS;
    const uint32_t first_group = (w.filter_set * CREWS + w.warp % CREWS) * GROUPS, first_line = w.warp / CREWS * LINES;
    const uint32_t own_row = shared + w.lane / 8 * PLANE_BYTES + first_line * LINE_BYTES + w.lane % 8 * PACK_BYTES;
    float sums[GROUPS][LINES][4] = {};
    weights now[GROUPS], next[GROUPS];

    fetch_chunk(a, w, 0, shared);
    UNROLL for (int g = 0; g < GROUPS; g++) next[g] = load_weights<SPARSE>(a, first_group + g, 0, w.lane);
    for (uint32_t chunk = 0, step = 1; chunk < a.chunks; chunk++) {
        /* Past the barrier this chunk is whole, and no warp still reads the one that the next replaces. */
        await_copies();
        __syncthreads();
        if (chunk + 1 < a.chunks) fetch_chunk(a, w, chunk + 1, shared);
        for (uint32_t tap = 0; tap < a.window * a.window; tap++, step++) {
            UNROLL for (int g = 0; g < GROUPS; g++) {
                now[g] = next[g];
                next[g] = load_weights<SPARSE>(a, first_group + g, step, w.lane);
            }
            const uint32_t row = own_row + chunk % 2 * CHUNK_BYTES + tap / 3 * LINE_BYTES + tap % 3 * PACK_BYTES;
            UNROLL for (int line = 0; line < LINES; line++) {
                const tc_tiled_operand pixels = load_matrices(row + line * LINE_BYTES);
                UNROLL for (int g = 0; g < GROUPS; g++) multiply<TYPE, SPARSE>(sums[g][line], now[g], pixels);
            }
        }
    }
    UNROLL for (int g = 0; g < GROUPS; g++) store_sums<TYPE>(a, w, first_group + g, first_line, sums[g]);
}

TILED_KERNEL(mma_48, 1, 3)
TILED_KERNEL(mma_64, 2, 2)
TILED_KERNEL(mma_96, 2, 3)
TILED_KERNEL(mma_128, 2, 4)
