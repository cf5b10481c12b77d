#include "passes/row_steps.h"

#include "base/numbers.h"
#include "graph/chain.h"
#include "graph/gemm.h"
#include "passes/rewrite.h"
#include "passes/select.h"

/* A chain reads a layer's weights again for every few rows, and has no use for tensor cores. So a larger layer is
 * better off with a launch of its own. */
enum { MOST_WEIGHTS = 1 << 17, MOST_MULTIPLICATIONS = 1 << 25, MOST_ELEMENTS = 1 << 22 };

enum { NONE = -1 };

/* ---- Which nodes are row-wise */

static int64_t count_of(const tc_value *value) { return tc_shape_count(&value->shape); }

/* This says how a result's rows and columns lie in an operand. */
typedef struct {
    int32_t pitch;
    tc_column_map columns;
} access;

/* Takes some axes of `shape` as one, if the operand moves along a single run of them. */
static bool map_axes(const tc_shape *shape, const int64_t *stride, int first, int end, tc_column_map *map) {
    *map = (tc_column_map){.repeat = 1, .period = 1};
    int64_t inside = 1;
    for (int axis = end - 1; axis >= first; inside *= shape->dim[axis--]) {
        if (shape->dim[axis] == 1 || !stride[axis]) continue;
        if (!map->step) {
            *map = (tc_column_map){0, (int32_t)inside, 1, (int32_t)stride[axis]};
        } else if (inside != (int64_t)map->repeat * map->period || stride[axis] != (int64_t)map->step * map->period) {
            return false;
        }
        map->period *= (int32_t)shape->dim[axis];
    }
    return true;
}

/* The operand is the input of a Slice, or is broadcast. */
static bool find_access(const tc_node *node, int64_t rows, const tc_value *operand, access *found) {
    const tc_shape *shape = &node->outputs[0]->shape, *own = &operand->shape;
    const tc_slice_params *slice = node->op->code == TC_OP_SLICE ? node->params : NULL;
    int split = 0;
    while (split < shape->rank && tc_shape_product(shape, 0, split) < rows) split++;
    if (tc_shape_product(shape, 0, split) != rows || count_of(operand) > MOST_ELEMENTS) return false;

    int64_t stride[TC_MAX_RANK] = {0}, start = 0;
    for (int axis = 0; axis < own->rank; axis++) {
        if (own->dim[axis] == 1) continue;
        const int64_t dense = tc_shape_product(own, axis + 1, own->rank);
        stride[axis + shape->rank - own->rank] = dense * (slice && shape->dim[axis] > 1 ? slice->step[axis] : 1);
        start += slice ? dense * slice->start[axis] : 0;
    }
    tc_column_map down;
    if (!map_axes(shape, stride, 0, split, &down) || (down.step && down.period != rows)) return false;
    if (!map_axes(shape, stride, split, shape->rank, &found->columns)) return false;
    found->pitch = down.step;
    found->columns.start = (int32_t)start;
    return true;
}

/* A jump would turn a difference in the last bit into a large one, which the audit would take for a fault. */
static bool is_continuous(const tc_node *node) {
    const tc_opcode code = node->op->code;
    return code != TC_OP_SIGN && code != TC_OP_FLOOR && code != TC_OP_CEIL && code != TC_OP_ROUND;
}

static bool is_small_linear(const tc_node *node) {
    if (node->op->code == TC_OP_LINEAR || !tc_is_plain_matmul(node)) return false;
    const tc_value *weights = node->inputs[1];
    if (!tc_is_constant(weights) || weights->shape.rank != 2 || tc_gemm_of(node).epilogue.residual) return false;
    return count_of(weights) <= MOST_WEIGHTS && tc_columns_of(&node->inputs[0]->shape) <= TC_ROW_MOST_WIDTH &&
           count_of(weights) * tc_usual_rows(node) <= MOST_MULTIPLICATIONS;
}

int64_t tc_usual_rows(const tc_node *node) { return tc_rows_of(&node->outputs[0]->shape); }

