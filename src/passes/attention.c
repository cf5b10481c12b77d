/* Finds attention as exporters write it: MatMul(Softmax(MatMul(Q, K') + bias), V), where a constant may scale Q, K' or
 * their product, and Where(IsNaN) may guard the weights. */
#include <math.h>
#include <string.h>

#include "graph/params.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

typedef struct {
    tc_value *queries, *turned_keys, *values, *bias;
    double scale;
    bool guarded;
} attention;

static tc_node *feeder_with(const tc_node *consumer, const tc_value *value, tc_opcode code) {
    return tc_producer(value, code) ? tc_sole_feeder(consumer, value) : NULL;
}

/* If `node` only scales a value by a constant, gives that value and takes the factor into `scale`. */
static tc_value *unscaled(const tc_node *node, double *scale) {
    if (!node || (node->op->code != TC_OP_MUL && node->op->code != TC_OP_DIV)) return NULL;
    const int side = node->op->code == TC_OP_DIV || tc_is_constant(node->inputs[1]);
    tc_value *factor = node->inputs[side], *value = node->inputs[1 - side];
    if (!tc_is_constant(factor) || tc_shape_count(&factor->shape) != 1) return NULL;
    if (!tc_shape_equal(&value->shape, &node->outputs[0]->shape)) return NULL;
    float number;
    memcpy(&number, factor->constant, sizeof number);
    *scale *= node->op->code == TC_OP_DIV ? 1.0 / number : number;
    return value;
}

static tc_value *without_scaling(const tc_node *consumer, tc_value *value, double *scale) {
    for (tc_value *inner; (inner = unscaled(tc_sole_feeder(consumer, value), scale));) value = inner;
    return value;
}

static bool match_scores(const tc_node *last, tc_value *scores, attention *found) {
    found->scale = 1;
    const tc_node *product = feeder_with(last, without_scaling(last, scores, &found->scale), TC_OP_MATMUL);
    if (!product) return false;
    found->queries = without_scaling(last, product->inputs[0], &found->scale);
    found->turned_keys = without_scaling(last, product->inputs[1], &found->scale);
    return isnormal((float)found->scale);
}

static bool match_biased_scores(const tc_node *last, tc_value *scores, attention *found) {
    const tc_node *add = feeder_with(last, scores, TC_OP_ADD);
    if (!add) return match_scores(last, scores, found);
    for (int side = 0; side < 2; side++) {
        found->bias = add->inputs[1 - side];
        if (tc_shape_equal(&add->inputs[side]->shape, &scores->shape) && match_scores(last, add->inputs[side], found))
            return true;
    }
    return false;
}

/* It is a stack of matrices, none of them empty, and is not broadcast. */
static bool stacks_like(const tc_value *value, const tc_shape *result) {
    if (value->shape.rank != result->rank || result->rank < 2 || !tc_shape_count(&value->shape)) return false;
    return !memcmp(value->shape.dim, result->dim, (result->rank - 2) * sizeof *result->dim);
}

/* The Softmax of which `weights` is Where(IsNaN(p), 0, p). The simplifying pass has made that a Replace. */
static const tc_node *guarded_softmax(const tc_node *last, const tc_value *weights) {
    const tc_node *guard = feeder_with(last, weights, TC_OP_REPLACE);
    const tc_activation_params *p = guard ? guard->params : NULL;
    return guard && isnan(p->alpha) && p->beta == 0 ? feeder_with(last, guard->inputs[0], TC_OP_SOFTMAX) : NULL;
}

static bool match(const tc_node *last, attention *found) {
    if (last->outputs[0]->dtype != TC_F32 || last->outputs[0]->shape.rank > 4) return false;
    const tc_node *guarded = guarded_softmax(last, last->inputs[0]);
    const tc_node *softmax = guarded ? guarded : feeder_with(last, last->inputs[0], TC_OP_SOFTMAX);
    const tc_shape *result = &last->outputs[0]->shape;
    if (!softmax || ((const tc_softmax_params *)softmax->params)->first_axis != result->rank - 1) return false;
    *found = (attention){.values = last->inputs[1], .guarded = guarded};
    return match_biased_scores(last, softmax->inputs[0], found) && stacks_like(found->queries, result) &&
           stacks_like(found->turned_keys, result) && stacks_like(found->values, result);
}

/* Of three axes, the first is the batch's, unless the values came with it inside their rows, as heads do. */
static bool lacks_heads(const tc_value *values) {
    const tc_node *split = tc_producer(values, TC_OP_TRANSPOSE);
    return values->shape.rank == 3 && !(split && ((const tc_transpose_params *)split->params)->order[0] == 1);
}

/* The same numbers as [batch, heads, rows, columns]. */
static tc_shape with_heads(const tc_shape *shape, bool one_head) {
    int64_t dim[] = {1, 1, 1, 1};
    memcpy(dim + 4 - shape->rank, shape->dim, shape->rank * sizeof *dim);
    return one_head ? TC_SHAPE(dim[1], 1, dim[2], dim[3]) : TC_SHAPE(dim[0], dim[1], dim[2], dim[3]);
}

static const tc_shape SWAP_HEADS = {4, {0, 2, 1, 3}}, TURN_BACK = {4, {0, 3, 1, 2}};

