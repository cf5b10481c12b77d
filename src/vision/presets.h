/* Whole rigs by name: the files of demo/presets/, built into the library. */
#pragma once

#include "formats/json.h"

/* {"cameras": {...}}, which the caller ends with json_decref(). An unknown name is an error that offers the others. */
tc_status tc_preset_load(const char *name, json_t **out, tc_error *err);

json_t *tc_preset_names(void);
