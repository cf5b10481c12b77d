#include "graph/cost.h"

#include <math.h>

#include "graph/decoding.h"
#include "graph/patterns.h"
#include "graph/row_chain.h"

enum {
    BILINEAR_TAPS = 4,
    NORMALIZATION_STEPS = 5, /* for each element: two sums, a difference, a scale and a shift, or their like */
};

const char *tc_op_class_name(tc_op_class op_class) {
    static const char *const names[TC_CLASSES] = {"convolution", "matmul",    "attention", "normalization",
                                                  "elementwise", "reduction", "sampling",  "movement"};
    return names[op_class];
}

static tc_op_class class_of(const tc_op *op) {
    switch (op->code) {
    case TC_OP_CONV:
    case TC_OP_CONV_TRANSPOSE: return TC_CLASS_CONVOLUTION;
    case TC_OP_GEMM:
    case TC_OP_LINEAR:
    case TC_OP_ROW_CHAIN:
    case TC_OP_MATMUL: return TC_CLASS_MATMUL;
    case TC_OP_ATTENTION: return TC_CLASS_ATTENTION;
    case TC_OP_BATCH_NORM ... TC_OP_LOG_SOFTMAX:
    case TC_OP_ACCUMULATE: return TC_CLASS_NORMALIZATION;
    case TC_OP_MAX_POOL:
    case TC_OP_AVERAGE_POOL:
    case TC_OP_ADAPTIVE_POOL:
    case TC_OP_GLOBAL_AVERAGE_POOL ... TC_OP_TOP_K:
    case TC_OP_PEAKS:
    case TC_OP_SUPPRESS:
    case TC_OP_FIND_OVERFLOW:
    case TC_OP_LOCAL_SOFT_ARG_MAX:
    case TC_OP_CHANNEL_ARG_MAX: return TC_CLASS_REDUCTION;
    case TC_OP_RESIZE:
    case TC_OP_RESIZE_ADD:
    case TC_OP_GRID_SAMPLE:
    case TC_OP_ROI_ALIGN:
    case TC_OP_BEV_POOL:
    case TC_OP_ALIGN_BEV:
    case TC_OP_WARP_HISTORY:
    case TC_OP_LIFT: return TC_CLASS_SAMPLING;
    case TC_OP_CAST:
    case TC_OP_IDENTITY ... TC_OP_SCATTER_ND:
    case TC_OP_GATHER_BEV:
    case TC_OP_CENTER_LOOKUP:
    case TC_OP_STORE:
    case TC_OP_CONVERT: return TC_CLASS_MOVEMENT;
    default: return TC_CLASS_ELEMENTWISE;
    }
}

static double elements(const tc_value *value) { return (double)tc_shape_count(&value->shape); }

static double size_from_end(const tc_value *value, int back) {
    return (double)value->shape.dim[value->shape.rank - back];
}

/* Each output of a convolution meets one filter, and each input of a transposed one. */
static double convolution_flop(const tc_node *node) {
    const tc_shape *filters = &node->inputs[TC_CONV_WEIGHTS]->shape;
    const tc_value *map = node->op->code == TC_OP_CONV ? node->outputs[0] : node->inputs[TC_CONV_INPUT];
    return 2 * elements(map) * (double)tc_shape_product(filters, 1, filters->rank);
}

static double matmul_flop(const tc_node *node) {
    const bool transposed = node->op->code == TC_OP_GEMM && ((const tc_gemm_params *)node->params)->transpose_a;
    return 2 * elements(node->outputs[0]) * size_from_end(node->inputs[0], transposed ? 2 : 1);
}

static double row_chain_flop(const tc_row_chain_params *p) {
    double flop = 0;
    for (const tc_row_step *step = p->steps; step < p->steps + p->count; step++) {
        flop += step->width * (step->kind == TC_ROW_LINEAR ? 2.0 * step->from_width
                               : step->kind == TC_ROW_NORM ? NORMALIZATION_STEPS
                                                           : step->kind == TC_ROW_ELEMENTWISE);
    }
    return flop * (double)p->rows;
}

static double attention_flop(const tc_attention_params *p) {
    return 2 * (double)(p->batch * p->heads * p->queries) * (double)p->keys * (double)(p->depth + p->value_depth);
}

static double elementwise_flop(const tc_node *node) {
    const int steps = node->op->code == TC_OP_CHAIN ? ((const tc_chain_params *)node->params)->count : 1;
    return steps * elements(node->outputs[0]);
}

static double flop_of(const tc_node *node, tc_op_class op_class) {
    switch (op_class) {
    case TC_CLASS_CONVOLUTION: return convolution_flop(node);
    case TC_CLASS_MATMUL: return tc_is_row_chain(node) ? row_chain_flop(node->params) : matmul_flop(node);
    case TC_CLASS_ATTENTION: return attention_flop(node->params);
    case TC_CLASS_NORMALIZATION: return NORMALIZATION_STEPS * elements(node->outputs[0]);
    case TC_CLASS_ELEMENTWISE: return elementwise_flop(node);
    case TC_CLASS_REDUCTION: return elements(node->inputs[0]);
    case TC_CLASS_SAMPLING: return 2 * BILINEAR_TAPS * elements(node->outputs[0]);
    default: return 0;
    }
}

/* At most this many elements of an input are touched. */
static double reach_of(const tc_node *node, int input) {
    if (tc_is_attention(node) && input <= TC_ATTENTION_VALUES) {
        const tc_shape operand = tc_attention_operand_shape(node, input);
        return (double)tc_shape_count(&operand);
    }
    if (tc_is_peaks(node) && input == TC_PEAKS_FEATURES) return elements(node->outputs[TC_PEAKS_PICKED]);
    if (tc_is_center_lookup(node) && input == TC_LOOKUP_FEATURES) return elements(node->outputs[TC_LOOKUP_PICKED]);
    if (input) return INFINITY;
    switch (node->op->code) {
    case TC_OP_STORE: return elements(node->inputs[1]);
    case TC_OP_SLICE:
    case TC_OP_GATHER:
    case TC_OP_GATHER_ELEMENTS:
    case TC_OP_GATHER_ND:
    case TC_OP_PREPROCESS:
    case TC_OP_WARP_HISTORY:
    case TC_OP_ACCUMULATE: return elements(node->outputs[0]);
    case TC_OP_RESIZE:
    case TC_OP_RESIZE_ADD:
    case TC_OP_GRID_SAMPLE: return BILINEAR_TAPS * elements(node->outputs[0]);
    default: return INFINITY;
    }
}

/* A device keeps a GEMM's weights in the type that it multiplies in. */
static double element_bytes(const tc_node *node, const tc_value *value) {
    const bool halved = node->precision == TC_FP16 || node->precision == TC_BFLOAT16;
    const bool is_weight = tc_is_constant(value) && value->dtype == TC_F32 && tc_has_gemm(node);
    return (double)tc_dtype_size(halved && is_weight ? TC_F16 : tc_stored_dtype(value));
}

static double bytes_of(const tc_node *node) {
    double bytes = 0;
    for (int i = 0; i < node->input_count; i++) {
        const tc_value *input = node->inputs[i];
        if (input) bytes += fmin(elements(input), reach_of(node, i)) * element_bytes(node, input);
    }
    for (int i = 0; i < node->output_count; i++)
        bytes += elements(node->outputs[i]) * element_bytes(node, node->outputs[i]);
    return bytes;
}

tc_cost tc_node_cost(const tc_node *node) {
    const tc_op_class op_class = class_of(node->op);
    return (tc_cost){op_class, flop_of(node, op_class), bytes_of(node)};
}
