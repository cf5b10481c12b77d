#include "devices/cpu/bf16_gemm.h"

#include <string.h>

#include "graph/half.h"

enum { WIDEST_PANEL = 64 };

void tc_bf16_repack(const tc_cpu_microkernels *kernels, const float *from, int64_t rows, int64_t columns,
                    uint16_t *to) {
    for (int64_t first = 0; first < columns; first += kernels->panel_width) {
        const int64_t width = tc_round_up(tc_min(kernels->panel_width, columns - first), kernels->lanes);
        for (int64_t k = 0; k < rows; k++) {
            for (int64_t c = 0; c < width; c++) to[(k / 2 * width + c) * 2 + k % 2] = tc_f32_to_bf16(*from++);
        }
        to += tc_round_up(rows, TC_BF16_DEPTH) * width;
    }
}

size_t tc_bf16_scratch_bytes(const tc_cpu_gemm *gemm) {
    return tc_round_up(gemm->task_rows, TC_BF16_ROWS) * (WIDEST_PANEL + tc_bf16_column_size(gemm->taps, gemm->depth)) *
           sizeof(float);
}

static void round_rows(const tc_cpu_gemm *gemm, int64_t rows, const float *const *a, int64_t pitch, uint16_t *to) {
    for (int64_t r = 0; r < rows; r++, to += pitch) {
        for (int64_t tap = 0; tap < gemm->taps; tap++) {
            const float *const *tile = a + (r / TC_TILE_ROWS * gemm->taps + tap) * TC_TILE_ROWS;
            if (*tile) {
                gemm->bf16->round(tile[r % TC_TILE_ROWS], gemm->depth, to + tap * gemm->depth);
            } else {
                memset(to + tap * gemm->depth, 0, gemm->depth * sizeof *to);
            }
        }
        memset(to + gemm->taps * gemm->depth, 0, (pitch - gemm->taps * gemm->depth) * sizeof *to);
    }
}

/* A float32 tile with no taps gives clamp(bias + residual), which is all that comes before and after the GEMM. */
static void pass_rows(const tc_cpu_microkernels *kernels, tc_tile tile, int64_t rows) {
    for (int64_t r = 0; r < rows; r += TC_TILE_ROWS) {
        tc_tile part = tile;
        part.rows = tc_min(TC_TILE_ROWS, rows - r);
        part.out += r * tile.out_pitch;
        if (part.residual) part.residual += r * tile.residual_pitch;
        kernels->multiply(&part);
    }
}

void tc_bf16_run(const tc_cpu_microkernels *kernels, const tc_cpu_gemm *gemm, const tc_block *block,
                 const float *const *a, const uint16_t *b, void *scratch) {
    const int64_t depth = 2 * tc_bf16_column_size(gemm->taps, gemm->depth);
    float *sums = scratch;
    uint16_t *rows = (uint16_t *)(sums + tc_round_up(gemm->task_rows, TC_BF16_ROWS) * WIDEST_PANEL);
    round_rows(gemm, block->rows, a, depth, rows);
    for (int64_t c = 0; c < block->columns; c += kernels->panel_width) {
        const int64_t column = block->first_column + c, columns = tc_min(kernels->panel_width, block->columns - c),
                      width = tc_round_up(columns, kernels->lanes);
        const tc_tile start = {.b = sums,
                               .bias = gemm->bias ? gemm->bias + column : NULL,
                               .residual = gemm->residual
                                               ? gemm->residual + block->first_row * gemm->residual_pitch + column
                                               : NULL,
                               .out = sums,
                               .residual_pitch = gemm->residual_pitch,
                               .out_pitch = width,
                               .columns = columns},
                      end = {.b = sums,
                             .residual = sums,
                             .out = gemm->out + block->first_row * gemm->out_pitch + column,
                             .residual_pitch = width,
                             .out_pitch = gemm->out_pitch,
                             .columns = columns,
                             .clamp = gemm->clamp};
        pass_rows(kernels, start, block->rows);
        gemm->bf16->multiply(&(tc_bf16_panel){rows, b + c * depth, sums, block->rows, depth, width});
        pass_rows(kernels, end, block->rows);
    }
}
