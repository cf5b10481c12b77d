/* Convolution and its transpose, over one to three spatial axes. */
#include "graph/gemm.h"
#include "graph/ops/epilogue.h"
#include "graph/ops/family.h"
#include "graph/ops/window.h"

typedef struct {
    tc_conv_params conv;
    tc_auto_pad auto_pad;
    tc_ints output_padding, output_shape; /* ConvTranspose's */
} conv_params;

static tc_status parse_conv(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    conv_params *p = params;
    p->auto_pad = tc_window_parse(&attrs, &p->conv.window);
    p->conv.groups = tc_attr_int(&attrs, "group", 1, 1);
    p->conv.clamp = (tc_clamp_range){-INFINITY, INFINITY};
    p->output_padding = tc_attr_ints(&attrs, "output_padding", 0);
    p->output_shape = tc_attr_ints(&attrs, "output_shape", 0);
    return attrs.status;
}

/* Sets `shape` to the input's, with the output's channels. */
static tc_status infer_channels(const tc_node *node, tc_shape *shape, tc_error *err) {
    tc_conv_params *p = node->params;
    const tc_value *x = node->inputs[TC_CONV_INPUT], *w = node->inputs[TC_CONV_WEIGHTS];
    TC_TRY(tc_check_inputs_alike(node, TC_FLOATS, err));
    TC_TRY(tc_window_complete(&p->window, x, w, err));

    /* The weights' first axis holds the channels of all groups, and the second those of one. */
    const bool transposed = node->op->code == TC_OP_CONV_TRANSPOSE;
    const int64_t first = w->shape.dim[0];
    int64_t second;
    if (first % p->groups || __builtin_mul_overflow(w->shape.dim[1], p->groups, &second) ||
        x->shape.dim[1] != (transposed ? first : second)) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "weights %s in %" PRId64 " group(s) do not fit input %s",
                       tc_shape_text(&w->shape).text, p->groups, tc_shape_text(&x->shape).text);
    }
    *shape = x->shape;
    shape->dim[1] = transposed ? second : first;
    return tc_check_shape(node->inputs[TC_CONV_BIAS], TC_SHAPE(shape->dim[1]), err);
}

static tc_status infer_conv(tc_node *node, tc_error *err) {
    conv_params *p = node->params;
    tc_shape shape;
    TC_TRY(infer_channels(node, &shape, err));
    TC_TRY(tc_window_slide(&p->conv.window, p->auto_pad, false, &shape, err));
    TC_TRY(tc_check_shape(node->inputs[TC_CONV_RESIDUAL], shape, err));
    return tc_yield(node, node->inputs[0]->dtype, shape);
}

static tc_status infer_conv_transpose(tc_node *node, tc_error *err) {
    conv_params *p = node->params;
    tc_window *window = &p->conv.window;
    tc_shape shape;
    TC_TRY(infer_channels(node, &shape, err));
    if ((p->output_padding.count && p->output_padding.count != window->rank) ||
        (p->output_shape.count && p->output_shape.count != window->rank)) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "output_padding and output_shape need one entry for each spatial axis");
    }
    for (int axis = 0; axis < window->rank; axis++) {
        const int64_t in = shape.dim[2 + axis], stride = window->stride[axis];
        const int64_t full = (in - 1) * stride + tc_window_extent(window, axis) + p->output_padding.at[axis];
        if (p->output_shape.count) {
            const int64_t excess = full - p->output_shape.at[axis];
            tc_window_share_padding(window, axis, tc_max(excess, 0), p->auto_pad);
            window->pad_after[axis] += tc_min(excess, 0);
        } else if (p->auto_pad != TC_PADS_GIVEN) {
            tc_window_share_padding(window, axis, p->auto_pad == TC_PADS_VALID ? 0 : full - in * stride, p->auto_pad);
        }
        shape.dim[2 + axis] = full - window->pad_before[axis] - window->pad_after[axis];
        window->pad_after[axis] -= p->output_padding.at[axis];
    }
    return tc_yield(node, node->inputs[0]->dtype, shape);
}

