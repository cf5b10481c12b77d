#include "support/suite.h"

#include <math.h>

/* The order in which C evaluates arguments is open but fixed for one binary, which is all that a sketch needs. */

static tc_shape map_shape(sketch *s, int most_channels) {
    return TC_SHAPE(pick(s, 1, 2), pick(s, 1, most_channels), pick(s, 1, 13), pick(s, 1, 13));
}

static tc_value *scalar(sketch *s, float value) { return constant_of(s, TC_F32, (tc_shape){0}, &value); }

/* Some of: a residual, then an activation. */
static tc_value *epilogue(sketch *s, tc_value *y) {
    if (pick(s, 0, 1)) y = APPLY(s, TC_OP_ADD, y, APPLY(s, TC_OP_RELU, input(s, y->shape)));
    switch (pick(s, 0, 2)) {
    case 0: return APPLY(s, TC_OP_RELU, y);
    case 1: return APPLY(s, TC_OP_CLIP, y, scalar(s, -0.5F), scalar(s, 0.75F));
    default: return y;
    }
}

/* Often between two neighbours in one buffer, which a kernel that writes past its channels would damage. */
static void output_map(sketch *s, tc_value *y) {
    if (pick(s, 0, 1)) {
        tc_value *small = input(s, TC_SHAPE(y->shape.dim[0], 2, y->shape.dim[2], y->shape.dim[3]));
        y = concat(s, 1, concat(s, 1, conv(s, small, pick(s, 1, 9), 1, 1), y), conv(s, small, pick(s, 1, 9), 1, 1));
    }
    output(s, y);
}

/* Often a part of a wider buffer, so that its pixels lie apart. */
static tc_value *input_map(sketch *s, tc_shape shape) {
    if (pick(s, 0, 1)) return input(s, shape);
    tc_value *small = input(s, TC_SHAPE(shape.dim[0], 3, shape.dim[2], shape.dim[3])),
             *x = conv(s, small, shape.dim[1], 1, 1);
    output(s, concat(s, 1, conv(s, small, pick(s, 1, 9), 1, 1), x));
    return x;
}

static void any_conv(sketch *s) {
    const int64_t groups = pick(s, 0, 3) ? 1 : pick(s, 2, 3), depth = pick(s, 1, 20), filters = groups * pick(s, 1, 80);
    const int64_t kh = pick(s, 1, 4), kw = pick(s, 1, 4), dh = pick(s, 1, 3), dw = pick(s, 1, 3);
    tc_value *x =
        input_map(s, TC_SHAPE(pick(s, 1, 2), groups * depth, kh * dh + pick(s, 0, 9), kw * dw + pick(s, 0, 9)));
    tc_value *weights = constant(s, TC_SHAPE(filters, depth, kh, kw), -0.3F, 0.3F);
    tc_value *bias = pick(s, 0, 1) ? constant(s, TC_SHAPE(filters), -1, 1) : NULL;
    const tc_node_spec spec = {
        TC_NODE(TC_OP_CONV, "conv", x, weights, bias),
        TC_ATTRS(TC_INT_ATTR("group", groups), TC_INTS_ATTR("dilations", dh, dw),
                 TC_INTS_ATTR("strides", pick(s, 1, 3), pick(s, 1, 2)),
                 TC_INTS_ATTR("pads", pick(s, 0, 7), pick(s, 0, 3), pick(s, 0, 3), pick(s, 0, 7)))};
    output_map(s, epilogue(s, add_node(s, &spec)));
}

static void stem_conv(sketch *s) {
    output(s, APPLY(s, TC_OP_RELU,
                    conv(s, input(s, TC_SHAPE(2, 3, pick(s, 5, 30), pick(s, 5, 30))), pick(s, 1, 70), 7, 2)));
}

/* Sums long enough to be done in several slices. */
static void deep_conv(sketch *s) {
    const bool pointwise = pick(s, 0, 1);
    tc_value *x =
        input_map(s, TC_SHAPE(1, pointwise ? pick(s, 500, 1300) : pick(s, 60, 600), pick(s, 3, 7), pick(s, 3, 7)));
    output_map(s, epilogue(s, conv(s, x, pick(s, 1, 150), pointwise ? 1 : 3, pointwise ? 1 : 2)));
}

