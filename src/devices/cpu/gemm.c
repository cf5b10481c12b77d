#include "devices/cpu/gemm.h"

#include <string.h>

#include "devices/cpu/bf16_gemm.h"

/* A task's slice of A and one block of B stay together in a second-level cache of 512 KiB. */
enum { TASK_ROWS = 24 * TC_TILE_ROWS, BLOCK_DEPTH = 512, BLOCK_FLOATS = 32 << 10 };
enum { TASKS_PER_THREAD = 8, RESIDENT_FLOATS = 2 * BLOCK_FLOATS, STREAMED_ROWS = 8 * TASK_ROWS };

int64_t tc_packed_size(const tc_cpu_microkernels *kernels, const tc_matrix *matrix) {
    return matrix->taps * matrix->depth * tc_round_up(matrix->columns, kernels->lanes);
}

typedef float quad __attribute__((vector_size(4 * sizeof(float)), aligned(1), may_alias));

static void transpose_4x4(const char *from, int64_t from_bytes, float *to, int64_t to_pitch) {
    const quad a = *(const quad *)from, b = *(const quad *)(from + from_bytes),
               c = *(const quad *)(from + 2 * from_bytes), d = *(const quad *)(from + 3 * from_bytes);
    const quad ab_low = {a[0], b[0], a[1], b[1]}, ab_high = {a[2], b[2], a[3], b[3]}, cd_low = {c[0], d[0], c[1], d[1]},
               cd_high = {c[2], d[2], c[3], d[3]};
    *(quad *)to = (quad){ab_low[0], ab_low[1], cd_low[0], cd_low[1]};
    *(quad *)(to + to_pitch) = (quad){ab_low[2], ab_low[3], cd_low[2], cd_low[3]};
    *(quad *)(to + 2 * to_pitch) = (quad){ab_high[0], ab_high[1], cd_high[0], cd_high[1]};
    *(quad *)(to + 3 * to_pitch) = (quad){ab_high[2], ab_high[3], cd_high[2], cd_high[3]};
}

/* Packs a whole panel's first rows four at a time, if the matrix lies column after column. Returns how many. */
static int64_t pack_transposed(const tc_matrix *m, int64_t first, int64_t width, float *panel) {
    const int64_t rows = m->taps == 1 && m->depth_step == 1 ? m->depth / 4 * 4 : 0;
    const int64_t column_bytes = m->column_step * (int64_t)sizeof(float);
    for (int64_t k = 0; k < rows; k += 4) {
        const char *from = (const char *)m->data + first * column_bytes + k * sizeof(float);
        for (int64_t c = 0; c < width; c += 4)
            transpose_4x4(from + c * column_bytes, column_bytes, panel + k * width + c, width);
    }
    return rows;
}

void tc_pack_columns(const tc_cpu_microkernels *kernels, const tc_matrix *m, int64_t first, int64_t end,
                     float *packed) {
    for (; first < end; first += kernels->panel_width) {
        const int64_t columns = tc_min(kernels->panel_width, end - first), width = tc_round_up(columns, kernels->lanes);
        for (int64_t k = columns == width ? pack_transposed(m, first, width, packed) : 0; k < m->depth; k++) {
            for (int64_t tap = 0; tap < m->taps; tap++) {
                const char *from =
                    (const char *)m->data + (tap + k * m->depth_step + first * m->column_step) * sizeof(float);
                float *row = packed + (tap * m->depth + k) * width;
                if (m->column_step == 1 && columns == TC_LINE_FLOATS) {
                    memcpy(row, from, TC_LINE_FLOATS * sizeof(float)); /* A constant size needs no call. */
                } else if (m->column_step == 1) {
                    memcpy(row, from, columns * sizeof(float));
                } else {
                    for (int64_t c = 0; c < columns; c++)
                        memcpy(&row[c], from + c * m->column_step * sizeof(float), sizeof(float));
                }
                for (int64_t c = columns; c < width; c++) row[c] = 0;
            }
        }
        packed += m->taps * m->depth * width;
    }
}

typedef struct {
    tc_cpu_job job;
    const tc_matrix *matrix;
    float *packed;
} pack_job;

static void pack_panel(const void *args, const tc_cpu_task *task) {
    const pack_job *pack = args;
    const tc_matrix *m = pack->matrix;
    const int64_t first = task->index * task->kernels->panel_width,
                  end = tc_min(first + task->kernels->panel_width, m->columns);
    tc_pack_columns(task->kernels, m, first, end, pack->packed + first * m->taps * m->depth);
}

