/* The two operators of detectors that have no fixed pattern of work, and the arithmetic that their kernels share.
 * This header is also CUDA C++. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/anywhere.h"

/* ---- Suppress(boxes [B,N,4], scores [B,C,N], most overlap [1], least score [1] or absent), all float32
 *          -> picks int64 [B,C,M], states uint8 [B,C,N]
 *
 * For each image and class it picks the open box of the best score, the earlier of equals, and drops those whose
 * intersection over union with it is above the most overlap; and so on. Only a box above the least score starts open,
 * and never one that scores NaN. Picks that are left over are -1. */
enum { TC_SUPPRESS_BOXES, TC_SUPPRESS_SCORES, TC_SUPPRESS_OVERLAP, TC_SUPPRESS_LEAST };
enum { TC_BOX_DROPPED, TC_BOX_OPEN, TC_BOX_PICKED };

typedef struct {
    int64_t most; /* M */
    bool centred; /* A box is its centre and its size, and not two opposite corners. */
} tc_suppress_params;

typedef struct {
    double low[2], high[2];
} tc_corners;

TC_ANYWHERE tc_corners tc_corners_of(const float *box, bool centred) {
    tc_corners c;
    for (int axis = 0; axis < 2; axis++) {
        const double a = box[axis], b = box[2 + axis];
        c.low[axis] = centred ? a - b / 2 : a < b ? a : b;
        c.high[axis] = centred ? a + b / 2 : a < b ? b : a;
    }
    return c;
}

/* It is worked out in float64, so that every device rounds it to the same float. */
TC_ANYWHERE float tc_overlap_of(const tc_corners *a, const tc_corners *b) {
    double common = 1, area_a = 1, area_b = 1;
    for (int axis = 0; axis < 2; axis++) {
        const double low = a->low[axis] > b->low[axis] ? a->low[axis] : b->low[axis],
                     high = a->high[axis] < b->high[axis] ? a->high[axis] : b->high[axis];
        if (!(high > low)) return 0;
        common *= high - low;
        area_a *= a->high[axis] - a->low[axis];
        area_b *= b->high[axis] - b->low[axis];
    }
    return (float)(common / (area_a + area_b - common));
}

/* ---- RoiAlign, as ONNX has it */

typedef struct {
    int64_t bins[2], samples; /* `samples` along each axis of a bin; 0 means one for each pixel */
    float scale;
    bool half_pixel, takes_max;
} tc_roi_align_params;

/* One axis of a bin. Sample i lies at start + i step. Only the first `near` of `all` can touch the map. */
typedef struct {
    double start, step, all;
    int64_t near;
} tc_roi_samples;

TC_ANYWHERE tc_roi_samples tc_roi_samples_of(const tc_roi_align_params *p, int axis, double from, double to,
                                             int64_t bin, int64_t size) {
    const double length = (to - from) * p->scale;
    const double width = (p->half_pixel ? length : fmax(length, 1.0)) / (double)p->bins[axis];
    const double all = p->samples ? (double)p->samples : fmax(ceil(width), 0.0), step = width / fmax(all, 1.0);
    const double start = from * p->scale - (p->half_pixel ? 0.5 : 0) + (double)bin * width + step / 2;
    /* A box may be of any size. Where there are several samples of its choosing, they are over half a pixel apart. */
    const double skipped = !p->samples && all > 1 ? fmin(fmax(floor((-1 - start) / step), 0.0), all) : 0;
    const double near = p->samples ? all : fmin(all - skipped, 2.0 * (double)size + 6);
    const tc_roi_samples samples = {start + skipped * step, step, all, (int64_t)near};
    return samples;
}

typedef struct {
    int64_t at[2];
    double weight[2];
} tc_roi_taps;

/* Returns false if the sample is off the map, where it counts as 0. */
TC_ANYWHERE bool tc_roi_taps_of(const tc_roi_samples *samples, int64_t i, int64_t size, tc_roi_taps *taps) {
    const double position = samples->start + (double)i * samples->step;
    if (!(position >= -1 && position <= (double)size)) return false;
    const double x = fmin(fmax(position, 0.0), (double)size - 1), low = floor(x);
    const tc_roi_taps found = {{(int64_t)low, (int64_t)ceil(x)}, {1 - (x - low), x - low}};
    *taps = found;
    return true;
}

/* One bin of one plane, whose pixels `read` gives by their place. */
TC_ANYWHERE double tc_roi_pool(const tc_roi_align_params *p, const tc_roi_samples *down, const tc_roi_samples *across,
                               const int64_t *size, double (*read)(const void *plane, int64_t place),
                               const void *plane) {
    double sum = 0, greatest = -INFINITY, inside = 0;
    for (int64_t i = 0; i < down->near * across->near; i++) {
        tc_roi_taps y, x;
        if (!tc_roi_taps_of(down, i / across->near, size[0], &y) ||
            !tc_roi_taps_of(across, i % across->near, size[1], &x))
            continue;
        inside++;
        for (int k = 0; k < 4; k++) {
            const double term = y.weight[k / 2] * x.weight[k % 2] * read(plane, y.at[k / 2] * size[1] + x.at[k % 2]);
            sum += term;
            greatest = term > greatest || term != term ? term : greatest;
        }
    }
    if (!p->takes_max) return sum / fmax(down->all * across->all, 1.0);
    return greatest < 0 && (!inside || inside < down->all * across->all) ? 0 : greatest;
}
