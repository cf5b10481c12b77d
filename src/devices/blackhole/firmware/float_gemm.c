/* A GEMM in float32, one number at a time. An item is a number of the output. */
#include "devices/blackhole/firmware/kernels.h"

void float_gemm(const tc_bh_job *job, uint32_t first, uint32_t end) {
    const tc_bh_float_gemm *p = &job->gemm;
    const uint32_t taps = p->window[0] * p->window[1], channels = p->in.channels;
    for (uint32_t item = first; item < end; item++) {
        uint32_t image = item;
        const uint32_t filter = take(&image, p->out.channels), pixel = image;
        const uint32_t left = take(&image, p->out.width) * p->stride[1] - p->padding[1],
                       top = take(&image, p->out.height) * p->stride[0] - p->padding[0];
        float sum = 0;
        for (uint32_t tap = 0; tap < taps; tap++) {
            const uint32_t y = top + tap / p->window[1] * p->dilation[0],
                           x = left + tap % p->window[1] * p->dilation[1];
            if (y >= p->in.height || x >= p->in.width) continue;
            const tc_bh_address in = pixel_in(&p->in, image, y, x),
                                weights = p->weights + 4 * (filter * taps + tap) * channels;
            for (uint32_t c = 0; c < channels; c++) {
                const float number = load(in, c);
                sum += number * load(weights, c);
            }
        }
        if (p->bias != TC_BH_ABSENT) sum += load(p->bias, filter);
        if (p->residual.data != TC_BH_ABSENT) sum += load(pixel_at(&p->residual, pixel), filter);
        store(pixel_at(&p->out, pixel), filter, within(p->clamp, sum));
    }
}
