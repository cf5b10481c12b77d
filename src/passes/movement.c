/* Rewrites of the operators that only move elements. They leave slices and concats, which the plan can often place
 * so that nothing moves at all. */
#include <string.h>

#include "base/numbers.h"
#include "graph/ops/element.h"
#include "passes/rewrite.h"

enum { MOST_RUNS = 8, MOST_PARTS = 64 };
enum { CHEAPER_THAN_A_LAUNCH = 4 << 10 }; /* bytes that are copied */

static int axis_of(const tc_node *node) { return ((const tc_axis_params *)node->params)->axis; }

/* Whatever looks for a part's place counts from the first. The plan puts a Concat inside another, so this is free. */
static tc_status nest_wide_concat(tc_graph *graph, tc_node *concat, tc_error *err) {
    while (concat->input_count > MOST_PARTS) {
        int groups = 0;
        for (int first = 0; first < concat->input_count; first += MOST_PARTS) {
            tc_value *group;
            const int count = (int)tc_min(MOST_PARTS, concat->input_count - first);
            TC_TRY(tc_rewrite_concat(graph, concat, concat->inputs + first, count, axis_of(concat), &group, err));
            concat->inputs[groups++] = group;
        }
        concat->input_count = groups;
    }
    return TIERCEL_OK;
}

static tc_status take_whole_parts(tc_graph *graph, tc_node *slice, tc_error *err) {
    const tc_node *concat = tc_producer(slice->inputs[0], TC_OP_CONCAT);
    if (!concat) return TIERCEL_OK;
    const tc_slice_params *p = slice->params;
    const tc_shape *shape = &slice->outputs[0]->shape;
    const int axis = axis_of(concat);
    for (int other = 0; other < shape->rank; other++) {
        if (p->step[other] != 1 || (other != axis && shape->dim[other] != slice->inputs[0]->shape.dim[other]))
            return TIERCEL_OK;
    }
    int first = 0, count = 0;
    int64_t skipped = 0, taken = 0;
    while (skipped < p->start[axis] && first < concat->input_count) skipped += concat->inputs[first++]->shape.dim[axis];
    while (taken < shape->dim[axis] && first + count < concat->input_count)
        taken += concat->inputs[first + count++]->shape.dim[axis];
    if (!count || skipped != p->start[axis] || taken != shape->dim[axis]) return TIERCEL_OK;
    tc_value *joined;
    TC_TRY(tc_rewrite_concat(graph, slice, concat->inputs + first, count, axis, &joined, err));
    return tc_rewrite_finish(graph, slice, joined, err);
}

static tc_status gather_by_slices(tc_graph *graph, tc_node *gather, tc_error *err) {
    tc_value *data = gather->inputs[0], *indices = gather->inputs[1];
    if (!tc_is_constant(indices) || indices->dtype != TC_I64 || data->kind == TC_VALUE_STATE) return TIERCEL_OK;
    tc_tensor list;
    TC_TRY(tc_graph_read(graph, indices, &list, err));
    const int axis = axis_of(gather);
    const int64_t *wanted = list.data, size = data->shape.dim[axis];
    int64_t starts[MOST_RUNS], ends[MOST_RUNS];
    int runs = 0;
    for (int64_t i = 0; i < tc_shape_count(&list.shape); i++) {
        const int64_t index = wanted[i] < 0 ? wanted[i] + size : wanted[i];
        const bool continues = runs && ends[runs - 1] == index;
        if (index < 0 || index >= size || (!continues && runs == MOST_RUNS)) return TIERCEL_OK;
        if (!continues) starts[runs++] = index;
        ends[runs - 1] = index + 1;
    }
    if (!runs) return TIERCEL_OK;
    tc_value *parts[MOST_RUNS], *joined;
    for (int i = 0; i < runs; i++)
        TC_TRY(tc_rewrite_slice(graph, gather, data, axis, starts[i], ends[i], &parts[i], err));
    TC_TRY(tc_rewrite_concat(graph, gather, parts, runs, axis, &joined, err));
    return tc_rewrite_finish(graph, gather, joined, err);
}

static bool has_unit_steps(const tc_node *slice) {
    for (int axis = 0; axis < slice->outputs[0]->shape.rank; axis++) {
        if (((const tc_slice_params *)slice->params)->step[axis] != 1) return false;
    }
    return true;
}

static tc_status merge_slices(tc_graph *graph, tc_node *outer, tc_error *err) {
    const tc_node *inner = tc_producer(outer->inputs[0], TC_OP_SLICE);
    if (!inner || !has_unit_steps(inner) || !has_unit_steps(outer)) return TIERCEL_OK;
    const tc_slice_params *first = inner->params, *second = outer->params;
    tc_shape starts = outer->outputs[0]->shape, ends = starts;
    for (int axis = 0; axis < starts.rank; axis++)
        ends.dim[axis] += starts.dim[axis] = first->start[axis] + second->start[axis];
    tc_value *from, *to, *part;
    TC_TRY(tc_rewrite_integers(graph, starts, &from, err));
    TC_TRY(tc_rewrite_integers(graph, ends, &to, err));
    TC_TRY(tc_rewrite_add(graph, outer, (tc_node_spec){TC_NODE(TC_OP_SLICE, NULL, inner->inputs[0], from, to)}, &part,
                          err));
    return tc_rewrite_finish(graph, outer, part, err);
}

