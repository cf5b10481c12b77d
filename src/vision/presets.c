#include "vision/presets.h"

#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

/* Defines `names` and `texts`; cmake/library.cmake writes it. */
#include "presets.inc"

tc_status tc_preset_load(const char *name, json_t **out, tc_error *err) {
    *out = NULL;
    const int index = tc_find_name(name, names, TC_COUNT(names));
    if (index < 0) return tc_unknown_name(err, "preset", name, names, TC_COUNT(names));
    return tc_json_parse(texts[index], strlen((const char *)texts[index]), out, err);
}

json_t *tc_preset_names(void) { return tc_json_texts(names, TC_COUNT(names)); }
