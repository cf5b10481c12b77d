/* Operators that exporters spell out in others, or in a form that has no tuned kernel. */
#include <math.h>

#include "base/numbers.h"
#include "passes/rewrite.h"

/* A scalar of any rank must not be what gives a result its axes. */
static bool is_number(const tc_node *node, int side, double wanted) {
    double number;
    return tc_read_scalar(node->inputs[side], &number) && fabs(number - wanted) <= 1e-6 * fabs(wanted) &&
           tc_shape_equal(&node->inputs[1 - side]->shape, &node->outputs[0]->shape);
}

/* The other operand, if `value` is made by this operator from that number and one more. */
static tc_value *beside_number(const tc_value *value, tc_opcode code, double number) {
    const tc_node *node = tc_producer(value, code);
    for (int side = code == TC_OP_DIV; node && side < 2; side++) {
        if (is_number(node, side, number)) return node->inputs[1 - side];
    }
    return NULL;
}

/* The x of 1 + erf(x / sqrt(2)). */
static tc_value *gated_by(const tc_value *gate) {
    const tc_node *erf = tc_producer(beside_number(gate, TC_OP_ADD, 1), TC_OP_ERF);
    if (!erf) return NULL;
    tc_value *x = beside_number(erf->inputs[0], TC_OP_DIV, M_SQRT2);
    return x ? x : beside_number(erf->inputs[0], TC_OP_MUL, M_SQRT1_2);
}

/* The half multiplies the product, or either of its factors. */
static tc_status find_gelu(tc_graph *graph, tc_node *last, tc_error *err) {
    const tc_value *halved = beside_number(last->outputs[0], TC_OP_MUL, 0.5);
    const tc_node *product = halved ? tc_producer(halved, TC_OP_MUL) : last;
    for (int side = 0; product && side < 2; side++) {
        tc_value *x = product->inputs[side], *gate = product->inputs[1 - side], *result;
        if (halved ? gated_by(gate) != x
                   : gated_by(beside_number(gate, TC_OP_MUL, 0.5)) != x &&
                         !((x = beside_number(x, TC_OP_MUL, 0.5)) && gated_by(gate) == x))
            continue;
        TC_TRY(tc_rewrite_add(graph, last, (tc_node_spec){TC_NODE(TC_OP_GELU, NULL, x)}, &result, err));
        return tc_rewrite_finish(graph, last, result, err);
    }
    return TIERCEL_OK;
}

static tc_status square_by_product(tc_graph *graph, tc_node *power, tc_error *err) {
    double exponent;
    tc_value *x = power->inputs[0], *square;
    if (x->dtype != TC_F32 || !tc_read_scalar(power->inputs[1], &exponent) || exponent != 2) return TIERCEL_OK;
    TC_TRY(tc_rewrite_add(graph, power, (tc_node_spec){TC_NODE(TC_OP_MUL, NULL, x, x)}, &square, err));
    return tc_rewrite_finish(graph, power, square, err);
}

/* What `value` is the mean of, along its last axis, which is kept. */
static tc_value *averaged_row(const tc_value *value) {
    const tc_node *mean = tc_producer(value, TC_OP_REDUCE_MEAN);
    const int rank = mean ? mean->inputs[0]->shape.rank : 0;
    const bool of_rows =
        rank && value->shape.rank == rank && ((const tc_reduce_params *)mean->params)->axes == 1U << (rank - 1);
    return of_rows ? mean->inputs[0] : NULL;
}

/* (x - mean) / sqrt(variance + epsilon), times a scale, plus a shift: as it was written before opset 17. */
static tc_status find_layer_norm(tc_graph *graph, tc_node *shift, tc_error *err) {
    const tc_node *scale = tc_producer(shift->inputs[0], TC_OP_MUL);
    const int side = scale && tc_is_constant(scale->inputs[0]);
    const tc_node *quotient = scale ? tc_producer(scale->inputs[side], TC_OP_DIV) : NULL;
    const tc_node *root = quotient ? tc_producer(quotient->inputs[1], TC_OP_SQRT) : NULL;
    const tc_node *spread = root ? tc_producer(root->inputs[0], TC_OP_ADD) : NULL;
    const tc_node *square = spread ? tc_producer(averaged_row(spread->inputs[0]), TC_OP_MUL) : NULL;
    const tc_node *centred = square ? tc_producer(quotient->inputs[0], TC_OP_SUB) : NULL;
    if (!centred || square->inputs[0] != centred->outputs[0] || square->inputs[1] != centred->outputs[0])
        return TIERCEL_OK;
    tc_value *x = centred->inputs[0], *gains = scale->inputs[1 - side], *result;
    double epsilon;
    if (x->dtype != TC_F32 || averaged_row(centred->inputs[1]) != x || !tc_read_scalar(spread->inputs[1], &epsilon) ||
        !tc_shape_equal(&x->shape, &shift->outputs[0]->shape))
        return TIERCEL_OK;
    const int64_t size = x->shape.dim[x->shape.rank - 1];
    if (!size || !tc_is_bias(gains, size) || !tc_is_bias(shift->inputs[1], size)) return TIERCEL_OK;
    const tc_node_spec spec = {TC_NODE(TC_OP_LAYER_NORM, NULL, x, gains, shift->inputs[1]),
                               TC_ATTRS(TC_FLOAT_ATTR("epsilon", (float)epsilon))};
    TC_TRY(tc_rewrite_add(graph, shift, spec, &result, err));
    return tc_rewrite_finish(graph, shift, result, err);
}

