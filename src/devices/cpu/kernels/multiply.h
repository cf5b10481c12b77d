/* The GEMM's microkernel, on which convolution, Winograd and MatMul all rest. */
#pragma once

#include "devices/cpu/kernels/vector.h"

enum { WIDTH = PANEL_VECTORS * LANES };

typedef vec tile_sums[TC_TILE_ROWS][PANEL_VECTORS];

/* `rows` and `vectors` are constants wherever these are inlined, so the loops unroll and the sums stay in registers.
 * They just fit: with two steps written out in one loop, GCC spills some, and the kernel takes twice as long. */
INLINE void add_step(vec (*sums)[PANEL_VECTORS], const float *const *a, const float *b, int64_t k, int rows,
                     int vectors, bool starts, tc_prefetch_stream *ahead) {
    if (ahead) prefetch_next(ahead);
    vec weights[PANEL_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) weights[v] = load(b + (k * vectors + v) * LANES);
    UNROLL for (int r = 0; r < rows; r++) {
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] =
            starts ? a[r][k] * weights[v] : scale_add(a[r][k], weights[v], sums[r][v]);
    }
}

INLINE void add_run(tile_sums sums, const float *const *a, const float *b, int64_t first, int64_t end, int rows,
                    int vectors, tc_prefetch_stream *ahead) {
    _Pragma("GCC unroll 2") for (int64_t k = first; k < end; k++) {
        add_step(sums, a, b, k, rows, vectors, false, ahead);
    }
}

/* A short run is a few percent faster if its first step starts the sums, and its loop gets whole pairs of steps. */
INLINE void put_products(float *out, int64_t pitch, bool adds, const float *const a[TC_TILE_ROWS], const float *b,
                         int64_t length, int vectors, tc_prefetch_stream *ahead) {
    tile_sums sums;
    add_step(sums, a, b, 0, TC_TILE_ROWS, vectors, true, ahead);
    if (length % 2 == 0) add_step(sums, a, b, 1, TC_TILE_ROWS, vectors, false, ahead);
    add_run(sums, a, b, 2 - length % 2, length, TC_TILE_ROWS, vectors, ahead);
    UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) {
        UNROLL for (int v = 0; v < vectors; v++) {
            float *to = out + r * pitch + v * LANES;
            store(to, adds ? sums[r][v] + load(to) : sums[r][v]);
        }
    }
}

/* Puts the sums of the next run of the `left` products in `out`, and returns its length. `a` moves on to the next. */
INLINE int64_t put_run(float *out, int64_t pitch, bool adds, const float *a[TC_TILE_ROWS], const float *b, int64_t left,
                       bool short_runs, int vectors, tc_prefetch_stream *ahead) {
    if (!short_runs || left < TC_SHORT_RUN) {
        put_products(out, pitch, adds, a, b, left, vectors, ahead);
        return left;
    }
    put_products(out, pitch, adds, a, b, TC_SHORT_RUN, vectors, ahead); /* A constant length is faster. */
    UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) a[r] += TC_SHORT_RUN;
    return TC_SHORT_RUN;
}

/* Only the last vector may be ragged. */
INLINE int64_t lanes_in(int v, int vectors, int64_t columns) { return v + 1 < vectors ? LANES : columns - v * LANES; }

INLINE const float *residual_row(const tc_tile *t, int r, int64_t column) {
    return t->residual + tc_min(r, t->rows - 1) * t->residual_pitch + column;
}

INLINE void start_sums(tile_sums sums, const tc_tile *t, int64_t column, int64_t columns, int vectors) {
    UNROLL for (int v = 0; v < vectors; v++) {
        const vec bias = t->bias ? load(t->bias + column + v * LANES) : splat(0);
        UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) sums[r][v] = bias;
    }
    if (!t->residual) return;
    UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) {
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] +=
            load_some(residual_row(t, r, column) + v * LANES, lanes_in(v, vectors, columns));
    }
}