/* A run of neighbouring outputs along x, in one channel. */
typedef struct {
    int64_t z, y, x, count;
    double sums[TC_SUMS];
} output_run;

/* Adds what one input channel, number `plane` of the tensor, gives through kernel number `kernel` of the weights. */
typedef void add_channel_fn(output_run *run, const tc_volume *v, const tc_tensor *in, int64_t plane, int64_t kernel);

static void add_channel(output_run *run, const tc_volume *v, const tc_tensor *in, int64_t plane, int64_t kernel) {
    const bool is_bytes = in->dtype == TC_U8;
    const double mean = is_bytes ? tc_real_at(&in[TC_SOURCE_MEAN], plane % in->shape.dim[1]) : 0,
                 deviation = is_bytes ? tc_real_at(&in[TC_SOURCE_DEVIATION], plane % in->shape.dim[1]) : 1;
    const tc_index_span depth = tc_taps_inside(&v->z, run->z), height = tc_taps_inside(&v->y, run->y);
    for (int64_t kz = depth.first; kz < depth.end; kz++) {
        for (int64_t ky = height.first; ky < height.end; ky++) {
            const int64_t z = tc_tap_position(&v->z, run->z, kz), y = tc_tap_position(&v->y, run->y, ky);
            const int64_t row = ((plane * v->z.in + z) * v->y.in + y) * v->x.in;
            const int64_t taps = ((kernel * v->z.size + kz) * v->y.size + ky) * v->x.size;
            for (int64_t kx = 0; kx < v->x.size; kx++) {
                const int64_t x = tc_tap_position(&v->x, run->x, kx);
                const tc_index_span inside = tc_span_inside(x, v->x.stride, run->count, v->x.in);
                if (inside.first == inside.end) continue;
                const double weight = tc_real_at(&in[TC_CONV_WEIGHTS], taps + kx) / deviation;
                tc_accumulate(run->sums + inside.first, inside.end - inside.first, weight, &in[TC_CONV_INPUT],
                              row + x + inside.first * v->x.stride, v->x.stride);
                for (int64_t i = inside.first; is_bytes && i < inside.end; i++) run->sums[i] -= weight * mean;
            }
        }
    }
}

/* The input position that a tap of the transpose carries to `output`, or -1 if there is none. */
static int64_t transposed_source(const tc_window_axis *axis, int64_t output, int64_t tap) {
    const int64_t offset = output - tc_tap_position(axis, 0, tap);
    return offset < 0 || offset % axis->stride || offset / axis->stride >= axis->in ? -1 : offset / axis->stride;
}

static void add_channel_transposed(output_run *run, const tc_volume *v, const tc_tensor *in, int64_t plane,
                                   int64_t kernel) {
    for (int64_t kz = 0; kz < v->z.size; kz++) {
        for (int64_t ky = 0; ky < v->y.size; ky++) {
            const int64_t z = transposed_source(&v->z, run->z, kz), y = transposed_source(&v->y, run->y, ky);
            if (z < 0 || y < 0) continue;
            const int64_t row = ((plane * v->z.in + z) * v->y.in + y) * v->x.in;
            const int64_t taps = ((kernel * v->z.size + kz) * v->y.size + ky) * v->x.size;
            for (int64_t kx = 0; kx < v->x.size; kx++) {
                const double weight = tc_real_at(&in[TC_CONV_WEIGHTS], taps + kx);
                const int64_t target = tc_tap_position(&v->x, 0, kx) - run->x;
                const tc_index_span inside = tc_span_inside(target, v->x.stride, v->x.in, run->count);
                for (int64_t x = inside.first; x < inside.end; x++) {
                    run->sums[target + x * v->x.stride] += weight * tc_real_at(&in[TC_CONV_INPUT], row + x);
                }
            }
        }
    }
}

