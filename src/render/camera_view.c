#include "render/camera_view.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "vision/calibration.h"

static const double near_m = 0.1;
static const double widest_drawn = 1.55, bend_step = 0.02; /* in radians */
static const double margin = 0.05; /* of the image, so that the cut ends of thick lines lie outside it */

/* A pixel (u, v) at depth z is (u z, v z, z): linear in the ego point, so a cut may interpolate it. */
typedef struct {
    double uz, vz, z;
} ray;

/* Inside is where a u z + b v z + c z + d >= 0. */
typedef struct {
    double a, b, c, d;
} plane;

tc_camera_view tc_camera_view_fit(const tiercel_camera *camera, tc_rect tile) {
    const double scale = fmin(tile.width / camera->width, tile.height / camera->height);
    const double width = fmax(1, round(camera->width * scale)), height = fmax(1, round(camera->height * scale));
    const double x = tile.x + floor((tile.width - width) / 2), y = tile.y + floor((tile.height - height) / 2);
    return (tc_camera_view){camera, {x, y, width, height}, tc_lens_reach(&camera->lens)};
}

tc_status tc_camera_view_paint(cairo_t *cr, const tc_camera_view *view, tc_error *err) {
    const tiercel_camera *camera = view->camera;
    cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, camera->width, camera->height);
    const cairo_status_t status = cairo_surface_status(image);
    if (status) {
        cairo_surface_destroy(image);
        return tc_fail(err, status == CAIRO_STATUS_NO_MEMORY ? TIERCEL_NO_MEMORY : TIERCEL_UNSUPPORTED,
                       "cannot draw the %dx%d image of %s: %s", camera->width, camera->height, camera->name,
                       cairo_status_to_string(status));
    }
    const int red = camera->format == TIERCEL_PIXELS_RGB ? 0 : 2;
    for (size_t y = 0; y < (size_t)camera->height; y++) {
        const uint8_t *from = camera->pixels + y * camera->row_stride;
        uint32_t *to = (uint32_t *)(cairo_image_surface_get_data(image) + y * cairo_image_surface_get_stride(image));
        for (int x = 0; x < camera->width; x++, from += 3) to[x] = from[red] << 16 | from[1] << 8 | from[2 - red];
    }
    cairo_surface_mark_dirty(image);

    cairo_save(cr);
    cairo_translate(cr, view->area.x, view->area.y);
    cairo_scale(cr, view->area.width / camera->width, view->area.height / camera->height);
    cairo_set_source_surface(cr, image, 0, 0);
    cairo_pattern_set_extend(cairo_get_source(cr), CAIRO_EXTEND_PAD);
    cairo_rectangle(cr, 0, 0, camera->width, camera->height);
    cairo_fill(cr);
    cairo_restore(cr);
    cairo_surface_destroy(image);
    return TIERCEL_OK;
}

tc_ego_point tc_camera_position(const tiercel_camera *camera) {
    const double *T = camera->T_ref_from_camera;
    return (tc_ego_point){T[3], T[7], T[11]};
}

double tc_camera_bearing(const tiercel_camera *camera, double column) {
    const double *T = camera->T_ref_from_camera;
    double right = (column - camera->intrinsics[2]) / camera->intrinsics[0], through[3];
    if (camera->lens.model) {
        const double reach = tc_lens_reach(&camera->lens);
        const bool seen = tc_lens_unproject(&camera->lens, reach, (double[]){right, 0}, through);
        right = seen ? through[0] : copysign(tan(fmin(acos(reach), widest_drawn)), right);
    }
    return atan2(T[4] * right + T[6], T[0] * right + T[2]);
}

static ray to_ray(const tiercel_camera *camera, const double K[9], tc_ego_point point) {
    const double *T = camera->T_ref_from_camera;
    const double dx = point.x - T[3], dy = point.y - T[7], dz = point.z - T[11];
    const double x = T[0] * dx + T[4] * dy + T[8] * dz, y = T[1] * dx + T[5] * dy + T[9] * dz;
    const double z = T[2] * dx + T[6] * dy + T[10] * dz;
    return (ray){K[0] * x + K[1] * y + K[2] * z, K[3] * x + K[4] * y + K[5] * z, z};
}

static double height_above(plane p, ray r) { return p.a * r.uz + p.b * r.vz + p.c * r.z + p.d; }

