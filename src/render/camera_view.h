/* One camera's image in a picture, and the way from the ego frame onto it. */
#pragma once

#include "render/canvas.h"

typedef struct {
    double x, y, z;
} tc_ego_point;

typedef struct {
    const tiercel_camera *camera;
    tc_rect area; /* what the image covers */
    double reach; /* of its lens */
} tc_camera_view;

/* The image as large as `tile` allows, in its middle. */
tc_camera_view tc_camera_view_fit(const tiercel_camera *camera, tc_rect tile);
tc_status tc_camera_view_paint(cairo_t *cr, const tc_camera_view *view, tc_error *err);

/* The rest needs a calibrated camera. */

tc_ego_point tc_camera_position(const tiercel_camera *camera);

/* The direction on the ground, counter-clockwise from ahead, in which an image column looks. */
double tc_camera_bearing(const tiercel_camera *camera, double column);

enum { TC_MAX_CLIPPED_CORNERS = 16 };

/* For a camera without distortion, this projects a segment (two corners) or a convex polygon, cut to the part that the
 * camera sees. Returns how many points are left. A point behind the camera would otherwise land mirrored in the
 * image. */
int tc_camera_view_project(const tc_camera_view *view, const tc_ego_point *corners, int count,
                           tc_canvas_point points[TC_MAX_CLIPPED_CORNERS]);

/* Adds the same to cairo's path, for any camera: a lens bends the edges. */
void tc_camera_view_trace(cairo_t *cr, const tc_camera_view *view, const tc_ego_point *corners, int count);
