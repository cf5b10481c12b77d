/* A GEMM in float32, one number at a time. An item is a number of the output. */
#include "devices/blackhole/firmware/kernels.h"

/* It takes the numbers in runs that lie in one line of the cache each. If two need the same slot, one is copied. */
static float add_products(float sum, tc_bh_address left, tc_bh_address right, uint32_t count) {
    for (uint32_t run; count; count -= run, left += 4 * run, right += 4 * run) {
        run = least(count, least(LINE_BYTES - left % LINE_BYTES, LINE_BYTES - right % LINE_BYTES) / 4);
        const float *x = &line_at(left)->floats[left % LINE_BYTES / 4];
        if (slot_of(left) == slot_of(right)) {
            for (uint32_t i = 0; i < run; i++) workspace.rows[0][i] = x[i];
            x = workspace.rows[0];
        }
        const float *y = &line_at(right)->floats[right % LINE_BYTES / 4];
#pragma GCC unroll 4
        for (uint32_t i = 0; i < run; i++) sum += x[i] * y[i];
    }
    return sum;
}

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
            sum = add_products(sum, in, weights, channels);
        }
        if (p->bias != TC_BH_ABSENT) sum += load(p->bias, filter);
        if (p->residual.data != TC_BH_ABSENT) sum += load(pixel_at(&p->residual, pixel), filter);
        store(pixel_at(&p->out, pixel), filter, within(p->clamp, sum));
    }
}
