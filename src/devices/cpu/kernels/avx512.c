/* The kernels for AVX-512F: 32 registers hold a tile of 6 x 64. */
#ifdef __x86_64__
#include <immintrin.h>

#define ISA avx512
#define LANES 16
#define PANEL_VECTORS 4
#include "devices/cpu/kernels/vector.h"

INLINE __mmask16 first_lanes(int64_t count) { return (__mmask16)((1U << count) - 1); }
INLINE vec load_first(const float *from, int64_t count) { return _mm512_maskz_loadu_ps(first_lanes(count), from); }
INLINE void store_first(float *to, vec x, int64_t count) { _mm512_mask_storeu_ps(to, first_lanes(count), x); }
INLINE vec multiply_add(vec a, vec b, vec c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vec at_least(vec low, vec x) { return _mm512_max_ps(low, x); }
INLINE vec at_most(vec high, vec x) { return _mm512_min_ps(high, x); }
INLINE vec square_root(vec x) { return _mm512_sqrt_ps(x); }

#include "devices/cpu/kernels/all.h"
#endif
