#include "render/image_boxes.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "base/numbers.h"

enum { OBSTACLE = 0 };

static const tc_color colors[] = {0xffa657, 0x4d7cff, 0x00b5ad, 0x9d5cff, 0xb5e853,
                                  0xffe14d, 0xff4d5e, 0xc9d1d9, 0xff5ce1, 0x2ea043};

tc_color tc_image_class_color(int label_id) { return colors[(unsigned)label_id % TC_COUNT(colors)]; }

/* The corner is held just outside the image, since a far one would overflow cairo's fixed point. */
static tc_canvas_point corner_in(tc_rect area, const tiercel_box_2d *box, const float corner[2]) {
    const double across = corner[0] / (double)box->image_size[0], down = corner[1] / (double)box->image_size[1];
    return (tc_canvas_point){area.x + area.width * fmin(fmax(across, -0.1), 1.1),
                             area.y + area.height * fmin(fmax(down, -0.1), 1.1)};
}

static void draw_boxes(const void *data, cairo_t *cr, const tc_camera_view *view) {
    const tc_image_boxes *boxes = data;
    cairo_set_line_width(cr, 1.5);
    for (int i = boxes->count - 1; i >= 0; i--) {
        const tiercel_box_2d *box = &boxes->items[i];
        if (strcasecmp(box->camera, view->camera->name) != 0) continue;
        const tc_canvas_point from = corner_in(view->area, box, box->box_xyxy);
        const tc_canvas_point to = corner_in(view->area, box, box->box_xyxy + 2);
        cairo_rectangle(cr, from.x, from.y, to.x - from.x, to.y - from.y);
        tc_canvas_color(cr, tc_image_class_color(box->label_id), 1);
        cairo_stroke(cr);
    }
}

static void draw_boxes_legend(const void *data, tc_legend *legend) {
    const tc_image_boxes *boxes = data;
    for (int id = 0; id < TC_COUNT(colors); id++) {
        int first = 0;
        while (first < boxes->count && boxes->items[first].label_id != id) first++;
        if (first < boxes->count) tc_legend_add(legend, TC_MARK_OUTLINE, colors[id], boxes->items[first].label);
    }
}

tc_plot_layer tc_image_boxes_layer(const tc_image_boxes *boxes) {
    return (tc_plot_layer){boxes, draw_boxes, NULL, draw_boxes_legend};
}

static void draw_obstacles(const void *data, cairo_t *cr, const tc_map_view *view) {
    const tc_obstacles *obstacles = data;
    tc_canvas_color(cr, colors[OBSTACLE], 1);
    for (int i = 0; i < obstacles->count; i++) {
        tc_canvas_diamond(cr, tc_map_view_project(view, obstacles->items[i].center[0], obstacles->items[i].center[1]));
    }
}

static void draw_obstacles_legend(const void *data, tc_legend *legend) {
    const tc_obstacles *obstacles = data;
    char text[64];
    snprintf(text, sizeof text, "unknown obstacle (%d)", obstacles->count);
    tc_legend_add(legend, TC_MARK_DIAMOND, colors[OBSTACLE], text);
}

tc_plot_layer tc_obstacles_layer(const tc_obstacles *obstacles) {
    tc_plot_layer layer = {obstacles, NULL, draw_obstacles, draw_obstacles_legend};
    for (const tiercel_obstacle *each = obstacles->items; each != TC_END(obstacles->items, obstacles->count); each++) {
        layer.reach_m = fmax(layer.reach_m, fmaxf(fabsf(each->center[0]), fabsf(each->center[1])));
    }
    return layer;
}
