/* Depthwise and narrow grouped convolutions. A tile is up to eight neighbouring results. */
#pragma once

#include "devices/cpu/kernels/vector.h"

enum { MOST_LINE_TAPS = 7, PAIR_TILE = 6 /* the most results of a tile that is two vectors wide */ };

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

/* A tile reads from more places than the processor can follow, so each prefetches a share of the next line. */
INLINE void depthwise_line(const tc_conv_line *l, int taps, int stride) {
    const int lines = TC_LINE_TILE * stride * stride * LANES / TC_LINE_FLOATS;
    tc_prefetch_stream ahead = {l->later, sizeof(float[TC_LINE_FLOATS])};
    for (int64_t x = 0; x < l->width; x += TC_LINE_TILE) {
        int64_t channel = 0;
        for (; channel + LANES <= l->columns; channel += LANES) {
            _Pragma("GCC unroll 32") for (int i = 0; i < lines; i++) prefetch_next(&ahead);
            depthwise_tile(l, x, channel, LANES, taps, stride);
        }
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

/* The sums are so many vectors of filters, of so many results each. Both are constants wherever this is inlined. With
 * two vectors, each input is loaded half as often. */
INLINE void grouped_tile(const tc_conv_line *l, int64_t x, int64_t group, int64_t column, int64_t packed, int results,
                         int vectors, tc_prefetch_stream *ahead) {
    const int64_t size = l->filter_taps * l->depth * LANES, first_channel = group * l->depth;
    line_sums sums[2];
    UNROLL for (int v = 0; v < vectors; v++) {
        UNROLL for (int i = 0; i < results; i++) sums[v][i] = load(l->bias + packed + v * LANES);
    }
    for (const tc_line_row *row = l->rows; row < l->rows + l->row_count; row++) {
        const float *next = l->weights + (packed * l->filter_taps + row->first_tap * LANES) * l->depth;
        for (int64_t tap = 0; tap < l->taps; tap++) {
            const float *in[TC_LINE_TILE];
            UNROLL for (int i = 0; i < results; i++) in[i] = row->pixels[(x + i) * l->stride + tap];
            _Pragma("GCC unroll 2") for (int64_t k = first_channel; k < first_channel + l->depth; k++, next += LANES) {
                prefetch_next(ahead);
                UNROLL for (int i = 0; i < results; i++) {
                    UNROLL for (int v = 0; v < vectors; v++) sums[v][i] =
                        scale_add(in[i][k], load(next + v * size), sums[v][i]);
                }
            }
        }
    }
    UNROLL for (int v = 0; v < vectors; v++)
        finish_tile(l, sums[v], results, x, group * l->columns + column + v * LANES, l->columns - column - v * LANES);
}

/* Two vectors' tiles have four to six results, so that they fit a short line with few to spare. */
INLINE void grouped_pair(const tc_conv_line *l, int64_t x, int64_t end, int64_t group, int64_t column, int64_t packed,
                         tc_prefetch_stream *ahead) {
    for (int64_t tiles = tc_ceil_div(end - x, PAIR_TILE); tiles; tiles--) {
        if (end - x > 5 * tiles) {
            grouped_tile(l, x, group, column, packed, 6, 2, ahead), x += 6;
        } else if (end - x > 4 * tiles) {
            grouped_tile(l, x, group, column, packed, 5, 2, ahead), x += 5;
        } else {
            grouped_tile(l, x, group, column, packed, 4, 2, ahead), x += 4;
        }
    }
}

/* All groups take a short span of the line in turn, so that the pixels are read about in the order in which they lie.
 * Each step of a tile prefetches its share of the next line. */
static void KERNEL(grouped)(const tc_conv_line *line) {
    enum { SPAN = 4 * TC_LINE_TILE };
    const tc_conv_line l = *line; /* a copy that the stores cannot alias */
    tc_prefetch_stream ahead = {l.later,
                                tc_ceil_div(PAIR_TILE * l.stride * l.stride * (int64_t)sizeof(float), l.filter_taps)};
    for (int64_t first = 0; first < l.width; first += SPAN) {
        const int64_t end = tc_min(first + SPAN, l.width);
        for (int64_t group = 0, packed = 0; group < l.groups; group++) {
            int64_t column = 0;
            for (; column + LANES < l.columns; column += 2 * LANES, packed += 2 * LANES)
                grouped_pair(&l, first, end, group, column, packed, &ahead);
            if (column >= l.columns) continue;
            for (int64_t x = first; x < end; x += TC_LINE_TILE)
                grouped_tile(&l, x, group, column, packed, TC_LINE_TILE, 1, &ahead);
            packed += LANES;
        }
    }
}
