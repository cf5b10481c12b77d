#include "formats/yaml.h"

#include <string.h>
#include <yaml.h>

#include "base/numbers.h"
#include "base/text.h"

enum { MAX_DEPTH = 64 };

typedef struct {
    const void *bytes;
    size_t size;
    yaml_parser_t parser;
    yaml_event_t event;
    json_t *anchors; /* An alias shares its anchor's value, so no file can make the tree explode. */
} reader;

#define refuse(r, err, format, ...)                                                                                    \
    tc_fail(err, TIERCEL_BAD_INPUT, "line %zu: " format, (r)->event.start_mark.line + 1, __VA_ARGS__)

/* Causes that are hard to see in an editor, and that the parser does not name. */
static const char *hint(const reader *r) {
    static const char *const causes[][2] = {{"\n\t", "; indent with spaces, not tabs"},
                                            {"\xc2\xa0", "; the file holds a no-break space (U+00A0)"},
                                            {"```", "; remove the Markdown fence"}};
    for (int i = 0; i < TC_COUNT(causes); i++) {
        if (memmem(r->bytes, r->size, causes[i][0], strlen(causes[i][0]))) return causes[i][1];
    }
    return "";
}

static tc_status advance(reader *r, tc_error *err) {
    yaml_event_delete(&r->event);
    if (yaml_parser_parse(&r->parser, &r->event)) return TIERCEL_OK;
    if (r->parser.error == YAML_MEMORY_ERROR) return tc_out_of_memory(err);
    if (r->parser.error == YAML_READER_ERROR) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "not UTF-8 or UTF-16 text at byte %zu: %s", r->parser.problem_offset,
                       r->parser.problem);
    }
    return tc_fail(err, TIERCEL_BAD_INPUT, "not valid YAML at line %zu, column %zu: %s%s",
                   r->parser.problem_mark.line + 1, r->parser.problem_mark.column + 1, r->parser.problem, hint(r));
}

static tc_status read_value(reader *r, int depth, json_t **out, tc_error *err);

static tc_status add_member(reader *r, int depth, json_t *object, const char *key, tc_error *err) {
    if (!key) return refuse(r, err, "%s", "a key must be text");
    if (json_object_get(object, key)) return refuse(r, err, "'%s' is given twice", key);
    TC_TRY(advance(r, err));
    json_t *value = NULL;
    const tc_status status = read_value(r, depth, &value, err);
    const bool added = !json_object_set_new(object, key, value);
    return status != TIERCEL_OK || added ? status : tc_out_of_memory(err);
}

static tc_status read_children(reader *r, int depth, json_t *parent, tc_error *err) {
    if (depth > MAX_DEPTH) return refuse(r, err, "nested over %d deep", MAX_DEPTH);
    for (;;) {
        TC_TRY(advance(r, err));
        if (r->event.type == YAML_SEQUENCE_END_EVENT || r->event.type == YAML_MAPPING_END_EVENT) return TIERCEL_OK;
        json_t *child = NULL;
        tc_status status = read_value(r, depth, &child, err);
        if (status == TIERCEL_OK && json_is_object(parent)) {
            status = add_member(r, depth, parent, json_string_value(child), err);
        } else if (status == TIERCEL_OK && json_array_append(parent, child)) {
            status = tc_out_of_memory(err);
        }
        json_decref(child);
        TC_TRY(status);
    }
}

static json_t *scalar(const yaml_event_t *event) {
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL"};
    const char *text = (const char *)event->data.scalar.value;
    const bool plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    return plain && tc_find_name(text, nulls, TC_COUNT(nulls)) >= 0 ? json_null() : json_string(text);
}

/* Reads the value that starts at the current event. `*out` is the caller's, even on failure. */
static tc_status read_value(reader *r, int depth, json_t **out, tc_error *err) {
    const yaml_event_t *event = &r->event;
    const char *name = (const char *)event->data.alias.anchor; /* Every kind of node starts with its anchor. */
    if (event->type == YAML_ALIAS_EVENT) {
        *out = json_incref(json_object_get(r->anchors, name));
        return *out ? TIERCEL_OK : refuse(r, err, "nothing before this is anchored as '%s'", name);
    }
    const bool is_scalar = event->type == YAML_SCALAR_EVENT;
    *out = is_scalar ? scalar(event) : event->type == YAML_SEQUENCE_START_EVENT ? json_array() : json_object();
    json_t *anchor = json_string(name ? name : "");
    tc_status status = *out && anchor ? TIERCEL_OK : tc_out_of_memory(err);
    if (status == TIERCEL_OK && !is_scalar) status = read_children(r, depth + 1, *out, err);
    /* Only now, so that nothing can hold itself. */
    if (status == TIERCEL_OK && json_object_set(r->anchors, json_string_value(anchor), *out)) {
        status = tc_out_of_memory(err);
    }
    json_decref(anchor);
    return status;
}

static tc_status read_document(reader *r, json_t **out, tc_error *err) {
    TC_TRY(advance(r, err));
    TC_TRY(advance(r, err));
    if (r->event.type != YAML_DOCUMENT_START_EVENT) return tc_fail(err, TIERCEL_BAD_INPUT, "it is empty");
    TC_TRY(advance(r, err));
    TC_TRY(read_value(r, 0, out, err));
    TC_TRY(advance(r, err));
    TC_TRY(advance(r, err));
    return r->event.type == YAML_STREAM_END_EVENT ? TIERCEL_OK : refuse(r, err, "%s", "a second document starts here");
}

tc_status tc_yaml_parse(const void *bytes, size_t size, json_t **out, tc_error *err) {
    *out = NULL;
    reader r = {bytes, size, .anchors = json_object()};
    if (!r.anchors || !yaml_parser_initialize(&r.parser)) {
        json_decref(r.anchors);
        return tc_out_of_memory(err);
    }
    yaml_parser_set_input_string(&r.parser, bytes, size);
    const tc_status status = read_document(&r, out, err);
    yaml_event_delete(&r.event);
    yaml_parser_delete(&r.parser);
    json_decref(r.anchors);
    if (status == TIERCEL_OK) return TIERCEL_OK;
    json_decref(*out);
    *out = NULL;
    return status;
}
