/* BEVDet's operators, the fused forms that replace them, and the other kind of history. */
#include <math.h>

#include "graph/params.h"
#include "support/suite_parts.h"

void draw_camera_image(sketch *s) {
    uint8_t pixels[2 * 13 * 13 * 3];
    for (size_t i = 0; i < sizeof pixels; i++) pixels[i] = (uint8_t)pick(s, 0, 255);
    tc_value *image = input_of(s, TC_U8, TC_SHAPE(2, pick(s, 1, 13), pick(s, 1, 13), 3), pixels);
    tc_value *x =
        APPLY(s, TC_OP_NORMALIZE_IMAGE, image, constant(s, TC_SHAPE(3), 100, 130), constant(s, TC_SHAPE(3), 50, 60));
    output_map(s, pick(s, 0, 1) ? x : conv(s, x, 16, 7, 2));
}

/* The Blackhole folds as many pixels into one as the stride and the width allow. */
void draw_stem(sketch *s) {
    enum { IMAGES = 2, HEIGHT = 5, WIDEST = 30, MOST_CHANNELS = 4 };
    uint8_t pixels[IMAGES * HEIGHT * WIDEST * MOST_CHANNELS];
    for (size_t i = 0; i < sizeof pixels; i++) pixels[i] = (uint8_t)pick(s, 0, 255);
    const int64_t channels = pick(s, 1, MOST_CHANNELS), stride = pick(s, 2, 6), size = pick(s, 1, 7);
    const int64_t left = pick(s, 0, (int)size - 1), right = pick(s, 0, (int)size - 1);
    tc_value *image = input_of(s, TC_U8, TC_SHAPE(IMAGES, HEIGHT, pick(s, 2, 5) * INT64_C(6), channels), pixels);
    tc_value *mean = pick(s, 0, 1) ? input(s, TC_SHAPE(channels)) : constant(s, TC_SHAPE(channels), 100, 130);
    tc_value *x = APPLY(s, TC_OP_NORMALIZE_IMAGE, image, mean, constant(s, TC_SHAPE(channels), 50, 90));
    if (pick(s, 0, 1)) x = APPLY(s, TC_OP_MUL, x, input(s, TC_SHAPE(IMAGES, 1, 1, 1)));
    const tc_node_spec spec = {TC_NODE(TC_OP_CONV, "conv", x, constant(s, TC_SHAPE(16, channels, 3, size), -1, 1)),
                               TC_ATTRS(TC_INTS_ATTR("pads", 1, left, 1, right), TC_INTS_ATTR("strides", 2, stride))};
    output_map(s, add_node(s, &spec));
}

void draw_bev_pool(sketch *s) {
    enum { CELLS = 35, MOST_POINTS = CELLS * 150 };
    const int64_t cameras = pick(s, 1, 3), bins = pick(s, 1, 9), height = pick(s, 1, 4), width = pick(s, 1, 5);
    int32_t depths[MOST_POINTS], pixels[MOST_POINTS], cells[MOST_POINTS], starts[CELLS], lengths[CELLS], points = 0;
    for (int k = 0; k < CELLS; k++) {
        starts[k] = points;
        lengths[k] = k && pick(s, 0, 2) ? pick(s, 0, 6) : pick(s, 1, 150);
        for (; points < starts[k] + lengths[k]; points++) {
            depths[points] = pick(s, 0, (int)(cameras * bins * height * width) - 1);
            pixels[points] = pick(s, 0, (int)(cameras * height * width) - 1);
            cells[points] = k * 8 % CELLS;
        }
    }
    tc_value *depth = input_map(s, TC_SHAPE(cameras, bins, height, width)),
             *features = input_map(s, TC_SHAPE(cameras, pick(s, 1, 90), height, width));
    const tc_shape table = TC_SHAPE(points), intervals = TC_SHAPE(CELLS);
    const tc_node_spec spec = {TC_NODE(TC_OP_BEV_POOL, "pool", depth, features, input_of(s, TC_I32, table, depths),
                                       input_of(s, TC_I32, table, pixels), input_of(s, TC_I32, table, cells),
                                       input_of(s, TC_I32, intervals, starts), input_of(s, TC_I32, intervals, lengths)),
                               TC_ATTRS(TC_INT_ATTR("bev_h", 5), TC_INT_ATTR("bev_w", 7), TC_INT_ATTR("n", cameras))};
    output_map(s, add_node(s, &spec));
}

