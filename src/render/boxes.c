#include "render/boxes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "render/tags.h"

enum { MAX_TAGS = 12 };                                           /* in one image; more would hide it */
static const double min_tagged_size = 34;                         /* pixels */
static const double min_arrow_speed = 0.5, max_arrow_speed = 100; /* m/s: below is noise, above is off the map */

/* Corner i lies at the front if bit 0 is set, on the left for bit 1, and on top for bit 2. */
typedef struct {
    tc_ego_point corners[8];
} cuboid;

static const int faces[6][4] = {{1, 3, 7, 5}, {0, 4, 6, 2}, {2, 6, 7, 3}, {0, 1, 5, 4}, {4, 5, 7, 6}, {0, 2, 3, 1}};
enum { FRONT_FACE = 0, BOTTOM_FACE = 5 };

tc_color tc_class_color(int label_id) {
    static const tc_color colors[] = {0x38d6ff, 0xb792ff, 0xd9b38c, 0x4ee39a, 0x7f9cff,
                                      0xc9d1d9, 0xff7b72, 0xb5e853, 0xff6ec7, 0xffb020};
    return colors[(unsigned)label_id % TC_COUNT(colors)];
}

bool tc_boxes_next_class(const tc_boxes *boxes, tc_class_tally *tally) {
    tc_class_tally next = {0};
    for (const tiercel_detection *box = boxes->items; box != TC_END(boxes->items, boxes->count); box++) {
        if (tally->count && box->label_id <= tally->label_id) continue;
        if (!next.count || box->label_id < next.label_id) next = (tc_class_tally){box->label, box->label_id};
        next.count += box->label_id == next.label_id;
    }
    *tally = next;
    return next.count > 0;
}

static cuboid to_cuboid(const tiercel_detection *box) {
    const double c = cosf(box->yaw), s = sinf(box->yaw);
    cuboid shape;
    for (int i = 0; i < 8; i++) {
        const double ahead = (i & 1 ? 0.5 : -0.5) * box->size[0], left = (i & 2 ? 0.5 : -0.5) * box->size[1];
        shape.corners[i] = (tc_ego_point){box->center[0] + c * ahead - s * left, box->center[1] + s * ahead + c * left,
                                          box->center[2] + (i & 4 ? 0.5 : -0.5) * box->size[2]};
    }
    return shape;
}

static tc_ego_point face_centre(const cuboid *shape, int face) {
    const tc_ego_point a = shape->corners[faces[face][0]], b = shape->corners[faces[face][2]];
    return (tc_ego_point){(a.x + b.x) / 2, (a.y + b.y) / 2, (a.z + b.z) / 2};
}

static bool faces_camera(const tiercel_detection *box, const cuboid *shape, int face, const tiercel_camera *camera) {
    const tc_ego_point centre = face_centre(shape, face), eye = tc_camera_position(camera);
    const double along_normal = (centre.x - box->center[0]) * (eye.x - centre.x) +
                                (centre.y - box->center[1]) * (eye.y - centre.y) +
                                (centre.z - box->center[2]) * (eye.z - centre.z);
    return along_normal > 0;
}

static void trace_face(cairo_t *cr, const tc_camera_view *view, const cuboid *shape, int face) {
    tc_ego_point corners[4];
    for (int i = 0; i < 4; i++) corners[i] = shape->corners[faces[face][i]];
    tc_camera_view_trace(cr, view, corners, 4);
}

static void trace_silhouette(cairo_t *cr, const tc_camera_view *view, const tiercel_detection *box) {
    const cuboid shape = to_cuboid(box);
    for (int face = 0; face < TC_COUNT(faces); face++) {
        if (faces_camera(box, &shape, face, view->camera)) trace_face(cr, view, &shape, face);
    }
}

