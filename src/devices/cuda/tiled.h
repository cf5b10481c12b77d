/* Our own tensor-core convolutions, offered to the tuner as one more library. See kernels/tiled.h. */
#pragma once

#include "devices/cuda/library.h"

/* Its `weights` are those of tc_tiled_pack(). */
extern const tc_cuda_library tc_tiled;

/* Whether the convolution, whatever follows it, is one for these kernels. */
bool tc_tiled_takes(const tc_cuda_problem *problem);

/* Constant float32 weights, at any alignment. Steps are in floats. */
typedef struct {
    const void *data;
    int64_t filters, channels, taps;
    int64_t filter_step, channel_step;
} tc_filter_bank;

/* At least two of every four neighbouring channels are 0, for each filter and tap. */
bool tc_is_2_of_4(const tc_filter_bank *bank);

/* As fragments of `type`, in device memory. */
tc_status tc_tiled_pack(tc_capture *capture, const tc_filter_bank *bank, tc_dtype type, bool sparse, void **packed,
                        tc_error *err);

/* Runs a plan on made-up data, and compares samples of its result with the definition. `buffers` gives the weights and
 * the bias, and `plain_weights` are the same as the other libraries take them. */
tc_status tc_tiled_audit(tc_cuda *cuda, const tc_cuda_problem *problem, const tc_cuda_plan *plan,
                         tc_cuda_buffers buffers, void *plain_weights, bool *right, tc_error *err);

/* The operands of a problem, as maps. The addend may be absent. */
typedef struct {
    tc_cuda_map in, addend, out;
} tc_tiled_maps;

tc_tiled_maps tc_tiled_maps_of(const tc_cuda_problem *problem, const tc_cuda_buffers *buffers);
