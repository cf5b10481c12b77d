/* An empty sketch for each test, and constants written in place. A node of constants folds, so it shows its result. */
#pragma once

#include <math.h>
#include <string.h>

#include "support/sketch.h"

static inline void draw_nothing(sketch *s) { (void)s; }

static inline int begin_sketch(void **state) {
    static sketch s;
    s = sketch_draw(draw_nothing, 1);
    *state = &s;
    return 0;
}

static inline int end_sketch(void **state) {
    sketch_free(*state);
    return 0;
}

#define sketch_test(function) cmocka_unit_test_setup_teardown(function, begin_sketch, end_sketch)

#define ROW(s, dtype, type, ...)                                                                                       \
    constant_of(s, dtype, TC_SHAPE(sizeof((type[]){__VA_ARGS__}) / sizeof(type)), (type[]){__VA_ARGS__})
#define FLOATS(s, ...) ROW(s, TC_F32, float, __VA_ARGS__)
#define INT32S(s, ...) ROW(s, TC_I32, int32_t, __VA_ARGS__)
#define SHAPED(s, shape, ...) constant_of(s, TC_F32, shape, (float[]){__VA_ARGS__})

static inline bool same_elements(const tc_value *a, const tc_value *b) {
    if (!tc_is_constant(a) || a->dtype != b->dtype || tc_value_bytes(a) != tc_value_bytes(b)) return false;
    if (a->dtype != TC_F32) return !memcmp(a->constant, b->constant, tc_value_bytes(a));
    for (int64_t i = 0; i < tc_shape_count(&a->shape); i++) {
        float x, y; /* A constant may lie unaligned. */
        memcpy(&x, (const char *)a->constant + i * sizeof x, sizeof x);
        memcpy(&y, (const char *)b->constant + i * sizeof y, sizeof y);
        if (x != y && !(isnan(x) && isnan(y))) return false;
    }
    return true;
}

#define check_elements(got, want) check(same_elements(got, want), "the elements differ")
#define check_shape(value, ...)                                                                                        \
    check(tc_shape_equal(&(value)->shape, &TC_SHAPE(__VA_ARGS__)), "the shape is %s",                                  \
          tc_shape_text(&(value)->shape).text)
#define check_refused(s, status, text, ...)                                                                            \
    check_fails(tc_graph_add_node((s)->graph, &(tc_node_spec){__VA_ARGS__}, (tc_value *[2]){0}, &test_error), status,  \
                text)
