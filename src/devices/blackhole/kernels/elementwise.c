/* Copies and chains of tensors that are not in planes. These are jobs. */
#include <stdlib.h>

#include "devices/blackhole/kernels/matrices.h"
#include "engine/iterator.h"
#include "graph/chain.h"

_Static_assert((int)TC_BH_RANK == TC_MAX_RANK && (int)TC_BH_CONSTANT == TC_CHAIN_CONSTANT &&
                   (int)TC_BH_MOST_STEPS == TC_CHAIN_STEPS,
               "the firmware takes any chain");

static tc_bh_iterator iterator_over(const tc_bh_build *build, const tc_view *out, const tc_view *in, int in_count) {
    const tc_iterator wide = tc_iterator_of(out, in, in_count);
    tc_bh_iterator iterator = {.rank = wide.rank, .operands = wide.operands, .element_bytes = tc_dtype_size(in->dtype)};
    for (int k = 0; k < wide.operands; k++) {
        const tc_view *view = k ? &in[k - 1] : out;
        iterator.data[k] = tc_bh_address_of(build, view->data);
        for (int axis = 0; axis < wide.rank; axis++) {
            iterator.dim[axis] = wide.dim[axis];
            iterator.step[k][axis] = (int32_t)(wide.step[k][axis] * (int64_t)tc_dtype_size(view->dtype));
        }
    }
    return iterator;
}

/* An input whose innermost step is long costs a round trip for each of its numbers, until its lines of the cache recur.
 */
static tc_status add_iteration(tc_bh_build *build, tc_bh_job job, double instructions, tc_error *err) {
    const tc_bh_iterator *it = &job.iterator;
    const uint32_t last = it->rank - 1, size = it->element_bytes;
    int64_t items = 1;
    for (uint32_t axis = 0; axis < it->rank; axis++) items *= it->dim[axis];
    const double run = it->dim[last], share = (double)tc_ceil_div(items, TC_BH_TENSIX_CORES);
    tc_bh_item_cost cost = {instructions + (30 + 25.0 * it->rank) / fmin(run, share), 0, size};
    for (uint32_t k = 1; k < it->operands; k++) {
        const double step = fmin(abs(it->step[k][last]), TC_BH_CACHE_LINE);
        cost.read_bytes += run < TC_BH_CACHE_LINES / 2.0 ? fmax(step * fmin(run / share, 1), fmin(step, size)) : step;
    }
    const bool is_one_run =
        it->step[0][last] == (int32_t)size && (!last || it->step[0][last - 1] == (int32_t)(size * it->dim[last]));
    if (!is_one_run) cost.round_trips = it->step[0][last] == (int32_t)size ? 1 / run : 1;
    return tc_bh_add_job(build, items, job, cost, err);
}

static tc_status add_copy(tc_bh_build *build, const tc_view *to, const tc_view *from, tc_error *err) {
    if (!tc_shape_count(&to->shape)) return TIERCEL_OK;
    bool is_added;
    TC_TRY(tc_bh_try_copy_of_runs(build, to, from, &is_added, err));
    if (is_added) return TIERCEL_OK;
    build->program->kernel = "scalar_copy";
    return add_iteration(build, (tc_bh_job){TC_BH_COPY, .iterator = iterator_over(build, to, from, 1)}, 65, err);
}

/* The same view with its channels as two axes: so many planes from `plane` on, of so many channels each. */
static tc_view split_channels(const tc_view *view, int64_t plane, int64_t planes, int64_t channels) {
    const int c = view->shape.rank - 3;
    tc_view split = *view;
    for (int axis = split.shape.rank++; axis > c; axis--)
        split.shape.dim[axis] = view->shape.dim[axis - 1], split.stride[axis] = view->stride[axis - 1];
    split.shape.dim[c] = planes;
    split.shape.dim[c + 1] = channels;
    split.stride[c] = view->stride[c] * (view->in_planes ? 1 : TC_PLANE);
    split.stride[c + 1] = view->in_planes ? 1 : view->stride[c];
    split.data = (float *)view->data + plane * split.stride[c];
    return split;
}

