/* Reading what people type: numbers, lists, and names that may be misspelt. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* A macro's value as a string literal. */
#define TC_QUOTE(text) #text
#define TC_TEXT_OF(macro) TC_QUOTE(macro)

/* A decimal number, with spaces around it at most. "nan" and "inf" are read as such, for the caller to refuse. */
bool tc_parse_number(const char *text, double *number);

/* true, false, yes, no, on, off, 1 or 0, in any case. */
bool tc_parse_boolean(const char *text, bool *value);

/* Copies the next item of a list to `item`, trimmed and cut to fit, and moves `*list` on. After the last item `*list`
 * is NULL, and the result false. */
bool tc_next_item(const char **list, char separator, char *item, size_t size);
bool tc_list_has(const char *list, const char *name); /* between commas */

/* The index of `name`, or -1. */
int tc_find_name(const char *name, const char *const *names, int count);

/* The one of `names` that `name` is most likely a slip for, or NULL if none is close. */
const char *tc_closest_name(const char *name, const char *const *names, int count);

/* For messages: tc_join_names(names, count).text is "a, b, c", and lives to the end of the statement. */
typedef struct {
    char text[768];
} tc_name_list;
tc_name_list tc_join_names(const char *const *names, int count);

/* "unknown <what> 'name'", with a suggestion or else the known names. The status is TIERCEL_BAD_INPUT. */
void tc_error_unknown_name(tc_error *err, const char *what, const char *name, const char *const *names, int count);
#define tc_unknown_name(...) (tc_error_unknown_name(__VA_ARGS__), TIERCEL_BAD_INPUT)

bool tc_is_utf8(const char *text);
