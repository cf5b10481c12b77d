#include <string.h>

#include "base/numbers.h"
#include "support/near.h"
#include "vision/calibration.h"

/* The JSON is written with ' for ". */
static tc_status read_json(const char *text, tc_calibration *calibration) {
    char json[512];
    for (size_t i = 0; i <= strlen(text); i++) json[i] = text[i] == '\'' ? '"' : text[i];
    tc_field root = {0};
    check_ok(tc_json_parse(json, strlen(json), &root.value, &test_error));
    const tc_status status = tc_calibration_read(root, calibration, &test_error);
    json_decref(root.value);
    return status;
}

#define POSE(text) "{'T_ref_from_camera': " text "}"
#define INTRINSICS(text) "{'intrinsics': " text "}"

static void every_form_of_a_pose_gives_the_same(void **state) {
    (void)state;
    static const double wanted[16] = {0, 0, 1, 1.5, -1, 0, 0, 0, 0, -1, 0, 1.6, 0, 0, 0, 1};
    static const char *const forms[] = {
        POSE("[[0, 0, 1, 1.5], [-1, 0, 0, 0], [0, -1, 0, 1.6], [0, 0, 0, 1]]"),
        POSE("[[0, 0, 1, '1.5'], [-1, 0, 0, 0], [0, -1, 0, 1.6]]"),
        POSE("[0, 0, 1, 1.5, -1, 0, 0, 0, 0, -1, 0, 1.6, 0, 0, 0, 1]"),
        POSE("[0, 0, 1, 1.5, -1, 0, 0, 0, 0, -1, 0, 1.6]"),
        POSE("{'translation': [1.5, 0, 1.6], 'rotation_wxyz': [0.5, -0.5, 0.5, -0.5]}"),
        POSE("{'translation': [1.5, 0, 1.6], 'rotation_xyzw': [-0.5, 0.5, -0.5, 0.5]}"),
        POSE("{'x': 1.5, 'y': 0, 'z': 1.6, 'roll': -1.5707963267949, 'pitch': 0, 'yaw': -1.5707963267949}"),
    };
    for (int i = 0; i < TC_COUNT(forms); i++) {
        tc_calibration calibration = {0};
        double matrix[16];
        check_ok(read_json(forms[i], &calibration));
        tc_pose_to_matrix(&calibration.pose, matrix);
        for (int k = 0; k < 16; k++) check_near(matrix[k], wanted[k], 1e-12);
        for (int k = 0; k < 9; k++)
            check_near(calibration.pose.rotation_f32[k / 3][k % 3], wanted[k / 3 * 4 + k % 3], 1e-7);
    }
}

static void angles_turn_by_roll_then_pitch_then_yaw(void **state) {
    (void)state;
    tc_calibration angles = {0}, quaternion = {0};
    check_ok(read_json(POSE("{'x': 1, 'y': 2, 'z': 3, 'roll': 0.1, 'pitch': 0.2, 'yaw': 0.3}"), &angles));
    check_ok(
        read_json(POSE("{'translation': [1, 2, 3], 'rotation_xyzw': [0.0342708, 0.1060205, 0.1435722, 0.9833474]}"),
                  &quaternion));
    const tc_pose between = tc_pose_between(&angles.pose, &quaternion.pose);
    for (int k = 0; k < 9; k++) check_near(between.rotation[k / 3][k % 3], k % 4 == 0, 1e-6);
    for (int k = 0; k < 3; k++) check_near(between.translation[k], 0, 0);
}

static void every_form_of_intrinsics_gives_the_same(void **state) {
    (void)state;
    static const double wanted[9] = {400, 0, 384, 0, 410, 216, 0, 0, 1};
    static const char *const forms[] = {
        INTRINSICS("[[400, 0, 384], [0, 410, 216], [0, 0, 1]]"),
        INTRINSICS("[[400, 0, 384, -20], [0, 410, 216, 0], [0, 0, 1, 0]]"),
        INTRINSICS("[400, 0, 384, 0, 410, 216, 0, 0, 1]"),
        INTRINSICS("[400, 0, 384, 0, 0, 410, 216, 0, 0, 0, 1, 0]"),
        INTRINSICS("{'cy': 216, 'cx': 384, 'fy': '410', 'fx': 400}"),
    };
    for (int i = 0; i < TC_COUNT(forms); i++) {
        tc_calibration calibration = {.width = 7, .height = 7};
        check_ok(read_json(forms[i], &calibration));
        for (int k = 0; k < 9; k++) check_near(calibration.intrinsics[k], wanted[k], 0);
        assert_true(calibration.has_intrinsics && !calibration.has_pose && calibration.width == 0);
    }
}

static void faults_are_named(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {POSE("[[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -1, 0]]"), "mirrors an axis"},
        {POSE("[[1, 0.2, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0]]"), "scales or shears"},
        {POSE("[[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [1.5, 0, 1.6, 1]]"), "is it transposed?"},
        {POSE("[[1, 0, 0, 0], [0, 1, 0], [0, 0, 1, 0]]"), "T_ref_from_camera[1]: expected a list of 4 numbers"},
        {POSE("[[1, 0, 0], [0, 1, 0], [0, 0, 1]]"), "expected a 4x4 or 3x4 matrix"},
        {POSE("[[1, 0, 0, 1e300], [0, 1, 0, 0], [0, 0, 1, 0]]"), "element [0][3] is 1e+300"},
        {POSE("{'translation': [1e300, 0, 0], 'rotation_wxyz': [1, 0, 0, 0]}"),
         "translation: element [0][0] is 1e+300"},
        {POSE("{'translation': [0, 0, 0], 'rotation_wxyz': [1, 0, 0, 0], 'rotation_xyzw': [0, 0, 0, 1]}"),
         "give one of"},
        {POSE("{'x': 0, 'y': 0, 'z': 0, 'roll': 0, 'pich': 0, 'yaw': 0}"), "did you mean 'pitch'?"},
        {POSE("{'x': 0, 'y': 0, 'yaw': 0}"), "T_ref_from_camera.z: expected a number, found nothing"},
        {POSE("{'x': 0, 'y': 0, 'z': 0, 'roll': -90, 'pitch': 0, 'yaw': 0}"), "roll: -90 is over a full turn: degrees"},
        {INTRINSICS("[[1, 2, 3], [2, 4, 6], [0, 0, 1]]"), "singular"},
        {INTRINSICS("[[400, 0, 384], [0, 400, 216], [0, 0, 0]]"), "singular"},
        {"{'image_size': [1600.5, 900]}", "whole pixels"},
    };
    for (int i = 0; i < TC_COUNT(cases); i++) {
        check_fails(read_json(cases[i][0], &(tc_calibration){0}), TIERCEL_BAD_INPUT, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_a_pose_gives_the_same),
        cmocka_unit_test(angles_turn_by_roll_then_pitch_then_yaw),
        cmocka_unit_test(every_form_of_intrinsics_gives_the_same),
        cmocka_unit_test(faults_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
