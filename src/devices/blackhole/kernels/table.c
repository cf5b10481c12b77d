/* The dispatch table, and the rewrites that come before selection. */
#include "devices/blackhole/arithmetic/rotary.h"
#include "devices/blackhole/arithmetic/stem.h"
#include "devices/blackhole/kernels/matrices.h"

#define KERNELS(each)                                                                                                  \
    each(gemm), each(float_gemm), each(product), each(chain), each(image), each(copy), each(pool), each(resize),       \
        each(channel_softmax), each(row_softmax), each(channel_arg_max), each(channel_max), each(layer_norm),          \
        each(group_norm), each(bev_pool), each(store), each(warp), each(accumulate), each(lift), each(grid_sample),    \
        each(peaks), each(center_lookup), each(soft_arg_max), each(reduce), each(running_sum), each(arg), each(top_k), \
        each(gather), each(attention), each(float_attention), each(host)
#define DECLARED(name) tc_bh_##name##_kernel
#define LISTED(name) &tc_bh_##name##_kernel.base

extern const tc_bh_op_kernel KERNELS(DECLARED);
const tc_op_kernel *const tc_bh_op_kernels[] = {KERNELS(LISTED), NULL};

tc_status tc_bh_compile(tc_device *device, tc_capture *capture, const tc_node *node, tc_program *program,
                        tc_error *err) {
    return ((const tc_bh_op_kernel *)node->kernel)
        ->compile(&(tc_bh_build){(tc_blackhole *)device, capture, node, program}, err);
}

tc_status tc_bh_lower(tc_graph *graph, tc_error *err) {
    TC_TRY(tc_bh_add_pool_tables(graph, err));
    TC_TRY(tc_fold_stems(graph, err));
    TC_TRY(tc_fuse_turns(graph, err));
    return tc_bh_choose_panels(graph, err);
}