/* Sutherland and Hodgman's step: keeps the corners inside, and adds one where an edge crosses. */
static int clip(plane p, ray *corners, int count, bool closed) {
    ray kept[TC_MAX_CLIPPED_CORNERS];
    int kept_count = 0;
    for (int i = 0; i < count && kept_count + 2 <= TC_MAX_CLIPPED_CORNERS; i++) {
        const ray a = corners[i], b = corners[(i + 1) % count];
        const double above_a = height_above(p, a), above_b = height_above(p, b);
        if (above_a >= 0) kept[kept_count++] = a;
        if ((above_a >= 0) == (above_b >= 0) || (!closed && i == count - 1)) continue;
        const double t = above_a / (above_a - above_b);
        kept[kept_count++] = (ray){a.uz + t * (b.uz - a.uz), a.vz + t * (b.vz - a.vz), a.z + t * (b.z - a.z)};
    }
    memcpy(corners, kept, kept_count * sizeof *kept);
    return kept_count;
}

/* Intrinsics put a pixel's centre on whole numbers, and cairo its corner. */
static tc_canvas_point in_picture(const tc_camera_view *view, double u, double v) {
    return (tc_canvas_point){view->area.x + (u + 0.5) * view->area.width / view->camera->width,
                             view->area.y + (v + 0.5) * view->area.height / view->camera->height};
}

int tc_camera_view_project(const tc_camera_view *view, const tc_ego_point *corners, int count,
                           tc_canvas_point points[TC_MAX_CLIPPED_CORNERS]) {
    const double width = view->camera->width, height = view->camera->height;
    /* The sides clip too: close to the near plane, coordinates would overflow cairo's fixed point. */
    const plane frustum[] = {
        {0, 0, 1, -near_m},         {1, 0, margin * width, 0},         {-1, 0, (1 + margin) * width, 0},
        {0, 1, margin * height, 0}, {0, -1, (1 + margin) * height, 0},
    };
    const bool closed = count > 2;
    ray rays[TC_MAX_CLIPPED_CORNERS];
    for (int i = 0; i < count; i++) rays[i] = to_ray(view->camera, view->camera->intrinsics, corners[i]);
    for (int i = 0; i < TC_COUNT(frustum); i++) count = clip(frustum[i], rays, count, closed);

    for (int i = 0; i < count; i++) points[i] = in_picture(view, rays[i].uz / rays[i].z, rays[i].vz / rays[i].z);
    return count;
}

/* A direction beyond the lens's reach is brought to its rim, so that an area still fills; a line breaks there. */
static void bend_to(cairo_t *cr, const tc_camera_view *view, double direction[3], bool closed) {
    const tiercel_camera *camera = view->camera;
    double point[2], pixel[2];
    if (!tc_lens_project(&camera->lens, view->reach, direction, point)) {
        direction[2] = hypot(direction[0], direction[1]) / tan(acos(view->reach) - bend_step / 4);
        if (!closed) cairo_new_sub_path(cr);
        if (!closed || !tc_lens_project(&camera->lens, view->reach, direction, point)) return;
    }
    tc_pixel_of_point(camera->intrinsics, point, pixel);
    const tc_canvas_point at =
        in_picture(view, fmin(fmax(pixel[0], -margin * camera->width), (1 + margin) * camera->width),
                   fmin(fmax(pixel[1], -margin * camera->height), (1 + margin) * camera->height));
    cairo_line_to(cr, at.x, at.y);
}

static void trace_bent(cairo_t *cr, const tc_camera_view *view, const tc_ego_point *corners, int count) {
    static const double identity[9] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    const bool closed = count > 2;
    ray rays[TC_MAX_CLIPPED_CORNERS];
    for (int i = 0; i < count; i++) rays[i] = to_ray(view->camera, identity, corners[i]);
    count = clip((plane){0, 0, 1, -near_m}, rays, count, closed);
    for (int i = 0; i < count - !closed; i++) {
        const ray a = rays[i], b = rays[(i + 1) % count];
        const double to_a = 1 / hypot(hypot(a.uz, a.vz), a.z), to_b = 1 / hypot(hypot(b.uz, b.vz), b.z);
        const double angle = acos(fmax(fmin((a.uz * b.uz + a.vz * b.vz + a.z * b.z) * to_a * to_b, 1), -1)) + 1e-9;
        for (int step = 0, steps = 1 + (int)(angle / bend_step); step <= steps; step++) {
            const double of_a = sin(angle * (steps - step) / steps) * to_a, of_b = sin(angle * step / steps) * to_b;
            bend_to(cr, view, (double[]){of_a * a.uz + of_b * b.uz, of_a * a.vz + of_b * b.vz, of_a * a.z + of_b * b.z},
                    closed);
        }
    }
}

void tc_camera_view_trace(cairo_t *cr, const tc_camera_view *view, const tc_ego_point *corners, int count) {
    cairo_new_sub_path(cr);
    if (view->camera->lens.model) {
        trace_bent(cr, view, corners, count);
        return;
    }
    tc_canvas_point points[TC_MAX_CLIPPED_CORNERS];
    count = tc_camera_view_project(view, corners, count, points);
    for (int i = 0; i < count; i++) cairo_line_to(cr, points[i].x, points[i].y);
}
