/* Graphs in the forms that exporters write, which the passes replace with something else. */
#include "support/suite_parts.h"

#define AXIS(axis) TC_ATTRS(TC_INT_ATTR("axis", axis))

static tc_value *reshape(sketch *s, tc_value *x, tc_shape shape) {
    return APPLY(s, TC_OP_RESHAPE, x, constant_of(s, TC_I64, TC_SHAPE(shape.rank), shape.dim));
}

static tc_value *commuted(sketch *s, tc_opcode code, tc_value *a, tc_value *b) {
    return pick(s, 0, 1) ? APPLY(s, code, a, b) : APPLY(s, code, b, a);
}

static tc_value *feature_map(sketch *s, tc_shape shape) {
    return conv(s, input(s, TC_SHAPE(shape.dim[0], 3, shape.dim[2], shape.dim[3])), shape.dim[1], 1, 1);
}

static tc_value *sum_over_cameras(sketch *s, tc_value *x) {
    return APPLY_WITH(s, TC_OP_REDUCE_SUM, TC_ATTRS(TC_INT_ATTR("keepdims", 0)), x, INTEGERS(s, 1));
}

void draw_lift(sketch *s) {
    enum { MOST_PAIRS = 8 * 300 };
    const int64_t cameras = pick(s, 1, 8), cells = pick(s, 1, 300), channels = pick(s, 1, 40), bins = pick(s, 1, 9);
    const int64_t height = pick(s, 1, 6), width = pick(s, 1, 6);
    tc_value *features = feature_map(s, TC_SHAPE(cameras, channels, height, width));
    tc_value *depth = APPLY_WITH(s, TC_OP_SOFTMAX, AXIS(1), feature_map(s, TC_SHAPE(cameras, bins, height, width)));

    s->rate = pick(s, 0, 1) ? TC_RATE_RIG : TC_RATE_FRAME;
    const tc_shape pairs = TC_SHAPE(cameras, 1, cells);
    const float spread[2][2] = {{1.3F, 0.001F}, {0.001F, 1.2F}}; /* past the edges, by a product that must stay exact */
    tc_value *grid = APPLY(s, TC_OP_MATMUL, input(s, TC_SHAPE(cameras, cells, 1, 2)),
                           constant_of(s, TC_F32, TC_SHAPE(2, 2), spread));
    tc_value *depths = reshape(s, APPLY(s, TC_OP_GRID_SAMPLE, depth, grid), TC_SHAPE(cameras, bins, cells)), *terms[2];
    for (int side = 0; side < 2; side++) {
        int64_t bin[MOST_PAIRS];
        for (int i = 0; i < MOST_PAIRS; i++) bin[i] = pick(s, -1, (int)bins - 1);
        tc_value *share = APPLY(s, TC_OP_ABS, input(s, pairs));
        terms[side] =
            commuted(s, TC_OP_MUL,
                     APPLY_WITH(s, TC_OP_GATHER_ELEMENTS, AXIS(1), depths, input_of(s, TC_I64, pairs, bin)), share);
    }
    float seen[MOST_PAIRS];
    for (int i = 0, rarity = pick(s, 0, 4); i < MOST_PAIRS; i++) seen[i] = pick(s, 0, rarity) ? 0 : 1;
    tc_value *weight = commuted(s, TC_OP_ADD, APPLY(s, TC_OP_ADD, terms[0], terms[1]), scalar(s, 0.05F));
    weight =
        reshape(s, commuted(s, TC_OP_MUL, weight, input_of(s, TC_F32, pairs, seen)), TC_SHAPE(1, cameras, 1, cells));

    tc_value *samples = reshape(s, APPLY(s, TC_OP_GRID_SAMPLE, features, grid), TC_SHAPE(1, cameras, channels, cells));
    tc_value *total = APPLY(s, TC_OP_CLIP, sum_over_cameras(s, weight), scalar(s, 1e-4F));
    tc_value *mean = APPLY(s, TC_OP_DIV, sum_over_cameras(s, commuted(s, TC_OP_MUL, samples, weight)), total);
    output(s, conv(s, reshape(s, mean, TC_SHAPE(1, channels, cells, 1)), 5, 1, 1));
}

