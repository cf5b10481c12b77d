#include "render/instances.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "render/boxes.h"
#include "render/tags.h"
#include "vision/mask.h"

/* An owner's number tells it from its neighbours, so that an edge is drawn between them. Numbers come round, and so
 * those of untracked instances keep to their prompt's colour. */
enum { COLORS = 10, OWNERS = 25 * COLORS };

static const double mask_opacity = 0.45;

typedef struct {
    const tiercel_mask *mask;
    int64_t area;
    uint8_t owner;
} patch;

size_t tc_instance_count(const tiercel_result *result, size_t answer) {
    size_t count = 0;
    while (tiercel_result_instance(result, answer, count)) count++;
    return count;
}

const char *tc_answer_label(const tiercel_answer *answer) {
    return *answer->prompt ? answer->prompt : "like the boxes";
}

static tc_color color_of(size_t answer) { return tc_class_color((int)(answer % COLORS)); }

/* Hues a golden angle apart never come round, and keep successive tracks far from each other. */
static tc_color track_color(int32_t id) {
    const double hue = fmod(id * 0.618033988749895, 1) * 6, depth = id % 2 ? 0.85 : 0.6;
    tc_color color = 0;
    for (int channel = 5; channel > 0; channel -= 2) {
        const double k = fmod(channel + hue, 6);
        color = color << 8 | (tc_color)lround(255 * (1 - depth * fmax(fmin(fmin(k, 4 - k), 1), 0)));
    }
    return color;
}

static bool is_tracked(const tiercel_instance *instance) { return instance && instance->track_id != TIERCEL_NO_TRACK; }

static tc_color instance_color(const tiercel_instance *instance, size_t answer) {
    return is_tracked(instance) ? track_color(instance->track_id) : color_of(answer);
}

static int largest_first(const void *left, const void *right) {
    const patch *a = left, *b = right;
    return a->area != b->area ? (a->area < b->area) - (a->area > b->area) : a->owner - b->owner;
}

tc_status tc_instances_gather(const tiercel_result *result, tc_arena *arena, tc_instances *instances, tc_error *err) {
    *instances = (tc_instances){result};
    patch *patches = NULL;
    int count = 0, capacity = 0;
    for (size_t answer = 0; tiercel_result_answer(result, answer); answer++) {
        const tiercel_instance *found;
        for (size_t i = 0; (found = tiercel_result_instance(result, answer, i)) && found->mask.runs; i++) {
            patches = tc_arena_grow(arena, patches, count, &capacity, sizeof *patches);
            if (!patches) return tc_out_of_memory(err);
            const uint8_t owner = 1 + (is_tracked(found) ? (size_t)count : answer % COLORS + i * COLORS) % OWNERS;
            instances->colors[owner] = instance_color(found, answer);
            patches[count++] = (patch){&found->mask, tc_mask_area(&found->mask), owner};
        }
    }
    if (!count) return TIERCEL_OK;
    const int width = instances->width = patches->mask->width, height = instances->height = patches->mask->height;
    instances->owners = TC_NEW(arena, uint8_t, (size_t)width * height);
    if (!instances->owners) return tc_out_of_memory(err);
    qsort(patches, count, sizeof *patches, largest_first);
    for (int i = 0; i < count; i++) tc_mask_paint(patches[i].mask, patches[i].owner, instances->owners, width);
    return TIERCEL_OK;
}

/* Gives the owner of a pixel of the view; outside the view, that of the nearest. */
static int owner_at(const tc_instances *instances, tc_rect area, int x, int y) {
    const double column = fmin(fmax((x + 0.5) * instances->width / area.width, 0), instances->width - 1);
    const double row = fmin(fmax((y + 0.5) * instances->height / area.height, 0), instances->height - 1);
    return instances->owners[(size_t)row * instances->width + (size_t)column];
}

static uint32_t shade_at(const tc_instances *instances, tc_rect area, int x, int y) {
    const int owner = owner_at(instances, area, x, y);
    if (!owner) return 0;
    const bool is_edge = owner != owner_at(instances, area, x - 1, y) || owner != owner_at(instances, area, x + 1, y) ||
                         owner != owner_at(instances, area, x, y - 1) || owner != owner_at(instances, area, x, y + 1);
    const uint32_t opaque = 0xFF000000 | instances->colors[owner];
    uint32_t shade = 0; /* cairo's colours are multiplied by their opacity */
    for (int shift = 0; shift < 32; shift += 8) shade |= (uint32_t)((opaque >> shift & 255) * mask_opacity) << shift;
    return is_edge ? opaque : shade;
}

