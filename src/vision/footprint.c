#include "vision/footprint.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

static const float vendor_margin = 0.01F, tiny = 1e-8F;

static tc_point minus(tc_point a, tc_point b) { return (tc_point){a.x - b.x, a.y - b.y}; }
static float cross(tc_point a, tc_point b) { return a.x * b.y - a.y * b.x; }

/* Twice the signed area of a triangle: positive if `b` is to the left of the line from `origin` to `a`. */
static float turn(tc_point origin, tc_point a, tc_point b) { return cross(minus(a, origin), minus(b, origin)); }

static const tc_point corner_signs[4] = {{-1, -1}, {1, -1}, {1, 1}, {-1, 1}};

tc_footprint tc_footprint_make(float x, float y, float length, float width, float yaw) {
    const float c = cosf(yaw), s = sinf(yaw);
    tc_footprint box = {{x, y}, {c, s}, length, width, hypotf(length, width) / 2};
    for (int i = 0; i < 4; i++) {
        const float along = corner_signs[i].x * length / 2, across = corner_signs[i].y * width / 2;
        box.corners[i] = (tc_point){along * c - across * s + x, along * s + across * c + y};
    }
    return box;
}

/* ---- Exact: cut one box by each side of the other, in that other's own axes. */

enum { MAX_CUT_POINTS = 64 }; /* 8 in theory; but whatever the rounding, four cuts can do no more than double each. */

static int cut(double (*polygon)[2], int count, int axis, double sign, double limit) {
    double kept[MAX_CUT_POINTS][2];
    int kept_count = 0;
    for (int i = 0; i < count; i++) {
        const double *p = polygon[i], *q = polygon[(i + 1) % count];
        const double p_depth = limit - sign * p[axis], q_depth = limit - sign * q[axis];
        if (p_depth >= 0) memcpy(kept[kept_count++], p, sizeof kept[0]);
        if (p_depth * q_depth >= 0) continue;
        for (int k = 0; k < 2; k++) kept[kept_count][k] = p[k] + (q[k] - p[k]) * p_depth / (p_depth - q_depth);
        kept_count++;
    }
    memcpy(polygon, kept, kept_count * sizeof kept[0]);
    return kept_count;
}

static float exact_overlap(const tc_footprint *a, const tc_footprint *b) {
    double polygon[MAX_CUT_POINTS][2];
    for (int i = 0; i < 4; i++) {
        const double along = corner_signs[i].x * b->length / 2, across = corner_signs[i].y * b->width / 2;
        const double x = (double)b->center.x - a->center.x + along * b->heading.x - across * b->heading.y;
        const double y = (double)b->center.y - a->center.y + along * b->heading.y + across * b->heading.x;
        polygon[i][0] = x * a->heading.x + y * a->heading.y;
        polygon[i][1] = y * a->heading.x - x * a->heading.y;
    }
    int count = 4;
    for (int side = 0; side < 4; side++) {
        count = cut(polygon, count, side / 2, side % 2 ? -1 : 1, (side / 2 ? a->width : a->length) / 2);
    }
    double twice_area = 0;
    for (int i = 0; i < count; i++) {
        const double *p = polygon[i], *q = polygon[(i + 1) % count];
        twice_area += p[0] * q[1] - p[1] * q[0];
    }
    return (float)(fabs(twice_area) / 2);
}

/* ---- Vendor: gather the crossings and the enclosed corners, and join them in order of angle. In float32. */

static bool spans_meet(float a0, float a1, float b0, float b1) {
    return fminf(a0, a1) <= fmaxf(b0, b1) && fminf(b0, b1) <= fmaxf(a0, a1);
}

/* Edges that only touch do not cross. */
static bool edges_cross(tc_point p0, tc_point p1, tc_point q0, tc_point q1, tc_point *at) {
    if (!spans_meet(p0.x, p1.x, q0.x, q1.x) || !spans_meet(p0.y, p1.y, q0.y, q1.y)) return false;
    const float a = turn(p0, q0, p1), b = turn(p0, q1, p1);
    if (!(a * b < 0 && turn(q0, p0, q1) * turn(q0, p1, q1) < 0)) return false;
    if (fabsf(b - a) > tiny) {
        *at = (tc_point){(b * q0.x - a * q1.x) / (b - a), (b * q0.y - a * q1.y) / (b - a)};
    } else {
        const tc_point p = minus(p0, p1), q = minus(q0, q1);
        const float p_moment = cross(p0, p1), q_moment = cross(q0, q1), determinant = cross(p, q);
        *at = (tc_point){(p_moment * q.x - q_moment * p.x) / determinant,
                         (p_moment * q.y - q_moment * p.y) / determinant};
    }
    return true;
}

static bool nearly_holds(const tc_footprint *box, tc_point point) {
    const tc_point offset = minus(point, box->center);
    return fabsf(offset.x * box->heading.x + offset.y * box->heading.y) < box->length / 2 + vendor_margin &&
           fabsf(cross(box->heading, offset)) < box->width / 2 + vendor_margin;
}

enum { MAX_VENDOR_POINTS = 4 * 4 + 2 * 4 };

static void sort_by_angle(tc_point *points, int count) {
    tc_point sum = {0, 0};
    for (int i = 0; i < count; i++) sum = (tc_point){sum.x + points[i].x, sum.y + points[i].y};
    const tc_point mean = {sum.x / (float)count, sum.y / (float)count};
    float angles[MAX_VENDOR_POINTS];
    for (int i = 0; i < count; i++) {
        const tc_point point = points[i];
        const float angle = atan2f(point.y - mean.y, point.x - mean.x);
        int place = i;
        for (; place && angles[place - 1] > angle; place--) {
            angles[place] = angles[place - 1];
            points[place] = points[place - 1];
        }
        angles[place] = angle;
        points[place] = point;
    }
}

static float vendor_overlap(const tc_footprint *a, const tc_footprint *b) {
    tc_point points[MAX_VENDOR_POINTS];
    int count = 0;
    for (int i = 0; i < 4; i++) {
        for (int j = 0; j < 4; j++) {
            count += edges_cross(a->corners[i], a->corners[(i + 1) % 4], b->corners[j], b->corners[(j + 1) % 4],
                                 &points[count]);
        }
    }
    for (int i = 0; i < 4; i++) {
        if (nearly_holds(a, b->corners[i])) points[count++] = b->corners[i];
        if (nearly_holds(b, a->corners[i])) points[count++] = a->corners[i];
    }
    if (count < 3) return 0;
    sort_by_angle(points, count);
    float twice_area = 0;
    for (int i = 1; i + 1 < count; i++) twice_area += turn(points[0], points[i], points[i + 1]);
    return fabsf(twice_area) / 2;
}

float tc_footprint_overlap(const tc_footprint *a, const tc_footprint *b, tc_iou_mode mode) {
    const tc_point apart = minus(a->center, b->center);
    const float reach = a->radius + b->radius + 2 * vendor_margin;
    if (apart.x * apart.x + apart.y * apart.y > reach * reach) return 0;
    return mode == TC_IOU_EXACT ? exact_overlap(a, b) : vendor_overlap(a, b);
}

float tc_footprint_iou(const tc_footprint *a, const tc_footprint *b, tc_iou_mode mode) {
    const float overlap = tc_footprint_overlap(a, b, mode);
    return overlap / fmaxf(a->length * a->width + b->length * b->width - overlap, tiny);
}
