#include "drives/rig/camera_info.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

bool tc_camera_info_differs(const tc_camera_info *a, const tc_camera_info *b) {
    bool differs = false;
    for (int i = 0; i < 9; i++) differs |= a->K[i] != b->K[i];
    for (int i = 0; i < TIERCEL_LENS_COEFFICIENTS; i++) differs |= a->D[i] != b->D[i];
    for (int i = 0; i < 2; i++) differs |= a->roi_offset[i] != b->roi_offset[i] || a->binning[i] != b->binning[i];
    return differs;
}

/* ---- Intrinsics */

tc_status tc_lens_of_coefficients(const double *coefficients, size_t count, tiercel_lens *lens, tc_error *err) {
    return tc_lens_make("plumb_bob", coefficients, count, lens, err); /* With over five, that makes the rational one. */
}

static tc_status make_lens(const tc_camera_info *info, tiercel_lens *lens, tc_error *err) {
    if (!*info->model) return tc_lens_of_coefficients(info->D, info->coefficient_count, lens, err);
    const char *model = info->model;
    if (!strcmp(model, "none")) model = "pinhole";
    if (!strcmp(model, "kannala_brandt")) model = "equidistant"; /* Foxglove's name for it */
    return tc_lens_make(model, info->D, info->coefficient_count, lens, err);
}

static tc_pose rectification_of(const tc_camera_info *info) {
    const double *R = info->R;
    const double matrix[16] = {R[0], R[1], R[2], 0, R[3], R[4], R[5], 0, R[6], R[7], R[8], 0, 0, 0, 0, 1};
    tc_pose pose;
    return tc_pose_from_matrix(matrix, &pose, &(tc_error){0}) ? tc_pose_identity : pose; /* Many leave R at zero. */
}

typedef struct {
    double offset[2], size[2]; /* in pixels that are not binned */
} region;

static bool rectify_point(const tc_camera_info *info, const tiercel_lens *lens, const double raw[2], double pixel[2]) {
    const double *K = info->K, *P = info->P, y = (raw[1] - K[5]) / K[4];
    const tc_pose R = rectification_of(info);
    double ray[3], turned[3] = {0};
    if (!tc_lens_unproject(lens, tc_lens_reach(lens), (double[]){(raw[0] - K[2] - K[1] * y) / K[0], y}, ray))
        return false;
    for (int i = 0; i < 9; i++) turned[i / 3] += R.rotation[i / 3][i % 3] * ray[i % 3];
    pixel[0] = (P[0] * turned[0] + P[1] * turned[1]) / turned[2] + P[2];
    pixel[1] = P[5] * turned[1] / turned[2] + P[6];
    return turned[2] > 0;
}

/* The result is the box around the raw region's rectified corners, as image_geometry finds it. */
static tc_status rectify_region(const tc_camera_info *info, region raw, region *rectified, tc_error *err) {
    tiercel_lens lens;
    TC_TRY(make_lens(info, &lens, err));
    double low[2] = {INFINITY, INFINITY}, high[2] = {-INFINITY, -INFINITY};
    for (int corner = 0; corner < 4; corner++) {
        const double at[2] = {raw.offset[0] + (corner & 1) * raw.size[0], raw.offset[1] + (corner >> 1) * raw.size[1]};
        double pixel[2];
        if (!rectify_point(info, &lens, at, pixel)) {
            return tc_fail(err, TIERCEL_BAD_INPUT,
                           "its roi cannot be rectified, as a corner is beyond the lens's reach");
        }
        for (int i = 0; i < 2; i++) low[i] = fmin(low[i], pixel[i]), high[i] = fmax(high[i], pixel[i]);
    }
    for (int i = 0; i < 2; i++) {
        rectified->offset[i] = ceil(low[i] - 1e-6);
        rectified->size[i] = floor(high[i] + 1e-6) - rectified->offset[i];
    }
    return TIERCEL_OK;
}

static bool has_size_of(const tc_source *source, region r, const double binning[2]) {
    return source->width == floor(r.size[0] / binning[0]) && source->height == floor(r.size[1] / binning[1]);
}

/* image_proc ignores do_rectify and keeps the raw region, which the size of its images then shows. */
static tc_status choose_region(const tc_camera_info *info, const tc_source *source, const double binning[2],
                               bool may_rectify, region *chosen, tc_error *err) {
    region raw, rectified;
    for (int i = 0; i < 2; i++) {
        raw.offset[i] = info->roi_offset[i];
        raw.size[i] = info->roi_size[i] > 0 ? info->roi_size[i] : info->size[i];
    }
    *chosen = raw;
    if (!may_rectify || !info->do_rectify || (raw.size[0] == info->size[0] && raw.size[1] == info->size[1])) {
        return TIERCEL_OK;
    }
    const tc_status status = rectify_region(info, raw, &rectified, err);
    if (has_size_of(source, raw, binning) && (status || !has_size_of(source, rectified, binning))) return TIERCEL_OK;
    if (status == TIERCEL_OK) *chosen = rectified;
    return status;
}

