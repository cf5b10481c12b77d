#include "devices/cuda/kernels/lift.h"
#include "devices/cuda/kernels/pack.cuh"

/* The threads of one cell all work out its weights: their loads coincide, which is cheaper than sharing the result. */
KERNEL(lift, tc_lift_args) {
    const place at = place_of(a.out, thread);
    pack sum = {};
    float total = 0;
    for (uint32_t camera = 0, pair = at.x; camera < a.features.images; camera++, pair += a.out.width) {
        const float seen = a.seen[pair];
        if (seen == 0) continue;
        const int64_t near = tc_lift_bin(a.bins[0][pair], a.depth.channels),
                      far = tc_lift_bin(a.bins[1][pair], a.depth.channels);
        if (near < 0 || far < 0) return refuse(a.refusal);
        const tc_lift_sample sample =
            tc_lift_sample_at(a.grid + 2 * (int64_t)pair, a.features.height, a.features.width);
        const float near_weight = a.bin_weights[0][pair], far_weight = a.bin_weights[1][pair];
        pack features = {};
        float weight = a.params.base_weight;
#pragma unroll
        for (int corner = 0; corner < 4; corner++) {
            if (sample.weight[corner] == 0) continue;
            const int64_t pixel = pixel_at(a.features, camera, 0, sample.pixel[corner]), depths = pixel * a.depth.pitch;
            weight += sample.weight[corner] * (near_weight * load_float(a.depth.array, depths + near) +
                                               far_weight * load_float(a.depth.array, depths + far));
            add_scaled(features, sample.weight[corner], load_pack(a.features, pixel, at.channel));
        }
        add_scaled(sum, weight * seen, features);
        total += weight * seen;
    }
    FOR_LANES(i) sum.lane[i] /= greater(total, a.params.least_total);
    store_pack(a.out, at.pixel, at.channel, sum);
}
