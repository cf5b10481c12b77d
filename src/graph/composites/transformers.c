/* The layers of transformers that opset 23 named. */
#include "graph/composites/family.h"

static tc_status rms_norm(tc_expansion *x, tc_error *err) {
    int first = tc_attr_axis(&x->attrs, -1);
    const tc_dtype type = tc_working_type(x->in[0]->dtype);
    TC_TRY(tc_check_dtype(x->in[0], TC_FLOATS, err));
    TC_TRY(tc_resolve_axis(&first, x->in[0]->shape.rank, err));
    tc_value *in = tc_as_type(x, x->in[0], type);
    tc_value *axes = OP(RANGE, INTEGERS(first), INTEGERS(x->in[0]->shape.rank), INTEGERS(1));
    tc_value *power =
        OP(ADD, OP(REDUCE_MEAN, OP(MUL, in, in), axes), tc_number(x, type, tc_attr_float(&x->attrs, "epsilon", 1e-5F)));
    return tc_expand_to(x, OP(MUL, tc_as_type(x, OP(DIV, in, OP(SQRT, power)), x->in[1]->dtype), x->in[1]));
}

/* Gives [batch, heads, tokens, depth]. With three axes the heads lie side by side, and an attribute counts them. */
static tc_status split_heads(tc_expansion *x, tc_value *in, const char *count_name, tc_value **out, tc_error *err) {
    TC_TRY(tc_check_dtype(in, TC_FLOATS, err));
    TC_TRY(tc_check_rank(in, 3, 4, err));
    *out = in;
    if (in->shape.rank == 4) return TIERCEL_OK;
    tc_attr_require(&x->attrs, count_name);
    const int64_t heads = tc_attr_int(&x->attrs, count_name, 1, 1), *size = in->shape.dim;
    *out = TRANSPOSED(RESHAPED(in, size[0], size[1], heads, size[2] / heads), 0, 2, 1, 3);
    return x->c.status;
}

/* Undoes that, if the first input had three axes. */
static tc_value *join_heads(tc_expansion *x, tc_value *heads) {
    if (!heads || x->in[0]->shape.rank == 4) return heads;
    const int64_t *size = heads->shape.dim;
    return RESHAPED(TRANSPOSED(heads, 0, 2, 1, 3), size[0], size[2], size[1] * size[3]);
}

static tc_status rotary_embedding(tc_expansion *x, tc_error *err) {
    enum { INPUT, COSINES, SINES, POSITIONS };
    tc_value *in, *turns[2], *halves[2];
    TC_TRY(split_heads(x, x->in[INPUT], "num_heads", &in, err));
    const int64_t depth = in->shape.dim[3], asked = tc_attr_int(&x->attrs, "rotary_embedding_dim", 0, 0),
                  turned = asked ? asked : depth, half = turned / 2;
    if (turned % 2 || turned > depth)
        return tc_fail(err, TIERCEL_BAD_MODEL, "%" PRId64 " of %" PRId64 " channels cannot be turned", turned, depth);
    const bool interleaved = tc_attr_flag(&x->attrs, "interleaved", false);
    for (int i = 0; i < 2; i++) {
        tc_value *table = x->in[COSINES + i];
        turns[i] = OP(UNSQUEEZE, x->in[POSITIONS] ? OP(GATHER, table, x->in[POSITIONS]) : table, INTEGERS(1));
        halves[i] = interleaved ? OP(SLICE, in, INTEGERS(i), INTEGERS(turned), INTEGERS(3), INTEGERS(2))
                                : tc_compose_slice(&x->c, in, 3, i * half, (i + 1) * half);
    }
    tc_value *real = OP(SUB, OP(MUL, halves[0], turns[0]), OP(MUL, halves[1], turns[1]));
    tc_value *imaginary = OP(ADD, OP(MUL, halves[0], turns[1]), OP(MUL, halves[1], turns[0]));
    tc_value *pairs = interleaved
                          ? TC_CONCAT(&x->c, 4, OP(UNSQUEEZE, real, INTEGERS(4)), OP(UNSQUEEZE, imaginary, INTEGERS(4)))
                          : TC_CONCAT(&x->c, 3, real, imaginary);
    pairs = RESHAPED(pairs, in->shape.dim[0], in->shape.dim[1], in->shape.dim[2], turned);
    if (turned < depth) pairs = TC_CONCAT(&x->c, 3, pairs, tc_compose_slice(&x->c, in, 3, turned, depth));
    return tc_expand_to(x, join_heads(x, pairs));
}

enum { QUERIES, KEYS, VALUES, MASK, PAST_KEYS, PAST_VALUES };

static tc_value *bias_where(tc_expansion *x, tc_value *seen) {
    const tc_dtype type = tc_working_type(x->in[QUERIES]->dtype);
    return OP(WHERE, seen, tc_number(x, type, 0), tc_number(x, type, -INFINITY));
}

