/* The list of tasks, and that of a bare graph, where nothing is known but its outputs. */
#include "accuracy/task.h"

#include <string.h>

#include "base/numbers.h"
#include "passes/probes.h"

static const tc_task *const model_tasks[] = {&tc_bevdet_task, &tc_meteor_task, &tc_sam3_task};

tc_status tc_task_find(const char *model, const tc_task **task, tc_error *err) {
    *task = model ? NULL : &tc_graph_task;
    for (int i = 0; model && i < TC_COUNT(model_tasks); i++) {
        if (!strcmp(model_tasks[i]->model, model)) *task = model_tasks[i];
    }
    return *task ? TIERCEL_OK : tc_fail(err, TIERCEL_UNSUPPORTED, "%s has no accuracy gates", model);
}

static tc_gate gate_of(const tc_entry *output) {
    if (tc_dtype_is_float(output->tensor.dtype)) return (tc_gate){output->name, output->name, &tc_relative_error, 0.01};
    return (tc_gate){output->name, output->name, &tc_agreement, 0.99};
}

tc_status tc_task_gates(const tc_task *task, const tc_recording *reference, tc_arena *arena, tc_gates *gates,
                        tc_error *err) {
    const tc_entries *outputs = task->gates ? NULL : &reference->frames[0].outputs;
    gates->count = task->gates ? task->gate_count : outputs->count;
    gates->at = TC_NEW(arena, tc_gate, gates->count + 1);
    if (!gates->at) return tc_out_of_memory(err);
    for (int i = 0; i < gates->count; i++) gates->at[i] = task->gates ? task->gates[i] : gate_of(&outputs->at[i]);
    return TIERCEL_OK;
}

tc_tensor tc_raw_output(const tiercel_result *result, const char *name) {
    for (int i = 0; i < result->tensors.count; i++) {
        if (!strcmp(result->tensors.at[i].name, name)) return tc_tensor_view(&result->tensors.at[i]);
    }
    return (tc_tensor){0};
}

static tc_status record_graph(const tiercel_result *result, tc_entries *outputs, tc_arena *arena, tc_error *err) {
    for (int i = 0; i < result->tensors.count; i++) {
        const tiercel_tensor *output = &result->tensors.at[i];
        const tc_tensor tensor = tc_tensor_view(output);
        if (!tc_probe_name(output->name)) TC_TRY(tc_entries_copy(outputs, arena, output->name, &tensor, err));
    }
    return TIERCEL_OK;
}

const tc_task tc_graph_task = {.record = record_graph};
