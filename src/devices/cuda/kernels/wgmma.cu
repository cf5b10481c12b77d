/* The tiled 3x3 convolution for Hopper: the copy engine (TMA) brings the input, and wgmma reads it where it lands. */
#include "devices/cuda/kernels/tiled.cuh"

enum {
    WINDOW = 3,
    CREW_WARPS = 4, /* that run a wgmma together */
    LINES = 16,     /* of one wgmma */
    BOX_BYTES = PLANE_PIXELS * PACK_BYTES,
    PLANE_BYTES = (BOX_BYTES + 127) / 128 * 128, /* A box lands on such a boundary. */
    CHUNK_BYTES = PLANES * PLANE_BYTES,
    SHARED_BYTES = 2 * (CHUNK_BYTES + sizeof(uint64_t)),
};

DEVICE uint32_t barrier_of(uint32_t chunk, uint32_t shared) {
    return shared + 2 * CHUNK_BYTES + chunk % 2 * sizeof(uint64_t);
}

DEVICE void fetch_chunk(const tc_tiled_args &a, const worker &w, uint32_t chunk, uint32_t shared) {
    if (w.warp || w.lane || chunk >= a.chunks) return;
    if (chunk < 2) make_barrier(barrier_of(chunk, shared));
    arrive_expecting(barrier_of(chunk, shared), PLANES * BOX_BYTES);
    for (int plane = 0; plane < PLANES; plane++) {
        start_box(shared + chunk % 2 * CHUNK_BYTES + plane * PLANE_BYTES, a.tensor_map,
                  chunk * TC_TILED_CHUNK + plane * TC_CUDA_PACK, w.x - a.left, w.y - a.top, w.image,
                  barrier_of(chunk, shared));
    }
}

/* An unswizzled matrix descriptor has the start, and the steps to the next eight channels and pixels. */
DEVICE uint64_t describe(uint32_t address) {
    return (address & 0x3FFFF) / 16 | (uint64_t)(PLANE_BYTES / 16) << 16 | (uint64_t)(LINE_BYTES / 16) << 32;
}

template <tc_dtype TYPE, bool SPARSE>
DEVICE void multiply(float (&sums)[LINES][4], const weights &left, uint32_t pixels) {
    if constexpr (SPARSE) {
        sparse_wgmma<TYPE>(sums, left.halves[0], left.places, describe(pixels));
    } else {
        wgmma<TYPE>(sums, left.halves[0], describe(pixels));
        wgmma<TYPE>(sums, left.halves[1], describe(pixels + 2 * PLANE_BYTES));
    }
}

template <int HALVES> DEVICE void pin_all(float (&sums)[HALVES][LINES][4]) {
    UNROLL for (int i = 0; i < HALVES * LINES * 4; i++) pin(sums[i / 4 / LINES][i / 4 % LINES][i % 4]);
}

/* Each of the two crews takes HALVES of the tile: both, for filters of its own, or one, for the same filters. */
template <tc_dtype TYPE, bool SPARSE, int HALVES>
DEVICE void convolve(const tc_tiled_args &a, const worker &w, uint32_t shared) {
    constexpr int GROUPS = HALVES * CREW_WARPS;
    const uint32_t group = w.filter_set * GROUPS + w.warp % GROUPS, first_line = w.warp / GROUPS * LINES;
    float sums[HALVES][LINES][4] = {};
    weights now[WINDOW], next[WINDOW];

    fetch_chunk(a, w, 0, shared);
    fetch_chunk(a, w, 1, shared);
    UNROLL for (int x = 0; x < WINDOW; x++) next[x] = load_weights<SPARSE>(a, group, x, w.lane);
    __syncthreads(); /* The barriers are made. */
    for (uint32_t chunk = 0, step = WINDOW; chunk < a.chunks; chunk++) {
        await_phase(barrier_of(chunk, shared), chunk / 2 % 2);
        UNROLL for (int y = 0; y < WINDOW; y++, step += WINDOW) {
            const uint32_t line = shared + chunk % 2 * CHUNK_BYTES + (first_line + y) * LINE_BYTES;
            UNROLL for (int x = 0; x < WINDOW; x++) now[x] = next[x];
            pin_all(sums);
            begin_wgmmas();
            UNROLL for (int x = 0; x < WINDOW; x++) {
                UNROLL for (int half = 0; half < HALVES; half++)
                    multiply<TYPE, SPARSE>(sums[half], now[x], line + half * LINES * LINE_BYTES + x * PACK_BYTES);
            }
            commit_wgmmas();
            UNROLL for (int x = 0; x < WINDOW; x++) next[x] = load_weights<SPARSE>(a, group, step + x, w.lane);
            await_wgmmas();
            pin_all(sums);
        }
        __syncthreads(); /* No crew still reads the chunk that is replaced. */
        fetch_chunk(a, w, chunk + 2, shared);
    }
    UNROLL for (int half = 0; half < HALVES; half++)
        store_sums<TYPE>(a, w, group, first_line + half * LINES, sums[half]);
}

TILED_KERNEL(wgmma_64, 1)
TILED_KERNEL(wgmma_128, 2)
