/* Normalisations, as at inference, and Softmax. */
#include "graph/ops/family.h"

enum { INPUT, SCALE, BIAS, MEAN, VARIANCE };

/* `momentum` concerns only training, and `stash_type` asks for less precision than the doubles used here. */
static tc_status parse_norm(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    tc_norm_params *p = params;
    p->epsilon = tc_attr_float(&attrs, "epsilon", 1e-5F);
    p->first_axis = tc_attr_axis(&attrs, -1);
    p->groups = tc_attr_int(&attrs, "num_groups", 1, 1);
    p->clamp = (tc_clamp_range){-INFINITY, INFINITY};
    if (spec->op->code == TC_OP_GROUP_NORM) tc_attr_require(&attrs, "num_groups");
    if (tc_attr_flag(&attrs, "training_mode", false))
        tc_attrs_refuse(&attrs, TIERCEL_UNSUPPORTED, "training_mode 1 is not supported");
    if (!tc_attr_flag(&attrs, "spatial", true))
        tc_attrs_refuse(&attrs, TIERCEL_UNSUPPORTED, "spatial 0 is not supported");
    if (spec->output_count > 1 && tc_attr_int(&attrs, "stash_type", TC_F32, 0) != TC_F32) {
        tc_attrs_refuse(&attrs, TIERCEL_UNSUPPORTED, "stash_type must be float32");
    }
    return attrs.status;
}

typedef struct {
    double mean, inverse_deviation;
} moments;

static moments measure(const tc_tensor *x, int64_t start, int64_t count, double epsilon) {
    double sum = 0, squares = 0;
    for (int64_t i = start; i < start + count; i++) sum += tc_real_at(x, i);
    const double mean = sum / (double)count;
    for (int64_t i = start; i < start + count; i++) squares += (tc_real_at(x, i) - mean) * (tc_real_at(x, i) - mean);
    return (moments){mean, 1 / sqrt(squares / (double)count + epsilon)};
}

/* ---- BatchNormalization and InstanceNormalization */

static tc_status infer_channel_norm(tc_node *node, tc_error *err) {
    const tc_value *x = node->inputs[INPUT];
    TC_TRY(tc_check_rank(x, 2, TC_MAX_RANK, err));
    for (int i = 0; i < node->input_count; i++) TC_TRY(tc_check_dtype(node->inputs[i], TC_FLOATS, err));
    for (int i = SCALE; i < node->input_count; i++)
        TC_TRY(tc_check_shape(node->inputs[i], TC_SHAPE(x->shape.dim[1]), err));
    return tc_infer_like_input(node, err);
}

static tc_status channel_norm(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const double epsilon = ((const tc_norm_params *)node->params)->epsilon;
    const tc_lines channels = tc_lines_along(&in->shape, 1, 2);
    for (int64_t image = 0, at = 0; image < channels.outer; image++) {
        for (int64_t c = 0; c < channels.size; c++) {
            const moments m =
                node->op->code == TC_OP_BATCH_NORM
                    ? (moments){tc_real_at(&in[MEAN], c), 1 / sqrt(tc_real_at(&in[VARIANCE], c) + epsilon)}
                    : measure(in, at, channels.inner, epsilon);
            const double gain = m.inverse_deviation * tc_real_at(&in[SCALE], c), bias = tc_real_at(&in[BIAS], c);
            for (int64_t i = 0; i < channels.inner; i++, at++)
                tc_set_real(out, at, (tc_real_at(in, at) - m.mean) * gain + bias);
        }
    }
    return TIERCEL_OK;
}

/* ---- GroupNormalization, with a scale and a bias for each channel. ONNX withdrew the form that had one a group. */

static tc_status infer_group_norm(tc_node *node, tc_error *err) {
    TC_TRY(infer_channel_norm(node, err));
    if (node->inputs[INPUT]->shape.dim[1] % ((const tc_norm_params *)node->params)->groups == 0) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_MODEL, "num_groups does not divide the channels of '%s'",
                   node->inputs[INPUT]->name);
}

static tc_status group_norm(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const tc_norm_params *p = node->params;
    const tc_lines channels = tc_lines_along(&in->shape, 1, 2);
    const int64_t size = channels.size / p->groups * channels.inner;
    for (int64_t group = 0, at = 0; group < channels.outer * p->groups; group++) {
        const moments m = measure(in, at, size, p->epsilon);
        for (int64_t i = 0; i < size; i++, at++) {
            const int64_t c = at / channels.inner % channels.size;
            const double y = (tc_real_at(in, at) - m.mean) * m.inverse_deviation * tc_real_at(&in[SCALE], c) +
                             tc_real_at(&in[BIAS], c);
            tc_set_real(out, at, tc_lesser(tc_greater(y, p->clamp.low), p->clamp.high));
        }
    }
    return TIERCEL_OK;
}

/* ---- LayerNormalization */

static tc_status infer_layer_norm(tc_node *node, tc_error *err) {
    tc_norm_params *p = node->params;
    tc_shape shape = node->inputs[INPUT]->shape;
    TC_TRY(tc_check_inputs_alike(node, TC_FLOATS, err));
    TC_TRY(tc_resolve_axis(&p->first_axis, shape.rank, err));
    for (int i = SCALE; i <= BIAS; i++) TC_TRY(tc_check_stretches(node->inputs[i], &shape, err));
    for (int axis = p->first_axis; axis < shape.rank; axis++) shape.dim[axis] = 1;
    for (int i = 1; i < node->output_count; i++) {
        node->outputs[i]->dtype = TC_F32;
        node->outputs[i]->shape = shape;
    }
    return tc_infer_like_input(node, err);
}