/* sums = bias + residual + A B. The total of short runs waits on the stack. */
INLINE void sum_products(tile_sums sums, const tc_tile *t, int64_t column, int64_t columns, int height, int vectors,
                         bool short_runs) {
    const int64_t depth = t->depth, width = vectors * LANES;
    const float *b = t->b + column * t->b_rows + t->b_first_row * width;
    tc_prefetch_stream ahead = {(uintptr_t)b + t->ahead.next + column * t->ahead_skew, t->ahead.step};
    _Alignas(vec) float total[TC_TILE_ROWS * WIDTH];
    bool started = false;
    if (!short_runs) start_sums(sums, t, column, columns, vectors);
    for (int64_t tap = 0; tap < t->taps; tap++, b += depth * width) {
        const float *const *rows = t->a + tap * TC_TILE_ROWS;
        if (!rows[0]) continue;
        const float *a[TC_TILE_ROWS];
        UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) a[r] = rows[r] + t->a_offset;
        if (!short_runs) add_run(sums, a, b, 0, depth, height, vectors, &ahead);
        for (int64_t k = 0; short_runs && k < depth; started = true) {
            k += put_run(total, WIDTH, started, a, b + k * width, depth - k, true, vectors, &ahead);
            __asm__("" : : "r"(total) : "memory"); /* The compiler must not give it the sums' registers. */
        }
    }
    if (short_runs) start_sums(sums, t, column, columns, vectors);
    if (!started) return;
    UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) {
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] += load(total + r * WIDTH + v * LANES);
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

INLINE void multiply_panel(const tc_tile *t, int64_t column, int64_t columns, int height, int vectors,
                           bool short_runs) {
    UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) claim(t->out + (TC_TILE_ROWS + r) * t->out_pitch + column, vectors);
    if (short_runs && t->residual) {
        UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) tc_prefetch(residual_row(t, r, column), vectors * LANES);
    }
    tile_sums sums;
    sum_products(sums, t, column, columns, height, vectors, short_runs);
    apply_epilogue(sums, t, column, columns, vectors);
}

INLINE void multiply_tile(const tc_tile *tile, bool short_runs) {
    int64_t column = 0;
    for (; !short_runs && tile->rows < TC_TILE_ROWS && column + WIDTH <= tile->columns; column += WIDTH)
        multiply_panel(tile, column, WIDTH, TC_TILE_ROWS - 1, PANEL_VECTORS, false);
    for (; column + WIDTH <= tile->columns; column += WIDTH)
        multiply_panel(tile, column, WIDTH, TC_TILE_ROWS, PANEL_VECTORS, short_runs);
    const int64_t left = tile->columns - column;
    UNROLL for (int vectors = 1; vectors <= PANEL_VECTORS; vectors++) {
        if (tc_ceil_div(left, LANES) == vectors) multiply_panel(tile, column, left, TC_TILE_ROWS, vectors, short_runs);
    }
}

static void KERNEL(multiply)(const tc_tile *tile) {
    tile->short_runs ? multiply_tile(tile, true) : multiply_tile(tile, false);
}

/* With one row, each weight is used once, so memory sets the pace. It is faster when read in four places
 * at once, so each quarter of the depth takes a row of the sums. */
INLINE void multiply_row_panel(const tc_tile *t, int64_t column, int64_t columns, int vectors) {
    enum { PARTS = 4 };
    const int64_t part = t->depth / PARTS;
    const float *a = t->a[0], *b = t->b + column * t->depth;
    tile_sums sums;
    start_sums(sums, t, column, columns, vectors);
    UNROLL for (int p = 1; p < PARTS; p++) { UNROLL for (int v = 0; v < vectors; v++) sums[p][v] = splat(0); }
    for (int64_t k = 0; k < part; k++) {
        UNROLL for (int p = 0; p < PARTS; p++) add_step(sums + p, &a, b, p * part + k, 1, vectors, false, NULL);
    }
    add_run(sums, &a, b, PARTS * part, t->depth, 1, vectors, NULL);
    UNROLL for (int v = 0; v < vectors; v++) sums[0][v] = (sums[0][v] + sums[1][v]) + (sums[2][v] + sums[3][v]);
    apply_epilogue(sums, t, column, columns, vectors);
}

