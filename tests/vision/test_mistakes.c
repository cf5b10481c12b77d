#include <string.h>

#include "support/near.h"
#include "vision/mistakes.h"

static const double degree = M_PI / 180;

static tc_pose from_angles(double x, double y, double z, double roll, double pitch, double yaw) {
    tc_field field = {
        json_pack("{s:f, s:f, s:f, s:f, s:f, s:f}", "x", x, "y", y, "z", z, "roll", roll, "pitch", pitch, "yaw", yaw)};
    tc_pose pose;
    check_ok(tc_pose_read(field, &pose, &test_error));
    json_decref(field.value);
    return pose;
}

static void check_verdict(tc_suspicion found, tc_severity severity, const char *text) {
    check(found.severity == severity && strstr(found.text, text), "severity %d, '%s'; wanted %d, '%s'", found.severity,
          found.text, severity, text);
}

static void slips_are_told_apart_all_round_the_vehicle(void **state) {
    (void)state;
    for (int yaw = -180; yaw < 180; yaw += 5) {
        for (int pitch = -5; pitch <= 20; pitch += 5) {
            const double heading = yaw * degree;
            const tc_pose body =
                from_angles(1 + 0.6 * cos(heading), 0.5 * sin(heading), 1.7, 0.02, pitch * degree, heading);
            const tc_pose optical = tc_optical_from_body(&body), inverse = tc_pose_between(&optical, &tc_pose_identity);
            check_near(optical.rotation[0][2], cos(heading) * cos(pitch * degree), 1e-12);
            check_verdict(tc_check_mounting(&optical), TC_SOUND, "");
            check_verdict(tc_check_mounting(&body), TC_MISTAKEN, "a body frame");
            check_verdict(tc_check_mounting(&inverse), TC_MISTAKEN, "inverted");
        }
    }
}

static void other_oddities_are_named(void **state) {
    (void)state;
    const tc_pose in_degrees = from_angles(1.5, 0, 1.6, -90, 0, -90),
                  in_millimetres = from_angles(1500, 0, 1600, -M_PI_2, 0, -M_PI_2);
    const tc_pose upside_down = from_angles(1.5, 0, 1.6, M_PI_2, 0, M_PI_2),
                  below_a_lidar = from_angles(0.5, 0, -0.3, -M_PI_2, 0, -M_PI_2);
    check_verdict(tc_check_mounting(&in_degrees), TC_MISTAKEN, "degrees were given for radians");
    check_verdict(tc_check_mounting(&in_millimetres), TC_MISTAKEN, "must be in metres");
    check_verdict(tc_check_mounting(&upside_down), TC_DOUBTFUL, "not upright");
    check_verdict(tc_check_mounting(&below_a_lidar), TC_DOUBTFUL, "height of -0.30 m");
}

static void intrinsics_are_compared_with_the_image(void **state) {
    (void)state;
    tc_calibration camera = {.intrinsics = {1266, 0, 816, 0, 1266, 492, 0, 0, 1}};
    check_verdict(tc_check_intrinsics(&camera, 1600, 900), TC_SOUND, "");
    check_verdict(tc_check_intrinsics(&camera, 1280, 720), TC_MISTAKEN, "suits about 1632x984, not 1280x720");
    check_verdict(tc_check_intrinsics(&camera, 2560, 1440), TC_MISTAKEN, "another image size");
    check_verdict(tc_check_intrinsics(&camera, 1600, 600), TC_DOUBTFUL, "far from the middle");
    camera.width = 1600, camera.height = 900;
    check_verdict(tc_check_intrinsics(&camera, 800, 450), TC_DOUBTFUL, "are scaled");
    check_verdict(tc_check_intrinsics(&camera, 1600, 1200), TC_MISTAKEN, "another shape");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slips_are_told_apart_all_round_the_vehicle),
        cmocka_unit_test(other_oddities_are_named),
        cmocka_unit_test(intrinsics_are_compared_with_the_image),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
