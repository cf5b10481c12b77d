/* An ONNX file that no model describes: tensors in, tensors out. */
#pragma once

#include "models/runtime.h"

struct tiercel_graph {
    tc_runtime runtime;
    const char **input_names; /* these two parallel the graph's inputs */
    const void **frozen;      /* the example that an input was frozen to, or NULL */
};

extern const tc_setting_table tc_bare_graph_settings;

/* On failure `*out` is NULL. */
tc_status tc_bare_graph_open(const char *path, const tiercel_tensor *examples, size_t count,
                             const tiercel_options *options, tiercel_graph **out, tc_error *err);
void tc_bare_graph_close(tiercel_graph *graph); /* Accepts NULL. */

tc_status tc_bare_graph_run(tiercel_graph *graph, const tiercel_tensor *inputs, size_t count, tiercel_result *result,
                            tc_error *err);

json_t *tc_bare_graph_json(const tiercel_graph *graph);