bool tc_is_row_wise(const tc_node *node, int64_t rows) {
    if (node->output_count != 1 || node->outputs[0]->dtype != TC_F32) return false;
    const int64_t count = count_of(node->outputs[0]);
    if (!count || count > MOST_ELEMENTS || count > rows * TC_ROW_MOST_WIDTH) return false;
    if (is_small_linear(node) || tc_is_row_norm(node)) return rows == tc_usual_rows(node);
    access ignored;
    if (node->op->code == TC_OP_SLICE) return find_access(node, rows, node->inputs[0], &ignored);
    tc_chain chain;
    if (!is_continuous(node) || !tc_chain_of(node, &chain)) return false;
    for (int i = 0; i < chain.input_count; i++) {
        if (!find_access(node, rows, chain.inputs[i], &ignored)) return false;
    }
    return true;
}

bool tc_reads_own_row(const tc_node *node, int64_t rows, const tc_value *input) {
    if (tc_has_gemm(node) || node->op->code == TC_OP_LAYER_NORM || rows == 1) return true;
    access found;
    return find_access(node, rows, input, &found) && found.pitch * rows == count_of(input);
}

/* ---- Their steps. Until the workspace is laid out, `from` and `other` are the numbers of earlier steps. */

typedef struct {
    const tc_row_facts *facts;
    tc_row_chain_params params;
    bool too_large;
    const tc_value *holds[TC_ROW_STEPS]; /* the node's result that each step completes, if any */
    tc_value *inputs[2 * TC_ROW_STEPS], *outputs[TC_ROW_OUTPUTS];
    int input_count, output_count;
} writer;

static int add_step(writer *w, tc_row_step step) {
    w->too_large |= w->params.count == TC_ROW_STEPS;
    if (w->too_large) return 0;
    w->params.steps[w->params.count] = step;
    return w->params.count++;
}

static int port_of(writer *w, tc_value *input) {
    if (!input || w->too_large) return TC_ROW_NO_BIAS;
    int port = 0;
    while (port < w->input_count && w->inputs[port] != input) port++;
    w->too_large = port == TC_COUNT(w->inputs);
    if (port == w->input_count && !w->too_large) w->inputs[w->input_count++] = input;
    return port;
}

/* Returns the step that gives `width` columns of the operand. */
static int fetch(writer *w, tc_value *operand, access how, int32_t width) {
    tc_value *root = w->facts->roots[operand->id];
    int held = w->params.count - 1;
    while (held >= 0 && w->holds[held] != root) held--;
    if (held < 0) {
        return add_step(w, (tc_row_step){TC_ROW_LOAD, width, how.pitch, .from = NONE, .other = NONE,
                                         .port = port_of(w, operand), .columns = how.columns});
    }
    const int32_t own = w->params.steps[held].width;
    if (own == width && how.columns.period == width && how.columns.step == (width > 1)) return held;
    return add_step(w, (tc_row_step){TC_ROW_COPY, width, own, .from = held, .other = NONE, .columns = how.columns});
}

static int fetch_mapped(writer *w, const tc_node *node, tc_value *operand, int32_t width) {
    access how = {0};
    find_access(node, w->params.rows, operand, &how);
    return fetch(w, operand, how, width);
}

static int write_layer(writer *w, const tc_node *node, int32_t width) {
    const int32_t depth = (int32_t)tc_columns_of(&node->inputs[0]->shape);
    tc_row_step step = {TC_ROW_NORM, width, depth, .other = NONE};
    step.from = fetch(w, node->inputs[0], (access){depth, {0, 1, depth, depth > 1}}, depth);
    step.port = port_of(w, node->inputs[1]);
    if (tc_has_gemm(node)) {
        const tc_gemm gemm = tc_gemm_of(node);
        step.kind = TC_ROW_LINEAR;
        step.bias = port_of(w, gemm.epilogue.bias);
        step.depth_step = (int32_t)gemm.depth_step;
        step.column_step = (int32_t)gemm.column_step;
    } else {
        step.bias = port_of(w, node->inputs[2]);
        step.epsilon = ((const tc_norm_params *)node->params)->epsilon;
    }
    return add_step(w, step);
}

