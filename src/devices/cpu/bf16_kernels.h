/* Kernels for processors that multiply bfloat16. They stand beside those for AVX-512. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    TC_BF16_DEPTH = 32, /* a GEMM's depth is a multiple of this, */
    TC_BF16_ROWS = 96,  /* and its rows are in memory up to a multiple of this */
};

/* sums += A B, for one panel of up to four vectors. A is dense. B holds, for each two of its rows, a pair of numbers
 * for each of `width` columns, and the rows of `sums` are as wide. */
typedef struct {
    const uint16_t *a, *b;
    float *sums;
    int64_t rows, depth, width;
} tc_bf16_panel;

typedef struct {
    const char *name;
    bool (*available)(void);
    void (*round)(const float *from, int64_t count, uint16_t *to);
    void (*multiply)(const tc_bf16_panel *panel);
    bool beats_winograd; /* a direct convolution is faster than Winograd's in float32 */
} tc_bf16_kernels;

/* A row of NULLs follows the last. */
extern const tc_bf16_kernels tc_bf16_kernel_sets[];

void tc_bf16_round_avx512(const float *from, int64_t count, uint16_t *to);
void tc_bf16_multiply_avx512(const tc_bf16_panel *panel);
void tc_bf16_multiply_amx(const tc_bf16_panel *panel);
