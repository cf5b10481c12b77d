/* Siblings are GEMMs that differ only in their weights and read one value. They become one GEMM, of whose result each
 * takes a Slice. The slices cost nothing: the plan makes views of them, and Attention reads its operands in place. */
#include <string.h>

#include "base/numbers.h"
#include "graph/cost.h"
#include "graph/gemm.h"
#include "graph/lazy.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

enum {
    MOST_MEMBERS = 16,
    MOST_SEARCHED = 16,      /* families of one value, which keeps the pass linear */
    MOST_CONV_FILTERS = 512, /* Wider convolutions gain nothing, and have fewer kernels to choose from. */
    MOST_ELEMENTS = 1 << 24, /* A result lives until its last slice dies, so a larger one would raise peak memory. */
    CHANNEL_UNIT = 8,        /* Tensor cores read a slice in place only if it starts at a multiple of this. */
};

/* These say what a value's readers make of a slice in its place. */
enum {
    READ_BY_ATTENTION = 1,
    WOULD_BE_COPIED = 2,
    READ_BY_SIGMOID = 4,
    READ_BY_MUL = 8,
    READ_BY_SILU = READ_BY_SIGMOID | READ_BY_MUL
};

typedef struct {
    tc_node *node;
    tc_value *source; /* its input, or what that is a range of channels of */
    int64_t first_channel, channels, filters;
    tc_value *bias;
    bool filters_first; /* The weights have a row for each filter, and not a column. */
} sibling;

typedef struct family {
    struct family *next; /* of the same source */
    sibling members[MOST_MEMBERS];
    int count;
    int64_t filters;
} family;

typedef struct {
    tc_graph *graph;
    const tc_target *target;
    bool of_slices;    /* The siblings read neighbouring channels of their source, and not the whole of it. */
    uint8_t *traits;   /* by value id */
    family **families; /* by the source's id */
    tc_arena arena;
} finder;

/* ---- Finding */

static bool is_conv(const tc_node *node) { return node->op->code == TC_OP_CONV; }

static void find_traits(const finder *f) {
    for (int n = 0; n < f->graph->nodes.count; n++) {
        const tc_node *node = f->graph->nodes.at[n];
        for (int i = 0; i < node->input_count; i++) {
            tc_value *input = node->inputs[i];
            if (!input) continue;
            if (tc_is_attention(node) && i <= TC_ATTENTION_VALUES)
                f->traits[tc_before_reshapes(input)->id] |= READ_BY_ATTENTION;
            if (node->op->code == TC_OP_CONCAT || node->op->flags & TC_OP_RESHAPES)
                f->traits[input->id] |= WOULD_BE_COPIED;
            if (node->op->code == TC_OP_SIGMOID) f->traits[input->id] |= READ_BY_SIGMOID;
            if (node->op->code == TC_OP_MUL) f->traits[input->id] |= READ_BY_MUL;
        }
    }
}

static bool as_sibling(const finder *f, tc_node *node, sibling *s) {
    if (!tc_is_gemm(node) || tc_node_is_empty(node)) return false;
    const tc_gemm gemm = tc_gemm_of(node);
    if (!tc_is_constant(gemm.weights) || gemm.groups > 1 || gemm.epilogue.residual) return false;
    *s = (sibling){node, gemm.source, 0, gemm.depth, gemm.columns, gemm.epilogue.bias, gemm.transposed};
    const int traits = f->traits[node->outputs[0]->id];
    /* Only Attention reads a range of a matrix's columns in place. */
    if (!gemm.is_conv) return !f->of_slices && traits & READ_BY_ATTENTION && gemm.weights->shape.rank == 2;
    /* A SiLU could join the GEMM's epilogue, which saves more than merging does unless launches are dear. */
    if ((traits & READ_BY_SILU) == READ_BY_SILU && f->target->launch_flop == 0) return false;
    if (!f->of_slices) return !(traits & WOULD_BE_COPIED);
    s->source = tc_range_source(gemm.source, 1, &s->first_channel);
    return s->source;
}

/* They have one window and one clamp, and work in one stage, region and precision. No epilogue has more yet. */
static bool alike(const tc_node *a, const tc_node *b) {
    if (a->region != b->region || a->rates != b->rates || a->precision != b->precision) return false;
    const tc_gemm p = tc_gemm_of(a), q = tc_gemm_of(b);
    if (p.is_conv != q.is_conv || p.transposed != q.transposed) return false;
    const size_t first = offsetof(tc_window, size);
    return !memcmp((const char *)&p.window + first, (const char *)&q.window + first, sizeof p.window - first) &&
           p.epilogue.clamp.low == q.epilogue.clamp.low && p.epilogue.clamp.high == q.epilogue.clamp.high;
}

/* Siblings on neighbouring channels get block-diagonal weights, whose zeros must cost less than the launches. */
static bool zeros_are_cheap(const finder *f, const family *kin, const sibling *s) {
    const double flop_per_weight = tc_node_cost(s->node).flop / (double)(s->channels * s->filters);
    int64_t zeros = (s->first_channel + s->channels - kin->members->first_channel) * (kin->filters + s->filters) -
                    s->channels * s->filters;
    for (const sibling *m = kin->members; m < kin->members + kin->count; m++) zeros -= m->channels * m->filters;
    return (double)zeros * flop_per_weight <= kin->count * f->target->launch_flop;
}