/* Of inputs, not of computed scores, whose near-ties another order of summing would turn. */
void draw_labels(sketch *s) {
    const int64_t classes = pick(s, 1, 70), height = pick(s, 1, 9), width = pick(s, 1, 9);
    tc_value *scores = input(s, TC_SHAPE(2, classes, height, width));
    if (pick(s, 0, 1)) scores = APPLY(s, TC_OP_CLIP, scores, scalar(s, -0.5F), scalar(s, 0.7F));
    if (pick(s, 0, 1)) scores = reshape(s, scores, TC_SHAPE(1, 2, classes, height, width));
    tc_value *best =
        APPLY_WITH(s, TC_OP_ARG_MAX, TC_ATTRS(TC_INT_ATTR("axis", -3), TC_INT_ATTR("keepdims", pick(s, 0, 1))), scores);
    output(s, APPLY_WITH(s, TC_OP_CAST, TC_ATTRS(TC_INT_ATTR("to", TC_U8)), best));
}

static tc_value *means(sketch *s, int64_t size, bool parts_first) {
    const int64_t parts = pick(s, 0, 2) ? pick(s, 1, (int)size) : 1;
    float *matrix = TC_NEW(&s->arena, float, size *parts);
    check(matrix, "out of memory");
    for (int64_t j = 0; j < parts; j++) {
        const int64_t first = j * size / parts, end = ((j + 1) * size + parts - 1) / parts;
        for (int64_t i = first; i < end; i++)
            matrix[parts_first ? j * size + i : i * parts + j] = 1 / (float)(end - first);
    }
    return constant_of(s, TC_F32, parts_first ? TC_SHAPE(parts, size) : TC_SHAPE(size, parts), matrix);
}

void draw_adaptive_pool(sketch *s) {
    const int64_t height = pick(s, 1, 12), width = pick(s, 1, 90);
    tc_value *x = feature_map(s, TC_SHAPE(pick(s, 1, 2), pick(s, 1, 20), height, width));
    output(s, APPLY(s, TC_OP_MATMUL, means(s, height, true), APPLY(s, TC_OP_MATMUL, x, means(s, width, false))));
}

void draw_resize_add(sketch *s) {
    const int64_t channels = pick(s, 1, 30), height = pick(s, 1, 15), width = pick(s, 1, 15);
    tc_value *coarse = feature_map(s, TC_SHAPE(2, channels, pick(s, 1, 6), pick(s, 1, 6)));
    tc_value *fine = feature_map(s, TC_SHAPE(2, channels, height, width));
    tc_value *enlarged = APPLY_WITH(s, TC_OP_RESIZE, TC_ATTRS(TC_TEXT_ATTR("mode", "linear")), coarse, NULL, NULL,
                                    INTEGERS(s, 2, channels, height, width));
    output(s, conv(s, commuted(s, TC_OP_ADD, enlarged, fine), 4, 1, 1));
    if (pick(s, 0, 1)) output(s, fine);
}

void draw_zero_history(sketch *s) {
    const tc_shape shape = TC_SHAPE(1, pick(s, 2, 12), 5, 6);
    tc_value *x = feature_map(s, shape), *history = constant(s, shape, 0, 0);
    tc_value *mask = APPLY(s, TC_OP_REDUCE_SUM, APPLY(s, TC_OP_ABS, history), INTEGERS(s, 1));
    tc_value *change = commuted(s, TC_OP_MUL, APPLY(s, TC_OP_SUB, x, history), mask);
    output(s, conv(s, pick(s, 0, 1) ? concat(s, 1, x, change) : concat(s, 1, change, x), 7, 3, 1));
}

void draw_parts(sketch *s) {
    const int64_t a = pick(s, 1, 9), b = pick(s, 1, 9);
    tc_value *both = concat(s, 1, feature_map(s, TC_SHAPE(3, a, 4, 5)), feature_map(s, TC_SHAPE(3, b, 4, 5)));
    output(s, APPLY(s, TC_OP_SLICE, both, INTEGERS(s, pick(s, 0, 1) ? a : pick(s, 0, 1)), INTEGERS(s, a + b),
                    INTEGERS(s, 1)));
    output(s, APPLY(s, TC_OP_SLICE, both, INTEGERS(s, 3, 1), INTEGERS(s, -9, 5), INTEGERS(s, 2, 3),
                    INTEGERS(s, -2, pick(s, 1, 3))));
    output(s, APPLY_WITH(s, TC_OP_GATHER, AXIS(1), both, INTEGERS(s, -1, 0, 1, pick(s, 0, 1))));
    tc_value *views = reshape(s, both, TC_SHAPE(1, 3, a + b, 4, 5)),
             *view = constant_of(s, TC_I64, (tc_shape){0}, (int64_t[]){pick(s, -3, 2)});
    output(s, conv(s, APPLY_WITH(s, TC_OP_GATHER, AXIS(1), views, view), 3, 1, 1));
    output(s, APPLY_WITH(s, TC_OP_SOFTMAX, AXIS(2), views));
}
