#include "engine/peaks.h"

#include <math.h>

#include "engine/timeline.h"
#include "graph/cost.h"

enum { RUNS = 3, CHAINED_GEMMS = 3 };

/* A probe grows until one program takes this long, so it costs about the same on any device. */
static const double long_enough_ms = 4;

/* A graph of one input, whose programs all do the same work. */
typedef struct {
    tc_status (*draw)(tc_graph *graph, int64_t size, tc_error *err);
    int64_t first_size, last_size;
    bool counts_flop;
} probe;

/* Zeros would flatter a device whose clock follows the power that it draws. */
static void fill_with_noise(float *values, int64_t count, float scale) {
    uint32_t state = 1;
    for (int64_t i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        values[i] = scale * (float)(int32_t)state * 0x1p-31F;
    }
}

/* Only the inner GEMM is free of conversions from and to the float32 of the ports. */
static tc_status draw_gemms(tc_graph *graph, int64_t size, tc_error *err) {
    float *numbers = TC_NEW(&graph->constants, float, size *size);
    if (!numbers) return tc_out_of_memory(err);
    fill_with_noise(numbers, size * size, 1 / sqrtf((float)size));
    tc_value *x, *weights;
    TC_TRY(tc_graph_add_input(graph, "in", TC_F32, TC_SHAPE(size, size), TC_RATE_FRAME, &x, err));
    TC_TRY(tc_graph_add_constant(graph, "weights", TC_F32, TC_SHAPE(size, size), numbers, &weights, err));
    for (int i = 0; i < CHAINED_GEMMS; i++)
        TC_TRY(tc_graph_add_node(graph, &(tc_node_spec){TC_NODE(TC_OP_MATMUL, "gemm", x, weights)}, &x, err));
    return tc_graph_add_output(graph, "out", x, err);
}

static tc_status draw_pass(tc_graph *graph, int64_t size, tc_error *err) {
    tc_value *x;
    TC_TRY(tc_graph_add_input(graph, "in", TC_F32, TC_SHAPE(size * size), TC_RATE_FRAME, &x, err));
    TC_TRY(tc_graph_add_node(graph, &(tc_node_spec){TC_NODE(TC_OP_NEG, "pass", x)}, &x, err));
    return tc_graph_add_output(graph, "out", x, err);
}

static tc_status compile(const probe *p, int64_t size, tc_device *device, tc_engine **engine, tc_error *err) {
    tc_graph *graph;
    TC_TRY(tc_graph_create(&graph, err));
    const tc_status status = p->draw(graph, size, err);
    if (status == TIERCEL_OK) return tc_engine_create(graph, device, &(tc_engine_options){0}, engine, err);
    tc_graph_free(graph);
    return status;
}

static tc_status time_fastest(tc_engine *engine, tc_timeline *timeline, tc_program_run *fastest, tc_error *err) {
    const tc_tensor input = tc_engine_write(engine, 0);
    fill_with_noise(input.data, tc_shape_count(&input.shape), 1);
    TC_TRY(tc_engine_begin_profile(engine, timeline, err));
    for (int run = 0; run < RUNS; run++) TC_TRY(tc_engine_run(engine, err));
    if (timeline->out_of_memory) return tc_out_of_memory(err);
    *fastest = (tc_program_run){.ms = INFINITY};
    for (int i = 0; i < timeline->runs.count; i++) {
        if (timeline->runs.at[i].ms < fastest->ms) *fastest = timeline->runs.at[i];
    }
    return TIERCEL_OK;
}

static tc_status try_size(const probe *p, int64_t size, tc_device *device, double *ms, double *rate, tc_error *err) {
    tc_engine *engine;
    TC_TRY(compile(p, size, device, &engine, err));
    tc_timeline timeline = {0};
    tc_program_run fastest;
    const tc_status status = time_fastest(engine, &timeline, &fastest, err);
    if (status == TIERCEL_OK) {
        const tc_program_facts program = tc_engine_program(engine, fastest.program);
        *ms = fastest.ms;
        *rate = (p->counts_flop ? program.flop : tc_node_cost(program.node).bytes) / fastest.ms;
    }
    tc_engine_free(engine);
    tc_arena_release(&timeline.arena);
    return status;
}

/* The device's own policy may name regions, which a probe does not have. */
static tc_status measure(const probe *p, tc_device *device, tc_precision precision, double *rate, tc_error *err) {
    const tc_policy policy = device->target.policy;
    device->target.policy = (tc_policy){precision};
    tc_status status = TIERCEL_OK;
    double ms = 0;
    for (int64_t size = p->first_size; !status && size <= p->last_size && ms < long_enough_ms; size *= 2)
        status = try_size(p, size, device, &ms, rate, err);
    device->target.policy = policy;
    return status;
}

tc_status tc_measure_compute(tc_device *device, tc_precision precision, double *rate, tc_error *err) {
    return measure(&(probe){draw_gemms, 64, 4096, .counts_flop = true}, device, precision, rate, err);
}

tc_status tc_measure_bandwidth(tc_device *device, double *rate, tc_error *err) {
    return measure(&(probe){draw_pass, 256, 8192}, device, TC_FP32, rate, err);
}
