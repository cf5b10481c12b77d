/* The block goes through the keys a tile at a time. Each row keeps its greatest score so far, and its sums relative to
 * that, which are scaled down whenever a greater one turns up.
 *
 * The threads form a square. Each holds SPAN x SPAN numbers of a tile: neighbouring rows, and every SIDE-th column. */
#include "devices/cuda/kernels/attention.h"
#include "devices/cuda/kernels/groups.cuh"

enum { TILE = TC_ATTENTION_TILE, SIDE = 16, SPAN = TILE / SIDE, SLICE = 16 };
static_assert(SIDE * SIDE == TC_CUDA_BLOCK, "the threads of a block form a square");

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name to declare.
#define FOR_SPAN(i) _Pragma("unroll") for (int i = 0; i < SPAN; i++)

/* An odd pitch spreads a column over the banks of shared memory. */
template <int COLUMNS> using panel = float[TILE][COLUMNS + 1];

struct matrix {
    tc_cuda_array array;
    int64_t start;
    uint32_t rows, columns;
};

DEVICE matrix matrix_at(const tc_cuda_array &array, uint32_t number, uint32_t rows, uint32_t columns) {
    return {array, (int64_t)number * rows * columns, rows, columns};
}

/* With zeros where the matrix ends. */
template <int COLUMNS>
DEVICE void load_panel(panel<COLUMNS> &to, const matrix &from, uint32_t top, uint32_t left, uint32_t self) {
    const uint32_t column = left + self % COLUMNS;
    for (uint32_t y = self / COLUMNS; y < TILE; y += TC_CUDA_BLOCK / COLUMNS) {
        const bool inside = top + y < from.rows && column < from.columns;
        to[y][self % COLUMNS] =
            inside ? load_float(from.array, from.start + (int64_t)(top + y) * from.columns + column) : 0;
    }
}

struct position {
    uint32_t self, number; /* of the thread in its block, and of the matrix */
    uint32_t top, left;    /* of the block's tile in the output */
    uint32_t row, column;  /* the thread's first, within a tile */
    int64_t bias;
};

/* Scores for the tile of keys from `first_key` on; -infinity past the last. */
DEVICE void find_scores(const tc_attention_args &a, const position &at, uint32_t first_key,
                        float (&scores)[SPAN][SPAN]) {
    __shared__ panel<SLICE> queries, keys;
    FOR_SPAN(i) FOR_SPAN(j) scores[i][j] = 0;
    for (uint32_t first = 0; first < a.depth; first += SLICE) {
        load_panel<SLICE>(queries, matrix_at(a.queries, at.number, a.query_count, a.depth), at.top, first, at.self);
        load_panel<SLICE>(keys, matrix_at(a.keys, at.number, a.key_count, a.depth), first_key, first, at.self);
        __syncthreads();
#pragma unroll 4
        for (int d = 0; d < SLICE; d++) {
            FOR_SPAN(i) FOR_SPAN(j) scores[i][j] += queries[at.row + i][d] * keys[at.column + j * SIDE][d];
        }
        __syncthreads();
    }
    FOR_SPAN(i) FOR_SPAN(j) {
        const uint32_t query = at.top + at.row + i, key = first_key + at.column + j * SIDE;
        scores[i][j] = key < a.key_count ? a.scale * scores[i][j] : -INFINITY;
        if (a.bias.data && query < a.query_count && key < a.key_count)
            scores[i][j] += load_float(a.bias, at.bias + query * a.bias_row_step + key * a.bias_column_step);
    }
}

DEVICE position position_of(const tc_attention_args &a, uint32_t thread) {
    position at;
    at.self = take(thread, TC_CUDA_BLOCK);
    at.left = take(thread, (a.value_depth - 1) / TILE + 1) * TILE;
    at.top = take(thread, (a.query_count - 1) / TILE + 1) * TILE;
    at.number = thread;
    at.row = at.self / SIDE * SPAN;
    at.column = at.self % SIDE;
    int64_t starts[2];
    locate(a.matrices, at.number, starts);
    at.bias = starts[1];
    return at;
}

TEAM_KERNEL(attention, tc_attention_args) {
    __shared__ panel<TILE> weights, values;
    const position at = position_of(a, thread);
    float peak[SPAN], total[SPAN] = {}, sums[SPAN][SPAN] = {}, scores[SPAN][SPAN];
    FOR_SPAN(i) peak[i] = -INFINITY;

    for (uint32_t first_key = 0; first_key < a.key_count; first_key += TILE) {
        find_scores(a, at, first_key, scores);
        FOR_SPAN(i) {
            float raised = peak[i];
            FOR_SPAN(j) raised = greater(raised, scores[i][j]);
            raised = across_team(SIDE, raised, [](float x, float y) { return greater(x, y); });
            const float level = raised == -INFINITY ? 0 : raised; /* A mask may hide every key so far. */
            const float fading = expf(peak[i] - level);
            peak[i] = raised;
            total[i] *= fading;
            FOR_SPAN(j) {
                sums[i][j] *= fading;
                total[i] += weights[at.row + i][at.column + j * SIDE] = expf(scores[i][j] - level);
            }
        }
        load_panel<TILE>(values, matrix_at(a.values, at.number, a.key_count, a.value_depth), first_key, at.left,
                         at.self);
        __syncthreads();
#pragma unroll 4
        for (int key = 0; key < TILE; key++) {
            FOR_SPAN(i) FOR_SPAN(j) sums[i][j] += weights[at.row + i][key] * values[key][at.column + j * SIDE];
        }
        __syncthreads();
    }

    const matrix out = matrix_at(a.out, at.number, a.query_count, a.value_depth);
    FOR_SPAN(i) {
        const float whole = team_sum(SIDE, total[i]);
        FOR_SPAN(j) {
            const uint32_t row = at.top + at.row + i, column = at.left + at.column + j * SIDE;
            if (row < out.rows && column < out.columns)
                store_float(a.out, out.start + (int64_t)row * out.columns + column, sums[i][j] / whole);
        }
    }
}
