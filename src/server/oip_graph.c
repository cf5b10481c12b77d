/* The tensors of a request are an ONNX file's own inputs, and those of the reply its outputs. */
#include <string.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "graph/ops/element.h"
#include "models/graph_cache.h"
#include "server/oip.h"

enum { MOST_INPUTS = 10000, MOST_JSON_NUMBERS = 1 << 22 };

static const char *const type_names[] = {
    [TC_BOOL] = "BOOL", [TC_U8] = "UINT8",  [TC_U16] = "UINT16", [TC_U32] = "UINT32", [TC_U64] = "UINT64",
    [TC_I8] = "INT8",   [TC_I16] = "INT16", [TC_I32] = "INT32",  [TC_I64] = "INT64",  [TC_F16] = "FP16",
    [TC_BF16] = "BF16", [TC_F32] = "FP32",  [TC_F64] = "FP64",
};

/* The protocol has no way to say that a type or a rank is unknown, so such a port leaves it out. */
static json_t *ports_json(const json_t *declared) {
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(declared); i++) {
        json_t *port = json_array_get(declared, i), *shape = json_object_get(port, "shape");
        const char *dtype = json_string_value(json_object_get(port, "dtype")), *type = NULL;
        for (int k = 0; dtype && k < TC_COUNT(type_names); k++) {
            if (type_names[k] && !strcmp(dtype, tc_dtype_name(k))) type = type_names[k];
        }
        if (json_is_true(json_object_get(port, "optional"))) continue;
        list = tc_json_append(list, json_pack("{s:O, s:s*, s:O*}", "name", json_object_get(port, "name"), "datatype",
                                              type, "shape", json_is_array(shape) ? shape : NULL));
    }
    return list;
}

json_t *tc_oip_graph_ports(const tiercel_graph_cache *graph) {
    json_t *declared = tc_graph_cache_json(graph);
    json_t *ports = json_pack("{s:o, s:o}", "inputs", ports_json(json_object_get(declared, "inputs")), "outputs",
                              ports_json(json_object_get(declared, "outputs")));
    json_decref(declared);
    return ports;
}

/* ---- The request */

typedef struct {
    tc_request *request;
    json_t *json;
    TC_LIST(tiercel_tensor) inputs;
    tiercel_result *result;
} inference;

static tc_status read_type(const tc_oip_input *in, tc_tensor *tensor, tc_error *err) {
    const tc_field type = tc_field_get(in->field, "datatype"), shape = tc_field_get(in->field, "shape");
    for (int k = 0; k < TC_COUNT(type_names); k++) {
        if (type_names[k] && !strcmp(in->type, type_names[k])) tensor->dtype = k;
    }
    if (!tensor->dtype) return tc_field_expected(type, "a type of number, such as FP32", err);
    if (!json_is_array(shape.value) || json_array_size(shape.value) > TC_MAX_RANK)
        return tc_field_expected(shape, "a list of at most 8 sizes", err);
    for (tc_shape *s = &tensor->shape; s->rank < (int)json_array_size(shape.value); s->rank++)
        s->dim[s->rank] = json_integer_value(json_array_get(shape.value, s->rank));
    return tc_shape_is_valid(&tensor->shape) ? TIERCEL_OK : tc_field_fail(shape, err, "it is far too large");
}

static tc_status read_input(void *context, tc_oip_input *in, tc_error *err) {
    inference *own = context;
    tc_arena *arena = &own->request->arena;
    tc_tensor tensor = {.data = (void *)in->binary.bytes};
    TC_TRY(read_type(in, &tensor, err));
    const int64_t count = tc_shape_count(&tensor.shape);
    bool fits = in->binary.bytes && in->binary.size == tc_tensor_bytes(&tensor);
    if (!in->binary.bytes && count <= (int64_t)own->request->body.size) {
        if (!(tensor.data = tc_arena_alloc(arena, count, tc_dtype_size(tensor.dtype)))) return tc_out_of_memory(err);
        fits = tc_oip_read_numbers(in, &tensor);
    }
    const char *form = in->binary.bytes || tc_dtype_is_float(tensor.dtype) ? "" : ", without a decimal point";
    if (!fits) return tc_field_fail(in->field, err, "expected %lld values of %s%s", (long long)count, in->type, form);
    if (own->inputs.count == MOST_INPUTS) return tc_field_fail(in->field, err, "there are over %d inputs", MOST_INPUTS);
    const int64_t *shape = tc_arena_copy(arena, tensor.shape.dim, sizeof tensor.shape.dim);
    own->inputs.at =
        tc_arena_grow(arena, own->inputs.at, own->inputs.count, &own->inputs.capacity, sizeof(tiercel_tensor));
    if (!shape || !own->inputs.at) return tc_out_of_memory(err);
    own->inputs.at[own->inputs.count++] =
        (tiercel_tensor){in->name, (tiercel_dtype)tensor.dtype, tensor.shape.rank, shape, tensor.data};
    return TIERCEL_OK;
}

