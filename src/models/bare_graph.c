#include "models/bare_graph.h"

#include <string.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "formats/onnx.h"

static const tiercel_setting rows[] = {
    [TC_SET_OUTPUTS] = {"outputs", TIERCEL_SETTING_TEXT, TC_AT_LOAD, NULL, NULL,
                        "the outputs to compute, between commas; else all"},
};
const tc_setting_table tc_bare_graph_settings = {NULL, rows, TC_COUNT(rows)};

/* ---- The caller's tensors */

typedef struct {
    const tiercel_tensor *at;
    size_t count;
} tensor_list;

static tc_status make_roster(tc_input_roster *roster, int count, tc_arena *arena, tc_error *err) {
    *roster = (tc_input_roster){TC_NEW(arena, const char *, count), TC_NEW(arena, const tiercel_tensor *, count)};
    return roster->names && roster->given ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status enrol(tc_input_roster *roster, const char *name, tc_arena *arena, tc_error *err) {
    roster->names[roster->count] = name;
    return tc_name_map_put(&roster->indices, name, roster->count++, arena, err);
}

static tc_status check_tensor(const tiercel_tensor *tensor, tc_error *err) {
    if (!tc_dtype_size(tensor->dtype)) return tc_fail(err, TIERCEL_BAD_INPUT, "%d is no element type", tensor->dtype);
    if (tensor->rank < 0 || tensor->rank > TC_MAX_RANK || (tensor->rank && !tensor->shape)) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "it needs a shape of 0 to %d axes", TC_MAX_RANK);
    }
    const tc_shape shape = tc_tensor_view(tensor).shape;
    if (!tc_shape_is_valid(&shape))
        return tc_fail(err, TIERCEL_BAD_INPUT, "%s is no shape", tc_shape_text(&shape).text);
    return tensor->data || !tc_shape_count(&shape) ? TIERCEL_OK : tc_fail(err, TIERCEL_BAD_INPUT, "its data is NULL");
}

/* Checks the tensors, and fills `roster->given`. */
static tc_status match_tensors(tensor_list list, tc_input_roster *roster, tc_error *err) {
    memset(roster->given, 0, roster->count * sizeof *roster->given);
    for (size_t i = 0; i < list.count; i++) {
        const char *name = list.at ? list.at[i].name : NULL;
        if (!name) return tc_fail(err, TIERCEL_BAD_INPUT, "input %zu has no name", i);
        const int index = tc_name_map_find(&roster->indices, name);
        if (index < 0) return tc_unknown_name(err, "input", name, roster->names, roster->count);
        if (roster->given[index]) return tc_fail(err, TIERCEL_BAD_INPUT, "input '%s' is given twice", name);
        TC_TRY_IN(check_tensor(&list.at[i], err), err, "input '%s'", name);
        roster->given[index] = &list.at[i];
    }
    return TIERCEL_OK;
}

/* An axis of -1 takes any size. */
static tc_status check_fits(const tiercel_tensor *tensor, tc_dtype dtype, const tc_shape *wanted, tc_error *err) {
    const tc_shape shape = tc_tensor_view(tensor).shape;
    bool fits = (tc_dtype)tensor->dtype == dtype && shape.rank == wanted->rank;
    for (int axis = 0; fits && axis < shape.rank; axis++) {
        fits = wanted->dim[axis] < 0 || wanted->dim[axis] == shape.dim[axis];
    }
    if (fits) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "input '%s' is %s %s, but the graph takes %s %s", tensor->name,
                   tc_dtype_name(tensor->dtype), tc_shape_text(&shape).text, tc_dtype_name(dtype),
                   tc_shape_text(wanted).text);
}

/* ---- Opening */

static tc_status bind_input(tc_onnx_input *input, const tiercel_tensor *example, tc_error *err) {
    if (example) {
        const tc_shape shape = tc_tensor_view(example).shape;
        TC_TRY(check_fits(example, input->dtype, input->has_shape ? &input->shape : &shape, err));
        input->shape = shape;
        input->has_shape = input->supplied = true;
        input->data = example->data ? example->data : "";
    }
    if (input->has_default || (input->has_shape && tc_shape_is_valid(&input->shape))) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "input '%s' is missing, and the file leaves its shape open", input->name);
}

typedef struct {
    tensor_list examples;
    tiercel_graph *graph;
} binding;