void tc_pack(const tc_cpu *cpu, const tc_matrix *matrix, float *packed) {
    const pack_job pack = {
        {.tasks = tc_ceil_div(matrix->columns, cpu->kernels->panel_width), .run = pack_panel}, matrix, packed};
    tc_cpu_job_run(cpu, &pack.job);
}

tc_status tc_pack_weights(const tc_cpu *cpu, tc_capture *capture, const tc_matrix *matrix, const float **packed,
                          tc_error *err) {
    void *memory;
    TC_TRY(tc_capture_weights(capture, tc_packed_size(cpu->kernels, matrix) * sizeof(float), &memory, err));
    tc_pack(cpu, matrix, memory);
    *packed = memory;
    return TIERCEL_OK;
}

tc_status tc_pack_for_gemm(const tc_cpu *cpu, tc_capture *capture, const tc_bf16_kernels *bf16, const tc_matrix *matrix,
                           const float **packed, tc_error *err) {
    if (!bf16) return tc_pack_weights(cpu, capture, matrix, packed, err);
    const int64_t columns = tc_round_up(matrix->columns, cpu->kernels->lanes);
    void *memory;
    TC_TRY(tc_capture_weights(capture, columns * tc_bf16_column_size(matrix->taps, matrix->depth) * sizeof(float),
                              &memory, err));
    float *wide = tc_alloc(tc_packed_size(cpu->kernels, matrix), sizeof(float));
    if (!wide) return tc_out_of_memory(err);
    tc_pack(cpu, matrix, wide);
    tc_bf16_repack(cpu->kernels, wide, matrix->taps * matrix->depth, columns, memory);
    tc_free(wide);
    *packed = memory;
    return TIERCEL_OK;
}

int64_t tc_cpu_gemm_column_size(const tc_cpu_gemm *gemm) {
    return gemm->bf16 ? tc_bf16_column_size(gemm->taps, gemm->depth) : gemm->taps * gemm->depth;
}

static size_t pointer_bytes(const tc_cpu_gemm *gemm) {
    return tc_round_up(gemm->task_rows * gemm->taps * sizeof(float *), TC_ALIGNMENT);
}

size_t tc_cpu_gemm_scratch_bytes(const tc_cpu_gemm *gemm) {
    return pointer_bytes(gemm) + (gemm->bf16 ? tc_bf16_scratch_bytes(gemm) : 0);
}

tc_status tc_pack_bias(const tc_cpu *cpu, tc_capture *capture, const tc_value *constant, int64_t first, int64_t count,
                       const float **bias, tc_error *err) {
    void *memory;
    TC_TRY(tc_capture_weights(capture, tc_round_up(count, cpu->kernels->lanes) * sizeof(float), &memory, err));
    if (constant) memcpy(memory, (const char *)constant->constant + first * sizeof(float), count * sizeof(float));
    *bias = memory;
    return TIERCEL_OK;
}

int64_t tc_cpu_gemm_split(const tc_cpu *cpu, tc_cpu_gemm *gemm, int64_t repeats) {
    gemm->task_rows = tc_even_part(gemm->rows, gemm->bf16 ? TC_BF16_ROWS : TASK_ROWS, TC_TILE_ROWS);
    const int64_t row_tasks = tc_ceil_div(gemm->rows, gemm->task_rows);
    const int64_t column_tasks = tc_ceil_div(TASKS_PER_THREAD * tc_pool_size(cpu->pool), row_tasks * repeats);
    gemm->task_columns = tc_round_up(tc_ceil_div(gemm->columns, column_tasks), cpu->kernels->panel_width);
    return row_tasks * tc_ceil_div(gemm->columns, gemm->task_columns);
}

tc_block tc_cpu_gemm_block(const tc_cpu_gemm *gemm, int64_t task) {
    const int64_t column_tasks = tc_ceil_div(gemm->columns, gemm->task_columns);
    const int64_t row = task / column_tasks * gemm->task_rows, column = task % column_tasks * gemm->task_columns;
    return (tc_block){row, tc_min(gemm->task_rows, gemm->rows - row), column,
                      tc_min(gemm->task_columns, gemm->columns - column)};
}

