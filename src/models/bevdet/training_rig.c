#include "models/bevdet/training_rig.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "graph/params.h"
#include "models/weights.h"
#include "vision/presets.h"

/* What separates two vehicles of one fleet, and so needs no remapping: in focal length, in the principal point as a
 * share of the image, and in degrees of pitch or roll. */
static const double same_zoom = 1.05, same_centre = 0.05, same_tilt = 2.5;

/* A camera beyond these is far from its place or view in training. */
static const double far_metres = 0.5, far_degrees = 10, far_zoom = 1.15, least_coverage = 0.75;

static const double degree = M_PI / 180;

static const tc_size nuscenes_image = {900, 1600};

#define NUSCENES_LENS(focal)                                                                                           \
    {(focal) / 1600.0, (focal) / 900.0}, { 0.51, 0.535 }
static const struct {
    const char *name;
    tc_viewpoint view;
} nuscenes[] = {
    {"CAM_FRONT_LEFT", {{1.5, 0.5, 1.5}, 55, 0, 0, NUSCENES_LENS(1260)}},
    {"CAM_FRONT", {{1.7, 0, 1.5}, 0, 0, 0, NUSCENES_LENS(1260)}},
    {"CAM_FRONT_RIGHT", {{1.6, -0.5, 1.5}, -56, 0, 0, NUSCENES_LENS(1260)}},
    {"CAM_BACK_LEFT", {{1.0, 0.5, 1.6}, 109, 0, 0, NUSCENES_LENS(1260)}},
    {"CAM_BACK", {{0, 0, 1.6}, 180, 0, 0, NUSCENES_LENS(803)}},
    {"CAM_BACK_RIGHT", {{1.0, -0.5, 1.6}, -111, 0, 0, NUSCENES_LENS(1260)}},
};

static const tc_viewpoint *nuscenes_camera(const char *name) {
    for (int i = 0; i < TC_COUNT(nuscenes); i++) {
        if (!strcmp(name, nuscenes[i].name)) return &nuscenes[i].view;
    }
    return NULL;
}

static tc_viewpoint viewpoint_of(const tc_pose *pose, const double intrinsics[9], double width, double height) {
    const double(*r)[3] = pose->rotation, *t = pose->translation;
    return (tc_viewpoint){{t[0], t[1], t[2]},
                          atan2(r[1][2], r[0][2]) / degree,
                          atan2(r[2][2], hypot(r[0][2], r[1][2])) / degree,
                          atan2(-r[2][0], -r[2][1]) / degree,
                          {intrinsics[0] / width, intrinsics[4] / height},
                          {intrinsics[2] / width, intrinsics[5] / height}};
}

static tc_viewpoint viewpoint_of_camera(const tc_camera *camera) {
    return viewpoint_of(&camera->calibration.pose, camera->view.intrinsics, camera->view.width, camera->view.height);
}

/* ---- Loading */

static tc_status read_calibration(const tc_bevdet_config *config, tiercel_frame *frame, tc_error *err) {
    const char *name = config->training_rig;
    if (!strchr(name, '.')) return tc_frame_use_preset(frame, name, err);
    tc_path path;
    TC_TRY(tc_weights_beside(*name == '/' ? "" : config->path, name, &path, err));
    return tc_frame_load(frame, path.text, err);
}

static tc_status read_rig(const tc_bevdet_config *config, tiercel_frame *frame, tc_training_rig *training,
                          tc_error *err) {
    TC_TRY(read_calibration(config, frame, err));
    for (int i = 0; i < config->camera_count; i++) {
        const tc_camera *camera = tc_frame_find(frame, config->cameras[i]);
        if (!camera || !camera->view.calibrated) {
            return tc_fail(err, TIERCEL_BAD_MODEL, "it has no camera %s", config->cameras[i]);
        }
        const tc_calibration *c = &camera->calibration;
        const bool sized = c->width > 0;
        training->cameras[i] = viewpoint_of(&c->pose, c->intrinsics, sized ? c->width : config->source.width,
                                            sized ? c->height : config->source.height);
    }
    return TIERCEL_OK;
}

tc_status tc_training_rig_load(const tc_bevdet_config *config, tc_training_rig *training, tc_error *err) {
    *training = (tc_training_rig){config->training_rig ? config->training_rig : "nuScenes"};
    if (!config->training_rig) {
        for (int i = 0; i < config->camera_count; i++) {
            const tc_viewpoint *known = nuscenes_camera(config->cameras[i]);
            if (known) training->cameras[i] = *known;
            training->cameras[i].is_guess = !known || config->source.width != nuscenes_image.width ||
                                            config->source.height != nuscenes_image.height;
        }
        return TIERCEL_OK;
    }
    tiercel_frame *frame;
    TC_TRY(tc_frame_create(&frame, err));
    const tc_status status = read_rig(config, frame, training, err);
    tc_frame_free(frame);
    TC_TRY_IN(tc_blame_model(status, err), err, "%s: tiercel.training_rig", config->path);
    return TIERCEL_OK;
}

/* ---- Remapping */

static double ratio_apart(double a, double b) { return fmax(a / b, b / a); }

static bool has_same_optics(const tc_viewpoint *seen, const tc_viewpoint *trained) {
    bool same = fabs(seen->pitch - trained->pitch) <= same_tilt && fabs(seen->roll - trained->roll) <= same_tilt;
    for (int axis = 0; axis < 2; axis++) {
        same &= ratio_apart(seen->focal[axis], trained->focal[axis]) <= same_zoom;
        same &= fabs(seen->centre[axis] - trained->centre[axis]) <= same_centre;
    }
    return same;
}