tc_status tc_camera_info_fit(const tc_camera_info *info, bool parity, tc_source *source, tc_calibration *calibration,
                             tc_error *err) {
    const bool is_rectified = tc_source_is_rectified(source), uses_P = is_rectified && info->P[0] != 0;
    const double binning[2] = {fmax(info->binning[0], 1), fmax(info->binning[1], 1)};
    tc_calibration fitted = {.has_intrinsics = true, .has_pose = calibration->has_pose, .pose = calibration->pose};
    double *K = fitted.intrinsics;
    for (int i = 0; i < 9; i++) K[i] = uses_P ? info->P[i / 3 * 4 + i % 3] : info->K[i];
    TC_TRY(tc_intrinsics_check(K, err));
    if (!is_rectified && !parity) TC_TRY(make_lens(info, &fitted.lens, err));

    region r;
    TC_TRY(choose_region(info, source, binning, uses_P && !parity, &r, err));
    K[2] -= r.offset[0];
    K[5] -= r.offset[1];
    tc_intrinsics_scale(K, 1 / binning[0], 1 / binning[1], K);
    if (!parity && has_size_of(source, r, binning)) { /* Binning drops the pixels that are left over. */
        fitted.width = source->width, fitted.height = source->height;
    } else if (r.size[0] > 0 && r.size[1] > 0) {
        fitted.width = r.size[0] / binning[0], fitted.height = r.size[1] / binning[1];
    }
    *calibration = fitted;
    source->info = parity ? NULL : info;
    return TIERCEL_OK;
}

/* ---- Poses */

static bool is_second_of_pair(const tc_camera_info *info) {
    return (info->P[3] != 0 || info->P[7] != 0) && info->P[0] > 0 && info->P[5] > 0;
}

/* Gives the second camera's rectified frame in the first camera's. */
static tc_pose baseline_of(const tc_camera_info *info) {
    tc_pose shift = tc_pose_identity;
    shift.translation[0] = -info->P[3] / info->P[0];
    shift.translation[1] = -info->P[7] / info->P[5];
    return shift;
}

static double distance(const tc_pose *a, const tc_pose *b) {
    const double *p = a->translation, *q = b->translation;
    return hypot(hypot(p[0] - q[0], p[1] - q[1]), p[2] - q[2]);
}

/* Both cameras of a pair should name the first one's frame. Some drivers give the second its own, and P as well. */
static bool has_own_frame(const tc_source *source, const tc_source *sources, int count) {
    if (source->given.has_pose) return true;
    const tc_pose shift = baseline_of(source->info), back = tc_pose_between(&shift, &tc_pose_identity);
    const tc_pose first = tc_pose_compose(&source->recorded.pose, &back);
    for (const tc_source *other = sources; other != TC_END(sources, count); other++) {
        if (!other->recorded.has_pose) continue;
        if (distance(&other->recorded.pose, &first) < 0.25 * distance(&shift, &tc_pose_identity)) return true;
    }
    return false;
}

static const tc_camera_info *first_of_pair(const tc_source *second, const tc_source *sources, int count) {
    for (const tc_source *other = sources; other != TC_END(sources, count); other++) {
        if (other->info && !is_second_of_pair(other->info) && !strcmp(other->frame_id, second->frame_id)) {
            return other->info;
        }
    }
    return NULL;
}

/* The optical frame of a source's images, in the frame that it was placed by. False if the two are one. */
static bool find_view(const tc_source *source, const tc_source *sources, int count, tc_pose *view) {
    const tc_camera_info *info = source->info;
    const bool is_rectified = tc_source_is_rectified(source) && info->P[0] != 0;
    const tc_pose R = rectification_of(info);
    if (!is_second_of_pair(info) || has_own_frame(source, sources, count)) {
        *view = tc_pose_between(&R, &tc_pose_identity);
        return is_rectified && R.rotation[0][0] + R.rotation[1][1] + R.rotation[2][2] != 3;
    }
    const tc_camera_info *first = first_of_pair(source, sources, count);
    const tc_pose first_R = first ? rectification_of(first) : R, shift = baseline_of(info);
    *view = tc_pose_between(&first_R, &shift);
    if (!is_rectified) *view = tc_pose_compose(view, &R);
    return is_rectified || first;
}

void tc_sources_place_images(tc_source *sources, int count) {
    for (tc_source *source = sources; source != TC_END(sources, count); source++) {
        const tc_calibration calibration = tc_source_calibration(source);
        tc_pose view;
        if (!source->info || !calibration.has_pose || source->is_placed_as_seen) continue;
        if (!find_view(source, sources, count, &view)) continue;
        source->given.has_pose = true;
        source->given.pose = tc_pose_compose(&calibration.pose, &view);
    }
}
