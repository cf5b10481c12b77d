/* Fusion: rewrites that merge a node into its producer. */
#include <math.h>

#include "base/numbers.h"
#include "graph/gemm.h"
#include "graph/maps.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

static bool is_conv(const tc_node *node) { return node->op->code == TC_OP_CONV; }

/* The node is a Conv, a Linear or a group norm. */
static tc_clamp_range *clamp_of(const tc_node *node) {
    if (node->op->code == TC_OP_LINEAR) return &((tc_linear_params *)node->params)->clamp;
    return is_conv(node) ? &((tc_conv_params *)node->params)->clamp : &((tc_norm_params *)node->params)->clamp;
}

/* The GEMM that feeds `consumer` alone, if its result is still linear: no clamp has been fused yet. */
static tc_node *linear_feeder(const tc_node *consumer, const tc_value *value) {
    tc_node *node = tc_sole_layer(consumer, value);
    const bool has_clamp = node && (is_conv(node) || node->op->code == TC_OP_LINEAR);
    return has_clamp && !tc_clamps_nothing(*clamp_of(node)) ? NULL : node;
}

static bool is_float_constant(const tc_value *value) { return tc_is_constant(value) && value->dtype == TC_F32; }

static bool has_constant_bias(const tc_node *conv) {
    return !conv->inputs[TC_CONV_BIAS] || tc_is_constant(conv->inputs[TC_CONV_BIAS]);
}

/* Gives the node its own copy of a constant input to change, since others may share it. An absent one starts as 0. */
static tc_status own_constant(tc_graph *graph, tc_node *node, int input, tc_shape shape, float **data, tc_error *err) {
    const tc_value *old = node->inputs[input];
    const size_t bytes = tc_shape_count(&shape) * sizeof(float);
    *data = old ? tc_arena_copy(&graph->constants, old->constant, bytes) : tc_arena_alloc(&graph->constants, 1, bytes);
    if (!*data) return tc_out_of_memory(err);
    return tc_graph_add_constant(graph, node->name, TC_F32, shape, *data, &node->inputs[input], err);
}

/* One whose result can be scaled by changing its constants. */
static tc_node *scalable_conv(const tc_node *consumer, const tc_value *value) {
    tc_node *conv = linear_feeder(consumer, value);
    if (!conv || !is_conv(conv) || conv->inputs[TC_CONV_RESIDUAL] || !has_constant_bias(conv)) return NULL;
    return tc_is_constant(conv->inputs[TC_CONV_WEIGHTS]) ? conv : NULL;
}

typedef struct {
    float *weights, *bias;
    int64_t count, size;
} filters;

static tc_status own_filters(tc_graph *graph, tc_node *conv, filters *own, tc_error *err) {
    const tc_shape shape = conv->inputs[TC_CONV_WEIGHTS]->shape;
    *own = (filters){.count = shape.dim[0], .size = tc_shape_product(&shape, 1, shape.rank)};
    TC_TRY(own_constant(graph, conv, TC_CONV_WEIGHTS, shape, &own->weights, err));
    return own_constant(graph, conv, TC_CONV_BIAS, TC_SHAPE(own->count), &own->bias, err);
}

/* Filter `f` then gives (what it gave - mean) gain + shift. */
static void rescale(const filters *own, int64_t f, double mean, double gain, double shift) {
    for (int64_t i = f * own->size; i < (f + 1) * own->size; i++) own->weights[i] = (float)(own->weights[i] * gain);
    own->bias[f] = (float)((own->bias[f] - mean) * gain + shift);
}

enum { SCALE = 1, SHIFT, MEAN, VARIANCE };

/* One that follows no convolution becomes a product and a sum, which can join a chain. */
static tc_status spell_out_batch_norm(tc_graph *graph, const tc_node *norm, const float *const *terms, tc_error *err) {
    tc_value *x = norm->inputs[0];
    const int64_t channels = x->shape.dim[1];
    tc_shape shape = {x->shape.rank - 1, {channels}};
    for (int axis = 1; axis < shape.rank; axis++) shape.dim[axis] = 1;
    float *gains = TC_NEW(&graph->constants, float, 2 * channels);
    if (!gains) return tc_out_of_memory(err);
    for (int64_t c = 0; c < channels; c++) {
        const double gain =
            terms[SCALE][c] / sqrt(terms[VARIANCE][c] + (double)((const tc_norm_params *)norm->params)->epsilon);
        gains[c] = (float)gain;
        gains[channels + c] = (float)(terms[SHIFT][c] - terms[MEAN][c] * gain);
    }
    for (int i = 0; i < 2; i++) {
        tc_value *term;
        TC_TRY(tc_graph_add_constant(graph, norm->name, TC_F32, shape, gains + i * channels, &term, err));
        TC_TRY(tc_rewrite_add(graph, norm, (tc_node_spec){TC_NODE(i ? TC_OP_ADD : TC_OP_MUL, NULL, x, term)}, &x, err));
    }
    return tc_rewrite_finish(graph, norm, x, err);
}

