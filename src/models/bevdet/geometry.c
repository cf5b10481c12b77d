#include "models/bevdet/geometry.h"

#include <string.h>

tc_bevdet_camera tc_bevdet_camera_of(const double intrinsics[9], const tc_pose *pose) {
    tc_bevdet_camera rounded;
    for (int i = 0; i < 9; i++) rounded.intrinsics[i / 3][i % 3] = (float)intrinsics[i];
    for (int i = 0; i < 3; i++) rounded.translation[i] = (float)pose->translation[i];
    memcpy(rounded.rotation, pose->rotation_f32, sizeof rounded.rotation);
    return rounded;
}

void tc_bevdet_camera_params(const tc_bevdet_config *config, const tc_bevdet_camera *camera,
                             float params[TC_BEVDET_CAMERA_PARAMS]) {
    const float(*k)[3] = camera->intrinsics;
    const struct {
        float pinhole[4], resize_and_crop[2][3], no_augmentation[5];
    } head = {{k[0][0], k[1][1], k[0][2], k[1][2]},
              {{config->ratio, 0, (float)-config->crop.width}, {0, config->ratio, (float)-config->crop.height}},
              {1, 0, 0, 1, 1}};
    memcpy(params, &head, sizeof head);
    float *pose = params + sizeof head / sizeof(float);
    for (int i = 0; i < 3; i++, pose += 4) {
        memcpy(pose, camera->rotation[i], sizeof camera->rotation[i]);
        pose[3] = camera->translation[i];
    }
}

static float dot(const float a[3], float b0, float b1, float b2) { return a[0] * b0 + (a[1] * b1 + a[2] * b2); }

/* R K^-1, with the inverse as the adjugate times 1 / det. */
static void ego_from_pixel(const tc_bevdet_camera *camera, float result[3][3]) {
    const float(*k)[3] = camera->intrinsics;
    float adjugate[3][3];
    for (int i = 0; i < 3; i++) {
        const float *a = k[(i + 1) % 3], *b = k[(i + 2) % 3];
        for (int j = 0; j < 3; j++) adjugate[j][i] = a[(j + 1) % 3] * b[(j + 2) % 3] - a[(j + 2) % 3] * b[(j + 1) % 3];
    }
    const float scale = 1 / dot(adjugate[0], k[0][0], k[1][0], k[2][0]);
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++) {
            result[i][j] =
                dot(camera->rotation[i], adjugate[0][j] * scale, adjugate[1][j] * scale, adjugate[2][j] * scale);
        }
    }
}

/* Gives -1 outside the axis. As in training it truncates, so index 0 also takes the step below the start. */
static int32_t index_along(const tc_grid_axis *axis, float metres) {
    const float steps = (metres - (float)axis->start) / (float)axis->step;
    return steps > -1 && steps < (float)axis->count ? (int32_t)steps : -1;
}

/* A feature's place in the source image. Features run from corner to corner, not through the centres of patches. */
static float source_position(int feature, int features, int pixels, int crop, float ratio) {
    return ((float)feature * (float)(pixels - 1) / (float)(features - 1) + (float)crop) * (1 / ratio);
}

typedef struct {
    const tc_bevdet_config *config;
    const tc_bevdet_camera *rig;
    int32_t *cells;
} locating;

/* The cell, or -1, of each of one camera's points, as [depth, row, column]. */
static void locate_points(const void *context, int64_t index, int thread) {
    (void)thread;
    const locating *job = context;
    const tc_bevdet_config *c = job->config;
    const tc_bevdet_camera *camera = &job->rig[index];
    const int pixels = c->features.height * c->features.width;
    int32_t *cells = job->cells + index * c->depth.count * pixels;
    if (camera->intrinsics[0][0] == 0) {
        memset(cells, -1, sizeof *cells * c->depth.count * pixels);
        return;
    }
    float m[3][3];
    ego_from_pixel(camera, m);
    const float *t = camera->translation;
    for (int pixel = 0; pixel < pixels; pixel++) {
        const int row = pixel / c->features.width, column = pixel % c->features.width;
        const float u = source_position(column, c->features.width, c->input.width, c->crop.width, c->ratio);
        const float v = source_position(row, c->features.height, c->input.height, c->crop.height, c->ratio);
        for (int bin = 0; bin < c->depth.count; bin++) {
            const float depth = (float)bin * (float)c->depth.step + (float)c->depth.start;
            const int32_t x = index_along(&c->x, dot(m[0], u * depth, v * depth, depth) + t[0]);
            const int32_t y = index_along(&c->y, dot(m[1], u * depth, v * depth, depth) + t[1]);
            const int32_t z = index_along(&c->z, dot(m[2], u * depth, v * depth, depth) + t[2]);
            cells[bin * pixels + pixel] = x < 0 || y < 0 || z < 0 ? -1 : y * c->x.count + x;
        }
    }
}

/* A counting sort, which keeps each cell's points in order. */
tc_rank_counts tc_bevdet_rank_tables(const tc_bevdet_config *config, const tc_bevdet_camera *rig, tc_pool *pool,
                                     int32_t *scratch, const tc_rank_tables *tables) {
    const int32_t pixels = config->features.height * config->features.width, per_camera = pixels * config->depth.count;
    const int32_t points = per_camera * config->camera_count, cells = tc_bevdet_cells(config);
    int32_t *cell_of = scratch, *next_rank = scratch + points;
    tc_pool_run(pool, config->camera_count, locate_points, &(locating){config, rig, cell_of});

    memset(next_rank, 0, cells * sizeof *next_rank);
    for (int32_t point = 0; point < points; point++) {
        if (cell_of[point] >= 0) next_rank[cell_of[point]]++;
    }
    tc_rank_counts counts = {0, 0};
    for (int32_t cell = 0; cell < cells; cell++) {
        const int32_t length = next_rank[cell];
        next_rank[cell] = counts.points;
        if (!length) continue;
        tables->starts[counts.intervals] = counts.points;
        tables->lengths[counts.intervals++] = length;
        counts.points += length;
    }
    for (int32_t spare = counts.intervals; spare < cells; spare++) tables->starts[spare] = tables->lengths[spare] = 0;

    for (int32_t point = 0; point < points; point++) {
        if (cell_of[point] < 0) continue;
        const int32_t rank = next_rank[cell_of[point]]++;
        tables->ranks_depth[rank] = point;
        tables->ranks_feature[rank] = point / per_camera * pixels + point % pixels;
        tables->ranks_cell[rank] = cell_of[point];
    }
    return counts;
}
