#include "models/outputs.h"

#include <float.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/numbers.h"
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

/* A loop of fixed length and with no exit is vectorised. */
static bool are_finite(const float *values, int64_t count) {
    enum { RUN = 256 };
    int finite = 1;
    for (; count >= RUN; values += RUN, count -= RUN) {
        for (int i = 0; i < RUN; i++) finite &= fabsf(values[i]) <= FLT_MAX;
    }
    for (int64_t i = 0; i < count; i++) finite &= fabsf(values[i]) <= FLT_MAX;
    return finite;
}

static tc_status not_finite(const char *output, tc_error *err) {
    return tc_fail(err, TIERCEL_DEVICE_FAULT,
                   "output '%s' holds NaN or infinity: the weights are damaged, or the precision is too low", output);
}

tc_status tc_check_finite(const char *output, const float *values, int64_t count, tc_error *err) {
    return are_finite(values, count) ? TIERCEL_OK : not_finite(output, err);
}

enum { TASK_BYTES = 128 << 10 }; /* They are still in cache when they are checked. */

typedef struct {
    const tc_tensor *from;
    char *to;
    atomic_bool *spoiled;
} output_copy;

static void copy_part(const void *context, int64_t task, int thread) {
    (void)thread;
    const output_copy *copy = context;
    const int64_t first = task * TASK_BYTES, bytes = tc_min(TASK_BYTES, (int64_t)tc_tensor_bytes(copy->from) - first);
    const void *part = memcpy(copy->to + first, (const char *)copy->from->data + first, bytes);
    if (copy->from->dtype == TC_F32 && !are_finite(part, bytes / (int64_t)sizeof(float))) *copy->spoiled = true;
}

tc_status tc_copy_output(tc_pool *pool, const char *name, const tc_tensor *output, void *to, tc_error *err) {
    atomic_bool spoiled = false;
    tc_pool_run(pool, tc_ceil_div((int64_t)tc_tensor_bytes(output), TASK_BYTES), copy_part,
                &(output_copy){output, to, &spoiled});
    return spoiled ? not_finite(name, err) : TIERCEL_OK;
}

tc_status tc_outputs_read_raw(const tc_outputs *outputs, const tc_runtime *runtime, tiercel_result *result,
                              tc_error *err) {
    for (int i = 0; i < outputs->raw_count; i++) {
        const char *name = tc_engine_graph(runtime->engine)->outputs.at[i].name;
        const tc_tensor output = tc_engine_read(runtime->engine, i);
        TC_TRY(tc_result_add_tensor(result, name, &(tc_tensor){output.dtype, output.shape}, err));
        void *copy = (void *)result->tensors.at[result->tensors.count - 1].data;
        TC_TRY(tc_copy_output(runtime->pool, name, &output, copy, err));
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
