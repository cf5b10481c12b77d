/* The public calls on bare graphs. */
#include "api/entry.h"
#include "models/bare_graph.h"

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
