/* Eight neighbouring floats in registers, moved to and from memory as one vector where alignment allows. */
#pragma once

#include "devices/cuda/kernels/kernel.cuh"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name to declare. */
#define FOR_LANES(i) _Pragma("unroll") for (int i = 0; i < TC_CUDA_PACK; i++)

struct pack {
    float lane[TC_CUDA_PACK];
};

template <typename T> struct alignas(16) stored_pack { T lane[TC_CUDA_PACK]; };

/* The conversions are spelled out, so that they round to nearest whatever the compiler's options. */
DEVICE float widen(float x) { return x; }
DEVICE float widen(__half x) { return __half2float(x); }
DEVICE float widen(__nv_bfloat16 x) { return __bfloat162float(x); }
DEVICE void narrow(float x, float &to) { to = x; }
DEVICE void narrow(float x, __half &to) { to = to_half(x); }
DEVICE void narrow(float x, __nv_bfloat16 &to) { to = __float2bfloat16_rn(x); }

template <typename T> DEVICE pack load_vector(const void *data, int64_t at) {
    const stored_pack<T> stored = *(const stored_pack<T> *)((const T *)data + at);
    pack p;
    FOR_LANES(i) p.lane[i] = widen(stored.lane[i]);
    return p;
}

template <typename T> DEVICE void store_vector(void *data, int64_t at, const pack &p) {
    stored_pack<T> stored;
    FOR_LANES(i) narrow(p.lane[i], stored.lane[i]);
    *(stored_pack<T> *)((T *)data + at) = stored;
}

/* `left` elements remain from `at` on; lanes past them are 0. `aligned` says that `at` is on a 16-byte boundary. */
DEVICE pack load_pack(const tc_cuda_array &from, int64_t at, uint32_t left, bool aligned) {
    if (aligned && left >= TC_CUDA_PACK) {
        if (from.dtype == TC_F16) return load_vector<__half>(from.data, at);
        return from.dtype == TC_BF16 ? load_vector<__nv_bfloat16>(from.data, at) : load_vector<float>(from.data, at);
    }
    pack p;
    FOR_LANES(i) p.lane[i] = (uint32_t)i < left ? load_float(from, at + i) : 0;
    return p;
}

DEVICE void store_pack(const tc_cuda_array &to, int64_t at, uint32_t left, bool aligned, const pack &p) {
    if (aligned && left >= TC_CUDA_PACK) {
        if (to.dtype == TC_F16) return store_vector<__half>(to.data, at, p);
        return to.dtype == TC_BF16 ? store_vector<__nv_bfloat16>(to.data, at, p) : store_vector<float>(to.data, at, p);
    }
    FOR_LANES(i) {
        if ((uint32_t)i < left) store_float(to, at + i, p.lane[i]);
    }
}

DEVICE void add_scaled(pack &sum, float weight, const pack &p) { FOR_LANES(i) sum.lane[i] += weight * p.lane[i]; }

DEVICE pack within(tc_clamp_range clamp, pack p) {
    FOR_LANES(i) p.lane[i] = lesser(greater(p.lane[i], clamp.low), clamp.high);
    return p;
}

DEVICE bool is_finite(const pack &p) {
    bool finite = true;
    FOR_LANES(i) finite &= fabsf(p.lane[i]) < INFINITY;
    return finite;
}

/* A library's fp16 result shows an overflow only by what it has become. */
DEVICE void watch_for_infinity(const pack &p) {
    if (!is_finite(p)) tell_overflow();
}

/* ---- Maps */

DEVICE int64_t pixel_at(const tc_cuda_nhwc &map, int64_t image, int64_t y, int64_t x) {
    return (image * map.height + y) * map.width + x;
}

DEVICE bool holds(const tc_cuda_nhwc &map, int64_t y, int64_t x) {
    return y >= 0 && y < map.height && x >= 0 && x < map.width;
}

DEVICE pack load_pack(const tc_cuda_nhwc &map, int64_t pixel, uint32_t channel) {
    return load_pack(map.array, pixel * map.pitch + channel, map.channels - channel, map.aligned);
}

DEVICE void store_pack(const tc_cuda_nhwc &map, int64_t pixel, uint32_t channel, const pack &p) {
    store_pack(map.array, pixel * map.pitch + channel, map.channels - channel, map.aligned, p);
}

/* Where a thread works, when a map has one for each pack. */
struct place {
    uint32_t channel, x, y, image;
    int64_t pixel;
};

DEVICE place place_of(const tc_cuda_nhwc &map, uint32_t thread) {
    place at;
    at.channel = take(thread, map.packs) * TC_CUDA_PACK;
    at.pixel = thread;
    at.x = take(thread, map.width);
    at.y = take(thread, map.height);
    at.image = thread;
    return at;
}

DEVICE void add_resized(pack &sum, const tc_cuda_nhwc &map, tc_resize_tap down, tc_resize_tap across, const place &at) {
#pragma unroll
    for (int corner = 0; corner < 4; corner++) {
        const bool below = corner / 2, right = corner % 2;
        const float weight = (below ? down.weight : 1 - down.weight) * (right ? across.weight : 1 - across.weight);
        if (weight == 0) continue;
        const int64_t pixel = pixel_at(map, at.image, below ? down.high : down.low, right ? across.high : across.low);
        add_scaled(sum, weight, load_pack(map, pixel, at.channel));
    }
}