static tc_status join_heads(tc_graph *graph, const tc_node *last, tc_shape order, tc_value **x, tc_error *err) {
    const bool one_head = lacks_heads(last->inputs[1]);
    TC_TRY(tc_rewrite_reshape(graph, last, *x, with_heads(&(*x)->shape, one_head), x, err));
    TC_TRY(tc_rewrite_transpose(graph, last, order, x, err));
    const int64_t *dim = (*x)->shape.dim;
    return tc_rewrite_reshape(graph, last, *x, TC_SHAPE(dim[0], dim[1], dim[2] * dim[3]), x, err);
}

static tc_status find_attention(tc_graph *graph, tc_node *last, tc_error *err) {
    attention a;
    if (!match(last, &a)) return TIERCEL_OK;
    const bool one_head = lacks_heads(a.values);
    const tc_shape split = with_heads(&last->outputs[0]->shape, one_head);
    TC_TRY(join_heads(graph, last, SWAP_HEADS, &a.queries, err));
    TC_TRY(join_heads(graph, last, TURN_BACK, &a.turned_keys, err));
    TC_TRY(join_heads(graph, last, SWAP_HEADS, &a.values, err));
    if (a.bias) TC_TRY(tc_rewrite_reshape(graph, last, a.bias, with_heads(&a.bias->shape, one_head), &a.bias, err));

    const tc_node_spec spec = {TC_NODE(TC_OP_ATTENTION, NULL, a.queries, a.turned_keys, a.values, a.bias),
                               TC_ATTRS(TC_INT_ATTR("heads", split.dim[1]), TC_FLOAT_ATTR("scale", (float)a.scale),
                                        TC_INT_ATTR("guarded", a.guarded))};
    tc_value *y;
    TC_TRY(tc_rewrite_add(graph, last, spec, &y, err));
    TC_TRY(
        tc_rewrite_reshape(graph, last, y, TC_SHAPE(split.dim[0], split.dim[2], split.dim[1], split.dim[3]), &y, err));
    TC_TRY(tc_rewrite_transpose(graph, last, SWAP_HEADS, &y, err));
    return tc_rewrite_finish(graph, last, y, err);
}

/* Those that join the heads cancel those by which the exporter split them. */
static tc_status merge_transposes(tc_graph *graph, tc_node *outer, tc_error *err) {
    const tc_node *inner = tc_producer(outer->inputs[0], TC_OP_TRANSPOSE);
    if (!inner || inner->region != outer->region) return TIERCEL_OK;
    const tc_transpose_params *first = inner->params, *second = outer->params;
    tc_value *x = inner->inputs[0];
    tc_shape order = {x->shape.rank};
    bool moves = false;
    for (int axis = 0; axis < x->shape.rank; axis++) {
        order.dim[axis] = first->order[second->order[axis]];
        moves |= order.dim[axis] != axis;
    }
    if (moves) TC_TRY(tc_rewrite_transpose(graph, outer, order, &x, err));
    return tc_rewrite_finish(graph, outer, x, err);
}

/* Swin adds a constant bias, and then, under another shape, a constant mask for each window. They become one. */
static tc_status join_biases(tc_graph *graph, tc_node *softmax, tc_error *err) {
    enum { MOST_ELEMENTS = 1 << 22 };
    const tc_shape *shape = &softmax->outputs[0]->shape;
    const tc_node *masked = tc_sole_feeder_before_reshapes(softmax, softmax->inputs[0]);
    if (!masked || masked->op->code != TC_OP_ADD || !tc_is_constant(masked->inputs[1])) return TIERCEL_OK;
    const tc_node *biased = tc_sole_feeder_before_reshapes(softmax, masked->inputs[0]);
    if (!biased || biased->op->code != TC_OP_ADD || !tc_is_constant(biased->inputs[1]) ||
        !tc_producer(biased->inputs[0], TC_OP_MATMUL) || !tc_shape_equal(&biased->inputs[0]->shape, shape) ||
        !tc_shape_equal(&biased->outputs[0]->shape, shape) || tc_shape_count(shape) > MOST_ELEMENTS)
        return TIERCEL_OK;
    tc_value *sizes, *bias;
    TC_TRY(tc_rewrite_integers(graph, masked->outputs[0]->shape, &sizes, err));
    TC_TRY(tc_rewrite_add(graph, masked, (tc_node_spec){TC_NODE(TC_OP_EXPAND, NULL, masked->inputs[1], sizes)}, &bias,
                          err));
    TC_TRY(tc_rewrite_reshape(graph, masked, bias, *shape, &bias, err));
    TC_TRY(tc_rewrite_add(graph, masked, (tc_node_spec){TC_NODE(TC_OP_ADD, NULL, bias, biased->inputs[1])},
                          &biased->inputs[1], err));
    softmax->inputs[0] = biased->outputs[0];
    return TIERCEL_OK;
}

tc_status tc_pass_attention(tc_graph *graph, tc_error *err) {
    TC_TRY(tc_apply_rewrites(graph, &(tc_rewrite){TC_OP_SOFTMAX, join_biases}, 1, err));
    TC_TRY(tc_apply_rewrites(graph, &(tc_rewrite){TC_OP_MATMUL, find_attention}, 1, err));
    return tc_apply_rewrites(graph, &(tc_rewrite){TC_OP_TRANSPOSE, merge_transposes}, 1, err);
}