static void conv_3x3(sketch *s) {
    const int64_t depth = pick(s, 17, 50), filters = pick(s, 1, 90);
    tc_value *x = input_map(s, TC_SHAPE(pick(s, 1, 2), depth, pick(s, 12, 25), pick(s, 12, 25)));
    const tc_node_spec spec = {
        TC_NODE(TC_OP_CONV, "conv", x, constant(s, TC_SHAPE(filters, depth, 3, 3), -0.1F, 0.1F),
                constant(s, TC_SHAPE(filters), -1, 1)),
        TC_ATTRS(TC_INTS_ATTR("pads", pick(s, 0, 2), pick(s, 0, 2), pick(s, 0, 2), pick(s, 0, 2)))};
    output_map(s, epilogue(s, add_node(s, &spec)));
}

static void wide_conv_3x3(sketch *s) {
    tc_value *x = input_map(s, TC_SHAPE(1, pick(s, 257, 300), pick(s, 10, 12), pick(s, 10, 13)));
    output_map(s, epilogue(s, conv(s, x, pick(s, 120, 150), 3, 1)));
}

static tc_value *either(sketch *s, tc_shape shape) {
    return pick(s, 0, 1) ? input(s, shape) : constant(s, shape, -1, 1);
}

static void matmul(sketch *s) {
    const int64_t m = pick(s, 1, 160), k = pick(s, 0, 5) ? pick(s, 1, 40) : 600, n = pick(s, 1, 90);
    const tc_shape lefts[] = {TC_SHAPE(m, k), TC_SHAPE(2, 1, m, k), TC_SHAPE(3, m, k)};
    const tc_shape rights[] = {TC_SHAPE(k, n), TC_SHAPE(3, k, n), TC_SHAPE(1, 1, k, n)};
    output(s, APPLY(s, TC_OP_MATMUL, input(s, lefts[pick(s, 0, 2)]), either(s, rights[pick(s, 0, 2)])));
}

static void gemm(sketch *s) {
    const int64_t m = pick(s, 1, 20), k = pick(s, 1, 70), n = pick(s, 1, 140), transposed = pick(s, 0, 1);
    const tc_shape terms[] = {TC_SHAPE(n), TC_SHAPE(1, n), TC_SHAPE(m, n), TC_SHAPE(m, 1)};
    tc_value *b = either(s, transposed ? TC_SHAPE(n, k) : TC_SHAPE(k, n)),
             *c = pick(s, 0, 4) ? either(s, terms[pick(s, 0, 3)]) : NULL;
    output(s, add_node(s, &(tc_node_spec){TC_NODE(TC_OP_GEMM, "gemm", input(s, TC_SHAPE(m, k)), b, c),
                                          TC_ATTRS(TC_INT_ATTR("transB", transposed))}));
}

static void arithmetic(sketch *s) {
    const tc_shape shape = pick(s, 0, 7) ? map_shape(s, 40) : TC_SHAPE(2, 37, 23, 29);
    tc_shape other = shape;
    for (int axis = 0; axis < other.rank; axis++) other.dim[axis] = pick(s, 0, 2) ? other.dim[axis] : 1;
    tc_value *x = input_map(s, shape), *y = pick(s, 0, 3) ? either(s, other) : either(s, TC_SHAPE(other.dim[3]));
    const tc_opcode codes[] = {TC_OP_ADD, TC_OP_SUB, TC_OP_MUL};
    const tc_opcode code = codes[pick(s, 0, 2)];
    output_map(s, pick(s, 0, 1) ? APPLY(s, code, x, y) : APPLY(s, code, y, x));
    output_map(s, APPLY(s, TC_OP_DIV, x, constant(s, other, 0.5F, 2)));
    output_map(s, APPLY(s, TC_OP_SIGMOID, APPLY(s, TC_OP_MUL, x, scalar(s, 4))));
}

static void extreme_values(sketch *s) {
    const float values[] = {NAN, 1, -2, 3, -INFINITY, 0, 100, -100, INFINITY, 2, 1e-30F, -1e30F, -INFINITY, -1, 5, 88};
    tc_value *x = input_of(s, TC_F32, TC_SHAPE(1, 4, 2, 2), values);
    output(s, APPLY(s, TC_OP_RELU, x));
    output(s, APPLY(s, TC_OP_SIGMOID, x));
    output(s, APPLY(s, TC_OP_SOFTMAX, x));
    output(s, add_node(s, &(tc_node_spec){TC_NODE(TC_OP_MAX_POOL, "pool", x),
                                          TC_ATTRS(TC_INTS_ATTR("kernel_shape", 1, 2))}));
    const float not_a_number[] = {NAN, 1, 2, 3, 4, 5};
    output(s, APPLY(s, TC_OP_RELU, conv(s, input_of(s, TC_F32, TC_SHAPE(1, 3, 1, 2), not_a_number), 5, 1, 1)));
}