/* The ideal camera keeps the real one's heading, and takes the training camera's pitch and roll. */
static void level(const tc_pose *real, double heading, const tc_viewpoint *trained, double rotation[3][3]) {
    const double ch = cos(heading * degree), sh = sin(heading * degree);
    const double cp = cos(trained->pitch * degree), sp = sin(trained->pitch * degree);
    const double cr = cos(trained->roll * degree), sr = sin(trained->roll * degree);
    const double right[3] = {sh, -ch, 0}, down[3] = {ch * sp, sh * sp, -cp}, forward[3] = {ch * cp, sh * cp, sp};
    tc_pose ideal = {0};
    for (int i = 0; i < 3; i++) {
        ideal.rotation[i][0] = cr * right[i] + sr * down[i];
        ideal.rotation[i][1] = cr * down[i] - sr * right[i];
        ideal.rotation[i][2] = forward[i];
    }
    const tc_pose turn = tc_pose_between(real, &ideal);
    memcpy(rotation, turn.rotation, sizeof turn.rotation);
}

bool tc_training_rig_remaps(const tc_viewpoint *trained, const tc_bevdet_config *config, const tc_camera *camera,
                            tc_reprojection *reprojection) {
    const tc_viewpoint seen = viewpoint_of_camera(camera), *ideal = trained->is_guess ? &seen : trained;
    if (!camera->view.lens.model && has_same_optics(&seen, ideal)) return false;
    const double width = config->source.width, height = config->source.height;
    *reprojection =
        tc_reprojection_of(&camera->view, (double[]){ideal->focal[0] * width, 0, ideal->centre[0] * width, 0,
                                                     ideal->focal[1] * height, ideal->centre[1] * height, 0, 0, 1});
    if (ideal == trained) level(&camera->calibration.pose, seen.heading, trained, reprojection->rotation);
    return true;
}

/* ---- What is left */

/* The share of the network's input that the real camera sees, at a coarse grid of places. */
static double coverage(const tc_bevdet_config *c, const tiercel_camera *view, const tc_reprojection *remap) {
    enum { STEPS = 12 };
    int seen = 0;
    for (int i = 0; i < STEPS * STEPS; i++) {
        const int x = (2 * (i % STEPS) + 1) * c->input.width / (2 * STEPS),
                  y = (2 * (i / STEPS) + 1) * c->input.height / (2 * STEPS);
        const double ideal[2] = {(double)tc_preprocess_source(x, c->crop.width, c->ratio),
                                 (double)tc_preprocess_source(y, c->crop.height, c->ratio)};
        double at[2];
        seen += tc_reproject_to_real(remap, ideal, at) && at[0] >= 0 && at[0] < view->width && at[1] >= 0 &&
                at[1] < view->height;
    }
    return (double)seen / (STEPS * STEPS);
}

static bool place_differs(const tc_viewpoint *seen, const tc_viewpoint *trained, double tilt, char *text, size_t size) {
    const double *p = seen->position, *q = trained->position;
    const double metres = hypot(hypot(p[0] - q[0], p[1] - q[1]), p[2] - q[2]);
    const double degrees = hypot(remainder(seen->heading - trained->heading, 360), tilt);
    if (degrees > far_degrees) return snprintf(text, size, "is turned by %.0f degrees", degrees);
    return metres > far_metres && snprintf(text, size, "is moved by %.1f m", metres);
}

bool tc_training_rig_differs(const tc_viewpoint *trained, const tc_bevdet_config *config, const tc_camera *camera,
                             const tc_reprojection *remap, char *text, size_t size) {
    if (trained->focal[0] == 0) return false;
    const tc_viewpoint seen = viewpoint_of_camera(camera);
    if (trained->is_guess) remap = NULL; /* Only the distortion was taken out. */
    if (place_differs(&seen, trained, remap ? 0 : seen.pitch - trained->pitch, text, size)) return true;
    if (remap) {
        const double share = coverage(config, &camera->view, remap);
        return share < least_coverage && snprintf(text, size, "sees only %.0f %% of that camera's view", 100 * share);
    }
    return ratio_apart(seen.focal[0], trained->focal[0]) > far_zoom &&
           snprintf(text, size, "has %.2f times the focal length", seen.focal[0] / trained->focal[0]);
}

static bool suits_the_demo(const char *camera, const tc_viewpoint *seen) {
    tc_field preset = {0};
    tc_calibration demo = {0};
    tc_error unknown;
    if (tc_preset_load("demo6", &preset.value, &unknown)) return false;
    const tc_status status =
        tc_calibration_read(tc_field_get(tc_field_get(preset, "cameras"), camera), &demo, &unknown);
    json_decref(preset.value);
    const tc_viewpoint trained = viewpoint_of(&demo.pose, demo.intrinsics, 1, 1);
    return !status && !place_differs(seen, &trained, 0, NULL, 0);
}

bool tc_released_rig_differs(const char *camera, const tc_calibration *calibration, char *text, size_t size) {
    const tc_viewpoint *trained = nuscenes_camera(camera);
    const tc_viewpoint seen = viewpoint_of(&calibration->pose, calibration->intrinsics, 1, 1);
    return trained && calibration->has_pose && place_differs(&seen, trained, 0, text, size) &&
           !suits_the_demo(camera, &seen);
}
