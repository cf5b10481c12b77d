#include "drives/rig/lens.h"

#include <math.h>
#include <string.h>

#include "vision/image.h"

void tc_lens_add_distortion(tc_lens *lens, double coefficient) { lens->distorted |= fabs(coefficient) > 0.01; }

tc_status tc_lens_fit(const tc_lens *lens, tc_source *source, tc_calibration *calibration, tc_error *err) {
    const bool rectified = tc_source_is_rectified(source);
    const double *intrinsics = rectified && lens->rectified[0] != 0 ? lens->rectified : lens->raw;
    TC_TRY(tc_intrinsics_check(intrinsics, err));
    memcpy(calibration->intrinsics, intrinsics, sizeof calibration->intrinsics);
    calibration->has_intrinsics = true;
    const bool sized = lens->width > 0 && lens->height > 0;
    calibration->width = sized ? lens->width : 0;
    calibration->height = sized ? lens->height : 0;
    source->distorted = lens->distorted && !rectified;
    return TIERCEL_OK;
}

bool tc_is_camera_info(tc_field root) { return tc_field_get(root, "camera_matrix").value; }

static tc_field data_of(tc_field root, const char *key) {
    const tc_field matrix = tc_field_get(root, key);
    return json_is_object(matrix.value) ? tc_field_get(matrix, "data") : matrix;
}

static tc_status read_side(tc_field field, double *side, tc_error *err) {
    TC_TRY(tc_field_number(field, side, err));
    return *side >= 1 && *side <= TC_MAX_IMAGE_SIDE ? TIERCEL_OK : tc_field_expected(field, "a number of pixels", err);
}

tc_status tc_lens_read(tc_field root, tc_lens *lens, tc_error *err) {
    *lens = (tc_lens){0};
    TC_TRY(read_side(tc_field_get(root, "image_width"), &lens->width, err));
    TC_TRY(read_side(tc_field_get(root, "image_height"), &lens->height, err));
    TC_TRY(tc_field_matrix(data_of(root, "camera_matrix"), 3, 3, lens->raw, err));

    const tc_field projection = data_of(root, "projection_matrix"),
                   distortion = data_of(root, "distortion_coefficients");
    double P[12] = {0};
    if (projection.value) TC_TRY(tc_field_matrix(projection, 3, 4, P, err));
    for (int i = 0; i < 9; i++) lens->rectified[i] = P[i / 3 * 4 + i % 3];
    for (size_t i = 0; i < json_array_size(distortion.value); i++) {
        double coefficient;
        TC_TRY(tc_field_number(tc_field_at(distortion, i), &coefficient, err));
        tc_lens_add_distortion(lens, coefficient);
    }
    return TIERCEL_OK;
}