static bool admits(const finder *f, const family *kin, const sibling *s) {
    const sibling *last = &kin->members[kin->count - 1];
    if (kin->count == MOST_MEMBERS || !alike(last->node, s->node)) return false;
    if (is_conv(s->node) && kin->filters + s->filters > MOST_CONV_FILTERS) return false;
    const int64_t rows = tc_shape_count(&s->node->outputs[0]->shape) / s->filters;
    if (rows * (kin->filters + s->filters) > MOST_ELEMENTS) return false;
    if (!f->of_slices) return !(last->filters % CHANNEL_UNIT) == !(s->filters % CHANNEL_UNIT);
    return s->first_channel == last->first_channel + last->channels && zeros_are_cheap(f, kin, s);
}

static tc_status enrol(finder *f, const sibling *s, tc_error *err) {
    family **first = &f->families[s->source->id], *kin = *first;
    for (int searched = 1; kin && !admits(f, kin, s); searched++) kin = searched < MOST_SEARCHED ? kin->next : NULL;
    if (!kin) {
        if (!(kin = TC_NEW(&f->arena, family, 1))) return tc_out_of_memory(err);
        kin->next = *first;
        *first = kin;
    }
    kin->members[kin->count++] = *s;
    kin->filters += s->filters;
    return TIERCEL_OK;
}

/* ---- Merging */

/* Constants are laid into a larger one, which is 0 wherever there is none. */
typedef struct {
    tc_lazy base;
    int64_t row_length;
    int count;
    struct block {
        const tc_value *constant;
        int64_t row, column;
    } blocks[MOST_MEMBERS];
} block_matrix;

static void write_blocks(const tc_lazy *lazy, int64_t row, float *to) {
    const block_matrix *matrix = (const block_matrix *)lazy;
    memset(to, 0, matrix->row_length * sizeof *to);
    for (const struct block *b = matrix->blocks; b < matrix->blocks + matrix->count; b++) {
        if (row >= b->row && row < b->row + b->constant->shape.dim[0])
            tc_constant_row(b->constant, row - b->row, to + b->column);
    }
}

static tc_status join_weights(tc_graph *graph, const family *kin, int64_t channels, tc_value **out, tc_error *err) {
    const sibling *first = kin->members;
    block_matrix *matrix = TC_NEW(&graph->arena, block_matrix, 1);
    if (!matrix) return tc_out_of_memory(err);
    tc_shape shape = first->node->inputs[1]->shape;
    shape.dim[!first->filters_first] = kin->filters;
    shape.dim[first->filters_first] = channels;
    *matrix = (block_matrix){{write_blocks}, tc_shape_product(&shape, 1, shape.rank)};
    int64_t filter = 0;
    for (const sibling *m = first; m < first + kin->count; filter += m++->filters) {
        const int64_t column = (m->first_channel - first->first_channel) * tc_shape_product(&shape, 2, shape.rank);
        matrix->blocks[matrix->count++] = m->filters_first ? (struct block){m->node->inputs[1], filter, column}
                                                           : (struct block){m->node->inputs[1], 0, filter};
    }
    return tc_graph_add_lazy_constant(graph, first->node->name, shape, &matrix->base, out, err);
}

static tc_status join_biases(tc_graph *graph, const family *kin, tc_value **out, tc_error *err) {
    float *all = TC_NEW(&graph->constants, float, kin->filters), *next = all;
    if (!all) return tc_out_of_memory(err);
    bool any = false;
    for (const sibling *m = kin->members; m < kin->members + kin->count; next += m++->filters) {
        if (m->bias) memcpy(next, m->bias->constant, m->filters * sizeof *next);
        any |= m->bias != NULL;
    }
    *out = NULL;
    if (!any) return TIERCEL_OK;
    return tc_graph_add_constant(graph, kin->members->node->name, TC_F32, TC_SHAPE(kin->filters), all, out, err);
}

/* Adds a GEMM like `model`, on other operands. */
static tc_status add_like(tc_graph *graph, const tc_node *model, tc_value *input, tc_value *weights, tc_value *bias,
                          tc_value **out, tc_error *err) {
    if (!is_conv(model)) {
        const tc_gemm gemm = tc_gemm_of(model);
        const tc_node_spec spec = {TC_NODE(TC_OP_LINEAR, NULL, input, weights, bias),
                                   TC_ATTRS(TC_INT_ATTR("transposed", gemm.transposed))};
        TC_TRY(tc_rewrite_add(graph, model, spec, out, err));
        ((tc_linear_params *)(*out)->producer->params)->clamp = gemm.epilogue.clamp;
        return TIERCEL_OK;
    }
    const tc_conv_params *params = model->params;
    const tc_window *w = &params->window;
    const tc_node_spec spec = {
        TC_NODE(TC_OP_CONV, NULL, input, weights, bias),
        TC_ATTRS(TC_INTS_ATTR("strides", w->stride[0], w->stride[1]),
                 TC_INTS_ATTR("dilations", w->dilation[0], w->dilation[1]),
                 TC_INTS_ATTR("pads", w->pad_before[0], w->pad_before[1], w->pad_after[0], w->pad_after[1]))};
    TC_TRY(tc_rewrite_add(graph, model, spec, out, err));
    ((tc_conv_params *)(*out)->producer->params)->clamp = params->clamp;
    return TIERCEL_OK;
}

