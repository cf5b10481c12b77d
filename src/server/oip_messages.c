/* A request's and a reply's JSON, and the binary tensors that follow it. */
#include <stdlib.h>

#include "base/numbers.h"
#include "graph/ops/element.h"
#include "server/bulk_json.h"
#include "server/oip.h"

tc_status tc_oip_read_count(tc_field field, int64_t most, int64_t *count, tc_error *err) {
    *count = json_integer_value(field.value);
    if (json_is_integer(field.value) && *count >= 0 && *count <= most) return TIERCEL_OK;
    if (json_is_real(field.value)) return tc_field_expected(field, "a whole number without a decimal point", err);
    char wanted[64];
    snprintf(wanted, sizeof wanted, "a whole number from 0 to %lld", (long long)most);
    return tc_field_expected(field, wanted, err);
}

/* Takes a binary input's bytes from the front of `rest`. */
static tc_status find_data(tc_oip_input *in, tc_file *rest, tc_error *err) {
    const tc_field size_field = tc_field_get(tc_field_get(in->field, "parameters"), "binary_data_size");
    if (!size_field.value) {
        in->data = tc_field_get(in->field, "data");
        return json_is_array(in->data.value) ? TIERCEL_OK : tc_field_expected(in->data, "a list", err);
    }
    int64_t size;
    TC_TRY(tc_oip_read_count(size_field, (int64_t)rest->size, &size, err));
    in->binary = (tc_file){rest->bytes, size};
    *rest = (tc_file){rest->bytes + size, rest->size - size};
    return TIERCEL_OK;
}

/* Returns whether all of it fits, and is of the tensor's type. */
static bool flatten(const json_t *data, const tc_tensor *to, int64_t count, int64_t *next) {
    for (size_t i = 0; i < json_array_size(data); i++) {
        if (!flatten(json_array_get(data, i), to, count, next)) return false;
    }
    if (json_is_array(data)) return true;
    if (*next == count) return false;
    const int64_t at = (*next)++;
    if (tc_dtype_is_float(to->dtype)) {
        tc_set_real(to, at, json_number_value(data));
        return json_is_number(data) && isfinite(tc_real_at(to, at));
    }
    const int64_t whole = json_is_integer(data) ? json_integer_value(data) : json_is_true(data);
    tc_set_integer(to, at, whole);
    return (json_is_integer(data) || (to->dtype == TC_BOOL && json_is_boolean(data))) && tc_integer_at(to, at) == whole;
}

bool tc_oip_read_numbers(const tc_oip_input *in, const tc_tensor *to) {
    const int64_t count = tc_shape_count(&to->shape);
    int64_t found = 0;
    return flatten(in->data.value, to, count, &found) && found == count;
}

tc_status tc_oip_read_switch(tc_field owner, const char *name, bool *value, tc_error *err) {
    const tc_field field = tc_field_get(tc_field_get(owner, "parameters"), name);
    return field.value ? tc_field_boolean(field, value, err) : TIERCEL_OK;
}

static tc_status split_body(const tc_request *request, tc_file *json, tc_file *binary, tc_error *err) {
    const tc_file body = request->body;
    const char *length = tc_request_header(request, TC_OIP_JSON_LENGTH);
    char *end = NULL;
    const size_t size = length ? strtoull(length, &end, 10) : body.size;
    if (size > body.size || (end && *end)) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "%s: expected at most the body's %zu bytes, found '%.40s'",
                       TC_OIP_JSON_LENGTH, body.size, length);
    }
    *json = (tc_file){body.bytes, size};
    *binary = (tc_file){body.bytes + size, body.size - size};
    return TIERCEL_OK;
}

static tc_status read_input(tc_oip_input *in, tc_file *binary, tc_error *err) {
    static const char *const keys[] = {"name", "shape", "datatype", "parameters", "data"};
    TC_TRY(tc_field_object(in->field, keys, TC_COUNT(keys), err));
    TC_TRY(tc_field_text(tc_field_get(in->field, "name"), &in->name, err));
    TC_TRY(tc_field_text(tc_field_get(in->field, "datatype"), &in->type, err));
    const tc_field shape = tc_field_get(in->field, "shape");
    for (size_t axis = 0; axis < json_array_size(shape.value); axis++) {
        int64_t size;
        TC_TRY(tc_oip_read_count(tc_field_at(shape, axis), INT32_MAX, &size, err));
    }
    return find_data(in, binary, err);
}

/* KServe's client repeats in the body the model that the path names. The path decides. */
tc_status tc_oip_read_request(const tc_request *request, tc_oip_input_fn *take, void *context, json_t **json,
                              tc_error *err) {
    static const char *const keys[] = {"id", "model_name", "model_version", "parameters", "inputs", "outputs"};
    tc_file text, binary;
    TC_TRY(split_body(request, &text, &binary, err));
    TC_TRY(tc_bulk_json_parse(text, json, err));
    const tc_field root = {*json}, inputs = tc_field_get(root, "inputs");
    TC_TRY(tc_field_object(root, keys, TC_COUNT(keys), err));
    if (!json_is_array(inputs.value)) return tc_field_expected(inputs, "a list of tensors", err);
    for (size_t i = 0; i < json_array_size(inputs.value); i++) {
        tc_oip_input in = {tc_field_at(inputs, i)};
        TC_TRY(read_input(&in, &binary, err));
        TC_TRY(take(context, &in, err));
    }
    return binary.size ? tc_field_fail(inputs, err, "%zu bytes of the body belong to no input", binary.size)
                       : TIERCEL_OK;
}

static tc_status reply_in_binary(tc_request *request, const json_t *header, const tc_file *parts, int count,
                                 tc_error *err) {
    tc_reply_draft draft;
    TC_TRY(tc_reply_begin(&draft, err));
    const bool has_header = json_dumpf(header, draft.stream, 0) == 0;
    char header_size[24];
    snprintf(header_size, sizeof header_size, "%ld", ftell(draft.stream));
    for (int i = 0; i < count; i++) fwrite(parts[i].bytes, 1, parts[i].size, draft.stream);
    TC_TRY(tc_reply_end(request, "application/octet-stream", &draft));
    const bool whole = has_header && MHD_add_response_header(request->reply, TC_OIP_JSON_LENGTH, header_size);
    return whole ? TIERCEL_OK : tc_out_of_memory(err);
}

tc_status tc_oip_reply(tc_request *request, const char *id, json_t *outputs, const tc_file *binary, int count,
                       tc_error *err) {
    json_t *header = json_pack("{s:s, s:s, s:s*, s:o}", "model_name", request->service->name, "model_version",
                               TC_OIP_VERSION, "id", id, "outputs", outputs);
    if (!count) return tc_reply_json(request, header);
    const tc_status status = reply_in_binary(request, header, binary, count, err);
    json_decref(header);
    return status;
}
