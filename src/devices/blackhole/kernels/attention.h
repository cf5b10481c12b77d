/* Attention on the matrix unit.
 *
 * Each half of Dst belongs to one block of queries, so that T1 multiplies for one while T2 works on the other. In a
 * turn, a half meets one block of keys. A first pass over the keys finds each query's greatest score. The second makes
 * the scores again, and their exponentials, which T1 packs in the next turn and multiplies by the values. So nothing is
 * ever rescaled, and no result depends on how the keys are cut up. */
#pragma once

#include "devices/blackhole/arithmetic/products.h"
#include "devices/blackhole/kernels/matrices.h"

enum { TC_BH_BIASES = 3, TC_BH_VALUE_PLANES = 4 };

typedef struct {
    int input;
    tc_bh_map map; /* of one head of the first batch, with a pixel for each query */
    int64_t batch_step, head_step;
    bool by_key; /* Otherwise each query has one number for a whole block of keys. */
} tc_bh_bias;

typedef struct {
    tc_attention_params p;
    tc_bh_map queries, keys, values, out; /* An image is a head. */
    tc_bh_bias biases[TC_BH_BIASES];
    int bias_count, phases;
    float gain;
    uint64_t ones; /* faces with ones in their odd columns, by which the matrix unit sums the weights */

    /* The plan. No block of keys crosses a line of their grid. */
    int64_t block_queries, block_keys;
    int64_t statistics, scores; /* The rows of Dst are the results, and then these. The biases follow. */
} tc_bh_attention_plan;

typedef struct {
    int64_t first, count;
} tc_bh_keys;

static inline int64_t tc_bh_key_faces(tc_bh_keys keys) { return tc_ceil_div(keys.count, TC_PLANE); }

/* The biases of all the grid's columns stay in Dst. */
static inline int64_t tc_bh_bias_faces(const tc_bh_attention_plan *t, const tc_bh_bias *bias) {
    if (!bias->by_key) return 1;
    return bias->input == TC_ATTENTION_COLUMN_BIAS ? tc_bh_planes_in(&bias->map) : t->block_keys / TC_PLANE;
}

/* The first row of a bias in Dst. */
static inline int64_t tc_bh_bias_row(const tc_bh_attention_plan *t, int index) {
    int64_t faces = t->block_keys / TC_PLANE;
    for (int i = 0; i < index; i++) faces += tc_bh_bias_faces(t, &t->biases[i]);
    return t->scores + faces * t->block_queries;
}

/* ---- The vector unit's part, in softmax.c. A query's statistics are its greatest score, in the even columns, and the
 * sum of its weights, in the odd ones. */

void tc_bh_begin_softmax(tc_bh_assembler *a, const tc_bh_attention_plan *t);

/* Applies the biases and the masks. */
void tc_bh_adjust_scores(tc_bh_assembler *a, const tc_bh_attention_plan *t, int64_t first_query, tc_bh_keys keys);

void tc_bh_find_greatest_scores(tc_bh_assembler *a, const tc_bh_attention_plan *t, tc_bh_keys keys);
void tc_bh_exponentiate_scores(tc_bh_assembler *a, const tc_bh_attention_plan *t, tc_bh_keys keys);

/* Divides the results by the sums of the weights. */
void tc_bh_end_softmax(tc_bh_assembler *a, const tc_bh_attention_plan *t, int64_t queries, int64_t planes);
