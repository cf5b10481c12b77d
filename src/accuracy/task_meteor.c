#include <string.h>

#include "accuracy/task.h"
#include "base/numbers.h"

static const tc_gate gates[] = {
    TC_BOX_GATES,
    {"depth", "depth", &tc_agreement, 0.99},
    {"seg2d", "seg2d", &tc_agreement, 0.99},
    {"lane", "lane", &tc_agreement, 0.99},
    {"waypoint_error_m", "waypoints", &tc_point_distance, 0.1},
};

static tc_status record_agents(const tc_scene *scene, tc_entries *outputs, tc_arena *arena, tc_error *err) {
    float(*boxes)[TC_BOX_FIELDS] =
        tc_entries_add(outputs, arena, "boxes", TC_F32, TC_SHAPE(scene->agent_count, TC_BOX_FIELDS));
    if (!boxes) return tc_out_of_memory(err);
    for (int i = 0; i < scene->agent_count; i++) {
        boxes[i][TC_BOX_CLASS] = (float)scene->agents[i].label_id;
        memcpy(&boxes[i][TC_BOX_X], scene->agents[i].center, sizeof scene->agents[i].center);
    }
    return TIERCEL_OK;
}

/* The chosen path comes once more after the others, so that another choice shows. */
static tc_status record_plan(const tiercel_plan *plan, tc_entries *outputs, tc_arena *arena, tc_error *err) {
    float(*paths)[TIERCEL_PATH_POINTS][2] =
        tc_entries_add(outputs, arena, "waypoints", TC_F32, TC_SHAPE(TIERCEL_PATH_MODES + 1, TIERCEL_PATH_POINTS, 2));
    if (!paths) return tc_out_of_memory(err);
    memcpy(paths, plan->paths, sizeof plan->paths);
    memcpy(paths[TIERCEL_PATH_MODES], plan->paths[plan->mode], sizeof *paths);
    return TIERCEL_OK;
}

/* The maps of an absent camera mean nothing, and would dilute the others'. */
static tc_status record_present(const tiercel_result *result, const char *name, tc_entries *outputs, tc_arena *arena,
                                tc_error *err) {
    const tc_tensor all = tc_raw_output(result, name);
    const int64_t cameras = all.shape.dim[1], rows = all.shape.dim[2], columns = all.shape.dim[3];
    const json_t *present = json_object_get(result->meta, "present");
    int count = 0;
    for (int64_t i = 0; i < cameras; i++) count += json_is_true(json_array_get(present, i));
    uint8_t *next = tc_entries_add(outputs, arena, name, TC_U8, TC_SHAPE(count, rows, columns));
    if (!next) return tc_out_of_memory(err);
    for (int64_t i = 0; i < cameras; i++) {
        if (json_is_true(json_array_get(present, i)))
            next = mempcpy(next, (const uint8_t *)all.data + i * rows * columns, rows * columns);
    }
    return TIERCEL_OK;
}

static tc_status record(const tiercel_result *result, tc_entries *outputs, tc_arena *arena, tc_error *err) {
    TC_TRY(record_agents(&result->scene, outputs, arena, err));
    TC_TRY(record_plan(result->scene.plan, outputs, arena, err));
    TC_TRY(record_present(result, "depth", outputs, arena, err));
    TC_TRY(record_present(result, "seg2d", outputs, arena, err));
    const tiercel_lane_map *lane = result->scene.lane_map;
    const tc_tensor classes = {TC_U8, TC_SHAPE(lane->rows, lane->columns), (void *)lane->classes};
    return tc_entries_copy(outputs, arena, "lane", &classes, err);
}

/* With the results that no gate looks at, so that a policy is timed on the work that it will do. */
const tc_task tc_meteor_task = {"meteor",
                                "detections,plan,detections_2d,unknown_obstacles,traffic_light,lane,depth,seg2d",
                                record, gates, TC_COUNT(gates)};
