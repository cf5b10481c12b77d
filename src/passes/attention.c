/* Finds attention as exporters write it: MatMul(Softmax(MatMul(Q, K') + bias), V), where a constant may scale Q, K' or
 * their product. */
#include <math.h>
#include <string.h>

#include "graph/params.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

typedef struct {
    tc_value *queries, *turned_keys, *values, *bias;
    double scale;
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

static bool match(const tc_node *last, attention *found) {
    if (last->op->code != TC_OP_MATMUL || last->outputs[0]->dtype != TC_F32) return false;
    const tc_node *softmax = feeder_with(last, last->inputs[0], TC_OP_SOFTMAX);
    const tc_shape *result = &last->outputs[0]->shape;
    if (!softmax || ((const tc_softmax_params *)softmax->params)->first_axis != result->rank - 1) return false;
    *found = (attention){.values = last->inputs[1]};
    return match_biased_scores(last, softmax->inputs[0], found) && stacks_like(found->queries, result) &&
           stacks_like(found->turned_keys, result) && stacks_like(found->values, result);
}

/* Where a Transpose turned the keys, the two become one, which often moves nothing. */
static tc_status turn_back(tc_graph *graph, tc_value *turned, int region, tc_value **keys, tc_error *err) {
    const tc_node *turn = tc_producer(turned, TC_OP_TRANSPOSE);
    const int rank = turned->shape.rank;
    int64_t order[TC_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        const int from = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
        order[axis] = turn ? ((const tc_transpose_params *)turn->params)->order[from] : from;
    }
    const tc_node_spec spec = {TC_NODE(TC_OP_TRANSPOSE, turned->name, turn ? turn->inputs[0] : turned),
                               TC_ATTRS({"perm", TC_ATTR_INTS, rank, .ints = order})};
    return tc_add_in_region(graph, &spec, turned->producer ? turned->producer->region : region, keys, err);
}

static tc_status fuse(tc_graph *graph, const tc_node *last, const attention *found, tc_error *err) {
    tc_value *keys, *result;
    TC_TRY(turn_back(graph, found->turned_keys, last->region, &keys, err));
    const tc_node_spec spec = {TC_NODE(TC_OP_ATTENTION, last->name, found->queries, keys, found->values, found->bias),
                               TC_ATTRS(TC_FLOAT_ATTR("scale", (float)found->scale))};
    TC_TRY(tc_add_in_region(graph, &spec, last->region, &result, err));
    tc_graph_replace(graph, last->outputs[0], result);
    return TIERCEL_OK;
}

tc_status tc_pass_attention(tc_graph *graph, tc_error *err) {
    for (int n = 0, count = graph->nodes.count; n < count; n++) {
        attention found;
        if (match(graph->nodes.at[n], &found)) TC_TRY(fuse(graph, graph->nodes.at[n], &found, err));
    }
    return tc_graph_sort(graph, err);
}
