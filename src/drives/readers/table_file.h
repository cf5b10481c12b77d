/* A JSON list of records, read one at a time: nuScenes' longest is over a gigabyte. */
#pragma once

#include "formats/field.h"

typedef tc_status tc_record_fn(void *user, tc_field record, tc_error *err);

/* Errors name the file and the record. */
tc_status tc_table_for_each(const char *path, tc_record_fn *take, void *user, tc_error *err);
