#include "engine/excerpt.h"

#include "base/numbers.h"
#include "graph/cost.h"
#include "graph/maps.h"
#include "graph/patterns.h"

enum { EXCERPTS = 8, MOST_ELEMENTS = 4096, MOST_FLOP = 1 << 20, NO_AXIS = -1 };

static tc_box whole_box(const tc_shape *shape) {
    tc_box box = {*shape};
    for (int axis = 0; axis < shape->rank; axis++) box.step[axis] = 1;
    return box;
}

static unsigned axes_between(int first, int end) { return (1U << end) - (1U << first); }

/* A causal mask counts queries from 0, and so do turns, unless the keys can be rotated to match. */
static unsigned attention_axes(const tc_node *node) {
    const bool counts = ((const tc_attention_params *)node->params)->causal ||
                        (node->inputs[TC_ATTENTION_TURNS] && node->inputs[TC_ATTENTION_ROW_BIAS]);
    return counts ? 1 << 0 | 1 << 2 : axes_between(0, 3);
}

/* A bit for each axis of the result along which it can be cut. */
static unsigned separable_axes(const tc_node *node) {
    const int rank = tc_result_at(node, 0)->shape.rank;
    const unsigned all = axes_between(0, rank), planes = axes_between(0, 2);
    const bool keeps_rank = node->inputs[0]->shape.rank == rank;
    const void *p = node->params;
    switch (node->op->code) {
    case TC_OP_CONV: return ((const tc_conv_params *)p)->groups == 1 ? all : all & ~2U;
    case TC_OP_CONV_TRANSPOSE: return ((const tc_conv_params *)p)->groups == 1 ? planes : 1;
    case TC_OP_MATMUL: return node->inputs[0]->shape.rank > 1 && node->inputs[1]->shape.rank > 1 ? all : 0;
    case TC_OP_ATTENTION: return attention_axes(node);
    case TC_OP_LINEAR: return node->input_count > TC_LINEAR_TURNS ? all >> 1 : all;
    case TC_OP_GEMM:
    case TC_OP_TRANSPOSE:
    case TC_OP_CONVERT: return all;
    case TC_OP_SOFTMAX:
    case TC_OP_LOG_SOFTMAX:
        return all &
               ~axes_between(((const tc_softmax_params *)p)->first_axis, ((const tc_softmax_params *)p)->end_axis);
    case TC_OP_LAYER_NORM: return axes_between(0, ((const tc_norm_params *)p)->first_axis);
    case TC_OP_GROUP_NORM: return 1;
    case TC_OP_MAX_POOL:
    case TC_OP_AVERAGE_POOL:
    case TC_OP_ADAPTIVE_POOL: return planes;
    case TC_OP_RESIZE:
    case TC_OP_RESIZE_ADD: return tc_is_spatial_resize(node) ? planes : 0;
    case TC_OP_GLOBAL_AVERAGE_POOL ... TC_OP_REDUCE_LOG_SUM_EXP:
        return keeps_rank ? all & ~((const tc_reduce_params *)p)->axes : 0;
    case TC_OP_CONCAT: return all & ~(1U << ((const tc_axis_params *)p)->axis);
    case TC_OP_CHANNEL_ARG_MAX: return all & ~(1U << (rank - 3));
    case TC_OP_LIFT: return 1 << 1 | 1 << 3;
    case TC_OP_STORE: return all & ~planes;
    case TC_OP_WARP_HISTORY: return 1 << 1;
    default: return node->op->flags & TC_OP_ELEMENTWISE ? all : 0;
    }
}

/* `axis` counts `rank` axes, to which the input is broadcast. */
static int broadcast_axis(const tc_value *input, int axis, int rank) {
    const int own = axis - (rank - input->shape.rank);
    return own >= 0 && input->shape.dim[own] > 1 ? own : NO_AXIS;
}

static int factor_axis(const tc_node *node, int input, int axis, int rank) {
    const tc_gemm_params *gemm = node->op->code == TC_OP_GEMM ? node->params : NULL;
    const bool linear_turned = node->op->code == TC_OP_LINEAR && ((const tc_linear_params *)node->params)->transposed;
    const bool turned = input ? linear_turned || (gemm && gemm->transpose_b) : gemm && gemm->transpose_a;
    if (axis == rank - 1 - input) return NO_AXIS; /* The other factor has it. */
    return turned && axis >= rank - 2 ? !input : broadcast_axis(node->inputs[input], axis, rank);
}

