/* A decoder often convolves [y; resize(x)], where x is small and deep. Each tap is a 1x1 convolution, which can come
 * before the resize. What remains, to resize each tap's result, shift it and add it up, is one matrix along each axis:
 *
 *     conv([y; resize(x)]) -> conv(y) + down (across taps(x))
 *
 * The matrices are dense, so a NaN in x reaches its whole image. */
#include "graph/gemm.h"
#include "graph/lazy.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

/* Winograd's schemes multiply about this often for each result, however many taps there are. */
enum { PRODUCTS_A_PIXEL = 2 };

typedef struct {
    tc_graph *graph;
    tc_node *conv;
    const tc_node *resize;
    const tc_window *window;
    tc_error *err;
} splitter;

/* It must halve the arithmetic, since it makes more passes over memory. */
static bool is_worthwhile(const tc_node *conv, const tc_window *w, const tc_value *small) {
    const int64_t *in = small->shape.dim, *out = conv->outputs[0]->shape.dim;
    const double lines = (double)(in[2] * w->size[0]), columns = (double)(in[3] * w->size[1]), depth = (double)in[1];
    const double split = lines * (columns * (depth + (double)out[3]) + (double)(out[2] * out[3]));
    return 2 * split < PRODUCTS_A_PIXEL * (double)(out[2] * out[3]) * depth;
}

/* The matrix [results, (pixels of x, taps)] of one axis. A tap in the padding has only zeros. */
static tc_status add_matrix(const splitter *s, int axis, tc_value **out) {
    const tc_window *w = s->window;
    const int64_t taps = w->size[axis];
    const tc_shape shape =
        TC_SHAPE(s->conv->outputs[0]->shape.dim[2 + axis], s->resize->inputs[0]->shape.dim[2 + axis] * taps);
    float *matrix = TC_NEW(&s->graph->constants, float, tc_shape_count(&shape));
    if (!matrix) return tc_out_of_memory(s->err);
    for (int64_t i = 0; i < shape.dim[0]; i++) {
        for (int64_t tap = 0; tap < taps; tap++) {
            const int64_t at = i * w->stride[axis] - w->pad_before[axis] + tap * w->dilation[axis];
            if (at < 0 || at >= s->resize->outputs[0]->shape.dim[2 + axis]) continue;
            const tc_resize_tap from = tc_resize_tap_at(s->resize, 2 + axis, at);
            matrix[i * shape.dim[1] + from.low * taps + tap] += 1 - from.weight;
            matrix[i * shape.dim[1] + from.high * taps + tap] += from.weight;
        }
    }
    return tc_graph_add_constant(s->graph, s->conv->name, TC_F32, shape, matrix, out, s->err);
}

/* Some channels of the filters, as 1x1 filters [(taps, filters), channels]. */
typedef struct {
    tc_lazy base;
    const tc_value *weights;
    int64_t first_channel, channels;
    float *filter; /* room for one */
} tap_filters;

static void write_tap_filter(const tc_lazy *lazy, int64_t row, float *to) {
    const tap_filters *f = (const tap_filters *)lazy;
    const int64_t *size = f->weights->shape.dim, taps = size[2] * size[3];
    tc_constant_row(f->weights, row % size[0], f->filter);
    for (int64_t c = 0; c < f->channels; c++) to[c] = f->filter[(f->first_channel + c) * taps + row / size[0]];
}

static tc_status multiply_by_taps(const splitter *s, int64_t first_channel, tc_value **out) {
    tc_value *x = s->resize->inputs[0], *weights = s->conv->inputs[TC_CONV_WEIGHTS];
    const int64_t *size = weights->shape.dim, channels = x->shape.dim[1];
    float *filter = TC_NEW(&s->graph->constants, float, size[1] * size[2] * size[3]);
    const tap_filters filters = {{write_tap_filter}, weights, first_channel, channels, filter};
    const tc_lazy *lazy = tc_arena_copy(&s->graph->arena, &filters, sizeof filters);
    if (!filter || !lazy) return tc_out_of_memory(s->err);
    const tc_shape shape = TC_SHAPE(size[2] * size[3] * size[0], channels, 1, 1);
    TC_TRY(tc_graph_add_lazy_constant(s->graph, s->conv->name, shape, lazy, &weights, s->err));
    return tc_rewrite_add(s->graph, s->conv, (tc_node_spec){TC_NODE(TC_OP_CONV, NULL, x, weights)}, out, s->err);
}

