/* Where a model's programs run, on a device that has tiles or leaves some of them to the host. */
#pragma once

#include "models/runtime.h"

void tc_warn_of_host_operators(const tc_runtime *runtime);

/* {"placement": {...}}, or {} on any other device. NULL without memory. */
json_t *tc_placement_json(const tc_runtime *runtime);
