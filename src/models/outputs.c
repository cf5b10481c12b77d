#include "models/outputs.h"

#include <math.h>

#include "base/text.h"

tc_status tc_outputs_choose(tc_runtime *runtime, tc_outputs *outputs, tc_error *err) {
    tc_graph *graph = runtime->graph;
    const char **wanted,
        **names = TC_NEW(&graph->arena, const char *, outputs->decoded_count + 1 + graph->outputs.count);
    int wanted_count, known = 0;
    if (!names) return tc_out_of_memory(err);
    TC_TRY(tc_runtime_list_outputs(runtime, &wanted, &wanted_count, err));

    for (; known < outputs->decoded_count; known++) names[known] = outputs->decoded[known];
    names[known++] = "raw";
    for (int i = 0; i < graph->outputs.count; i++) {
        if (tc_find_name(graph->outputs.at[i].name, names, known) < 0) names[known++] = graph->outputs.at[i].name;
    }
    for (int i = 0; i < wanted_count; i++) {
        const int index = tc_find_name(wanted[i], names, known);
        if (index < 0) TC_TRY_IN(tc_unknown_name(err, "output", wanted[i], names, known), err, "outputs");
        if (index >= 0 && index < outputs->decoded_count) outputs->chosen |= 1U << index;
    }

    const bool all_raw = tc_find_name("raw", wanted, wanted_count) >= 0;
    for (int i = 0; i < graph->outputs.count; i++) {
        const char *name = graph->outputs.at[i].name;
        const bool hidden = tc_find_name(name, outputs->decoded, outputs->decoded_count) >= 0;
        if (all_raw || (!hidden && tc_find_name(name, wanted, wanted_count) >= 0)) names[outputs->raw_count++] = name;
    }
    return tc_graph_select_outputs(graph, names, outputs->raw_count, err);
}

tc_status tc_check_finite(const char *output, const float *values, int64_t count, tc_error *err) {
    for (int64_t i = 0; i < count; i++) {
        if (isfinite(values[i])) continue;
        return tc_fail(err, TIERCEL_DEVICE_FAULT,
                       "output '%s' holds NaN or infinity: the weights are damaged, or the precision is too low",
                       output);
    }
    return TIERCEL_OK;
}

tc_status tc_outputs_read_raw(const tc_outputs *outputs, const tc_engine *engine, tiercel_result *result,
                              tc_error *err) {
    for (int i = 0; i < outputs->raw_count; i++) {
        const char *name = tc_engine_graph(engine)->outputs.at[i].name;
        const tc_tensor output = tc_engine_read(engine, i);
        if (output.dtype == TC_F32) TC_TRY(tc_check_finite(name, output.data, tc_shape_count(&output.shape), err));
        TC_TRY(tc_result_add_tensor(result, name, &output, err));
    }
    return TIERCEL_OK;
}

json_t *tc_outputs_json(const tc_outputs *outputs, const tc_engine *engine) {
    json_t *list = json_array();
    for (int i = 0; i < outputs->decoded_count; i++) {
        if (outputs->chosen >> i & 1) list = tc_json_append(list, json_string(outputs->decoded[i]));
    }
    for (int i = 0; i < outputs->raw_count; i++) {
        list = tc_json_append(list, tc_json_text(tc_engine_graph(engine)->outputs.at[i].name));
    }
    return list;
}