static void apply_epilogue(const output_run *run, const tc_node *node, const tc_tensor *in, const tc_tensor *out,
                           int64_t channel, int64_t at) {
    const tc_clamp_range clamp = ((const tc_conv_params *)node->params)->clamp;
    const bool has_residual = node->input_count > TC_CONV_RESIDUAL && in[TC_CONV_RESIDUAL].dtype;
    const double bias = in[TC_CONV_BIAS].dtype ? tc_real_at(&in[TC_CONV_BIAS], channel) : 0;
    for (int64_t i = 0; i < run->count; i++) {
        const double sum = run->sums[i] + bias + (has_residual ? tc_real_at(&in[TC_CONV_RESIDUAL], at + i) : 0);
        tc_set_real(out, at + i, tc_lesser(tc_greater(sum, clamp.low), clamp.high));
    }
}

static void convolve_plane(const tc_node *node, const tc_tensor *in, const tc_tensor *out, int64_t image,
                           int64_t channel) {
    const tc_conv_params *p = node->params;
    const tc_volume v = tc_window_volume(&p->window, &in->shape, &out->shape);
    const int64_t group_inputs = in->shape.dim[1] / p->groups, group_outputs = out->shape.dim[1] / p->groups;
    const int64_t first_input = channel / group_outputs * group_inputs,
                  first_plane = image * in->shape.dim[1] + first_input;

    const bool transposed = node->op->code == TC_OP_CONV_TRANSPOSE;
    add_channel_fn *add = transposed ? add_channel_transposed : add_channel;
    const int64_t first_kernel =
        transposed ? first_input * group_outputs + channel % group_outputs : channel * group_inputs;
    const int64_t kernel_step = transposed ? group_outputs : 1;

    int64_t at = (image * out->shape.dim[1] + channel) * tc_stride(&out->shape, 1);
    output_run run;
    for (run.z = 0; run.z < v.z.out; run.z++) {
        for (run.y = 0; run.y < v.y.out; run.y++) {
            for (run.x = 0; run.x < v.x.out; run.x += run.count, at += run.count) {
                run.count = tc_min(TC_SUMS, v.x.out - run.x);
                memset(run.sums, 0, run.count * sizeof *run.sums);
                for (int64_t c = 0; c < group_inputs; c++)
                    add(&run, &v, in, first_plane + c, first_kernel + c * kernel_step);
                apply_epilogue(&run, node, in, out, channel, at);
            }
        }
    }
}

static tc_status convolve(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    for (int64_t image = 0; image < out->shape.dim[0]; image++) {
        for (int64_t channel = 0; channel < out->shape.dim[1]; channel++) convolve_plane(node, in, out, image, channel);
    }
    tc_epilogue_reference(node, &((const tc_conv_params *)node->params)->chain, in, out);
    return TIERCEL_OK;
}

/* No node is built with this row, so it infers nothing: a pass gives it to a Conv that has its shapes. */
const tc_op tc_fused_conv_op = {TC_OP_CONV,
                                "Conv",
                                TC_INPUTS(2, TC_FUSED_CONV_INPUTS),
                                .flags = TC_OP_INTERNAL,
                                .feature_inputs =
                                    (1U << TC_SOURCE_MEAN) - (1U << TC_CONV_RESIDUAL) + (1U << TC_SOURCE_BEFORE_RESIZE),
                                .residual_input = TC_CONV_RESIDUAL,
                                .params_size = sizeof(conv_params),
                                .reference = convolve};

const tc_op tc_conv_ops[] = {
    {TC_OP_CONV, "Conv", TC_INPUTS(2, 4), TC_RESIDUAL(TC_CONV_RESIDUAL), TC_DEFINED_BY(infer_conv, convolve),
     TC_PARAMS(conv_params, parse_conv, TC_WINDOW_ATTRIBUTES " group")},
    {TC_OP_CONV_TRANSPOSE, "ConvTranspose", TC_INPUTS(2, 3), TC_DEFINED_BY(infer_conv_transpose, convolve),
     TC_PARAMS(conv_params, parse_conv, TC_WINDOW_ATTRIBUTES " group output_padding output_shape")},
    {0},
};