void tc_point_at_rows(const float *first, int64_t pitch, int64_t rows, const float **pointers) {
    for (int64_t r = 0; r < tc_round_up(rows, TC_TILE_ROWS); r++) pointers[r] = first + tc_min(r, rows - 1) * pitch;
}

/* Has a tile of one tap prefetch so many bytes while it is multiplied. They may run past any array. */
static void prefetch_bytes(tc_tile *tile, uintptr_t first, int64_t bytes, int64_t panel_width) {
    const int64_t panels = tc_ceil_div(tile->columns, panel_width);
    tile->ahead = (tc_prefetch_stream){first - (uintptr_t)tile->b - tile->b_first_row * panel_width * sizeof(float),
                                       tc_ceil_div(bytes, panels * tile->depth)};
    tile->ahead_skew = bytes / (panels * panel_width) - tile->b_rows * (int64_t)sizeof(float);
}

/* Sets a strip's first tile to prefetch the next strip of B, in this slice, the next, or the next task. Returns the
 * share of it that each tile takes, in bytes. */
static int64_t prefetch_weights(tc_tile *tile, const tc_block *block, int64_t c, int64_t panel_width) {
    const int64_t slice_rows = tile->taps * tile->depth;
    const int64_t tiles = tc_ceil_div(block->rows, TC_TILE_ROWS), row_bytes = panel_width * (int64_t)sizeof(float);
    int64_t next = tile->columns * tile->b_rows;
    if (c + tile->columns == block->columns) {
        const bool is_last = tile->b_first_row + slice_rows >= tile->b_rows;
        next = is_last ? next - tile->b_first_row * panel_width : slice_rows * panel_width - c * tile->b_rows;
    }
    tile->ahead = (tc_prefetch_stream){next * sizeof(float), tc_ceil_div(row_bytes, tiles)};
    return slice_rows * row_bytes / tiles;
}

/* Small weights stay in cache, and then it is the rows of a large A that come from memory. */
static bool streams_rows(const tc_cpu_gemm *gemm) {
    return gemm->taps == 1 && gemm->depth * gemm->columns <= RESIDENT_FLOATS && gemm->rows >= STREAMED_ROWS;
}

/* Sets a strip's first tile to prefetch its columns' share of the rows two tiles on, as if those were dense. Returns
 * the bytes of a tile's rows. */
static int64_t prefetch_rows(tc_tile *tile, const tc_cpu_gemm *gemm, const tc_block *block, const float *first_row,
                             int64_t c, int64_t panel_width) {
    const int64_t tile_bytes = TC_TILE_ROWS * gemm->depth * (int64_t)sizeof(float);
    prefetch_bytes(tile, (uintptr_t)first_row + 2 * tile_bytes + tile_bytes * c / block->columns,
                   tile_bytes * tile->columns / block->columns, panel_width);
    return tile_bytes;
}

/* A tile that lacks a row is that much faster, and one that lacks more is not. So the last tiles each lack one, if the
 * pointers let a tile start anywhere. */
static int64_t tile_rows(const tc_cpu_gemm *gemm, int64_t rows_left, int64_t tiles_left) {
    return tc_min(rows_left, TC_TILE_ROWS - (gemm->taps == 1 && rows_left <= tiles_left * (TC_TILE_ROWS - 1)));
}

/* One slice of the sum, whose taps and depth are set in `tile`, over the whole block. Between slices the partial sums
 * rest in the output. */
static void run_slice(const tc_cpu_microkernels *kernels, const tc_cpu_gemm *gemm, const tc_block *block, tc_tile tile,
                      bool first) {
    const float *const *a = tile.a, *b = tile.b;
    const int64_t strip = tc_round_up(tc_max(BLOCK_FLOATS / (tile.taps * tile.depth), 1), kernels->panel_width);
    const int64_t tiles = tc_ceil_div(block->rows, TC_TILE_ROWS);
    const float *residual = first ? gemm->residual : gemm->out;
    tile.residual_pitch = first ? gemm->residual_pitch : gemm->out_pitch;
    for (int64_t c = 0; c < block->columns; c += strip) {
        const int64_t column = block->first_column + c;
        tile.columns = tc_min(strip, block->columns - c);
        tile.b = b + c * tile.b_rows;
        tile.bias = first && gemm->bias ? gemm->bias + column : NULL;
        const int64_t share = streams_rows(gemm) ? prefetch_rows(&tile, gemm, block, *a, c, kernels->panel_width)
                                                 : prefetch_weights(&tile, block, c, kernels->panel_width);
        for (int64_t r = 0, left = tiles; left; r += tile.rows, left--, tile.ahead.next += share) {
            const int64_t row = block->first_row + r;
            tile.rows = tile_rows(gemm, block->rows - r, left);
            tile.a = a + r * gemm->taps;
            tile.residual = residual ? residual + row * tile.residual_pitch + column : NULL;
            tile.out = gemm->out + row * gemm->out_pitch + column;
            kernels->multiply(&tile);
        }
    }
}