/* Gives NULL if there is neither a mask nor a causal order. A short mask hides the keys past its end. */
static tc_value *bias_of(tc_expansion *x, int64_t queries, int64_t keys) {
    const tc_dtype type = tc_working_type(x->in[QUERIES]->dtype);
    tc_value *mask = x->in[MASK], *bias = mask && mask->dtype == TC_BOOL ? bias_where(x, mask)
                                          : mask                         ? tc_as_type(x, mask, type)
                                                                         : NULL;
    const int64_t given = mask && mask->shape.rank ? mask->shape.dim[mask->shape.rank - 1] : 1;
    if (given > 1 && given < keys)
        bias = OP(PAD, bias, INTEGERS(0, keys - given), tc_number(x, type, -INFINITY), INTEGERS(-1));
    if (!tc_attr_flag(&x->attrs, "is_causal", false)) return bias;
    const int64_t past = x->in[PAST_KEYS] ? x->in[PAST_KEYS]->shape.dim[2] : 0;
    tc_value *last_seen = OP(ADD, tc_counting(x, queries, 1), INTEGERS(past));
    tc_value *causal = bias_where(x, OP(LESS_OR_EQUAL, tc_counting(x, keys, 0), last_seen));
    return mask ? OP(ADD, bias, causal) : causal;
}

/* Several heads of queries may share one of keys or values. */
static tc_value *for_each_head(tc_expansion *x, tc_value *shared, int64_t heads) {
    const int64_t own = shared->shape.dim[1];
    if (!own || own >= heads || heads % own) return shared;
    return OP_WITH(GATHER, ALONG(1), shared, OP(DIV, tc_counting(x, heads, 0), INTEGERS(heads / own)));
}

/* It is spelled as passes/attention.c looks for it. */
static tc_status attention(tc_expansion *x, tc_error *err) {
    const tc_dtype given = x->in[QUERIES]->dtype, type = tc_working_type(given);
    tc_value *heads[VALUES + 1], *stages[4];
    for (int i = QUERIES; i <= VALUES; i++) {
        TC_TRY(split_heads(x, x->in[i], i ? "kv_num_heads" : "q_num_heads", &heads[i], err));
        tc_value *past = i ? x->in[PAST_KEYS + i - KEYS] : NULL;
        if (past) heads[i] = TC_CONCAT(&x->c, 2, past, heads[i]);
        if (i && i < x->output_count) x->out[i] = heads[i];
        heads[i] = tc_as_type(x, heads[i], type);
    }
    TC_TRY(x->c.status);
    const int64_t *size = heads[QUERIES]->shape.dim;
    const float cap = tc_attr_float(&x->attrs, "softcap", 0);
    tc_value *scale = tc_number(x, type, tc_attr_float(&x->attrs, "scale", 1 / sqrtf((float)size[3])));
    tc_value *bias = bias_of(x, size[2], heads[KEYS]->shape.dim[2]), *most = tc_number(x, type, cap);

    stages[0] =
        OP(MATMUL, OP(MUL, heads[QUERIES], scale), TRANSPOSED(for_each_head(x, heads[KEYS], size[1]), 0, 1, 3, 2));
    stages[1] = cap > 0 ? OP(MUL, OP(TANH, OP(DIV, stages[0], most)), most) : stages[0];
    stages[2] = bias ? OP(ADD, stages[1], bias) : stages[1];
    stages[3] = OP(SOFTMAX, stages[2]);
    if (x->in[MASK]) stages[3] = OP(WHERE, OP(IS_NAN, stages[3]), tc_number(x, type, 0), stages[3]);
    const int shown = tc_attr_int(&x->attrs, "qk_matmul_output_mode", 0, 0);
    if (shown >= TC_COUNT(stages)) return tc_fail(err, TIERCEL_BAD_MODEL, "qk_matmul_output_mode is out of range");
    if (x->output_count > 3) x->out[3] = tc_as_type(x, stages[shown], given);
    tc_value *result = OP(MATMUL, stages[3], for_each_head(x, heads[VALUES], size[1]));
    return tc_expand_to(x, tc_as_type(x, join_heads(x, result), given));
}

/* `stash_type` and `softmax_precision` ask for no more than the kernels' float32. */
const tc_composite tc_transformer_composites[] = {
    {TC_COMPOSITE("RMSNormalization", 2, 2, .attributes = "axis epsilon stash_type"), rms_norm},
    {TC_COMPOSITE("RotaryEmbedding", 3, 4, .attributes = "interleaved num_heads rotary_embedding_dim"),
     rotary_embedding},
    {TC_COMPOSITE("Attention", 3, 6, .max_outputs = 4,
                  .attributes =
                      "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision"),
     attention},
    {{0}},
};