static tc_status add_copy_with_planes(tc_bh_build *build, const tc_view *to, const tc_view *from, tc_error *err) {
    const int64_t channels = to->shape.dim[to->shape.rank - 3], whole = channels / TC_PLANE;
    const tc_view views[] = {split_channels(to, 0, whole, TC_PLANE), split_channels(from, 0, whole, TC_PLANE),
                             split_channels(to, whole, 1, channels % TC_PLANE),
                             split_channels(from, whole, 1, channels % TC_PLANE)};
    TC_TRY(add_copy(build, &views[0], &views[1], err));
    return add_copy(build, &views[2], &views[3], err);
}

static tc_status compile_copy(tc_bh_build *build, tc_error *err) {
    if (tc_bh_is_in_panels(build->node->inputs[0])) return tc_bh_compile_matrix_copy(build, err);
    if (!(build->node->op->flags & TC_OP_RESHAPES) && tc_bh_move_suits_planes(build->node))
        return tc_bh_compile_planes_move(build, err);
    for (int i = 0; i < tc_moved_inputs(build->node); i++) {
        tc_view from, to;
        TC_TRY(tc_capture_move(build->capture, build->node, i, &from, &to, err));
        if (from.dtype)
            TC_TRY((from.in_planes || to.in_planes ? add_copy_with_planes : add_copy)(build, &to, &from, err));
    }
    return TIERCEL_OK;
}

static tc_storage copy_storage(const tc_node *node, int operand) {
    if (node->op->flags & TC_OP_RESHAPES) {
        const tc_value *in = node->inputs[0], *out = node->outputs[0];
        const bool keeps_panels = operand <= 0 && tc_bh_is_in_panels(in) && tc_bh_is_in_panels(out) &&
                                  tc_columns_of(&in->shape) == tc_columns_of(&out->shape);
        return keeps_panels ? tc_bh_in_panels : tc_takes_nchw(node, operand);
    }
    if (node->op->code == TC_OP_CONVERT && tc_bh_is_in_panels(node->inputs[0]))
        return tc_bh_takes_matrix(node, operand);
    const bool suits = tc_bh_move_suits_planes(node);
    if (suits && node->op->code == TC_OP_CONCAT) return tc_bh_in_planes;
    if (node->op->code != TC_OP_CONVERT) return (suits ? tc_bh_takes_planes : tc_takes_any)(node, operand);
    if (tc_bh_is_in_planes(operand == TC_RESULTS ? node->outputs[0] : node->inputs[0]))
        return suits ? tc_bh_in_planes : tc_bh_in_float_planes;
    return (tc_storage){TC_F32, suits ? TC_LAYOUT_NHWC : TC_LAYOUT_ANY};
}

static tc_status add_chain(tc_bh_build *build, const tc_view *out, const tc_view *in, int in_count,
                           const tc_bh_step *steps, int step_count, tc_error *err) {
    tc_bh_job chain = {TC_BH_CHAIN, .iterator = iterator_over(build, out, in, in_count)};
    chain.iterator.step_count = step_count;
    TC_TRY(tc_bh_table(build, steps, step_count * sizeof *steps, &chain.iterator.steps, err));
    double instructions = 70;
    for (int i = 0; i < step_count; i++)
        instructions += steps[i].function == TC_BH_DIV || steps[i].function >= TC_BH_RECIPROCAL ? 200 : 45;
    return add_iteration(build, chain, instructions, err);
}

