/* A node cut down to a box of its output, and to the boxes of its inputs that this depends on. An operator's own
 * reference can then give a sample of a result that it would take minutes to give whole. */
#pragma once

#include "graph/graph.h"

/* Its element i along an axis is the value's element (first + i step) modulo that axis's size. */
typedef struct {
    tc_shape shape;
    int64_t first[TC_MAX_RANK], step[TC_MAX_RANK];
} tc_box;

typedef struct {
    tc_node node; /* with params of its own, and NCHW values of the boxes' shapes */
    tc_box *in, *out;
} tc_excerpt;

/* What a node writes: its outputs, or else its state. */
static inline int tc_result_count(const tc_node *node) { return node->output_count ? node->output_count : 1; }
static inline tc_value *tc_result_at(const tc_node *node, int i) {
    return node->output_count ? node->outputs[i] : node->inputs[0];
}

/* Returns 1 for a node that is small, or cannot be cut: its excerpt is all of it. */
int tc_excerpt_count(const tc_node *node);

/* The first two lie in opposite corners, where padding and ragged tiles are, and the others at seeded places. */
tc_status tc_excerpt_of(const tc_node *node, int index, tc_arena *arena, tc_excerpt *excerpt, tc_error *err);

/* Gives the same number on every machine. */
static inline uint64_t tc_scramble(uint64_t x) {
    for (int round = 0; round < 2; round++) x = (x ^ x >> 32) * 0x9E3779B97F4A7C15 + 1;
    return x ^ x >> 32;
}
