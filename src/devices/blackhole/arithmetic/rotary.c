#include "devices/blackhole/arithmetic/rotary.h"

#include <string.h>

#include "base/numbers.h"
#include "devices/blackhole/arithmetic/layer.h"
#include "passes/rewrite.h"

/* The layer that makes a value, through any reshapes that keep its rows. */
static tc_node *layer_behind(const tc_value *value) {
    const int64_t columns = tc_columns_of(&value->shape);
    while (value->producer && value->producer->op->flags & TC_OP_RESHAPES) value = value->producer->inputs[0];
    return value->producer && tc_columns_of(&value->shape) == columns ? value->producer : NULL;
}

/* Counts the attention's inputs and the reshapes before them that read a value. */
static int own_uses(const tc_node *attention, const tc_value *value) {
    const tc_node *readers[TC_ATTENTION_VALUES + 1] = {0};
    int uses = 0;
    for (int i = TC_ATTENTION_QUERIES; i <= TC_ATTENTION_VALUES; i++) {
        const tc_value *at = attention->inputs[i];
        while (at != value && at->producer && at->producer->op->flags & TC_OP_RESHAPES)
            readers[i] = at->producer, at = at->producer->inputs[0];
        if (at != value) readers[i] = NULL;
        uses += at == value &&
                !(readers[i] && ((i > 0 && readers[i] == readers[0]) || (i > 1 && readers[i] == readers[1])));
    }
    return uses;
}

static bool can_turn(const tc_node *attention, int input) {
    const tc_attention_params *p = attention->params;
    const tc_node *layer = layer_behind(attention->inputs[input]);
    if (!layer || layer->op->code == TC_OP_CONV || !tc_matrix_unit_takes(layer)) return false;
    const tc_gemm gemm = tc_gemm_of(layer);
    const tc_epilogue *e = &gemm.epilogue;
    if (!tc_is_16_bit(layer->precision) || e->residual || e->chain.count || !tc_clamps_nothing(e->clamp)) return false;
    for (const tc_value *at = attention->inputs[input];; at = at->producer->inputs[0]) {
        if (at->uses != own_uses(attention, at)) return false;
        if (at->producer == layer) break;
    }
    const int64_t first = p->first_channel[input], values = p->first_channel[TC_ATTENTION_VALUES];
    const bool spares_values = layer != layer_behind(attention->inputs[TC_ATTENTION_VALUES]) ||
                               values >= first + p->heads * p->depth || values + p->heads * p->value_depth <= first;
    return spares_values && p->depth % TC_PLANE == 0 && gemm.columns % p->depth == 0 && first % p->depth == 0;
}

/* The layer's table has a row for each of its own. */
static tc_status add_turns(tc_graph *graph, const tc_node *attention, tc_node *layer, int64_t first, int64_t end,
                           tc_error *err) {
    const tc_value *turns = attention->inputs[TC_ATTENTION_TURNS];
    const tc_attention_params *p = attention->params;
    const size_t bytes = tc_value_bytes(turns);
    TC_TRY(tc_make_linear(graph, layer, err));
    char *table = tc_arena_alloc(&graph->constants, p->batch, bytes);
    tc_value **inputs = TC_NEW(&graph->arena, tc_value *, TC_LINEAR_TURNS + 1);
    if (!table || !inputs) return tc_out_of_memory(err);
    for (int64_t i = 0; i < p->batch; i++) memcpy(table + i * bytes, turns->constant, bytes);
    layer->inputs = memcpy(inputs, layer->inputs, layer->input_count * sizeof(tc_value *));
    layer->input_count = TC_LINEAR_TURNS + 1;
    layer->op = &tc_rotary_linear_op;
    ((tc_linear_params *)layer->params)->first_turned = first;
    ((tc_linear_params *)layer->params)->end_turned = end;
    tc_shape shape = layer->outputs[0]->shape;
    shape.dim[shape.rank - 1] = p->depth;
    return tc_graph_add_constant(graph, turns->name, TC_F32, shape, table, &inputs[TC_LINEAR_TURNS], err);
}

static tc_status fuse(tc_graph *graph, tc_node *attention, tc_error *err) {
    const tc_attention_params *p = attention->params;
    if (!tc_is_constant(attention->inputs[TC_ATTENTION_TURNS]) || tc_node_is_empty(attention) ||
        !can_turn(attention, TC_ATTENTION_QUERIES) || !can_turn(attention, TC_ATTENTION_KEYS))
        return TIERCEL_OK;
    tc_node *layers[] = {layer_behind(attention->inputs[0]), layer_behind(attention->inputs[1])};
    const int64_t *first = p->first_channel, width = p->heads * p->depth;
    if (layers[0] == layers[1]) {
        const int64_t least = tc_min(first[0], first[1]), end = tc_max(first[0], first[1]) + width;
        if (end - least > 2 * width) return TIERCEL_OK;
        TC_TRY(add_turns(graph, attention, layers[0], least, end, err));
    } else {
        for (int i = 0; i < 2; i++) TC_TRY(add_turns(graph, attention, layers[i], first[i], first[i] + width, err));
    }
    attention->inputs[TC_ATTENTION_TURNS] = NULL;
    return TIERCEL_OK;
}

tc_status tc_fuse_turns(tc_graph *graph, tc_error *err) {
    return tc_apply_rewrites(graph, &(tc_rewrite){TC_OP_ATTENTION, fuse}, 1, err);
}
