#include "accuracy/recorder.h"

#include "base/sorting.h"
#include "engine/findings.h"
#include "models/bare_graph.h"
#include "models/estimate.h"
#include "models/model.h"
#include "passes/probes.h"

enum { TIMED_RUNS = 9 };

/* One load, of a model or else a graph. */
typedef struct {
    tc_workload *workload;
    const tc_take *take;
    const char *device;
    tc_recording *recording;
    tiercel_model *model;
    tiercel_graph *graph;
    const tc_runtime *runtime;
} recorder;

/* ---- Loading */

static tc_status open_with(recorder *r, tiercel_options *options, tc_error *err) {
    const tc_workload *w = r->workload;
    const char *precision = r->take->is_reference ? "fp32" : r->take->precision;
    TC_TRY(tiercel_options_set(options, "device", r->device, err));
    if (precision) TC_TRY(tiercel_options_set(options, "precision", precision, err));
    if (w->task.gates.outputs) TC_TRY(tiercel_options_set(options, "outputs", w->task.gates.outputs, err));
    if (w->assumes_parity && !json_object_get(options->values, "parity"))
        TC_TRY(tiercel_options_set(options, "parity", "true", err));
    TC_TRY(w->graph ? tiercel_graph_open(w->graph, w->inputs, w->input_count, options, &r->graph, err)
                    : tiercel_model_open(w->task.model, options, &r->model, err));
    r->runtime = w->graph ? &r->graph->runtime : &r->model->runtime;
    return TIERCEL_OK;
}

static tc_status open_recorder(recorder *r, tc_error *err) {
    tiercel_options options = {json_copy(r->workload->options->values), r->workload->log, r->take->probed,
                               r->take->findings};
    const tc_status status = options.values ? open_with(r, &options, err) : tc_out_of_memory(err);
    json_decref(options.values);
    return status;
}

static json_t *about_json(const recorder *r) {
    const tc_runtime *runtime = r->runtime;
    const tc_graph *graph = tc_engine_graph(runtime->engine);
    json_t *settings = tc_settings_json(&runtime->settings);
    for (int i = 0; i <= TC_SET_MAX_STREAMS && i < runtime->settings.table->count; i++)
        json_object_del(settings, tc_setting_row(runtime->settings.table, i)->name);
    json_t *about = json_pack("{s:s?, s:s, s:s}", "model", r->workload->task.model, "graph_hash",
                              runtime->graph_hash.text, "tiercel", tiercel_version());
    about = tc_json_merge(about, tc_runtime_meta(runtime));
    about = tc_json_put(about, "regions", tc_json_texts(graph->regions + 1, graph->region_count - 1));
    return tc_json_put(about, "settings", settings);
}

/* ---- Running */

static tc_status run(const recorder *r, int index, const tiercel_frame *frame, tiercel_result **result, tc_error *err) {
    if (frame) return tiercel_model_run(r->model, frame, result, err);
    return tiercel_graph_run(r->graph, tc_workload_inputs(r->workload, index), r->workload->input_count, result, err);
}

/* The probes come from the engine, where they also are after a run that gave no result. */
static tc_status record_probes(const recorder *r, tc_record *record, tc_error *err) {
    const tc_graph *graph = tc_engine_graph(r->runtime->engine);
    for (int i = 0; i < graph->outputs.count; i++) {
        const char *name = tc_probe_name(graph->outputs.at[i].name);
        const tc_tensor samples = tc_engine_read(r->runtime->engine, i);
        if (name) TC_TRY(tc_entries_copy(&record->probes, &r->recording->arena, name, &samples, err));
    }
    return TIERCEL_OK;
}

