#include "models/result_kinds.h"

#include <string.h>

#include "formats/schema.h"
#include "vision/decode.h"
#include "vision/mask.h"
#include "vision/polygons.h"

enum { MOST_LABELS = 1 << 16 };

#define LABELLED(type)                                                                                                 \
    {TC_TEXT_MEMBER(type, label)}, { TC_INDEX_MEMBER(type, label_id, MOST_LABELS) }

static const tc_scene *scene_to_write(const tc_schema_writer *w) { return &((const tiercel_result *)w->root)->scene; }
static tc_scene *scene_to_read(const tc_schema_reader *r) { return &((tiercel_result *)r->root)->scene; }
static const tc_result_origin *origin_of(const tc_schema_reader *r) { return r->context; }

/* ---- Detections */

static bool has_linear_y(const tc_schema_writer *w) { return !((const tiercel_result *)w->root)->has_node_twist; }

static tc_status read_linear_y(const tc_schema_reader *r) {
    ((tiercel_result *)r->root)->has_node_twist = !r->field.value;
    return r->field.value ? tc_read_floats(r) : TIERCEL_OK;
}

static const tc_member twist[] = {
    {"linear_x", tc_write_floats, tc_read_floats, offsetof(tiercel_detection, twist_linear_x)},
    {"linear_y", tc_write_floats, read_linear_y, offsetof(tiercel_detection, twist_linear_y),
     .is_written = has_linear_y},
    {"angular_z", tc_write_floats, tc_read_floats, offsetof(tiercel_detection, twist_angular_z)},
    {0},
};

static const tc_member detection[] = {
    LABELLED(tiercel_detection),
    {TC_TEXT_MEMBER(tiercel_detection, autoware_label)},
    {TC_FLOAT_MEMBER(tiercel_detection, score)},
    {TC_FLOATS_MEMBER(tiercel_detection, center, 3)},
    {TC_FLOATS_MEMBER(tiercel_detection, size, 3)},
    {TC_FLOAT_MEMBER(tiercel_detection, yaw)},
    {TC_FLOATS_MEMBER(tiercel_detection, velocity, 2)},
    {TC_GROUP_MEMBER("twist", twist)},
    {0},
};

static const tc_member detections[] = {
    {TC_LIST_MEMBER("detections", tiercel_result, detections, detection_count, detection)},
    {0},
};

/* ---- Agents. One without a future has null for it and for its mode. */

static bool has_future(const void *agent) { return ((const tiercel_agent *)agent)->future_mode >= 0; }

static json_t *write_future(const tc_schema_writer *w) {
    return has_future(w->record) ? tc_write_floats(w) : json_null();
}

static tc_status read_future(const tc_schema_reader *r) { return r->field.value ? tc_read_floats(r) : TIERCEL_OK; }

static json_t *write_future_mode(const tc_schema_writer *w) {
    return has_future(w->record) ? tc_write_index(w) : json_null();
}

static tc_status read_future_mode(const tc_schema_reader *r) {
    ((tiercel_agent *)r->record)->future_mode = -1;
    return r->field.value ? tc_read_index(r) : TIERCEL_OK;
}

static const tc_member agent[] = {
    LABELLED(tiercel_agent),
    {TC_FLOAT_MEMBER(tiercel_agent, score)},
    {TC_FLOATS_MEMBER(tiercel_agent, center, 2)},
    {TC_FLOATS_MEMBER(tiercel_agent, size, 2)},
    {TC_FLOAT_MEMBER(tiercel_agent, yaw)},
    {TC_BOOL_MEMBER(tiercel_agent, stationary)},
    {"future", write_future, read_future, offsetof(tiercel_agent, future), {TIERCEL_PATH_POINTS, 2}},
    {"future_mode", write_future_mode, read_future_mode, offsetof(tiercel_agent, future_mode),
     .limit = TIERCEL_PATH_MODES},
    {0},
};

static const tc_member agents[] = {
    {TC_LIST_MEMBER("detections", tiercel_result, scene.agents, scene.agent_count, agent)},
    {"stationary_head_healthy", tc_write_bool, tc_read_bool, offsetof(tiercel_result, scene.stationary_head_healthy)},
    {0},
};

/* ---- The plan */

static json_t *write_trajectory(const tc_schema_writer *w) {
    const tiercel_plan *chosen = scene_to_write(w)->plan;
    return tc_write_floats(&(tc_schema_writer){w->member, chosen->paths[chosen->mode]});
}

