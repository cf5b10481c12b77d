/* Gives offsets to buffers that are alive for a part of a run, so that those whose lives do not meet share memory. */
#pragma once

#include "passes/order.h"

typedef struct {
    size_t bytes, offset;
    int id;          /* decides between equals */
    int first, last; /* node positions between which it is alive */
    int uses;
    uint64_t *users, *before; /* where nodes run side by side: those that touch it, and those that precede them all */
} tc_buffer;

/* Sets each one's offset, which starts as 0, and returns the size of the whole. `buffers` has room for twice `count`,
 * and is left in no order. If low offsets are faster, they go to the buffers that are used most for the length of their
 * lives, and not to the largest. */
size_t tc_pack_buffers(const tc_order *order, bool low_is_faster, tc_buffer **buffers, int count);