/* A resized term's map is cut by image and channel, and its two tables by line and by column. */
static int resized_axis(int part, int axis) {
    if (part) return axis == 1 + part ? 0 : NO_AXIS;
    return axis < 2 ? axis : NO_AXIS;
}

/* The axis of an input that is cut just as this one of the result is. */
static int linked_axis(const tc_node *node, int input, int axis) {
    const int rank = tc_result_at(node, 0)->shape.rank;
    switch (node->op->code) {
    case TC_OP_CONV:
    case TC_OP_CONV_TRANSPOSE:
        if (input >= TC_SOURCE_MEAN) return NO_AXIS;
        if (input >= TC_EPILOGUE_RESIZED) return resized_axis((input - TC_EPILOGUE_RESIZED) % TC_RESIZED_INPUTS, axis);
        if (input >= TC_CONV_RESIDUAL) break;
        if (input == TC_CONV_INPUT) return axis ? NO_AXIS : 0;
        return axis != 1 ? NO_AXIS : input == TC_CONV_WEIGHTS && node->op->code == TC_OP_CONV_TRANSPOSE;
    case TC_OP_GEMM:
    case TC_OP_MATMUL:
    case TC_OP_LINEAR:
        if (input < 2) return factor_axis(node, input, axis, rank);
        break;
    case TC_OP_GLOBAL_AVERAGE_POOL ... TC_OP_REDUCE_LOG_SUM_EXP: return input ? NO_AXIS : axis;
    case TC_OP_TRANSPOSE: return ((const tc_transpose_params *)node->params)->order[axis];
    case TC_OP_LIFT: return (axis == 1 ? input == TC_LIFT_FEATURES : input >= TC_LIFT_GRID) ? 1 : NO_AXIS;
    default: break;
    }
    return broadcast_axis(node->inputs[input], axis, rank);
}

static void cut(tc_box *box, int axis, int64_t first, int64_t count) {
    if (axis == NO_AXIS) return;
    box->first[axis] = first;
    box->shape.dim[axis] = count;
}

/* The input keeps at least one element, also where the window lies wholly in the padding. */
static void cut_window(tc_excerpt *e, int axis, int64_t first, int64_t count) {
    tc_window *w = &((tc_conv_params *)e->node.params)->window;
    const int own = axis - 2;
    const int64_t size = e->in->shape.dim[axis], start = first * w->stride[own] - w->pad_before[own];
    const int64_t end = start + (count - 1) * w->stride[own] + (w->size[own] - 1) * w->dilation[own] + 1;
    const int64_t inside = tc_clamp(start, 0, tc_max(size - 1, 0));
    cut(e->in, axis, inside, tc_min(tc_max(end, inside + 1), size) - inside);
    w->pad_before[own] = inside - start;
}

/* Of the result's last axis it keeps one head. */
static void cut_attention(tc_excerpt *e, const tc_node *node, int axis, int64_t first, int64_t count) {
    tc_attention_params *p = e->node.params;
    if (axis == 2) first /= p->value_depth, count = 1;
    *(axis == 0 ? &p->batch : axis == 1 ? &p->queries : &p->heads) = count;
    for (int i = TC_ATTENTION_QUERIES; i <= TC_ATTENTION_VALUES; i++) {
        const int64_t unit = axis < 2 ? 1 : i == TC_ATTENTION_VALUES ? p->value_depth : p->depth;
        if (axis != 1 || i == TC_ATTENTION_QUERIES)
            cut(&e->in[i], axis, (axis == 2 ? p->first_channel[i] : 0) + first * unit, count * unit);
        if (axis == 2) p->first_channel[i] = 0;
    }
    if (axis == 2) cut(e->out, axis, first * p->value_depth, p->value_depth);
    for (int i = TC_ATTENTION_BIAS; i <= TC_ATTENTION_COLUMN_BIAS; i++) {
        if (node->inputs[i]) cut(&e->in[i], broadcast_axis(node->inputs[i], axis ? 3 - axis : 0, 4), first, count);
    }
    if (axis != 1 || !node->inputs[TC_ATTENTION_TURNS]) return;

    /* The order of the keys does not matter, so they are rotated until each shares its turn with its query again. */
    e->in[TC_ATTENTION_KEYS].first[1] = e->in[TC_ATTENTION_VALUES].first[1] = e->in[TC_ATTENTION_TURNS].first[0] =
        first;
    const tc_value *bias = node->inputs[TC_ATTENTION_BIAS];
    if (bias) cut(&e->in[TC_ATTENTION_BIAS], broadcast_axis(bias, 3, 4), first, p->keys);
}

