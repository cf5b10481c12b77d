/* A model's setting `outputs`, which names decoded results, the file's outputs, or with `raw` all of the latter. */
#pragma once

#include "models/runtime.h"

typedef struct {
    const char *const *decoded; /* the model's names for what it can decode; they hide a file's output of the name */
    int decoded_count;
    unsigned chosen; /* bit i: decoded[i] is wanted */
    int raw_count;   /* the graph's first outputs, which go to the result as they are */
} tc_outputs;

/* Completes `outputs`, and leaves the graph with the raw outputs that are wanted, in the file's order. */
tc_status tc_outputs_choose(tc_runtime *runtime, tc_outputs *outputs, tc_error *err);

tc_status tc_outputs_read_raw(const tc_outputs *outputs, const tc_runtime *runtime, tiercel_result *result,
                              tc_error *err);

json_t *tc_outputs_json(const tc_outputs *outputs, const tc_engine *engine);

/* NaN or infinity in what the network computed is an error that names the output, never an empty result. */
tc_status tc_check_finite(const char *output, const float *values, int64_t count, tc_error *err);

/* Copies an output on all threads, and checks it likewise. */
tc_status tc_copy_output(tc_pool *pool, const char *name, const tc_tensor *output, void *to, tc_error *err);