static tc_status fold_batch_norm(tc_graph *graph, tc_node *norm, tc_error *err) {
    const float *terms[VARIANCE + 1];
    for (int i = SCALE; i <= VARIANCE; i++) {
        if (!is_float_constant(norm->inputs[i])) return TIERCEL_OK;
        tc_tensor term;
        TC_TRY(tc_graph_read(graph, norm->inputs[i], &term, err));
        terms[i] = term.data;
    }
    tc_node *conv = scalable_conv(norm, norm->inputs[0]);
    const tc_value *x = norm->inputs[0];
    const bool has_channels = x->dtype == TC_F32 && x->shape.rank > 1 && tc_shape_count(&x->shape);
    if (!conv) return has_channels ? spell_out_batch_norm(graph, norm, terms, err) : TIERCEL_OK;
    filters own;
    TC_TRY(own_filters(graph, conv, &own, err));
    const double epsilon = ((const tc_norm_params *)norm->params)->epsilon;
    for (int64_t f = 0; f < own.count; f++)
        rescale(&own, f, terms[MEAN][f], terms[SCALE][f] / sqrt(terms[VARIANCE][f] + epsilon), terms[SHIFT][f]);
    tc_rewrite_bypass(graph, norm, conv->outputs[0]);
    return TIERCEL_OK;
}

/* Broadcast against `map`, it has one value for each channel. */
static bool is_per_channel(const tc_shape *shape, const tc_shape *map) {
    const int axis = 1 - (map->rank - shape->rank);
    return axis >= 0 && axis <= 1 && shape->dim[axis] == map->dim[1] && tc_shape_count(shape) == map->dim[1];
}

static tc_status fold_scale(tc_graph *graph, tc_node *scale, tc_error *err) {
    const int side = tc_is_constant(scale->inputs[0]);
    tc_node *conv = scalable_conv(scale, scale->inputs[side]);
    tc_value *factor = scale->inputs[1 - side];
    if (!conv || !tc_is_constant(factor) || !is_per_channel(&factor->shape, &conv->outputs[0]->shape))
        return TIERCEL_OK;
    tc_tensor gains;
    filters own;
    TC_TRY(tc_graph_read(graph, factor, &gains, err));
    TC_TRY(own_filters(graph, conv, &own, err));
    for (int64_t f = 0; f < own.count; f++) rescale(&own, f, 0, ((const float *)gains.data)[f], 0);
    tc_rewrite_bypass(graph, scale, conv->outputs[0]);
    return TIERCEL_OK;
}

static tc_status fold_bias(tc_graph *graph, tc_node *gemm, tc_value *term, tc_error *err) {
    const int64_t count = tc_shape_count(&term->shape);
    tc_tensor added;
    float *bias;
    TC_TRY(tc_graph_read(graph, term, &added, err));
    TC_TRY(own_constant(graph, gemm, TC_CONV_BIAS, TC_SHAPE(count), &bias, err));
    for (int64_t f = 0; f < count; f++) bias[f] += ((const float *)added.data)[f];
    return TIERCEL_OK;
}

/* `sum` is the shape of the GEMM's result where `term` is added to it. */
static bool suits_bias(const tc_node *gemm, const tc_value *term, const tc_shape *sum) {
    if (is_conv(gemm)) return tc_is_constant(term) && is_per_channel(&term->shape, sum) && has_constant_bias(gemm);
    const int64_t columns = tc_gemm_of(gemm).columns;
    return tc_is_bias(term, columns) && sum->dim[sum->rank - 1] == columns;
}

static tc_status fuse_add(tc_graph *graph, tc_node *add, tc_error *err) {
    const tc_shape *shape = &add->outputs[0]->shape;
    for (int side = 0; side < 2; side++) {
        tc_value *value = add->inputs[side], *term = add->inputs[1 - side];
        tc_node *gemm = linear_feeder(add, value);
        if (!gemm || !tc_shape_equal(&value->shape, shape)) continue;
        const bool is_bias = suits_bias(gemm, term, shape);
        const tc_value *residual = is_conv(gemm) ? gemm->inputs[TC_CONV_RESIDUAL] : tc_gemm_of(gemm).epilogue.residual;
        if (!is_bias && (residual || !tc_shape_equal(&term->shape, shape))) continue;
        TC_TRY(tc_make_linear(graph, gemm, err));
        tc_rewrite_bypass(graph, add, value);
        if (is_bias) return fold_bias(graph, gemm, term, err);
        return tc_rewrite_reshape(graph, gemm, term, gemm->outputs[0]->shape, &gemm->inputs[TC_CONV_RESIDUAL], err);
    }
    return TIERCEL_OK;
}

