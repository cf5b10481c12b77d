/* What RViz draws without a plugin, in the colours of the pictures. */
#include <math.h>

#include "base/numbers.h"
#include "live/messages/messages.h"

enum { CUBE = 1, SPHERE = 2, LINE_STRIP = 4, TEXT_VIEW_FACING = 9 };
enum { ADD = 0, DELETE_ALL = 3 };

typedef struct {
    const char *group; /* which RViz can hide as a whole */
    int type, action;
    tc_placement pose;
    double size[3];
    tc_color color;
    float opacity;
    const float *start, (*path)[2]; /* of a line */
    const tiercel_detection *named; /* of a text */
} marker;

typedef struct {
    tc_byte_buffer *m;
    const tc_ros_header *header;
    uint32_t count;
} marker_list;

static void put_marker(marker_list *list, marker k) {
    tc_byte_buffer *m = list->m;
    tc_put_header(m, list->header->time_ns, list->header->frame_id.text);
    tc_put_text(m, k.group);
    tc_put_u32(m, list->count++);
    tc_put_u32(m, k.type);
    tc_put_u32(m, k.action);
    tc_put_pose(m, k.pose);
    tc_put_f64s(m, k.size, 3);
    for (int shift = 16; shift >= 0; shift -= 8) tc_put_f32(m, (float)(k.color >> shift & 255) / 255);
    tc_put_f32(m, k.opacity);
    tc_put_time(m, 0);   /* lifetime: until it is deleted */
    tc_put_u8(m, false); /* frame_locked */
    tc_put_u32(m, k.path ? TIERCEL_PATH_POINTS + 1 : 0);
    if (k.path) TC_PUT_F64(m, k.start[0], k.start[1], 0);
    for (int i = 0; k.path && i < TIERCEL_PATH_POINTS; i++) TC_PUT_F64(m, k.path[i][0], k.path[i][1], 0);
    tc_put_u32(m, 0);                                              /* colors */
    tc_put_text(m, "");                                            /* texture_resource */
    tc_put_header(m, 0, ""), tc_put_text(m, ""), tc_put_u32(m, 0); /* texture */
    tc_put_u32(m, 0);                                              /* uv_coordinates */
    if (k.named) tc_put_scored_label(m, k.named->label, k.named->score);
    if (!k.named) tc_put_text(m, "");
    tc_put_text(m, "");                   /* mesh_resource */
    tc_put_text(m, ""), tc_put_u32(m, 0); /* mesh_file */
    tc_put_u8(m, false);                  /* mesh_use_embedded_materials */
}

static void put_path(marker_list *list, const char *group, const float start[2], const float (*path)[2], double width_m,
                     tc_color color) {
    put_marker(list, (marker){group, LINE_STRIP, ADD, tc_upright_at(0, 0, 0), {width_m}, color, 1, start, path});
}

static void put_box(marker_list *list, const tiercel_detection *box) {
    const float *at = box->center, *size = box->size;
    put_marker(list, (marker){"boxes",
                              CUBE,
                              ADD,
                              tc_box_placement(box),
                              {size[0], size[1], size[2]},
                              tc_class_color(box->label_id),
                              0.5F});
    put_marker(list, (marker){"labels",
                              TEXT_VIEW_FACING,
                              ADD,
                              tc_upright_at(at[0], at[1], at[2] + size[2] / 2 + 0.3),
                              {0, 0, 0.5},
                              TC_COLOR_TEXT,
                              1,
                              .named = box});
}

void tc_message_markers(tc_byte_buffer *m, const tc_ros_header *header, const tc_scene_view *scene) {
    marker_list list = {m, header};
    tc_put_start(m);
    const size_t count_at = m->size;
    tc_put_u32(m, 0);
    put_marker(&list, (marker){"", .action = DELETE_ALL, tc_upright_at(0, 0, 0)});
    for (int i = 0; i < scene->boxes.count; i++) put_box(&list, &scene->boxes.items[i]);
    for (int i = 0; i < scene->obstacles.count; i++) {
        const float *at = scene->obstacles.items[i].center;
        put_marker(&list, (marker){"obstacles",
                                   SPHERE,
                                   ADD,
                                   tc_upright_at(at[0], at[1], 0.3),
                                   {0.6, 0.6, 0.6},
                                   tc_image_class_color(0),
                                   1});
    }
    for (int i = 0; i < scene->agents.count; i++) {
        const tiercel_agent *agent = &scene->agents.items[i];
        if (tc_agent_is_going(agent))
            put_path(&list, "futures", agent->center, agent->future, 0.1, tc_class_color(agent->label_id));
    }
    for (int mode = 0; scene->plan && mode < TIERCEL_PATH_MODES; mode++) {
        const bool chosen = mode == scene->plan->mode;
        put_path(&list, "plan", (float[]){0, 0}, scene->plan->paths[mode], chosen ? 0.4 : 0.1,
                 chosen ? TC_COLOR_CHOSEN_PATH : TC_COLOR_OTHER_PATH);
    }
    if (!m->failed) memcpy(m->at + count_at, &list.count, sizeof list.count);
}

/* A grid starts at its rear right corner, has its rows along x, and has square cells. */
void tc_message_lanes(tc_byte_buffer *m, const tc_ros_header *header, const tiercel_lane_map *map) {
    const double cell = fminf(map->cell_size[0], map->cell_size[1]);
    const double length = map->rows * (double)map->cell_size[0], width = map->columns * (double)map->cell_size[1];
    const int64_t along = lround(length / cell), across = lround(width / cell);
    tc_put_start(m);
    tc_put_header(m, header->time_ns, header->frame_id.text);
    tc_put_time(m, header->time_ns);
    tc_put_f32(m, (float)cell);
    tc_put_u32(m, along);
    tc_put_u32(m, across);
    tc_put_pose(m, tc_upright_at(map->front - length, map->left - width, 0));
    tc_put_u32(m, along * across);
    uint8_t *cells = tc_buffer_extend(m, along * across);
    for (int64_t y = 0; cells && y < across; y++) {
        const uint8_t *column = map->classes + (2 * (across - y) - 1) * map->columns / (2 * across);
        for (int64_t x = 0; x < along; x++)
            *cells++ = column[(2 * (along - x) - 1) * map->rows / (2 * along) * map->columns];
    }
}