static json_t *write_columns(const tc_schema_writer *w) { return (void)w, json_pack("[s, s]", "x", "y"); }
static json_t *write_step(const tc_schema_writer *w) { return (void)w, json_real(0.5); }

static const tc_member plan_proper[] = {
    {TC_INDEX_MEMBER(tiercel_plan, mode, TIERCEL_PATH_MODES)},
    {TC_FLOATS_MEMBER(tiercel_plan, mode_probs, TIERCEL_PATH_MODES)},
    {TC_FLOATS_MEMBER(tiercel_plan, mode_logits, TIERCEL_PATH_MODES)},
    {TC_FLOATS_MEMBER(tiercel_plan, paths, TIERCEL_PATH_MODES, TIERCEL_PATH_POINTS, 2)},
    {TC_FLOAT_MEMBER(tiercel_plan, steer)},
    {TC_FLOAT_MEMBER(tiercel_plan, accel)},
    {TC_FLOAT_MEMBER(tiercel_plan, brake_prob)},
    {"dt", write_step},
    {0},
};

static const tc_member plan[] = {
    {"trajectory", write_trajectory, .shape = {TIERCEL_PATH_POINTS, 2}},
    {"columns", write_columns},
    {TC_POINTER_MEMBER("plan", tiercel_result, scene.plan, plan_proper)},
    {0},
};

/* ---- 2D boxes, in a list for each camera */

static const tc_member box_2d[] = {
    LABELLED(tiercel_box_2d),
    {TC_FLOAT_MEMBER(tiercel_box_2d, score)},
    {TC_FLOATS_MEMBER(tiercel_box_2d, box_xyxy, 4)},
    {0},
};

static json_t *write_boxes_2d(const tc_schema_writer *w) {
    const tc_scene *scene = scene_to_write(w);
    json_t *cameras = json_object();
    for (int camera = 0; camera < scene->camera_count; camera++) {
        json_t *list = json_array();
        for (const tiercel_box_2d *box = scene->boxes_2d; box < scene->boxes_2d + scene->box_2d_count; box++) {
            if (!strcmp(box->camera, scene->cameras[camera]))
                list = tc_json_append(list, tc_schema_write(box_2d, box, w->root));
        }
        cameras = tc_json_put(cameras, scene->cameras[camera], list);
    }
    return cameras;
}

static tc_status read_boxes_of(const char *camera, const tc_schema_reader *r) {
    tc_scene *scene = scene_to_read(r);
    const tc_field list = tc_field_get(r->field, camera);
    int length;
    TC_TRY(tc_field_length(list, &length, r->err));
    for (int i = 0; i < length; i++) {
        tiercel_box_2d *box = &scene->boxes_2d[scene->box_2d_count++];
        box->camera = camera;
        memcpy(box->image_size, origin_of(r)->model->box_image_size, sizeof box->image_size);
        TC_TRY(tc_schema_read(box_2d, tc_field_at(list, i), box, r));
    }
    return TIERCEL_OK;
}

static tc_status read_boxes_2d(const tc_schema_reader *r) {
    tc_scene *scene = scene_to_read(r);
    const char *camera, **names = TC_NEW(r->arena, const char *, json_object_size(r->field.value) + 1);
    json_t *boxes;
    size_t count = 0;
    json_object_foreach(r->field.value, camera, boxes) count += json_array_size(boxes);
    scene->cameras = names;
    scene->boxes_2d = TC_NEW(r->arena, tiercel_box_2d, count + 1);
    if (!names || !scene->boxes_2d) return tc_out_of_memory(r->err);
    json_object_foreach(r->field.value, camera, boxes) {
        const char *name = names[scene->camera_count++] = tc_arena_text(r->arena, camera, strlen(camera));
        TC_TRY(name ? read_boxes_of(name, r) : tc_out_of_memory(r->err));
    }
    return TIERCEL_OK;
}

static const tc_member boxes_2d[] = {{"detections_2d", write_boxes_2d, read_boxes_2d}, {0}};

/* ---- Obstacles, of which JSON has only the centres */

static json_t *write_obstacles(const tc_schema_writer *w) {
    const tc_scene *scene = scene_to_write(w);
    json_t *list = json_array();
    for (int i = 0; i < scene->obstacle_count; i++)
        list = tc_json_append(list, tc_json_floats(scene->obstacles[i].center, 2));
    return list;
}

