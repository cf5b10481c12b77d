/* A GEMM in float32, or one whose window is too large for the matrix unit's plans, is a job. */
#include <string.h>

#include "devices/blackhole/arithmetic/layer.h"
#include "devices/blackhole/kernels/build.h"

static tc_status load_weights(const tc_bh_build *build, const tc_gemm *gemm, tc_bh_address *address, tc_error *err) {
    const int64_t depth = gemm->taps * gemm->depth, count = gemm->columns * depth;
    float *table = tc_alloc(count, sizeof *table);
    if (!table) return tc_out_of_memory(err);
    for (int64_t i = 0; i < count; i++) {
        const int64_t at = i / depth * gemm->column_step + i % gemm->depth * gemm->depth_step + i % depth / gemm->depth;
        memcpy(&table[i], (const char *)gemm->weights->constant + at * sizeof *table, sizeof *table);
    }
    const tc_status status = tc_bh_table(build, table, count * sizeof *table, address, err);
    tc_free(table);
    return status;
}

static tc_status compile(tc_bh_build *build, tc_error *err) {
    tc_captured_gemm maps;
    tc_view bias;
    TC_TRY(tc_capture_gemm(build->capture, build->node, &maps, err));
    const tc_gemm *gemm = &maps.gemm;
    const tc_window *w = &gemm->window;
    TC_TRY(tc_capture_view(build->capture, gemm->epilogue.bias, &bias, err));
    tc_bh_float_gemm p = {tc_bh_nhwc_from(build, maps.source),  tc_bh_nhwc_from(build, maps.residual),
                          tc_bh_nhwc_from(build, maps.out),     {w->size[0], w->size[1]},
                          {w->stride[0], w->stride[1]},         {w->dilation[0], w->dilation[1]},
                          {w->pad_before[0], w->pad_before[1]}, {gemm->epilogue.clamp.low, gemm->epilogue.clamp.high},
                          tc_bh_address_of(build, bias.data)};
    TC_TRY(load_weights(build, gemm, &p.weights, err));
    const double depth = (double)(gemm->taps * gemm->depth);
    TC_TRY(tc_bh_add_job(build, tc_bh_pixels(&p.out) * p.out.channels, (tc_bh_job){TC_BH_FLOAT_GEMM, .gemm = p},
                         (tc_bh_item_cost){100 + 90.0 * (double)gemm->taps + 6 * depth, 4 * depth, 4}, err));
    if (!gemm->epilogue.chain.count) return TIERCEL_OK;
    TC_TRY(tc_bh_view_operands(build, 0, err));
    return tc_bh_add_chain_job(build, &build->out, &gemm->epilogue.chain, err);
}

static bool accepts(const tc_node *node) {
    return tc_is_layer(node) && !tc_has_long_epilogue(node) && !tc_gemm_of(node).epilogue.turns;
}

const tc_bh_op_kernel tc_bh_float_gemm_kernel = {{"float_gemm", tc_takes_gemm, accepts}, compile};