static tc_status bind_inputs(void *context, tc_onnx_input *inputs, int count, tc_error *err) {
    const binding *b = context;
    tc_arena *arena = &b->graph->runtime.arena;
    tc_input_roster roster;
    TC_TRY(make_roster(&roster, count, arena, err));
    for (int i = 0; i < count; i++) TC_TRY(enrol(&roster, inputs[i].name, arena, err));
    TC_TRY(match_tensors(b->examples, &roster, err));
    bool *overrides = b->graph->overrides = TC_NEW(arena, bool, count);
    if (!overrides) return tc_out_of_memory(err);
    for (int i = 0; i < count; i++) {
        TC_TRY(bind_input(&inputs[i], roster.given[i], err));
        if (!inputs[i].has_default || inputs[i].supplied) *overrides++ = inputs[i].has_default;
    }
    return TIERCEL_OK;
}

/* This is done now, because compiling drops the graph's constants. */
static tc_status remember_inputs(tiercel_graph *bare, tc_error *err) {
    const tc_graph *graph = bare->runtime.graph;
    tc_arena *arena = &bare->runtime.arena;
    TC_TRY(make_roster(&bare->inputs, graph->inputs.count, arena, err));
    bare->frozen = TC_NEW(arena, const void *, graph->inputs.count);
    if (!bare->frozen) return tc_out_of_memory(err);
    for (int i = 0; i < graph->inputs.count; i++) {
        const tc_port *port = &graph->inputs.at[i];
        TC_TRY(enrol(&bare->inputs, port->name, arena, err));
        if (!tc_is_constant(port->value)) continue;
        bare->frozen[i] = tc_arena_copy(arena, port->value->constant, tc_value_bytes(port->value));
        if (!bare->frozen[i]) return tc_out_of_memory(err);
    }
    return TIERCEL_OK;
}

static tc_status load(tiercel_graph *bare, const char *path, tensor_list examples, const tiercel_options *options,
                      tc_error *err) {
    tc_runtime *runtime = &bare->runtime;
    TC_TRY(tc_runtime_begin(runtime, &tc_bare_graph_settings, options, err));
    const tc_onnx_options import = {bind_inputs, &(binding){examples, bare}, &runtime->log, &bare->stamp};
    TC_TRY(tc_onnx_import(path, &import, &runtime->graph, err));
    TC_TRY(remember_inputs(bare, err));
    TC_TRY(tc_graph_cut_regions(runtime->graph, err)); /* now, so that a policy holds for any choice of outputs */
    if (runtime->settings.at[TC_SET_OUTPUTS].text) {
        const char **names;
        int count;
        TC_TRY(tc_runtime_list_outputs(runtime, &names, &count, err));
        TC_TRY(tc_graph_select_outputs(runtime->graph, names, count, err));
    }
    return tc_runtime_compile(runtime, &(tc_engine_options){0}, err);
}

tc_status tc_bare_graph_open(const char *path, const tiercel_tensor *examples, size_t count,
                             const tiercel_options *options, tiercel_graph **out, tc_error *err) {
    *out = tc_alloc(1, sizeof **out);
    if (!*out) return tc_out_of_memory(err);
    const tc_status status = load(*out, path, (tensor_list){examples, count}, options, err);
    if (status == TIERCEL_OK) return TIERCEL_OK;
    tc_bare_graph_close(*out);
    *out = NULL;
    return status;
}

void tc_bare_graph_close(tiercel_graph *graph) {
    if (!graph) return;
    tc_runtime_end(&graph->runtime);
    tc_free(graph);
}

/* ---- Running */

bool tc_bare_graph_suits(tiercel_graph *graph, const tiercel_tensor *inputs, size_t count) {
    tc_error ignored;
    if (match_tensors((tensor_list){inputs, count}, &graph->inputs, &ignored)) return false;
    for (int i = 0; i < graph->inputs.count; i++) {
        const tc_value *input = tc_engine_graph(graph->runtime.engine)->inputs.at[i].value;
        const tiercel_tensor *given = graph->inputs.given[i];
        const size_t compared = graph->frozen[i] ? tc_value_bytes(input) : 0;
        if (given ? check_fits(given, input->dtype, &input->shape, &ignored) ||
                        (compared && memcmp(given->data, graph->frozen[i], compared) != 0)
                  : graph->frozen[i] || graph->overrides[i])
            return false;
    }
    return true;
}

