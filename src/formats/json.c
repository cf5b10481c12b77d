#include "formats/json.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "formats/encoding.h"

const tc_json_limit tc_json_settings_limit = {"a file of settings", 4, 100000};

static tc_status check_size(size_t size, const tc_json_limit *limit, tc_error *err) {
    if (size <= (size_t)limit->mebibytes << 20) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "over the limit of %d MiB for %s", limit->mebibytes, limit->kind);
}

const char *tc_json_closing_quote(const char *start, const char *end) {
    for (const char *quote = start; (quote = memchr(quote, '"', end - quote)); quote++) {
        const char *slashes = quote;
        while (slashes > start && slashes[-1] == '\\') slashes--;
        if ((quote - slashes) % 2 == 0) return quote;
    }
    return NULL;
}

/* Points just past the string that starts at `quote`, or at `end` if it is not closed. */
static const char *skip_string(const char *quote, const char *end) {
    const char *closing = tc_json_closing_quote(quote + 1, end);
    return closing ? closing + 1 : end;
}

/* Refuses UTF-8 text that is over the limit, without building anything. */
static tc_status check_limit(const void *bytes, size_t size, const tc_json_limit *limit, tc_error *err) {
    TC_TRY(check_size(size, limit, err));
    int values = 0; /* Each but the outermost follows a comma or a bracket. */
    for (const char *at = bytes, *end = at + size; at < end; at = *at == '"' ? skip_string(at, end) : at + 1) {
        if ((*at != ',' && *at != '[' && *at != '{') || ++values <= limit->values) continue;
        return tc_fail(err, TIERCEL_BAD_INPUT, "over the limit of %d values for %s", limit->values, limit->kind);
    }
    return TIERCEL_OK;
}

static size_t non_finite_length(tc_text_view text) {
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (int i = 0; i < TC_COUNT(words); i++) {
        if (tc_text_starts_with(text, words[i])) return strlen(words[i]);
    }
    return 0;
}

static tc_text_view quote_non_finite(tc_text_view text, tc_arena *arena) {
    char *out = tc_arena_alloc(arena, text.size + 1, 2);
    size_t size = 0;
    for (const char *at = text.at, *end = at + text.size, *next; out && at < end; at = next) {
        const size_t word = *at == '"' ? 0 : non_finite_length((tc_text_view){at, end - at});
        next = *at == '"' ? skip_string(at, end) : at + (word ? word : 1);
        if (word) out[size++] = '"';
        memcpy(out + size, at, next - at);
        size += next - at;
        if (word) out[size++] = '"';
    }
    return (tc_text_view){out, size};
}

/* The parser names a token; these are the habits that usually lie behind it. `end` is just past that token. */
static const char *hint(tc_text_view text, size_t end) {
    if (!end || end > text.size) return "";
    const char last = text.at[--end];
    if (last == '/' || last == '#') return "; JSON has no comments";
    if (last == '\'') return "; JSON strings take double quotes";
    if (last == '`') return "; remove the Markdown fence";
    while (end && strchr(" \t\r\n", text.at[end - 1])) end--;
    return (last == '}' || last == ']') && end && text.at[end - 1] == ',' ? "; remove the comma before it" : "";
}

static tc_status parse(const void *bytes, size_t size, const tc_json_limit *limit, tc_arena *arena, json_t **out,
                       tc_error *err) {
    tc_text_view text;
    TC_TRY(tc_decode_text(bytes, size, arena, &text, err));
    TC_TRY(check_limit(text.at, text.size, limit, err));
    text = quote_non_finite(text, arena);
    if (!text.at) return tc_out_of_memory(err);

    json_error_t fault;
    errno = 0;
    *out = json_loadb(text.at, text.size, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &fault);
    if (*out) return TIERCEL_OK;
    if (errno == ENOMEM) return tc_out_of_memory(err); /* jansson would blame the text, or say nothing. */
    if (json_error_code(&fault) == json_error_stack_overflow) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "line %d: over the limit of %d levels of nesting for JSON", fault.line,
                       JSON_PARSER_MAX_DEPTH);
    }
    return tc_fail(err, TIERCEL_BAD_INPUT, "not valid JSON at line %d, column %d: %s%s", fault.line, fault.column,
                   fault.text, hint(text, fault.position));
}

tc_status tc_json_parse_within(const void *bytes, size_t size, const tc_json_limit *limit, json_t **out,
                               tc_error *err) {
    *out = NULL;
    if (!size) return tc_fail(err, TIERCEL_BAD_INPUT, "not valid JSON: it is empty");
    TC_TRY(check_size(size, limit, err));
    tc_arena arena = {0};
    const tc_status status = parse(bytes, size, limit, &arena, out, err);
    tc_arena_release(&arena);
    return status;
}

tc_status tc_json_parse(const void *bytes, size_t size, json_t **out, tc_error *err) {
    /* It allows as many as an indented file of that size can hold. */
    static const tc_json_limit widest = {"JSON", TC_MAX_JSON_BYTES >> 20, 25000000};
    return tc_json_parse_within(bytes, size, &widest, out, err);
}

json_t *tc_json_floats(const float *numbers, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++) list = tc_json_append(list, tc_json_float(numbers[i]));
    return list;
}

json_t *tc_json_integers(const int64_t *numbers, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++) list = tc_json_append(list, json_integer(numbers[i]));
    return list;
}

json_t *tc_json_text(const char *text) {
    if (!text) return json_null();
    if (tc_is_utf8(text)) return json_string_nocheck(text);
    char *ascii = tc_alloc(strlen(text) + 1, 1);
    if (!ascii) return NULL;
    for (size_t i = 0; text[i]; i++) ascii[i] = text[i] & 0x80 ? '?' : text[i];
    json_t *value = json_string(ascii);
    tc_free(ascii);
    return value;
}

json_t *tc_json_base64(const uint8_t *bytes, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *text = tc_alloc(size / 3 + 1, 4), *next = text;
    if (!text) return NULL;
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = at; i < at + 3; i++) group = group << 8 | (i < size ? bytes[i] : 0);
        for (size_t i = 0; i < 4; i++) *next++ = at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=';
    }
    json_t *value = json_stringn_nocheck(text, next - text);
    tc_free(text);
    return value;
}

json_t *tc_json_texts(const char *const *texts, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++) list = tc_json_append(list, tc_json_text(texts[i]));
    return list;
}

static json_t *keep_unless(int failed, json_t *container) {
    if (failed) json_decref(container);
    return failed ? NULL : container;
}

json_t *tc_json_append(json_t *list, json_t *item) { return keep_unless(json_array_append_new(list, item), list); }

json_t *tc_json_put(json_t *object, const char *key, json_t *value) {
    return keep_unless(json_object_set_new(object, key, value), object);
}

json_t *tc_json_merge(json_t *object, json_t *more) {
    return keep_unless(json_object_update_new(object, more), object);
}
