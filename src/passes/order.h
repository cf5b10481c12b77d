/* Which nodes are certain to have finished before another starts, on a device that runs independent ones side by side.
 * Sets of nodes are bit sets by position. */
#pragma once

#include "graph/graph.h"

/* The sets grow with the square of the count, so a longer graph runs in order. */
enum { TC_MAX_ORDERED_NODES = 1 << 13 };

typedef struct {
    uint64_t *before; /* a set for each node; NULL if the device simply runs them in order */
    int words;        /* in a set */
} tc_order;

/* A node follows its producers, every node of an earlier stage, and earlier nodes that use the same state. It also
 * follows the last scan for overflow, or what that reads could never be reused. */
tc_status tc_order_find(tc_graph *graph, tc_order *order, tc_error *err);

static inline const uint64_t *tc_order_before(const tc_order *order, int node) {
    return order->before + (size_t)node * order->words;
}

static inline void tc_set_add(uint64_t *set, int node) { set[node / 64] |= (uint64_t)1 << node % 64; }

static inline bool tc_set_has(const uint64_t *set, int node) { return set[node / 64] >> node % 64 & 1; }

static inline bool tc_precedes(const tc_order *order, int first, int second) {
    return order->before ? tc_set_has(tc_order_before(order, second), first) : first < second;
}
