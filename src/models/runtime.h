/* What a model and a bare graph both stand on: settings, threads, a device, and a graph compiled for it. */
#pragma once

#include <pthread.h>

#include "engine/engine.h"
#include "models/result.h"
#include "models/settings.h"

/* A device's measured rates; 0 until a profile needs one. */
typedef struct {
    double flop_per_ms[TC_PRECISIONS]; /* by precision */
    double bytes_per_ms;
} tc_limits;

typedef struct {
    pthread_mutex_t lock; /* held through every run */
    tc_arena arena;       /* for all that lives as long as this does */
    tc_log log;
    tc_settings settings;
    tc_graph *graph; /* between import and tc_runtime_compile() */
    tc_pool *pool;
    tc_device *device;
    tc_engine *engine;
    const char *precision; /* the policy in force, spelled in full */
    tc_limits limits;
    tc_graph_hash graph_hash;
    bool probed;
    struct tc_node_findings *findings;
} tc_runtime;

/* Reads the settings. Whether or not it succeeds, the caller ends with tc_runtime_end(). */
tc_status tc_runtime_begin(tc_runtime *runtime, const tc_setting_table *table, const tiercel_options *options,
                           tc_error *err);
void tc_runtime_end(tc_runtime *runtime);

/* Opens the device, which is left until now so that a bad file never costs a device, and compiles `graph` for it. */
tc_status tc_runtime_compile(tc_runtime *runtime, const tc_engine_options *options, tc_error *err);

/* The names in the setting `outputs`, in the arena. */
tc_status tc_runtime_list_outputs(tc_runtime *runtime, const char ***names, int *count, tc_error *err);

/* Copies a whole input in, unless no chosen output depends on it. */
void tc_fill_input(tc_engine *engine, int input, const void *bytes);

/* Adds the last run's `upload`, `device` and `download`. */
void tc_runtime_add_times(const tc_runtime *runtime, tiercel_result *result);

/* The device, settings, regions and memory. */
json_t *tc_runtime_json(const tc_runtime *runtime);

/* Tries each kind of device. */
tc_status tc_runtime_list_devices(tc_runtime *runtime, json_t **list, tc_error *err);

/* What every result says of where and how it was computed. */
json_t *tc_runtime_meta(const tc_runtime *runtime);
