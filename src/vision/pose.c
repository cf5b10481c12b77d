#include "vision/pose.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

/* This is loose enough for numbers typed with two decimals, yet catches a wrong unit or a shuffled matrix. */
static const double rigid_tolerance = 0.02;
static const double largest_element = 1e9;

const tc_pose tc_pose_identity = {.rotation = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
                                  .rotation_f32 = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

tc_status tc_matrix_check_finite(const double *matrix, int rows, int columns, tc_error *err) {
    for (int i = 0; i < rows * columns; i++) {
        if (fabs(matrix[i]) <= largest_element) continue;
        return tc_fail(err, TIERCEL_BAD_INPUT, "element [%d][%d] is %g; it must be finite and at most %g in size",
                       i / columns, i % columns, matrix[i], largest_element);
    }
    return TIERCEL_OK;
}

static double cofactor(const tc_pose *pose, int i, int j) {
    const double *a = pose->rotation[(i + 1) % 3], *b = pose->rotation[(i + 2) % 3];
    return a[(j + 1) % 3] * b[(j + 2) % 3] - a[(j + 2) % 3] * b[(j + 1) % 3];
}

static double determinant(const tc_pose *pose) {
    double sum = 0;
    for (int j = 0; j < 3; j++) sum += pose->rotation[0][j] * cofactor(pose, 0, j);
    return sum;
}

static tc_status check_rotation(const tc_pose *pose, tc_error *err) {
    const double volume = determinant(pose);
    if (fabs(volume) < 1e-9) return tc_fail(err, TIERCEL_BAD_INPUT, "the matrix is singular");
    double worst = 0;
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j <= i; j++) {
            const double *a = pose->rotation[i], *b = pose->rotation[j];
            worst = fmax(worst, fabs(a[0] * b[0] + a[1] * b[1] + a[2] * b[2] - (i == j)));
        }
    }
    if (worst > rigid_tolerance) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "not rigid: the rotation scales or shears (R R^T is %.3g from identity)",
                       worst);
    }
    return volume > 0 ? TIERCEL_OK : tc_fail(err, TIERCEL_BAD_INPUT, "not rigid: the rotation mirrors an axis");
}

static void round_rotation(tc_pose *pose) {
    for (int i = 0; i < 9; i++) pose->rotation_f32[i / 3][i % 3] = (float)pose->rotation[i / 3][i % 3];
}

tc_status tc_pose_from_matrix(const double matrix[16], tc_pose *pose, tc_error *err) {
    TC_TRY(tc_matrix_check_finite(matrix, 4, 4, err));
    for (int i = 0; i < 3; i++) {
        memcpy(pose->rotation[i], &matrix[4 * i], sizeof pose->rotation[i]);
        pose->translation[i] = matrix[4 * i + 3];
    }
    round_rotation(pose);
    TC_TRY(check_rotation(pose, err));
    const double *last = &matrix[12];
    if (fabs(last[0]) + fabs(last[1]) + fabs(last[2]) + fabs(last[3] - 1) < 1e-5) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "the last row is [%g, %g, %g, %g], not [0, 0, 0, 1]; is it transposed?",
                   last[0], last[1], last[2], last[3]);
}

void tc_pose_to_matrix(const tc_pose *pose, double matrix[16]) {
    for (int i = 0; i < 3; i++) {
        memcpy(&matrix[4 * i], pose->rotation[i], sizeof pose->rotation[i]);
        matrix[4 * i + 3] = pose->translation[i];
        matrix[12 + i] = 0;
    }
    matrix[15] = 1;
}

bool tc_pose_equal(const tc_pose *a, const tc_pose *b) {
    bool same = true;
    for (int i = 0; i < 9; i++) same &= a->rotation[i / 3][i % 3] == b->rotation[i / 3][i % 3];
    for (int i = 0; i < 3; i++) same &= a->translation[i] == b->translation[i];
    return same;
}

tc_pose tc_pose_between(const tc_pose *from, const tc_pose *to) {
    const double volume = determinant(from);
    tc_pose between = {0};
    for (int i = 0; i < 3; i++) {
        for (int k = 0; k < 3; k++) {
            const double inverse = cofactor(from, k, i) / volume;
            for (int j = 0; j < 3; j++) between.rotation[i][j] += inverse * to->rotation[k][j];
            between.translation[i] += inverse * (to->translation[k] - from->translation[k]);
        }
    }
    round_rotation(&between);
    return between;
}

tc_pose tc_pose_compose(const tc_pose *outer, const tc_pose *inner) {
    tc_pose product = {0};
    for (int i = 0; i < 3; i++) {
        product.translation[i] = outer->translation[i];
        for (int k = 0; k < 3; k++) {
            for (int j = 0; j < 3; j++) product.rotation[i][j] += outer->rotation[i][k] * inner->rotation[k][j];
            product.translation[i] += outer->rotation[i][k] * inner->translation[k];
        }
    }
    round_rotation(&product);
    return product;
}

