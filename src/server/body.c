#include "server/body.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

static size_t size_limit(const tc_request *request) { return (size_t)request->site->config.limits.body_mib << 20; }

static tc_status check_size(tc_request *request, size_t size) {
    if (size <= size_limit(request)) return TIERCEL_OK;
    return tc_refuse(request, MHD_HTTP_CONTENT_TOO_LARGE, "the body is over this server's limit of %d MiB (--max-body)",
                     request->site->config.limits.body_mib);
}

size_t tc_body_declared_size(const tc_request *request) {
    const char *length = tc_request_header(request, "Content-Length");
    return length ? strtoull(length, NULL, 10) : 0;
}

tc_status tc_body_check(tc_request *request) {
    const char *encoding = tc_request_header(request, "Content-Encoding");
    if (encoding && strcasecmp(encoding, "identity") != 0) {
        return tc_refuse(request, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
                         "Content-Encoding: '%.40s' is not supported; send the body uncompressed", encoding);
    }
    return check_size(request, tc_body_declared_size(request));
}

tc_status tc_body_append(tc_request *request, tc_body *body, const char *bytes, size_t size) {
    const size_t needed = body->size + size;
    TC_TRY(check_size(request, needed));
    if (needed > body->capacity) {
        const size_t declared = tc_body_declared_size(request);
        const size_t capacity = declared >= needed ? declared : (size_t)tc_min(2 * needed, size_limit(request));
        uint8_t *larger = realloc(body->bytes, capacity); /* Not tc_alloc(): zeroing fresh pages would cost most. */
        if (!larger) return tc_out_of_memory(&request->err);
        *body = (tc_body){larger, body->size, capacity};
    }
    memcpy(body->bytes + body->size, bytes, size);
    body->size = needed;
    return TIERCEL_OK;
}

void tc_body_release(tc_body *body) {
    free(body->bytes);
    *body = (tc_body){0};
}
