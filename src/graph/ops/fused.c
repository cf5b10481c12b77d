/* Operators that passes make of several others: Chain and Attention. */
#include "graph/ops/family.h"

/* ---- Chain */

static tc_status infer_chain(tc_node *node, tc_error *err) {
    tc_shape shape = {0};
    TC_TRY(tc_check_inputs_alike(node, TC_ONLY(TC_F32), err));
    for (int i = 0; i < node->input_count && node->inputs[i]; i++)
        TC_TRY(tc_broadcast(&shape, &node->inputs[i]->shape, err));
    return tc_yield(node, TC_F32, shape);
}

float tc_chain_step_result(const tc_chain_step *step, float x, float y) {
    /* The operators of one operand come first among the codes. */
    if (step->code < TC_OP_ADD) return (float)tc_function_of(step->code, &step->activation, x);
    float pair[] = {x, y};
    const tc_tensor both = {TC_F32, .data = pair};
    tc_combine(step->code, &both, 0, &both, 0, &both, 1);
    return pair[0];
}

static tc_status chain(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const tc_chain_params *p = node->params;
    tc_cursor cursors[TC_CHAIN_INPUTS];
    for (int k = 0; k < TC_CHAIN_INPUTS; k++) cursors[k] = tc_cursor_broadcast(&in[k].shape, &out->shape);
    for (int64_t i = 0, count = tc_shape_count(&out->shape); i < count; i++) {
        float operands[TC_CHAIN_INPUTS];
        for (int k = 0; k < TC_CHAIN_INPUTS; tc_cursor_next(&cursors[k++]))
            operands[k] = in[k].dtype ? ((const float *)in[k].data)[cursors[k].at] : 0;
        float x = operands[0];
        for (const tc_chain_step *step = p->steps; step < p->steps + p->count; step++) {
            const float y = step->operand == TC_CHAIN_CONSTANT ? step->constant : operands[step->operand];
            x = step->swapped ? tc_chain_step_result(step, y, x) : tc_chain_step_result(step, x, y);
        }
        tc_set_real(out, i, x);
    }
    return TIERCEL_OK;
}

/* ---- Attention */

static tc_status parse_attention(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    ((tc_attention_params *)params)->scale = tc_attr_float(&attrs, "scale", 1);
    return attrs.status;
}

static tc_shape with_matrix(tc_shape shape, int64_t rows, int64_t columns) {
    shape.dim[shape.rank - 2] = rows;
    shape.dim[shape.rank - 1] = columns;
    return shape;
}

static tc_status infer_attention(tc_node *node, tc_error *err) {
    const tc_value *keys = node->inputs[TC_ATTENTION_KEYS], *values = node->inputs[TC_ATTENTION_VALUES];
    const tc_shape shape = node->inputs[TC_ATTENTION_QUERIES]->shape;
    TC_TRY(tc_check_inputs_alike(node, TC_ONLY(TC_F32), err));
    TC_TRY(tc_check_rank(node->inputs[TC_ATTENTION_QUERIES], 2, TC_MAX_RANK, err));
    const int rows = shape.rank - 2, columns = shape.rank - 1;
    const int64_t count = keys->shape.dim[rows];
    const tc_shape scores = with_matrix(shape, shape.dim[rows], count);
    TC_TRY(tc_check_shape(keys, with_matrix(shape, count, shape.dim[columns]), err));
    TC_TRY(tc_check_shape(values, with_matrix(shape, count, values->shape.dim[columns]), err));
    TC_TRY(tc_check_stretches(node->inputs[TC_ATTENTION_BIAS], &scores, err));
    if (!count) return tc_fail(err, TIERCEL_BAD_MODEL, "input '%s' holds no key", keys->name);
    return tc_yield(node, TC_F32, with_matrix(shape, shape.dim[rows], values->shape.dim[columns]));
}

/* One query against its keys. */
typedef struct {
    const float *query, *keys;
    const tc_tensor *bias;
    tc_cursor bias_start; /* at the first key */
    int64_t depth, count;
    double scale;
} score_row;

static double score(const score_row *row, int64_t key, const tc_cursor *bias) {
    double sum = 0;
    for (int64_t d = 0; d < row->depth; d++) sum += (double)row->query[d] * row->keys[key * row->depth + d];
    return row->scale * sum + (row->bias->dtype ? tc_real_at(row->bias, bias->at) : 0);
}

/* `width` of the row's results, from the values that start at `first`. */
static void attend(const score_row *row, double peak, const tc_tensor *values, int64_t first, int64_t width,
                   float *out) {
    const int64_t pitch = values->shape.dim[values->shape.rank - 1];
    double sums[TC_SUMS] = {0}, total = 0;
    tc_cursor bias = row->bias_start;
    for (int64_t key = 0; key < row->count; key++, tc_cursor_next(&bias)) {
        const double weight = exp(score(row, key, &bias) - peak);
        tc_accumulate(sums, width, weight, values, first + key * pitch, 1);
        total += weight;
    }
    for (int64_t i = 0; i < width; i++) out[i] = (float)(sums[i] / total);
}

static tc_status attention(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const tc_tensor *keys = &in[TC_ATTENTION_KEYS];
    const int rows = out->shape.rank - 2;
    const tc_lines results = tc_lines_along(&out->shape, rows, rows + 1);
    const int64_t count = keys->shape.dim[rows], depth = keys->shape.dim[rows + 1], width = results.inner;
    const tc_shape scores = with_matrix(out->shape, results.size, count);
    tc_cursor bias = tc_cursor_broadcast(&in[TC_ATTENTION_BIAS].shape, &scores);
    for (int64_t query = 0; query < results.outer * results.size; query++) {
        const int64_t first_key = query / results.size * count;
        const score_row row = {(const float *)in[TC_ATTENTION_QUERIES].data + query * depth,
                               (const float *)keys->data + first_key * depth,
                               &in[TC_ATTENTION_BIAS],
                               bias,
                               depth,
                               count,
                               ((const tc_attention_params *)node->params)->scale};
        double peak = -INFINITY;
        for (int64_t key = 0; key < count; key++, tc_cursor_next(&bias))
            peak = tc_greater(peak, score(&row, key, &bias));
        for (int64_t column = 0; column < width; column += TC_SUMS) {
            attend(&row, peak, &in[TC_ATTENTION_VALUES], first_key * width + column, tc_min(TC_SUMS, width - column),
                   (float *)out->data + query * width + column);
        }
    }
    return TIERCEL_OK;
}

const tc_op tc_fused_ops[] = {
    {TC_OP_CHAIN, "Chain", TC_INPUTS(1, TC_CHAIN_INPUTS), .flags = TC_OP_INTERNAL | TC_OP_ELEMENTWISE,
     .params_size = sizeof(tc_chain_params), TC_DEFINED_BY(infer_chain, chain)},
    {TC_OP_ATTENTION, "Attention", TC_INPUTS(3, 4), .flags = TC_OP_INTERNAL, TC_DEFINED_BY(infer_attention, attention),
     TC_PARAMS(tc_attention_params, parse_attention, "scale")},
    {0},
};
