/* The part of a GEMM's epilogue that follows the clamp, on results that are still in cache. */
#pragma once

#include "devices/cpu/program.h"
#include "engine/gemm.h"

static inline bool tc_cpu_has_epilogue(const tc_captured_gemm *g) {
    return g->gemm.epilogue.resized_count || g->gemm.epilogue.chain.count;
}

/* Some channels of pixels that lie `spacing` apart in one line of the result. */
typedef struct {
    int64_t image, y, x, pixels, spacing;
    int64_t first_channel, channels;
} tc_pixel_run;

void tc_cpu_run_epilogue(const tc_cpu_microkernels *kernels, const tc_captured_gemm *g, const tc_pixel_run *at);

typedef struct {
    int64_t first_row, rows, first_column, columns;
} tc_block;

/* Runs it on a block whose columns are counted from `first_column`. */
void tc_cpu_finish_block(const tc_cpu_microkernels *kernels, const tc_captured_gemm *g, const tc_block *block,
                         int64_t first_column);
