#include "accuracy/workload.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "accuracy/fingerprint.h"
#include "devices/devices.h"

static void say_once(void *user, tiercel_log_level level, const char *message) {
    const tc_workload *workload = user;
    if (json_object_get(workload->said, message)) return;
    json_object_set_new_nocheck(workload->said, message, json_null());
    tc_log_write(&workload->options->log, level, "%s", message);
}

static tc_status find_estimator(tc_workload *workload, const tc_device_options *options, tc_error *err) {
    tc_device *device;
    const tc_status status = tc_device_open(options, &device, err);
    tc_device_close(device);
    if (status == TIERCEL_OK) workload->estimator = options->name;
    return status == TIERCEL_UNSUPPORTED ? TIERCEL_OK : status;
}

/* Here, unlike in a run, emulation is what `auto` should come to without a GPU. So the device gets its name first. */
static tc_status name_device(tc_workload *workload, const char *given, tc_error *err) {
    tc_pool *pool;
    tc_device *device;
    TC_TRY(tc_pool_create(1, &pool, err));
    const tc_log quiet = {0};
    tc_status status = tc_device_open(&(tc_device_options){given, .pool = pool, .log = &quiet}, &device, err);
    if (status == TIERCEL_OK) {
        snprintf(workload->device, sizeof workload->device, "%s", strcmp(given, "auto") ? given : device->name);
        workload->on_cpu = !device->ops->queue;
        workload->precisions = strcmp(device->name, "cpu") ? device->target.precisions : ~0U;
        if (device->estimator)
            status = find_estimator(workload, &(tc_device_options){device->estimator, .log = &quiet}, err);
    }
    tc_device_close(device);
    tc_pool_free(pool);
    return status;
}

tc_status tc_workload_gates(const tc_workload *workload, tc_recording *reference, tc_gates *gates, tc_error *err) {
    TC_TRY(tc_task_gates(&workload->task, reference, &reference->arena, gates, err));
    TC_TRY_IN(tc_gates_adjust(*gates, workload->bounds, err), err, "gates");
    return TIERCEL_OK;
}

/* A model's gates are known beforehand, so a slip in their bounds need not wait for a run. */
static tc_status check_bounds(const tc_workload *workload, tc_error *err) {
    tc_recording none = {0};
    const tc_status status = workload->graph ? TIERCEL_OK : tc_workload_gates(workload, &none, &(tc_gates){0}, err);
    tc_recording_release(&none);
    return status;
}

static tc_status take_fingerprint(tc_workload *w, int index, tc_error *err) {
    tiercel_frame *frame = NULL;
    if (!w->graph) TC_TRY(w->read_frame(w->user, w->frame_names[index], &frame, err));
    const uint32_t sum =
        frame ? tc_frame_fingerprint(frame) : tc_inputs_fingerprint(tc_workload_inputs(w, index), w->input_count);
    tiercel_frame_free(frame);
    w->fingerprints[index] = tc_arena_format(&w->arena, "%08" PRIx32, sum);
    return w->fingerprints[index] ? TIERCEL_OK : tc_out_of_memory(err);
}

tc_status tc_workload_begin(tc_workload *workload, tc_error *err) {
    workload->said = json_object();
    workload->log = (tc_log){say_once, workload};
    workload->fingerprints = TC_NEW(&workload->arena, const char *, workload->frame_count);
    if (!workload->said || !workload->fingerprints) return tc_out_of_memory(err);
    TC_TRY(check_bounds(workload, err));
    for (int i = 0; i < workload->frame_count; i++) TC_TRY(take_fingerprint(workload, i, err));
    return name_device(workload, tiercel_options_get(workload->options, workload->task.model, "device"), err);
}

void tc_workload_end(tc_workload *workload) {
    json_decref(workload->said);
    tc_arena_release(&workload->arena);
}
