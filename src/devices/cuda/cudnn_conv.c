/* A convolution and its epilogue as a cuDNN graph, in the order that cuDNN's fused engines look for. */
#include "base/numbers.h"
#include "devices/cuda/cudnn_graph.h"

/* Each has precompiled rivals, if only with a launch of ours after them. */
enum { MOST_COMPILED = 2 };

static tc_cudnn_descriptor map(tc_cudnn_graph *graph, tc_cudnn_role role, int64_t dtype, int64_t images,
                               int64_t channels, const int64_t *size, int64_t pitch) {
    return tc_cudnn_tensor(graph, role, (tc_dtype)dtype, (int64_t[]){images, channels, size[0], size[1]},
                           (int64_t[]){size[0] * size[1] * pitch, 1, size[1] * pitch, pitch});
}

/* What a step writes: the output if no step follows, or else float32 sums that never reach memory. */
static tc_cudnn_descriptor result(tc_cudnn_graph *graph, const tc_cuda_problem *p, bool more_follows) {
    if (more_follows) return map(graph, TC_CUDNN_VIRTUAL, TC_F32, p->images, p->filters, p->out_size, p->filters);
    return map(graph, TC_CUDNN_OUT, p->result_type, p->images, p->filters, p->out_size, p->out_pitch);
}

/* Most engines take a map with gaps between its pixels only by copying it to their workspace. Those plans are turned
 * down: the tuner has tactics in which that copy is a kernel of ours, or is part of one. */
static int64_t most_workspace(const tc_cuda_problem *p) {
    const int64_t in = p->images * p->in_size[0] * p->in_size[1] * p->channels *
                       (int64_t)tc_dtype_size((int)p->operand_type),
                  out = p->images * p->out_size[0] * p->out_size[1] * p->filters *
                        (int64_t)tc_dtype_size((int)p->result_type);
    int64_t most = TC_CUDA_MOST_WORKSPACE;
    if (p->in_pitch != p->channels) most = tc_min(most, in - 1);
    if (p->out_pitch != p->filters || p->residual_pitch > p->filters) most = tc_min(most, out - 1);
    return most;
}

static void draw(tc_cudnn_graph *graph, const tc_cuda_problem *p) {
    graph->failed = p->own_weights;
    graph->most_compiled = MOST_COMPILED;
    graph->most_workspace = most_workspace(p);
    const int64_t depth = p->channels / p->groups;
    const bool activated = p->has_relu || p->has_gelu;
    tc_cudnn_descriptor in = map(graph, TC_CUDNN_IN, p->operand_type, p->images, p->channels, p->in_size, p->in_pitch);
    tc_cudnn_descriptor weights = map(graph, TC_CUDNN_WEIGHTS, p->operand_type, p->filters, depth, p->window, depth);
    tc_cudnn_descriptor sums = result(graph, p, p->residual_pitch || p->has_bias || activated);
    tc_cudnn_descriptor window = TC_CUDNN_DESCRIBE(
        graph, CONVOLUTION, TC_CUDNN_ONE(CONVOLUTION_COMP_TYPE, DATA_TYPE, cudnnDataType_t, CUDNN_DATA_FLOAT),
        TC_CUDNN_ONE(CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, cudnnConvolutionMode_t, CUDNN_CROSS_CORRELATION),
        TC_CUDNN_ONE(CONVOLUTION_SPATIAL_DIMS, INT64, int64_t, 2),
        {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, 2, p->padding},
        {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, 2, p->padding},
        {CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, 2, p->dilation},
        {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, 2, p->stride});
    tc_cudnn_add_operation(graph, TC_CUDNN_DESCRIBE(graph, OPERATION_CONVOLUTION_FORWARD,
                                                    TC_CUDNN_PART(OPERATION_CONVOLUTION_FORWARD_X, in),
                                                    TC_CUDNN_PART(OPERATION_CONVOLUTION_FORWARD_W, weights),
                                                    TC_CUDNN_PART(OPERATION_CONVOLUTION_FORWARD_Y, sums),
                                                    TC_CUDNN_PART(OPERATION_CONVOLUTION_FORWARD_CONV_DESC, window),
                                                    TC_CUDNN_ONE(OPERATION_CONVOLUTION_FORWARD_ALPHA, FLOAT, float, 1),
                                                    TC_CUDNN_ONE(OPERATION_CONVOLUTION_FORWARD_BETA, FLOAT, float, 0)));

    if (p->residual_pitch) {
        tc_cudnn_descriptor residual =
            map(graph, TC_CUDNN_RESIDUAL, p->result_type, p->images, p->filters, p->out_size, p->residual_pitch);
        sums =
            tc_cudnn_pointwise(graph, CUDNN_POINTWISE_ADD, sums, residual, result(graph, p, p->has_bias || activated));
    }
    if (p->has_bias) {
        tc_cudnn_descriptor bias =
            map(graph, TC_CUDNN_BIAS, p->result_type, 1, p->filters, (int64_t[]){1, 1}, p->filters);
        sums = tc_cudnn_pointwise(graph, CUDNN_POINTWISE_ADD, sums, bias, result(graph, p, activated));
    }
    const cudnnPointwiseMode_t activation = p->has_gelu ? CUDNN_POINTWISE_GELU_FWD : CUDNN_POINTWISE_RELU_FWD;
    if (activated) tc_cudnn_pointwise(graph, activation, sums, NULL, result(graph, p, false));
}

static int offer(const tc_cuda *cuda, const tc_cuda_problem *problem, tc_cuda_plan **plans) {
    return tc_cudnn_offer(cuda, &tc_cudnn, draw, problem, plans);
}

static tc_cuda_plan *restore(const tc_cuda *cuda, const tc_cuda_problem *problem, const void *bytes, size_t size) {
    return tc_cudnn_restore(cuda, &tc_cudnn, draw, problem, bytes, size);
}

const tc_cuda_library tc_cudnn = {offer, tc_cudnn_run, tc_cudnn_save, restore, tc_cudnn_free};