/* An inner Concat that others read too stays for them, so its parts are copied twice. */
static tc_status flatten_concat(tc_graph *graph, tc_node *concat, tc_error *err) {
    if (concat->input_count > MOST_RUNS) return TIERCEL_OK;
    tc_value *parts[MOST_RUNS], *joined;
    int count = 0;
    for (int i = 0; i < concat->input_count; i++) {
        tc_value *part = concat->inputs[i];
        const tc_node *inner = tc_producer(part, TC_OP_CONCAT);
        const bool opens = inner && axis_of(inner) == axis_of(concat) && inner->region == concat->region &&
                           (part->uses == 1 || tc_value_bytes(part) <= CHEAPER_THAN_A_LAUNCH) &&
                           count + inner->input_count + concat->input_count - i - 1 <= MOST_RUNS;
        for (int k = 0; k < (opens ? inner->input_count : 1); k++) parts[count++] = opens ? inner->inputs[k] : part;
    }
    if (count <= concat->input_count) return TIERCEL_OK;
    TC_TRY(tc_rewrite_concat(graph, concat, parts, count, axis_of(concat), &joined, err));
    return tc_rewrite_finish(graph, concat, joined, err);
}

/* Where the tuples name one run of the data's elements in their order, it gives the first of those; or else -1. */
static int64_t start_of_run(const tc_tensor *tuples, const tc_shape *data) {
    const int length = (int)tuples->shape.dim[tuples->shape.rank - 1];
    int64_t first = -1;
    for (int64_t at = 0, count = tc_shape_count(&tuples->shape); at < count; at += length) {
        int64_t place = 0;
        for (int axis = 0; axis < length; axis++) {
            const int64_t index = (int64_t)tc_integer_at(tuples, at + axis), size = data->dim[axis];
            if (index < -size || index >= size) return -1;
            place = place * size + (index < 0 ? index + size : index);
        }
        if (!at) first = place;
        if (place != first + at / length) return -1;
    }
    return first < 0 ? -1 : first * tc_shape_product(data, length, data->rank);
}

/* PyTorch exports an assignment to a slice as a ScatterND. */
static tc_status scatter_by_slices(tc_graph *graph, tc_node *scatter, tc_error *err) {
    tc_value *data = scatter->inputs[0], *updates = scatter->inputs[2];
    if (!tc_is_constant(scatter->inputs[1]) || data->kind == TC_VALUE_STATE || !tc_shape_count(&updates->shape) ||
        ((const tc_index_params *)scatter->params)->reduction != TC_OP_IDENTITY)
        return TIERCEL_OK;
    tc_tensor tuples;
    TC_TRY(tc_graph_read(graph, scatter->inputs[1], &tuples, err));
    tc_shape shape = data->shape;
    int axis = 0, count = 0;
    while (axis < shape.rank - 1 && shape.dim[axis] == 1) axis++;
    const int64_t start = start_of_run(&tuples, &shape), row = tc_shape_product(&shape, axis + 1, shape.rank);
    if (start < 0 || start % row || tc_shape_count(&updates->shape) % row) return TIERCEL_OK;
    const int64_t first = start / row, size = shape.dim[axis];
    shape.dim[axis] = tc_shape_count(&updates->shape) / row;
    tc_value *parts[3], *joined;
    if (first) TC_TRY(tc_rewrite_slice(graph, scatter, data, axis, 0, first, &parts[count++], err));
    TC_TRY(tc_rewrite_reshape(graph, scatter, updates, shape, &parts[count++], err));
    if (first + shape.dim[axis] < size)
        TC_TRY(tc_rewrite_slice(graph, scatter, data, axis, first + shape.dim[axis], size, &parts[count++], err));
    TC_TRY(tc_rewrite_concat(graph, scatter, parts, count, axis, &joined, err));
    return tc_rewrite_finish(graph, scatter, joined, err);
}

static tc_status split_by_slices(tc_graph *graph, tc_node *split, tc_error *err) {
    const int axis = axis_of(split);
    for (int64_t i = 0, first = 0; i < split->output_count && split->output_count <= MOST_PARTS; i++) {
        tc_value *old = split->outputs[i], *part;
        TC_TRY(tc_rewrite_slice(graph, split, split->inputs[0], axis, first, first + old->shape.dim[axis], &part, err));
        tc_graph_forward(graph, old, part);
        first += old->shape.dim[axis];
    }
    return TIERCEL_OK;
}

