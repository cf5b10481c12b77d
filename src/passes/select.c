/* Layouts are chosen once for the graph: a node that takes any layout follows its inputs, so a run of convolutions
 * and all that lies between them stays NHWC from end to end. */
#include "passes/select.h"

#include "graph/patterns.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

tc_storage tc_takes_nchw(TC_UNUSED const tc_node *node, TC_UNUSED int operand) {
    return (tc_storage){TC_F32, TC_LAYOUT_NCHW};
}

tc_storage tc_takes_any(TC_UNUSED const tc_node *node, TC_UNUSED int operand) {
    return (tc_storage){TC_F32, TC_LAYOUT_ANY};
}

tc_storage tc_takes_nhwc(const tc_node *node, int operand) {
    const tc_value *input = operand == TC_RESULTS ? NULL : node->inputs[operand];
    const bool is_map = !input || ((node->op->feature_inputs | 1) >> operand & 1 && input->dtype == TC_F32);
    return (tc_storage){TC_F32, is_map ? TC_LAYOUT_NHWC : TC_LAYOUT_NCHW};
}

tc_storage tc_takes_gemm(const tc_node *node, int operand) {
    if (node->op->code != TC_OP_CONV) return tc_takes_nchw(node, operand);
    return operand == TC_CONV_INPUT ? (tc_storage){TC_F32, TC_LAYOUT_NHWC} : tc_takes_nhwc(node, operand);
}

static const tc_op_kernel *first_to_accept(const tc_op_kernel *const *kernel, const tc_node *node) {
    while (*kernel && !(*kernel)->accepts(node)) kernel++;
    return *kernel;
}

const tc_op_kernel *tc_select(const tc_target *target, const tc_node *node) {
    const tc_op_kernel *preferred = target->preferred ? first_to_accept(target->preferred, node) : NULL;
    return preferred ? preferred : first_to_accept(target->kernels, node);
}

bool tc_target_fuses(const tc_target *target, const tc_node *before, const tc_node *fused) {
    const tc_op_kernel *old = tc_select(target, before), *kernel = tc_select(target, fused);
    return kernel && (!kernel->is_fallback || !old || old->is_fallback);
}

tc_storage tc_operand_storage(const tc_node *node, int operand) {
    return (node->kernel ? node->kernel->storage : tc_takes_nchw)(node, operand);
}

tc_status tc_add_convert(tc_graph *graph, const tc_target *target, const tc_node *user, tc_value *value,
                         tc_layout layout, tc_precision rounding, tc_value **out, tc_error *err) {
    const tc_node_spec spec = {TC_NODE(TC_OP_CONVERT, value->name, value), TC_ATTRS(TC_INT_ATTR("rounding", rounding))};
    TC_TRY(tc_rewrite_add(graph, user, spec, out, err));
    (*out)->storage.layout = layout;
    if ((*out)->producer) (*out)->producer->kernel = tc_select(target, (*out)->producer);
    return TIERCEL_OK;
}

static tc_layout followed_layout(const tc_node *node) {
    const int rank = node->outputs[0]->shape.rank;
    if (node->op->code == TC_OP_TRANSPOSE) {
        /* Pixels that arrive interleaved are NHWC already. */
        const int *order = ((const tc_transpose_params *)node->params)->order;
        const bool to_planes = rank == 4 && node->inputs[0]->storage.layout == TC_LAYOUT_NCHW && order[1] == 3;
        return to_planes ? TC_LAYOUT_NHWC : TC_LAYOUT_NCHW;
    }
    /* Cells that are picked from a map are a list, and no longer a map. */
    if (node->op->code == TC_OP_GATHER && ((const tc_axis_params *)node->params)->axis == rank - 1)
        return TC_LAYOUT_NCHW;
    for (int i = 0; i < node->input_count; i++) {
        const tc_value *input = node->inputs[i];
        if (input && input->storage.layout == TC_LAYOUT_NHWC && input->shape.rank == rank) return TC_LAYOUT_NHWC;
    }
    return TC_LAYOUT_NCHW;
}

typedef struct {
    tc_graph *graph;
    const tc_target *target;
    tc_value *(
        *twins)[TC_LAYOUT_ANY]; /* by value id: its copies in other layouts, each made once however many need it */
} selector;

