#include "render/result_picture.h"

#include <string.h>

#include "models/exposure.h"
#include "models/result.h"
#include "render/instances.h"
#include "render/scene.h"

static tc_status gather_cameras(const tiercel_frame *frame, bool prompted, tiercel_camera *cameras, int *count,
                                tc_error *err) {
    const tc_camera *only = NULL;
    if (prompted) TC_TRY(tc_frame_find_lone_image(frame, &only, err));
    for (const tc_camera *camera = frame->cameras; camera < frame->cameras + frame->camera_count; camera++) {
        if (only && camera != only) continue;
        if (camera->view.on_device) {
            return tc_fail(err, TIERCEL_UNSUPPORTED, "cannot draw on %s: its pixels are on the GPU", camera->name);
        }
        tc_camera_place place;
        tc_error undrawn; /* The calibration's own place will do for a picture. */
        tc_camera_place_of(frame, camera, &(tc_stream_step){0}, false, &place, &undrawn);
        cameras[*count] = camera->view;
        tc_pose_to_matrix(&place.pose, cameras[(*count)++].T_ref_from_camera);
    }
    if (only && !strcmp(only->name, TC_LONE_CAMERA)) cameras->name = ""; /* not worth a caption */
    return TIERCEL_OK;
}

static tc_status draw(const tiercel_frame *frame, const tiercel_result *result, tc_plot plot, double reach_m,
                      tc_arena *arena, cairo_t **page, tc_error *err) {
    tiercel_frame stored;
    frame = tc_frame_behind(result, frame, &stored);
    const bool prompted = result->answers;
    tiercel_camera cameras[TC_MAX_CAMERAS];
    tc_plot_layer layers[TC_SCENE_MAX_LAYERS];
    tc_scene_view scene;
    tc_instances instances;
    plot.cameras = cameras;
    plot.layers = layers;
    TC_TRY(gather_cameras(frame, prompted, cameras, &plot.camera_count, err));
    if (prompted) {
        TC_TRY(tc_instances_gather(result, arena, &instances, err));
        instances.frame = frame;
        layers[plot.layer_count++] = tc_instances_layer(&instances);
    } else {
        TC_TRY(tc_scene_gather(result, arena, &scene, err));
        plot.layer_count = tc_scene_layers(&scene, layers);
    }
    for (int i = 0; reach_m > 0 && i < plot.layer_count; i++) layers[i].reach_m = reach_m;
    return tc_plot_draw(&plot, page, err);
}

tc_status tc_result_draw(const tiercel_frame *frame, const tiercel_result *result, const char *title,
                         const char *notice, double reach_m, cairo_t **page, tc_error *err) {
    *page = NULL;
    tc_arena arena = {0};
    const tc_status status = draw(frame, result, (tc_plot){title, notice}, reach_m, &arena, page, err);
    tc_arena_release(&arena);
    return status;
}

tc_status tc_result_image_area(const tiercel_frame *frame, const tiercel_result *result, tc_rect *area, tc_error *err) {
    tiercel_frame stored;
    tiercel_camera camera;
    tc_plot plot = {.cameras = &camera};
    tc_plot_layout layout;
    TC_TRY(gather_cameras(tc_frame_behind(result, frame, &stored), true, &camera, &plot.camera_count, err));
    TC_TRY(tc_plot_lay_out(&plot, &layout, err));
    *area = layout.cameras->area;
    return TIERCEL_OK;
}

tc_status tc_result_png(const tiercel_frame *frame, const tiercel_result *result, const char *title, const char *notice,
                        uint8_t **png, size_t *size, tc_error *err) {
    *png = NULL;
    cairo_t *page;
    TC_TRY(tc_result_draw(frame, result, title, notice, 0, &page, err));
    const tc_status status = tc_canvas_png(page, png, size, err);
    cairo_destroy(page);
    return status;
}
