/* What the network is told of a rig. All of it is float32 in a fixed order of operations, that of Autoware's library,
 * because rounding decides the cell of a point on a border. */
#pragma once

#include "base/pool.h"
#include "models/bevdet/config.h"

/* It is all zeros for an absent camera, none of whose points is pooled. */
typedef struct {
    float intrinsics[3][3]; /* of an image of the config's `source` size */
    float rotation[3][3], translation[3];
} tc_bevdet_camera;

tc_bevdet_camera tc_bevdet_camera_of(const double intrinsics[9], const tc_pose *pose);

void tc_bevdet_camera_params(const tc_bevdet_config *config, const tc_bevdet_camera *camera,
                             float params[TC_BEVDET_CAMERA_PARAMS]);

/* The frustum's points that fall in the grid, by cell and then by number. An interval is one cell's run of them. */
typedef struct {
    int32_t *ranks_depth, *ranks_feature, *ranks_cell; /* with room for every point */
    int32_t *starts, *lengths;                         /* with room for every cell; spare ones get length 0 */
} tc_rank_tables;

typedef struct {
    int points, intervals;
} tc_rank_counts;

/* `scratch` has room for a number for every point and every cell. */
tc_rank_counts tc_bevdet_rank_tables(const tc_bevdet_config *config, const tc_bevdet_camera *rig, tc_pool *pool,
                                     int32_t *scratch, const tc_rank_tables *tables);
