/* The vector type that kernels are written over. An instruction set defines ISA, LANES and PANEL_VECTORS, includes
 * this, defines the functions declared below, and includes all.h. */
#pragma once

#include "base/numbers.h"
#include "devices/cpu/kernels.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 9")

/* Kernels carry the name of their instruction set, for profilers. */
#define PASTE(name, isa) name##_##isa
#define SUFFIXED(name, isa) PASTE(name, isa)
#define KERNEL(name) SUFFIXED(tc_##name, ISA)

typedef float vec __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t int_vec __attribute__((vector_size(LANES * sizeof(float))));
typedef uint32_t uint_vec __attribute__((vector_size(LANES * sizeof(float))));
typedef float loose_vec __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float)), may_alias));

INLINE vec load_first(const float *from, int64_t count); /* count < LANES; the other lanes are 0 */
INLINE void store_first(float *to, vec x, int64_t count);
INLINE vec multiply_add(vec a, vec b, vec c);
INLINE vec at_least(vec low, vec x); /* NaN in `x` stays */
INLINE vec at_most(vec high, vec x);
INLINE vec square_root(vec x);

INLINE vec splat(float x) { return x - (vec){0}; }
INLINE vec load(const float *from) { return *(const loose_vec *)from; }
INLINE void store(float *to, vec x) { *(loose_vec *)to = x; }
INLINE vec choose(int_vec mask, vec yes, vec no) { return (vec)((mask & (int_vec)yes) | (~mask & (int_vec)no)); }
INLINE vec scale_add(float scale, vec x, vec to) { return multiply_add(splat(scale), x, to); }
INLINE vec clamped(vec x, tc_clamp_range clamp) { return at_most(splat(clamp.high), at_least(splat(clamp.low), x)); }

/* Prefetches into the second-level cache. */
INLINE void prefetch_next(tc_prefetch_stream *ahead) {
    __builtin_prefetch((const void *)ahead->next, 0, 2); /* NOLINT(performance-no-int-to-ptr): it is never read. */
    ahead->next += ahead->step;
}

/* Prefetches a later tile's results for writing. Buffers are reused, so another core may still hold their lines. */
INLINE void claim(float *first, int vectors) {
    UNROLL for (int i = 0; i < vectors * LANES; i += TC_LINE_FLOATS) __builtin_prefetch(first + i, 1);
}

/* `left` is the number of elements that remain, and may be more than a vector. */
INLINE vec load_some(const float *from, int64_t left) { return left >= LANES ? load(from) : load_first(from, left); }

INLINE void store_some(float *to, vec x, int64_t left) {
    if (left >= LANES) {
        store(to, x);
    } else {
        store_first(to, x, left);
    }
}
