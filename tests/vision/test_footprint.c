#include <stdbool.h>

#include "support/near.h"
#include "vision/footprint.h"

static void check_both(tc_footprint a, tc_footprint b, double wanted) {
    check_near(tc_footprint_iou(&a, &b, TC_IOU_EXACT), wanted, 1e-5);
    check_near(tc_footprint_iou(&a, &b, TC_IOU_VENDOR), wanted, 1e-5);
}

static void known_overlaps(void **state) {
    (void)state;
    const tc_footprint car = tc_footprint_make(10, -5, 4, 2, 0);
    check_both(car, car, 1);
    check_both(car, tc_footprint_make(10, -5, 4, 2, M_PI), 1);
    check_both(car, tc_footprint_make(12, -5, 4, 2, 0), 4.0 / 12); /* with edges in line */
    check_both(car, tc_footprint_make(12, -4, 4, 2, 0), 2.0 / 14);
    check_both(car, tc_footprint_make(10, -5, 4, 2, M_PI / 2), 4.0 / 12);
    check_both(car, tc_footprint_make(10, -5, 1, 1, 0.7F), 1.0 / 8);
    check_both(car, tc_footprint_make(14, -5, 4, 2, 0), 0);
    check_both(car, tc_footprint_make(30, -5, 4, 2, 0), 0);
    check_both(car, tc_footprint_make(10, -5, 0, 0, 0), 0);
    check_both(tc_footprint_make(0, 0, 2, 2, 0), tc_footprint_make(0, 0, 2, 2, M_PI / 4), M_SQRT1_2); /* an octagon */
}

static void the_vendor_takes_in_corners_up_to_a_centimetre_outside(void **state) {
    (void)state;
    const tc_footprint a = tc_footprint_make(0, 0, 2, 2, 0), near = tc_footprint_make(0.508F, 0, 1, 1, 0);
    check_near(tc_footprint_iou(&a, &near, TC_IOU_EXACT), 0.992 / 4.008, 1e-6);
    check_near(tc_footprint_iou(&a, &near, TC_IOU_VENDOR), 1.0 / 4, 1e-6);
    check_both(a, tc_footprint_make(0.512F, 0, 1, 1, 0), 0.988 / 4.012);
}

static bool holds(const tc_footprint *box, double x, double y) {
    x -= box->center.x;
    y -= box->center.y;
    return fabs(x * box->heading.x + y * box->heading.y) < box->length / 2 &&
           fabs(y * box->heading.x - x * box->heading.y) < box->width / 2;
}

static tc_footprint random_box(uint64_t *seed) {
    float v[5];
    for (int i = 0; i < 5; i++) v[i] = random_float(seed);
    return tc_footprint_make(2 * v[0], 2 * v[1], 3 + 2 * v[2], 2 + v[3], 4 * v[4]);
}

static void random_boxes_agree_with_counting_points(void **state) {
    (void)state;
    enum { SIDE = 500 };
    uint64_t seed = 1;
    for (int i = 0; i < 100; i++) {
        const tc_footprint a = random_box(&seed), b = random_box(&seed);
        int both = 0, either = 0;
        for (int row = 0; row < SIDE; row++) {
            for (int column = 0; column < SIDE; column++) {
                const double x = 10.0 * column / SIDE - 5, y = 10.0 * row / SIDE - 5;
                both += holds(&a, x, y) && holds(&b, x, y);
                either += holds(&a, x, y) || holds(&b, x, y);
            }
        }
        check_near(tc_footprint_iou(&a, &b, TC_IOU_EXACT), (double)both / either, 0.005);
        check_near(tc_footprint_iou(&a, &b, TC_IOU_VENDOR), (double)both / either, 0.01);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_overlaps),
        cmocka_unit_test(the_vendor_takes_in_corners_up_to_a_centimetre_outside),
        cmocka_unit_test(random_boxes_agree_with_counting_points),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