static tc_status merge(tc_graph *graph, const family *kin, tc_error *err) {
    const sibling *first = kin->members, *last = first + kin->count - 1;
    const int64_t end = last->first_channel + last->channels, channels = end - first->first_channel;
    const int axis = is_conv(first->node) ? 1 : first->source->shape.rank - 1;
    tc_value *input = first->source, *weights, *bias, *whole;
    if (channels < input->shape.dim[axis])
        TC_TRY(tc_rewrite_slice(graph, first->node, input, axis, first->first_channel, end, &input, err));
    TC_TRY(join_weights(graph, kin, channels, &weights, err));
    TC_TRY(join_biases(graph, kin, &bias, err));
    TC_TRY(add_like(graph, first->node, input, weights, bias, &whole, err));
    int64_t filter = 0;
    for (const sibling *m = first; m <= last; filter += m++->filters) {
        tc_value *part;
        TC_TRY(tc_rewrite_slice(graph, m->node, whole, axis, filter, filter + m->filters, &part, err));
        tc_graph_forward(graph, m->node->outputs[0], part);
    }
    return TIERCEL_OK;
}

static tc_status find_and_merge(finder *f, tc_error *err) {
    tc_graph *graph = f->graph;
    const int values = graph->values.count;
    f->traits = TC_NEW(&f->arena, uint8_t, values);
    f->families = TC_NEW(&f->arena, family *, values);
    if (!f->traits || !f->families) return tc_out_of_memory(err);
    TC_TRY(tc_mark_deferred(graph, err)); /* Work that can be deferred must not join work that cannot. */
    find_traits(f);
    for (int n = 0; n < graph->nodes.count; n++) {
        sibling s;
        if (as_sibling(f, graph->nodes.at[n], &s)) TC_TRY(enrol(f, &s, err));
    }
    for (int i = 0; i < values; i++) {
        for (const family *kin = f->families[i]; kin; kin = kin->next) {
            if (kin->count > 1) TC_TRY(merge(graph, kin, err));
        }
    }
    return tc_unmark_deferred(graph, err);
}

/* ---- The readers of the slices */

static tc_status read_in_place(tc_graph *graph, tc_node *attention, tc_error *err) {
    for (int i = TC_ATTENTION_QUERIES; i <= TC_ATTENTION_VALUES; i++) {
        tc_shape shape = attention->inputs[i]->shape;
        const tc_value *part = tc_before_reshapes(attention->inputs[i]);
        const int axis = part->shape.rank - 1;
        int64_t first;
        tc_value *whole = tc_range_source(part, axis, &first);
        if (!whole || part->shape.dim[axis] != shape.dim[2] || whole->rates != part->rates) continue;
        shape.dim[2] = whole->shape.dim[axis];
        TC_TRY(tc_rewrite_reshape(graph, part->producer, whole, shape, &attention->inputs[i], err));
        ((tc_attention_params *)attention->params)->first_channel[i] += first;
    }
    return TIERCEL_OK;
}

static tc_status rejoin_slices(tc_graph *graph, tc_node *concat, tc_error *err) {
    const int axis = ((const tc_axis_params *)concat->params)->axis;
    int64_t first = 0, start;
    tc_value *whole = tc_range_source(concat->inputs[0], axis, &first), *joined = whole;
    int64_t end = first;
    for (int i = 0; i < concat->input_count; end += concat->inputs[i++]->shape.dim[axis]) {
        if (!whole || tc_range_source(concat->inputs[i], axis, &start) != whole || start != end) return TIERCEL_OK;
    }
    if (end - first < whole->shape.dim[axis])
        TC_TRY(tc_rewrite_slice(graph, concat, whole, axis, first, end, &joined, err));
    return tc_rewrite_finish(graph, concat, joined, err);
}

static const tc_rewrite readers[] = {
    {TC_OP_ATTENTION, read_in_place}, /* attention(x[..., a:b])      -> attention(x), from channel a on */
    {TC_OP_CONCAT, rejoin_slices},    /* concat(x[a:b], x[b:c])      -> x[a:c]                          */
};

tc_status tc_pass_siblings(tc_graph *graph, const tc_target *target, tc_error *err) {
    for (int of_slices = 0; of_slices < 2; of_slices++) {
        finder f = {graph, target, of_slices};
        const tc_status status = find_and_merge(&f, err);
        tc_arena_release(&f.arena);
        TC_TRY(status);
    }
    TC_TRY(tc_apply_rewrites(graph, readers, TC_COUNT(readers), err));
    return tc_graph_sort(graph, err);
}
