/* These kernels work along one axis of an NCHW tensor. Unless they say otherwise, an item is a line. */
#include "devices/blackhole/firmware/kernels.h"

void reduce(const tc_bh_job *job, uint32_t first, uint32_t end) {
    const tc_bh_lines *p = &job->lines;
    for (uint32_t line = first; line < end; line++) {
        long_sum sum = {0, 0};
        float low = INFINITE, high = -INFINITE;
        for (uint32_t i = 0, at = line_start(p, line, p->size); i < p->size; i++, at += p->inner) {
            const float x = load(p->in, at);
            add_to(&sum, x);
            low = lesser(low, x);
            high = greater(high, x);
        }
        const float results[] = {[TC_BH_SUM] = sum.total,
                                 [TC_BH_MEAN] = sum.total / (float)p->size,
                                 [TC_BH_GREATEST] = high,
                                 [TC_BH_LEAST] = low};
        store(p->out, line, results[p->fold]);
    }
}

void running_sum(const tc_bh_job *job, uint32_t first, uint32_t end) {
    const tc_bh_lines *p = &job->lines;
    for (uint32_t line = first; line < end; line++) {
        long_sum sum = {0, 0};
        for (uint32_t i = 0; i < p->size; i++) {
            const uint32_t at = line_start(p, line, p->size) + (p->reverse ? p->size - 1 - i : i) * p->inner;
            const float before = sum.total;
            add_to(&sum, load(p->in, at));
            store(p->out, at, p->exclusive ? before : sum.total);
        }
    }
}

void arg(const tc_bh_job *job, uint32_t first, uint32_t end) {
    const tc_bh_lines *p = &job->lines;
    for (uint32_t line = first; line < end; line++) {
        uint32_t chosen = 0, best = 0;
        for (uint32_t i = 0, at = line_start(p, line, p->size); i < p->size; i++, at += p->inner) {
            const uint32_t key = key_of(p, at);
            if (key > best || (key == best && p->last_wins)) best = key, chosen = i;
        }
        store_int64(p->indices, line, (int32_t)chosen);
    }
}

/* An item is an element of the output. */
void gather(const tc_bh_job *job, uint32_t first, uint32_t end) {
    const tc_bh_lines *p = &job->lines;
    for (uint32_t item = first; item < end; item++) {
        uint32_t outer = item;
        const uint32_t inner = take(&outer, p->inner), which = take(&outer, p->chosen);
        const uint32_t index = load_index(p->indices, which, p->index_bytes, p->size);
        if (index >= p->size) {
            report_failure(&noc_0, TC_BH_REFUSED);
            return;
        }
        move_element(p->out + item * p->element_bytes,
                     p->in + ((outer * p->size + index) * p->inner + inner) * p->element_bytes, p->element_bytes);
    }
}
