/* The GEMMs and pools that gemm.c and maps.c leave: other ranks and types, ConvTranspose, odd broadcasts. */
#include "devices/cuda/kernels/direct.h"
#include "devices/cuda/op_kernel.h"

static void insert_axis(tc_view *view, int axis) {
    for (int i = view->shape.rank++; i > axis; i--) {
        view->shape.dim[i] = view->shape.dim[i - 1];
        view->stride[i] = view->stride[i - 1];
    }
    view->shape.dim[axis] = 1;
}

static void transpose(tc_view *matrix) {
    const int64_t *dim = matrix->shape.dim, *stride = matrix->stride;
    *matrix = (tc_view){matrix->dtype, TC_SHAPE(dim[1], dim[0]), {stride[1], stride[0]}, matrix->data};
}

/* A vector is a row on the left and a column on the right. */
static void make_matrices(tc_view *left, tc_view *right, tc_view *out) {
    if (right->shape.rank == 1) {
        insert_axis(right, 1);
        insert_axis(out, out->shape.rank);
    }
    if (left->shape.rank == 1) {
        insert_axis(left, 0);
        insert_axis(out, out->shape.rank - 1);
    }
}

static bool is_matmul(const tc_node *node) { return node->op->code == TC_OP_MATMUL || node->op->code == TC_OP_GEMM; }

static tc_status compile_matmul(tc_cuda_build *build, tc_error *err) {
    const tc_node *node = build->node;
    const tc_gemm_params p = node->op->code == TC_OP_GEMM ? *(tc_gemm_params *)node->params : (tc_gemm_params){1};
    tc_view in[3] = {0}, out, *left = &in[0], *right = &in[1];
    TC_TRY(tc_capture_operands(build->capture, node, p.beta != 0 ? 3 : 2, in, &out, err));
    if (p.transpose_a) transpose(left);
    if (p.transpose_b) transpose(right);
    make_matrices(left, right, &out);

    const int columns = left->shape.rank - 1, rows = right->shape.rank - 2;
    const int64_t depth = left->shape.dim[columns];
    left->shape.dim[columns] = right->shape.dim[rows] = 1;
    const tc_direct_matmul_args args = {tc_cuda_iterator_of(&out, in, TC_COUNT(in)),
                                        tc_cuda_array_of(&out),
                                        tc_cuda_array_of(left),
                                        tc_cuda_array_of(right),
                                        tc_cuda_array_of(&in[2]),
                                        depth,
                                        left->stride[columns],
                                        right->stride[rows],
                                        p.alpha,
                                        p.beta};
    return tc_cuda_add(build, &tc_cuda_direct_matmul, tc_shape_count(&out.shape), &args, err);
}

static tc_status describe_window(const tc_node *node, const tc_window *window, const tc_view *in, const tc_view *out,
                                 tc_direct_window_args *args, tc_error *err) {
    *args = (tc_direct_window_args){node->op->code,
                                    *window,
                                    .in_area = tc_shape_product(&in->shape, 2, in->shape.rank),
                                    .out_area = tc_shape_product(&out->shape, 2, out->shape.rank),
                                    .taps = 1,
                                    .in = tc_cuda_array_of(in),
                                    .out = tc_cuda_array_of(out)};
    for (int axis = 0; axis < window->rank; axis++) {
        args->in_size[axis] = in->shape.dim[2 + axis];
        args->out_size[axis] = out->shape.dim[2 + axis];
        if (__builtin_mul_overflow(args->taps, window->size[axis], &args->taps))
            return tc_fail(err, TIERCEL_UNSUPPORTED, "its window has 2^32 taps or more, too many for the GPU");
    }
    return TIERCEL_OK;
}

static bool is_conv(const tc_node *node) {
    return node->op->code == TC_OP_CONV || node->op->code == TC_OP_CONV_TRANSPOSE;
}

static tc_status compile_conv(tc_cuda_build *build, tc_error *err) {
    const tc_conv_params *p = build->node->params;
    tc_view in[TC_CONV_RESIDUAL + 1] = {0}, out;
    tc_direct_window_args args;
    TC_TRY(tc_capture_operands(build->capture, build->node, build->node->input_count, in, &out, err));
    TC_TRY(describe_window(build->node, &p->window, in, &out, &args, err));
    args.weights = tc_cuda_array_of(&in[TC_CONV_WEIGHTS]);
    args.bias = tc_cuda_array_of(&in[TC_CONV_BIAS]);
    args.residual = tc_cuda_array_of(&in[TC_CONV_RESIDUAL]);
    args.groups = p->groups;
    args.group_inputs = in->shape.dim[1] / p->groups;
    args.group_outputs = out.shape.dim[1] / p->groups;
    args.clamp = p->clamp;
    return tc_cuda_add(build, &tc_cuda_direct_conv, tc_shape_count(&out.shape), &args, err);
}

static bool is_pool(const tc_node *node) {
    return node->op->code == TC_OP_MAX_POOL || node->op->code == TC_OP_AVERAGE_POOL;
}

static tc_status compile_pool(tc_cuda_build *build, tc_error *err) {
    const tc_pool_params *p = build->node->params;
    tc_view in, out;
    tc_direct_window_args args;
    TC_TRY(tc_capture_operands(build->capture, build->node, 1, &in, &out, err));
    TC_TRY(describe_window(build->node, &p->window, &in, &out, &args, err));
    args.count_padding = p->count_padding;
    return tc_cuda_add(build, &tc_cuda_direct_pool, tc_shape_count(&out.shape), &args, err);
}

const tc_cuda_op_kernel tc_cuda_direct_matmul_kernel = {
    {"direct_matmul", tc_cuda_takes_any, is_matmul, .is_fallback = true}, compile_matmul};
const tc_cuda_op_kernel tc_cuda_direct_conv_kernel = {{"direct_conv", tc_cuda_takes_nchw, is_conv, .is_fallback = true},
                                                      compile_conv};
const tc_cuda_op_kernel tc_cuda_direct_pool_kernel = {{"direct_pool", tc_cuda_takes_nchw, is_pool, .is_fallback = true},
                                                      compile_pool};
