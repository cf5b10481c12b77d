/* The public calls that run a model or a graph, and tell where the time went. */
#include "models/profile.h"

#include "api/entry.h"
#include "models/bare_graph.h"
#include "models/model.h"

static tc_status profile(tc_profile_request *request, tiercel_result **wanted, char **out, tc_error *err) {
    request->needs_result = wanted;
    tiercel_result *result;
    json_t *report;
    TC_TRY(tc_result_create(&result, err));
    pthread_mutex_lock(&request->runtime->lock);
    tc_status status = tc_profile(request, result, &report, err);
    pthread_mutex_unlock(&request->runtime->lock);
    if (status == TIERCEL_OK) status = tc_json_write(report, out, err);
    if (status == TIERCEL_OK && wanted) {
        *wanted = result;
    } else {
        tc_result_free(result);
    }
    return status;
}

typedef struct {
    tiercel_model *model;
    const tiercel_frame *frame;
} model_call;

static tc_status run_model(const void *context, tiercel_result *result, tc_error *err) {
    const model_call *call = context;
    return tc_model_run(call->model, call->frame, NULL, result, err);
}

tiercel_status tiercel_model_profile(tiercel_model *model, const tiercel_frame *frame, tiercel_result **result,
                                     char **out, tiercel_error *err) {
    if (result) *result = NULL;
    TC_ENTER_OUT(out, err);
    TC_REQUIRE(model, err);
    TC_REQUIRE(frame, err);
    const model_call call = {model, frame};
    tc_profile_request request = {&model->runtime, model->info.name, .call = run_model, .context = &call};
    for (int i = 0; i < frame->camera_count; i++) request.decode_ms += frame->cameras[i].decode_ms;
    return profile(&request, result, out, err);
}

typedef struct {
    tiercel_graph *graph;
    const tiercel_tensor *inputs;
    size_t count;
} graph_call;

static tc_status run_graph(const void *context, tiercel_result *result, tc_error *err) {
    const graph_call *call = context;
    return tc_bare_graph_run(call->graph, call->inputs, call->count, result, err);
}

tiercel_status tiercel_graph_profile(tiercel_graph *graph, const tiercel_tensor *inputs, size_t count,
                                     tiercel_result **result, char **out, tiercel_error *err) {
    if (result) *result = NULL;
    TC_ENTER_OUT(out, err);
    TC_REQUIRE(graph, err);
    const graph_call call = {graph, inputs, count};
    return profile(&(tc_profile_request){&graph->runtime, .call = run_graph, .context = &call}, result, out, err);
}
