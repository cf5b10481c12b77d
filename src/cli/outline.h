/* JSON as indented text, for people. */
#pragma once

#include <jansson.h>

void tc_outline_print(json_t *object);
