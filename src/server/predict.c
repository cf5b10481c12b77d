/* POST /predict */
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "server/attachments.h"
#include "server/bulk_json.h"
#include "server/form.h"
#include "server/routes.h"

typedef struct {
    bool wants_picture, wants_npz;
    tc_status status;
    tc_error *err;
} query;

static tc_status read_option(query *q, const char *name, const char *value, tc_error *err) {
    static const char *const names[] = {"format", "picture"}, *const formats[] = {"json", "npz"};
    if (strcmp(name, "picture") == 0) {
        if (tc_parse_boolean(value, &q->wants_picture)) return TIERCEL_OK;
        return tc_fail(err, TIERCEL_BAD_INPUT, "picture: expected true or false, found '%.80s'", value);
    }
    if (strcmp(name, "format") != 0) return tc_unknown_name(err, "query parameter", name, names, TC_COUNT(names));
    q->wants_npz = strcmp(value, "npz") == 0;
    if (tc_find_name(value, formats, TC_COUNT(formats)) >= 0) return TIERCEL_OK;
    return tc_unknown_name(err, "format", value, formats, TC_COUNT(formats));
}

static enum MHD_Result on_option(void *user, enum MHD_ValueKind kind, const char *name, const char *value) {
    (void)kind;
    query *q = user;
    q->status = read_option(q, name, value ? value : "", q->err);
    return q->status == TIERCEL_OK ? MHD_YES : MHD_NO;
}

/* Whatever is no form is taken for JSON: curl and others label a body as something else unless they are told. */
static tc_status read_frame(tc_job *job, tc_error *err) {
    if (tc_is_form(job->request)) return tc_form_read(job, err);
    return tc_bulk_json_parse(job->request->body, &job->frame_json, err);
}

static tc_status attach(const tc_job *job, json_t **result, const char *key, tc_attachment_fn *make, tc_error *err) {
    uint8_t *bytes;
    size_t size;
    TC_TRY_IN(make(job, &bytes, &size, err), err, "%s", key);
    *result = tc_json_put(*result, key, tc_json_base64(bytes, size));
    tc_free(bytes);
    return TIERCEL_OK;
}

static tc_status answer(tc_job *job, tc_error *err) {
    const query *q = job->own;
    json_t *result = tc_job_result_json(job);
    tc_status status = q->wants_npz ? attach(job, &result, "npz", tc_attachment_npz, err) : TIERCEL_OK;
    if (status == TIERCEL_OK && q->wants_picture) status = attach(job, &result, "picture", tc_attachment_picture, err);
    if (status == TIERCEL_OK && q->wants_picture) status = tc_attach_image_area(job, &result, err);
    if (status == TIERCEL_OK) return tc_reply_json(job->request, result);
    json_decref(result);
    return status;
}

tc_status tc_handle_predict(tc_request *request) {
    if (!request->service->model) {
        return tc_refuse(request, MHD_HTTP_BAD_REQUEST, "an ONNX file takes tensors, at /v2/models/%s/infer",
                         request->service->name);
    }
    query q = {.err = &request->err};
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, on_option, &q);
    TC_TRY(q.status);
    return tc_job_serve(request, &(tc_protocol){read_frame, answer}, &q);
}
