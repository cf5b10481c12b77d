/* Measures where the time of one call goes. docs/profile.md describes the JSON. */
#pragma once

#include "models/runtime.h"

enum { TC_PROFILE_FORMAT = 1 };

typedef struct {
    tc_runtime *runtime;
    const char *model; /* NULL for a bare graph */
    double decode_ms;  /* what the frame's images took, before the call */
    tc_status (*call)(const void *context, tiercel_result *result, tc_error *err);
    const void *context;
    bool needs_result; /* Without, a device that only plans gives its estimate alone. */
} tc_profile_request;

/* Makes the call, which fills `result`. The first time, it measures the device's limits before that. */
tc_status tc_profile(const tc_profile_request *request, tiercel_result *result, json_t **out, tc_error *err);
