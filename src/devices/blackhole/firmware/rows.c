/* These kernels work along a pixel's channels. */
#include "devices/blackhole/firmware/kernels.h"

void softmax(const tc_bh_job *job, uint32_t first, uint32_t end) {
    const tc_bh_rows *p = &job->rows;
    float *row = workspace.rows[0];
    for (uint32_t pixel = first; pixel < end; pixel++) {
        for (uint32_t c = 0; c < p->in.channels; c++) row[c] = load(pixel_at(&p->in, pixel), c);
        const float share = 1 / exponentiate(row, p->in.channels, greatest(row, p->in.channels), row);
        for (uint32_t c = 0; c < p->in.channels; c++) store(pixel_at(&p->out, pixel), c, row[c] * share);
    }
}

/* Returns the mean of (x - centre), or of its square, over `count` channels of an image. */
static float mean_around(const tc_bh_nhwc *in, uint32_t image, uint32_t channel, uint32_t count, float centre,
                         bool squared) {
    const uint32_t area = in->height * in->width;
    long_sum sum = {0, 0};
    for (uint32_t pixel = image * area; pixel < (image + 1) * area; pixel++) {
        for (uint32_t c = channel; c < channel + count; c++) {
            const float distance = load(pixel_at(in, pixel), c) - centre;
            add_to(&sum, squared ? distance * distance : distance);
        }
    }
    return sum.total / (float)(area * count);
}

/* An item is one group of one image. */
void normalize(const tc_bh_job *job, uint32_t first, uint32_t end) {
    const tc_bh_rows *p = &job->rows;
    const uint32_t area = p->in.height * p->in.width, count = p->in.channels / p->groups;
    for (uint32_t item = first; item < end; item++) {
        const uint32_t image = item / p->groups, channel = item % p->groups * count;
        const float mean = mean_around(&p->in, image, channel, count, 0, false);
        const float gain = 1 / square_root(mean_around(&p->in, image, channel, count, mean, true) + p->epsilon);
        for (uint32_t pixel = image * area; pixel < (image + 1) * area; pixel++) {
            for (uint32_t c = channel; c < channel + count; c++) {
                float y = (load(pixel_at(&p->in, pixel), c) - mean) * gain;
                y *= load(p->scale, c);
                if (p->bias != TC_BH_ABSENT) y += load(p->bias, c);
                store(pixel_at(&p->out, pixel), c, within(p->clamp, y));
            }
        }
    }
}
