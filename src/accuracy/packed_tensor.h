/* A tensor within JSON: its `dtype`, its `shape`, and as `data` its little-endian bytes, deflated and in base64. */
#pragma once

#include "accuracy/recording.h"
#include "formats/field.h"

json_t *tc_tensor_pack(const tc_tensor *tensor); /* NULL without memory */

/* Adds it to `entries`. */
tc_status tc_tensor_unpack(tc_field field, const char *name, tc_entries *entries, tc_arena *arena, tc_error *err);
