/* Depthwise and narrow grouped convolutions. A tile is eight neighbouring results. */
#pragma once

#include "devices/cpu/kernels/vector.h"

enum { MOST_LINE_TAPS = 7 };

typedef vec line_sums[TC_LINE_TILE];

INLINE void finish_tile(const tc_conv_line *l, const vec *sums, int count, int64_t x, int64_t channel, int64_t left) {
    UNROLL for (int i = 0; i < count; i++) {
        if (x + i >= l->width) break;
        vec y = sums[i];
        claim(l->out + (x + TC_LINE_TILE + i) * l->out_pitch + channel, 1);
        if (l->residual) y += load_some(l->residual + (x + i) * l->residual_pitch + channel, left);
        store_some(l->out + (x + i) * l->out_pitch + channel, clamped(y, l->clamp), left);
    }
}

/* `taps` and `stride` are constants wherever this is inlined, so each pixel is loaded once for all that it meets. */
INLINE void add_row(line_sums sums, const float *const *pixels, int64_t channel, int64_t left, const float *weights,
                    int taps, int stride) {
    vec own[MOST_LINE_TAPS];
    UNROLL for (int tap = 0; tap < taps; tap++) own[tap] = load(weights + tap * LANES);
    _Pragma("GCC unroll 21") for (int at = 0; at < (TC_LINE_TILE - 1) * stride + taps; at++) {
        const vec x = load_some(pixels[at] + channel, left);
        UNROLL for (int i = 0; i < TC_LINE_TILE; i++) {
            const int tap = at - i * stride;
            if (tap >= 0 && tap < taps) sums[i] = multiply_add(x, own[tap], sums[i]);
        }
    }
}

INLINE void depthwise_tile(const tc_conv_line *l, int64_t x, int64_t channel, int64_t left, int taps, int stride) {
    line_sums sums;
    UNROLL for (int i = 0; i < TC_LINE_TILE; i++) sums[i] = load(l->bias + channel);
    for (const tc_line_row *row = l->rows; row < l->rows + l->row_count; row++) {
        add_row(sums, row->pixels + x * stride, channel, left,
                l->weights + channel * l->filter_taps + row->first_tap * LANES, taps, stride);
    }
    finish_tile(l, sums, TC_LINE_TILE, x, channel, left);
}

INLINE void depthwise_line(const tc_conv_line *l, int taps, int stride) {
    for (int64_t x = 0; x < l->width; x += TC_LINE_TILE) {
        int64_t channel = 0;
        for (; channel + LANES <= l->columns; channel += LANES) depthwise_tile(l, x, channel, LANES, taps, stride);
        if (channel < l->columns) depthwise_tile(l, x, channel, (l->columns - channel) % LANES, taps, stride);
    }
}

/* A row has 3, 5 or 7 taps at stride 1 or 2, or else one tap at stride 1. */
static void KERNEL(depthwise)(const tc_conv_line *line) {
    const tc_conv_line l = *line; /* a copy that the stores cannot alias */
    switch (l.taps * 10 + l.stride) {
    case 31: depthwise_line(&l, 3, 1); break;
    case 32: depthwise_line(&l, 3, 2); break;
    case 51: depthwise_line(&l, 5, 1); break;
    case 52: depthwise_line(&l, 5, 2); break;
    case 71: depthwise_line(&l, 7, 1); break;
    case 72: depthwise_line(&l, 7, 2); break;
    default: depthwise_line(&l, 1, 1);
    }
}

/* The sums are so many vectors of filters, of TC_LINE_TILE / `vectors` results each. That is a constant wherever this
 * is inlined. With two vectors, each input is loaded half as often. */
INLINE void add_group(line_sums sums, const tc_conv_line *l, int64_t x, int64_t first_channel, const float *weights,
                      int vectors) {
    const int results = TC_LINE_TILE / vectors;
    const int64_t size = l->filter_taps * l->depth * LANES;
    for (const tc_line_row *row = l->rows; row < l->rows + l->row_count; row++) {
        const float *next = weights + row->first_tap * l->depth * LANES;
        for (int64_t tap = 0; tap < l->taps; tap++) {
            const float *in[TC_LINE_TILE];
            UNROLL for (int i = 0; i < results; i++) in[i] = row->pixels[(x + i) * l->stride + tap];
            _Pragma("GCC unroll 4") for (int64_t k = first_channel; k < first_channel + l->depth; k++, next += LANES) {
                UNROLL for (int i = 0; i < TC_LINE_TILE; i++) sums[i] =
                    scale_add(in[i % results][k], load(next + i / results * size), sums[i]);
            }
        }
    }
}

INLINE void grouped_tile(const tc_conv_line *l, int64_t x, int64_t group, int64_t column, int64_t packed, int vectors) {
    const int results = TC_LINE_TILE / vectors;
    for (const int64_t end = tc_min(x + TC_LINE_TILE, l->width); x < end; x += results) {
        line_sums sums;
        UNROLL for (int i = 0; i < TC_LINE_TILE; i++) sums[i] = load(l->bias + packed + i / results * LANES);
        add_group(sums, l, x, group * l->depth, l->weights + packed * l->filter_taps * l->depth, vectors);
        UNROLL for (int v = 0; v < vectors; v++)
            finish_tile(l, sums + v * results, results, x, group * l->columns + column + v * LANES,
                        l->columns - column - v * LANES);
    }
}

/* The groups are innermost, so that the pixels are read in the order in which they lie. */
static void KERNEL(grouped)(const tc_conv_line *line) {
    const tc_conv_line l = *line; /* a copy that the stores cannot alias */
    for (int64_t x = 0; x < l.width; x += TC_LINE_TILE) {
        for (int64_t group = 0, packed = 0; group < l.groups; group++) {
            for (int64_t column = 0, vectors; column < l.columns;
                 column += vectors * LANES, packed += vectors * LANES) {
                vectors = l.columns - column > LANES ? 2 : 1;
                vectors > 1 ? grouped_tile(&l, x, group, column, packed, 2)
                            : grouped_tile(&l, x, group, column, packed, 1);
            }
        }
    }
}
