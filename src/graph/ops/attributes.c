#include "graph/ops/attributes.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

void tc_attrs_refuse(tc_attrs *attrs, tc_status status, const char *format, ...) {
    char fault[256];
    va_list args;
    va_start(args, format);
    vsnprintf(fault, sizeof fault, format, args);
    va_end(args);
    if (attrs->status == TIERCEL_OK) {
        attrs->status = tc_fail(attrs->err, status, "%s", fault);
        return;
    }
    const size_t length = strlen(attrs->err->message);
    snprintf(attrs->err->message + length, sizeof attrs->err->message - length, "; %s", fault);
}

/* Gives -1 if the list does not hold the word. */
static int word_number(const char *list, const char *word) {
    for (int number = 0; list && *list; number++) {
        const size_t length = strcspn(list, " ");
        if (length == strlen(word) && !strncmp(list, word, length)) return number;
        list += length + strspn(list + length, " ");
    }
    return -1;
}

void tc_attrs_check_names(tc_attrs *attrs) {
    for (int i = 0; i < attrs->spec->attr_count; i++) {
        const char *name = attrs->spec->attrs[i].name;
        if (word_number(attrs->spec->op->attributes, name) >= 0) continue;
        tc_attrs_refuse(attrs, TIERCEL_UNSUPPORTED, "attribute '%s' is not supported", name);
    }
}

static const tc_attr *named(const tc_node_spec *spec, const char *name) {
    for (int i = 0; i < spec->attr_count; i++) {
        if (!strcmp(spec->attrs[i].name, name)) return &spec->attrs[i];
    }
    return NULL;
}

void tc_attr_require(tc_attrs *attrs, const char *name) {
    if (!named(attrs->spec, name)) tc_attrs_refuse(attrs, TIERCEL_BAD_MODEL, "attribute '%s' is missing", name);
}

const tc_attr *tc_attr_find(tc_attrs *attrs, const char *name, tc_attr_kind kind) {
    static const char *const kinds[] = {
        [TC_ATTR_INT] = "an integer",          [TC_ATTR_FLOAT] = "a float",           [TC_ATTR_TEXT] = "a string",
        [TC_ATTR_INTS] = "a list of integers", [TC_ATTR_FLOATS] = "a list of floats", [TC_ATTR_TENSOR] = "a tensor",
    };
    const tc_attr *attr = named(attrs->spec, name);
    if (!attr || attr->kind == kind) return attr;
    tc_attrs_refuse(attrs, TIERCEL_BAD_MODEL, "attribute '%s' must be %s", name, kinds[kind]);
    return NULL;
}

static bool in_range(tc_attrs *attrs, const char *name, int64_t value, int least) {
    if (value >= least && value <= INT_MAX) return true;
    tc_attrs_refuse(attrs, TIERCEL_BAD_MODEL, "%s %" PRId64 " is out of range", name, value);
    return false;
}

int tc_attr_int(tc_attrs *attrs, const char *name, int fallback, int least) {
    const tc_attr *attr = tc_attr_find(attrs, name, TC_ATTR_INT);
    return attr && in_range(attrs, name, attr->integer, least) ? (int)attr->integer : fallback;
}

tc_ints tc_attr_ints(tc_attrs *attrs, const char *name, int least) {
    tc_ints ints = {0};
    const tc_attr *attr = tc_attr_find(attrs, name, TC_ATTR_INTS);
    if (!attr) return ints;
    if (attr->count > TC_COUNT(ints.at)) {
        tc_attrs_refuse(attrs, TIERCEL_UNSUPPORTED, "%s has %d entries, which is too many", name, attr->count);
        return ints;
    }
    for (int i = 0; i < attr->count; i++) {
        if (!in_range(attrs, name, attr->ints[i], least)) return (tc_ints){0};
        ints.at[ints.count++] = attr->ints[i];
    }
    return ints;
}

int tc_attr_axis(tc_attrs *attrs, int fallback) { return tc_attr_int(attrs, "axis", fallback, -TC_MAX_RANK); }

bool tc_attr_flag(tc_attrs *attrs, const char *name, bool fallback) { return tc_attr_int(attrs, name, fallback, 0); }

float tc_attr_float(tc_attrs *attrs, const char *name, float fallback) {
    const tc_attr *attr = tc_attr_find(attrs, name, TC_ATTR_FLOAT);
    return attr ? attr->real : fallback;
}

int tc_attr_choice(tc_attrs *attrs, const char *name, const char *choices) {
    const tc_attr *attr = tc_attr_find(attrs, name, TC_ATTR_TEXT);
    const int number = attr ? word_number(choices, attr->text) : 0;
    if (number >= 0) return number;
    tc_attrs_refuse(attrs, TIERCEL_UNSUPPORTED, "%s '%s' is not supported", name, attr->text);
    return 0;
}