static tc_status run_in_turn(inference *own, tc_ticket *ticket, tc_error *err) {
    tc_service *service = own->request->service;
    TC_TRY(tc_oip_read_request(own->request, read_input, own, &own->json, err));
    const double parsed = tc_now_ms();
    tc_request_queue_wait_to_run(&service->queue, ticket, NULL);
    const double started = tc_now_ms();
    TC_TRY(tiercel_graph_cache_run(service->graph, own->inputs.at, own->inputs.count, &own->result, err));
    const double ended = tc_now_ms();
    service->last_run_ms = (int)(ended - started);
    tc_histogram_add(&service->phases[TC_REQUEST_PHASE_QUEUE], started - parsed);
    tc_histogram_add(&service->phases[TC_REQUEST_PHASE_MODEL_CALL], ended - started);
    tc_histogram_add(&service->phases[TC_REQUEST_PHASE_TOTAL], ended - own->request->arrived_ms);
    return TIERCEL_OK;
}

/* ---- The reply */

typedef struct {
    json_t *outputs;
    tc_file *binary;
    int binary_count;
    int64_t numbers; /* in the JSON */
} reply;

static json_t *element_json(const tc_tensor *t, int64_t i) {
    if (t->dtype == TC_BOOL) return json_boolean(tc_integer_at(t, i));
    if (tc_dtype_is_float(t->dtype)) return isfinite(tc_real_at(t, i)) ? json_real(tc_real_at(t, i)) : NULL;
    return tc_integer_at(t, i) <= INT64_MAX ? json_integer((json_int_t)tc_integer_at(t, i)) : NULL;
}

static tc_status add_output(reply *r, const tiercel_tensor *output, bool is_binary, tc_error *err) {
    const tc_tensor t = tc_tensor_view(output);
    json_t *tensor = json_pack("{s:o, s:s, s:o}", "name", tc_json_text(output->name), "datatype", type_names[t.dtype],
                               "shape", tc_json_integers(t.shape.dim, t.shape.rank));
    if (is_binary) {
        r->binary[r->binary_count++] = (tc_file){t.data ? t.data : (const void *)"", tc_tensor_bytes(&t)};
        tensor =
            tc_json_put(tensor, "parameters", json_pack("{s:I}", "binary_data_size", (json_int_t)tc_tensor_bytes(&t)));
    } else {
        const int64_t count = tc_shape_count(&t.shape);
        json_t *data = (r->numbers += count) <= MOST_JSON_NUMBERS ? json_array() : NULL;
        for (int64_t i = 0; data && i < count; i++) data = tc_json_append(data, element_json(&t, i));
        if (!(tensor = tc_json_put(tensor, "data", data))) {
            return tc_fail(err, TIERCEL_BAD_INPUT,
                           "output '%s' is too large for JSON, or holds a number that JSON cannot, such as NaN: ask "
                           "for it with binary_data",
                           output->name);
        }
    }
    return (r->outputs = tc_json_append(r->outputs, tensor)) ? TIERCEL_OK : tc_out_of_memory(err);
}

/* Naming none asks for all. */
static tc_status add_outputs(const inference *own, reply *r, tc_error *err) {
    const tc_field root = {own->json}, wishes = tc_field_get(root, "outputs");
    int count = 0;
    while (tiercel_result_tensor(own->result, count)) count++;
    const char **names = TC_NEW(&own->request->arena, const char *, count);
    if (!names || !(r->binary = TC_NEW(&own->request->arena, tc_file, count))) return tc_out_of_memory(err);
    for (int i = 0; i < count; i++) names[i] = tiercel_result_tensor(own->result, i)->name;
    const size_t named = json_array_size(wishes.value);
    if ((wishes.value && !json_is_array(wishes.value)) || named > (size_t)count)
        return tc_field_expected(wishes, "a list of the graph's outputs", err);
    for (int i = 0; i < (named ? (int)named : count); i++) {
        const tc_field wish = tc_field_at(wishes, i);
        const char *name = names[i];
        bool is_binary = false;
        TC_TRY(tc_oip_read_switch(root, "binary_data_output", &is_binary, err));
        TC_TRY(tc_oip_read_switch(wish, "binary_data", &is_binary, err));
        if (named) TC_TRY(tc_field_text(tc_field_get(wish, "name"), &name, err));
        const int index = named ? tc_find_name(name, names, count) : i;
        if (index < 0) TC_TRY_AT(tc_unknown_name(err, "output", name, names, count), wish, err);
        TC_TRY(add_output(r, tiercel_result_tensor(own->result, index), is_binary, err));
    }
    return TIERCEL_OK;
}

static tc_status answer(const inference *own, tc_error *err) {
    const tc_field id_field = tc_field_get((tc_field){own->json}, "id");
    const char *id = NULL;
    if (id_field.value) TC_TRY(tc_field_text(id_field, &id, err));
    reply r = {json_array()};
    const tc_status status = add_outputs(own, &r, err);
    if (!status) return tc_oip_reply(own->request, id, r.outputs, r.binary, r.binary_count, err);
    json_decref(r.outputs);
    return status;
}

tc_status tc_oip_infer_graph(tc_request *request) {
    inference own = {request};
    tc_ticket ticket;
    tc_request_queue_join(&request->service->queue, &ticket);
    request->service->arrived++;
    tc_status status = run_in_turn(&own, &ticket, &request->err);
    tc_request_queue_leave(&request->service->queue, &ticket);
    if (!status) status = answer(&own, &request->err);
    tiercel_result_free(own.result);
    json_decref(own.json);
    return status;
}
