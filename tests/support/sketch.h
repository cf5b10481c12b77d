/* Small seeded graphs, built in a few lines, and run through the engine against the references. */
#pragma once

#include "devices/devices.h"
#include "engine/engine.h"
#include "support/check.h"

enum { SKETCH_PORTS = 48 };

typedef struct {
    tc_graph *graph;
    uint64_t seed;
    tc_rate rate; /* of the inputs added next */
    tc_arena arena;
    tc_tensor inputs[SKETCH_PORTS];
} sketch;

/* Draws a graph. With the same seed it must draw the same one. */
typedef void sketch_fn(sketch *s);

sketch sketch_draw(sketch_fn *draw, uint64_t seed);
void sketch_free(sketch *s);

int pick(sketch *s, int low, int high);

tc_value *input(sketch *s, tc_shape shape); /* float32 in [-1, 1) */
tc_value *input_of(sketch *s, tc_dtype dtype, tc_shape shape, const void *data);
tc_value *constant(sketch *s, tc_shape shape, float low, float high);
tc_value *constant_of(sketch *s, tc_dtype dtype, tc_shape shape, const void *data);
tc_value *add_node(sketch *s, const tc_node_spec *spec); /* gives its first output */
void output(sketch *s, tc_value *value);

#define INTEGERS(s, ...)                                                                                               \
    constant_of(s, TC_I64, TC_SHAPE(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), (int64_t[]){__VA_ARGS__})
#define APPLY(s, code, ...) add_node(s, &(tc_node_spec){TC_NODE(code, #code, __VA_ARGS__)})

/* A square convolution with bias, padded to keep the size at stride 1, whose output is of the order of its input. */
tc_value *conv(sketch *s, tc_value *x, int64_t filters, int64_t size, int64_t stride);
tc_value *concat(sketch *s, int axis, tc_value *a, tc_value *b);

/* Takes the sketch's graph, and writes its inputs. */
tc_engine *sketch_compile(sketch *s, tc_device *device, const tc_engine_options *options);

/* Draws, compiles and runs it once. The caller frees the engine. */
tc_engine *sketch_run(sketch_fn *draw, int seed, tc_device *device);

/* Every output of the engine's last run is what the references make of `s`, whose graph is unchanged. Floats may differ
 * by `tolerance` times the output's largest magnitude, however small that is; NaN must meet NaN. */
void check_against_references(const tc_engine *engine, sketch *s, double tolerance);
void check_tensor(int port, const tc_tensor *got, const tc_tensor *want, double tolerance); /* one of them */

/* How many of the engine's programs use this kernel. */
int count_kernel(const tc_engine *engine, const char *kernel);

typedef struct {
    tc_pool *pool;
    tc_device *device;
} test_device;

test_device open_test_cpu(int threads, const char *isa);
void close_test_device(test_device *opened);
