#include "devices/cuda/kernels/audit.h"
#include "devices/cuda/kernels/pack.cuh"

DEVICE uint32_t scramble(uint32_t x) {
    for (int round = 0; round < 2; round++) x = (x ^ x >> 16) * 0x45D9F3BU;
    return x ^ x >> 16;
}

/* Small, so that no sum overflows where the layer's real ones would not. */
KERNEL(make_up, tc_cuda_map) { store_float(a.array, thread, (float)(scramble(thread) % 255) / 2048 - 0.0625F); }

KERNEL(audit, tc_audit_args) {
    const uint32_t filter = thread % a.out.channels;
    uint32_t image = scramble(thread) % (a.out.images * a.out.height * a.out.width);
    const int64_t pixel = image, x = take(image, a.out.width), y = take(image, a.out.height);
    float sum = 0, size = 0;
    const auto add = [&](float term) { sum += term, size += fabsf(term); };
    for (uint32_t tap = 0; tap < a.window * a.window; tap++) {
        const int64_t from_y = y + tap / a.window - a.top, from_x = x + tap % a.window - a.left;
        const int64_t first_weight = ((int64_t)filter * a.window * a.window + tap) * a.in.channels;
        for (uint32_t c = 0; holds(a.in, from_y, from_x) && c < a.in.channels; c++) {
            add(load_float(a.in.array, pixel_at(a.in, image, from_y, from_x) * a.in.pitch + c) *
                load_float(a.weights, first_weight + c));
        }
    }
    if (a.bias.data) add(load_float(a.bias, filter));
    if (a.addend.array.data) add(load_float(a.addend.array, pixel * a.addend.pitch + filter));
    if (a.relu) sum = greater(sum, 0.0F);

    /* The rounding to 16 bits, that of float32 sums in another order, and the step of fp16's smallest numbers. */
    const float allowed = fabsf(sum) * 0x1p-7F + size * 0x1p-14F + 0x1p-24F;
    if (!(fabsf(load_float(a.out.array, pixel * a.out.pitch + filter) - sum) <= allowed)) refuse(a.refusal);
}