static tc_status reshape(const splitter *s, tc_shape shape, tc_value **x) {
    return tc_rewrite_reshape(s->graph, s->conv, *x, shape, x, s->err);
}

static tc_status transpose(const splitter *s, tc_shape order, tc_value **x) {
    return tc_rewrite_transpose(s->graph, s->conv, order, x, s->err);
}

static tc_status spread(const splitter *s, int axis, tc_value **x) {
    tc_value *matrix;
    TC_TRY(add_matrix(s, axis, &matrix));
    return tc_rewrite_add(s->graph, s->conv, (tc_node_spec){TC_NODE(TC_OP_MATMUL, NULL, matrix, *x)}, x, s->err);
}

/* Gives what the convolution makes of the resize's result, which it reads from `first_channel` on. */
static tc_status convolve_small(const splitter *s, int64_t first_channel, tc_value **x) {
    const int64_t *in = s->resize->inputs[0]->shape.dim, *out = s->conv->outputs[0]->shape.dim, *taps = s->window->size;
    TC_TRY(multiply_by_taps(s, first_channel, x));
    TC_TRY(transpose(s, TC_SHAPE(0, 2, 3, 1), x));
    TC_TRY(reshape(s, TC_SHAPE(in[0] * in[2], in[3], taps[0], taps[1] * out[1]), x));
    TC_TRY(transpose(s, TC_SHAPE(0, 2, 1, 3), x));
    TC_TRY(reshape(s, TC_SHAPE(in[0] * in[2] * taps[0], in[3] * taps[1], out[1]), x));
    TC_TRY(spread(s, 1, x));
    TC_TRY(reshape(s, TC_SHAPE(in[0], in[2] * taps[0], out[3] * out[1]), x));
    TC_TRY(spread(s, 0, x));
    TC_TRY(reshape(s, TC_SHAPE(out[0], out[2], out[3], out[1]), x));
    return transpose(s, TC_SHAPE(0, 3, 1, 2), x);
}

static tc_status split(tc_graph *graph, tc_node *conv, tc_error *err) {
    if (!tc_is_gemm(conv) || conv->precision != TC_FP32 || conv->exact || tc_node_is_empty(conv)) return TIERCEL_OK;
    const tc_gemm gemm = tc_gemm_of(conv);
    const tc_node *concat = tc_sole_feeder(conv, gemm.source);
    if (!concat || concat->op->code != TC_OP_CONCAT || concat->input_count != 2 ||
        ((const tc_axis_params *)concat->params)->axis != 1)
        return TIERCEL_OK;
    if (gemm.groups > 1 || gemm.epilogue.residual || !tc_is_constant(gemm.weights)) return TIERCEL_OK;
    for (int part = 0; part < 2; part++) {
        const splitter s = {graph, conv, tc_sole_feeder(conv, concat->inputs[part]), &gemm.window, err};
        tc_value *kept = concat->inputs[1 - part];
        if (!s.resize || s.resize->op->code != TC_OP_RESIZE || !tc_is_spatial_resize(s.resize) ||
            !tc_is_feature_map(kept) || !is_worthwhile(conv, s.window, s.resize->inputs[0]))
            continue;
        const int64_t middle = concat->inputs[0]->shape.dim[1];
        TC_TRY(convolve_small(&s, part ? middle : 0, &conv->inputs[TC_CONV_RESIDUAL]));
        conv->inputs[TC_CONV_INPUT] = kept;
        return tc_rewrite_slice(graph, conv, gemm.weights, 1, part ? 0 : middle, part ? middle : gemm.depth,
                                &conv->inputs[TC_CONV_WEIGHTS], err);
    }
    return TIERCEL_OK;
}

tc_status tc_multiply_before_resizes(tc_graph *graph, tc_error *err) {
    return tc_apply_rewrites(graph, &(tc_rewrite){TC_OP_CONV, split}, 1, err);
}