static void draw_masks(const tc_instances *instances, cairo_t *cr, tc_rect area) {
    cairo_surface_t *shades = cairo_image_surface_create(CAIRO_FORMAT_ARGB32, (int)area.width, (int)area.height);
    uint8_t *row = cairo_image_surface_get_data(shades); /* If there is none, the error passes to `cr`. */
    for (int y = 0; row && y < area.height; y++, row += cairo_image_surface_get_stride(shades)) {
        for (int x = 0; x < area.width; x++) ((uint32_t *)row)[x] = shade_at(instances, area, x, y);
    }
    cairo_surface_mark_dirty(shades);
    cairo_set_source_surface(cr, shades, area.x, area.y);
    cairo_paint(cr);
    cairo_surface_destroy(shades);
}

/* The box is clipped to the image. */
static tc_rect box_in(const tc_camera_view *view, const float box[4]) {
    const tc_rect area = view->area;
    const double across = area.width / view->camera->width, down = area.height / view->camera->height;
    const double left = fmax(box[0] * across, 0), top = fmax(box[1] * down, 0);
    return (tc_rect){area.x + left, area.y + top, fmin(box[2] * across, area.width) - left,
                     fmin(box[3] * down, area.height) - top};
}

/* Green is on the object, and red is off it. */
static void draw_clicks(const tiercel_prompt *clicks, cairo_t *cr, const tc_camera_view *view) {
    for (size_t i = 0; i < clicks->point_count; i++) {
        const float *point = clicks->points_xy + 2 * i;
        const tc_rect at = box_in(view, (float[]){point[0], point[1], point[0], point[1]});
        cairo_new_sub_path(cr);
        cairo_arc(cr, at.x, at.y, 6, 0, 2 * M_PI);
        tc_canvas_color(cr, clicks->point_labels[i] ? 0x2ecc71 : 0xe74c3c, 1);
        cairo_fill_preserve(cr);
        tc_canvas_color(cr, TC_COLOR_TEXT, 1);
        cairo_stroke(cr);
    }
}

static void draw_on_camera(const void *data, cairo_t *cr, const tc_camera_view *view) {
    const tc_instances *instances = data;
    if (instances->owners) draw_masks(instances, cr, view->area);
    const tiercel_instance *found;
    cairo_set_line_width(cr, 1);
    for (size_t a = 0; tiercel_result_answer(instances->result, a); a++) {
        for (size_t i = 0; (found = tiercel_result_instance(instances->result, a, i)); i++) {
            const tc_rect box = box_in(view, found->box_xyxy);
            cairo_rectangle(cr, round(box.x) + 0.5, round(box.y) + 0.5, round(box.width), round(box.height));
            tc_canvas_color(cr, instance_color(found, a), 0.9);
            cairo_stroke(cr);
        }
    }

    tc_tags tags = {view->area};
    for (size_t a = 0; tiercel_result_answer(instances->result, a); a++) {
        for (size_t i = 0; (found = tiercel_result_instance(instances->result, a, i)); i++) {
            const char *name = tc_answer_label(tiercel_result_answer(instances->result, a));
            char numbered[2048];
            snprintf(numbered, sizeof numbered, "%s #%d", name, found->track_id);
            tc_tags_add(&tags, cr, box_in(view, found->box_xyxy), instance_color(found, a),
                        is_tracked(found) ? numbered : name, found->score);
        }
    }
    const tiercel_prompt *prompt;
    for (size_t i = 0; (prompt = tiercel_frame_prompt(instances->frame, i)); i++) draw_clicks(prompt, cr, view);
}

static void draw_legend(const void *data, tc_legend *legend) {
    const tc_instances *instances = data;
    const tiercel_answer *answer;
    for (size_t a = 0; (answer = tiercel_result_answer(instances->result, a)); a++) {
        char text[2048];
        snprintf(text, sizeof text, "%s (%zu)", tc_answer_label(answer), tc_instance_count(instances->result, a));
        tc_legend_add(legend, TC_MARK_AREA,
                      is_tracked(tiercel_result_instance(instances->result, a, 0)) ? TC_COLOR_TEXT : color_of(a), text);
    }
}

tc_plot_layer tc_instances_layer(const tc_instances *instances) {
    return (tc_plot_layer){instances, draw_on_camera, NULL, draw_legend};
}
