/* What the command makes of a profile's JSON. */
#pragma once

#include "formats/json.h"
#include "store/draft.h"

/* Prints the profile as tables, with the `comparison` if it has one. */
void tc_profile_print(json_t *profile, bool every_program);

/* The trace is in the Trace Event format, which Perfetto opens. */
tc_status tc_profile_write_trace(json_t *profile, tc_draft *draft, tc_error *err);

/* Reads a saved profile, and checks all that a comparison uses. The caller ends `*out`, also after a failure. */
tc_status tc_profile_read(const char *path, json_t **out, tc_error *err);

/* What changed from `old`. NULL without memory. */
json_t *tc_profile_compare(json_t *old, json_t *profile);

static inline double tc_member_number(json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

/* Gives "" if there is no such text. */
static inline const char *tc_member_text(json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