static tc_status layer_norm(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const tc_norm_params *p = node->params;
    const tc_lines rows = tc_lines_along(&in->shape, p->first_axis, in->shape.rank);
    tc_cursor scale = tc_cursor_broadcast(&in[SCALE].shape, &in->shape);
    tc_cursor bias = in[BIAS].dtype ? tc_cursor_broadcast(&in[BIAS].shape, &in->shape) : (tc_cursor){0};
    for (int64_t row = 0, at = 0; row < rows.outer; row++) {
        const moments m = measure(in, at, rows.size, p->epsilon);
        for (int64_t i = 0; i < rows.size; i++, at++, tc_cursor_next(&scale), tc_cursor_next(&bias)) {
            const double scaled =
                (tc_real_at(in, at) - m.mean) * m.inverse_deviation * tc_real_at(&in[SCALE], scale.at);
            tc_set_real(out, at, in[BIAS].dtype ? scaled + tc_real_at(&in[BIAS], bias.at) : scaled);
        }
        if (node->output_count > 1) tc_set_real(&out[1], row, m.mean);
        if (node->output_count > 2) tc_set_real(&out[2], row, m.inverse_deviation);
    }
    return TIERCEL_OK;
}

/* ---- Softmax and LogSoftmax */

static tc_status parse_softmax(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    ((tc_softmax_params *)params)->first_axis = tc_attr_axis(&attrs, spec->opset < 13 ? 1 : -1);
    return attrs.status;
}

static tc_status infer_softmax(tc_node *node, tc_error *err) {
    tc_softmax_params *p = node->params;
    const tc_value *x = node->inputs[0];
    TC_TRY(tc_check_dtype(x, TC_FLOATS, err));
    TC_TRY(tc_resolve_axis(&p->first_axis, x->shape.rank, err));
    p->end_axis = node->opset < 13 ? x->shape.rank : p->first_axis + 1;
    return tc_infer_like_input(node, err);
}

static void softmax_line(const tc_tensor *in, const tc_tensor *out, int64_t start, const tc_lines *lines,
                         bool logarithm) {
    const int64_t step = lines->inner, end = start + lines->size * step;
    int64_t top = start;
    for (int64_t i = start; i < end; i += step) top = tc_real_at(in, i) > tc_real_at(in, top) ? i : top;
    const double peak = tc_real_at(in, top);
    double rest = 0; /* The peak's own term, 1, would swamp the small ones. */
    for (int64_t i = start; i < end; i += step) rest += i == top ? 0 : exp(tc_real_at(in, i) - peak);
    const double log_sum = isfinite(peak) ? log1p(rest) : NAN;
    for (int64_t i = start; i < end; i += step) {
        const double log_share = tc_real_at(in, i) - peak - log_sum;
        tc_set_real(out, i, logarithm ? log_share : exp(log_share));
    }
}

static tc_status softmax(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const tc_softmax_params *p = node->params;
    const tc_lines lines = tc_lines_along(&in->shape, p->first_axis, p->end_axis);
    for (int64_t outer = 0; outer < lines.outer; outer++) {
        for (int64_t inner = 0; inner < lines.inner; inner++) {
            softmax_line(in, out, outer * lines.size * lines.inner + inner, &lines,
                         node->op->code == TC_OP_LOG_SOFTMAX);
        }
    }
    return TIERCEL_OK;
}

#define CHANNEL_NORM(attributes)                                                                                       \
    TC_DEFINED_BY(infer_channel_norm, channel_norm), TC_PARAMS(tc_norm_params, parse_norm, attributes)
#define SOFTMAX                                                                                                        \
    TC_INPUTS(1, 1), TC_DEFINED_BY(infer_softmax, softmax), TC_PARAMS(tc_softmax_params, parse_softmax, "axis")

const tc_op tc_normalize_ops[] = {
    /* Before opset 14, asking for the statistics is what selects training. */
    {TC_OP_BATCH_NORM, "BatchNormalization", TC_INPUTS(5, 5), .flags = TC_OP_COUNTS_OUTPUTS,
     CHANNEL_NORM("epsilon momentum spatial training_mode")},
    {TC_OP_INSTANCE_NORM, "InstanceNormalization", TC_INPUTS(3, 3), CHANNEL_NORM("epsilon")},
    {TC_OP_GROUP_NORM, "GroupNormalization", TC_INPUTS(3, 3), TC_DEFINED_BY(infer_group_norm, group_norm),
     TC_PARAMS(tc_norm_params, parse_norm, "epsilon num_groups stash_type")},
    {TC_OP_LAYER_NORM, "LayerNormalization", TC_INPUTS(2, 3), .max_outputs = 3,
     TC_DEFINED_BY(infer_layer_norm, layer_norm), TC_PARAMS(tc_norm_params, parse_norm, "axis epsilon stash_type")},
    {TC_OP_SOFTMAX, "Softmax", SOFTMAX},
    {TC_OP_LOG_SOFTMAX, "LogSoftmax", SOFTMAX},
    {0},
};
