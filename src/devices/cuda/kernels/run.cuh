/* Packs along a run of elements at any step. `left` elements remain from `at` on. */
#pragma once

#include "devices/cuda/kernels/pack.cuh"

DEVICE pack splat(float x) {
    pack p;
    FOR_LANES(i) p.lane[i] = x;
    return p;
}

DEVICE pack load_run(const tc_cuda_run &run, int64_t at, uint32_t left) {
    if (!run.array.data) return splat(0);
    if (!run.step) return splat(load_float(run.array, at));
    if (run.aligned && left >= TC_CUDA_PACK) return load_pack(run.array, at, TC_CUDA_PACK, true);
    pack p;
    FOR_LANES(i) p.lane[i] = (uint32_t)i < left ? load_float(run.array, at + i * run.step) : 0;
    return p;
}

DEVICE void store_run(const tc_cuda_run &run, int64_t at, uint32_t left, const pack &p) {
    if (run.aligned && left >= TC_CUDA_PACK) return store_pack(run.array, at, TC_CUDA_PACK, true, p);
    FOR_LANES(i) {
        if ((uint32_t)i < left) store_float(run.array, at + i * run.step, p.lane[i]);
    }
}
