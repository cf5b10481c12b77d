/* FindOverflow, which passes/overflow.c describes. */
#include "devices/cuda/kernels/overflow.h"
#include "devices/cuda/op_kernel.h"

static tc_status compile(tc_cuda_build *build, tc_error *err) {
    const int count = build->node->input_count;
    tc_scanned_map *maps = TC_CAPTURE_NEW(build->capture, tc_scanned_map, count);
    if (!maps) return tc_out_of_memory(err);
    int64_t all_threads = 0;
    for (int i = 0; i < count; i++) {
        const tc_node *gemm = build->node->inputs[i]->producer;
        tc_view view;
        TC_TRY(tc_capture_view(build->capture, gemm->outputs[0], &view, err));
        const int64_t columns = view.shape.dim[view.shape.rank - 1];
        const tc_cuda_nhwc map =
            tc_cuda_nhwc_from(gemm->op->code == TC_OP_CONV ? tc_nhwc_of(&view) : tc_nhwc_of_rows(&view, columns));
        const int64_t threads = tc_round_up(tc_ceil_div(tc_cuda_nhwc_packs(&map), TC_SCANNED_PACKS), TC_CUDA_WARP);
        maps[i] = (tc_scanned_map){map, &build->capture->overflows[gemm->position], all_threads, threads};
        all_threads += threads;
    }
    const void *table;
    TC_TRY(tc_cuda_table(build, maps, count * sizeof *maps, &table, err));
    build->program->audited = true; /* It has no result to compare. */
    return tc_cuda_add(build, &tc_cuda_find_overflow, all_threads, &(tc_find_overflow_args){table, count}, err);
}

const tc_cuda_op_kernel tc_cuda_find_overflow_kernel = {{"find_overflow", tc_cuda_takes_any}, compile};