static int write_elementwise(writer *w, const tc_node *node, int32_t width) {
    tc_chain chain;
    tc_chain_of(node, &chain);
    int running = fetch_mapped(w, node, chain.inputs[0], width);
    for (const tc_chain_step *s = chain.params.steps; s < chain.params.steps + chain.params.count; s++) {
        const bool constant = s->operand == TC_CHAIN_CONSTANT;
        tc_row_step step = {TC_ROW_ELEMENTWISE, width, width, .from = running, .operation = *s};
        step.other = constant ? NONE : fetch_mapped(w, node, chain.inputs[s->operand], width);
        step.operation.operand = constant ? TC_CHAIN_CONSTANT : 1;
        running = add_step(w, step);
    }
    return running;
}

static void write_node(writer *w, const tc_node *node) {
    tc_value *result = node->outputs[0];
    const int32_t width = (int32_t)(count_of(result) / w->params.rows);
    int last = node->op->code == TC_OP_SLICE         ? fetch_mapped(w, node, node->inputs[0], width)
               : node->op->flags & TC_OP_ELEMENTWISE ? write_elementwise(w, node, width)
                                                     : write_layer(w, node, width);
    /* A node that changes nothing still needs a step to hold its result. */
    if (w->holds[last])
        last = add_step(w, (tc_row_step){TC_ROW_COPY, width, width, .from = last, NONE, .columns = {0, 1, width, 1}});
    w->holds[last] = result;
    if (!w->facts->escapes[result->id]) return;
    w->too_large |= w->output_count == TC_ROW_OUTPUTS;
    add_step(w, (tc_row_step){TC_ROW_STORE, width, width, .from = last, .other = NONE, .port = w->output_count});
    if (!w->too_large) w->outputs[w->output_count++] = result;
}

/* Returns the lowest offset at which a step's result overlaps none that is still needed. */
static int32_t first_fit(const tc_row_step *steps, const int *last_use, int index) {
    const int needed_from = index + (steps[index].kind == TC_ROW_ELEMENTWISE);
    int32_t offset = 0;
    for (int i = 0; i < index; i++) {
        const tc_row_step *earlier = &steps[i];
        const bool overlaps = earlier->to < offset + steps[index].width && offset < earlier->to + earlier->width;
        /* In place means at the very same offset. */
        if (!overlaps || last_use[i] < (earlier->to == offset ? needed_from : index)) continue;
        offset = earlier->to + earlier->width;
        i = -1;
    }
    return offset;
}

static bool lay_out_workspace(tc_row_chain_params *p) {
    int last_use[TC_ROW_STEPS] = {0};
    for (int i = 0; i < p->count; i++) {
        if (p->steps[i].from != NONE) last_use[p->steps[i].from] = i;
        if (p->steps[i].other != NONE) last_use[p->steps[i].other] = i;
    }
    for (int i = 0; i < p->count; i++) {
        tc_row_step *step = &p->steps[i];
        if (step->kind != TC_ROW_STORE) step->to = first_fit(p->steps, last_use, i);
        if (step->to + step->width > TC_ROW_WORKSPACE) return false;
        step->from = step->from == NONE ? 0 : p->steps[step->from].to;
        step->other = step->other == NONE ? 0 : p->steps[step->other].to;
    }
    return true;
}

tc_status tc_make_row_chain(tc_graph *graph, tc_node *const *nodes, int count, int64_t rows, const tc_row_facts *facts,
                            tc_error *err) {
    writer w = {facts, {rows}};
    for (int n = 0; n < count && !w.too_large; n++) write_node(&w, nodes[n]);
    if (w.too_large || !lay_out_workspace(&w.params)) return TIERCEL_OK;

    const tc_node *last = nodes[count - 1];
    const tc_node_spec spec = {tc_op_get(TC_OP_ROW_CHAIN), .inputs = w.inputs, w.input_count, w.output_count};
    tc_value *results[TC_ROW_OUTPUTS];
    TC_TRY(tc_rewrite_add(graph, last, spec, results, err));
    *(tc_row_chain_params *)results[0]->producer->params = w.params;
    for (int i = 0; i < w.output_count; i++) results[i]->shape = w.outputs[i]->shape;
    const tc_op_kernel *kernel = tc_select(facts->target, results[0]->producer);
    for (int i = 0; kernel && !kernel->is_fallback && i < w.output_count; i++)
        tc_graph_forward(graph, w.outputs[i], results[i]);
    return TIERCEL_OK;
}
