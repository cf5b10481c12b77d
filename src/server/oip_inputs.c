/* The input "frame" is a frame's JSON. Each other input is a camera's image: a file as BYTES, or pixels as UINT8. */
#include <string.h>

#include "server/bulk_json.h"
#include "server/oip.h"

/* In binary, a string follows its length: four bytes, the lowest first. */
static tc_status read_one_string(const tc_oip_input *in, tc_file *string, tc_error *err) {
    const uint8_t *b = in->binary.bytes;
    if (in->binary.size >= 4 && (b[0] | b[1] << 8 | b[2] << 16 | (size_t)b[3] << 24) == in->binary.size - 4) {
        *string = (tc_file){b + 4, in->binary.size - 4};
        return TIERCEL_OK;
    }
    const json_t *text = json_array_get(in->data.value, 0);
    *string = (tc_file){(const uint8_t *)json_string_value(text), json_string_length(text)};
    if (string->bytes && json_array_size(in->data.value) == 1) return TIERCEL_OK;
    return tc_field_fail(in->field, err, "expected one string of bytes");
}

/* Some clients put an axis for the batch in front. */
static tc_status check_string_shape(const tc_oip_input *in, tc_error *err) {
    const tc_field shape = tc_field_get(in->field, "shape");
    bool holds_one = json_is_array(shape.value);
    for (size_t i = 0; i < json_array_size(shape.value); i++)
        holds_one &= json_integer_value(json_array_get(shape.value, i)) == 1;
    return holds_one ? TIERCEL_OK : tc_field_expected(shape, "[1], for one string of bytes", err);
}

static tc_status read_string_input(tc_job *job, tc_oip_input *in, tc_error *err) {
    tc_file string;
    TC_TRY(check_string_shape(in, err));
    while (json_array_size(in->data.value) == 1 && json_is_array(json_array_get(in->data.value, 0)))
        in->data.value = json_array_get(in->data.value, 0); /* It may be nested as the shape is. */
    TC_TRY(read_one_string(in, &string, err));
    if (strcmp(in->name, "frame") == 0) {
        if (job->frame_json) return tc_field_fail(in->field, err, "'frame' is given twice");
        TC_TRY_AT(tc_bulk_json_parse(string, &job->frame_json, err), in->field, err);
        return TIERCEL_OK;
    }
    if (in->binary.bytes) return tc_uploads_add_file(&job->uploads, in->name, in->field, string, err);
    return tc_uploads_add_base64(&job->uploads, in->name, tc_field_at(in->data, 0), err);
}

static tc_status read_pixel_input(tc_job *job, const tc_oip_input *in, tc_error *err) {
    const tc_field shape = tc_field_get(in->field, "shape");
    const size_t first = json_array_size(shape.value) == 4 && json_integer_value(json_array_get(shape.value, 0)) == 1;
    if (json_array_size(shape.value) != first + 3 || json_integer_value(json_array_get(shape.value, first + 2)) != 3) {
        return tc_field_expected(shape, "[height, width, 3]", err);
    }
    int64_t height, width;
    TC_TRY(tc_oip_read_count(tc_field_at(shape, first), TC_MAX_IMAGE_SIDE, &height, err));
    TC_TRY(tc_oip_read_count(tc_field_at(shape, first + 1), TC_MAX_IMAGE_SIDE, &width, err));
    const size_t size = height * width * 3;
    tc_file pixels = in->binary;
    if (!pixels.bytes && size <= job->request->body.size) {
        uint8_t *start = TC_NEW(&job->request->arena, uint8_t, size);
        if (!start) return tc_out_of_memory(err);
        if (tc_oip_read_numbers(in, &(tc_tensor){TC_U8, TC_SHAPE(height, width, 3), start}))
            pixels = (tc_file){start, size};
    }
    const char *form = in->binary.bytes ? "" : ", without a decimal point";
    if (pixels.size != size) return tc_field_fail(in->field, err, "expected %zu values from 0 to 255%s", size, form);
    const tc_image image = {pixels.bytes, TIERCEL_PIXELS_RGB, (int)width, (int)height};
    return tc_uploads_add_pixels(&job->uploads, in->name, in->field, image, err);
}

static tc_status read_input(void *job, tc_oip_input *in, tc_error *err) {
    const tc_field type = tc_field_get(in->field, "datatype");
    if (strcmp(in->type, "BYTES") == 0) return read_string_input(job, in, err);
    if (strcmp(in->type, "UINT8") == 0 && strcmp(in->name, "frame") != 0) return read_pixel_input(job, in, err);
    return tc_field_expected(type, "BYTES, or UINT8 for an image's pixels", err);
}

tc_status tc_oip_read_inputs(tc_job *job, json_t **json, tc_error *err) {
    TC_TRY(tc_oip_read_request(job->request, read_input, job, json, err));
    const tc_field root = {*json}, inputs = tc_field_get(root, "inputs");
    if (json_object_get(tc_field_get(root, "parameters").value, "sequence_id")) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "parameters.sequence_id: give it as stream.id in the input 'frame'");
    }
    return job->frame_json ? TIERCEL_OK : tc_field_fail(inputs, err, "there is none named 'frame'");
}
