/* Where a graph's time goes, program by program: the tool for work on kernels.
 *
 *     bench_programs FILE.onnx INPUT_FOLDER [THREADS [ISA [DEVICE]]]
 *
 * An input is read from INPUT_FOLDER/NAME.npy, and is zeros if there is no such file. Times are the least of five. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "devices/devices.h"
#include "engine/engine.h"
#include "formats/npy.h"
#include "formats/onnx.h"
#include "graph/params.h"

enum { RUNS = 5 };

typedef struct {
    const char *folder;
    tc_arena arena;
    tc_pool *pool;
    tc_device *device;
    tc_engine *engine;
} bench;

/* Leaves `tensor->data` NULL if there is no file. */
static tc_status read_input(bench *b, const char *name, tc_tensor *tensor, tc_error *err) {
    *tensor = (tc_tensor){0};
    const char *path = tc_arena_format(&b->arena, "%s/%s.npy", b->folder, name);
    if (!path) return tc_out_of_memory(err);
    return access(path, R_OK) ? TIERCEL_OK : tc_npy_read(path, &b->arena, tensor, err);
}

static tc_status bind_inputs(void *context, tc_onnx_input *inputs, int count, tc_error *err) {
    for (int i = 0; i < count; i++) {
        tc_tensor tensor;
        TC_TRY(read_input(context, inputs[i].name, &tensor, err));
        if (tensor.data) inputs[i].shape = tensor.shape;
    }
    return TIERCEL_OK;
}

static tc_status write_inputs(bench *b, tc_error *err) {
    const tc_graph *graph = tc_engine_graph(b->engine);
    for (int i = 0; i < graph->inputs.count; i++) {
        tc_tensor from, to = tc_engine_write(b->engine, i);
        TC_TRY(read_input(b, graph->inputs.at[i].name, &from, err));
        if (from.data && to.data && from.dtype == to.dtype) memcpy(to.data, from.data, tc_tensor_bytes(&to));
    }
    return TIERCEL_OK;
}

/* As the direct method counts them, so Winograd can pass the processor's peak. */
static double operations(const tc_node *node) {
    if (node->op->code != TC_OP_CONV) return 0;
    const tc_shape *filters = &node->inputs[TC_CONV_WEIGHTS]->shape;
    return 2.0 * (double)tc_shape_count(&node->outputs[0]->shape) * (double)tc_shape_product(filters, 1, filters->rank);
}

static tc_status report(bench *b, tc_error *err) {
    const tc_engine_facts facts = tc_engine_describe(b->engine);
    double *least = TC_NEW(&b->arena, double, facts.program_count), total = 0;
    if (!least) return tc_out_of_memory(err);
    for (int run = 0; run < RUNS; run++) {
        TC_TRY(tc_engine_run(b->engine, err));
        for (int i = 0; i < facts.program_count; i++)
            least[i] = fmin(run ? least[i] : INFINITY, tc_engine_program(b->engine, i).ms);
    }
    for (int i = 0; i < facts.program_count; i++) {
        const tc_program_facts program = tc_engine_program(b->engine, i);
        const tc_node *node = program.node;
        const tc_value *second = node->input_count > 1 ? node->inputs[1] : NULL;
        printf("%-16s %-18s %-20s %-18s %9.3f ms %8.0f GFLOP/s\n", program.kernel, node->op->name,
               tc_shape_text(&node->inputs[0]->shape).text, second ? tc_shape_text(&second->shape).text : "-", least[i],
               operations(node) / least[i] * 1e-6);
        total += least[i];
    }
    printf("%s: %d programs, %.3f ms, %zu MiB of weights, %zu MiB of activations\n", b->device->description,
           facts.program_count, total, facts.weight_bytes >> 20, facts.activation_bytes >> 20);
    return TIERCEL_OK;
}

static tc_status run(bench *b, int count, char **words, tc_error *err) {
    tc_graph *graph;
    TC_TRY(tc_pool_create(count > 3 ? (int)strtol(words[3], NULL, 10) : 0, &b->pool, err));
    const tc_device_options device = {
        .name = count > 5 ? words[5] : "cpu", .cpu_isa = count > 4 ? words[4] : NULL, .pool = b->pool};
    TC_TRY(tc_device_open(&device, &b->device, err));
    TC_TRY(tc_onnx_import(words[1], &(tc_onnx_options){.bind = bind_inputs, .context = b}, &graph, err));
    TC_TRY(tc_engine_create(graph, b->device, &(tc_engine_options){.time_programs = true}, &b->engine, err));
    TC_TRY(write_inputs(b, err));
    return report(b, err);
}

int main(int count, char **words) {
    if (count < 3) {
        fprintf(stderr, "usage: %s FILE.onnx INPUT_FOLDER [THREADS [ISA [DEVICE]]]\n", words[0]);
        return 2;
    }
    bench b = {.folder = words[2]};
    tc_error err;
    const bool failed = run(&b, count, words, &err) != TIERCEL_OK;
    if (failed) fprintf(stderr, "%s\n", err.message);
    tc_engine_free(b.engine);
    tc_device_close(b.device);
    tc_pool_free(b.pool);
    tc_arena_release(&b.arena);
    return failed;
}
