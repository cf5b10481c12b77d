/* The dispatch table. */
#include "devices/cuda/op_kernel.h"

#define KERNELS(each)                                                                                                  \
    each(gemm), each(attention), each(row_chain), each(normalize), each(concat), each(copy), each(reshape),            \
        each(reduce), each(pool), each(resize), each(channel_softmax), each(row_softmax), each(bev_pool),              \
        each(warp_history), each(store), each(accumulate), each(lift), each(peaks), each(center_lookup),               \
        each(soft_arg_max), each(channel_arg_max), each(chain), each(classify), each(calculate), each(cum_sum),        \
        each(arg), each(top_k), each(gather), each(scatter), each(view), each(layer_norm), each(group_norm),           \
        each(batch_norm), each(standardize), each(any_softmax), each(resample), each(grid_sample), each(trilu),        \
        each(suppress), each(roi_align), each(preprocess), each(align), each(stack), each(direct_matmul),              \
        each(direct_conv), each(direct_pool)
#define DECLARED(name) tc_cuda_##name##_kernel
#define LISTED(name) &tc_cuda_##name##_kernel.base

extern const tc_cuda_op_kernel KERNELS(DECLARED);
const tc_op_kernel *const tc_cuda_op_kernels[] = {KERNELS(LISTED), NULL};

/* Kernels count in 32 bits. */
static tc_status check_sizes(tc_value *const *values, int count, tc_error *err) {
    for (int i = 0; i < count; i++) {
        if (!values[i] || tc_shape_count(&values[i]->shape) <= INT32_MAX) continue;
        return tc_fail(err, TIERCEL_UNSUPPORTED, "'%s' has 2^31 elements or more, too many for the GPU",
                       values[i]->name);
    }
    return TIERCEL_OK;
}

tc_status tc_cuda_compile(tc_device *device, tc_capture *capture, const tc_node *node, tc_program *program,
                          tc_error *err) {
    TC_TRY(check_sizes(node->inputs, node->input_count, err));
    TC_TRY(check_sizes(node->outputs, node->output_count, err));
    const bool asks_for_float16 = node->output_count && node->outputs[0]->dtype == TC_F16;
    tc_cuda_build build = {tc_cuda_enter(device), capture, node, program,
                           asks_for_float16 ? NULL : &capture->overflows[node->position]};
    build.cuda->overflow = NULL; /* It may be that of an engine that has ended. */
    return ((const tc_cuda_op_kernel *)node->kernel)->compile(&build, err);
}
