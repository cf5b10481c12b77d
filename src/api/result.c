/* The public calls on results. */
#include "models/result.h"

#include <math.h>
#include <string.h>

#include "api/entry.h"

void tiercel_result_free(tiercel_result *result) { tc_result_free(result); }

const tiercel_detection *tiercel_result_detection(const tiercel_result *result, size_t index) {
    return result && index < (size_t)result->detection_count ? &result->detections[index] : NULL;
}

const tiercel_tensor *tiercel_result_tensor(const tiercel_result *result, size_t index) {
    return result && index < (size_t)result->tensor_count ? &result->tensors[index] : NULL;
}

double tiercel_result_ms(const tiercel_result *result, const char *name) {
    for (int i = 0; result && name && i < result->timing_count; i++) {
        if (!strcmp(result->timings[i].name, name)) return result->timings[i].ms;
    }
    return NAN;
}

tiercel_status tiercel_result_json(const tiercel_result *result, char **out, tiercel_error *err) {
    TC_ENTER_OUT(out, err);
    TC_REQUIRE(result, err);
    return tc_json_write(tc_result_json(result), out, err);
}
