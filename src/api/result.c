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
    return result && index < (size_t)result->tensors.count ? &result->tensors.at[index] : NULL;
}

const tiercel_agent *tiercel_result_agent(const tiercel_result *result, size_t index) {
    return result && index < (size_t)result->scene.agent_count ? &result->scene.agents[index] : NULL;
}

const tiercel_box_2d *tiercel_result_box_2d(const tiercel_result *result, size_t index) {
    return result && index < (size_t)result->scene.box_2d_count ? &result->scene.boxes_2d[index] : NULL;
}

const tiercel_obstacle *tiercel_result_obstacle(const tiercel_result *result, size_t index) {
    return result && index < (size_t)result->scene.obstacle_count ? &result->scene.obstacles[index] : NULL;
}

const tiercel_plan *tiercel_result_plan(const tiercel_result *result) { return result ? result->scene.plan : NULL; }

const tiercel_traffic_light *tiercel_result_traffic_light(const tiercel_result *result) {
    return result ? result->scene.traffic_light : NULL;
}

const tiercel_lane_map *tiercel_result_lane_map(const tiercel_result *result) {
    return result ? result->scene.lane_map : NULL;
}

const tiercel_tensor *tiercel_result_head(const tiercel_result *result, size_t index) {
    return result && index < (size_t)result->scene.heads.count ? &result->scene.heads.at[index] : NULL;
}

const tiercel_answer *tiercel_result_answer(const tiercel_result *result, size_t index) {
    return result && index < (size_t)result->answer_count ? &result->answers[index].view : NULL;
}

const tiercel_instance *tiercel_result_instance(const tiercel_result *result, size_t answer, size_t index) {
    if (!tiercel_result_answer(result, answer)) return NULL;
    const tc_answer *found = &result->answers[answer];
    return index < (size_t)found->instance_count ? &found->instances[index] : NULL;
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
