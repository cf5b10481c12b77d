/* A bare graph for inputs of any shape: it is compiled for each new one, and the last few are kept. */
#pragma once

#include <stdatomic.h>

#include "base/path.h"
#include "models/bare_graph.h"

enum { TC_MOST_CACHED_GRAPHS = 64 };

struct tiercel_graph_cache {
    tc_path path;
    tiercel_options options;
    json_t *declared; /* see tc_onnx_describe() */
    uint64_t stamp;

    pthread_mutex_t lock;                         /* for a whole run */
    tiercel_graph *graphs[TC_MOST_CACHED_GRAPHS]; /* the last used first */
    int capacity;
    atomic_llong compilations;
};

/* On failure `*out` is NULL. */
tc_status tc_graph_cache_open(const char *path, size_t capacity, const tiercel_options *options,
                              tiercel_graph_cache **out, tc_error *err);
void tc_graph_cache_close(tiercel_graph_cache *cache); /* Accepts NULL. */

/* Any number of threads may call these two. The second waits for no run. */
tc_status tc_graph_cache_run(tiercel_graph_cache *cache, const tiercel_tensor *inputs, size_t count,
                             tiercel_result *result, tc_error *err);
json_t *tc_graph_cache_json(const tiercel_graph_cache *cache);