static tc_status read_obstacles(const tc_schema_reader *r) {
    tc_scene *scene = scene_to_read(r);
    int length;
    TC_TRY(tc_field_length(r->field, &length, r->err));
    if (!(scene->obstacles = TC_NEW(r->arena, tiercel_obstacle, length + 1))) return tc_out_of_memory(r->err);
    for (int i = 0; i < length; i++) {
        double center[2];
        TC_TRY(tc_field_numbers(tc_field_at(r->field, i), 2, center, r->err));
        scene->obstacles[scene->obstacle_count++] = (tiercel_obstacle){.center = {(float)center[0], (float)center[1]}};
    }
    return TIERCEL_OK;
}

static const tc_member obstacles[] = {{"unknown_obstacles", write_obstacles, read_obstacles}, {0}};

/* ---- The traffic light */

static const tc_member light[] = {
    {TC_TEXT_MEMBER(tiercel_traffic_light, state)},
    {TC_INDEX_MEMBER(tiercel_traffic_light, state_id, 4)},
    {TC_FLOATS_MEMBER(tiercel_traffic_light, probs, 4)},
    {0},
};

static const tc_member traffic_light[] = {
    {TC_POINTER_MEMBER("traffic_light", tiercel_result, scene.traffic_light, light)},
    {0},
};

/* ---- The lane map, whose cells are a PNG in base64 */

static json_t *write_lane_cells(const tc_schema_writer *w) {
    const tiercel_lane_map *map = scene_to_write(w)->lane_map;
    size_t size;
    uint8_t *png = tc_png_encode_grey(map->classes, map->columns, map->rows, &size);
    json_t *text = png ? tc_json_base64(png, size) : NULL;
    tc_free(png);
    return text;
}

static tc_status read_png(const tc_schema_reader *r, tc_image *image) {
    const char *text;
    TC_TRY(tc_field_text(r->field, &text, r->err));
    uint8_t *png = TC_NEW(r->arena, uint8_t, strlen(text) + 1);
    if (!png) return tc_out_of_memory(r->err);
    const int size = origin_of(r)->from_base64(png, (const uint8_t *)text, (int)strlen(text));
    const tc_status status = size < 0 ? TIERCEL_BAD_INPUT : tc_image_decode(png, size, image, r->err);
    return status == TIERCEL_BAD_INPUT ? tc_field_expected(r->field, "a PNG in base64", r->err) : status;
}

static tc_status read_lane_cells(const tc_schema_reader *r) {
    tc_image image;
    TC_TRY(read_png(r, &image));
    const size_t count = (size_t)image.width * image.height;
    uint8_t *cells = TC_NEW(r->arena, uint8_t, count);
    for (size_t i = 0; cells && i < count; i++) cells[i] = image.pixels[3 * i];
    tc_free((void *)image.pixels);
    tiercel_lane_map *map = scene_to_read(r)->lane_map = TC_NEW(r->arena, tiercel_lane_map, 1);
    if (!cells || !map) return tc_out_of_memory(r->err);
    const tc_extent extent = origin_of(r)->model->lane_extent;
    *map =
        (tiercel_lane_map){cells,
                           image.height,
                           image.width,
                           (float)extent.front,
                           (float)extent.left,
                           .cell_size = {(float)(extent.length / image.height), (float)(extent.width / image.width)}};
    return TIERCEL_OK;
}

static json_t *write_lane_classes(const tc_schema_writer *w) {
    const tiercel_lane_map *map = scene_to_write(w)->lane_map;
    return tc_json_texts(map->class_names, map->class_count);
}

static tc_status read_lane_classes(const tc_schema_reader *r) {
    tiercel_lane_map *map = scene_to_read(r)->lane_map;
    TC_TRY(tc_field_length(r->field, &map->class_count, r->err));
    const char **names = TC_NEW(r->arena, const char *, map->class_count + 1);
    if (!names) return tc_out_of_memory(r->err);
    map->class_names = names;
    for (int i = 0; i < map->class_count; i++)
        TC_TRY(tc_field_copy_text(tc_field_at(r->field, i), r->arena, &names[i], r->err));
    return TIERCEL_OK;
}

static const tc_member lane_map[] = {
    {"lane", write_lane_cells, read_lane_cells},
    {"lane_classes", write_lane_classes, read_lane_classes},
    {0},
};

/* ---- Answers to prompts */

