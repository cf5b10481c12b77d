/* A job is work that the host cannot lay out as streams, since its addresses depend on data, or its tensors are no
 * maps. T0 of every Tensix core runs its kernel on a share of the items. Numbers are float32, and an address of
 * 0xFFFFFFFF is an absent operand. */
#pragma once

#include "devices/blackhole/firmware/chip.h"
#include "graph/decoding.h"

#define TC_BH_ABSENT UINT32_MAX

typedef struct {
    float low, high;
} tc_bh_clamp_range;

/* NHWC. Rows of a matrix are images of one pixel. */
typedef struct {
    tc_bh_address data;
    uint32_t images, height, width, channels, pitch;
} tc_bh_nhwc;

/* The same in planes. Steps count bytes. */
typedef struct {
    tc_bh_address data;
    uint32_t images, height, width, channels, line_step, plane_step;
} tc_bh_planes;

/* out = clamp(conv(in, weights) + bias + residual), in float32, which the matrix unit lacks. */
typedef struct {
    tc_bh_nhwc in, residual, out;
    uint32_t window[2], stride[2], dilation[2], padding[2];
    tc_bh_clamp_range clamp;
    tc_bh_address bias, weights; /* [filter][tap][channel] */
} tc_bh_float_gemm;

/* ---- Element by element. Operand 0 is the output. */
enum { TC_BH_RANK = 8, TC_BH_OPERANDS = 4, TC_BH_CONSTANT = TC_BH_OPERANDS - 1, TC_BH_MOST_STEPS = 16 };

typedef enum {
    TC_BH_ADD,
    TC_BH_SUB,
    TC_BH_MUL,
    TC_BH_DIV,
    TC_BH_MIN,
    TC_BH_MAX,
    TC_BH_ABS,
    TC_BH_NEG,
    TC_BH_RECIPROCAL,
    TC_BH_SQRT,
    TC_BH_FLOOR,
    TC_BH_EXP,
    TC_BH_LOG,
    TC_BH_SIN,
    TC_BH_COS,
    TC_BH_TANH,
    TC_BH_SIGMOID,
    TC_BH_ERF,
    TC_BH_GELU,
    TC_BH_REPLACE,
    TC_BH_PRELU,
} tc_bh_function;

/* As a tc_chain_step. */
typedef struct {
    uint32_t function, operand, swapped;
    float constant;
    float replaced; /* Replace puts the constant in the place of this. */
} tc_bh_step;

typedef struct {
    tc_bh_address data[TC_BH_OPERANDS];
    uint32_t rank, operands, dim[TC_BH_RANK];
    int32_t step[TC_BH_OPERANDS][TC_BH_RANK]; /* in bytes */
    uint32_t element_bytes;                   /* of a copy */
    tc_bh_address steps;
    uint32_t step_count;
} tc_bh_iterator;

/* Softmax works over rows of this length. */
typedef struct {
    tc_bh_address in, out;
    uint32_t length;
} tc_bh_rows;

/* A group norm's sums are [image][plane][band][4][16]. Without a scale, each channel gets its group's mean. With one,
 * the sums are of squares, and it gets a gain and an offset, which takes the mean's place. */
typedef struct {
    tc_bh_address sums, gains, offsets, scale, bias;
    uint32_t channels, groups, bands;
    float count, epsilon;
} tc_bh_moments;

/* ---- The bird's-eye view. The operands are those of graph/params.h and graph/maps.h. */

/* A blend of pixels takes so many channels at a time. L1 holds so many granules, of up to so many bytes. */
enum { TC_BH_BLEND_CHANNELS = 128, TC_BH_GRANULES = 72, TC_BH_GRANULE = 5632, TC_BH_MOST_WARPS = 1024 };

/* A granule is 2^bits neighbouring pixels, and the one after them, which fit `room`. */
static inline uint32_t tc_bh_granule_bits(uint32_t pixel_bytes, uint32_t room) {
    uint32_t bits = 0;
    while (bits < 4 && (pixel_bytes << (bits + 1)) + 4 * TC_BH_BLEND_CHANNELS <= room) bits++;
    return bits;
}

/* BEVPool's table starts with the offset of each Tensix core's list, and of the last one's end, in words. Each entry of
 * a list starts with a word that holds a code and a number. Further words are in brackets. */
typedef enum {
    TC_BH_POOL_BATCH,  /* [a tc_bh_pool_batch] */
    TC_BH_POOL_POINTS, /* count [a granule's slot << 24 | the pixel in that << 16 | the depth's place in L1] */
    TC_BH_POOL_CELL,   /* cell: gets the sum of the points since the last */
    TC_BH_POOL_CODES = 4
} tc_bh_pool_code;

enum {
    TC_BH_POOL_RUN = 32 /* points */,
    TC_BH_POOL_GRANULE = 2048 /* bytes */,
    TC_BH_DEPTH_LINE = 256 /* floats */,
    TC_BH_POOL_SLOTS = 128
};