/* It keeps one channel of the present, and of each slot of the past. */
static void cut_history(tc_excerpt *e, const tc_node *node, int64_t first) {
    const int64_t channels = node->inputs[TC_WARP_CURRENT]->shape.dim[1];
    cut(&e->in[TC_WARP_HISTORY], 2, first % channels, 1);
    cut(&e->in[TC_WARP_CURRENT], 1, first % channels, 1);
    cut(e->out, 1, first % channels, node->outputs[0]->shape.dim[1] / channels);
    e->out->step[1] = channels;
}

static void cut_axis(tc_excerpt *e, const tc_node *node, int axis, int64_t first, int64_t count) {
    for (int i = 0; i < tc_result_count(node); i++) cut(&e->out[i], axis, first, count);
    if (tc_is_attention(node)) return cut_attention(e, node, axis, first, count);
    if (tc_is_warp_history(node)) return cut_history(e, node, first);
    if (node->op->code == TC_OP_CONV && axis >= 2) cut_window(e, axis, first, count);
    for (int i = 0; i < node->input_count; i++) {
        if (node->inputs[i]) cut(&e->in[i], linked_axis(node, i, axis), first, count);
    }
}

/* How many elements of the result one excerpt can afford. */
static double affordable(const tc_node *node) {
    const double elements = (double)tc_shape_count(&tc_result_at(node, 0)->shape);
    return fmin(MOST_ELEMENTS, MOST_FLOP * elements / fmax(tc_node_cost(node).flop, 1));
}

int tc_excerpt_count(const tc_node *node) {
    const bool small = (double)tc_shape_count(&tc_result_at(node, 0)->shape) <= EXCERPTS * affordable(node);
    return small || !separable_axes(node) ? 1 : EXCERPTS;
}

/* Halves the longest axis that can be cut, again and again. */
static tc_shape excerpt_shape(const tc_node *node) {
    tc_shape shape = tc_result_at(node, 0)->shape;
    const unsigned axes = tc_excerpt_count(node) > 1 ? separable_axes(node) : 0;
    for (const double most = affordable(node); (double)tc_shape_count(&shape) > most;) {
        int64_t *longest = NULL;
        for (int axis = 0; axis < shape.rank; axis++) {
            if (axes >> axis & 1 && shape.dim[axis] > (longest ? *longest : 1)) longest = &shape.dim[axis];
        }
        if (!longest) break;
        *longest = tc_ceil_div(*longest, 2);
    }
    return shape;
}

static tc_box *whole_boxes(tc_value *const *values, int count, tc_arena *arena) {
    tc_box *boxes = TC_NEW(arena, tc_box, count);
    for (int i = 0; boxes && i < count; i++) {
        if (values[i]) boxes[i] = whole_box(&values[i]->shape);
    }
    return boxes;
}

static tc_value **boxed_values(tc_value *const *values, const tc_box *boxes, int count, tc_arena *arena) {
    tc_value **list = TC_NEW(arena, tc_value *, count), *copies = TC_NEW(arena, tc_value, count);
    for (int i = 0; list && copies && i < count; i++) {
        if (!values[i]) continue;
        copies[i] = (tc_value){values[i]->name, .dtype = values[i]->dtype, .shape = boxes[i].shape};
        list[i] = &copies[i];
    }
    return copies ? list : NULL;
}

tc_status tc_excerpt_of(const tc_node *node, int index, tc_arena *arena, tc_excerpt *e, tc_error *err) {
    *e = (tc_excerpt){*node, whole_boxes(node->inputs, node->input_count, arena),
                      whole_boxes(node->output_count ? node->outputs : node->inputs, tc_result_count(node), arena)};
    if (node->op->params_size) e->node.params = tc_arena_copy(arena, node->params, node->op->params_size);
    if (!e->in || !e->out || (node->op->params_size && !e->node.params)) return tc_out_of_memory(err);

    const tc_shape shape = excerpt_shape(node), *whole = &tc_result_at(node, 0)->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        const int64_t last = whole->dim[axis] - shape.dim[axis];
        const int64_t first =
            index < 2 ? index * last : (int64_t)(tc_scramble(index * TC_MAX_RANK + axis) % (last + 1));
        if (last) cut_axis(e, node, axis, first, shape.dim[axis]);
    }
    e->node.inputs = boxed_values(node->inputs, e->in, node->input_count, arena);
    e->node.outputs = boxed_values(node->outputs, e->out, node->output_count, arena);
    return e->node.inputs && e->node.outputs ? TIERCEL_OK : tc_out_of_memory(err);
}
