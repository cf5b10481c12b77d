/* NormalizeImage, where no convolution takes it in: a repacking, as that convolution's source would have. */
#include "devices/cuda/gemm_operands.h"
#include "graph/patterns.h"

static tc_status compile(tc_cuda_build *build, tc_error *err) {
    tc_view in[3], out;
    TC_TRY(tc_capture_operands(build->capture, build->node, TC_COUNT(in), in, &out, err));
    const int64_t *size = out.shape.dim, line = size[3] * size[1];
    tc_repack_args args = {tc_cuda_source_at(tc_cuda_array_of(in), size, (int64_t[]){size[2] * line, 1, line, size[1]}),
                           tc_cuda_nhwc_of(&out), .fold = 1, .part_channels = size[1]};
    args.from.mean = tc_cuda_array_of(&in[1]);
    args.from.deviation = tc_cuda_array_of(&in[2]);
    return tc_cuda_add(build, &tc_cuda_repack, tc_cuda_nhwc_packs(&args.to), &args, err);
}

const tc_cuda_op_kernel tc_cuda_normalize_kernel = {{"normalize", tc_cuda_takes_nhwc, tc_is_normalize_image}, compile};
