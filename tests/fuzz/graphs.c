/* An ONNX file, all the way: imported, compiled for the CPU, and run. */
#include <stdlib.h>

#include "base/numbers.h"
#include "devices/devices.h"
#include "engine/engine.h"
#include "formats/onnx.h"
#include "graph/cost.h"
#include "targets.h"

static const double MOST_FLOP = 1e7; /* A long run is no fault of the file's. */

static tc_status close_axes(void *unused, tc_onnx_input *inputs, int count, tc_error *err) {
    (void)unused, (void)err;
    for (tc_onnx_input *input = inputs; input < inputs + count; input++) {
        input->has_shape = true;
        for (int axis = 0; axis < input->shape.rank; axis++) {
            if (input->shape.dim[axis] < 0) input->shape.dim[axis] = 2;
        }
    }
    return TIERCEL_OK;
}

static tc_status run(tc_engine *engine, tc_file source, tc_error *err) {
    const tc_graph *graph = tc_engine_graph(engine);
    double flop = 0;
    for (int n = 0; n < graph->nodes.count; n++) flop += tc_node_cost(graph->nodes.at[n]).flop;
    if (flop > MOST_FLOP) return TIERCEL_OK;
    for (int i = 0; i < graph->inputs.count; i++) {
        const tc_tensor input = tc_engine_write(engine, i);
        const uint8_t mask = input.dtype == TC_BOOL ? 1 : 0xFF;
        for (size_t at = 0; input.data && at < tc_tensor_bytes(&input) && at < source.size; at++) {
            ((uint8_t *)input.data)[at] = source.bytes[at] & mask;
        }
    }
    TC_TRY(tc_engine_run(engine, err));
    for (int i = 0; i < graph->outputs.count; i++) {
        const tc_tensor output = tc_engine_read(engine, i);
        fuzz_touch(output.data, tc_tensor_bytes(&output));
    }
    return TIERCEL_OK;
}

tc_status fuzz_onnx(tc_file input, tc_arena *arena, tc_error *err) {
    (void)arena;
    static tc_pool *pool;
    if (!pool && tc_pool_create(1, &pool, err) != TIERCEL_OK) abort();
    tc_device *cpu;
    if (tc_device_open(&(tc_device_options){.name = "cpu", .pool = pool}, &cpu, err) != TIERCEL_OK) abort();
    tc_graph *graph;
    tc_engine *engine = NULL;
    tc_status status = tc_onnx_import(fuzz_file("model.onnx", input), &(tc_onnx_options){close_axes}, &graph, err);
    if (status == TIERCEL_OK) status = tc_engine_create(graph, cpu, &(tc_engine_options){0}, &engine, err);
    if (status == TIERCEL_OK) status = run(engine, input, err);
    tc_engine_free(engine);
    tc_device_close(cpu);
    return status;
}
