#include "devices/blackhole/arithmetic/stem.h"

#include <string.h>

#include "base/numbers.h"
#include "devices/blackhole/arithmetic/layer.h"
#include "passes/rewrite.h"

/* The convolution's source, and a factor for each image that lies between the two, or NULL. */
typedef struct {
    tc_node *normalize, *scale;
} image;

static tc_node *sole_producer(const tc_value *value, tc_opcode code) {
    return value->uses == 1 ? tc_producer(value, code) : NULL;
}

static image image_of(const tc_node *conv) {
    const tc_value *source = conv->inputs[TC_CONV_INPUT];
    tc_node *scale = sole_producer(source, TC_OP_MUL);
    if (!scale) return (image){sole_producer(source, TC_OP_NORMALIZE_IMAGE)};
    const tc_shape *factors = &scale->inputs[1]->shape;
    const bool is_by_image = factors->rank == 4 && tc_shape_product(factors, 1, 4) == 1;
    return (image){is_by_image ? sole_producer(scale->inputs[0], TC_OP_NORMALIZE_IMAGE) : NULL, scale};
}

static int64_t pixels_to_fold(const tc_node *conv) {
    const tc_window *w = &((const tc_conv_params *)conv->params)->window;
    const int64_t *dim = conv->inputs[TC_CONV_INPUT]->shape.dim;
    int64_t pixels = w->dilation[1] == 1 ? TC_PLANE / dim[1] : 1;
    while (pixels > 1 && (w->stride[1] % pixels || dim[3] % pixels)) pixels--;
    return pixels;
}

/* The window is widened with zeros, to start and end with a folded pixel. */
static tc_status fold_filters(tc_graph *graph, tc_node *conv, int64_t pixels, tc_error *err) {
    tc_window *w = &((tc_conv_params *)conv->params)->window;
    const tc_value *filters = conv->inputs[TC_CONV_WEIGHTS];
    const int64_t *dim = filters->shape.dim, lead = tc_round_up(w->pad_before[1], pixels) - w->pad_before[1];
    const tc_shape shape = TC_SHAPE(dim[0], pixels * dim[1], dim[2], tc_ceil_div(lead + dim[3], pixels));
    float *folded = TC_NEW(&graph->constants, float, tc_shape_count(&shape));
    if (!folded) return tc_out_of_memory(err);
    for (int64_t i = 0; i < tc_shape_count(&filters->shape); i++) {
        const int64_t x = lead + i % dim[3], y = i / dim[3] % dim[2], kernel = i / dim[3] / dim[2];
        const int64_t channel = (kernel / dim[1] * pixels + x % pixels) * dim[1] + kernel % dim[1];
        memcpy(folded + (channel * dim[2] + y) * shape.dim[3] + x / pixels,
               (const char *)filters->constant + i * sizeof *folded, sizeof *folded);
    }
    w->size[1] = shape.dim[3];
    w->stride[1] /= pixels;
    w->pad_before[1] = tc_ceil_div(w->pad_before[1], pixels);
    const int64_t reach = (conv->outputs[0]->shape.dim[3] - 1) * w->stride[1] + w->size[1] - w->pad_before[1];
    w->pad_after[1] = tc_max(reach - conv->inputs[TC_CONV_INPUT]->shape.dim[3] / pixels, 0);
    return tc_graph_add_constant(graph, filters->name, TC_F32, shape, folded, &conv->inputs[TC_CONV_WEIGHTS], err);
}

/* The nodes change in place, and so keep the precisions that they were given. */
static tc_status fold_image(tc_graph *graph, image from, int64_t pixels, tc_error *err) {
    tc_value **in = from.normalize->inputs;
    const int64_t *dim = in[0]->shape.dim;
    const tc_shape shape = TC_SHAPE(dim[0], pixels * dim[3], dim[1], dim[2] / pixels);
    for (int i = 1; i < from.normalize->input_count; i++) {
        tc_value *copies[TC_PLANE];
        TC_TRY(tc_rewrite_reshape(graph, from.normalize, in[i], TC_SHAPE(dim[3]), copies, err));
        for (int64_t k = 1; k < pixels; k++) copies[k] = copies[0];
        TC_TRY(tc_rewrite_concat(graph, from.normalize, copies, (int)pixels, 0, &in[i], err));
    }
    from.normalize->outputs[0]->shape = shape;
    if (from.scale) from.scale->outputs[0]->shape = shape;
    return tc_rewrite_reshape(graph, from.normalize, in[0], TC_SHAPE(dim[0], dim[1], shape.dim[3], shape.dim[1]), in,
                              err);
}

static tc_status fold(tc_graph *graph, tc_node *conv, tc_error *err) {
    const image from = image_of(conv);
    const int64_t pixels = from.normalize && tc_matrix_unit_takes(conv) ? pixels_to_fold(conv) : 1;
    if (pixels < 2) return TIERCEL_OK;
    TC_TRY(fold_filters(graph, conv, pixels, err));
    return fold_image(graph, from, pixels, err);
}

tc_status tc_fold_stems(tc_graph *graph, tc_error *err) {
    return tc_apply_rewrites(graph, &(tc_rewrite){TC_OP_CONV, fold}, 1, err);
}
