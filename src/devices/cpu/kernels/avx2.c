/* The kernels for AVX2 with FMA: 16 registers hold a tile of 6 x 16. */
#ifdef __x86_64__
#include <immintrin.h>

#define ISA avx2
#define LANES 8
#define PANEL_VECTORS 2
#include "devices/cpu/kernels/vector.h"

INLINE __m256i first_lanes(int64_t count) { return (__m256i)((int_vec){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)count); }
INLINE vec load_first(const float *from, int64_t count) { return _mm256_maskload_ps(from, first_lanes(count)); }
INLINE vec multiply_add(vec a, vec b, vec c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vec at_least(vec low, vec x) { return _mm256_max_ps(low, x); }
INLINE vec at_most(vec high, vec x) { return _mm256_min_ps(high, x); }
INLINE vec square_root(vec x) { return _mm256_sqrt_ps(x); }

/* On AMD's processors a masked store takes several times as long as these. */
INLINE void store_first(float *to, vec x, int64_t count) {
    __m128 rest = _mm256_castps256_ps128(x);
    if (count & 4) _mm_storeu_ps(to, rest), rest = _mm256_extractf128_ps(x, 1), to += 4;
    if (count & 2) _mm_storeu_si64(to, _mm_castps_si128(rest)), rest = _mm_movehl_ps(rest, rest), to += 2;
    if (count & 1) _mm_store_ss(to, rest);
}

#include "devices/cpu/kernels/all.h"
#endif
