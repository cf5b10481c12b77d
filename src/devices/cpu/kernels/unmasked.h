/* Part of a vector, for instruction sets that have no masked loads and stores. */
#pragma once

#include "devices/cpu/kernels/vector.h"

INLINE vec load_first(const float *from, int64_t count) {
    vec x = {0};
    for (int64_t lane = 0; lane < count; lane++) x[lane] = from[lane];
    return x;
}

INLINE void store_first(float *to, vec x, int64_t count) {
    for (int64_t lane = 0; lane < count; lane++) to[lane] = x[lane];
}
