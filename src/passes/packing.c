#include "passes/packing.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

/* Fitting takes time that grows with the square of the count, so it is for the largest buffers alone. */
enum { MOST_FITTED = 2048 };

/* All use of `first` is over before any of `second` begins. */
static bool ends_before(const tc_order *order, const tc_buffer *first, const tc_buffer *second) {
    if (first->last >= second->first) return false;
    for (int word = 0; word < order->words; word++) {
        if (first->users[word] & ~second->before[word]) return false;
    }
    return true;
}

static int larger_first(const void *a, const void *b) {
    const tc_buffer *x = *(tc_buffer *const *)a, *y = *(tc_buffer *const *)b;
    return x->bytes == y->bytes ? x->id - y->id : x->bytes > y->bytes ? -1 : 1;
}

static int hotter_first(const void *a, const void *b) {
    const double x = (*(tc_buffer *const *)a)->heat, y = (*(tc_buffer *const *)b)->heat;
    return x == y ? larger_first(a, b) : x > y ? -1 : 1;
}

static int by_start(const void *a, const void *b) {
    const tc_buffer *x = *(tc_buffer *const *)a, *y = *(tc_buffer *const *)b;
    return x->first == y->first ? x->id - y->id : x->first - y->first;
}

static int by_end(const void *a, const void *b) {
    const tc_buffer *x = *(tc_buffer *const *)a, *y = *(tc_buffer *const *)b;
    return x->last == y->last ? x->id - y->id : x->last - y->last;
}

/* Each in turn takes the lowest offset that is free for its life. The placed ones are kept in order of offset. */
static size_t fit(const tc_order *order, tc_buffer **buffers, int count) {
    size_t total = 0;
    for (int placed = 0; placed < count; placed++) {
        tc_buffer *next = buffers[placed];
        next->offset = 0;
        for (int i = 0; i < placed && buffers[i]->offset < next->offset + next->bytes; i++) {
            const tc_buffer *other = buffers[i];
            if (ends_before(order, other, next) || ends_before(order, next, other)) continue;
            next->offset = tc_max(next->offset, other->offset + other->bytes);
        }
        int at = placed;
        for (; at && buffers[at - 1]->offset > next->offset; at--) buffers[at] = buffers[at - 1];
        buffers[at] = next;
        total = tc_max(total, next->offset + next->bytes);
    }
    return total;
}

/* A linear scan over slots of the first buffer's size, from `top` up: each buffer takes the slot that has been free
 * longest, or a new one. Returns the new top. */
static size_t share_slots(const tc_order *order, tc_buffer **starts, tc_buffer **ends, int count, size_t top) {
    const size_t slot_bytes = starts[0]->bytes;
    memcpy(ends, starts, count * sizeof *ends);
    qsort(starts, count, sizeof *starts, by_start);
    qsort(ends, count, sizeof *ends, by_end);
    for (int i = 0, ended = 0; i < count; i++) {
        const tc_buffer *freed = NULL;
        for (; !freed && ends[ended]->last < starts[i]->first; ended++) {
            if (ends_before(order, ends[ended], starts[i])) freed = ends[ended];
        }
        starts[i]->offset = freed ? freed->offset : top;
        if (!freed) top += slot_bytes;
    }
    return top;
}

size_t tc_pack_buffers(const tc_order *order, tc_buffer **buffers, int count) {
    qsort(buffers, count, sizeof *buffers, larger_first);
    int placed = (int)tc_min(count, MOST_FITTED);
    qsort(buffers, placed, sizeof *buffers, hotter_first);
    size_t total = fit(order, buffers, placed);
    for (int end = placed; placed < count; placed = end) {
        while (end < count && buffers[end]->bytes >= buffers[placed]->bytes / 2) end++;
        total = share_slots(order, buffers + placed, buffers + count, end - placed, total);
    }
    return total;
}