/* What the points that follow need in L1, slot by slot. Each list ends at TC_BH_ABSENT, unless it is full. */
typedef struct {
    uint32_t granules[TC_BH_POOL_SLOTS], depth_lines[TC_BH_POOL_SLOTS];
} tc_bh_pool_batch;

typedef struct {
    tc_bh_address depth, table;
    tc_bh_nhwc features, out;
} tc_bh_bev_pool;

typedef struct {
    tc_bh_nhwc history, current, out;
    tc_bh_address entries, transforms, flag;
    uint32_t slots;
} tc_bh_warp;

typedef struct {
    tc_bh_address state, value, entry;
    uint32_t entries, bytes;
} tc_bh_store;

/* out = history[entry] at each cell's source, as Accumulate finds it, or 0. */
typedef struct {
    tc_bh_planes history, out;
    tc_bh_address entry, decay, warp;
} tc_bh_shift;

typedef struct {
    tc_bh_address in, grid, out; /* row-major */
    uint32_t channels, height, width, points, aligns_corners, repeats_border;
} tc_bh_grid_sample;

typedef struct {
    tc_bh_nhwc features, depth, out;
    tc_bh_address grid, bins[2], bin_weights[2], seen;
    float base_weight, least_total;
} tc_bh_lift;

/* ---- Along one axis of a plain tensor, which is [outer, size, inner] */

typedef enum { TC_BH_SUM, TC_BH_MEAN, TC_BH_GREATEST, TC_BH_LEAST } tc_bh_fold;

typedef struct {
    tc_bh_address in, out, indices;
    uint32_t outer, size, inner;
    uint32_t chosen; /* along the axis */
    uint32_t fold, last_wins, element_bytes, index_bytes;
    uint32_t exclusive, reverse; /* of a running sum */
} tc_bh_lines;

/* ---- TopK and Peaks choose the best of each line in three rounds. A line is cut into bands, and a band into groups.
 */

typedef enum {
    TC_BH_FIND_MAXIMA, /* of each group */
    TC_BH_KEEP_BEST,   /* in each band, of those that the maxima leave a chance */
    TC_BH_RANK_BEST,
} tc_bh_selection_round;

/* The bands' lists of keys are interleaved in runs of so many, since most are short. A key of 0 ends one. */
enum { TC_BH_KEY_RUN = 16 };

/* The bands of Peaks are interleaved in runs of so many pixels. It is a prime, so that no band keeps to one column. */
enum { TC_BH_PEAK_RUN = 23 };

typedef struct {
    uint32_t round, bands, groups, chosen, finds_peaks;
    tc_bh_address maxima, lists;
    tc_bh_lines lines;             /* of TopK */
    tc_bh_planes logits, features; /* of Peaks */
    float limit;
    tc_bh_address out[3];
} tc_bh_selection;

typedef struct {
    tc_lookup_params params;
    tc_bh_planes features;
    tc_bh_address places, offsets, out[3];
} tc_bh_lookup;

/* ---- Attention, as in graph/params.h */

enum { TC_BH_MOST_FLOATS = 32 << 10 }; /* that a kernel may keep in L1, in each of three rows */

typedef struct {
    tc_bh_address queries, keys, values, bias, row_bias, column_bias, turns, out;
    uint32_t heads, query_count, key_count, depth, value_depth, columns;
    uint32_t query_pitch, key_pitch, value_pitch;
    uint32_t bias_step[4], guarded, causal;
    float scale;
} tc_bh_attention;

typedef enum {
    TC_BH_FLOAT_GEMM,
    TC_BH_COPY,
    TC_BH_CHAIN,
    TC_BH_SOFTMAX,
    TC_BH_MOMENTS,
    TC_BH_BEV_POOL,
    TC_BH_STORE,
    TC_BH_WARP,
    TC_BH_SHIFT,
    TC_BH_LIFT,
    TC_BH_GRID_SAMPLE,
    TC_BH_SELECT,
    TC_BH_CENTER_LOOKUP,
    TC_BH_REDUCE,
    TC_BH_RUNNING_SUM,
    TC_BH_ARG,
    TC_BH_GATHER,
    TC_BH_ATTENTION,
} tc_bh_kernel;

typedef struct {
    uint32_t kernel, items;
    union {
        tc_bh_float_gemm gemm;
        tc_bh_iterator iterator;
        tc_bh_rows rows;
        tc_bh_moments moments;
        tc_bh_bev_pool bev_pool;
        tc_bh_store store;
        tc_bh_warp warp;
        tc_bh_shift shift;
        tc_bh_lift lift;
        tc_bh_grid_sample grid_sample;
        tc_bh_selection selection;
        tc_bh_lookup lookup;
        tc_bh_lines lines;
        tc_bh_attention attention;
        uint32_t words[54];
    };
} tc_bh_job;
_Static_assert(sizeof(tc_bh_job) == 224, "the host and the firmware lay a job out alike");

/* A kernel reads through a cache with lines of this size. */
enum { TC_BH_CACHE_LINE = 1024, TC_BH_CACHE_LINES = 128 };
