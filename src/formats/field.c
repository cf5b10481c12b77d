#include "formats/field.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static json_t *unless_null(json_t *value) { return json_is_null(value) ? NULL : value; }

tc_field tc_field_get(tc_field object, const char *key) {
    tc_field field = {unless_null(json_object_get(object.value, key))};
    snprintf(field.path, sizeof field.path, "%.120s%s%.64s", object.path, *object.path ? "." : "", key);
    return field;
}

tc_field tc_field_at(tc_field list, size_t index) {
    tc_field field = {unless_null(json_array_get(list.value, index))};
    snprintf(field.path, sizeof field.path, "%.160s[%zu]", list.path, index);
    return field;
}

void tc_field_blame(const tc_field *field, tc_error *err) {
    if (*field->path) tc_error_prefix(err, "%s", field->path);
}

/* A whole number keeps its decimal point, since that may be what is wrong with it. */
static void spell_real(double number, char *text, size_t size) {
    const int length = snprintf(text, size, "%.15g", number);
    if (!strpbrk(text, ".e")) snprintf(text + length, size - length, ".0");
}

void tc_field_error_expected(const tc_field *field, const char *wanted, tc_error *err) {
    const json_t *value = field->value;
    char found[96] = "nothing";
    if (json_is_object(value)) snprintf(found, sizeof found, "an object");
    if (json_is_array(value)) snprintf(found, sizeof found, "a list of %zu", json_array_size(value));
    if (json_is_string(value)) snprintf(found, sizeof found, "'%.80s'", json_string_value(value));
    if (json_is_integer(value)) snprintf(found, sizeof found, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_real(value)) spell_real(json_real_value(value), found, sizeof found);
    if (json_is_boolean(value)) snprintf(found, sizeof found, "%s", json_is_true(value) ? "true" : "false");
    tc_error_set(err, TIERCEL_BAD_INPUT, "expected %s, found %s", wanted, found);
    tc_field_blame(field, err);
}

tc_status tc_field_object(tc_field field, const char *const *keys, int count, tc_error *err) {
    if (!json_is_object(field.value)) return tc_field_expected(field, "an object", err);
    const char *key;
    json_t *value;
    json_object_foreach(field.value, key, value) {
        if (tc_find_name(key, keys, count) < 0) TC_TRY_AT(tc_unknown_name(err, "key", key, keys, count), field, err);
    }
    return TIERCEL_OK;
}

tc_status tc_field_text(tc_field field, const char **text, tc_error *err) {
    *text = json_string_value(field.value);
    return *text ? TIERCEL_OK : tc_field_expected(field, "text", err);
}

tc_status tc_field_copy_text(tc_field field, tc_arena *arena, const char **text, tc_error *err) {
    TC_TRY(tc_field_text(field, text, err));
    *text = tc_arena_text(arena, *text, strlen(*text));
    return *text ? TIERCEL_OK : tc_out_of_memory(err);
}

tc_status tc_field_index(tc_field field, int count, int32_t *index, tc_error *err) {
    const json_int_t value = json_is_integer(field.value) ? json_integer_value(field.value) : -1;
    if (value < 0 || value >= count) return tc_field_fail(field, err, "expected 0 to %d", count - 1);
    *index = (int32_t)value;
    return TIERCEL_OK;
}

tc_status tc_field_length(tc_field list, int *length, tc_error *err) {
    *length = (int)json_array_size(list.value);
    return json_is_array(list.value) ? TIERCEL_OK : tc_field_expected(list, "a list", err);
}

tc_status tc_field_boolean(tc_field field, bool *value, tc_error *err) {
    const json_int_t digit = json_is_integer(field.value) ? json_integer_value(field.value) : -1;
    *value = json_is_true(field.value) || digit == 1;
    return json_is_boolean(field.value) || digit == 0 || digit == 1 ? TIERCEL_OK
                                                                    : tc_field_expected(field, "true or false", err);
}

tc_status tc_field_number(tc_field field, double *number, tc_error *err) {
    const char *text = json_string_value(field.value);
    *number = json_number_value(field.value);
    if (text ? !tc_parse_number(text, number) : !json_is_number(field.value)) {
        return tc_field_expected(field, "a number", err);
    }
    return isfinite(*number) ? TIERCEL_OK : tc_field_expected(field, "a finite number", err);
}

tc_status tc_field_numbers(tc_field field, int count, double *numbers, tc_error *err) {
    if (json_array_size(field.value) != (size_t)count) {
        char wanted[48];
        snprintf(wanted, sizeof wanted, "a list of %d number%s", count, count == 1 ? "" : "s");
        return tc_field_expected(field, wanted, err);
    }
    for (int i = 0; i < count; i++) TC_TRY(tc_field_number(tc_field_at(field, i), &numbers[i], err));
    return TIERCEL_OK;
}

tc_status tc_field_named_numbers(tc_field field, const char *const *keys, int count, double *numbers, tc_error *err) {
    TC_TRY(tc_field_object(field, keys, count, err));
    for (int i = 0; i < count; i++) TC_TRY(tc_field_number(tc_field_get(field, keys[i]), &numbers[i], err));
    return TIERCEL_OK;
}

static bool is_flat(tc_field field) { return !json_is_array(json_array_get(field.value, 0)); }

bool tc_field_is_matrix(tc_field field, int rows, int columns) {
    const size_t length = json_array_size(field.value);
    if (is_flat(field)) return length == (size_t)rows * columns;
    return length == (size_t)rows && json_array_size(json_array_get(field.value, 0)) == (size_t)columns;
}

tc_status tc_field_matrix(tc_field field, int rows, int columns, double *numbers, tc_error *err) {
    if (is_flat(field)) return tc_field_numbers(field, rows * columns, numbers, err);
    const size_t length = json_array_size(field.value);
    if (length != (size_t)rows) return tc_field_fail(field, err, "expected %d rows, found %zu", rows, length);
    for (int r = 0; r < rows; r++) TC_TRY(tc_field_numbers(tc_field_at(field, r), columns, numbers + r * columns, err));
    return TIERCEL_OK;
}