static tc_status write_input(tiercel_graph *bare, int index, const tiercel_tensor *given, tc_error *err) {
    const tc_port *port = &tc_engine_graph(bare->runtime.engine)->inputs.at[index];
    const size_t bytes = tc_value_bytes(port->value);
    if (given) TC_TRY(check_fits(given, port->value->dtype, &port->value->shape, err));
    if (!bytes) return TIERCEL_OK;
    if (bare->frozen[index]) {
        if (!given || !memcmp(given->data, bare->frozen[index], bytes)) return TIERCEL_OK;
        return tc_fail(err, TIERCEL_BAD_INPUT,
                       "input '%s' decides a shape, so it was frozen at load; to change it, open the graph again",
                       port->name);
    }
    void *staging = tc_engine_write(bare->runtime.engine, index).data;
    if (!staging) return TIERCEL_OK;
    if (!given) return tc_fail(err, TIERCEL_BAD_INPUT, "input '%s' is missing", port->name);
    memcpy(staging, given->data, bytes);
    return TIERCEL_OK;
}

/* The engine has an output of varying size at its capacity. */
static tc_status add_output(const tc_engine *engine, int index, tiercel_result *result, tc_error *err) {
    const tc_port *port = &tc_engine_graph(engine)->outputs.at[index];
    const tc_tensor whole = tc_engine_read(engine, index);
    if (!port->length) return port->is_length ? TIERCEL_OK : tc_result_add_tensor(result, port->name, &whole, err);
    const int64_t length = *(const int64_t *)tc_engine_read(engine, tc_engine_find_output(engine, port->length)).data;
    tc_tensor used = whole;
    used.shape.dim[port->open_axis] = tc_clamp(length, 0, whole.shape.dim[port->open_axis]);
    if (!(used.data = tc_alloc(1, tc_tensor_bytes(&used)))) return tc_out_of_memory(err);
    const size_t runs = tc_shape_count(&used.shape) ? tc_shape_product(&used.shape, 0, port->open_axis) : 0;
    for (size_t i = 0; i < runs; i++) {
        const size_t bytes = tc_tensor_bytes(&used) / runs;
        memcpy((char *)used.data + i * bytes, (const char *)whole.data + i * (tc_tensor_bytes(&whole) / runs), bytes);
    }
    const tc_status status = tc_result_add_tensor(result, port->name, &used, err);
    tc_free(used.data);
    return status;
}

tc_status tc_bare_graph_run(tiercel_graph *graph, const tiercel_tensor *inputs, size_t count, tiercel_result *result,
                            tc_error *err) {
    const double start = tc_now_ms();
    tc_engine *engine = graph->runtime.engine;
    const tc_graph *ports = tc_engine_graph(engine);
    TC_TRY(match_tensors((tensor_list){inputs, count}, &graph->inputs, err));
    for (int i = 0; i < ports->inputs.count; i++) TC_TRY(write_input(graph, i, graph->inputs.given[i], err));
    TC_TRY(tc_engine_run(engine, err));
    for (int i = 0; i < ports->outputs.count; i++) TC_TRY(add_output(engine, i, result, err));
    TC_TRY(tc_result_add_meta(result, tc_runtime_meta(&graph->runtime), err));
    tc_runtime_add_times(&graph->runtime, result);
    tc_result_add_time(result, "total", tc_now_ms() - start);
    return TIERCEL_OK;
}

static json_t *port_json(const tc_port *port) {
    tc_shape shape = port->value->shape;
    if (port->length) shape.dim[port->open_axis] = -1;
    return tc_tensor_json(port->name, port->value->dtype, shape.dim, shape.rank);
}

json_t *tc_bare_graph_json(const tiercel_graph *graph) {
    const tc_graph *ports = tc_engine_graph(graph->runtime.engine);
    json_t *inputs = json_array(), *outputs = json_array();
    for (int i = 0; i < ports->inputs.count; i++) {
        json_t *input = tc_json_put(port_json(&ports->inputs.at[i]), "frozen", json_boolean(graph->frozen[i]));
        inputs = tc_json_append(inputs, input);
    }
    for (int i = 0; i < ports->outputs.count; i++) {
        if (!ports->outputs.at[i].is_length) outputs = tc_json_append(outputs, port_json(&ports->outputs.at[i]));
    }
    return tc_json_merge(json_pack("{s:o, s:o}", "inputs", inputs, "outputs", outputs),
                         tc_runtime_json(&graph->runtime));
}
