#include "server/service.h"

#include <stdlib.h>
#include <string.h>

const char *const tc_request_phase_names[TC_REQUEST_PHASE_COUNT] = {"queue", "decode", "model_call", "total"};

tc_status tc_service_open(const tc_served *served, tc_service *service, tc_error *err) {
    tiercel_model *model = served->model;
    *service = (tc_service){served->name,
                            model,
                            served->graph,
                            .spares = TC_NO_SPARES,
                            .queue = TC_EMPTY_REQUEST_QUEUE,
                            .streams_lock = PTHREAD_MUTEX_INITIALIZER};
    if (!model) return TIERCEL_OK;
    TC_TRY(tiercel_model_streams_json(service->model, &service->streams, err));
    return tc_pool_create((int)model->runtime.settings.at[TC_SET_THREADS].number, &service->decoders, err);
}

void tc_service_close(tc_service *service) {
    tc_spares_release(&service->spares);
    tc_pool_free(service->decoders);
    tiercel_text_free(service->streams);
}

static void note_streams(tc_service *service) {
    char *streams;
    if (tiercel_model_streams_json(service->model, &streams, NULL) != TIERCEL_OK) return;
    pthread_mutex_lock(&service->streams_lock);
    tiercel_text_free(service->streams);
    service->streams = streams;
    pthread_mutex_unlock(&service->streams_lock);
}

tc_status tc_service_run(tc_service *service, const tiercel_frame *frame, const tiercel_frame *next,
                         tiercel_result **out, tc_error *err) {
    const tc_status status = tiercel_model_run_ahead(service->model, frame, next, out, err);
    if (status == TIERCEL_OK) service->last_run_ms = (int)tiercel_result_ms(*out, "total");
    note_streams(service);
    return status;
}

json_t *tc_service_streams(tc_service *service) {
    pthread_mutex_lock(&service->streams_lock);
    json_t *streams = json_loads(service->streams, 0, NULL);
    pthread_mutex_unlock(&service->streams_lock);
    return streams;
}

/* The range is such as "[0, 1]" or "(0, 100]". */
static json_t *bounds_schema(const char *range) {
    char *end;
    const double low = strtod(range + 1, &end), high = strtod(end + 1, &end);
    return json_pack("{s:f, s:f}", *range == '(' ? "exclusiveMinimum" : "minimum", low,
                     *end == ')' ? "exclusiveMaximum" : "maximum", high);
}

static json_t *type_schema(const tiercel_setting *setting) {
    switch (setting->type) {
    case TIERCEL_SETTING_BOOLEAN: return json_pack("{s:s}", "type", "boolean");
    case TIERCEL_SETTING_INTEGER:
        return tc_json_merge(json_pack("{s:s}", "type", "integer"), bounds_schema(setting->range));
    case TIERCEL_SETTING_NUMBER:
        return tc_json_merge(json_pack("{s:s}", "type", "number"), bounds_schema(setting->range));
    case TIERCEL_SETTING_PER_CLASS: return json_pack("{s:[s, s, s]}", "type", "string", "array", "object");
    case TIERCEL_SETTING_SET: return json_pack("{s:[s, s, s]}", "type", "string", "array", "integer");
    default: return json_pack("{s:s}", "type", "string");
    }
}

json_t *tc_service_parameters(const tc_service *service) {
    json_t *parameters = json_object();
    if (!service->model) return parameters;
    const tc_settings *settings = &service->model->runtime.settings;
    for (int i = 0; i < settings->table->count; i++) {
        const tiercel_setting *setting = tc_setting_row(settings->table, i);
        if (!setting->per_call) continue;
        json_t *schema = tc_json_put(type_schema(setting), "description", json_string(setting->help));
        if (settings->at[i].text) schema = tc_json_put(schema, "default", tc_setting_json(settings, i));
        parameters = tc_json_put(parameters, setting->name, schema);
    }
    return parameters;
}
