/* Each output is one string of bytes: the result's JSON, or a file. Within JSON, a file is in base64. */
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "server/attachments.h"
#include "server/oip.h"

const char *const tc_oip_output_names[TC_OIP_OUTPUT_COUNT] = {"result", "picture", "npz"};

static tc_status write_result(const tc_job *job, uint8_t **bytes, size_t *size, tc_error *err) {
    char *text;
    TC_TRY(tc_json_write(tc_job_result_json(job), &text, err));
    *bytes = (uint8_t *)text;
    *size = strlen(text);
    return TIERCEL_OK;
}

static tc_attachment_fn *const makers[TC_OIP_OUTPUT_COUNT] = {write_result, tc_attachment_picture, tc_attachment_npz};

static tc_status read_wish(tc_field field, bool is_binary, tc_oip_wishes *wishes, tc_error *err) {
    const char *name;
    TC_TRY(tc_field_text(tc_field_get(field, "name"), &name, err));
    const int output = tc_find_name(name, tc_oip_output_names, TC_OIP_OUTPUT_COUNT);
    if (output < 0)
        TC_TRY_AT(tc_unknown_name(err, "output", name, tc_oip_output_names, TC_OIP_OUTPUT_COUNT), field, err);
    for (int i = 0; i < wishes->count; i++) {
        if ((int)wishes->at[i].output == output) return tc_field_fail(field, err, "'%s' is asked for twice", name);
    }
    TC_TRY(tc_oip_read_switch(field, "binary_data", &is_binary, err));
    wishes->at[wishes->count].output = output;
    wishes->at[wishes->count++].is_binary = is_binary;
    return TIERCEL_OK;
}

tc_status tc_oip_read_wishes(tc_field request, tc_oip_wishes *wishes, tc_error *err) {
    const tc_field id = tc_field_get(request, "id"), outputs = tc_field_get(request, "outputs");
    bool is_binary = false;
    TC_TRY(tc_oip_read_switch(request, "binary_data_output", &is_binary, err));
    *wishes = (tc_oip_wishes){0};
    if (id.value) TC_TRY(tc_field_text(id, &wishes->id, err));
    if (outputs.value && !json_is_array(outputs.value)) return tc_field_expected(outputs, "a list", err);
    for (size_t i = 0; i < json_array_size(outputs.value); i++) {
        TC_TRY(read_wish(tc_field_at(outputs, i), is_binary, wishes, err));
    }
    if (wishes->count) return TIERCEL_OK;
    for (; wishes->count < TC_OIP_OUTPUT_COUNT; wishes->count++) { /* Naming none asks for all. */
        wishes->at[wishes->count].output = wishes->count;
        wishes->at[wishes->count].is_binary = is_binary;
    }
    return TIERCEL_OK;
}

json_t *tc_oip_tensor_json(const char *name) {
    return json_pack("{s:s, s:s, s:[i]}", "name", name, "datatype", "BYTES", "shape", 1);
}

enum { LENGTH_BYTES = 4 }; /* before a binary string, the lowest first */

static json_t *output_json(tc_oip_output output, bool is_binary, tc_file made) {
    json_t *tensor = tc_oip_tensor_json(tc_oip_output_names[output]);
    if (is_binary) {
        return tc_json_put(tensor, "parameters",
                           json_pack("{s:I}", "binary_data_size", LENGTH_BYTES + (json_int_t)made.size));
    }
    json_t *text = output == TC_OIP_RESULT ? json_stringn((const char *)made.bytes, made.size)
                                           : tc_json_base64(made.bytes, made.size);
    return tc_json_put(tensor, "data", json_pack("[o]", text));
}

static tc_status make_and_reply(const tc_job *job, const tc_oip_wishes *wishes, tc_file *made, tc_error *err) {
    for (int i = 0; i < wishes->count; i++) {
        uint8_t *bytes;
        const tc_oip_output output = wishes->at[i].output;
        TC_TRY_IN(makers[output](job, &bytes, &made[i].size, err), err, "%s", tc_oip_output_names[output]);
        made[i].bytes = bytes;
    }
    json_t *outputs = json_array();
    uint8_t lengths[TC_OIP_OUTPUT_COUNT][LENGTH_BYTES];
    tc_file binary[2 * TC_OIP_OUTPUT_COUNT];
    int parts = 0;
    for (int i = 0; i < wishes->count; i++) {
        outputs = tc_json_append(outputs, output_json(wishes->at[i].output, wishes->at[i].is_binary, made[i]));
        if (!wishes->at[i].is_binary) continue;
        for (int byte = 0; byte < LENGTH_BYTES; byte++) lengths[i][byte] = (uint8_t)(made[i].size >> 8 * byte);
        binary[parts++] = (tc_file){lengths[i], LENGTH_BYTES};
        binary[parts++] = made[i];
    }
    return tc_oip_reply(job->request, wishes->id, outputs, binary, parts, err);
}

tc_status tc_oip_answer(const tc_job *job, const tc_oip_wishes *wishes, tc_error *err) {
    tc_file made[TC_OIP_OUTPUT_COUNT] = {0};
    const tc_status status = make_and_reply(job, wishes, made, err);
    for (int i = 0; i < TC_COUNT(made); i++) tc_free((void *)made[i].bytes);
    return status;
}
