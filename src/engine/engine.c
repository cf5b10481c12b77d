#include "engine/engine.h"

#include <string.h>

#include "base/clock.h"
#include "engine/capture.h"
#include "passes/passes.h"

enum { STAGES = TC_RATE_ALL + 1 };

typedef struct {
    tc_program program;
    const tc_node *node;
    double ms;
} step;

typedef struct {
    char *memory;
    bool *filled;
    int count;
} slot_set;

struct tc_engine {
    tc_graph *graph;
    tc_device *device;
    tc_capture capture;
    step *steps; /* the traces, one stage after another */
    int step_count;
    void *scratch;
    size_t scratch_bytes;
    tc_tensor *inputs, *outputs;
    slot_set slots[STAGES];
    unsigned stale; /* bit r: the stage whose rates are r must run again */
    tc_engine_times times;
};

static unsigned stages_with(unsigned rate) {
    unsigned stages = 0;
    for (unsigned rates = 0; rates < STAGES; rates++) stages |= rates & rate ? 1U << rates : 0;
    return stages;
}

static tc_status compile_nodes(tc_engine *engine, tc_error *err) {
    tc_graph *graph = engine->graph;
    engine->steps = TC_NEW(&graph->arena, step, graph->nodes.count);
    if (!engine->steps) return tc_out_of_memory(err);
    for (int n = 0; n < graph->nodes.count; n++) {
        const tc_node *node = graph->nodes.at[n];
        if (engine->capture.plan.elided[n] || tc_node_is_empty(node)) continue;
        step next = {.node = node};
        TC_TRY_IN(engine->device->ops->compile(engine->device, &engine->capture, node, &next.program, err), err,
                  "node '%s' (%s)", node->name, node->op->name);
        if (next.program.launch) engine->steps[engine->step_count++] = next;
        if (next.program.scratch_bytes > engine->scratch_bytes) engine->scratch_bytes = next.program.scratch_bytes;
        /* The device has its own copy of these weights now, so the file never needs to be in memory all at once. */
        for (int i = 0; i < graph->files.count; i++) tc_file_evict(&graph->files.at[i]);
    }
    return tc_capture_memory(&engine->capture, engine->scratch_bytes, false, &engine->scratch, err);
}

static tc_status bind_ports(tc_engine *engine, const tc_port *ports, int count, bool writable, tc_tensor **tensors,
                            tc_error *err) {
    *tensors = TC_NEW(&engine->graph->arena, tc_tensor, count);
    if (!*tensors) return tc_out_of_memory(err);
    for (int i = 0; i < count; i++) {
        const tc_value *value = ports[i].value;
        tc_view view;
        TC_TRY(tc_capture_view(&engine->capture, writable && tc_is_constant(value) ? NULL : value, &view, err));
        (*tensors)[i] = (tc_tensor){value->dtype, value->shape, view.data};
    }
    return TIERCEL_OK;
}

