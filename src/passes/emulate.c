/* For a device that has only float32: a rounding Convert goes wherever a GPU would round, which is at the operands of
 * its tensor cores and at each value that it stores in 16 bits. The sums are float32 on both. */
#include "graph/patterns.h"
#include "passes/passes.h"
#include "passes/select.h"

typedef struct {
    tc_value *rounded[TC_PRECISIONS]; /* made once, however many nodes need it */
    tc_precision stored;              /* its users see rounded[stored] */
} twins;

typedef struct {
    tc_graph *graph;
    const tc_target *target;
    twins *twins; /* by value id, for the values that there were at the start */
    tc_error *err;
} emulator;

/* The others multiply in float32 on a GPU too. */
static bool uses_tensor_cores(const emulator *e, const tc_node *node) {
    if (!tc_has_gemm(node) || e->target->rounds_operands) return false;
    switch (node->op->code) {
    case TC_OP_CONV_TRANSPOSE: return false;
    case TC_OP_ATTENTION: return tc_is_16_bit(node->precision) && !((const tc_attention_params *)node->params)->causal;
    case TC_OP_CONV: return node->precision != TC_BF16X3 || ((const tc_conv_params *)node->params)->groups == 1;
    default: return true;
    }
}

static tc_precision input_precision(const emulator *e, const tc_node *node, int input) {
    if (node->op->flags & TC_OP_WRITES_STATE) return input == 1 ? node->inputs[0]->precision : TC_FP32;
    if (!uses_tensor_cores(e, node)) return TC_FP32;
    if (node->op->code == TC_OP_ATTENTION) return input <= TC_ATTENTION_VALUES ? node->precision : TC_FP32;
    /* What follows the two factors is added to the sums, and has the result's type. */
    return input < 2 || tc_is_16_bit(node->precision) ? node->precision : TC_FP32;
}

static tc_precision output_precision(const emulator *e, const tc_node *node, const tc_value *output) {
    return uses_tensor_cores(e, node) && tc_is_16_bit(node->precision) ? node->precision : output->precision;
}

static tc_status add_rounding(const emulator *e, const tc_node *user, tc_value *value, tc_precision precision,
                              tc_value **out) {
    if (*out) return TIERCEL_OK;
    return tc_add_convert(e->graph, e->target, user, value, value->storage.layout, precision, out, e->err);
}

/* Points `use` at its value as that is stored, and then rounded to `precision`. */
static tc_status read_as(const emulator *e, const tc_node *user, tc_value **use, tc_precision precision) {
    if (!*use || (*use)->dtype != TC_F32) return TIERCEL_OK;
    twins *own = &e->twins[(*use)->id];
    if (own->stored != TC_FP32) *use = own->rounded[own->stored];
    if (precision == TC_FP32) return TIERCEL_OK;
    TC_TRY(add_rounding(e, user, *use, precision, &own->rounded[precision]));
    *use = own->rounded[precision];
    return TIERCEL_OK;
}

static tc_status emulate(const emulator *e, tc_node *node) {
    for (int i = 0; i < node->input_count; i++) TC_TRY(read_as(e, node, &node->inputs[i], input_precision(e, node, i)));
    for (int i = 0; i < node->output_count; i++) {
        tc_value *output = node->outputs[i];
        twins *own = &e->twins[output->id];
        own->stored = output->dtype == TC_F32 ? output_precision(e, node, output) : TC_FP32;
        if (own->stored != TC_FP32) TC_TRY(add_rounding(e, node, output, own->stored, &own->rounded[own->stored]));
    }
    return TIERCEL_OK;
}

tc_status tc_pass_emulate(tc_graph *graph, const tc_target *target, tc_error *err) {
    const emulator e = {graph, target, TC_NEW(&graph->arena, twins, graph->values.count), err};
    if (!e.twins) return tc_out_of_memory(err);
    for (int n = 0, count = graph->nodes.count; n < count; n++) TC_TRY(emulate(&e, graph->nodes.at[n]));
    for (int i = 0; i < graph->outputs.count; i++) TC_TRY(read_as(&e, NULL, &graph->outputs.at[i].value, TC_FP32));
    return TIERCEL_OK;
}
