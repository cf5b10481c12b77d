/* ONNX import. Weights stay in the mapped file, which the graph owns. */
#pragma once

#include "formats/json.h"
#include "graph/graph.h"

/* An input as the file declares it, for the caller to complete. */
typedef struct {
    const char *name;
    tc_dtype dtype;
    bool has_shape;     /* false if the file does not even give the rank */
    tc_shape shape;     /* -1 where the file leaves an axis open */
    bool has_default;   /* an initializer of the same name, used unless the caller sets `supplied` */
    bool decides_shape; /* Its values are needed at load. */
    bool supplied;
    tc_rate rate;     /* starts as TC_RATE_FRAME */
    const void *data; /* optional: if the input turns out to decide a shape, it is frozen to these values */
} tc_onnx_input;

typedef struct {
    /* Optional. Called once with all the inputs, before any node is built. It must leave no axis open. */
    tc_status (*bind)(void *context, tc_onnx_input *inputs, int count, tc_error *err);
    void *context;

    /* A refusal lists every offending node and attribute; those that do not fit in the error are logged here. */
    const tc_log *log;

    uint64_t *stamp; /* optional: gets a number that changes when the file, or one of external data, does */
} tc_onnx_options;

/* The graph comes sorted, with every output of the file. The caller frees it; on failure `*out` is NULL. */
tc_status tc_onnx_import(const char *path, const tc_onnx_options *options, tc_graph **out, tc_error *err);

/* Reads the file, and checks all that needs no shapes. `*out`, which the caller ends, has the `inputs` and `outputs` as
 * they are declared: each one's `name`, `dtype` and `shape`, where those are known, and of an input `optional` and
 * `frozen`. */
tc_status tc_onnx_describe(const char *path, const tc_onnx_options *options, json_t **out, tc_error *err);
