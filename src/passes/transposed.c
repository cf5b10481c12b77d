/* A transposed convolution of stride s is an ordinary one with s x s times the filters, one set for each phase of the
 * result, whose channels are then dealt out to the pixels. So it runs as a GEMM. */
#include <string.h>

#include "base/numbers.h"
#include "passes/passes.h"
#include "passes/rewrite.h"
#include "passes/select.h"

/* Phase p of the result meets the old taps p, p + s..., which the new window has in reverse. Taps that a phase lacks
 * stay 0. One group has its phases outermost, so that whole pixels move; several must stay together. */
static void deal_weights(const tc_node *node, const tc_shape *shape, float *weights, float *bias) {
    const tc_conv_params *p = node->params;
    const tc_value *old_weights = node->inputs[TC_CONV_WEIGHTS], *old_bias = node->inputs[TC_CONV_BIAS];
    const int64_t *old = old_weights->shape.dim, *size = shape->dim, s = p->window.stride[0],
                  channels = size[0] / s / s;
    for (int64_t filter = 0; filter < size[0]; filter++) {
        const int64_t phase = p->groups > 1 ? filter % (s * s) : filter / channels;
        const int64_t channel = p->groups > 1 ? filter / (s * s) : filter % channels;
        if (old_bias) memcpy(&bias[filter], (const char *)old_bias->constant + channel * sizeof(float), sizeof(float));
        for (int64_t k = 0; k < size[1]; k++) {
            const int64_t first = ((channel / old[1] * size[1] + k) * old[1] + channel % old[1]) * old[2] * old[3];
            float *last = weights + (filter * size[1] + k + 1) * size[2] * size[3] - 1;
            for (int64_t y = phase / s; y < old[2]; y += s) {
                for (int64_t x = phase % s; x < old[3]; x += s) {
                    memcpy(last - (y / s * size[3] + x / s),
                           (const char *)old_weights->constant + (first + y * old[3] + x) * sizeof(float),
                           sizeof(float));
                }
            }
        }
    }
}

static bool suits(const tc_node *node) {
    const tc_window *w = &((const tc_conv_params *)node->params)->window;
    const tc_value *weights = node->inputs[TC_CONV_WEIGHTS], *bias = node->inputs[TC_CONV_BIAS];
    if (!tc_is_feature_map(node->inputs[TC_CONV_INPUT]) || !tc_is_feature_map(node->outputs[0]) ||
        !tc_is_constant(weights) || (bias && !tc_is_constant(bias)) || w->stride[0] != w->stride[1])
        return false;
    for (int axis = 0; axis < 2; axis++) {
        const int64_t most_cut = w->size[axis] - 1;
        if (w->dilation[axis] != 1 || w->size[axis] < w->stride[0] || w->pad_before[axis] < 0 ||
            w->pad_before[axis] > most_cut || w->pad_after[axis] >= w->size[axis])
            return false;
    }
    return true;
}

static tc_status lower(tc_graph *graph, const tc_target *target, const tc_node *node, tc_error *err) {
    const tc_conv_params *p = node->params;
    const tc_window *w = &p->window;
    const int64_t s = w->stride[0], *in = node->inputs[TC_CONV_INPUT]->shape.dim, *out = node->outputs[0]->shape.dim;
    const tc_shape shape =
        TC_SHAPE(out[1] * s * s, in[1] / p->groups, tc_ceil_div(w->size[0], s), tc_ceil_div(w->size[1], s));
    int64_t pads[4];
    for (int axis = 0; axis < 2; axis++) { /* Whole blocks that would be cut off are not computed. */
        const int64_t end = tc_ceil_div(w->pad_before[axis] + out[2 + axis], s);
        pads[axis] = shape.dim[2 + axis] - 1 - w->pad_before[axis] / s;
        pads[2 + axis] = tc_max(end - in[2 + axis], 0);
    }
    float *weights = TC_NEW(&graph->constants, float, tc_shape_count(&shape)),
          *bias = TC_NEW(&graph->constants, float, shape.dim[0]);
    if (!weights || !bias) return tc_out_of_memory(err);
    tc_value *filters, *shifts, *phases, *y;
    TC_TRY(tc_graph_add_constant(graph, node->name, TC_F32, shape, weights, &filters, err));
    TC_TRY(tc_graph_add_constant(graph, node->name, TC_F32, TC_SHAPE(shape.dim[0]), bias, &shifts, err));
    const tc_node_spec conv = {TC_NODE(TC_OP_CONV, NULL, node->inputs[TC_CONV_INPUT], filters, shifts),
                               TC_ATTRS(TC_INT_ATTR("group", p->groups), {"pads", TC_ATTR_INTS, 4, .ints = pads})};
    TC_TRY(tc_rewrite_add(graph, node, conv, &phases, err));
    const tc_node_spec deal = {
        TC_NODE(TC_OP_DEPTH_TO_SPACE, NULL, phases),
        TC_ATTRS(TC_INT_ATTR("blocksize", s), TC_TEXT_ATTR("mode", p->groups > 1 ? "CRD" : "DCR"))};
    TC_TRY(tc_rewrite_add(graph, node, deal, &y, err));
    if (!tc_target_fuses(target, node, phases->producer) || !tc_target_fuses(target, node, y->producer))
        return TIERCEL_OK;

    deal_weights(node, &shape, weights, bias);
    if (s == 1) y = phases;
    for (int axis = 0; axis < 2; axis++) {
        const int64_t first = w->pad_before[axis] % s;
        if (y->shape.dim[2 + axis] != out[2 + axis])
            TC_TRY(tc_rewrite_slice(graph, node, y, 2 + axis, first, first + out[2 + axis], &y, err));
    }
    return tc_rewrite_finish(graph, node, y, err);
}

tc_status tc_pass_transposed(tc_graph *graph, const tc_target *target, tc_error *err) {
    const int count = graph->nodes.count;
    for (int n = 0; n < count; n++) {
        const tc_node *node = graph->nodes.at[n];
        if (graph->has_forwarded) tc_node_follow(node);
        if (node->op->code == TC_OP_CONV_TRANSPOSE && suits(node)) TC_TRY(lower(graph, target, node, err));
    }
    return graph->nodes.count > count ? tc_graph_sort(graph, err) : TIERCEL_OK;
}