/* It goes edge by edge, since the outline of a clipped face would also show the cut. */
static void trace_edges(cairo_t *cr, const tc_camera_view *view, const cuboid *shape, int face) {
    for (int i = 0; i < 4; i++) {
        const tc_ego_point ends[] = {shape->corners[faces[face][i]], shape->corners[faces[face][(i + 1) % 4]]};
        tc_camera_view_trace(cr, view, ends, 2);
    }
}

/* The far edges are faint and the front is tinted, so that a box reads as a solid with a heading. */
static void draw_cuboid(cairo_t *cr, const tc_camera_view *view, const tiercel_detection *box) {
    const cuboid shape = to_cuboid(box);
    const tc_color color = tc_class_color(box->label_id);
    trace_face(cr, view, &shape, FRONT_FACE);
    tc_canvas_color(cr, color, faces_camera(box, &shape, FRONT_FACE, view->camera) ? 0.28 : 0.12);
    cairo_fill(cr);

    for (int near = 0; near <= 1; near++) {
        for (int face = 0; face < TC_COUNT(faces); face++) {
            if (faces_camera(box, &shape, face, view->camera) == near) trace_edges(cr, view, &shape, face);
        }
        tc_canvas_color(cr, color, near ? 1 : 0.55);
        cairo_set_line_width(cr, near ? 2 : 1);
        cairo_stroke(cr);
    }
}

static tc_rect visible_bounds(cairo_t *cr, const tc_camera_view *view, const tiercel_detection *box) {
    const cuboid shape = to_cuboid(box);
    const tc_rect area = view->area;
    double left, top, right, bottom;
    for (int face = 0; face < TC_COUNT(faces); face++) trace_edges(cr, view, &shape, face);
    cairo_path_extents(cr, &left, &top, &right, &bottom);
    cairo_new_path(cr);
    left = fmax(left, area.x), top = fmax(top, area.y);
    return (tc_rect){left, top, fmin(right, area.x + area.width) - left, fmin(bottom, area.y + area.height) - top};
}

static bool is_behind_another(cairo_t *cr, const tc_camera_view *view, const tc_boxes *boxes,
                              const tiercel_detection *box, tc_rect seen) {
    for (const tiercel_detection *nearer = boxes->items; nearer < box; nearer++) trace_silhouette(cr, view, nearer);
    const bool hidden = cairo_in_fill(cr, seen.x + seen.width / 2, seen.y + seen.height / 2);
    cairo_new_path(cr);
    return hidden;
}

/* The nearest box comes first. */
static void draw_tags(cairo_t *cr, const tc_camera_view *view, const tc_boxes *boxes) {
    tc_tags tags = {view->area};
    for (const tiercel_detection *box = boxes->items;
         box != TC_END(boxes->items, boxes->count) && tags.count < MAX_TAGS; box++) {
        const tc_rect seen = visible_bounds(cr, view, box);
        if (fmin(seen.width, seen.height) < 8 || fmax(seen.width, seen.height) < min_tagged_size) continue;
        if (is_behind_another(cr, view, boxes, box, seen)) continue;
        tc_tags_add(&tags, cr, seen, tc_class_color(box->label_id), box->label, box->score);
    }
}

static void draw_on_camera(const void *data, cairo_t *cr, const tc_camera_view *view) {
    const tc_boxes *boxes = data;
    if (!view->camera->calibrated) return;
    cairo_push_group(cr);
    for (int i = boxes->count - 1; i >= 0; i--) { /* Each box fades those behind it, and leaves the image alone. */
        trace_silhouette(cr, view, &boxes->items[i]);
        cairo_set_operator(cr, CAIRO_OPERATOR_DEST_OUT);
        tc_canvas_color(cr, 0, 0.7);
        cairo_fill(cr);
        cairo_set_operator(cr, CAIRO_OPERATOR_OVER);
        draw_cuboid(cr, view, &boxes->items[i]);
    }
    cairo_pop_group_to_source(cr);
    cairo_paint(cr);
    draw_tags(cr, view, boxes);
}

static void line_to(cairo_t *cr, const tc_map_view *view, tc_ego_point point) {
    const tc_canvas_point at = tc_map_view_project(view, point.x, point.y);
    cairo_line_to(cr, at.x, at.y);
}

