/* The part of a GEMM's epilogue that follows the clamp, on results that are still in cache. */
#pragma once

#include "devices/cpu/program.h"
#include "engine/gemm.h"

static inline bool tc_cpu_has_epilogue(const tc_captured_gemm *g) {
    return g->gemm.epilogue.resized_count || g->gemm.epilogue.chain.count;
}

/* Under a 16-bit precision the CPU shows how a GPU rounds, and a GPU rounds before a long epilogue. */
bool tc_cpu_takes_gemm(const tc_node *node);

static inline bool tc_cpu_takes_conv(const tc_node *node) {
    return node->op->code == TC_OP_CONV && tc_cpu_takes_gemm(node) && tc_is_constant(node->inputs[TC_CONV_WEIGHTS]);
}

/* Some channels of pixels that lie `spacing` apart in one line of the result. */
typedef struct {
    int64_t image, y, x, pixels, spacing;
    int64_t first_channel, channels;
} tc_pixel_run;

void tc_cpu_run_epilogue(const tc_cpu_microkernels *kernels, const tc_captured_gemm *g, const tc_pixel_run *at);
