/* Rigid transforms: where a camera sits on the vehicle, and where the vehicle is in the world. */
#pragma once

#include "formats/field.h"

typedef struct {
    double rotation[3][3], translation[3];

    /* The rotation as a float32 program sees it. From a quaternion that is not `rotation` rounded, since every step
     * rounds, and the last bit decides which cell a point on a border falls in. */
    float rotation_f32[3][3];
} tc_pose;

extern const tc_pose tc_pose_identity;

/* Makes a pose from a 4x4 matrix. One that is not finite, or not a rotation and a shift, is refused with the reason. */
tc_status tc_pose_from_matrix(const double matrix[16], tc_pose *pose, tc_error *err);
void tc_pose_to_matrix(const tc_pose *pose, double matrix[16]);

/* The quaternion is not normalised. The first refuses one whose length is not 1, and a non-finite translation. */
tc_status tc_pose_from_quaternion(const double translation[3], const double wxyz[4], tc_pose *pose, tc_error *err);
tc_pose tc_pose_of_quaternion(const double translation[3], const double wxyz[4]);

/* Reads a pose from 4x4, 3x4, {translation, rotation_wxyz}, {translation, rotation_xyzw} or {x, y, z, roll, pitch,
 * yaw}. */
tc_status tc_pose_read(tc_field field, tc_pose *pose, tc_error *err);

bool tc_pose_equal(const tc_pose *a, const tc_pose *b);

/* inverse(from) * to, with a general inverse: a rotation typed with few digits is not quite orthogonal. */
tc_pose tc_pose_between(const tc_pose *from, const tc_pose *to);

/* outer * inner */
tc_pose tc_pose_compose(const tc_pose *outer, const tc_pose *inner);

/* Each element is finite and within float32's comfortable reach; else the error names the one that is not. */
tc_status tc_matrix_check_finite(const double *matrix, int rows, int columns, tc_error *err);