static tc_status make_slots(tc_engine *engine, tc_rate rate, int count, tc_error *err) {
    void *memory;
    TC_TRY(tc_capture_memory(&engine->capture, count * engine->capture.plan.bytes[rate], true, &memory, err));
    engine->slots[rate] = (slot_set){memory, TC_NEW(&engine->graph->arena, bool, count), count};
    return engine->slots[rate].filled ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status build(tc_engine *engine, const tc_engine_options *options, tc_error *err) {
    tc_graph *graph = engine->graph;
    TC_TRY(tc_run_passes(graph, &engine->device->target, err));
    TC_TRY(tc_capture_begin(&engine->capture, graph, engine->device, err));
    TC_TRY(compile_nodes(engine, err));
    TC_TRY(bind_ports(engine, graph->inputs.at, graph->inputs.count, true, &engine->inputs, err));
    TC_TRY(bind_ports(engine, graph->outputs.at, graph->outputs.count, false, &engine->outputs, err));
    TC_TRY(make_slots(engine, TC_RATE_RIG, options->rig_slots, err));
    TC_TRY(make_slots(engine, TC_RATE_PROMPT, options->prompt_slots, err));
    tc_graph_drop_constants(graph);
    return TIERCEL_OK;
}

tc_status tc_engine_create(tc_graph *graph, tc_device *device, const tc_engine_options *options, tc_engine **out,
                           tc_error *err) {
    *out = NULL;
    tc_engine *engine = tc_alloc(1, sizeof *engine);
    if (!engine) {
        tc_graph_free(graph);
        return tc_out_of_memory(err);
    }
    *engine = (tc_engine){.graph = graph, .device = device, .stale = (1U << STAGES) - 1};
    const tc_status status = build(engine, options, err);
    if (status == TIERCEL_OK) {
        *out = engine;
    } else {
        tc_engine_free(engine);
    }
    return status;
}

void tc_engine_free(tc_engine *engine) {
    if (!engine) return;
    tc_capture_release(&engine->capture);
    tc_graph_free(engine->graph);
    tc_free(engine);
}

const tc_graph *tc_engine_graph(const tc_engine *engine) { return engine->graph; }

static int find_port(const tc_port *ports, int count, const char *name) {
    while (count-- && strcmp(ports[count].name, name) != 0) continue;
    return count;
}

int tc_engine_find_input(const tc_engine *engine, const char *name) {
    return find_port(engine->graph->inputs.at, engine->graph->inputs.count, name);
}

int tc_engine_find_output(const tc_engine *engine, const char *name) {
    return find_port(engine->graph->outputs.at, engine->graph->outputs.count, name);
}

tc_tensor tc_engine_write(tc_engine *engine, int input) {
    engine->stale |= stages_with(engine->graph->inputs.at[input].value->rates);
    return engine->inputs[input];
}

tc_tensor tc_engine_read(const tc_engine *engine, int output) { return engine->outputs[output]; }

/* The one place that launches programs, and so the one place that accounts for them. */
static tc_status launch(tc_engine *engine, step *next, tc_error *err) {
    const double start = tc_now_ms();
    TC_TRY_IN(next->program.launch(engine->device, next->program.args, engine->scratch, err), err, "node '%s' (%s)",
              next->node->name, next->node->op->name);
    next->ms = tc_now_ms() - start;
    engine->times.launches++;
    engine->times.region_ms[next->node->region] += next->ms;
    engine->times.stages |= 1U << next->node->rates;
    return TIERCEL_OK;
}

tc_status tc_engine_run(tc_engine *engine, tc_error *err) {
    engine->stale |= stages_with(TC_RATE_FRAME);
    engine->times = (tc_engine_times){0};
    const double start = tc_now_ms();
    for (int i = 0; i < engine->step_count; i++) {
        if (engine->stale >> engine->steps[i].node->rates & 1) TC_TRY(launch(engine, &engine->steps[i], err));
    }
    engine->times.device_ms = tc_now_ms() - start;
    engine->stale = 0;
    return TIERCEL_OK;
}

static tc_status find_slot(const tc_engine *engine, tc_rate rate, int slot, char **memory, tc_error *err) {
    if (slot < 0 || slot >= engine->slots[rate].count)
        return tc_fail(err, TIERCEL_BAD_INPUT, "there is no slot %d", slot);
    *memory = engine->slots[rate].memory + slot * engine->capture.plan.bytes[rate];
    return TIERCEL_OK;
}

tc_status tc_engine_save(tc_engine *engine, tc_rate rate, int slot, tc_error *err) {
    char *memory;
    TC_TRY(find_slot(engine, rate, slot, &memory, err));
    if (engine->stale >> rate & 1) return tc_fail(err, TIERCEL_BAD_INPUT, "a stage must run before it can be saved");
    engine->slots[rate].filled[slot] = true;
    return engine->device->ops->copy(engine->device, memory, engine->capture.segments[rate],
                                     engine->capture.plan.bytes[rate], err);
}

tc_status tc_engine_restore(tc_engine *engine, tc_rate rate, int slot, tc_error *err) {
    char *memory;
    TC_TRY(find_slot(engine, rate, slot, &memory, err));
    if (!engine->slots[rate].filled[slot]) return tc_fail(err, TIERCEL_BAD_INPUT, "nothing was saved in slot %d", slot);
    engine->stale = (engine->stale | stages_with(rate)) & ~(1U << rate);
    return engine->device->ops->copy(engine->device, engine->capture.segments[rate], memory,
                                     engine->capture.plan.bytes[rate], err);
}

const tc_engine_times *tc_engine_last_run(const tc_engine *engine) { return &engine->times; }

tc_engine_facts tc_engine_describe(const tc_engine *engine) {
    const size_t *bytes = engine->capture.plan.bytes;
    tc_engine_facts facts = {engine->step_count, engine->capture.weight_bytes, engine->scratch_bytes,
                             bytes[TC_SEGMENT_STATE]};
    for (int segment = 0; segment <= TC_SEGMENT_TRANSIENT; segment++) facts.activation_bytes += bytes[segment];
    return facts;
}

tc_program_facts tc_engine_program(const tc_engine *engine, int index) {
    const step *at = &engine->steps[index];
    return (tc_program_facts){at->node, at->program.kernel, at->ms};
}
