/* The innermost loops. They are written once, in kernels/, over a vector type, and compiled for each instruction set.
 * All take any count and any alignment, and touch nothing past the counts. */
#pragma once

#include <stddef.h>

#include "graph/params.h"

enum { TC_TILE_ROWS = 6, TC_LINE_FLOATS = 16 /* in a cache line */ };

/* A sum's rounding error grows with its length. Where that matters, runs of so many products are summed apart and then
 * added together, which takes about 3 % longer. */
enum { TC_SHORT_RUN = 32 };

/* Prefetches short runs that lie far apart, which the processor does not foresee. */
static inline void tc_prefetch(const float *first, int64_t count) {
    for (int64_t i = 0; i < count; i += TC_LINE_FLOATS) __builtin_prefetch(first + i);
}

/* Memory is idle while the microkernel multiplies, so it prefetches what comes later: a little with each product.
 */
typedef struct {
    uintptr_t next, step; /* They may run past any array. */
} tc_prefetch_stream;

/* A few rows of a GEMM: out = clamp(bias + residual + A B).
 * A is given as row pointers, TC_TILE_ROWS for each tap, so a convolution needs no copy of its input.
 * B is in panels of `panel_width` columns, the last narrowed to whole vectors, each stored row after row. */
typedef struct {
    const float *const *a; /* a tap whose first pointer is NULL is all zeros; rows past `rows` must be readable */
    int64_t a_offset;      /* added to each pointer */
    int64_t taps, depth;   /* the sum runs over `depth` elements of each tap */
    bool short_runs;
    const float *b; /* the first panel */
    int64_t b_rows; /* of a whole panel */
    int64_t b_first_row;
    const float *bias;     /* optional; padded to whole vectors */
    const float *residual; /* optional; may be `out` */
    float *out;
    int64_t residual_pitch, out_pitch;
    int64_t rows, columns;
    const tc_clamp_range *clamp; /* optional */
    tc_prefetch_stream ahead;    /* optional; it counts from the start of the rows of each panel, */
    int64_t ahead_skew;          /* and so many bytes further for each column before that panel */
} tc_tile;

/* Winograd's and Strassen's schemes multiply so many columns at once. It is a multiple of every panel width. */
enum { TC_STRIP = 64 };

/* Strips that will soon be needed. The microkernel prefetches one for each run of products that it sums. */
typedef struct {
    const float **next, **end;
} tc_prefetch_queue;

/* out = before + bias + sign A B */
typedef struct {
    float *out;
    const float *before, *bias; /* optional; `before` may be `out` */
    float sign;
} tc_product_target;

/* A tile of rows and one strip of a product in Strassen's scheme. A is dense, and the next tile's rows follow it.
 * B is packed as for tc_tile. */
typedef struct {
    const float *a, *b;
    int64_t rows, depth, b_rows, pitch;
    tc_product_target targets[2]; /* The second may have no `out`. */
    tc_prefetch_queue ahead;
} tc_quarter_gemm;

/* Winograd's schemes for three taps, by the pixels that they give along an axis. Each takes as many inputs as it has
 * points, and makes one product at each. The last points of the strided scheme share one weight. */
typedef enum { TC_FOUR, TC_SIX, TC_STRIDED } tc_winograd_scheme;
enum { TC_WINOGRAD_MOST = 9 }; /* points along an axis */

static inline int tc_winograd_pixels(tc_winograd_scheme scheme) { return scheme == TC_SIX ? 6 : 4; }
static inline int tc_winograd_weights(tc_winograd_scheme scheme) { return scheme == TC_SIX ? 8 : 6; }
static inline int tc_winograd_points(tc_winograd_scheme scheme) {
    return scheme == TC_STRIDED ? 9 : tc_winograd_weights(scheme);
}

/* out = A B, or out += A B: the product at one of Winograd's points. B is packed as for tc_tile. The rows of `out` are
 * a strip long and come in whole tiles, and `columns` is whole vectors. */
typedef struct {
    const float *a, *b;
    float *out;
    int64_t rows, depth, columns, a_pitch;
    bool short_runs, adds;
    const float *later; /* the next product's larger operand, of which so many floats are prefetched */
    int64_t later_count;
    tc_prefetch_queue *pixels;
} tc_point_gemm;

/* Where a tile of Winograd output goes. */
typedef struct {
    const float *bias;     /* padded to whole vectors */
    const float *residual; /* optional; may be `out` */
    float *out;
    int64_t residual_pitch, out_pitch, map_width;
    int64_t height, width, channels; /* of the part inside the map */
    tc_clamp_range clamp;
} tc_winograd_sink;