static tc_status find_global_pool(tc_graph *graph, tc_node *mean, tc_error *err) {
    tc_value *x = mean->inputs[0], *pooled;
    if (!tc_is_feature_map(x) || ((const tc_reduce_params *)mean->params)->axes != (1 << 2 | 1 << 3)) return TIERCEL_OK;
    TC_TRY(tc_rewrite_add(graph, mean, (tc_node_spec){TC_NODE(TC_OP_GLOBAL_AVERAGE_POOL, NULL, x)}, &pooled, err));
    return tc_rewrite_finish(graph, mean, pooled, err);
}

static tc_status drop_idle_pad(tc_graph *graph, tc_node *pad, tc_error *err) {
    const tc_pad_params *p = pad->params;
    for (int axis = 0; axis < pad->outputs[0]->shape.rank; axis++) {
        if (p->before[axis] || p->after[axis]) return TIERCEL_OK;
    }
    return tc_rewrite_finish(graph, pad, pad->inputs[0], err);
}

static tc_status absorb_pad(tc_graph *graph, tc_node *conv, TC_UNUSED tc_error *err) {
    const tc_node *pad = tc_sole_feeder(conv, conv->inputs[TC_CONV_INPUT]);
    if (!pad || pad->op->code != TC_OP_PAD || !tc_is_feature_map(pad->inputs[0])) return TIERCEL_OK;
    const tc_pad_params *p = pad->params;
    if (p->mode != TC_PAD_CONSTANT || (pad->inputs[2] && !tc_is_zeros(pad->inputs[2]))) return TIERCEL_OK;
    for (int axis = 0; axis < 4; axis++) {
        const int64_t most = axis < 2 ? 0 : INT16_MAX;
        if (tc_min(p->before[axis], p->after[axis]) < 0 || tc_max(p->before[axis], p->after[axis]) > most)
            return TIERCEL_OK;
    }
    tc_window *window = &((tc_conv_params *)conv->params)->window;
    for (int axis = 0; axis < 2; axis++) {
        window->pad_before[axis] += p->before[2 + axis];
        window->pad_after[axis] += p->after[2 + axis];
    }
    conv->inputs[TC_CONV_INPUT] = pad->inputs[0];
    graph->has_forwarded = true; /* so that the sweep ends in a sort, which drops the Pad */
    return TIERCEL_OK;
}

/* A quantised file rounds to whole numbers, casts them to bytes, and casts them straight back. */
static tc_status skip_codes(tc_graph *graph, tc_node *back, tc_error *err) {
    const tc_value *codes = back->inputs[0];
    const tc_node *cast = tc_producer(codes, TC_OP_CAST),
                  *clip = cast ? tc_producer(cast->inputs[0], TC_OP_CLIP) : NULL;
    tc_clamp_range range;
    if (!clip || back->outputs[0]->dtype != TC_F32 || !tc_node_clamp(clip, &range)) return TIERCEL_OK;
    const float least = codes->dtype == TC_I8 ? INT8_MIN : 0;
    if ((codes->dtype != TC_I8 && codes->dtype != TC_U8) || range.low != least || range.high != least + UINT8_MAX)
        return TIERCEL_OK;
    const tc_node *add = tc_producer(clip->inputs[0], TC_OP_ADD);
    double zero = 0;
    if (add && (!tc_read_scalar(add->inputs[1], &zero) || zero != rint(zero))) return TIERCEL_OK;
    if (!tc_producer((add ? add : clip)->inputs[0], TC_OP_ROUND)) return TIERCEL_OK;
    tc_value *numbers;
    const tc_node_spec as_cast = {TC_NODE(TC_OP_REPLACE, NULL, cast->inputs[0]),
                                  TC_ATTRS(TC_FLOAT_ATTR("alpha", NAN), TC_FLOAT_ATTR("beta", 0))};
    TC_TRY(tc_rewrite_add(graph, back, as_cast, &numbers, err));
    return tc_rewrite_finish(graph, back, numbers, err);
}

static const tc_rewrite rewrites[] = {
    {TC_OP_MUL, find_gelu},                /* x (1 + erf(x / sqrt(2))) / 2      -> gelu(x)                */
    {TC_OP_POW, square_by_product},        /* x ^ 2                             -> x x                    */
    {TC_OP_ADD, find_layer_norm},          /* (x - mean) / deviation s + b      -> layer_norm(x)          */
    {TC_OP_REDUCE_MEAN, find_global_pool}, /* mean(x) over its pixels           -> global_average_pool(x) */
    {TC_OP_PAD, drop_idle_pad},            /* pad(x) by nothing                 -> x                      */
    {TC_OP_CONV, absorb_pad},              /* conv(pad(x) with zeros)           -> conv(x), padded more   */
    {TC_OP_CAST, skip_codes},              /* float(byte(clip(round(x))))       -> clip(round(x))         */
};

tc_status tc_find_idioms(tc_graph *graph, tc_error *err) {
    return tc_apply_rewrites(graph, rewrites, TC_COUNT(rewrites), err);
}
