/* Softmax, and a group norm's moments. */
#include "devices/blackhole/firmware/kernels.h"

void softmax(const tc_bh_job *job, uint32_t first, uint32_t end) {
    const tc_bh_rows *p = &job->rows;
    float *row = workspace.rows[0];
    for (uint32_t start = first * p->length; start < end * p->length; start += p->length) {
        for (uint32_t i = 0; i < p->length; i++) row[i] = load(p->in, start + i);
        const float share = 1 / exponentiate(row, p->length, greatest(row, p->length), row);
        for (uint32_t i = 0; i < p->length; i++) store(p->out, start + i, row[i] * share);
    }
}

/* An item is one group of one image. */
void moments(const tc_bh_job *job, uint32_t first, uint32_t end) {
    const tc_bh_moments *p = &job->moments;
    const uint32_t size = p->channels / p->groups, planes = (p->channels + 15) / 16, rows = 4 * p->bands;
    for (uint32_t item = first; item < end; item++) {
        const uint32_t image = item / p->groups, channel = item % p->groups * size;
        long_sum sum = {0, 0};
        for (uint32_t c = channel; c < channel + size; c++) {
            for (uint32_t row = 0; row < rows; row++)
                add_to(&sum, load(p->sums, ((image * planes + c / 16) * rows + row) * 16 + c % 16));
        }
        const float mean = sum.total / p->count;
        if (p->scale == TC_BH_ABSENT) {
            for (uint32_t c = 0; c < size; c++) store(p->offsets, item * size + c, mean);
            continue;
        }
        const float share = 1 / square_root(mean + p->epsilon), centre = load(p->offsets, item * size);
        for (uint32_t c = 0; c < size; c++) store(p->gains, item * size + c, share * load(p->scale, channel + c));
        for (uint32_t c = channel; c < channel + size; c++)
            store(p->offsets, image * p->channels + c, load(p->bias, c) - centre * share * load(p->scale, c));
    }
}
