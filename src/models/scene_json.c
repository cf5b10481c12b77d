/* METEOR's part of a result, as JSON. docs/meteor.md describes it. */
#include "models/result.h"

#include <string.h>

#include "vision/image.h"

static json_t *path_json(const float (*points)[2]) {
    json_t *list = json_array();
    for (int i = 0; i < TIERCEL_PATH_POINTS; i++) list = tc_json_append(list, tc_json_floats(points[i], 2));
    return list;
}

static json_t *agent_json(const tiercel_agent *a) {
    const bool has_future = a->future_mode >= 0;
    return json_pack("{s:s, s:i, s:o, s:o, s:o, s:o, s:b, s:o, s:o}", "label", a->label, "label_id", (int)a->label_id,
                     "score", tc_json_float(a->score), "center", tc_json_floats(a->center, 2), "size",
                     tc_json_floats(a->size, 2), "yaw", tc_json_float(a->yaw), "stationary", a->stationary, "future",
                     has_future ? path_json(a->future) : json_null(), "future_mode",
                     has_future ? json_integer(a->future_mode) : json_null());
}

static json_t *agents_json(const tc_scene *scene) {
    json_t *list = json_array();
    for (int i = 0; i < scene->agent_count; i++) list = tc_json_append(list, agent_json(&scene->agents[i]));
    return json_pack("{s:o, s:b}", "detections", list, "stationary_head_healthy", scene->stationary_head_healthy);
}

static json_t *plan_json(const tiercel_plan *plan) {
    json_t *paths = json_array();
    for (int mode = 0; mode < TIERCEL_PATH_MODES; mode++) paths = tc_json_append(paths, path_json(plan->paths[mode]));
    json_t *object = json_pack("{s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:f}", "mode", (int)plan->mode, "mode_probs",
                               tc_json_floats(plan->mode_probs, TIERCEL_PATH_MODES), "mode_logits",
                               tc_json_floats(plan->mode_logits, TIERCEL_PATH_MODES), "paths", paths, "steer",
                               tc_json_float(plan->steer), "accel", tc_json_float(plan->accel), "brake_prob",
                               tc_json_float(plan->brake_prob), "dt", 0.5);
    return json_pack("{s:o, s:[s, s], s:o}", "trajectory", path_json(plan->paths[plan->mode]), "columns", "x", "y",
                     "plan", object);
}

static json_t *boxes_2d_json(const tc_scene *scene) {
    json_t *cameras = json_object();
    for (int camera = 0; camera < scene->camera_count; camera++) {
        json_t *list = json_array();
        for (const tiercel_box_2d *box = scene->boxes_2d; box < scene->boxes_2d + scene->box_2d_count; box++) {
            if (strcmp(box->camera, scene->cameras[camera]) != 0) continue;
            list = tc_json_append(list, json_pack("{s:s, s:i, s:o, s:o}", "label", box->label, "label_id",
                                                  (int)box->label_id, "score", tc_json_float(box->score), "box_xyxy",
                                                  tc_json_floats(box->box_xyxy, 4)));
        }
        cameras = tc_json_put(cameras, scene->cameras[camera], list);
    }
    return cameras;
}

static json_t *obstacles_json(const tc_scene *scene) {
    json_t *list = json_array();
    for (int i = 0; i < scene->obstacle_count; i++) {
        list = tc_json_append(list, tc_json_floats(scene->obstacles[i].center, 2));
    }
    return list;
}

static json_t *traffic_light_json(const tiercel_traffic_light *light) {
    return json_pack("{s:s, s:i, s:o}", "state", light->state, "state_id", (int)light->state_id, "probs",
                     tc_json_floats(light->probs, 4));
}

static json_t *lane_json(const tiercel_lane_map *map) {
    size_t size;
    uint8_t *png = tc_png_encode_grey(map->classes, map->columns, map->rows, &size);
    json_t *text = png ? tc_json_base64(png, size) : NULL;
    tc_free(png);
    return json_pack("{s:o, s:o}", "lane", text, "lane_classes", tc_json_texts(map->class_names, map->class_count));
}

json_t *tc_scene_json(const tc_scene *scene) {
    json_t *object = json_object();
    if (scene->agents) object = tc_json_merge(object, agents_json(scene));
    if (scene->plan) object = tc_json_merge(object, plan_json(scene->plan));
    if (scene->boxes_2d) object = tc_json_put(object, "detections_2d", boxes_2d_json(scene));
    if (scene->obstacles) object = tc_json_put(object, "unknown_obstacles", obstacles_json(scene));
    if (scene->traffic_light) object = tc_json_put(object, "traffic_light", traffic_light_json(scene->traffic_light));
    return scene->lane_map ? tc_json_merge(object, lane_json(scene->lane_map)) : object;
}