/* One line of a convolution whose groups are narrow: out = clamp(bias + residual + the sum over the rows).
 * A row is a line of the input under `taps` neighbouring taps, as a pointer for each of its pixels: result x meets
 * pixel x stride + tap. There are pointers enough for whole tiles of results. */
enum { TC_LINE_TILE = 8 };
typedef struct {
    const float *const *pixels;
    int64_t first_tap; /* among all of a filter's */
} tc_line_row;

typedef struct {
    const tc_line_row *rows;
    int64_t row_count, taps, stride, filter_taps;
    int64_t groups, depth, columns; /* A depthwise convolution is one group of depth 1, whose columns read their own. */
    const float *weights;           /* [group, vector of columns, tap, depth, lane] */
    const float *bias;              /* [group, vector of columns, lane] */
    const float *residual;          /* optional; may be `out` */
    float *out;
    int64_t width, residual_pitch, out_pitch;
    tc_clamp_range clamp;
    uintptr_t later; /* the pixels that the next line will be the first to read, for prefetching */
} tc_conv_line;

/* A chain along `lines` runs of `count` elements. Steps and pitches are in elements; 0 repeats one. */
typedef struct {
    const tc_chain_params *params;
    const float *in[TC_CHAIN_INPUTS];
    float *out;
    int64_t in_step[TC_CHAIN_INPUTS], out_step, count;
    int64_t lines, in_pitch[TC_CHAIN_INPUTS], out_pitch;
} tc_chain_run;

/* What a query has gathered from the keys so far, relative to its greatest score. */
typedef struct {
    float peak, total;
} tc_attention_row;

/* `lines` runs of `count` numbers, which share one mean and one variance. */
typedef struct {
    const float *in, *scale, *bias; /* the last two have `count` numbers */
    float *out;
    int64_t lines, count, in_pitch, out_pitch;
    float epsilon;
    tc_clamp_range clamp;
} tc_norm_group;

typedef struct {
    const char *name;
    int lanes, panel_width;

    void (*multiply)(const tc_tile *tile);
    void (*multiply_row)(const tc_tile *tile); /* of one row and one tap, over the whole depth */
    void (*multiply_twice)(const tc_quarter_gemm *gemm);

    void (*depthwise)(const tc_conv_line *line);
    void (*grouped)(const tc_conv_line *line);

    void (*multiply_point)(const tc_point_gemm *gemm);
    /* Point p of the channels from `first` to `end` - 1 goes to out + p * point_stride, padded to whole vectors. */
    void (*winograd_input)(tc_winograd_scheme scheme, const float *const *patch, int64_t first, int64_t end, float *out,
                           int64_t point_stride);
    /* One row of the transformed weights from filters that lie as [depth, tap, width], `width` being whole vectors. */
    void (*winograd_weights)(tc_winograd_scheme scheme, int row, const float *taps, int64_t depth, int64_t width,
                             float *out, int64_t point_stride);
    void (*winograd_output)(tc_winograd_scheme scheme, const float *points, int64_t point_stride,
                            const tc_winograd_sink *sink);

    /* out = the weighted sum of the sources, in their order, on top of `start` if that is not NULL. */
    void (*blend)(const float *const *sources, const float *weights, int source_count, const float *start,
                  int64_t count, float *out);
    void (*blend_magnitudes)(const float *const *sources, const float *weights, int source_count, int64_t count,
                             float *out);
    /* NaN wins. `out` may be one of the sources. */
    void (*maximum)(const float *const *sources, int source_count, int64_t count, float *out);
    void (*chain)(const tc_chain_run *run);
    /* Turns each pair of numbers by a cosine and a sine, and scales it. */
    void (*rotate)(const float *in, const float *turns, float scale, int64_t count, float *out);
    void (*softmax)(const float *in, int64_t count, float *out);
    /* Turns more scores into weights, and scales the row's `sums` down if one of them is a new peak. */
    void (*weigh)(float *scores, int64_t count, tc_attention_row *row, float *sums, int64_t sum_count);
    void (*standardize)(const tc_norm_group *group);
} tc_cpu_microkernels;

typedef struct {
    const tc_cpu_microkernels *kernels;
    bool (*available)(void);
} tc_cpu_microkernel_set;

/* The fastest set comes first. The last runs anywhere, and a row of NULLs follows it. */
extern const tc_cpu_microkernel_set tc_cpu_microkernel_sets[];
