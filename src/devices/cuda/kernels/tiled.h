/* Our own convolutions on the tensor cores, at stride 1, in fp16 or bf16.
 *
 * A block computes a tile of 8 x 32 pixels for some of the filters. It brings the tile's input, with its halo, to
 * shared memory once, a chunk of channels at a time, and each tap reads it from there at an offset. The filters are the
 * left operand, which is the one that may be 2:4 sparse. They are stored as the threads hold them, and go straight to
 * registers. */
#pragma once

#include <cuda.h>

#include "devices/cuda/kernels.h"

enum {
    TC_TILED_WIDTH = 8,
    TC_TILED_HEIGHT = 32,
    TC_TILED_HALO = 2,   /* what the largest window adds to the tile */
    TC_TILED_CHUNK = 32, /* input channels */
    TC_TILED_GROUP = 16, /* filters */
};

/* The weights are one fragment for each group, chunk and tap, in that order. Rows r and r + 8 of a fragment are filters
 * 2r and 2r + 1 of its group, so that the two results which a thread holds for a pixel are neighbours in memory. */
typedef struct __attribute__((aligned(16))) {
    uint32_t pairs[4];
} tc_tiled_operand;

typedef struct {
    tc_tiled_operand halves[2][TC_CUDA_WARP];
} tc_dense_fragment;

typedef struct {
    tc_tiled_operand kept[TC_CUDA_WARP];
    uint32_t places[TC_CUDA_WARP]; /* of the kept weights, in two bits each */
} tc_sparse_fragment;

/* out = relu(conv(in, weights) + residual + bias), all of one type. A block takes one tile and one set of filters. */
typedef struct {
    CUtensorMap tensor_map; /* of the input, for Hopper: its box is eight channels of a tile with its halo */
    tc_cuda_nhwc in, residual, out;
    const void *weights, *bias;
    uint32_t window, top, left;
    uint32_t chunks, groups, filter_sets, tiles_across, tiles_down;
    bool sparse, relu;
} tc_tiled_args;

/* The kernels, by the filters of a block. The first take windows of 1 and 3; those for Hopper take 3. */
TC_CUDA_KERNEL tc_cuda_mma_48;
TC_CUDA_KERNEL tc_cuda_mma_64;
TC_CUDA_KERNEL tc_cuda_mma_96;
TC_CUDA_KERNEL tc_cuda_mma_128;
TC_CUDA_KERNEL tc_cuda_wgmma_64;
TC_CUDA_KERNEL tc_cuda_wgmma_128;