/* A frame with a new time is one that no model takes from a cache. */
static tc_status time_runs(const recorder *r, int index, tiercel_frame *frame, tc_error *err) {
    double ms[TIMED_RUNS];
    /* Exposures lie on the frame's own clock and in its world, which these runs leave. */
    for (int i = 0; frame && i < frame->camera_count; i++) frame->cameras[i].exposure = (tc_exposure){0};
    for (int i = 0; i < TIMED_RUNS; i++) {
        static const double at_rest[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
        if (frame) TC_TRY(tiercel_frame_set_stream(frame, "timing", false, &(double){0.5 * i}, at_rest, err));
        tiercel_result *result;
        TC_TRY(run(r, index, frame, &result, err));
        ms[i] = tiercel_result_ms(result, "device");
        tiercel_result_free(result);
    }
    *r->take->device_ms = tc_median(ms, TIMED_RUNS);
    return TIERCEL_OK;
}

/* The gates of a model that takes prompts compare a row of raw outputs for each answer. */
static tc_status check_gated(const recorder *r, const tiercel_frame *frame, tc_error *err) {
    static const char scope[] = "verify and tune have gates for phrases and example boxes";
    if (r->model->info.tracks)
        return tc_fail(err, TIERCEL_BAD_INPUT, "%s, but not for tracking; leave out the setting track", scope);
    for (int i = 0; i < frame->prompt_count; i++) {
        if (tc_prompt_is_clicks(&frame->prompts[i]))
            return tc_fail(err, TIERCEL_BAD_INPUT, "%s, but not for clicks; leave out prompts[%d]", scope, i);
    }
    return TIERCEL_OK;
}

static tc_status record_run(const recorder *r, int index, tiercel_frame *frame, tc_error *err) {
    const tc_workload *w = r->workload;
    tc_recording *recording = r->recording;
    tc_record *record = &recording->frames[recording->frame_count++];
    *record = (tc_record){w->frame_names[index], w->fingerprints[index]};
    if (frame) TC_TRY(check_gated(r, frame, err));

    tiercel_result *result;
    tc_status status = run(r, index, frame, &result, err);
    if (status == TIERCEL_OK) status = tc_task_record(&w->task, result, &record->outputs, &recording->arena, err);
    tiercel_result_free(result);
    if (status == TIERCEL_OK && r->take->device_ms && index == r->take->frame_count - 1)
        status = time_runs(r, index, frame, err);

    /* That the numbers overflowed is a finding. That the device failed is not. */
    if (status == TIERCEL_DEVICE_FAULT && !r->take->is_reference && !tc_engine_faults(r->runtime->engine)) {
        recording->fault = tc_arena_format(&recording->arena, "%s", err->message);
        status = recording->fault ? TIERCEL_OK : tc_out_of_memory(err);
    }
    return status == TIERCEL_OK ? record_probes(r, record, err) : status;
}

static tc_status record_frames(const recorder *r, tc_error *err) {
    const tc_workload *w = r->workload;
    tc_recording *recording = r->recording;
    recording->about = about_json(r);
    recording->policy = r->runtime->device->target.policy;
    recording->frames = TC_NEW(&recording->arena, tc_record, r->take->frame_count);
    if (!recording->about || !recording->frames) return tc_out_of_memory(err);
    if (r->take->costs) *r->take->costs = tc_model_costs(r->runtime->engine);

    for (int i = 0; i < r->take->frame_count && !recording->fault; i++) {
        if (r->take->findings) r->take->findings->frame = i;
        tiercel_frame *frame = NULL;
        if (!w->graph) TC_TRY(w->read_frame(w->user, w->frame_names[i], &frame, err));
        const tc_status status = record_run(r, i, frame, err);
        tiercel_frame_free(frame);
        TC_TRY_IN(status, err, "%s", w->frame_names[i]);
    }
    return TIERCEL_OK;
}

tc_status tc_record_take(tc_workload *workload, const tc_take *take, tc_recording *recording, tc_error *err) {
    *recording = (tc_recording){0};
    recorder r = {workload, take, take->is_reference ? "cpu" : workload->device, recording};
    tc_status status = open_recorder(&r, err);
    if (status == TIERCEL_OK) status = record_frames(&r, err);
    tiercel_model_close(r.model);
    tiercel_graph_close(r.graph);
    return status;
}

tc_status tc_estimate_policy(tc_workload *workload, const char *precision, double *ms, tc_error *err) {
    recorder r = {workload, &(tc_take){.precision = precision}, workload->estimator};
    const tc_status status = open_recorder(&r, err);
    if (status == TIERCEL_OK) *ms = tc_estimate_frame(r.runtime->engine, r.runtime->device).ms[1];
    tiercel_model_close(r.model);
    tiercel_graph_close(r.graph);
    return status;
}

tc_status tc_record_reference(tc_workload *workload, tc_take take, tc_recording *reference, tc_gates *gates,
                              tc_error *err) {
    take.is_reference = true;
    take.frame_count = workload->frame_count;
    TC_TRY(tc_record_take(workload, &take, reference, err));
    return tc_workload_gates(workload, reference, gates, err);
}