/* False if the firmware lacks one of the functions. */
static bool translate(const tc_chain_params *chain, tc_bh_step *steps) {
    static const tc_opcode codes[] = {
        [TC_BH_ADD] = TC_OP_ADD,     [TC_BH_SUB] = TC_OP_SUB,     [TC_BH_MUL] = TC_OP_MUL,
        [TC_BH_DIV] = TC_OP_DIV,     [TC_BH_MIN] = TC_OP_MIN,     [TC_BH_MAX] = TC_OP_MAX,
        [TC_BH_ABS] = TC_OP_ABS,     [TC_BH_NEG] = TC_OP_NEG,     [TC_BH_RECIPROCAL] = TC_OP_RECIPROCAL,
        [TC_BH_SQRT] = TC_OP_SQRT,   [TC_BH_FLOOR] = TC_OP_FLOOR, [TC_BH_EXP] = TC_OP_EXP,
        [TC_BH_LOG] = TC_OP_LOG,     [TC_BH_TANH] = TC_OP_TANH,   [TC_BH_SIGMOID] = TC_OP_SIGMOID,
        [TC_BH_ERF] = TC_OP_ERF,     [TC_BH_GELU] = TC_OP_GELU,   [TC_BH_REPLACE] = TC_OP_REPLACE,
        [TC_BH_PRELU] = TC_OP_PRELU, [TC_BH_SIN] = TC_OP_SIN,     [TC_BH_COS] = TC_OP_COS,
    };
    for (int i = 0; i < chain->count; i++) {
        const tc_chain_step *step = &chain->steps[i];
        steps[i] = (tc_bh_step){0, step->operand, step->swapped, step->constant};
        while (steps[i].function < TC_COUNT(codes) && codes[steps[i].function] != step->code) steps[i].function++;
        if (step->code == TC_OP_LEAKY_RELU)
            steps[i] = (tc_bh_step){TC_BH_PRELU, TC_BH_CONSTANT, false, step->activation.alpha};
        if (step->code == TC_OP_REPLACE)
            steps[i] =
                (tc_bh_step){TC_BH_REPLACE, TC_BH_CONSTANT, false, step->activation.beta, step->activation.alpha};
        if (steps[i].function == TC_COUNT(codes) || (step->code == TC_OP_GELU && step->activation.use_tanh))
            return false;
    }
    return true;
}

tc_status tc_bh_add_chain_job(tc_bh_build *build, const tc_view *view, const tc_chain_params *chain, tc_error *err) {
    tc_bh_step steps[TC_BH_MOST_STEPS];
    translate(chain, steps);
    return add_chain(build, view, view, 1, steps, chain->count, err);
}

/* A few numbers for all pixels are read where they lie. */
static tc_storage chain_storage(const tc_node *node, int operand) {
    if (!tc_bh_chain_suits_planes(node))
        return (tc_bh_chain_suits_rows(node) ? tc_bh_rows_chain_storage : tc_takes_any)(node, operand);
    const tc_value *value = operand == TC_RESULTS ? NULL : node->inputs[operand];
    return value && !tc_bh_is_in_planes(value) && tc_bh_has_one_pixel(&value->shape) ? tc_takes_nchw(node, operand)
                                                                                     : tc_bh_in_planes;
}

static bool is_chain(const tc_node *node) {
    tc_chain chain;
    tc_bh_step steps[TC_BH_MOST_STEPS];
    return tc_chain_of(node, &chain) && translate(&chain.params, steps);
}

static tc_status compile_chain(tc_bh_build *build, tc_error *err) {
    if (tc_bh_chain_suits_planes(build->node) || tc_bh_chain_suits_rows(build->node))
        return tc_bh_compile_vector_chain(build, err);
    build->program->kernel = "scalar_chain";
    tc_chain chain;
    tc_bh_step steps[TC_BH_MOST_STEPS];
    tc_chain_of(build->node, &chain);
    translate(&chain.params, steps);
    for (int i = 0; i < chain.input_count; i++)
        TC_TRY(tc_capture_view(build->capture, chain.inputs[i], &build->in[i], err));
    TC_TRY(tc_capture_view(build->capture, build->node->outputs[0], &build->out, err));
    return add_chain(build, &build->out, build->in, chain.input_count, steps, chain.params.count, err);
}

static bool is_copy(const tc_node *node) {
    return tc_node_only_moves(node) || (node->op->flags & TC_OP_RESHAPES && node->output_count == 1);
}

const tc_bh_op_kernel tc_bh_copy_kernel = {{"copy", copy_storage, is_copy}, compile_copy};
const tc_bh_op_kernel tc_bh_chain_kernel = {{"elementwise", chain_storage, is_chain}, compile_chain};