static void pools(sketch *s) {
    const int64_t kh = pick(s, 1, 7), kw = pick(s, 2, 7);
    tc_value *x = input_map(s, TC_SHAPE(pick(s, 1, 2), pick(s, 1, 40), 2 * kh + pick(s, 0, 6), kw + pick(s, 0, 6)));
    const tc_attr attrs[] = {
        TC_INTS_ATTR("kernel_shape", kh, kw),
        TC_INTS_ATTR("strides", pick(s, 1, 3), pick(s, 1, 2)),
        TC_INTS_ATTR("dilations", pick(s, 1, 2), 1),
        TC_INTS_ATTR("pads", kh / 2, pick(s, 0, 1), pick(s, 0, (int)kh - 1), kw / 2),
        TC_INT_ATTR("ceil_mode", pick(s, 0, 1)),
        TC_INT_ATTR("count_include_pad", pick(s, 0, 1)),
    };
    output_map(s, add_node(s, &(tc_node_spec){TC_NODE(TC_OP_MAX_POOL, "max", x), .attrs = attrs, .attr_count = 5}));
    output_map(
        s, add_node(s, &(tc_node_spec){TC_NODE(TC_OP_AVERAGE_POOL, "average", x), .attrs = attrs, .attr_count = 6}));
    output_map(s, APPLY(s, TC_OP_GLOBAL_AVERAGE_POOL, x));
}

static void resizes(sketch *s) {
    const char *const mappings[] = {"half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel"};
    tc_value *x = input_map(s, map_shape(s, 40));
    tc_value *sizes = INTEGERS(s, x->shape.dim[0], x->shape.dim[1], pick(s, 1, 30), pick(s, 1, 30));
    const tc_node_spec spec = {TC_NODE(TC_OP_RESIZE, "resize", x, NULL, NULL, sizes),
                               TC_ATTRS(TC_TEXT_ATTR("mode", pick(s, 0, 2) ? "linear" : "nearest"),
                                        TC_TEXT_ATTR("coordinate_transformation_mode", mappings[pick(s, 0, 3)]))};
    output_map(s, add_node(s, &spec));
}

static void softmaxes(sketch *s) {
    tc_value *x = APPLY(s, TC_OP_MUL, input_map(s, map_shape(s, 130)), scalar(s, 3));
    const tc_node_spec spec = {TC_NODE(TC_OP_SOFTMAX, "softmax", x), .opset = pick(s, 0, 3) ? 13 : 11,
                               TC_ATTRS(TC_INT_ATTR("axis", pick(s, 0, 1) ? 1 : pick(s, 0, 3)))};
    output_map(s, add_node(s, &spec));
}

static tc_value *shuffle_axes(sketch *s, tc_value *x) {
    int64_t order[4] = {0, 1, 2, 3};
    for (int i = 3; i > 0; i--) {
        const int64_t other = pick(s, 0, i), moved = order[other];
        order[other] = order[i];
        order[i] = moved;
    }
    return add_node(s, &(tc_node_spec){TC_NODE(TC_OP_TRANSPOSE, "transpose", x),
                                       TC_ATTRS(TC_INTS_ATTR("perm", order[0], order[1], order[2], order[3]))});
}

static void movement(sketch *s) {
    tc_value *x = input_map(s, map_shape(s, 20));
    output(s, shuffle_axes(s, x));
    output(s, concat(s, pick(s, 0, 3), x, pick(s, 0, 1) ? x : either(s, x->shape)));
    tc_value *whole =
        add_node(s, &(tc_node_spec){TC_NODE(TC_OP_CAST, "cast", APPLY(s, TC_OP_MUL, input(s, x->shape), scalar(s, 8))),
                                    TC_ATTRS(TC_INT_ATTR("to", pick(s, 0, 1) ? TC_I8 : TC_I64))});
    output(s, shuffle_axes(s, concat(s, pick(s, 0, 3), whole, whole)));
}

static void camera_image(sketch *s) {
    uint8_t pixels[2 * 13 * 13 * 3];
    for (size_t i = 0; i < sizeof pixels; i++) pixels[i] = (uint8_t)pick(s, 0, 255);
    tc_value *image = input_of(s, TC_U8, TC_SHAPE(2, pick(s, 1, 13), pick(s, 1, 13), 3), pixels);
    tc_value *x =
        APPLY(s, TC_OP_NORMALIZE_IMAGE, image, constant(s, TC_SHAPE(3), 100, 130), constant(s, TC_SHAPE(3), 50, 60));
    output_map(s, pick(s, 0, 1) ? x : conv(s, x, 16, 7, 2));
}

