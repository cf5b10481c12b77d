/* bfloat16 GEMMs by AVX-512's dot product of pairs, in tiles of 6 x 64 as for float32. */
#ifdef __x86_64__
#include <immintrin.h>
#include <string.h>

#include "devices/cpu/bf16_kernels.h"

#define UNROLL _Pragma("GCC unroll 6")

enum { LANES = 16, ROWS = 6, MOST_VECTORS = 4 };

void tc_bf16_round_avx512(const float *from, int64_t count, uint16_t *to) {
    for (int64_t i = 0; i < count; i += LANES) {
        const __mmask16 some = count - i >= LANES ? 0xFFFF : (1U << (count - i)) - 1;
        const __m256bh narrow = _mm512_cvtneps_pbh(_mm512_maskz_loadu_ps(some, from + i));
        _mm512_mask_storeu_epi16(to + i, some, _mm512_castsi256_si512((__m256i)narrow));
    }
}

__attribute__((always_inline)) static inline void multiply_tile(const uint16_t *a, const uint16_t *b, int64_t depth,
                                                                float *out, int vectors) {
    __m512 sums[ROWS][MOST_VECTORS];
    UNROLL for (int r = 0; r < ROWS; r++) {
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = _mm512_loadu_ps(out + (r * vectors + v) * LANES);
    }
    for (int64_t k = 0; k < depth; k += 2) {
        __m512bh weights[MOST_VECTORS];
        UNROLL for (int v = 0; v < vectors; v++) weights[v] =
            (__m512bh)_mm512_loadu_si512(b + (k * vectors + 2 * v) * LANES);
        UNROLL for (int r = 0; r < ROWS; r++) {
            int32_t pair;
            memcpy(&pair, a + r * depth + k, sizeof pair);
            UNROLL for (int v = 0; v < vectors; v++) sums[r][v] =
                _mm512_dpbf16_ps(sums[r][v], (__m512bh)_mm512_set1_epi32(pair), weights[v]);
        }
    }
    UNROLL for (int r = 0; r < ROWS; r++) {
        UNROLL for (int v = 0; v < vectors; v++) _mm512_storeu_ps(out + (r * vectors + v) * LANES, sums[r][v]);
    }
}

void tc_bf16_multiply_avx512(const tc_bf16_panel *p) {
    for (int64_t row = 0; row < p->rows; row += ROWS) {
        UNROLL for (int vectors = 1; vectors <= MOST_VECTORS; vectors++) {
            if (p->width == vectors * LANES)
                multiply_tile(p->a + row * p->depth, p->b, p->depth, p->sums + row * p->width, vectors);
        }
    }
}
#endif