static tc_status require(const selector *s, const tc_node *user, tc_value **use, tc_layout layout, tc_error *err) {
    tc_value *value = *use;
    if (!value || value->storage.layout == layout) return TIERCEL_OK;
    if (value->storage.layout == TC_LAYOUT_PANELS) { /* A matrix reaches every other layout through its rows. */
        tc_value **rows = &s->twins[value->id][TC_LAYOUT_NCHW];
        if (!*rows) TC_TRY(tc_add_convert(s->graph, s->target, user, value, TC_LAYOUT_NCHW, TC_FP32, rows, err));
        *use = *rows;
        return require(s, user, use, layout, err);
    }
    const bool has_planes = value->storage.layout == TC_LAYOUT_PLANES || layout == TC_LAYOUT_PLANES;
    if (!has_planes && (layout == TC_LAYOUT_ANY || tc_layouts_coincide(&value->shape))) return TIERCEL_OK;
    if (layout == TC_LAYOUT_ANY) layout = TC_LAYOUT_NHWC;
    tc_value **twin = &s->twins[value->id][layout];
    if (!*twin) TC_TRY(tc_add_convert(s->graph, s->target, user, value, layout, TC_FP32, twin, err));
    *use = *twin;
    return TIERCEL_OK;
}

static tc_status lay_out(const selector *s, const tc_node *node, tc_error *err) {
    if (tc_reshape_keeps_maps(node) && node->inputs[0]->storage.layout != TC_LAYOUT_PANELS) {
        const tc_shape *in = &node->inputs[0]->shape, *out = &node->outputs[0]->shape;
        if (in->dim[in->rank - 1] != out->dim[out->rank - 1])
            TC_TRY(require(s, node, node->inputs, TC_LAYOUT_ANY, err));
        node->outputs[0]->storage.layout = node->inputs[0]->storage.layout;
        return TIERCEL_OK;
    }
    for (int i = 0; i < node->input_count; i++)
        TC_TRY(require(s, node, &node->inputs[i], tc_operand_storage(node, i).layout, err));
    const tc_layout layout = tc_operand_storage(node, TC_RESULTS).layout;
    for (int i = 0; i < node->output_count; i++)
        node->outputs[i]->storage.layout = layout == TC_LAYOUT_ANY ? followed_layout(node) : layout;
    return TIERCEL_OK;
}

/* A value is kept in the 16 bits that its precision allows, unless a kernel that touches it knows only float32. */
static void choose_types(const tc_graph *graph) {
    for (int i = 0; i < graph->values.count; i++) {
        tc_value *value = graph->values.at[i];
        if (tc_is_16_bit(value->precision)) value->storage.dtype = value->precision == TC_FP16 ? TC_F16 : TC_BF16;
    }
    for (int n = 0; n < graph->nodes.count; n++) {
        const tc_node *node = graph->nodes.at[n];
        for (int i = 0; i < node->input_count; i++) {
            if (node->inputs[i] && tc_operand_storage(node, i).dtype) node->inputs[i]->storage.dtype = TC_NO_DTYPE;
        }
        for (int i = 0; i < node->output_count; i++) {
            if (tc_operand_storage(node, TC_RESULTS).dtype) node->outputs[i]->storage.dtype = TC_NO_DTYPE;
        }
    }
}

tc_status tc_pass_select(tc_graph *graph, const tc_target *target, tc_error *err) {
    /* A value's twins get ids too. */
    const size_t ids = (size_t)graph->values.count * TC_LAYOUT_ANY;
    const selector s = {graph, target, tc_arena_alloc(&graph->arena, ids, sizeof *s.twins)};
    if (!s.twins) return tc_out_of_memory(err);
    const int count = graph->nodes.count;
    for (int n = 0; n < count; n++) {
        tc_node *node = graph->nodes.at[n];
        node->kernel = tc_select(target, node);
        /* State is written in place, never through a copy, so its writer decides. */
        if (node->op->flags & TC_OP_WRITES_STATE && tc_operand_storage(node, 0).layout != TC_LAYOUT_ANY)
            node->inputs[0]->storage.layout = tc_operand_storage(node, 0).layout;
    }
    for (int n = 0; n < count; n++) TC_TRY(lay_out(&s, graph->nodes.at[n], err));
    for (int i = 0; i < graph->outputs.count; i++) {
        tc_value **output = &graph->outputs.at[i].value;
        const tc_node *maker = (*output)->producer;
        TC_TRY(require(&s, maker ? maker : &(tc_node){0}, output, TC_LAYOUT_NCHW, err));
    }
    TC_TRY(tc_graph_sort(graph, err));
    TC_TRY(tc_find_value_precisions(graph, target, err));
    choose_types(graph);
    return TIERCEL_OK;
}
