/* A layer is a GEMM as the matrix unit takes it: its rounded operands, and the order of its sum. The chip and the CPU's
 * model of it both start here, and so give the same bits.
 *
 * A step multiplies one plane of the source, at one tap, by a face of 16 x 16 weights for each plane of the result. The
 * bias is the first step. Then come, outermost first: groups of planes, the window's lines, its columns, the terms, and
 * the group's planes. Lines that lie in the padding are left out. */
#pragma once

#include "engine/gemm.h"

typedef float tc_face[TC_PLANE][TC_PLANE]; /* [channel][filter] */

typedef struct {
    tc_gemm gemm;
    tc_precision precision;
    int terms; /* Term 0 multiplies the operands' first parts. Term 1 has the weights' second, and 2 the source's. */
    int phases;
    int64_t planes, faces; /* of the source, and of the result */
    int64_t group_planes, groups;
    int64_t steps;
    int scale;        /* The weights are 2^scale times their size, so that fp16 loses none of them. */
    tc_face *weights; /* [face][step] */
} tc_layer;

/* The node is a GEMM of one group, with constant weights, a source of floats, and no maps to add but its residual. */
bool tc_is_layer(const tc_node *node);

/* It is a layer that is neither float32 nor too deep. */
bool tc_matrix_unit_takes(const tc_node *node);

tc_layer tc_layer_of(const tc_node *node, int phases);

/* Sets the scale and the weights, which lie in `arena`. */
tc_status tc_round_layer(tc_layer *layer, tc_arena *arena, tc_error *err);

static inline int64_t tc_group_size(const tc_layer *layer, int64_t group) {
    const int64_t left = layer->planes - group * layer->group_planes;
    return left < layer->group_planes ? left : layer->group_planes;
}

/* The step of a group's first plane. Taps are numbered line by line. */
int64_t tc_layer_step(const tc_layer *layer, int64_t group, int64_t tap, int term);

/* The row of the source by which the bias's step multiplies. */
void tc_layer_bias_inputs(const tc_layer *layer, float row[TC_PLANE]);

/* The matrix unit adds a residual that is stored in 16 bits, unless the sums are scaled. The vector unit adds others.
 */
static inline bool tc_unit_adds_residual(const tc_layer *layer, bool is_16_bit) { return is_16_bit && !layer->scale; }

/* Part 0 is `x` as the packer rounds it: to nearest, with ties away from zero. Part 1 is what that leaves over. */
float tc_rounded_input(float x, tc_precision precision, int part);