/* The quaternion is not normalised first, as in the programs that the models were trained and deployed with. */
#define QUATERNION_ROTATION(w, x, y, z)                                                                                \
    {                                                                                                                  \
        {1 - 2 * ((y) * (y) + (z) * (z)), 2 * ((x) * (y) - (w) * (z)), 2 * ((x) * (z) + (w) * (y))},                   \
            {2 * ((x) * (y) + (w) * (z)), 1 - 2 * ((x) * (x) + (z) * (z)), 2 * ((y) * (z) - (w) * (x))},               \
            {2 * ((x) * (z) - (w) * (y)), 2 * ((y) * (z) + (w) * (x)), 1 - 2 * ((x) * (x) + (y) * (y))},               \
    }

tc_pose tc_pose_of_quaternion(const double translation[3], const double wxyz[4]) {
    const double w = wxyz[0], x = wxyz[1], y = wxyz[2], z = wxyz[3];
    return (tc_pose){.rotation = QUATERNION_ROTATION(w, x, y, z),
                     .translation = {translation[0], translation[1], translation[2]},
                     .rotation_f32 = QUATERNION_ROTATION((float)w, (float)x, (float)y, (float)z)};
}

static tc_status check_quaternion(const double q[4], tc_error *err) {
    const double length = sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]);
    if (fabs(length - 1) <= rigid_tolerance / 4) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "the quaternion has length %g; it must be 1", length);
}

tc_status tc_pose_from_quaternion(const double translation[3], const double wxyz[4], tc_pose *pose, tc_error *err) {
    TC_TRY(check_quaternion(wxyz, err));
    TC_TRY_IN(tc_matrix_check_finite(translation, 1, 3, err), err, "translation");
    *pose = tc_pose_of_quaternion(translation, wxyz);
    return TIERCEL_OK;
}

static tc_status read_quaternion_form(tc_field field, tc_pose *pose, tc_error *err) {
    static const char *const keys[] = {"translation", "rotation_wxyz", "rotation_xyzw"};
    if (json_object_get(field.value, "rotation")) {
        return tc_field_fail(field, err, "'rotation' leaves the order open: name it rotation_wxyz or rotation_xyzw");
    }
    TC_TRY(tc_field_object(field, keys, TC_COUNT(keys), err));
    const tc_field wxyz = tc_field_get(field, "rotation_wxyz"), xyzw = tc_field_get(field, "rotation_xyzw");
    if (!wxyz.value == !xyzw.value) return tc_field_fail(field, err, "give one of rotation_wxyz and rotation_xyzw");
    const tc_field rotation = wxyz.value ? wxyz : xyzw;
    const tc_field translation = tc_field_get(field, "translation");
    double q[4], shift[3];
    TC_TRY(tc_field_numbers(rotation, 4, q, err));
    TC_TRY_AT(check_quaternion(q, err), rotation, err);
    TC_TRY(tc_field_numbers(translation, 3, shift, err));
    TC_TRY_AT(tc_matrix_check_finite(shift, 1, 3, err), translation, err);
    *pose = tc_pose_of_quaternion(shift, wxyz.value ? q : (double[]){q[3], q[0], q[1], q[2]});
    return TIERCEL_OK;
}

static const char *const euler_keys[] = {"x", "y", "z", "roll", "pitch", "yaw"};

/* Rz(yaw) Ry(pitch) Rx(roll) */
static tc_status read_euler_form(tc_field field, double matrix[3][4], tc_error *err) {
    double v[TC_COUNT(euler_keys)];
    TC_TRY(tc_field_named_numbers(field, euler_keys, TC_COUNT(euler_keys), v, err));
    const double cr = cos(v[3]), sr = sin(v[3]), cp = cos(v[4]), sp = sin(v[4]), cy = cos(v[5]), sy = sin(v[5]);
    const double rows[3][4] = {{cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr, v[0]},
                               {sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr, v[1]},
                               {-sp, cp * sr, cp * cr, v[2]}};
    memcpy(matrix, rows, sizeof rows);
    return TIERCEL_OK;
}

static bool is_euler_form(tc_field field) {
    for (int i = 0; i < TC_COUNT(euler_keys); i++) {
        if (json_object_get(field.value, euler_keys[i])) return true;
    }
    return false;
}

tc_status tc_pose_read(tc_field field, tc_pose *pose, tc_error *err) {
    double matrix[16] = {[15] = 1};
    if (is_euler_form(field)) {
        TC_TRY(read_euler_form(field, (double(*)[4])matrix, err));
    } else if (json_is_object(field.value)) {
        return read_quaternion_form(field, pose, err);
    } else {
        const int rows = tc_field_is_matrix(field, 4, 4) ? 4 : 3;
        if (!tc_field_is_matrix(field, rows, 4)) {
            return tc_field_expected(field,
                                     "a 4x4 or 3x4 matrix, {translation, rotation_wxyz}, {translation, rotation_xyzw} "
                                     "or {x, y, z, roll, pitch, yaw}",
                                     err);
        }
        TC_TRY(tc_field_matrix(field, rows, 4, matrix, err));
    }
    TC_TRY_AT(tc_pose_from_matrix(matrix, pose, err), field, err);
    return TIERCEL_OK;
}
