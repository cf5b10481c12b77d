/* Layouts are chosen once for the graph: a node that takes any layout follows its inputs, so a run of convolutions
 * and all that lies between them stays channels-last from end to end. */
#include "passes/layout.h"

#include "graph/maps.h"
#include "graph/patterns.h"
#include "passes/passes.h"

bool tc_layouts_coincide(const tc_shape *shape) {
    const int channels = shape->rank - 3;
    return channels < 0 || shape->dim[channels] == 1 || tc_shape_product(shape, channels + 1, shape->rank) == 1;
}

void tc_dense_strides(const tc_value *value, int64_t stride[TC_MAX_RANK]) {
    const tc_shape *shape = &value->shape;
    const bool channels_last = value->layout == TC_LAYOUT_CHANNELS_LAST || tc_layouts_coincide(shape);
    const int innermost = channels_last && shape->rank >= 3 ? shape->rank - 3 : shape->rank - 1;
    if (innermost < 0) return;
    stride[innermost] = 1;
    int64_t step = shape->dim[innermost];
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        if (axis == innermost) continue;
        stride[axis] = step;
        step *= shape->dim[axis];
    }
}

static unsigned feature_map_inputs(tc_opcode code) {
    switch (code) {
    case TC_OP_CONV: return 1 << TC_CONV_INPUT | 1 << TC_CONV_ADDEND;
    case TC_OP_BEV_POOL: return 1 << TC_POOL_DEPTH | 1 << TC_POOL_FEATURES;
    case TC_OP_WARP_HISTORY: return 1 << TC_WARP_HISTORY | 1 << TC_WARP_CURRENT;
    case TC_OP_LIFT: return 1 << TC_LIFT_FEATURES | 1 << TC_LIFT_DEPTH;
    case TC_OP_RESIZE_ADD: return 1 << 0 | 1 << TC_RESIZE_ADDEND;
    case TC_OP_ACCUMULATE: return 1 << TC_ACCUMULATE_HISTORY | 1 << TC_ACCUMULATE_LOGITS;
    case TC_OP_STORE: return 1 << 0 | 1 << 1;
    case TC_OP_NORMALIZE_IMAGE: return 0;
    default: return 1 << 0;
    }
}

tc_wants tc_input_wants(const tc_target *target, const tc_node *node, int input) {
    const tc_wants wants = target->wants(node);
    return wants == TC_WANTS_CHANNELS_LAST && !(feature_map_inputs(node->op->code) >> input & 1) ? TC_WANTS_PLAIN
                                                                                                 : wants;
}

static tc_layout followed_layout(const tc_node *node) {
    const int rank = node->outputs[0]->shape.rank;
    if (node->op->code == TC_OP_TRANSPOSE) {
        /* Pixels that arrive interleaved are channels-last already. */
        const int *order = ((const tc_transpose_params *)node->params)->order;
        const bool to_planes = rank == 4 && node->inputs[0]->layout == TC_LAYOUT_PLAIN && order[1] == 3;
        return to_planes ? TC_LAYOUT_CHANNELS_LAST : TC_LAYOUT_PLAIN;
    }
    for (int i = 0; i < node->input_count; i++) {
        const tc_value *input = node->inputs[i];
        if (input && input->layout == TC_LAYOUT_CHANNELS_LAST && input->shape.rank == rank) return input->layout;
    }
    return TC_LAYOUT_PLAIN;
}

/* `twins` holds each value's copy in the other layout, so that it is made once however many need it. */
static tc_status require(tc_graph *graph, tc_value **twins, tc_value **use, tc_layout layout, int region,
                         tc_error *err) {
    tc_value *value = *use;
    if (!value || value->layout == layout || tc_layouts_coincide(&value->shape)) return TIERCEL_OK;
    if (!twins[value->id]) {
        TC_TRY(tc_graph_add_node(graph, &(tc_node_spec){TC_NODE(TC_OP_RELAYOUT, value->name, value)}, &twins[value->id],
                                 err));
        twins[value->id]->layout = layout;
        twins[value->id]->producer->region = region;
    }
    *use = twins[value->id];
    return TIERCEL_OK;
}

static tc_layout wanted_layout(tc_wants wants) {
    return wants == TC_WANTS_CHANNELS_LAST ? TC_LAYOUT_CHANNELS_LAST : TC_LAYOUT_PLAIN;
}

tc_status tc_pass_layout(tc_graph *graph, const tc_target *target, tc_error *err) {
    tc_value **twins = TC_NEW(&graph->arena, tc_value *, graph->values.count);
    if (!twins) return tc_out_of_memory(err);
    const int count = graph->nodes.count;

    /* State is written in place, never through a copy, so its writer decides. */
    for (int n = 0; n < count; n++) {
        const tc_node *node = graph->nodes.at[n];
        if (node->op->flags & TC_OP_WRITES_STATE) node->inputs[0]->layout = wanted_layout(target->wants(node));
    }
    for (int n = 0; n < count; n++) {
        const tc_node *node = graph->nodes.at[n];
        if (tc_reshape_keeps_maps(node)) {
            node->outputs[0]->layout = node->inputs[0]->layout;
            continue;
        }
        const tc_wants wants = target->wants(node);
        for (int i = 0; wants != TC_WANTS_ANY && i < node->input_count; i++) {
            const tc_layout layout = wanted_layout(tc_input_wants(target, node, i));
            TC_TRY(require(graph, twins, &node->inputs[i], layout, node->region, err));
        }
        for (int i = 0; i < node->output_count; i++) {
            node->outputs[i]->layout = wants == TC_WANTS_ANY ? followed_layout(node) : wanted_layout(wants);
        }
    }
    for (int i = 0; i < graph->outputs.count; i++) {
        tc_value **output = &graph->outputs.at[i].value;
        TC_TRY(
            require(graph, twins, output, TC_LAYOUT_PLAIN, (*output)->producer ? (*output)->producer->region : 0, err));
    }
    return tc_graph_sort(graph, err);
}
