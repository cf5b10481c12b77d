#include "server/form.h"

#include <string.h>

#include "server/bulk_json.h"

enum { PARSER_BUFFER_BYTES = 64 << 10, MOST_PARTS = TC_MAX_CAMERAS + 1 };

typedef struct {
    char name[TC_MAX_CAMERA_NAME + 2]; /* so that one that is too long stays so */
    tc_file bytes;
} part;

typedef struct {
    part parts[MOST_PARTS];
    int count;
    uint8_t *next, *end; /* room for the parts' bytes */
} form;

bool tc_is_form(const tc_request *request) {
    static const char wanted[] = MHD_HTTP_POST_ENCODING_MULTIPART_FORMDATA;
    const char *type = tc_request_header(request, "Content-Type");
    return type && !strncasecmp(type, wanted, strlen(wanted));
}

static enum MHD_Result on_piece(void *user, enum MHD_ValueKind kind, const char *name, const char *file_name,
                                const char *type, const char *encoding, const char *bytes, uint64_t offset,
                                size_t size) {
    (void)kind, (void)file_name, (void)type, (void)encoding;
    form *f = user;
    if (!name || size > (size_t)(f->end - f->next)) return MHD_NO;
    part *last = f->count ? &f->parts[f->count - 1] : NULL;
    const bool continues = last && offset == last->bytes.size && !strncmp(last->name, name, sizeof last->name - 1);
    if (!continues) {
        if (f->count == MOST_PARTS) return MHD_NO;
        last = &f->parts[f->count++];
        snprintf(last->name, sizeof last->name, "%s", name);
        last->bytes.bytes = f->next;
    }
    f->next = mempcpy(f->next, bytes, size);
    last->bytes.size += size;
    return MHD_YES;
}

static tc_status split(tc_request *request, form *f, tc_error *err) {
    f->next = TC_NEW(&request->arena, uint8_t, request->body.size);
    if (!f->next) return tc_out_of_memory(err);
    f->end = f->next + request->body.size;
    struct MHD_PostProcessor *parser = MHD_create_post_processor(request->connection, PARSER_BUFFER_BYTES, on_piece, f);
    if (!parser) return tc_fail(err, TIERCEL_BAD_INPUT, "Content-Type: the form has no usable boundary");
    const bool parsed = MHD_post_process(parser, (const char *)request->body.bytes, request->body.size);
    if (MHD_destroy_post_processor(parser) && parsed) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "the form is cut short or malformed, or has over %d parts", MOST_PARTS);
}

tc_status tc_form_read(tc_job *job, tc_error *err) {
    form f = {0};
    TC_TRY(split(job->request, &f, err));
    for (const part *p = f.parts; p < f.parts + f.count; p++) {
        tc_field field = {0};
        snprintf(field.path, sizeof field.path, "part '%.64s'", p->name);
        if (strcmp(p->name, "frame") != 0) {
            TC_TRY(tc_uploads_add_file(&job->uploads, p->name, field, p->bytes, err));
        } else if (job->frame_json) {
            return tc_field_fail(field, err, "it is given twice");
        } else {
            TC_TRY_AT(tc_bulk_json_parse(p->bytes, &job->frame_json, err), field, err);
        }
    }
    return job->frame_json ? TIERCEL_OK : tc_fail(err, TIERCEL_BAD_INPUT, "the form has no part named 'frame'");
}