static void bev_pool(sketch *s) {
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

static void history(sketch *s) {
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

static tc_value *batch_norm(sketch *s, tc_value *x) {
    const tc_shape shape = TC_SHAPE(x->shape.dim[1]);
    return APPLY(s, TC_OP_BATCH_NORM, x, constant(s, shape, 0.5F, 1.5F), constant(s, shape, -1, 1),
                 constant(s, shape, -1, 1), constant(s, shape, 0.5F, 2));
}

static tc_value *random_layer(sketch *s, tc_value *x, tc_value *other) {
    const int64_t *dim = x->shape.dim;
    const bool alike = dim[1] == other->shape.dim[1];
    switch (pick(s, 0, 10)) {
    case 0: return APPLY(s, TC_OP_RELU, x);
    case 1: return batch_norm(s, x);
    case 2: return APPLY(s, TC_OP_ADD, conv(s, x, other->shape.dim[1], 2 * pick(s, 0, 1) + 1, 1), other);
    case 3: return APPLY(s, TC_OP_ADD, x, alike ? other : constant(s, TC_SHAPE(dim[1], 1, 1), -1, 1));
    case 4: return APPLY(s, TC_OP_MUL, x, APPLY(s, TC_OP_SIGMOID, APPLY(s, TC_OP_GLOBAL_AVERAGE_POOL, x)));
    case 5: return APPLY(s, TC_OP_IDENTITY, x);
    case 6:
        return APPLY(s, TC_OP_RESHAPE, APPLY(s, TC_OP_RESHAPE, x, INTEGERS(s, -1)),
                     INTEGERS(s, dim[0], dim[1], dim[2], dim[3]));
    case 7:
    case 8: return dim[1] + other->shape.dim[1] < 60 ? concat(s, 1, x, other) : APPLY(s, TC_OP_RELU, other);
    default: return conv(s, x, 4 * pick(s, 1, 3), 2 * pick(s, 0, 1) + 1, 1);
    }
}

/* Layers wired at random, over inputs of every rate: for the passes and the memory plan together. */
static void network(sketch *s) {
    enum { INPUTS = 3, VALUES = 24 };
    const tc_shape shape = TC_SHAPE(pick(s, 1, 2), 4, pick(s, 1, 5), pick(s, 1, 5));
    tc_value *values[VALUES];
    for (int i = 0; i < INPUTS; i++) {
        s->rate = (tc_rate)(1 << pick(s, 0, 2));
        values[i] = pick(s, 0, 5) || !i ? input(s, shape) : constant(s, shape, -1, 1);
    }
    for (int i = INPUTS; i < VALUES; i++) {
        values[i] = random_layer(s, values[i - pick(s, 1, pick(s, 1, INPUTS))], values[pick(s, 0, i - 1)]);
        if (i == VALUES - 1 || !pick(s, 0, 9)) output(s, values[i]);
    }
    if (pick(s, 0, 1)) output(s, shuffle_axes(s, values[pick(s, 0, VALUES - 1)]));
}

const suite_case suite_cases[] = {
    {"any conv", any_conv, 60},
    {"stem conv", stem_conv, 4},
    {"deep conv", deep_conv, 8},
    {"3x3 conv", conv_3x3, 12},
    {"wide 3x3 conv", wide_conv_3x3, 2},
    {"matmul", matmul, 24},
    {"gemm", gemm, 30},
    {"arithmetic", arithmetic, 40},
    {"extreme values", extreme_values, 1, true},
    {"pools", pools, 40},
    {"resizes", resizes, 30},
    {"softmaxes", softmaxes, 30},
    {"movement", movement, 40},
    {"camera image", camera_image, 8},
    {"bev pool", bev_pool, 12},
    {"history", history, 20},
    {"lift", draw_lift, 20},
    {"labels", draw_labels, 16},
    {"adaptive pool", draw_adaptive_pool, 16},
    {"resize and add", draw_resize_add, 16},
    {"zero history", draw_zero_history, 6},
    {"parts", draw_parts, 16},
    {"network", network, 300},
    {0},
};

tc_engine *suite_run(const suite_case *row, int seed, tc_device *device) {
    sketch s = sketch_draw(row->draw, seed);
    tc_engine *engine = sketch_compile(&s, device, &(tc_engine_options){0});
    sketch_free(&s);
    /* Twice: the second run meets what the first left in the transient memory. */
    check_ok(tc_engine_run(engine, &test_error));
    check_ok(tc_engine_run(engine, &test_error));
    return engine;
}
