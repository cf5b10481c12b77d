#include <math.h>
#include <stdlib.h>

#include "render/plot.h"

enum { BODY_HEIGHT = 876, GAP = 6 }; /* The body divides into one to four rows of whole pixels, or nearly. */

static double axis_bearing(const tiercel_camera *camera) {
    return camera->calibrated ? tc_camera_bearing(camera, camera->intrinsics[2]) : 0;
}

static bool looks_aside(const tiercel_camera *camera) { return fabs(sin(axis_bearing(camera))) > 0.25; }

static int front_to_back(const void *left, const void *right) {
    const tiercel_camera *a = *(const tiercel_camera *const *)left, *b = *(const tiercel_camera *const *)right;
    if (looks_aside(a) != looks_aside(b)) return looks_aside(a) ? 1 : -1;
    const double ahead = cos(axis_bearing(b)) - cos(axis_bearing(a));
    if (fabs(ahead) > 1e-3) return ahead > 0 ? 1 : -1;
    return (a > b) - (a < b);
}

static void arrange(const tiercel_camera **cameras, int count) {
    qsort(cameras, count, sizeof *cameras, front_to_back);
    for (int i = 0; i + 1 < count; i += 2) {
        const tiercel_camera *first = cameras[i], *second = cameras[i + 1];
        if (!looks_aside(first) || sin(axis_bearing(first)) >= sin(axis_bearing(second))) continue;
        cameras[i] = second;
        cameras[i + 1] = first;
    }
}

/* Returns the width taken. Tiles have the shape of the first image, within reason. */
static double place_cameras(const tiercel_camera **cameras, int count, tc_plot_layout *layout) {
    const int columns = count > 2 ? 2 : 1, rows = (count + columns - 1) / columns;
    const double height = floor((BODY_HEIGHT - GAP * (rows - 1.0)) / rows);
    const double width = round(height * fmin(fmax((double)cameras[0]->width / cameras[0]->height, 0.5), 2.5));
    for (int i = 0; i < count; i++) {
        const int row = i / columns, column = i % columns;
        const tc_rect tile = {GAP + column * (width + GAP), GAP + row * (height + GAP), width, height};
        layout->cameras[layout->camera_count++] = tc_camera_view_fit(cameras[i], tile);
    }
    return columns * (width + GAP);
}

tc_status tc_plot_lay_out(const tc_plot *plot, tc_plot_layout *layout, tc_error *err) {
    const tiercel_camera *shown[TC_PLOT_MAX_CAMERAS];
    int count = 0;
    for (int i = 0; i < plot->camera_count; i++) {
        if (!plot->cameras[i].pixels) continue;
        if (count == TC_PLOT_MAX_CAMERAS) {
            return tc_fail(err, TIERCEL_UNSUPPORTED, "a picture holds at most %d cameras", TC_PLOT_MAX_CAMERAS);
        }
        shown[count++] = &plot->cameras[i];
    }
    if (!count) return tc_fail(err, TIERCEL_BAD_INPUT, "the frame has no image to draw on");
    arrange(shown, count);

    *layout = (tc_plot_layout){.height = BODY_HEIGHT + 2 * GAP};
    layout->width = GAP + (int)place_cameras(shown, count, layout);
    double reach_m = 0;
    for (int i = 0; i < plot->layer_count; i++) {
        layout->has_map |= plot->layers[i].draw_on_map != NULL;
        reach_m = fmax(reach_m, plot->layers[i].reach_m);
    }
    if (!layout->has_map) return TIERCEL_OK;
    layout->map = tc_map_view_fit((tc_rect){layout->width, GAP, BODY_HEIGHT, BODY_HEIGHT}, reach_m);
    layout->width += BODY_HEIGHT + GAP;
    return TIERCEL_OK;
}
