/* The way of inputs up to the device, and of outputs down. */
#include <math.h>
#include <string.h>

#include "engine/internal.h"

enum { AHEAD_STREAM = 1 };

static tc_status bind(tc_engine *engine, const tc_value *value, void *device, tc_binding *binding, tc_error *err) {
    *binding = (tc_binding){{value->dtype, value->shape, device}, device};
    if (!device || !engine->queue) return TIERCEL_OK;
    TC_TRY(engine->queue->alloc_host(engine->device, tc_value_bytes(value), &binding->host.data, err));
    return tc_capture_hold(&engine->capture, TC_HOLD_HOST_MEMORY, binding->host.data, err);
}

static tc_status bind_all(tc_engine *engine, const tc_port *ports, int count, bool writable, tc_binding **bindings,
                          tc_error *err) {
    *bindings = TC_NEW(&engine->graph->arena, tc_binding, count);
    if (!*bindings) return tc_out_of_memory(err);
    for (int i = 0; i < count; i++) {
        const tc_value *value = ports[i].value;
        tc_view view;
        TC_TRY(tc_capture_view(&engine->capture, writable && tc_is_constant(value) ? NULL : value, &view, err));
        TC_TRY(bind(engine, value, view.data, &(*bindings)[i], err));
    }
    return TIERCEL_OK;
}

static tc_status bind_ahead(tc_engine *engine, int input, tc_error *err) {
    tc_ahead *ahead = &engine->ahead;
    ahead->input = input;
    if (input < 0 || !engine->queue || !engine->inputs[input].device) return TIERCEL_OK;
    const tc_value *value = engine->graph->inputs.at[input].value;
    void *memory;
    TC_TRY(tc_capture_memory(&engine->capture, tc_value_bytes(value), false, &memory, err));
    TC_TRY(bind(engine, value, memory, &ahead->binding, err));
    return tc_capture_event(&engine->capture, false, &ahead->taken, err);
}

tc_status tc_ports_bind(tc_engine *engine, const char *ahead_input, tc_error *err) {
    const tc_graph *graph = engine->graph;
    TC_TRY(bind_all(engine, graph->inputs.at, graph->inputs.count, true, &engine->inputs, err));
    TC_TRY(bind_all(engine, graph->outputs.at, graph->outputs.count, false, &engine->outputs, err));
    return bind_ahead(engine, ahead_input ? tc_engine_find_input(engine, ahead_input) : -1, err);
}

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

void *tc_engine_write_on_device(tc_engine *engine, int input) {
    engine->stale |= tc_stages_with(engine->graph->inputs.at[input].value->rates);
    engine->inputs[input].pending = false;
    return engine->inputs[input].device;
}

tc_tensor tc_engine_write(tc_engine *engine, int input) {
    const void *device = tc_engine_write_on_device(engine, input);
    engine->inputs[input].pending = device != engine->inputs[input].host.data;
    return engine->inputs[input].host;
}

void *tc_engine_write_zeros(tc_engine *engine, int input) {
    const tc_tensor staging = tc_engine_write(engine, input);
    return staging.data ? memset(staging.data, 0, tc_tensor_bytes(&staging)) : NULL;
}

tc_tensor tc_engine_read(const tc_engine *engine, int output) { return engine->outputs[output].host; }

const void *tc_engine_leave_on_device(tc_engine *engine, int output) {
    engine->outputs[output].stays = true;
    return engine->outputs[output].device;
}

static tc_status send(tc_engine *engine, int input, const tc_binding *binding, tc_error *err) {
    return tc_engine_copy(engine, TC_PHASE_UPLOAD, engine->graph->inputs.at[input].name, binding->device,
                          binding->host.data, tc_tensor_bytes(&binding->host), err);
}

tc_status tc_ports_upload(tc_engine *engine, tc_error *err) {
    for (int i = 0; i < engine->graph->inputs.count; i++) {
        if (engine->inputs[i].pending) TC_TRY(send(engine, i, &engine->inputs[i], err));
        engine->inputs[i].pending = false;
    }
    return TIERCEL_OK;
}

/* A stage that has slots may have been restored, and not run. */
static bool is_new(const tc_engine *engine, int output) {
    const unsigned rates = engine->graph->outputs.at[output].value->rates;
    return !engine->outputs[output].stays && (engine->due >> rates & 1 || engine->slots[rates].count);
}

tc_status tc_ports_download(tc_engine *engine, tc_error *err) {
    for (int i = 0; engine->queue && i < engine->graph->outputs.count; i++) {
        const tc_binding *output = &engine->outputs[i];
        if (!is_new(engine, i)) continue;
        TC_TRY(tc_engine_copy(engine, TC_PHASE_READBACK, engine->graph->outputs.at[i].name, output->host.data,
                              output->device, tc_tensor_bytes(&output->host), err));
    }
    return TIERCEL_OK;
}

void *tc_engine_ahead(const tc_engine *engine) { return engine->ahead.binding.host.data; }

tc_status tc_engine_send_ahead(tc_engine *engine, tc_error *err) {
    engine->queue->use_stream(engine->device, AHEAD_STREAM);
    tc_status status = engine->queue->await(engine->device, engine->ahead.taken, err);
    if (!status) status = send(engine, engine->ahead.input, &engine->ahead.binding, err);
    engine->queue->use_stream(engine->device, 0);
    return status;
}

/* The run during which it was sent waited for every stream, so it has arrived. */
tc_status tc_engine_take_ahead(tc_engine *engine, tc_error *err) {
    const tc_ahead *ahead = &engine->ahead;
    void *input = tc_engine_write_on_device(engine, ahead->input);
    TC_TRY(tc_engine_copy(engine, TC_PHASE_DEVICE_COPY, "pixels sent ahead", input, ahead->binding.device,
                          tc_tensor_bytes(&ahead->binding.host), err));
    return engine->queue->signal(engine->device, ahead->taken, false, err);
}

static bool all_finite(const tc_tensor *tensor) {
    const float *values = tensor->data;
    bool finite = true;
    for (int64_t i = 0, count = tc_shape_count(&tensor->shape); i < count; i++) finite &= fabsf(values[i]) < INFINITY;
    return finite;
}

tc_status tc_ports_check(const tc_engine *engine, tc_error *err) {
    const unsigned used = tc_policy_precisions(&engine->device->target.policy);
    for (int i = 0; used != 1U << TC_FP32 && i < engine->graph->outputs.count; i++) {
        const tc_tensor *output = &engine->outputs[i].host;
        if (output->dtype != TC_F32 || !is_new(engine, i) || all_finite(output)) continue;
        return tc_fail(err, TIERCEL_DEVICE_FAULT,
                       "output '%s' holds infinity or NaN; if the graph means it to, set precision to fp32",
                       engine->graph->outputs.at[i].name);
    }
    return TIERCEL_OK;
}
