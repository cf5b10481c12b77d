/* The routes that describe the server and its models. */
#include "models/graph_cache.h"
#include "server/assets.h"
#include "server/routes.h"

tc_status tc_handle_health(tc_request *request) { return tc_reply_json(request, json_pack("{s:s}", "status", "ok")); }

tc_status tc_handle_info(tc_request *request) {
    const tc_server_limits *limits = &request->site->config.limits;
    tc_service *service = request->service;
    json_t *info = service->graph ? tc_graph_cache_json(service->graph)
                                  : tc_model_json(service->model); /* Neither waits for a run. */
    info = tc_json_put(info, "parameters", tc_service_parameters(service));
    if (service->model) info = tc_json_put(info, "streams", tc_service_streams(service));
    info = tc_json_put(info, "limits",
                       json_pack("{s:i, s:i, s:i, s:i}", "body_mib", limits->body_mib, "connections",
                                 limits->connections, "queue", limits->queue, "idle_seconds", limits->idle_seconds));
    return tc_reply_json(request, info);
}

tc_status tc_handle_models(tc_request *request) {
    json_t *models = json_array();
    for (int i = 0; i < request->site->config.model_count; i++) {
        if (!request->site->services[i].model) continue; /* These are the models that take frames. */
        models = tc_json_append(models, json_pack("{s:s, s:s, s:s}", "id", request->site->services[i].name, "object",
                                                  "model", "owned_by", "tiercel"));
    }
    return tc_reply_json(request, json_pack("{s:s, s:o}", "object", "list", "data", models));
}

/* The file has all but what depends on the build and on the models that are served. */
tc_status tc_handle_openapi(tc_request *request) {
    const tc_asset *file = tc_asset_find("/openapi.json");
    json_t *names = json_array(), *parameters = json_array();
    for (int i = 0; i < request->site->config.model_count; i++) {
        const tc_service *service = &request->site->services[i];
        names = tc_json_append(names, json_string(service->name));
        parameters = tc_json_append(parameters, json_pack("{s:s, s:s, s:o}", "title", service->name, "type", "object",
                                                          "properties", tc_service_parameters(service)));
    }
    json_t *own = json_pack("{s:{s:s}, s:{s:{s:{s:o}, s:{s:o}}}}", "info", "version", tiercel_version(), "components",
                            "schemas", "ModelName", "enum", names, "Params", "anyOf", parameters);
    json_t *description = json_loadb(file->start, file->end - file->start, 0, NULL);
    const bool merged = json_object_update_recursive(description, own) == 0;
    json_decref(own);
    if (!merged) json_decref(description);
    return tc_reply_json(request, merged ? description : NULL);
}
