/* The GEMM's microkernel, on which convolution, Winograd and MatMul all rest. */
#pragma once

#include "devices/cpu/kernels/vector.h"

enum { WIDTH = PANEL_VECTORS * LANES };

typedef vec tile_sums[TC_TILE_ROWS][PANEL_VECTORS];

/* `vectors` is a constant wherever these are inlined, so the loops unroll and the sums stay in registers.
 * Only the last vector may be ragged. */
INLINE int64_t lanes_in(int v, int vectors, int64_t columns) { return v + 1 < vectors ? LANES : columns - v * LANES; }

INLINE void start_sums(tile_sums sums, const tc_tile *t, int64_t column, int64_t columns, int vectors) {
    UNROLL for (int v = 0; v < vectors; v++) {
        const vec bias = t->bias ? load(t->bias + column + v * LANES) : splat(0);
        UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) sums[r][v] = bias;
    }
    if (!t->residual) return;
    UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) {
        const float *row = t->residual + tc_min(r, t->rows - 1) * t->residual_pitch + column;
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] +=
            load_some(row + v * LANES, lanes_in(v, vectors, columns));
    }
}

INLINE void apply_epilogue(tile_sums sums, const tc_tile *t, int64_t column, int64_t columns, int vectors) {
    if (t->clamp) {
        const tc_clamp_range clamp = *t->clamp;
        UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) {
            UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = clamped(sums[r][v], clamp);
        }
    }
    float *out = t->out + column;
    const int64_t rows = t->rows, pitch = t->out_pitch;
    UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) {
        if (r >= rows) break;
        UNROLL for (int v = 0; v < vectors; v++)
            store_some(out + r * pitch + v * LANES, sums[r][v], lanes_in(v, vectors, columns));
    }
}

INLINE void add_run(tile_sums sums, const float *const a[TC_TILE_ROWS], const float *b, int64_t first, int64_t end,
                    int rows, int vectors, tc_prefetch_stream *ahead) {
    _Pragma("GCC unroll 2") for (int64_t k = first; k < end; k++, ahead->next += ahead->step) {
        __builtin_prefetch((const void *)ahead->next, 0, 2); /* NOLINT(performance-no-int-to-ptr): it is never read. */
        vec weights[PANEL_VECTORS];
        UNROLL for (int v = 0; v < vectors; v++) weights[v] = load(b + (k * vectors + v) * LANES);
        UNROLL for (int r = 0; r < rows; r++) {
            UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = scale_add(a[r][k], weights[v], sums[r][v]);
        }
    }
}

INLINE void add_products(tile_sums sums, const tc_tile *t, int64_t column, int height, int vectors) {
    const int64_t depth = t->depth, width = vectors * LANES;
    const float *b = t->b + column * t->b_rows + t->b_first_row * width;
    tc_prefetch_stream ahead = {(uintptr_t)b + t->ahead.next, t->ahead.step};
    for (int64_t tap = 0; tap < t->taps; tap++, b += depth * width) {
        const float *const *rows = t->a + tap * TC_TILE_ROWS;
        if (!rows[0]) continue;
        const float *a[TC_TILE_ROWS];
        UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) a[r] = rows[r] + t->a_offset;
        add_run(sums, a, b, 0, depth, height, vectors, &ahead);
    }
}

INLINE void multiply_panel(const tc_tile *t, int64_t column, int64_t columns, int height, int vectors) {
    UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) claim(t->out + (TC_TILE_ROWS + r) * t->out_pitch + column, vectors);
    tile_sums sums;
    start_sums(sums, t, column, columns, vectors);
    add_products(sums, t, column, height, vectors);
    apply_epilogue(sums, t, column, columns, vectors);
}

static void KERNEL(multiply)(const tc_tile *tile) {
    int64_t column = 0;
    for (; tile->rows < TC_TILE_ROWS && column + WIDTH <= tile->columns; column += WIDTH)
        multiply_panel(tile, column, WIDTH, TC_TILE_ROWS - 1, PANEL_VECTORS);
    for (; column + WIDTH <= tile->columns; column += WIDTH)
        multiply_panel(tile, column, WIDTH, TC_TILE_ROWS, PANEL_VECTORS);
    const int64_t left = tile->columns - column;
    UNROLL for (int vectors = 1; vectors <= PANEL_VECTORS; vectors++) {
        if (tc_ceil_div(left, LANES) == vectors) multiply_panel(tile, column, left, TC_TILE_ROWS, vectors);
    }
}

INLINE void add_sums_to(float *out, float sign, tile_sums sums, int64_t rows, int64_t pitch) {
    UNROLL for (int r = 0; r < TC_TILE_ROWS; r++, out += pitch) {
        if (r >= rows) break;
        UNROLL for (int v = 0; v < PANEL_VECTORS; v++)
            store(out + v * LANES, scale_add(sign, sums[r][v], load(out + v * LANES)));
    }
}

static void KERNEL(multiply_twice)(const tc_tile *t, tc_tile_echo echo) {
    for (int64_t column = 0; column < t->columns; column += WIDTH) {
        for (int64_t r = 0; r < t->rows; r++) {
            tc_prefetch(t->out + r * t->out_pitch + column, WIDTH);
            if (echo.out) tc_prefetch(echo.out + r * t->out_pitch + column, WIDTH);
        }
        tile_sums sums = {0};
        add_products(sums, t, column, TC_TILE_ROWS, PANEL_VECTORS);
        add_sums_to(t->out + column, 1, sums, t->rows, t->out_pitch);
        if (echo.out) add_sums_to(echo.out + column, echo.sign, sums, t->rows, t->out_pitch);
    }
}

INLINE void multiply_point_panel(const tc_point_gemm *p, int64_t column, int vectors, tc_prefetch_stream *ahead) {
    const float *b = p->b + column * p->depth;
    for (int64_t row = 0; row < p->rows; row += TC_TILE_ROWS) {
        const float *a[TC_TILE_ROWS];
        UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) a[r] = p->a + tc_min(row + r, p->rows - 1) * p->a_pitch;
        float *out = p->out + row * TC_WINOGRAD_STRIP + column;
        for (int64_t k = 0; k < p->depth; k += p->run) {
            if (p->pixels->next < p->pixels->end) tc_prefetch(*p->pixels->next++, TC_WINOGRAD_STRIP);
            tile_sums sums = {0};
            add_run(sums, a, b, k, tc_min(k + p->run, p->depth), TC_TILE_ROWS, vectors, ahead);
            UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) {
                UNROLL for (int v = 0; v < vectors; v++) {
                    float *to = out + r * TC_WINOGRAD_STRIP + v * LANES;
                    store(to, k || p->adds ? sums[r][v] + load(to) : sums[r][v]);
                }
            }
        }
    }
}

static void KERNEL(multiply_point)(const tc_point_gemm *gemm) {
    const tc_point_gemm p = *gemm; /* a copy that the stores cannot alias */
    const int64_t products = tc_ceil_div(p.rows, TC_TILE_ROWS) * tc_ceil_div(p.columns, WIDTH) * p.depth;
    tc_prefetch_stream ahead = {(uintptr_t)p.later, tc_ceil_div(p.later_count * (int64_t)sizeof(float), products)};
    int64_t column = 0;
    for (; column + WIDTH <= p.columns; column += WIDTH) multiply_point_panel(&p, column, PANEL_VECTORS, &ahead);
    UNROLL for (int vectors = 1; vectors < PANEL_VECTORS; vectors++) {
        if (p.columns - column == vectors * LANES) multiply_point_panel(&p, column, vectors, &ahead);
    }
}
