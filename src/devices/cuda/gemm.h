/* GEMMs, by way of the libraries, or of our tiled kernels where those are faster.
 *
 * Tensor cores want one 16-bit type and channels in eights. An operand that is not so is first repacked into scratch
 * memory. A result that is not so, or an epilogue that a library lacks, is finished by a kernel of ours. The usual
 * layer needs neither, and is one launch. */
#pragma once

#include "devices/cuda/kernels/repack.h"
#include "devices/cuda/op_kernel.h"
#include "engine/gemm.h"

tc_status tc_cuda_compile_gemm(tc_cuda_build *build, tc_error *err);

/* `size` and `step` are of images, channels, lines and pixels. */
tc_cuda_source tc_cuda_source_at(tc_cuda_array array, const int64_t *size, const int64_t *step);
