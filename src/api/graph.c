/* The public calls on bare graphs. */
#include "api/entry.h"
#include "models/graph_cache.h"

tiercel_status tiercel_graph_open(const char *path, const tiercel_tensor *examples, size_t count,
                                  const tiercel_options *options, tiercel_graph **out, tiercel_error *err) {
    TC_ENTER_OUT(out, err);
    TC_REQUIRE(path, err);
    return tc_bare_graph_open(path, examples, count, options, out, err);
}

void tiercel_graph_close(tiercel_graph *graph) { tc_bare_graph_close(graph); }

tiercel_status tiercel_graph_run(tiercel_graph *graph, const tiercel_tensor *inputs, size_t count, tiercel_result **out,
                                 tiercel_error *err) {
    TC_ENTER_OUT(out, err);
    TC_REQUIRE(graph, err);
    TC_TRY(tc_result_create(out, err));
    pthread_mutex_lock(&graph->runtime.lock);
    const tc_status status = tc_bare_graph_run(graph, inputs, count, *out, err);
    pthread_mutex_unlock(&graph->runtime.lock);
    return TC_KEEP_IF_OK(status, out, tc_result_free);
}

tiercel_status tiercel_graph_info_json(tiercel_graph *graph, char **out, tiercel_error *err) {
    TC_ENTER_OUT(out, err);
    TC_REQUIRE(graph, err);
    return tc_json_write(tc_bare_graph_json(graph), out, err);
}

tiercel_status tiercel_graph_cache_open(const char *path, size_t max_shapes, const tiercel_options *options,
                                        tiercel_graph_cache **out, tiercel_error *err) {
    TC_ENTER_OUT(out, err);
    TC_REQUIRE(path, err);
    TC_TRY(tiercel_options_check(options, NULL, err));
    return tc_graph_cache_open(path, max_shapes, options, out, err);
}

void tiercel_graph_cache_close(tiercel_graph_cache *cache) { tc_graph_cache_close(cache); }

tiercel_status tiercel_graph_cache_run(tiercel_graph_cache *cache, const tiercel_tensor *inputs, size_t count,
                                       tiercel_result **out, tiercel_error *err) {
    TC_ENTER_OUT(out, err);
    TC_REQUIRE(cache, err);
    TC_TRY(tc_result_create(out, err));
    const tc_status status = tc_graph_cache_run(cache, inputs, count, *out, err);
    return TC_KEEP_IF_OK(status, out, tc_result_free);
}

tiercel_status tiercel_graph_cache_info_json(tiercel_graph_cache *cache, char **out, tiercel_error *err) {
    TC_ENTER_OUT(out, err);
    TC_REQUIRE(cache, err);
    return tc_json_write(tc_graph_cache_json(cache), out, err);
}
