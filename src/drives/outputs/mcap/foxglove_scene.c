/* SceneUpdate: one entity, which each frame replaces, in the colours of the pictures. */
#include "base/numbers.h"
#include "drives/outputs/mcap/messages.h"

enum { LINE_STRIP = 0 };

static void put_cubes(tc_byte_buffer *m, const tc_boxes *boxes) {
    tc_put_u32(m, boxes->count);
    for (const tiercel_detection *box = boxes->items; box != TC_END(boxes->items, boxes->count); box++) {
        tc_put_pose(m, tc_box_placement(box));
        TC_PUT_F64(m, box->size[0], box->size[1], box->size[2]);
        tc_put_color(m, tc_class_color(box->label_id), 0.5);
    }
}

static void put_spheres(tc_byte_buffer *m, const tc_obstacles *obstacles) {
    static const double diameter_m = 0.6;
    tc_put_u32(m, obstacles->count);
    for (const tiercel_obstacle *each = obstacles->items; each != TC_END(obstacles->items, obstacles->count); each++) {
        tc_put_pose(m, tc_upright_at(each->center[0], each->center[1], diameter_m / 2));
        TC_PUT_F64(m, diameter_m, diameter_m, diameter_m);
        tc_put_color(m, tc_image_class_color(0), 1);
    }
}

static void put_path(tc_byte_buffer *m, const float start[2], const float (*path)[2], double width_m, tc_color color) {
    tc_put_u8(m, LINE_STRIP);
    tc_put_pose(m, tc_upright_at(0, 0, 0));
    TC_PUT_F64(m, width_m);
    tc_put_u8(m, false); /* scale_invariant */
    tc_put_u32(m, TIERCEL_PATH_POINTS + 1);
    TC_PUT_F64(m, start[0], start[1], 0);
    for (int i = 0; i < TIERCEL_PATH_POINTS; i++) TC_PUT_F64(m, path[i][0], path[i][1], 0);
    tc_put_color(m, color, 1);
    tc_put_u32(m, 0); /* colors */
    tc_put_u32(m, 0); /* indices */
}

static void put_lines(tc_byte_buffer *m, const tiercel_plan *plan, const tc_agents *agents) {
    const int modes = plan ? TIERCEL_PATH_MODES : 0;
    int count = modes;
    for (int i = 0; i < agents->count; i++) count += tc_agent_is_going(&agents->items[i]);
    tc_put_u32(m, count);
    for (int mode = 0; mode < modes; mode++) {
        const bool chosen = mode == plan->mode;
        put_path(m, (float[]){0, 0}, plan->paths[mode], chosen ? 0.4 : 0.1,
                 chosen ? TC_COLOR_CHOSEN_PATH : TC_COLOR_OTHER_PATH);
    }
    for (const tiercel_agent *agent = agents->items; agent != TC_END(agents->items, agents->count); agent++) {
        if (tc_agent_is_going(agent)) put_path(m, agent->center, agent->future, 0.1, tc_class_color(agent->label_id));
    }
}

static void put_labels(tc_byte_buffer *m, const tc_boxes *boxes) {
    tc_put_u32(m, boxes->count);
    for (const tiercel_detection *box = boxes->items; box != TC_END(boxes->items, boxes->count); box++) {
        tc_put_pose(m, tc_upright_at(box->center[0], box->center[1], box->center[2] + box->size[2] / 2 + 0.3));
        tc_put_u8(m, true); /* billboard */
        TC_PUT_F64(m, 11);  /* font_size, */
        tc_put_u8(m, true); /* in the screen's pixels */
        tc_put_color(m, TC_COLOR_TEXT, 1);
        tc_put_scored_label(m, box->label, box->score);
    }
}

const char *tc_message_scene(tc_byte_buffer *m, int64_t time_ns, const tc_scene_view *scene) {
    tc_put_start(m);
    tc_put_u32(m, 0); /* deletions */
    tc_put_u32(m, 1);
    tc_put_header(m, time_ns, TC_EGO_FRAME);
    tc_put_text(m, "result");
    tc_put_time(m, 0);   /* lifetime: until it is replaced */
    tc_put_u8(m, false); /* frame_locked */
    tc_put_u32(m, 0);    /* metadata */
    tc_put_u32(m, 0);    /* arrows */
    put_cubes(m, &scene->boxes);
    put_spheres(m, &scene->obstacles);
    tc_put_u32(m, 0); /* cylinders */
    put_lines(m, scene->plan, &scene->agents);
    tc_put_u32(m, 0); /* triangles */
    put_labels(m, &scene->boxes);
    tc_put_u32(m, 0); /* models */
    return "foxglove_msgs/SceneUpdate";
}
