/* Gives offsets to buffers that are alive for a part of a run, so that those whose lives do not meet share memory. */
#pragma once

#include "passes/order.h"

typedef struct {
    size_t bytes, offset;
    int id;          /* decides between equals */
    int first, last; /* node positions between which it is alive */
    int uses;
    double heat;              /* Hotter buffers get lower offsets. */
    uint64_t *users, *before; /* where nodes run side by side: those that touch it, and those that precede them all */
} tc_buffer;

/* Sets each one's offset, and returns the size of the whole. Of those that are as hot, the largest goes first.
 * `buffers` has room for twice `count`, and is left in no order. */
size_t tc_pack_buffers(const tc_order *order, tc_buffer **buffers, int count);
