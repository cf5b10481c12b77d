#include "models/meteor/cameras.h"

#include <string.h>

enum { FRONT_WIDE = 0, BACK_WIDE = 3, FRONT_NARROW = 6 };

const char *const tc_meteor_camera_names[TC_METEOR_CAMERAS] = {
    "CAM_FRONT_WIDE", "CAM_FRONT_LEFT", "CAM_FRONT_RIGHT",  "CAM_BACK_WIDE",
    "CAM_BACK_LEFT",  "CAM_BACK_RIGHT", "CAM_FRONT_NARROW", "CAM_BACK_NARROW",
};

static bool is_black(const tiercel_camera *view) {
    for (int y = 0; y < view->height; y++) {
        const uint8_t *row = view->pixels + y * view->row_stride;
        if (row[0] || memcmp(row, row + 1, 3 * (size_t)view->width - 1) != 0) return false;
    }
    return true;
}

static void calibrate(const tc_camera *camera, tc_grid image, float *intrinsics, float *T_cam_ego) {
    double scaled[9], inverse[16];
    tc_intrinsics_scale(camera->view.intrinsics, (double)image.columns / camera->view.width,
                        (double)image.rows / camera->view.height, scaled);
    const tc_pose ego_to_camera = tc_pose_between(&camera->calibration.pose, &tc_pose_identity);
    tc_pose_to_matrix(&ego_to_camera, inverse);
    for (int i = 0; i < 9; i++) intrinsics[i] = (float)scaled[i];
    for (int i = 0; i < 16; i++) T_cam_ego[i] = (float)inverse[i];
}

static tc_status take(const tiercel_frame *frame, const tc_camera *camera, int slot, tc_grid image,
                      tc_meteor_cameras *cameras, tc_error *err) {
    const tiercel_camera *view = &camera->view;
    if (view->on_device) {
        return tc_fail(err, TIERCEL_UNSUPPORTED, "images.%s: METEOR takes no images in a device's memory", view->name);
    }
    if (slot >= FRONT_NARROW && is_black(view)) return TIERCEL_OK;
    if (view->width < image.columns || view->height < image.rows) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "images.%s: %dx%d is too small; the model needs at least %dx%d",
                       view->name, view->width, view->height, image.columns, image.rows);
    }
    TC_TRY(tc_frame_check_calibrated(frame, camera, err));
    calibrate(camera, image, cameras->rig.intrinsics[slot], cameras->rig.T_cam_ego[slot]);
    cameras->images[slot] = tc_camera_image(camera);
    cameras->present |= 1U << slot;
    return TIERCEL_OK;
}

tc_status tc_meteor_choose_cameras(const tiercel_frame *frame, tc_grid image, tc_meteor_cameras *cameras,
                                   tc_error *err) {
    const tc_camera *given[TC_METEOR_CAMERAS];
    TC_TRY(tc_frame_find_images(frame, tc_meteor_camera_names, TC_METEOR_CAMERAS, FRONT_NARROW, given, err));
    *cameras = (tc_meteor_cameras){0};
    tc_meteor_rig *rig = &cameras->rig;
    for (int slot = 0; slot < TC_METEOR_CAMERAS; slot++) {
        if (given[slot]) TC_TRY(take(frame, given[slot], slot, image, cameras, err));
        if (cameras->present >> slot & 1) continue;
        const int donor = slot == FRONT_NARROW ? FRONT_WIDE : BACK_WIDE;
        memcpy(rig->intrinsics[slot], rig->intrinsics[donor], sizeof *rig->intrinsics);
        memcpy(rig->T_cam_ego[slot], rig->T_cam_ego[donor], sizeof *rig->T_cam_ego);
    }
    return TIERCEL_OK;
}
