#include "models/graph_cache.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "formats/onnx.h"

/* The new graph comes first, and the least recently used may go. */
static tc_status compile(tiercel_graph_cache *cache, const tiercel_tensor *inputs, size_t count, tc_error *err) {
    tiercel_graph *graph;
    TC_TRY(tc_bare_graph_open(cache->path.text, inputs, count, &cache->options, &graph, err));
    if (graph->stamp != cache->stamp) {
        tc_bare_graph_close(graph);
        return tc_fail(err, TIERCEL_BAD_MODEL,
                       "'%s' has changed since it was opened, so it cannot be compiled for new inputs",
                       cache->path.text);
    }
    tc_bare_graph_close(cache->graphs[cache->capacity - 1]);
    memmove(cache->graphs + 1, cache->graphs, (cache->capacity - 1) * sizeof(tiercel_graph *));
    cache->graphs[0] = graph;
    cache->compilations++;
    return TIERCEL_OK;
}

static bool needs_example(const json_t *input) {
    const json_t *shape = json_object_get(input, "shape");
    bool is_open = !json_is_array(shape) || json_is_true(json_object_get(input, "frozen"));
    for (size_t axis = 0; axis < json_array_size(shape); axis++)
        is_open |= json_integer_value(json_array_get(shape, axis)) < 0;
    return is_open && !json_is_true(json_object_get(input, "optional"));
}

/* The path is made absolute, as the working folder may change. Its links stay: they tell where external data may be. */
static tc_status load(tiercel_graph_cache *cache, const char *path, const tiercel_options *options, tc_error *err) {
    tc_path folder = {""};
    if (*path != '/' && !getcwd(folder.text, sizeof folder.text))
        return tc_fail(err, TIERCEL_BAD_MODEL, "cannot read '%s': %s", path, strerror(errno));
    TC_TRY(tc_path_format(&cache->path, err, "%s%s%s", folder.text, *folder.text ? "/" : "", path));
    if (options) cache->options.log = options->log;
    if (!(cache->options.values = options ? json_deep_copy(options->values) : json_object()))
        return tc_out_of_memory(err);
    const tc_onnx_options reading = {.log = &cache->options.log, .stamp = &cache->stamp};
    TC_TRY(tc_onnx_describe(cache->path.text, &reading, &cache->declared, err));
    const json_t *inputs = json_object_get(cache->declared, "inputs");
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        if (needs_example(json_array_get(inputs, i))) return TIERCEL_OK;
    }
    return compile(cache, NULL, 0, err);
}

tc_status tc_graph_cache_open(const char *path, size_t capacity, const tiercel_options *options,
                              tiercel_graph_cache **out, tc_error *err) {
    *out = NULL;
    if (!capacity || capacity > TC_MOST_CACHED_GRAPHS)
        return tc_fail(err, TIERCEL_BAD_INPUT, "max_shapes: expected a whole number from 1 to %d",
                       TC_MOST_CACHED_GRAPHS);
    tiercel_graph_cache *cache = tc_alloc(1, sizeof *cache);
    if (!cache) return tc_out_of_memory(err);
    pthread_mutex_init(&cache->lock, NULL);
    cache->capacity = (int)capacity;
    const tc_status status = load(cache, path, options, err);
    if (status) tc_graph_cache_close(cache);
    *out = status ? NULL : cache;
    return status;
}

void tc_graph_cache_close(tiercel_graph_cache *cache) {
    if (!cache) return;
    for (int i = 0; i < cache->capacity; i++) tc_bare_graph_close(cache->graphs[i]);
    json_decref(cache->options.values);
    json_decref(cache->declared);
    pthread_mutex_destroy(&cache->lock);
    tc_free(cache);
}

static tc_status bring_to_front(tiercel_graph_cache *cache, const tiercel_tensor *inputs, size_t count, tc_error *err) {
    for (int i = 0; i < cache->capacity && cache->graphs[i]; i++) {
        tiercel_graph *graph = cache->graphs[i];
        if (!tc_bare_graph_suits(graph, inputs, count)) continue;
        memmove(cache->graphs + 1, cache->graphs, i * sizeof(tiercel_graph *));
        cache->graphs[0] = graph;
        return TIERCEL_OK;
    }
    return compile(cache, inputs, count, err);
}

tc_status tc_graph_cache_run(tiercel_graph_cache *cache, const tiercel_tensor *inputs, size_t count,
                             tiercel_result *result, tc_error *err) {
    pthread_mutex_lock(&cache->lock);
    tc_status status = bring_to_front(cache, inputs, count, err);
    if (!status) status = tc_bare_graph_run(cache->graphs[0], inputs, count, result, err);
    pthread_mutex_unlock(&cache->lock);
    return status;
}

json_t *tc_graph_cache_json(const tiercel_graph_cache *cache) {
    return tc_json_merge(json_deep_copy(cache->declared), json_pack("{s:i, s:I}", "max_shapes", cache->capacity,
                                                                    "compilations", (json_int_t)cache->compilations));
}
