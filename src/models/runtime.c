#include "models/runtime.h"

#include <string.h>

#include "base/text.h"
#include "devices/devices.h"
#include "models/estimate.h"
#include "models/placement.h"
#include "passes/policy_file.h"
#include "passes/probes.h"

tc_status tc_runtime_begin(tc_runtime *runtime, const tc_setting_table *table, const tiercel_options *options,
                           tc_error *err) {
    *runtime = (tc_runtime){.lock = PTHREAD_MUTEX_INITIALIZER, .log = options ? options->log : (tc_log){0}};
    runtime->probed = options && options->probed;
    runtime->findings = options ? options->findings : NULL;
    tc_settings_check_environment(table, &runtime->log);
    return tc_settings_load(table, options, &runtime->arena, &runtime->settings, err);
}

void tc_runtime_end(tc_runtime *runtime) {
    tc_engine_free(runtime->engine);
    tc_device_close(runtime->device);
    tc_pool_free(runtime->pool);
    tc_graph_free(runtime->graph);
    tc_arena_release(&runtime->arena);
    pthread_mutex_destroy(&runtime->lock);
}

static tc_status open_device(tc_runtime *runtime, const char *name, tc_device **device, tc_error *err) {
    const tc_setting_value *settings = runtime->settings.at;
    if (!runtime->pool) TC_TRY(tc_pool_create((int)settings[TC_SET_THREADS].number, &runtime->pool, err));
    const tc_device_options options = {.name = name,
                                       .precision = settings[TC_SET_PRECISION].text,
                                       .cpu_isa = settings[TC_SET_CPU_ISA].text,
                                       .pool = runtime->pool,
                                       .log = &runtime->log,
                                       .fidelity = (int)settings[TC_SET_FIDELITY].number};
    return tc_device_open(&options, device, err);
}

tc_status tc_runtime_compile(tc_runtime *runtime, const tc_engine_options *options, tc_error *err) {
    TC_TRY(open_device(runtime, runtime->settings.at[TC_SET_DEVICE].text, &runtime->device, err));
    runtime->precision = tc_policy_text(&runtime->device->target.policy, &runtime->arena);
    if (!runtime->precision) return tc_out_of_memory(err);
    tc_graph *graph = runtime->graph;
    TC_TRY(tc_graph_hash_of(graph, &runtime->graph_hash, err));
    TC_TRY(tc_policy_check_graph(&runtime->device->target.policy, &runtime->graph_hash, err));
    if (runtime->probed) TC_TRY(tc_add_probes(graph, err));
    runtime->graph = NULL;
    tc_engine_options all = *options;
    all.findings = runtime->findings;
    TC_TRY(tc_engine_create(graph, runtime->device, &all, &runtime->engine, err));
    tc_warn_of_host_operators(runtime->engine, &runtime->log);
    return TIERCEL_OK;
}

tc_status tc_runtime_list_outputs(tc_runtime *runtime, const char ***names, int *count, tc_error *err) {
    const char *rest = runtime->settings.at[TC_SET_OUTPUTS].text;
    const size_t room = strlen(rest) + 1;
    char *item = TC_NEW(&runtime->arena, char, room + 1);
    *names = TC_NEW(&runtime->arena, const char *, room);
    if (!item || !*names) return tc_out_of_memory(err);
    for (*count = 0; tc_next_item(&rest, ',', item, room); item += strlen(item) + 1) (*names)[(*count)++] = item;
    return TIERCEL_OK;
}

void tc_fill_input(tc_engine *engine, int input, const void *bytes) {
    const tc_tensor staging = tc_engine_write(engine, input);
    if (staging.data) memcpy(staging.data, bytes, tc_tensor_bytes(&staging));
}

void tc_runtime_add_times(const tc_runtime *runtime, tiercel_result *result) {
    const tc_engine_times *times = tc_engine_last_run(runtime->engine);
    tc_result_add_time(result, "upload", times->upload_ms);
    tc_result_add_time(result, "device", times->device_ms);
    tc_result_add_time(result, "download", times->download_ms);
}

static json_t *precision_json(const tc_runtime *runtime) {
    json_t *emulated = runtime->device->target.emulates ? json_true() : NULL;
    return json_pack("{s:s, s:o*}", "precision", runtime->precision, "emulated", emulated);
}

json_t *tc_runtime_meta(const tc_runtime *runtime) {
    return tc_json_merge(json_pack("{s:s}", "device", runtime->device->name), precision_json(runtime));
}

json_t *tc_runtime_json(const tc_runtime *runtime) {
    const tc_graph *graph = tc_engine_graph(runtime->engine);
    const tc_engine_facts facts = tc_engine_describe(runtime->engine);
    json_t *object = json_pack("{s:s, s:{s:s, s:o}}", "version", TIERCEL_VERSION_TEXT, "device", "name",
                               runtime->device->name, "description", tc_json_text(runtime->device->description));
    object = tc_json_merge(object, precision_json(runtime));
    object = tc_json_put(object, "settings", tc_settings_json(&runtime->settings));
    object = tc_json_put(object, "graph_hash", json_string(runtime->graph_hash.text));
    object = tc_json_put(object, "regions", tc_json_texts(graph->regions + 1, graph->region_count - 1));
    object = tc_json_put(object, "programs", json_integer(facts.program_count));
    object = tc_json_merge(object, tc_placement_json(runtime->engine));
    object = tc_json_merge(object, tc_estimate_json(runtime->engine, runtime->device, false));
    return tc_json_put(object, "memory_bytes",
                       json_pack("{s:I, s:I, s:I}", "weights", (json_int_t)facts.weight_bytes, "activations",
                                 (json_int_t)facts.activation_bytes, "state", (json_int_t)facts.state_bytes));
}

tc_status tc_runtime_list_devices(tc_runtime *runtime, json_t **list, tc_error *err) {
    *list = json_array();
    for (int i = 0; tc_device_kind(i); i++) {
        tc_device *device = NULL;
        tc_error refusal;
        const bool available = open_device(runtime, tc_device_kind(i), &device, &refusal) == TIERCEL_OK;
        json_t *text = tc_json_text(available ? device->description : refusal.message);
        *list = tc_json_append(*list, json_pack("{s:s, s:b, s:o}", "name", tc_device_kind(i), "available", available,
                                                available ? "description" : "reason", text));
        tc_device_close(device);
    }
    return *list ? TIERCEL_OK : tc_out_of_memory(err);
}