static void draw_footprint(cairo_t *cr, const tc_map_view *view, const tiercel_detection *box) {
    const cuboid shape = to_cuboid(box);
    const tc_color color = tc_class_color(box->label_id);
    const tc_ego_point centre = face_centre(&shape, BOTTOM_FACE);
    for (int i = 0; i < 4; i++) line_to(cr, view, shape.corners[faces[BOTTOM_FACE][i]]);
    cairo_close_path(cr);
    tc_canvas_color(cr, color, 0.25);
    cairo_fill_preserve(cr);
    cairo_new_sub_path(cr);
    line_to(cr, view, centre);
    line_to(cr, view, face_centre(&shape, FRONT_FACE));
    tc_canvas_color(cr, color, 1);
    cairo_set_line_width(cr, 2);
    cairo_stroke(cr);
}

static double speed_of(const tiercel_detection *box) { return hypotf(box->velocity[0], box->velocity[1]); }

static void draw_velocity(cairo_t *cr, const tc_map_view *view, const tiercel_detection *box) {
    const double speed = speed_of(box), seconds = fmin(1, max_arrow_speed / speed);
    if (speed < min_arrow_speed) return;
    const double x = box->center[0], y = box->center[1];
    tc_canvas_color(cr, TC_COLOR_TEXT, 0.85);
    tc_canvas_arrow(cr, tc_map_view_project(view, x, y),
                    tc_map_view_project(view, x + seconds * box->velocity[0], y + seconds * box->velocity[1]));
}

static void draw_on_map(const void *data, cairo_t *cr, const tc_map_view *view) {
    const tc_boxes *boxes = data;
    for (int i = boxes->count - 1; i >= 0; i--) draw_velocity(cr, view, &boxes->items[i]);
    for (int i = boxes->count - 1; i >= 0; i--) draw_footprint(cr, view, &boxes->items[i]);
}

static void draw_legend(const void *data, tc_legend *legend) {
    const tc_boxes *boxes = data;
    if (!boxes->count) {
        tc_legend_write(legend, (tc_font){18, TC_COLOR_FAINT_TEXT}, "nothing was detected");
        return;
    }
    for (tc_class_tally tally = {0}; tc_boxes_next_class(boxes, &tally);) {
        char text[256];
        if (snprintf(text, sizeof text, "%s (%d)", tally.label, tally.count) >= (int)sizeof text) {
            snprintf(text, sizeof text, "class %d (%d)", tally.label_id, tally.count);
        }
        tc_legend_add(legend, TC_MARK_AREA, tc_class_color(tally.label_id), text);
    }
    tc_legend_add(legend, TC_MARK_HEADING, TC_COLOR_FAINT_TEXT, "heading");
    bool has_arrow = false;
    for (int i = 0; i < boxes->count; i++) has_arrow |= speed_of(&boxes->items[i]) >= min_arrow_speed;
    if (has_arrow) tc_legend_add(legend, TC_MARK_ARROW, TC_COLOR_TEXT, "one second of travel");
}

static int nearest_first(const void *left, const void *right) {
    const tiercel_detection *a = left, *b = right;
    const float a_range = hypotf(a->center[0], a->center[1]), b_range = hypotf(b->center[0], b->center[1]);
    return (a_range > b_range) - (a_range < b_range);
}

tc_plot_layer tc_boxes_layer(tc_boxes *boxes) {
    if (boxes->count) qsort(boxes->items, boxes->count, sizeof *boxes->items, nearest_first);
    tc_plot_layer layer = {boxes, draw_on_camera, draw_on_map, draw_legend};
    for (const tiercel_detection *box = boxes->items; box != TC_END(boxes->items, boxes->count); box++) {
        layer.reach_m = fmax(layer.reach_m, fmaxf(fabsf(box->center[0]), fabsf(box->center[1])));
    }
    return layer;
}
