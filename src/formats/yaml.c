#include "formats/yaml.h"

#include <ctype.h>
#include <string.h>
#include <yaml.h>

#include "base/numbers.h"
#include "base/text.h"
#include "formats/encoding.h"

/* What a value comes to with every alias written out. */
typedef struct {
    json_int_t values, bytes, depth;
} extent;

typedef struct {
    tc_arena *arena;
    tc_text_view text;
    yaml_parser_t parser;
    yaml_event_t event;
    json_t *anchors; /* by name: [value, values, bytes, depth]. An alias shares its anchor's value. */
    extent read;     /* of all that has been read; its depth is the greatest within the current value */
} reader;

#define refuse(r, err, format, ...)                                                                                    \
    tc_fail(err, TIERCEL_BAD_INPUT, "line %zu: " format, (r)->event.start_mark.line + 1, __VA_ARGS__)

/* Causes that are hard to see in an editor, and that the parser does not name. */
static const char *hint(const reader *r) {
    static const char *const causes[][2] = {{"\n\t", "; indent with spaces, not tabs"},
                                            {"\xc2\xa0", "; the file holds a no-break space (U+00A0)"},
                                            {"```", "; remove the Markdown fence"}};
    for (int i = 0; i < TC_COUNT(causes); i++) {
        if (memmem(r->text.at, r->text.size, causes[i][0], strlen(causes[i][0]))) return causes[i][1];
    }
    return "";
}

static int line_at(tc_text_view text, size_t offset) {
    int line = 1;
    for (size_t i = 0; i < offset && i < text.size; i++) line += text.at[i] == '\n';
    return line;
}

static tc_status advance(reader *r, tc_error *err) {
    yaml_event_delete(&r->event);
    if (yaml_parser_parse(&r->parser, &r->event)) return TIERCEL_OK;
    if (r->parser.error == YAML_MEMORY_ERROR) return tc_out_of_memory(err);
    if (r->parser.error == YAML_READER_ERROR) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "not UTF-8 or UTF-16 text at line %d: %s",
                       line_at(r->text, r->parser.problem_offset), r->parser.problem);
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

/* Counts a value that stands `depth` deep. */
static tc_status count(reader *r, int depth, extent value, tc_error *err) {
    extent *read = &r->read;
    *read = (extent){read->values + value.values, read->bytes + value.bytes, tc_max(read->depth, depth + value.depth)};
    if (read->depth > TC_MAX_YAML_DEPTH) return refuse(r, err, "nested over %d deep", TC_MAX_YAML_DEPTH);
    if (read->values <= TC_MAX_YAML_VALUES && read->bytes <= TC_MAX_YAML_BYTES) return TIERCEL_OK;
    return refuse(r, err, "over the limit of %d values and %d MiB for YAML, with its aliases written out",
                  TC_MAX_YAML_VALUES, TC_MAX_YAML_BYTES >> 20);
}

static tc_status read_alias(reader *r, int depth, const char *name, json_t **out, tc_error *err) {
    extent value;
    if (json_unpack(json_object_get(r->anchors, name), "[OIII]", out, &value.values, &value.bytes, &value.depth)) {
        return refuse(r, err, "nothing before this is anchored as '%s'", name);
    }
    return count(r, depth, value, err);
}

/* `<<` gives a mapping the members that it lacks from another, or from each of a list of them. */
static tc_status merge(reader *r, json_t *object, tc_error *err) {
    json_t *given = json_object_get(object, "<<");
    if (!given) return TIERCEL_OK;
    for (size_t i = 0; i < (json_is_array(given) ? json_array_size(given) : 1); i++) {
        json_t *other = json_is_array(given) ? json_array_get(given, i) : given;
        if (!json_is_object(other)) return refuse(r, err, "%s", "'<<' takes a mapping, or a list of them");
        if (json_object_update_missing(object, other)) return tc_out_of_memory(err);
    }
    json_object_del(object, "<<");
    return TIERCEL_OK;
}

static tc_status read_node(reader *r, int depth, json_t **out, tc_error *err) {
    if (r->event.type == YAML_SCALAR_EVENT) {
        TC_TRY(count(r, depth, (extent){1, (json_int_t)r->event.data.scalar.length}, err));
        return (*out = scalar(&r->event)) ? TIERCEL_OK : tc_out_of_memory(err);
    }
    TC_TRY(count(r, depth, (extent){.values = 1, .depth = 1}, err));
    *out = r->event.type == YAML_SEQUENCE_START_EVENT ? json_array() : json_object();
    if (!*out) return tc_out_of_memory(err);
    TC_TRY(read_children(r, depth + 1, *out, err));
    return merge(r, *out, err);
}

