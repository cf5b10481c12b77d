/* An ONNX file that no model describes: tensors in, tensors out. */
#pragma once

#include "models/runtime.h"

/* A graph's inputs by name. */
typedef struct {
    const char **names;
    const tiercel_tensor **given; /* during a call: its tensor for each, or NULL */
    int count;
    tc_name_map indices;
} tc_input_roster;

struct tiercel_graph {
    tc_runtime runtime;
    tc_input_roster inputs;
    const void **frozen; /* for each input, the example that it was frozen to, or NULL */
    bool *overrides;     /* for each input: the file has a default for it */
    uint64_t stamp;      /* of its files: see tc_onnx_options */
};

extern const tc_setting_table tc_bare_graph_settings;

/* On failure `*out` is NULL. */
tc_status tc_bare_graph_open(const char *path, const tiercel_tensor *examples, size_t count,
                             const tiercel_options *options, tiercel_graph **out, tc_error *err);
void tc_bare_graph_close(tiercel_graph *graph); /* Accepts NULL. */

tc_status tc_bare_graph_run(tiercel_graph *graph, const tiercel_tensor *inputs, size_t count, tiercel_result *result,
                            tc_error *err);

/* Compiling for these inputs would give this graph again. */
bool tc_bare_graph_suits(tiercel_graph *graph, const tiercel_tensor *inputs, size_t count);

json_t *tc_bare_graph_json(const tiercel_graph *graph);
