#include "accuracy/measures.h"

#include "graph/ops/element.h"

void tc_figures_add(tc_figures *figures, double figure) {
    double *all =
        tc_arena_grow(figures->arena, figures->list.at, figures->list.count, &figures->list.capacity, sizeof figure);
    figures->lacked_memory |= !all;
    if (!all) return;
    figures->list.at = all;
    all[figures->list.count++] = figure;
}

/* An infinity or NaN is at no distance from its like, and infinitely far from all else. */
static double gap_at(const tc_tensor *reference, const tc_tensor *got, int64_t i) {
    const double a = tc_real_at(reference, i), b = tc_real_at(got, i);
    if (a == b || (isnan(a) && isnan(b))) return 0;
    return isnan(a - b) ? INFINITY : fabs(a - b);
}

static double finite_magnitude(const tc_tensor *tensor, int64_t i) {
    const double element = tc_real_at(tensor, i);
    return isfinite(element) ? fabs(element) : 0;
}

static double relative(double gap, double magnitude) {
    return gap == 0 ? 0 : magnitude == 0 ? INFINITY : gap / magnitude;
}

static int64_t row_length(const tc_tensor *tensor) { return tensor->shape.dim[tensor->shape.rank - 1]; }

static void agreement(const tc_tensor *reference, const tc_tensor *got, tc_figures *figures) {
    const int64_t count = tc_shape_count(&reference->shape);
    const size_t size = tc_dtype_size(reference->dtype);
    int64_t equal = 0;
    for (int64_t i = 0; i < count; i++)
        equal += !memcmp((const char *)reference->data + i * size, (const char *)got->data + i * size, size);
    if (count) tc_figures_add(figures, (double)equal / (double)count);
}

static void difference(const tc_tensor *reference, const tc_tensor *got, tc_figures *figures) {
    for (int64_t i = 0; i < tc_shape_count(&reference->shape); i++) tc_figures_add(figures, gap_at(reference, got, i));
}

static void relative_error(const tc_tensor *reference, const tc_tensor *got, tc_figures *figures) {
    const int64_t count = tc_shape_count(&reference->shape);
    double gap = 0, magnitude = 0;
    for (int64_t i = 0; i < count; i++) {
        gap = fmax(gap, gap_at(reference, got, i));
        magnitude = fmax(magnitude, finite_magnitude(reference, i));
    }
    if (count) tc_figures_add(figures, relative(gap, magnitude));
}

double tc_mean_error(const tc_tensor *reference, const tc_tensor *got) {
    double gap = 0, magnitude = 0;
    for (int64_t i = 0, count = tc_shape_count(&reference->shape); i < count; i++) {
        gap += gap_at(reference, got, i);
        magnitude += finite_magnitude(reference, i);
    }
    return relative(gap, magnitude);
}

static void point_distance(const tc_tensor *reference, const tc_tensor *got, tc_figures *figures) {
    const int64_t count = tc_shape_count(&reference->shape), length = row_length(reference);
    for (int64_t start = 0; start < count; start += length) {
        double distance = 0;
        for (int64_t i = start; i < start + length; i++) distance = hypot(distance, gap_at(reference, got, i));
        tc_figures_add(figures, distance);
    }
}

static void mask_overlap(const tc_tensor *reference, const tc_tensor *got, tc_figures *figures) {
    const int64_t count = tc_shape_count(&reference->shape), length = row_length(reference);
    for (int64_t start = 0; start < count; start += length) {
        int64_t both = 0, either = 0;
        for (int64_t i = start; i < start + length; i++) {
            const bool a = tc_real_at(reference, i) != 0, b = tc_real_at(got, i) != 0;
            both += a && b;
            either += a || b;
        }
        if (either) tc_figures_add(figures, (double)both / (double)either);
    }
}

static double mean_of(const tc_tensor *tensor, int64_t start, int64_t length) {
    double sum = 0;
    for (int64_t i = start; i < start + length; i++) sum += tc_real_at(tensor, i);
    return sum / (double)length;
}

static void correlation(const tc_tensor *reference, const tc_tensor *got, tc_figures *figures) {
    const int64_t count = tc_shape_count(&reference->shape), length = row_length(reference);
    for (int64_t start = 0; start < count; start += length) {
        const double mean_a = mean_of(reference, start, length), mean_b = mean_of(got, start, length);
        double aa = 0, ab = 0, bb = 0;
        for (int64_t i = start; i < start + length; i++) {
            const double a = tc_real_at(reference, i) - mean_a, b = tc_real_at(got, i) - mean_b;
            aa += a * a;
            ab += a * b;
            bb += b * b;
        }
        const double pearson = ab / sqrt(aa * bb);
        if (aa != 0) tc_figures_add(figures, isfinite(pearson) ? pearson : 0);
    }
}

const tc_measure tc_agreement = {agreement, .more_is_better = true};
const tc_measure tc_difference = {difference};
const tc_measure tc_relative_error = {relative_error};
const tc_measure tc_point_distance = {point_distance};
const tc_measure tc_mask_overlap = {mask_overlap, .more_is_better = true};
const tc_measure tc_correlation = {correlation, .more_is_better = true};