static void run_row(const tc_cpu_microkernels *kernels, const tc_cpu_gemm *gemm, const tc_block *block,
                    const float *const *a, const float *b) {
    const int64_t column = block->first_column;
    kernels->multiply_row(&(tc_tile){a, .depth = gemm->depth, .b = b, .bias = gemm->bias ? gemm->bias + column : NULL,
                                     .residual = gemm->residual ? gemm->residual + column : NULL,
                                     .out = gemm->out + column, .columns = block->columns, .clamp = gemm->clamp});
}

void tc_cpu_gemm_run(const tc_cpu_microkernels *kernels, const tc_cpu_gemm *gemm, const tc_block *block,
                     const float **a, const float *b) {
    if (gemm->bf16) {
        tc_bf16_run(kernels, gemm, block, a, (const uint16_t *)b, (char *)a + pointer_bytes(gemm));
        return;
    }
    if (gemm->rows == 1 && gemm->taps == 1) {
        run_row(kernels, gemm, block, a, b);
        return;
    }
    const int64_t depth = tc_even_part(gemm->depth, BLOCK_DEPTH, 1),
                  taps = tc_even_part(gemm->taps, BLOCK_DEPTH / depth, 1);
    for (int64_t tap = 0; tap < gemm->taps; tap += taps) {
        for (int64_t k = 0; k < gemm->depth; k += depth) {
            const bool last = tap + taps >= gemm->taps && k + depth >= gemm->depth;
            const tc_tile tile = {
                .a = a + tap * TC_TILE_ROWS,
                .a_offset = k,
                .taps = tc_min(taps, gemm->taps - tap),
                .depth = tc_min(depth, gemm->depth - k),
                .short_runs = gemm->short_runs,
                .b = b,
                .b_rows = gemm->taps * gemm->depth,
                .b_first_row = tap * gemm->depth + k,
                .out_pitch = gemm->out_pitch,
                .clamp = last ? gemm->clamp : NULL,
            };
            run_slice(kernels, gemm, block, tile, !tap && !k);
        }
    }
}

tc_matrix tc_weights_of(const tc_gemm *gemm, int64_t group) {
    const char *first = gemm->weights->constant;
    if (group) first += group * gemm->columns * gemm->column_step * sizeof(float);
    return (tc_matrix){first, gemm->taps, gemm->depth, gemm->columns, gemm->depth_step, gemm->column_step};
}

tc_cpu_gemm tc_cpu_gemm_of(const tc_captured_gemm *g) {
    const tc_gemm *gemm = &g->gemm;
    const bool is_early = gemm->is_conv && tc_is_early_conv(g->out.height * g->out.width, gemm->depth);
    return (tc_cpu_gemm){(gemm->matrices > 1 ? 1 : g->out.images) * g->out.height * g->out.width,
                         gemm->columns,
                         gemm->taps,
                         gemm->depth,
                         .residual = g->residual.data,
                         .out = g->out.data,
                         .residual_pitch = g->residual.pitch,
                         .out_pitch = g->out.pitch,
                         .clamp = tc_clamps_nothing(gemm->epilogue.clamp) ? NULL : &gemm->epilogue.clamp,
                         .short_runs = is_early && gemm->taps * gemm->depth > TC_SHORT_RUN};
}

bool tc_is_early_conv(int64_t pixels, int64_t depth) {
    enum { LEAST_PIXELS = 56 * 56, MOST_CHANNELS = 256 };
    return pixels >= LEAST_PIXELS && depth <= MOST_CHANNELS;
}

bool tc_cpu_takes_gemm(const tc_node *node) {
    if (!tc_is_gemm(node) || node->inputs[0]->dtype != TC_F32) return false;
    return !tc_is_16_bit(node->precision) || !tc_has_long_epilogue(node);
}
