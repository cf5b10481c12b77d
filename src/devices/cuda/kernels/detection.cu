#include "devices/cuda/kernels/detection.h"
#include "devices/cuda/kernels/element.cuh"

DEVICE tc_corners corners_at(const tc_suppress_args &a, int64_t box) {
    float numbers[4];
    for (int i = 0; i < 4; i++) numbers[i] = load_float(a.boxes, 4 * box + i);
    return tc_corners_of(numbers, a.centred);
}

/* Each lane alone touches the states of every 32nd box. */
TEAM_KERNEL(suppress, tc_suppress_args) {
    const uint32_t lane = take(thread, TC_CUDA_WARP), none = a.count;
    const int64_t first = (int64_t)thread * a.count, first_box = (int64_t)(thread / a.classes) * a.count;
    const auto score_of = [&](uint32_t i) { return load_float(a.scores, first + i); };
    const auto better = [&](uint32_t i, uint32_t j) {
        if (i == none || j == none || score_of(i) == score_of(j)) return lesser(i, j);
        return score_of(i) > score_of(j) ? i : j;
    };
    uint8_t *states = a.states + first;
    for (uint32_t i = lane; i < a.count; i += TC_CUDA_WARP)
        states[i] = a.least.data ? score_of(i) > load_float(a.least, 0) : score_of(i) == score_of(i);
    tc_corners last = {};
    uint32_t k = 0;
    for (; k < a.most; k++) {
        uint32_t best = none;
        for (uint32_t i = lane; i < a.count; i += TC_CUDA_WARP) {
            if (states[i] != TC_BOX_OPEN) continue;
            const tc_corners own = corners_at(a, first_box + i);
            if (k && tc_overlap_of(&last, &own) > load_float(a.overlap, 0)) {
                states[i] = TC_BOX_DROPPED;
            } else {
                best = better(best, i);
            }
        }
        best = across_warp(best, better);
        if (best == none) break;
        last = corners_at(a, first_box + best);
        if (lane != best % TC_CUDA_WARP) continue;
        states[best] = TC_BOX_PICKED;
        a.picks[(int64_t)thread * a.most + k] = best;
    }
    for (k += lane; k < a.most; k += TC_CUDA_WARP) a.picks[(int64_t)thread * a.most + k] = -1;
}

namespace {
struct plane {
    tc_cuda_array map;
    int64_t first;
};
} // namespace

static __device__ double read_pixel(const void *from, int64_t place) {
    return load<double>(((const plane *)from)->map, ((const plane *)from)->first + place);
}

KERNEL(roi_align, tc_roi_align_args) {
    const uint32_t result = thread, x = take(thread, a.params.bins[1]), y = take(thread, a.params.bins[0]),
                   channel = take(thread, a.size[1]);
    const int64_t image = load_index(a.indices, thread);
    if (image < 0 || image >= a.size[0]) return refuse(a.refusal);
    const auto edge = [&](int i) { return load<double>(a.boxes, 4 * (int64_t)thread + i); };
    const tc_roi_samples down = tc_roi_samples_of(&a.params, 0, edge(1), edge(3), y, a.size[2]),
                         across = tc_roi_samples_of(&a.params, 1, edge(0), edge(2), x, a.size[3]);
    const plane own = {a.in, (image * a.size[1] + channel) * a.size[2] * a.size[3]};
    store(a.out, result, tc_roi_pool(&a.params, &down, &across, a.size + 2, read_pixel, &own));
}
