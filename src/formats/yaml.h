/* YAML, read into the same tree as JSON. */
#pragma once

#include "formats/json.h"

/* One document. Every scalar becomes a string, or null, and whoever reads the field decides its type. A doubled key is
 * an error. The caller ends `*out` with json_decref(). */
tc_status tc_yaml_parse(const void *bytes, size_t size, json_t **out, tc_error *err);
