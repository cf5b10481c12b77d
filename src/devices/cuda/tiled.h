/* Our own tensor-core convolutions, offered to the tuner as one more library. See kernels/tiled.h. */
#pragma once

#include "devices/cuda/library.h"
#include "graph/gemm.h"

/* Its `weights` are those of tc_tiled_pack(). */
extern const tc_cuda_library tc_tiled;

/* Whether the convolution, whatever follows it, is one for these kernels. */
bool tc_tiled_takes(const tc_cuda_problem *problem);

/* In its constant weights at least two of every four neighbouring channels are 0, for each filter and tap. */
bool tc_is_2_of_4(const tc_gemm *gemm);

/* Packs the constant weights as fragments of `type`, in device memory. */
tc_status tc_tiled_pack(tc_capture *capture, const tc_gemm *gemm, tc_dtype type, bool sparse, void **packed,
                        tc_error *err);
