/* The kernels for AVX2 with FMA: 16 registers hold a tile of 6 x 16. */
#ifdef __x86_64__
#include <immintrin.h>

#define ISA avx2
#define LANES 8
#define PANEL_VECTORS 2
#include "devices/cpu/kernels/vector.h"

INLINE __m256i first_lanes(int64_t count) { return (__m256i)((int_vec){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)count); }
INLINE vec load_first(const float *from, int64_t count) { return _mm256_maskload_ps(from, first_lanes(count)); }
INLINE void store_first(float *to, vec x, int64_t count) { _mm256_maskstore_ps(to, first_lanes(count), x); }
INLINE vec multiply_add(vec a, vec b, vec c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vec at_least(vec low, vec x) { return _mm256_max_ps(low, x); }
INLINE vec at_most(vec high, vec x) { return _mm256_min_ps(high, x); }
INLINE vec square_root(vec x) { return _mm256_sqrt_ps(x); }

#include "devices/cpu/kernels/all.h"
#endif
