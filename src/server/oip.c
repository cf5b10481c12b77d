#include "server/oip.h"

#include "server/routes.h"

/* The server listens only once its models are ready, and refuses every request when it is stopping. */

tc_status tc_handle_oip_live(tc_request *request) { return tc_reply_json(request, json_pack("{s:b}", "live", true)); }

tc_status tc_handle_oip_ready(tc_request *request) { return tc_reply_json(request, json_pack("{s:b}", "ready", true)); }

tc_status tc_handle_oip_model_ready(tc_request *request) {
    return tc_reply_json(request, json_pack("{s:s, s:b}", "name", request->service->name, "ready", true));
}

tc_status tc_handle_oip_server(tc_request *request) {
    return tc_reply_json(request, json_pack("{s:s, s:s, s:[s]}", "name", "tiercel", "version", tiercel_version(),
                                            "extensions", "binary_tensor_data"));
}

static json_t *model_ports(const tc_model_info *model) {
    json_t *inputs = json_pack("[o]", tc_oip_tensor_json("frame")), *outputs = json_array();
    if (model->takes_prompts) inputs = tc_json_append(inputs, tc_oip_tensor_json(TC_LONE_CAMERA));
    for (int i = 0; i < model->camera_count; i++)
        inputs = tc_json_append(inputs, tc_oip_tensor_json(model->cameras[i]));
    for (int i = 0; i < TC_OIP_OUTPUT_COUNT; i++) {
        outputs = tc_json_append(outputs, tc_oip_tensor_json(tc_oip_output_names[i]));
    }
    return json_pack("{s:o, s:o}", "inputs", inputs, "outputs", outputs);
}

tc_status tc_handle_oip_model(tc_request *request) {
    json_t *own = request->service->graph ? tc_oip_graph_ports(request->service->graph)
                                          : model_ports(&request->service->model->info);
    return tc_reply_json(request, tc_json_merge(json_pack("{s:s, s:[s], s:s}", "name", request->service->name,
                                                          "versions", TC_OIP_VERSION, "platform", "tiercel"),
                                                own));
}

typedef struct {
    json_t *json;
    tc_oip_wishes wishes;
} inference;

static tc_status read_inference(tc_job *job, tc_error *err) {
    inference *own = job->own;
    TC_TRY(tc_oip_read_inputs(job, &own->json, err));
    return tc_oip_read_wishes((tc_field){own->json}, &own->wishes, err);
}

static tc_status answer_inference(tc_job *job, tc_error *err) {
    return tc_oip_answer(job, &((inference *)job->own)->wishes, err);
}

tc_status tc_handle_oip_infer(tc_request *request) {
    if (request->service->graph) return tc_oip_infer_graph(request);
    inference own = {0};
    const tc_status status = tc_job_serve(request, &(tc_protocol){read_inference, answer_inference}, &own);
    json_decref(own.json);
    return status;
}