static void KERNEL(multiply_row)(const tc_tile *tile) {
    tc_tile t = *tile;
    t.rows = 1; /* as a constant */
    for (int64_t column = 0; column < t.columns; column += WIDTH) {
        const int64_t columns = tc_min(WIDTH, t.columns - column);
        UNROLL for (int vectors = 1; vectors <= PANEL_VECTORS; vectors++) {
            if (tc_ceil_div(columns, LANES) == vectors) multiply_row_panel(&t, column, columns, vectors);
        }
    }
}

INLINE void prefetch_strip(tc_prefetch_queue *queue) {
    if (queue->next < queue->end) tc_prefetch(*queue->next++, TC_STRIP);
}

INLINE void add_sums_to(tc_product_target to, tile_sums sums, int64_t rows, int64_t pitch, int64_t column) {
    UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) {
        if (r >= rows) break;
        UNROLL for (int v = 0; v < PANEL_VECTORS; v++) {
            const int64_t c = column + v * LANES;
            vec before = to.before ? load(to.before + r * pitch + c) : splat(0);
            if (to.bias) before += load(to.bias + c);
            store(to.out + r * pitch + c, scale_add(to.sign, sums[r][v], before));
        }
    }
}

static void KERNEL(multiply_twice)(const tc_quarter_gemm *g) {
    enum { RUN = 4 * TC_STRIP / WIDTH, SHARE = 4 * TC_TILE_ROWS /* of the next rows, that a run prefetches */ };
    const int64_t depth = g->depth;
    tc_prefetch_queue ahead = g->ahead;
    const float *a[TC_TILE_ROWS], *next_rows = g->a + TC_TILE_ROWS * depth;
    UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) a[r] = g->a + tc_min(r, g->rows - 1) * depth;
    for (int64_t column = 0; column < TC_STRIP; column += WIDTH) {
        const float *b = g->b + column * g->b_rows;
        tile_sums sums;
        UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) {
            UNROLL for (int v = 0; v < PANEL_VECTORS; v++) sums[r][v] = splat(0);
        }
        int64_t k = 0;
        for (; k + RUN <= depth; k += RUN, next_rows += SHARE) {
            tc_prefetch(next_rows, SHARE);
            prefetch_strip(&ahead);
            add_run(sums, a, b, k, k + RUN, TC_TILE_ROWS, PANEL_VECTORS, NULL);
        }
        add_run(sums, a, b, k, depth, TC_TILE_ROWS, PANEL_VECTORS, NULL);
        add_sums_to(g->targets[0], sums, g->rows, g->pitch, column);
        if (g->targets[1].out) add_sums_to(g->targets[1], sums, g->rows, g->pitch, column);
    }
}

INLINE void multiply_point_panel(const tc_point_gemm *p, int64_t column, int vectors, tc_prefetch_stream *ahead) {
    const float *b = p->b + column * p->depth;
    for (int64_t row = 0; row < p->rows; row += TC_TILE_ROWS) {
        const float *a[TC_TILE_ROWS];
        UNROLL for (int r = 0; r < TC_TILE_ROWS; r++) a[r] = p->a + tc_min(row + r, p->rows - 1) * p->a_pitch;
        for (int64_t k = 0; k < p->depth;) {
            prefetch_strip(p->pixels);
            k += put_run(p->out + row * TC_STRIP + column, TC_STRIP, k || p->adds, a, b + k * vectors * LANES,
                         p->depth - k, p->short_runs, vectors, ahead);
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
