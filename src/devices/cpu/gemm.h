/* The GEMM around the microkernel: packing, cache blocking, and the split into tasks. */
#pragma once

#include "devices/cpu/epilogue.h"

/* The right-hand matrix where it lies, at any alignment. Its rows are numbered tap * depth + k. Steps are in floats. */
typedef struct {
    const void *data;
    int64_t taps, depth, columns;
    int64_t depth_step, column_step; /* A channel's taps are neighbours. */
} tc_matrix;

/* The size of the packed matrix, in floats. */
int64_t tc_packed_size(const tc_cpu_microkernels *kernels, const tc_matrix *matrix);

/* Packs columns `first` to `end` - 1 as tc_tile describes. `first` starts a panel, and `packed` is that panel. */
void tc_pack_columns(const tc_cpu_microkernels *kernels, const tc_matrix *matrix, int64_t first, int64_t end,
                     float *packed);

/* Packs the whole matrix, on all threads. */
void tc_pack(const tc_cpu *cpu, const tc_matrix *matrix, float *packed);

/* Packs the whole matrix into memory of the engine's. */
tc_status tc_pack_weights(const tc_cpu *cpu, tc_capture *capture, const tc_matrix *matrix, const float **packed,
                          tc_error *err);

/* `count` floats of a constant, from `first` on, padded to whole vectors. Zeros if `constant` is NULL. */
tc_status tc_pack_bias(const tc_cpu *cpu, tc_capture *capture, const tc_value *constant, int64_t first, int64_t count,
                       const float **bias, tc_error *err);

/* The size of the fewest equal parts, in whole units, that are no larger than `most`. */
static inline int64_t tc_even_part(int64_t total, int64_t most, int64_t unit) {
    return tc_round_up(tc_ceil_div(total, tc_ceil_div(total, most)), unit);
}

/* out = clamp(bias + residual + A B) */
typedef struct {
    int64_t rows, columns, taps, depth;
    const float *bias, *residual; /* optional */
    float *out;
    int64_t residual_pitch, out_pitch;
    const tc_clamp_range *clamp; /* optional */
    bool short_runs;
    int64_t task_rows, task_columns;
    const tc_bf16_kernels *bf16; /* optional */
} tc_cpu_gemm;

/* Packs as tc_pack_weights() does, but in bfloat16 if `bf16` is not NULL. */
tc_status tc_pack_for_gemm(const tc_cpu *cpu, tc_capture *capture, const tc_bf16_kernels *bf16, const tc_matrix *matrix,
                           const float **packed, tc_error *err);

/* The floats' worth of memory that one packed column takes. */
int64_t tc_cpu_gemm_column_size(const tc_cpu_gemm *gemm);

/* Sets the size of a task, given that `repeats` such GEMMs run together, and returns the tasks in one. */
int64_t tc_cpu_gemm_split(const tc_cpu *cpu, tc_cpu_gemm *gemm, int64_t repeats);
tc_block tc_cpu_gemm_block(const tc_cpu_gemm *gemm, int64_t task);

/* What one task needs. It starts with the row pointers: for each tile of rows, for each tap, TC_TILE_ROWS of them. */
size_t tc_cpu_gemm_scratch_bytes(const tc_cpu_gemm *gemm);

/* Points at `rows` rows that lie `pitch` apart, repeating the last to fill its tile. */
void tc_point_at_rows(const float *first, int64_t pitch, int64_t rows, const float **pointers);

/* `a` is the task's scratch memory, and `b` the packed panel at the block's first column. */
void tc_cpu_gemm_run(const tc_cpu_microkernels *kernels, const tc_cpu_gemm *gemm, const tc_block *block,
                     const float **a, const float *b);

/* One group's weights, which are constant. */
tc_matrix tc_weights_of(const tc_gemm *gemm, int64_t group);

/* All that the GEMM does up to its clamp, for group 0 and the first matrix. It borrows from `g`, and lacks the bias. */
tc_cpu_gemm tc_cpu_gemm_of(const tc_captured_gemm *g);

/* A large map of few channels marks a network's first layers. All the others magnify their rounding errors, by hundreds
 * in a ResNet-50, so they sum in short runs. */
bool tc_is_early_conv(int64_t pixels, int64_t depth);

/* Under a 16-bit precision the CPU shows how a GPU rounds, and a GPU rounds before a long epilogue. */
bool tc_cpu_takes_gemm(const tc_node *node);

static inline bool tc_cpu_takes_conv(const tc_node *node) {
    return node->op->code == TC_OP_CONV && tc_cpu_takes_gemm(node) && tc_is_constant(node->inputs[TC_CONV_WEIGHTS]);
}
