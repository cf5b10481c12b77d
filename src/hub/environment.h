/* The HF_* variables, read as huggingface_hub reads them. */
#pragma once

#include <stdbool.h>

#include "base/path.h"

tc_status tc_hub_cache_folder(tc_path *folder, tc_error *err);
bool tc_hub_is_offline(void);

typedef struct {
    tc_path endpoint; /* with no slash at its end */
    char token[1024]; /* empty if there is none; else safe to put in a header */
    const char *certificates;
    int timeout_s; /* of silence, not of a whole download */
} tc_hub_access;

tc_status tc_hub_access_read(tc_hub_access *access, tc_error *err);
