/* Attention, as exporters write it and as models build it. */
#include <math.h>

#include "support/suite_parts.h"

/* [batch, rows, heads, depth] as [batch, heads, rows, depth], or with `turned` as [batch, heads, depth, rows]. */
static tc_value *split_heads(sketch *s, int64_t batch, int64_t heads, int64_t rows, int64_t depth, bool turned) {
    tc_value *x = input(s, TC_SHAPE(batch, rows, heads, depth));
    if (pick(s, 0, 1)) x = APPLY(s, TC_OP_MATMUL, x, constant(s, TC_SHAPE(depth, depth), -0.3F, 0.3F));
    return APPLY_WITH(s, TC_OP_TRANSPOSE, TC_ATTRS(TC_INTS_ATTR("perm", 0, 2, turned ? 3 : 1, turned ? 1 : 3)), x);
}

/* It hides all but the last few keys, so that whole tiles of them may be hidden. */
static tc_value *key_mask(sketch *s, int64_t keys) {
    float *mask = TC_NEW(&s->arena, float, keys);
    check(mask, "out of memory");
    const float hidden = pick(s, 0, 1) ? -INFINITY : -1e9F;
    for (int64_t key = 0; key < keys - 3; key++) mask[key] = hidden;
    return input_of(s, TC_F32, TC_SHAPE(keys), mask);
}

/* Now and then guarded against NaN. If the scores have no bias yet, one then hides every key from the first query. */
static tc_value *weights_of(sketch *s, tc_value *scores) {
    if (pick(s, 0, 3)) return APPLY(s, TC_OP_SOFTMAX, scores);
    if (!tc_producer(scores, TC_OP_ADD)) {
        const int64_t queries = scores->shape.dim[2];
        float *mask = TC_NEW(&s->arena, float, queries);
        check(mask, "out of memory");
        *mask = -INFINITY;
        scores = APPLY(s, TC_OP_ADD, scores, input_of(s, TC_F32, TC_SHAPE(queries, 1), mask));
    }
    tc_value *weights = APPLY(s, TC_OP_SOFTMAX, scores);
    return APPLY(s, TC_OP_WHERE, APPLY(s, TC_OP_IS_NAN, weights), scalar(s, 0), weights);
}

/* As exporters write it. Most sizes are the multiples of 8 that tensor cores want. */
void draw_attention(sketch *s) {
    const int unit = pick(s, 0, 2) ? 8 : 1;
    const int64_t batch = pick(s, 1, 2), heads = pick(s, 1, 2), queries = pick(s, 1, 70),
                  keys = unit * pick(s, 1, 140 / unit), depth = unit * pick(s, 1, 40 / unit),
                  value_depth = unit * pick(s, 1, 72 / unit);
    tc_value *q = split_heads(s, batch, heads, queries, depth, false),
             *k = pick(s, 0, 2) ? split_heads(s, batch, heads, keys, depth, true)
                                : either(s, TC_SHAPE(batch, heads, depth, keys));
    if (pick(s, 0, 1)) k = APPLY(s, TC_OP_MUL, scalar(s, 1.5F), k);
    tc_value *scores = APPLY(s, TC_OP_MATMUL, q, k);
    if (pick(s, 0, 1)) scores = APPLY(s, TC_OP_DIV, scores, scalar(s, pick(s, 0, 4) ? 2 : -2));
    const tc_shape biases[] = {TC_SHAPE(heads, queries, keys), TC_SHAPE(batch, 1, 1, keys), TC_SHAPE(queries, 1)};
    if (pick(s, 0, 2))
        scores = APPLY(s, TC_OP_ADD, pick(s, 0, 2) ? either(s, PICK_FROM(s, biases)) : key_mask(s, keys), scores);
    output_any(s,
               APPLY(s, TC_OP_MATMUL, weights_of(s, scores), split_heads(s, batch, heads, keys, value_depth, false)));
}

static tc_value *tokens(sketch *s, int64_t batch, int64_t count, int64_t width) {
    tc_value *x = input(s, TC_SHAPE(batch, count, width));
    return pick(s, 0, 1) ? APPLY(s, TC_OP_MATMUL, x, constant(s, TC_SHAPE(width, width), -0.3F, 0.3F)) : x;
}

/* With turns, a grid's biases or a causal mask, and now and then several blocks of keys. */
void draw_built_attention(sketch *s) {
    const int unit = pick(s, 0, 2) ? 8 : 2;
    const bool long_grid = !pick(s, 0, 7), square = !long_grid && pick(s, 0, 1), grid = pick(s, 0, 1);
    const int64_t rows = long_grid ? pick(s, 85, 100) : pick(s, 1, 5), columns = unit * pick(s, 8 / unit, 16 / unit);
    const int64_t batch = pick(s, 1, 2), heads = pick(s, 1, 3), keys = rows * columns;
    const int64_t queries = square ? keys : pick(s, 1, 14), depth = unit * pick(s, 1, 24 / unit);
    output_any(s, APPLY_WITH(s, TC_OP_ATTENTION,
                             TC_ATTRS(TC_INT_ATTR("heads", heads), TC_FLOAT_ATTR("scale", 0.7F),
                                      TC_INT_ATTR("causal", !pick(s, 0, 3))),
                             tokens(s, batch, queries, heads * depth), tokens(s, batch, keys, heads * depth),
                             tokens(s, batch, keys, heads * unit * pick(s, 1, 3)),
                             pick(s, 0, 3) ? NULL : input(s, TC_SHAPE(batch, 1, 1, keys)),
                             grid ? input(s, TC_SHAPE(batch, heads, queries, rows)) : NULL,
                             grid ? input(s, TC_SHAPE(batch, heads, queries, columns)) : NULL,
                             square ? constant(s, TC_SHAPE(keys, depth / 2, 2), -1, 1) : NULL));
}
