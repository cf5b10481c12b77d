#include "drives/readers/table_file.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/numbers.h"

enum { LONGEST_RECORD = 64 << 20, RESIDENT_BYTES = 8 << 20 };

/* The next character that is no space, or 0 at the end. */
static char peek(const tc_file *file, size_t *at) {
    while (*at < file->size && isspace(file->bytes[*at])) ++*at;
    return *at < file->size ? (char)file->bytes[*at] : '\0';
}

static tc_status take_record(const tc_file *file, size_t *at, size_t index, tc_record_fn *take, void *user,
                             tc_error *err) {
    json_error_t parser;
    tc_field record = {json_loadb((const char *)file->bytes + *at, tc_min((int64_t)(file->size - *at), LONGEST_RECORD),
                                  JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &parser)};
    *at += parser.position;
    if (!record.value) return tc_fail(err, TIERCEL_BAD_INPUT, "not valid JSON at byte %zu: %s", *at, parser.text);
    snprintf(record.path, sizeof record.path, "[%zu]", index);
    const tc_status status = take(user, record, err);
    json_decref(record.value);
    return status;
}

static tc_status take_all(const tc_file *file, tc_record_fn *take, void *user, tc_error *err) {
    size_t at = file->size >= 3 && !memcmp(file->bytes, "\xef\xbb\xbf", 3) ? 3 : 0, evicted = 0;
    if (peek(file, &at) != '[') return tc_fail(err, TIERCEL_BAD_INPUT, "expected a list of records, in UTF-8");
    at++;
    for (size_t index = 0; peek(file, &at) != ']'; index++) {
        if (index && peek(file, &at) != ',') {
            return tc_fail(err, TIERCEL_BAD_INPUT, "not valid JSON at byte %zu: expected ',' or ']'", at);
        }
        at += index > 0;
        TC_TRY(take_record(file, &at, index, take, user, err));
        if (at - evicted > RESIDENT_BYTES) tc_file_evict(file), evicted = at;
    }
    return TIERCEL_OK;
}

tc_status tc_table_for_each(const char *path, tc_record_fn *take, void *user, tc_error *err) {
    tc_file file;
    TC_TRY(tc_file_map(path, TIERCEL_BAD_INPUT, &file, err));
    const tc_status status = take_all(&file, take, user, err);
    tc_file_unmap(&file);
    if (status != TIERCEL_OK) tc_error_prefix(err, "%s", path);
    return status;
}
