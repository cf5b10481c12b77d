#include "vision/mistakes.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/numbers.h"

static const double most_roll = 20 * M_PI / 180, most_pitch = 60 * M_PI / 180;
static const double lowest_m = 0.25, farthest_m = 30;

/* How far the principal point may be from the image's middle, as a factor. In nuScenes and Lyft it is up to 1.2, but
 * along one axis only. */
static const double off_centre_both_ways = 1.12, off_centre_one_way = 1.4;

static tc_suspicion TC_PRINTF(2) find(tc_severity severity, const char *format, ...) {
    tc_suspicion suspicion = {severity};
    va_list args;
    va_start(args, format);
    vsnprintf(suspicion.text, sizeof suspicion.text, format, args);
    va_end(args);
    return suspicion;
}

bool tc_is_upright(const tc_pose *pose) {
    const double *up = pose->rotation[2];
    return fabs(up[0]) < sin(most_roll) && -up[1] > cos(most_pitch);
}

tc_pose tc_optical_from_body(const tc_pose *body) {
    static const tc_pose turn = {{{0, 0, 1}, {-1, 0, 0}, {0, -1, 0}}};
    return tc_pose_compose(body, &turn);
}

/* A camera that looks to the right is still upright when inverted, but its height has become an offset to the left. */
static bool looks_across_the_vehicle(const tc_pose *pose) { return pose->translation[1] * pose->rotation[1][2] < -1; }

static bool is_plausible(const tc_pose *pose) {
    return tc_is_upright(pose) && pose->translation[2] >= lowest_m && !looks_across_the_vehicle(pose);
}

/* An optical frame's roll is -90 degrees. Taken as radians, that is a camera that looks 27 degrees down. */
static bool is_rolled_by_90_radians(const tc_pose *pose) {
    return fabs(remainder(atan2(pose->rotation[2][1], pose->rotation[2][2]) + 90, 2 * M_PI)) < 1e-5;
}

tc_suspicion tc_check_mounting(const tc_pose *pose) {
    const double *t = pose->translation, distance = hypot(hypot(t[0], t[1]), t[2]);
    const tc_pose turned = tc_optical_from_body(pose), inverse = tc_pose_between(pose, &tc_pose_identity);
    if (is_rolled_by_90_radians(pose))
        return find(TC_MISTAKEN, "its roll is -90 radians: degrees were given for radians");
    if (distance > farthest_m)
        return find(TC_MISTAKEN,
                    "it is %.0f m from the vehicle's origin: the position must be in metres, and on the vehicle",
                    distance);
    if (is_plausible(pose)) return (tc_suspicion){TC_SOUND};
    if (!tc_is_upright(pose) && tc_is_upright(&turned)) {
        return find(
            TC_MISTAKEN,
            "it looks at the sky: a body frame (x forward, z up) was given for the optical frame (z forward, y down)");
    }
    if (is_plausible(&inverse)) {
        return find(TC_MISTAKEN, "the transform is inverted: it takes the vehicle's frame to the camera's, and must "
                                 "take the camera's to the vehicle's");
    }
    if (looks_across_the_vehicle(pose)) return find(TC_DOUBTFUL, "it looks across the vehicle; has y the right sign?");
    if (tc_is_upright(pose))
        return find(TC_DOUBTFUL, "it is at a height of %.2f m; the vehicle's origin should be on the ground", t[2]);
    return find(TC_DOUBTFUL, "it is not upright; check the order of the quaternion, and that angles are in radians");
}

static bool is_beyond(double factor, double limit) { return factor > limit || factor < 1 / limit; }

tc_suspicion tc_check_intrinsics(const tc_calibration *calibration, int image_width, int image_height) {
    const bool sized = calibration->width > 0;
    const double width = sized ? calibration->width : image_width, height = sized ? calibration->height : image_height;
    const double cx = calibration->intrinsics[2], cy = calibration->intrinsics[5];
    const double across = 2 * cx / width, down = 2 * cy / height;
    if (fmin(across, down) > off_centre_both_ways || fmax(across, down) < 1 / off_centre_both_ways) {
        return find(TC_MISTAKEN,
                    "the intrinsics are for another image size: their centre suits about %.0fx%.0f, not %.0fx%.0f",
                    2 * cx, 2 * cy, width, height);
    }
    if (is_beyond(width * image_height / (height * image_width), 1.02)) {
        return find(TC_MISTAKEN,
                    "the intrinsics are for another image size: %.0fx%.0f, and the images are %dx%d, which is "
                    "another shape",
                    width, height, image_width, image_height);
    }
    if (is_beyond(across, off_centre_one_way) || is_beyond(down, off_centre_one_way)) {
        return find(TC_DOUBTFUL, "the intrinsics' centre (%.0f, %.0f) is far from the middle of %.0fx%.0f", cx, cy,
                    width, height);
    }
    if (width == image_width && height == image_height) return (tc_suspicion){TC_SOUND};
    return find(TC_DOUBTFUL, "the intrinsics are for %.0fx%.0f, and are scaled to the images' %dx%d", width, height,
                image_width, image_height);
}

tc_status tc_check_radians(tc_field transform, tc_error *err) {
    static const char *const keys[] = {"roll", "pitch", "yaw"};
    for (int i = 0; i < TC_COUNT(keys); i++) {
        const tc_field field = tc_field_get(transform, keys[i]);
        double angle = 0;
        if (field.value) TC_TRY(tc_field_number(field, &angle, err));
        if (fabs(angle) > 6.3)
            return tc_field_fail(field, err, "%g is over a full turn: degrees were given for radians", angle);
    }
    return TIERCEL_OK;
}