/* The name is given only once the node is whole, so that nothing can hold itself. */
static tc_status read_anchored(reader *r, int depth, const char *name, json_t **out, tc_error *err) {
    const extent before = r->read;
    r->read.depth = depth;
    TC_TRY(read_node(r, depth, out, err));
    json_t *anchor =
        json_pack("[OIII]", *out, r->read.values - before.values, r->read.bytes - before.bytes, r->read.depth - depth);
    r->read.depth = tc_max(r->read.depth, before.depth);
    return json_object_set_new(r->anchors, name, anchor) ? tc_out_of_memory(err) : TIERCEL_OK;
}

/* Reads the value that starts at the current event. `*out` is the caller's, even on failure. */
static tc_status read_value(reader *r, int depth, json_t **out, tc_error *err) {
    const char *name = (const char *)r->event.data.alias.anchor; /* Every kind of node starts with its anchor. */
    if (r->event.type == YAML_ALIAS_EVENT) return read_alias(r, depth, name, out, err);
    if (!name) return read_node(r, depth, out, err);
    name = tc_arena_text(r->arena, name, strlen(name)); /* The event does not last. */
    return name ? read_anchored(r, depth, name, out, err) : tc_out_of_memory(err);
}

/* `ros2 topic echo` ends a message with the line that starts a document. */
static tc_status read_end(reader *r, tc_error *err) {
    for (;;) {
        TC_TRY(advance(r, err));
        if (r->event.type == YAML_STREAM_END_EVENT) return TIERCEL_OK;
        const bool is_empty = r->event.type == YAML_SCALAR_EVENT && !r->event.data.scalar.length;
        if (!is_empty && r->event.type != YAML_DOCUMENT_START_EVENT && r->event.type != YAML_DOCUMENT_END_EVENT) {
            return refuse(r, err, "%s", "a second document starts here");
        }
    }
}

static tc_status read_document(reader *r, json_t **out, tc_error *err) {
    TC_TRY(advance(r, err));
    TC_TRY(advance(r, err));
    if (r->event.type != YAML_DOCUMENT_START_EVENT) return tc_fail(err, TIERCEL_BAD_INPUT, "it is empty");
    TC_TRY(advance(r, err));
    TC_TRY(read_value(r, 0, out, err));
    return read_end(r, err);
}

/* OpenCV's `%YAML:1.0` is no directive to any other parser, so in a copy it becomes a comment. */
static tc_status hide_version(reader *r, tc_error *err) {
    size_t at = 0;
    for (bool in_comment = false; at < r->text.size; at++) {
        const char c = r->text.at[at];
        in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
        if (!in_comment && !isspace((unsigned char)c)) break;
    }
    if (!tc_text_starts_with((tc_text_view){r->text.at + at, r->text.size - at}, "%YAML")) return TIERCEL_OK;
    char *copy = tc_arena_copy(r->arena, r->text.at, r->text.size);
    if (!copy) return tc_out_of_memory(err);
    copy[at] = '#';
    r->text.at = copy;
    return TIERCEL_OK;
}

/* A directive starts a line, and no line break ends in a printable ASCII character. */
static bool has_tag_directive(const char *text, size_t size) {
    for (const char *at = text; (at = memmem(at, text + size - at, "%TAG", 4)); at++) {
        if (at == text || at[-1] < ' ' || at[-1] > '~') return true;
    }
    return false;
}

static tc_status parse(reader *r, const void *bytes, size_t size, json_t **out, tc_error *err) {
    if (size > TC_MAX_YAML_BYTES) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "over the limit of %d MiB for YAML", TC_MAX_YAML_BYTES >> 20);
    }
    TC_TRY(tc_decode_text(bytes, size, r->arena, &r->text, err));
    TC_TRY(hide_version(r, err));
    if (has_tag_directive(r->text.at, r->text.size)) { /* libyaml's time grows with the square of their number. */
        return tc_fail(err, TIERCEL_BAD_INPUT, "%s", "%TAG directives are not read");
    }
    yaml_parser_set_input_string(&r->parser, (const uint8_t *)r->text.at, r->text.size);
    return read_document(r, out, err);
}

tc_status tc_yaml_parse(const void *bytes, size_t size, json_t **out, tc_error *err) {
    *out = NULL;
    tc_arena arena = {0};
    reader r = {.arena = &arena, .anchors = json_object()};
    const bool ready = r.anchors && yaml_parser_initialize(&r.parser);
    const tc_status status = ready ? parse(&r, bytes, size, out, err) : tc_out_of_memory(err);
    yaml_event_delete(&r.event);
    yaml_parser_delete(&r.parser);
    json_decref(r.anchors);
    tc_arena_release(&arena);
    if (status == TIERCEL_OK) return TIERCEL_OK;
    json_decref(*out);
    *out = NULL;
    return status;
}
