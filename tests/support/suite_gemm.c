/* Convolutions and GEMMs. */
#include <math.h>

#include "support/suite_parts.h"

/* Some of: a residual, then an activation. */
static tc_value *epilogue(sketch *s, tc_value *y) {
    if (pick(s, 0, 1)) y = APPLY(s, TC_OP_ADD, y, APPLY(s, TC_OP_RELU, input(s, y->shape)));
    switch (pick(s, 0, 2)) {
    case 0: return APPLY(s, TC_OP_RELU, y);
    case 1: return APPLY(s, TC_OP_CLIP, y, scalar(s, -0.5F), scalar(s, 0.75F));
    default: return y;
    }
}

void draw_any_conv(sketch *s) {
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

/* Mostly depthwise, in the windows that have loops of their own and in others. */
void draw_grouped_conv(sketch *s) {
    const bool depthwise = pick(s, 0, 2);
    const int64_t groups = pick(s, 2, depthwise ? 40 : 4), depth = depthwise ? 1 : pick(s, 1, 9);
    const int64_t filters = groups * (depthwise ? 1 : pick(s, 1, 20)), kh = pick(s, 1, 3),
                  dilation = pick(s, 0, 5) ? 1 : 2;
    const int64_t kw = pick(s, 0, 5) ? 2 * pick(s, 1, 3) + 1 : pick(s, 1, 4);
    tc_value *x =
        input_map(s, TC_SHAPE(pick(s, 1, 2), groups * depth, 2 * kh + pick(s, 0, 3), 2 * kw + pick(s, 0, 12)));
    tc_value *y = APPLY_WITH(s, TC_OP_CONV,
                             TC_ATTRS(TC_INT_ATTR("group", groups), TC_INTS_ATTR("dilations", pick(s, 1, 2), dilation),
                                      TC_INTS_ATTR("strides", pick(s, 1, 2), pick(s, 0, 7) ? pick(s, 1, 2) : 3),
                                      TC_INTS_ATTR("pads", pick(s, 0, 3), pick(s, 0, 3), pick(s, 0, 3), pick(s, 0, 3))),
                             x, constant(s, TC_SHAPE(filters, depth, kh, kw), -0.3F, 0.3F),
                             pick(s, 0, 3) ? constant(s, TC_SHAPE(filters), -1, 1) : NULL);
    y = epilogue(s, y);
    output_map(s, pick(s, 0, 2) ? y : APPLY(s, TC_OP_HARD_SWISH, y));
}

void draw_transposed_conv(sketch *s) {
    const int64_t groups = pick(s, 0, 2) ? 1 : 2, depth = groups * pick(s, 1, 9), filters = pick(s, 1, 9);
    const int stride = pick(s, 1, 3), kh = stride + pick(s, 0, 3), kw = stride + pick(s, 0, 3);
    tc_value *x = input_map(s, TC_SHAPE(pick(s, 1, 2), depth, pick(s, 6, 8), pick(s, 6, 8)));
    tc_value *y = APPLY_WITH(
        s, TC_OP_CONV_TRANSPOSE,
        TC_ATTRS(TC_INT_ATTR("group", groups), TC_INTS_ATTR("strides", stride, stride),
                 TC_INTS_ATTR("output_padding", pick(s, 0, stride - 1), pick(s, 0, stride - 1)),
                 TC_INTS_ATTR("pads", pick(s, 0, kh - 1), pick(s, 0, kw - 1), pick(s, 0, kh - 1), pick(s, 0, kw - 1))),
        x, constant(s, TC_SHAPE(depth, filters, kh, kw), -0.3F, 0.3F),
        pick(s, 0, 3) ? constant(s, TC_SHAPE(groups * filters), -1, 1) : NULL);
    output_map(s, epilogue(s, y));
}

void draw_stem_conv(sketch *s) {
    output(s, APPLY(s, TC_OP_RELU,
                    conv(s, input(s, TC_SHAPE(2, 3, pick(s, 5, 30), pick(s, 5, 30))), pick(s, 1, 70), 7, 2)));
}

/* Sums long enough to be done in several slices. */
void draw_deep_conv(sketch *s) {
    const bool pointwise = pick(s, 0, 1);
    tc_value *x =
        input_map(s, TC_SHAPE(1, pointwise ? pick(s, 500, 1300) : pick(s, 60, 600), pick(s, 3, 7), pick(s, 3, 7)));
    output_map(s, epilogue(s, conv(s, x, pick(s, 1, 150), pointwise ? 1 : 3, pointwise ? 1 : 2)));
}

void draw_conv_3x3(sketch *s) {
    const int64_t depth = pick(s, 17, 50), filters = pick(s, 1, 90);
    tc_value *x = input_map(s, TC_SHAPE(pick(s, 1, 2), depth, pick(s, 12, 25), pick(s, 12, 25)));
    const tc_node_spec spec = {
        TC_NODE(TC_OP_CONV, "conv", x, constant(s, TC_SHAPE(filters, depth, 3, 3), -0.1F, 0.1F),
                constant(s, TC_SHAPE(filters), -1, 1)),
        TC_ATTRS(TC_INTS_ATTR("pads", pick(s, 0, 2), pick(s, 0, 2), pick(s, 0, 2), pick(s, 0, 2)))};
    output_map(s, epilogue(s, add_node(s, &spec)));
}

void draw_dilated_conv_3x3(sketch *s) {
    const int64_t d = pick(s, 2, 4), depth = pick(s, 30, 40), filters = pick(s, 33, 70);
    tc_value *x = input_map(s, TC_SHAPE(pick(s, 1, 2), depth, pick(s, 5 * d, 22), pick(s, 5 * d, 22)));
    const tc_node_spec spec = {
        TC_NODE(TC_OP_CONV, "conv", x, constant(s, TC_SHAPE(filters, depth, 3, 3), -0.1F, 0.1F)),
        TC_ATTRS(TC_INTS_ATTR("dilations", d, d), TC_INTS_ATTR("pads", d, pick(s, 0, 5), pick(s, 0, 5), d))};
    output_map(s, epilogue(s, add_node(s, &spec)));
}

void draw_wide_conv_3x3(sketch *s) {
    tc_value *x = input_map(s, TC_SHAPE(1, pick(s, 257, 300), pick(s, 10, 12), pick(s, 10, 13)));
    output_map(s, epilogue(s, conv(s, x, pick(s, 120, 150), 3, 1)));
}

void draw_matmul(sketch *s) {
    const int64_t m = pick(s, 1, 160), k = pick(s, 0, 5) ? pick(s, 1, 40) : 600, n = pick(s, 1, 90);
    const tc_shape lefts[] = {TC_SHAPE(m, k), TC_SHAPE(2, 1, m, k), TC_SHAPE(3, m, k)};
    const tc_shape rights[] = {TC_SHAPE(k, n), TC_SHAPE(3, k, n), TC_SHAPE(1, 1, k, n)};
    output(s, APPLY(s, TC_OP_MATMUL, input(s, lefts[pick(s, 0, 2)]), either(s, rights[pick(s, 0, 2)])));
}

/* Under a 16-bit policy the product is stored narrow and the output is not, so the reshape converts. */
void draw_flattened_matmul(sketch *s) {
    const int64_t m = pick(s, 1, 30), k = pick(s, 1, 40), n = pick(s, 1, 30);
    tc_value *product = APPLY(s, TC_OP_MATMUL, input(s, TC_SHAPE(2, m, k)), either(s, TC_SHAPE(k, n)));
    output(s, APPLY(s, TC_OP_FLATTEN, product));
}

/* A layer as exporters and models write it, with reshapes on the way to its residual and activation. */
void draw_linear(sketch *s) {
    const int unit = pick(s, 0, 1) ? 8 : 1;
    const int64_t m = pick(s, 1, 90), k = pick(s, 0, 5) ? unit * pick(s, 1, 40 / unit) : 600,
                  n = unit * pick(s, 1, 150 / unit);
    const float size = 1 / sqrtf((float)k);
    tc_value *bias = constant(s, TC_SHAPE(n), -1, 1), *y;
    if (pick(s, 0, 1)) {
        y = APPLY_WITH(s, TC_OP_GEMM, TC_ATTRS(TC_INT_ATTR("transB", 1)), input(s, TC_SHAPE(2 * m, k)),
                       constant(s, TC_SHAPE(n, k), -size, size), bias);
        y = APPLY(s, TC_OP_RESHAPE, y, INTEGERS(s, 2, m, n));
    } else {
        y = APPLY(s, TC_OP_MATMUL, input(s, TC_SHAPE(2, m, k)), constant(s, TC_SHAPE(k, n), -size, size));
        y = APPLY(s, TC_OP_ADD, bias, y);
    }
    if (pick(s, 0, 1)) y = APPLY(s, TC_OP_GELU, y);
    output(s, APPLY(s, TC_OP_MATMUL, epilogue(s, y), constant(s, TC_SHAPE(n, 8), -0.3F, 0.3F)));
}

void draw_gemm(sketch *s) {
    const int64_t m = pick(s, 1, 20), k = pick(s, 1, 70), n = pick(s, 1, 140), transposed = pick(s, 0, 1);
    const tc_shape terms[] = {TC_SHAPE(n), TC_SHAPE(1, n), TC_SHAPE(m, n), TC_SHAPE(m, 1)};
    tc_value *b = either(s, transposed ? TC_SHAPE(n, k) : TC_SHAPE(k, n)),
             *c = pick(s, 0, 4) ? either(s, terms[pick(s, 0, 3)]) : NULL;
    output(s, add_node(s, &(tc_node_spec){TC_NODE(TC_OP_GEMM, "gemm", input(s, TC_SHAPE(m, k)), b, c),
                                          TC_ATTRS(TC_INT_ATTR("transB", transposed))}));
}

/* Any rank and type, ConvTranspose, and a bias that is no constant. */
void draw_odd_conv(sketch *s) {
    const tc_dtype dtype = any_float_type(s);
    const bool transposed = pick(s, 0, 1);
    const int rank = pick(s, 1, 3), groups = pick(s, 1, 2), depth = pick(s, 1, 3), filters = pick(s, 1, 3);
    tc_shape x = any_shape(s, rank + 2, 2), w = any_shape(s, rank + 2, 3);
    int64_t strides[3], dilations[3], pads[6];
    for (int axis = 0; axis < rank; axis++) {
        x.dim[2 + axis] = pick(s, 5, 7);
        strides[axis] = pick(s, 1, 3);
        dilations[axis] = pick(s, 1, 2);
        pads[axis] = pick(s, 0, 2);
        pads[rank + axis] = pick(s, 0, 2);
    }
    x.dim[1] = groups * depth;
    w.dim[0] = groups * (transposed ? depth : filters);
    w.dim[1] = transposed ? filters : depth;
    tc_value *y = APPLY_WITH(s, transposed ? TC_OP_CONV_TRANSPOSE : TC_OP_CONV,
                             TC_ATTRS(TC_INT_ATTR("group", groups), {"strides", TC_ATTR_INTS, rank, .ints = strides},
                                      {"dilations", TC_ATTR_INTS, rank, .ints = dilations},
                                      {"pads", TC_ATTR_INTS, 2 * rank, .ints = pads}),
                             whole_numbers(s, dtype, x, -4, 4), whole_numbers(s, dtype, w, -4, 4),
                             whole_numbers(s, dtype, TC_SHAPE(groups * filters), -4, 4));
    output_any(s, dtype == TC_F32 ? epilogue(s, y) : y);
}

void draw_odd_matmul(sketch *s) {
    const tc_dtype dtype = any_float_type(s);
    const int64_t m = pick(s, 1, 9), k = pick(s, 0, 20), n = pick(s, 1, 9), flip_a = pick(s, 0, 1),
                  flip_b = pick(s, 0, 1);
    const tc_shape lefts[] = {TC_SHAPE(k), TC_SHAPE(2, 1, m, k)}, rights[] = {TC_SHAPE(k), TC_SHAPE(1, 3, k, n)},
                   terms[] = {{0}, TC_SHAPE(n), TC_SHAPE(m, 1)};
    output_any(s, APPLY(s, TC_OP_MATMUL, whole_numbers(s, dtype, PICK_FROM(s, lefts), -4, 4),
                        whole_numbers(s, dtype, PICK_FROM(s, rights), -4, 4)));
    output_any(s, APPLY_WITH(s, TC_OP_GEMM,
                             TC_ATTRS(TC_INT_ATTR("transA", flip_a), TC_INT_ATTR("transB", flip_b),
                                      TC_FLOAT_ATTR("alpha", 0.5F), TC_FLOAT_ATTR("beta", pick(s, 0, 2))),
                             whole_numbers(s, dtype, flip_a ? TC_SHAPE(k, m) : TC_SHAPE(m, k), -4, 4),
                             whole_numbers(s, dtype, flip_b ? TC_SHAPE(n, k) : TC_SHAPE(k, n), -4, 4),
                             whole_numbers(s, dtype, PICK_FROM(s, terms), -4, 4)));
}