/* As it is written, a shuffle of channels would need its map in NCHW. The outer transposes here move nothing. */
static tc_status shuffle_within_pixels(tc_graph *graph, tc_node *last, tc_error *err) {
    const tc_node *swap = tc_producer(last->inputs[0], TC_OP_TRANSPOSE);
    if (!swap || swap->outputs[0]->shape.rank != 5 || swap->outputs[0]->uses != 1) return TIERCEL_OK;
    tc_value *x = tc_before_reshapes(swap->inputs[0]);
    const int64_t *split = swap->inputs[0]->shape.dim, *size = x->shape.dim;
    if (memcmp(((const tc_transpose_params *)swap->params)->order, (int[]){0, 2, 1, 3, 4}, sizeof(int[5])) != 0 ||
        !tc_is_feature_map(x) || !tc_shape_equal(&x->shape, &last->outputs[0]->shape) || split[0] != size[0] ||
        split[1] * split[2] != size[1])
        return TIERCEL_OK;
    TC_TRY(tc_rewrite_transpose(graph, last, TC_SHAPE(0, 2, 3, 1), &x, err));
    const tc_shape pixels = x->shape;
    TC_TRY(tc_rewrite_reshape(graph, last, x, TC_SHAPE(size[0] * size[2] * size[3], split[1], split[2]), &x, err));
    TC_TRY(tc_rewrite_transpose(graph, last, TC_SHAPE(0, 2, 1), &x, err));
    TC_TRY(tc_rewrite_reshape(graph, last, x, pixels, &x, err));
    TC_TRY(tc_rewrite_transpose(graph, last, TC_SHAPE(0, 3, 1, 2), &x, err));
    return tc_rewrite_finish(graph, last, x, err);
}

static tc_status drop_lone_concat(tc_graph *graph, tc_node *concat, tc_error *err) {
    return concat->input_count == 1 ? tc_rewrite_finish(graph, concat, concat->inputs[0], err) : TIERCEL_OK;
}

/* DenseNet joins all that it has again for each layer. A part can be computed in place in one Concat only, but so can
 * a Concat inside the next. `latest` has, by the id of its first part, the last one seen, as it was written. */
static tc_status nest_growing_concats(tc_graph *graph, tc_error *err) {
    tc_node *latest = tc_alloc(graph->values.count, sizeof *latest);
    if (!latest) return tc_out_of_memory(err);
    tc_status status = TIERCEL_OK;
    for (int n = 0; n < graph->nodes.count && !status; n++) {
        tc_node *concat = graph->nodes.at[n];
        if (concat->op->code != TC_OP_CONCAT) continue;
        const tc_node before = latest[concat->inputs[0]->id];
        latest[concat->inputs[0]->id] = *concat;
        const int shared = before.input_count;
        if (!shared || shared >= concat->input_count || axis_of(&before) != axis_of(concat) ||
            before.region != concat->region || memcmp(before.inputs, concat->inputs, shared * sizeof(tc_value *)) != 0)
            continue;
        concat->input_count -= shared - 1;
        concat->inputs =
            tc_arena_copy(&graph->arena, concat->inputs + shared - 1, concat->input_count * sizeof(tc_value *));
        if (concat->inputs) concat->inputs[0] = before.outputs[0];
        status = concat->inputs ? TIERCEL_OK : tc_out_of_memory(err);
        graph->has_forwarded = true;
    }
    tc_free(latest);
    return status || !graph->has_forwarded ? status : tc_graph_sort(graph, err);
}

static const tc_rewrite to_slices[] = {
    {TC_OP_CONCAT, nest_wide_concat},       /* [a; b; ... y; z]               -> [[a; b; ...]; [... y; z]] */
    {TC_OP_CONCAT, drop_lone_concat},       /* [x]                            -> x                         */
    {TC_OP_SPLIT, split_by_slices},         /* split(x)                       -> x[:a], x[a:]              */
    {TC_OP_RESHAPE, shuffle_within_pixels}, /* a shuffle of channels         -> the same, in NHWC         */
    {TC_OP_GATHER, gather_by_slices},       /* gather(x, a few constant runs) -> slices, joined            */
    {TC_OP_SCATTER_ND, scatter_by_slices},  /* x with x[a:b] = y              -> [x[:a]; y; x[b:]]         */
};

static const tc_rewrite of_slices[] = {
    {TC_OP_SLICE, take_whole_parts}, /* the x and y of [x; y; z] -> [x; y]    */
    {TC_OP_SLICE, merge_slices},     /* x[a:b][:, c:d]           -> x[a:b, c:d] */
    {TC_OP_CONCAT, flatten_concat},  /* [[x; y]; z]              -> [x; y; z] */
};

tc_status tc_simplify_movement(tc_graph *graph, tc_error *err) {
    TC_TRY(tc_apply_rewrites(graph, to_slices, TC_COUNT(to_slices), err));
    TC_TRY(tc_apply_rewrites(graph, of_slices, TC_COUNT(of_slices), err));
    return nest_growing_concats(graph, err);
}
