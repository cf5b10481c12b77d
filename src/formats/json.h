/* JSON text as people save it, and as Tiercel writes it. The tree is jansson's. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

enum { TC_MAX_JSON_BYTES = 256 << 20 };

/* What one kind of file needs. A value of three bytes can take 250 in a tree, so bytes alone bound nothing. */
typedef struct {
    const char *kind; /* for "over the limit of ... for <kind>" */
    int mebibytes, values;
} tc_json_limit;

extern const tc_json_limit tc_json_settings_limit; /* for a policy, or a model's config */

/* Finds the quote that ends the string whose content begins at `start`; NULL if there is none before `end`. */
const char *tc_json_closing_quote(const char *start, const char *end);

/* UTF-8, or UTF-16 with a byte-order mark. A doubled key is an error. The bare NaN and Infinity that Python writes
 * become strings, so that whoever reads the field can refuse it by name. The caller ends `*out` with json_decref(). */
tc_status tc_json_parse_within(const void *bytes, size_t size, const tc_json_limit *limit, json_t **out, tc_error *err);

/* This does the same within the widest limit, for stored results. */
tc_status tc_json_parse(const void *bytes, size_t size, json_t **out, tc_error *err);

/* One line, which the caller ends with tc_free(). Takes `value`; NULL means that building it ran out of memory. */
tc_status tc_json_write(json_t *value, char **out, tc_error *err);

/* Constructors, which like jansson's own give NULL without memory. */
json_t *tc_json_float(float number); /* written with the fewest digits that give it back */
json_t *tc_json_floats(const float *numbers, int count);
json_t *tc_json_integers(const int64_t *numbers, int count);
json_t *tc_json_text(const char *text); /* null for NULL; bytes that are not UTF-8, as in a path, become '?' */
json_t *tc_json_base64(const uint8_t *bytes, size_t size);
json_t *tc_json_texts(const char *const *texts, int count);

/* Each takes both of its values, and gives back the container, or NULL if either is NULL. So a tree can be built
 * without a check at each step. */
json_t *tc_json_append(json_t *list, json_t *item);
json_t *tc_json_put(json_t *object, const char *key, json_t *value);
json_t *tc_json_merge(json_t *object, json_t *more);
