/* What one run gives. It holds copies, so that it outlives the next run and the model itself. */
#pragma once

#include "base/memory.h"
#include "formats/json.h"
#include "graph/tensor.h"

enum { TC_RESULT_FORMAT = 2, TC_MAX_TIMINGS = 20 };

typedef struct {
    tiercel_tensor *at;
    int count, capacity;
} tc_tensor_list;

/* The road around the vehicle. Whatever was not asked for is NULL. */
typedef struct {
    tiercel_agent *agents;
    tiercel_box_2d *boxes_2d;
    tiercel_obstacle *obstacles;
    int agent_count, box_2d_count, obstacle_count;
    bool stationary_head_healthy;
    const char *const *cameras; /* each has a list of 2D boxes, if only an empty one */
    int camera_count;
    tiercel_plan *plan;
    tiercel_traffic_light *traffic_light;
    tiercel_lane_map *lane_map;
    tc_tensor_list heads;
} tc_scene;

/* What one prompt has found. */
typedef struct {
    tiercel_answer view;
    tiercel_instance *instances;
    int instance_count, instance_capacity;
} tc_answer;

/* A tracked object's claim to its pixels. Of those of one group that hold a pixel, the strongest keeps it, and of
 * equals the first. */
typedef struct {
    int32_t track_id, group;
    float strength;
    tiercel_mask mask;
} tc_claim;

struct tiercel_result {
    tc_arena arena;
    tiercel_detection *detections; /* NULL if none were asked for */
    int detection_count;
    bool has_node_twist; /* the detections' twists are those of Autoware's node, which have no linear_y */
    tc_scene scene;
    tc_answer *answers; /* NULL if none were asked for */
    int answer_count, answer_capacity;
    tc_claim *claims; /* one for each tracked instance; JSON does not keep them */
    int claim_count;
    tc_tensor_list tensors;
    uint32_t absent_cameras; /* a bit for each of the model's cameras that gave no image */
    struct {
        const char *name;
        double ms;
    } timings[TC_MAX_TIMINGS];
    int timing_count;
    json_t *meta;
};

tc_status tc_result_create(tiercel_result **out, tc_error *err);
void tc_result_free(tiercel_result *result); /* Accepts NULL. */

/* A tensor without `data` becomes zeros, for the caller to fill. */
tc_status tc_result_add_tensor(tiercel_result *result, const char *name, const tc_tensor *tensor, tc_error *err);
tc_status tc_result_add_head(tiercel_result *result, const char *name, const tc_tensor *tensor, tc_error *err);

/* Takes `members`, an object; NULL means that building it ran out of memory. */
tc_status tc_result_add_meta(tiercel_result *result, json_t *members, tc_error *err);

/* Appends to the meta's `problems`: what weakens this result, though nothing failed. */
tc_status tc_result_add_problem(tiercel_result *result, tc_error *err, const char *format, ...) TC_PRINTF(3);
const char *tc_result_last_problem(const tiercel_result *result);

/* `name` must be a literal. */
void tc_result_add_time(tiercel_result *result, const char *name, double ms);

/* These are in result_json.c. */
json_t *tc_result_json(const tiercel_result *result);
json_t *tc_tensor_json(const char *name, int dtype, const int64_t *shape, int rank);