void draw_history(sketch *s) {
    enum { SLOTS = 4, ENTRIES = 5 };
    const float turn = random_float(&s->seed), shift = 3 * random_float(&s->seed);
    const float moves[SLOTS][6] = {{1, 0, 0, 0, 1, 0},
                                   {cosf(turn), -sinf(turn), shift, sinf(turn), cosf(turn), -shift},
                                   {1, 0, 1, 0, 1, -0.25F},
                                   {1, 0, 1e20F, 0, 1, 0}};
    const int64_t channels = pick(s, 1, 40), height = pick(s, 1, 9), width = pick(s, 1, 9);
    const bool indexed = pick(s, 0, 1);
    tc_value *current = input_map(s, TC_SHAPE(1, channels, height, width));
    tc_value *past = input(s, TC_SHAPE(1, indexed ? ENTRIES : SLOTS, channels, height, width));
    if (indexed) {
        tc_value *entries = input_of(s, TC_I32, TC_SHAPE(SLOTS), (int32_t[]){pick(s, 0, ENTRIES - 1), -2, 4, 0});
        past = add_node(
            s, &(tc_node_spec){TC_NODE(TC_OP_GATHER, "ring", past, entries), TC_ATTRS(TC_INT_ATTR("axis", 1))});
    }
    tc_value *aligned = APPLY(s, TC_OP_ALIGN_BEV, past, input_of(s, TC_F32, TC_SHAPE(1, SLOTS, 6), moves));
    output_map(s, APPLY(s, TC_OP_GATHER_BEV, aligned, current,
                        input_of(s, TC_I32, TC_SHAPE(1, 1), (int32_t[]){pick(s, 0, 3)})));

    tc_value *state, *entry = input_of(s, TC_I32, TC_SHAPE(1), (int32_t[]){pick(s, 0, ENTRIES - 1)});
    check_ok(tc_graph_add_state(s->graph, "state", TC_F32, TC_SHAPE(1, ENTRIES, channels, height, width), &state,
                                &test_error));
    APPLY(s, TC_OP_STORE, state, current, entry);
    output(s, APPLY(s, TC_OP_RELU, state)); /* Stores come first in the order. */
}

/* As a bare graph has them. A batch of two is never fused. */
void draw_unfused_bevdet(sketch *s) {
    int32_t pixels[2][3][20][6];
    for (size_t i = 0; i < sizeof pixels; i++) ((uint8_t *)pixels)[i] = (uint8_t)pick(s, 0, 255);
    output_any(s, APPLY_WITH(s, TC_OP_PREPROCESS,
                             TC_ATTRS(TC_INT_ATTR("crop_h", pick(s, 0, 3)), TC_INT_ATTR("crop_w", pick(s, 0, 3)),
                                      TC_FLOAT_ATTR("resize_radio", 0.44F)),
                             input_of(s, TC_I32, TC_SHAPE(2, 3, 20, 6), pixels), constant(s, TC_SHAPE(3), 100, 130),
                             constant(s, TC_SHAPE(3), 50, 60)));

    const int64_t slots = pick(s, 1, 3), channels = pick(s, 1, 20), height = pick(s, 1, 6), width = pick(s, 1, 6);
    tc_value *aligned = APPLY(s, TC_OP_ALIGN_BEV, input(s, TC_SHAPE(2, slots, channels, height, width)),
                              input(s, TC_SHAPE(2, slots, 6)));
    output_any(s, APPLY(s, TC_OP_GATHER_BEV, aligned, input_map(s, TC_SHAPE(2, channels, height, width)),
                        input_of(s, TC_I32, TC_SHAPE(2, 1), (int32_t[]){256, pick(s, 0, 1)})));
}

void draw_accumulation(sketch *s) {
    enum { ENTRIES = 3, LONGEST = 9, CELL = 1 << TC_WARP_FRACTION_BITS };
    const int64_t classes = pick(s, 1, 20), height = pick(s, 1, LONGEST), width = pick(s, 1, LONGEST);
    int32_t warp[2 * LONGEST][2];
    for (int i = 0; i < height + width; i++) {
        warp[i][0] = (i < height ? i * CELL : 0) + pick(s, -CELL, CELL);
        warp[i][1] = (i < height ? 0 : (int32_t)(i - height) * CELL) + pick(s, -CELL, CELL);
    }
    tc_value *logits = input_map(s, TC_SHAPE(1, classes, height, width));
    tc_value *past = input(s, TC_SHAPE(1, ENTRIES, classes, height, width));
    tc_value *entry = input_of(s, TC_I32, TC_SHAPE(1), (int32_t[]){pick(s, 0, ENTRIES - 1)});
    tc_value *decay = input_of(s, TC_F32, TC_SHAPE(1), (float[]){pick(s, 0, 3) ? 0.7F : 0});
    output_map(s, APPLY(s, TC_OP_ACCUMULATE, past, logits, entry, decay,
                        input_of(s, TC_I32, TC_SHAPE(height + width, 2), warp)));
}
