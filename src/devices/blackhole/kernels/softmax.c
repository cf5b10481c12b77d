/* This file writes the vector unit's part of attention: see attention.h. */
#include "devices/blackhole/kernels/attention.h"

/* The last register holds the units of distance in one of a score, negated unless the scores are scaled already. */
enum { X, Y, Z, BEST = 4, UNITS = 6 };
enum { IF_NOT_NEGATIVE = 9, ADDS_CONSTANT = 5, SUBTRACTED_FROM = 6, TO_UINT16 = 6, BY_CONSTANT = 1 };

/* Without a bias, the scale is a part of the exponential. */
static bool scales_first(const tc_bh_attention_plan *t) { return t->bias_count || !(t->p.scale > 0); }

static int64_t place_of(const tc_bh_attention_plan *t, int64_t vector) {
    return vector / 2 * t->block_queries + vector % 2 * TC_BH_ODD;
}

void tc_bh_begin_softmax(tc_bh_assembler *a, const tc_bh_attention_plan *t) {
    for (int i = 0; i < TC_WEIGHT_TERMS; i++) tc_bh_set_constant(a, REG_CONSTANTS + i, tc_weight_polynomial[i]);
    tc_bh_set(a, UNITS, tc_distance_scale * (scales_first(t) ? 1 : -t->p.scale * t->gain));
}

static void add_biases(tc_bh_assembler *a, const tc_bh_attention_plan *t, tc_bh_keys keys) {
    enum { SCALE = 3, OF_QUERY };
    tc_bh_set(a, SCALE, t->p.scale * t->gain);
    tc_bh_begin_loop(a);
    tc_bh_move(a, OF_QUERY, REG_ZERO);
    for (int i = 0; i < t->bias_count; i++) {
        if (t->biases[i].by_key) continue;
        tc_bh_get(a, X, tc_bh_bias_row(t, i));
        tc_bh_spread(a, X, Y);
        tc_bh_plus(a, OF_QUERY, OF_QUERY, X);
    }
    for (int64_t vector = 0; vector < 2 * tc_bh_key_faces(keys); vector++) {
        tc_bh_get(a, X, t->scores + place_of(t, vector));
        tc_bh_multiply_add(a, X, X, SCALE, OF_QUERY, 0);
        for (int i = 0; i < t->bias_count; i++) {
            if (!t->biases[i].by_key) continue;
            const int64_t face =
                t->biases[i].input == TC_ATTENTION_COLUMN_BIAS ? keys.first % t->p.columns / TC_PLANE : 0;
            tc_bh_get(a, Y, tc_bh_bias_row(t, i) + place_of(t, 2 * face + vector));
            tc_bh_plus(a, X, X, Y);
        }
        tc_bh_put(a, X, t->scores + place_of(t, vector));
    }
    tc_bh_for_quads(a, t->block_queries);
}

/* Z counts how far each lane's key lies past its query, and `lead` is that of the first lane of all. */
static void hide_later_keys(tc_bh_assembler *a, const tc_bh_attention_plan *t, int64_t vectors, int64_t lead) {
    tc_bh_set(a, X, -INFINITY);
    tc_bh_columns(a, Y);
    tc_bh_move(a, Z, REG_LANES);
    tc_bh_vector(a, SFPSHFT, Z, 0, BY_CONSTANT, -4);
    tc_bh_vector(a, SFPIADD, Z, Y, SUBTRACTED_FROM, 0);
    tc_bh_begin_loop(a);
    for (int64_t vector = 0; vector < vectors; vector++) {
        tc_bh_vector(a, SFPIADD, Y, Z, IF_NOT_NEGATIVE, (int)(lead + vector / 2 * TC_PLANE + vector % 2 - 1));
        tc_bh_put(a, X, t->scores + place_of(t, vector));
        tc_bh_end_if(a);
    }
    tc_bh_vector(a, SFPIADD, Z, Z, ADDS_CONSTANT, -TC_BH_QUAD);
    tc_bh_for_quads(a, t->block_queries);
}

void tc_bh_adjust_scores(tc_bh_assembler *a, const tc_bh_attention_plan *t, int64_t first_query, tc_bh_keys keys) {
    const int64_t last = tc_bh_key_faces(keys) - 1;
    if (scales_first(t)) add_biases(a, t, keys);
    if (t->p.causal && keys.first + keys.count - 1 > first_query)
        hide_later_keys(a, t, 2 * last + 2, tc_min(keys.first - first_query, t->block_queries));
    tc_bh_fill_columns(a, t->scores + last * t->block_queries, t->block_queries, keys.count - last * TC_PLANE,
                       -INFINITY);
}

