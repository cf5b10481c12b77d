#include "drives/outputs/placement.h"

#include <math.h>

tc_placement tc_placement_of(const tc_pose *pose) {
    const double(*r)[3] = pose->rotation;
    /* 4 q q^T. Each row is a multiple of q, and the one with the greatest diagonal loses the fewest digits. */
    const double products[4][4] = {
        {1 + r[0][0] + r[1][1] + r[2][2], r[2][1] - r[1][2], r[0][2] - r[2][0], r[1][0] - r[0][1]},
        {r[2][1] - r[1][2], 1 + r[0][0] - r[1][1] - r[2][2], r[0][1] + r[1][0], r[0][2] + r[2][0]},
        {r[0][2] - r[2][0], r[0][1] + r[1][0], 1 - r[0][0] + r[1][1] - r[2][2], r[1][2] + r[2][1]},
        {r[1][0] - r[0][1], r[0][2] + r[2][0], r[1][2] + r[2][1], 1 - r[0][0] - r[1][1] + r[2][2]},
    };
    int best = 0;
    for (int i = 1; i < 4; i++) best = products[i][i] > products[best][best] ? i : best;
    const double *q = products[best];
    const double length = copysign(sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]), q[0]);
    return (tc_placement){{pose->translation[0], pose->translation[1], pose->translation[2]},
                          {q[0] / length, q[1] / length, q[2] / length, q[3] / length}};
}

void tc_placement_rotate(const tc_pose *pose, const double vector[3], double rotated[3]) {
    for (int i = 0; i < 3; i++) {
        const double *row = pose->rotation[i];
        rotated[i] = row[0] * vector[0] + row[1] * vector[1] + row[2] * vector[2];
    }
}

tc_placement tc_placement_in(const tc_pose *parent, const double position[3], double yaw) {
    const tc_placement outer = tc_placement_of(parent);
    const double *q = outer.wxyz, c = cos(yaw / 2), s = sin(yaw / 2);
    tc_placement placed = {
        .wxyz = {q[0] * c - q[3] * s, q[1] * c + q[2] * s, q[2] * c - q[1] * s, q[3] * c + q[0] * s}};
    tc_placement_rotate(parent, position, placed.position);
    for (int i = 0; i < 3; i++) placed.position[i] += outer.position[i];
    return placed;
}
