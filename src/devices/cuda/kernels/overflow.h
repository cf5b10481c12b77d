/* Our own kernels tell of an overflow as they store. This does it for a library's. */
#pragma once

#include "devices/cuda/kernels.h"

enum { TC_SCANNED_PACKS = 8 }; /* by one thread */

typedef struct {
    tc_cuda_nhwc map;
    uint32_t *flag;
    uint32_t first_thread, threads;
} tc_scanned_map;

/* Raises the flag of each map that holds an infinity or NaN. */
typedef struct {
    const tc_scanned_map *maps;
    uint32_t count;
} tc_find_overflow_args;
TC_CUDA_KERNEL tc_cuda_find_overflow;
