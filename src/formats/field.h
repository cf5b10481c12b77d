/* Typed reading of a JSON or YAML tree. Every error is TIERCEL_BAD_INPUT, and starts with the path of its field. */
#pragma once

#include "base/memory.h"
#include "formats/json.h"

typedef struct {
    json_t *value;  /* borrowed; NULL if the field is absent or null */
    char path[192]; /* "calibration.cameras.CAM_FRONT.intrinsics[0]"; empty at the root */
} tc_field;

tc_field tc_field_get(tc_field object, const char *key);
tc_field tc_field_at(tc_field list, size_t index);

/* These are tc_fail() and TC_TRY(), with the path in front. */
void tc_field_blame(const tc_field *field, tc_error *err);
#define tc_field_fail(field, err, ...)                                                                                 \
    (tc_error_set(err, TIERCEL_BAD_INPUT, __VA_ARGS__), tc_field_blame(&(field), err), TIERCEL_BAD_INPUT)
#define TC_TRY_AT(call, field, err)                                                                                    \
    do {                                                                                                               \
        const tc_status tc_tried = (call);                                                                             \
        if (tc_tried != TIERCEL_OK) return tc_field_blame(&(field), err), tc_tried;                                    \
    } while (0)

/* "expected <wanted>, found a list of 3". */
void tc_field_error_expected(const tc_field *field, const char *wanted, tc_error *err);
#define tc_field_expected(field, wanted, err) (tc_field_error_expected(&(field), wanted, err), TIERCEL_BAD_INPUT)

/* An object with none but these keys. */
tc_status tc_field_object(tc_field field, const char *const *keys, int count, tc_error *err);

tc_status tc_field_text(tc_field field, const char **text, tc_error *err);
tc_status tc_field_copy_text(tc_field field, tc_arena *arena, const char **text, tc_error *err);
tc_status tc_field_boolean(tc_field field, bool *value, tc_error *err);
tc_status tc_field_index(tc_field field, int count, int32_t *index, tc_error *err); /* from 0 to `count` - 1 */
tc_status tc_field_length(tc_field list, int *length, tc_error *err);

/* The number must be finite. A string that holds one will do. */
tc_status tc_field_number(tc_field field, double *number, tc_error *err);
tc_status tc_field_numbers(tc_field field, int count, double *numbers, tc_error *err);

/* An object of just these keys, each a number. */
tc_status tc_field_named_numbers(tc_field field, const char *const *keys, int count, double *numbers, tc_error *err);

/* A list of rows, or all the rows in one flat list. */
bool tc_field_is_matrix(tc_field field, int rows, int columns);
tc_status tc_field_matrix(tc_field field, int rows, int columns, double *numbers, tc_error *err);