static tc_status fuse_clamp(tc_graph *graph, tc_node *node, tc_error *err) {
    tc_node *gemm = linear_feeder(node, node->inputs[0]), *feeder = gemm ? gemm : tc_sole_feeder(node, node->inputs[0]);
    const bool is_open = gemm || (feeder && tc_is_spatial_group_norm(feeder) && tc_clamps_nothing(*clamp_of(feeder)));
    tc_clamp_range clamp;
    if (!is_open || !tc_node_clamp(node, &clamp)) return TIERCEL_OK;
    if (gemm) TC_TRY(tc_make_linear(graph, gemm, err));
    *clamp_of(feeder) = clamp;
    tc_rewrite_bypass(graph, node, node->inputs[0]);
    return TIERCEL_OK;
}

static bool picks_entries(const tc_node *gather) {
    const tc_value *entries = gather->inputs[1];
    return ((const tc_axis_params *)gather->params)->axis == 1 && entries->dtype == TC_I32 && entries->shape.rank == 1;
}

static tc_status fuse_history(tc_graph *graph, tc_node *join, tc_error *err) {
    const tc_node *align = tc_producer(join->inputs[0], TC_OP_ALIGN_BEV);
    if (!align || join->inputs[0]->uses != 1 || join->outputs[0]->shape.dim[0] != 1) return TIERCEL_OK;
    const tc_node *gather = tc_producer(align->inputs[0], TC_OP_GATHER);
    const bool indexed = gather && picks_entries(gather);
    tc_value *history = indexed ? gather->inputs[0] : align->inputs[0], *entries = indexed ? gather->inputs[1] : NULL;

    const tc_node_spec spec = {
        TC_NODE(TC_OP_WARP_HISTORY, join->name, history, align->inputs[1], join->inputs[1], join->inputs[2], entries)};
    tc_value *warped;
    TC_TRY(tc_rewrite_add(graph, join, spec, &warped, err));
    tc_graph_forward(graph, join->outputs[0], warped);
    return TIERCEL_OK;
}

static tc_status fuse_resize_add(tc_graph *graph, tc_node *add, tc_error *err) {
    (void)err;
    for (int side = 0; side < 2; side++) {
        tc_node *resize = tc_sole_feeder(add, add->inputs[side]);
        if (!resize || resize->op->code != TC_OP_RESIZE || !tc_is_spatial_resize(resize) ||
            !tc_shape_equal(&add->inputs[0]->shape, &add->inputs[1]->shape))
            continue;
        resize->op = tc_op_get(TC_OP_RESIZE_ADD);
        resize->input_count = resize->op->max_inputs;
        resize->inputs[TC_RESIZE_RESIDUAL] = add->inputs[1 - side];
        tc_rewrite_bypass(graph, add, resize->outputs[0]);
        break;
    }
    return TIERCEL_OK;
}

/* A layer norm keeps its scale and shift. Folding them into the next weights would save no launch, and would cost a
 * pass over those weights at load. */
static const tc_rewrite rewrites[] = {
    {TC_OP_BATCH_NORM, fold_batch_norm}, /* norm(conv(x, w, b))          -> conv(x, w', b')             */
    {TC_OP_MUL, fold_scale},             /* conv(x, w, b) s              -> conv(x, w', b')             */
    {TC_OP_ADD, fuse_resize_add},        /* resize(x) + z                -> resize_add(x, z)            */
    {TC_OP_ADD, fuse_add},               /* gemm(x) + z                  -> gemm(x) with a bias or residual */
    {TC_OP_RELU, fuse_clamp},            /* relu(gemm or group_norm(x))  -> the same, with a clamp      */
    {TC_OP_CLIP, fuse_clamp},            /* clip(gemm or group_norm(x))  -> the same, with a clamp      */
    {TC_OP_GATHER_BEV, fuse_history},    /* gather_bev(align_bev(h), x)  -> warp_history(h, x)          */
};

/* Producers come first, so one sweep fuses a whole chain. */
tc_status tc_pass_fuse(tc_graph *graph, tc_error *err) {
    return tc_apply_rewrites(graph, rewrites, TC_COUNT(rewrites), err);
}
