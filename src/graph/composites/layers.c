/* Small layers of convolutional networks. */
#include "graph/composites/family.h"
#include "graph/ops/window.h"

static tc_status cast_like(tc_expansion *x, TC_UNUSED tc_error *err) {
    return tc_expand_to(x, tc_compose_cast(&x->c, x->in[0], x->in[1]->dtype));
}

static tc_status space_to_depth(tc_expansion *x, tc_error *err) {
    const int64_t block = tc_attr_int(&x->attrs, "blocksize", 1, 1), *size = x->in[0]->shape.dim;
    tc_attr_require(&x->attrs, "blocksize");
    TC_TRY(tc_check_rank(x->in[0], 4, 4, err));
    const int64_t height = size[2] / block, width = size[3] / block;
    tc_value *blocks = RESHAPED(x->in[0], size[0], size[1], height, block, width, block);
    TC_TRY(x->c.status);
    blocks = tc_attr_choice(&x->attrs, "mode", "DCR CRD") ? TRANSPOSED(blocks, 0, 1, 3, 5, 2, 4)
                                                          : TRANSPOSED(blocks, 0, 3, 5, 1, 2, 4);
    return tc_expand_to(x, RESHAPED(blocks, size[0], size[1] * block * block, height, width));
}

/* The mean square over neighbouring channels is a pool of a map whose channels are the pixels. */
static tc_status local_response_norm(tc_expansion *x, tc_error *err) {
    tc_value *in = tc_as_type(x, x->in[0], tc_working_type(x->in[0]->dtype));
    if (!in) return x->c.status;
    const int64_t window = tc_attr_int(&x->attrs, "size", 1, 1);
    tc_attr_require(&x->attrs, "size");
    TC_TRY(tc_check_rank(in, 2, TC_MAX_RANK, err));
    const int64_t images = in->shape.dim[0], channels = in->shape.dim[1];
    tc_value *squares = RESHAPED(OP(MUL, in, in), images, channels, 1, tc_stride(&in->shape, 1));
    tc_value *means = OP_WITH(AVERAGE_POOL,
                              TC_ATTRS(TC_INTS_ATTR("kernel_shape", window, 1), TC_INT_ATTR("count_include_pad", 1),
                                       TC_INTS_ATTR("pads", (window - 1) / 2, 0, window / 2, 0)),
                              TRANSPOSED(squares, 0, 3, 1, 2));
    means = tc_compose_reshape(&x->c, TRANSPOSED(means, 0, 2, 3, 1), in->shape);
    tc_value *base = OP(ADD, OP(MUL, means, tc_number(x, in->dtype, tc_attr_float(&x->attrs, "alpha", 1e-4F))),
                        tc_number(x, in->dtype, tc_attr_float(&x->attrs, "bias", 1)));
    tc_value *divisor = OP(POW, base, tc_number(x, in->dtype, tc_attr_float(&x->attrs, "beta", 0.75F)));
    return tc_expand_to(x, tc_as_type(x, OP(DIV, in, divisor), x->in[0]->dtype));
}

/* Where each tap of each result lies along one axis, before its offset: [taps of the axis, results of the axis]. */
static tc_value *tap_positions(tc_expansion *x, const tc_window *w, int axis, int64_t results) {
    tc_value *taps = OP(MUL, tc_counting(x, w->size[axis], 3 - axis), INTEGERS(w->dilation[axis]));
    tc_value *starts = OP(MUL, tc_counting(x, results, 1 - axis), INTEGERS(w->stride[axis]));
    return OP(SUB, OP(ADD, taps, starts), INTEGERS(w->pad_before[axis]));
}

/* GridSample reads every tap of every result, and a 1x1 convolution sums them. */
static tc_status deform_conv(tc_expansion *x, tc_error *err) {
    enum { INPUT, WEIGHTS, OFFSETS, BIAS, MASK };
    tc_value *in = x->in[INPUT], *weights = x->in[WEIGHTS];
    const int64_t groups = tc_attr_int(&x->attrs, "offset_group", 1, 1), *size = in->shape.dim;
    tc_window w = {0};
    tc_shape out = in->shape;
    tc_window_parse(&x->attrs, &w);
    TC_TRY(x->attrs.status);
    if (in->shape.rank != 4) return tc_fail(err, TIERCEL_UNSUPPORTED, "only two spatial axes are supported");
    TC_TRY(tc_window_complete(&w, in, weights, err));
    TC_TRY(tc_window_slide(&w, TC_PADS_GIVEN, false, &out, err));
    if (size[1] % groups || !tc_shape_count(&in->shape) || !tc_shape_count(&weights->shape))
        return tc_fail(err, TIERCEL_BAD_MODEL, "offset_group must divide the channels, and no input may be empty");
    const int64_t taps = w.size[0] * w.size[1], images = size[0] * groups, height = out.dim[2], width = out.dim[3];
    tc_value *offsets = RESHAPED(x->in[OFFSETS], images, w.size[0], w.size[1], 2, height, width), *along[2];
    TC_TRY(x->c.status);
    TC_TRY(tc_check_shape(x->in[OFFSETS], TC_SHAPE(size[0], groups * taps * 2, height, width), err));
    TC_TRY(tc_check_shape(x->in[MASK], TC_SHAPE(size[0], groups * taps, height, width), err));

    const tc_dtype type = tc_working_type(in->dtype);
    for (int axis = 0; axis < 2; axis++) {
        tc_value *offset = OP_WITH(GATHER, ALONG(3), offsets, tc_number(x, TC_I64, axis));
        tc_value *at =
            OP(ADD, tc_as_type(x, offset, type), tc_as_type(x, tap_positions(x, &w, axis, out.dim[2 + axis]), type));
        const double pixels = (double)size[2 + axis];
        at = OP(ADD, OP(MUL, at, tc_number(x, type, 2 / pixels)), tc_number(x, type, 1 / pixels - 1));
        along[axis] = RESHAPED(at, images, taps, height * width, 1);
    }
    tc_value *samples = OP(GRID_SAMPLE, RESHAPED(in, images, size[1] / groups, size[2], size[3]),
                           TC_CONCAT(&x->c, 3, along[1], along[0]));
    if (x->in[MASK]) samples = OP(MUL, samples, RESHAPED(x->in[MASK], images, 1, taps, height * width));
    return tc_expand_to(x, OP_WITH(CONV, TC_ATTRS(TC_INT_ATTR("group", tc_attr_int(&x->attrs, "group", 1, 1))),
                                   RESHAPED(samples, size[0], -1, height, width),
                                   RESHAPED(weights, weights->shape.dim[0], -1, 1, 1), x->in[BIAS]));
}

const tc_composite tc_layer_composites[] = {
    {TC_COMPOSITE("CastLike", 2, 2, .attributes = "saturate"), cast_like},
    {TC_COMPOSITE("SpaceToDepth", 1, 1, .attributes = "blocksize mode"), space_to_depth},
    {TC_COMPOSITE("LRN", 1, 1, .attributes = "alpha beta bias size"), local_response_norm},
    {TC_COMPOSITE("DeformConv", 3, 5, .attributes = "dilations group kernel_shape offset_group pads strides"),
     deform_conv},
    {{0}},
};