static const tiercel_mask *mask_of(const tc_schema_writer *w) { return &((const tiercel_instance *)w->record)->mask; }
static bool has_mask(const tc_schema_writer *w) { return mask_of(w)->runs; }
static json_t *write_mask(const tc_schema_writer *w) { return tc_mask_json(mask_of(w)); }

static tc_status read_mask(const tc_schema_reader *r) {
    tiercel_instance *instance = r->record;
    return r->field.value ? tc_mask_read(r->field, r->arena, &instance->mask, r->err) : TIERCEL_OK;
}

static bool has_track(const tc_schema_writer *w) {
    return ((const tiercel_instance *)w->record)->track_id != TIERCEL_NO_TRACK;
}

static tc_status read_track(const tc_schema_reader *r) {
    ((tiercel_instance *)r->record)->track_id = TIERCEL_NO_TRACK;
    return r->field.value ? tc_read_index(r) : TIERCEL_OK;
}

static bool has_polygons(const tc_schema_writer *w) { return ((const tiercel_instance *)w->record)->polygons; }

static json_t *write_polygons(const tc_schema_writer *w) {
    const tiercel_instance *instance = w->record;
    return tc_polygons_json(instance->polygons, instance->polygon_count);
}

static const tc_member instance[] = {
    {"track_id", tc_write_index, read_track, offsetof(tiercel_instance, track_id), .limit = INT32_MAX,
     .is_written = has_track},
    {TC_FLOAT_MEMBER(tiercel_instance, score)},
    {TC_FLOATS_MEMBER(tiercel_instance, box_xyxy, 4)},
    {"mask", write_mask, read_mask, .is_written = has_mask},
    {"polygons", write_polygons, .is_written = has_polygons},
    {0},
};

static const tc_member answer[] = {
    {"prompt", tc_write_text, tc_read_text, offsetof(tc_answer, view.prompt)},
    {"presence", tc_write_floats, tc_read_floats, offsetof(tc_answer, view.presence)},
    {TC_LIST_MEMBER("instances", tc_answer, instances, instance_count, instance)},
    {0},
};

static const tc_member answers[] = {{TC_LIST_MEMBER("results", tiercel_result, answers, answer_count, answer)}, {0}};

/* ---- All kinds */

/* A result holds a kind if this pointer is set, and its JSON does if it has this key. */
static const struct {
    size_t pointer;
    const char *key;
    const tc_member *members;
} kinds[TC_RESULT_KIND_COUNT] = {
    [TC_RESULT_AGENTS] = {offsetof(tiercel_result, scene.agents), "detections", agents},
    [TC_RESULT_PLAN] = {offsetof(tiercel_result, scene.plan), "plan", plan},
    [TC_RESULT_BOXES_2D] = {offsetof(tiercel_result, scene.boxes_2d), "detections_2d", boxes_2d},
    [TC_RESULT_OBSTACLES] = {offsetof(tiercel_result, scene.obstacles), "unknown_obstacles", obstacles},
    [TC_RESULT_TRAFFIC_LIGHT] = {offsetof(tiercel_result, scene.traffic_light), "traffic_light", traffic_light},
    [TC_RESULT_LANE_MAP] = {offsetof(tiercel_result, scene.lane_map), "lane", lane_map},
    [TC_RESULT_DETECTIONS] = {offsetof(tiercel_result, detections), "detections", detections},
    [TC_RESULT_ANSWERS] = {offsetof(tiercel_result, answers), "results", answers},
};

json_t *tc_result_kinds_write(const tiercel_result *result) {
    json_t *object = json_object();
    for (int kind = 0; kind < TC_RESULT_KIND_COUNT; kind++) {
        const void *held;
        memcpy(&held, (const char *)result + kinds[kind].pointer, sizeof held);
        if (held) object = tc_json_merge(object, tc_schema_write(kinds[kind].members, result, result));
    }
    return object;
}

tc_status tc_result_kinds_read(json_t *object, const tc_result_origin *origin, tiercel_result *result, tc_error *err) {
    const tc_field root = {object};
    const tc_schema_reader reader = {.root = result, .arena = &result->arena, .context = origin, .err = err};
    for (int kind = 0; kind < TC_RESULT_KIND_COUNT; kind++) {
        if (!(origin->model->results >> kind & 1) || !tc_field_get(root, kinds[kind].key).value) continue;
        TC_TRY(tc_schema_read(kinds[kind].members, root, result, &reader));
    }
    return TIERCEL_OK;
}
