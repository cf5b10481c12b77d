/* From a setting's text to its value. */
#pragma once

#include "models/settings.h"

/* Checks the type and the range, and sets `text` and `number`. Borrows `text`. The error starts with the row's name. */
tc_status tc_setting_parse(const tiercel_setting *row, const char *text, tc_setting_value *value, tc_error *err);