/* Each lane keeps its own greatest until the last keys have come. */
void tc_bh_find_greatest_scores(tc_bh_assembler *a, const tc_bh_attention_plan *t, tc_bh_keys keys) {
    const bool is_last = keys.first + keys.count == t->p.keys;
    tc_bh_begin_loop(a);
    tc_bh_get(a, BEST, keys.first ? t->statistics : t->scores);
    for (int64_t vector = !keys.first; vector < 2 * tc_bh_key_faces(keys); vector++) {
        tc_bh_get(a, X, t->scores + place_of(t, vector));
        tc_bh_fold_in(a, TC_BH_FOLD_GREATEST, BEST, X);
    }
    if (is_last) tc_bh_fold_across(a, TC_BH_FOLD_GREATEST, BEST);
    if (is_last && !scales_first(t)) tc_bh_multiply_add(a, BEST, BEST, UNITS, REG_ZERO, TC_BH_MINUS_PRODUCT);
    if (!keys.first) tc_bh_put(a, REG_ZERO, t->statistics + TC_BH_ODD);
    tc_bh_put(a, BEST, t->statistics);
    tc_bh_for_quads(a, t->block_queries);
}

/* The even and the odd vector take turns, so that no word waits for the one before. The rounding to 16 bits saturates,
 * which takes care of the masks. */
void tc_bh_exponentiate_scores(tc_bh_assembler *a, const tc_bh_attention_plan *t, tc_bh_keys keys) {
    enum { FRACTIONS = 2, SUMS = BEST };
    for (int64_t face = 0; face < tc_bh_key_faces(keys); face++) {
        const int64_t at = t->scores + face * t->block_queries;
        tc_bh_begin_loop(a);
        tc_bh_get(a, BEST, t->statistics);
        for (int x = X; x <= Y; x++) tc_bh_get(a, x, at + (int64_t)x * TC_BH_ODD);
        for (int x = X; x <= Y && scales_first(t); x++) tc_bh_minus(a, x, BEST, x);
        for (int x = X; x <= Y; x++) tc_bh_multiply_add(a, x, x, UNITS, scales_first(t) ? REG_ZERO : BEST, 0);
        for (int x = X; x <= Y; x++) tc_bh_vector(a, SFP_STOCH_RND, x, x, TO_UINT16, 0);
        for (int x = X; x <= Y; x++) tc_bh_vector(a, SFPSHFT, x, 0, BY_CONSTANT, 23 - TC_DISTANCE_BITS);
        for (int x = X; x <= Y; x++) tc_bh_vector(a, SFPSETEXP, FRACTIONS + x, x, BY_CONSTANT, 127);
        for (int term = 1; term < TC_WEIGHT_TERMS; term++) {
            for (int x = X; x <= Y; x++)
                tc_bh_multiply_add(a, SUMS + x, term > 1 ? SUMS + x : REG_CONSTANTS, FRACTIONS + x,
                                   REG_CONSTANTS + term, 0);
        }
        for (int x = X; x <= Y; x++) tc_bh_vector(a, SFPIADD, x, SUMS + x, SUBTRACTED_FROM, 0);
        for (int x = X; x <= Y; x++) tc_bh_put(a, x, at + (int64_t)x * TC_BH_ODD);
        tc_bh_for_quads(a, t->block_queries);
    }
}

/* A result is no larger than the values. So only the shares are watched, which are NaN unless the greatest score is
 * finite. */
void tc_bh_end_softmax(tc_bh_assembler *a, const tc_bh_attention_plan *t, int64_t queries, int64_t planes) {
    enum { SHARE = 3, GAIN = 5 };
    tc_bh_set(a, GAIN, t->gain);
    tc_bh_begin_loop(a);
    tc_bh_get(a, X, t->statistics + TC_BH_ODD);
    tc_bh_get(a, BEST, t->statistics);
    tc_bh_invert(a, SHARE, X, Y);
    tc_bh_minus(a, BEST, BEST, BEST);
    tc_bh_multiply_add(a, SHARE, SHARE, GAIN, BEST, 0);
    if (t->p.guarded) tc_bh_if_nan(a, SHARE, X, Y), tc_bh_move(a, SHARE, REG_ZERO), tc_bh_end_if(a);
    for (int64_t vector = 0; vector < 2 * planes; vector += 2) {
        for (int x = X; x <= Y; x++) tc_bh_get(a, x, place_of(t, vector + x));
        for (int x = X; x <= Y; x++) tc_bh_times(a, x, x, SHARE);
        for (int x = X; x <= Y; x++) tc_bh_put(a, x, place_of(t, vector + x));
    }
    tc_bh_put(a, SHARE, t->statistics);
    tc_bh_for_quads(a, t->block_queries);
    if (t->out.dtype == TC_F16) tc_bh_watch_overflow(a, (tc_bh_faces){t->statistics, queries, 1}, 1, false);
}
