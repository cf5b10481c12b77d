/* 3x3 convolution at stride 1 with a quarter of the multiplications: see kernels/winograd.h.
 *
 * A task takes a run of tiles and a run of output channels, and needs no other task. It transforms its input tiles
 * once. Then, for each strip of channels, it multiplies at the 36 points and transforms the products back.
 *
 * Transformed weights are four times the size of the filters. They are kept if they are small, or if many tasks share
 * them in the last-level cache. Others would come from main memory on every use, so a task makes them again from the
 * filters, a cache-sized block at a time: that is faster, and takes less memory.
 *
 * With a dilation of d, the pixels of a tile lie d apart, and d x d tiles interleave to cover a square of the map. */
#include "devices/cpu/conv.h"

enum { IN = TC_WINOGRAD_IN, OUT = TC_WINOGRAD_OUT, POINTS = TC_WINOGRAD_POINTS };
enum {
    STRIP = 64,             /* output channels; a multiple of every panel width */
    SKEW = 16,              /* floats between the points' matrices, so that they fall in different cache sets */
    BLOCK_DEPTH = 128,      /* input channels whose weights are transformed at once */
    KEEP_FLOATS = 1 << 20,  /* transformed weights up to this size are kept, */
    SHARE_FLOATS = 4 << 20, /* and up to this size if a layer has more tiles than one task takes */
    KEPT_TILES = 36,        /* in a task whose weights are kept: so few that all its data stays in cache */
    MOST_TILES = 96,        /* in any other task, */
    INPUT_FLOATS = 3 << 20, /* or as many as make this much transformed input */
};

typedef struct {
    tc_cpu_job job;
    tc_conv_operands conv;
    const float *weights, *bias;
    bool kept; /* `weights` are transformed, and packed point after point; else they are the packed filters */
    int64_t dilation, tiles_down, tiles_across, tiles;
    int64_t task_tiles, task_channels;
    int64_t in_pitch;                                    /* between the tiles of a transformed input */
    int64_t input_stride, product_stride, weight_stride; /* between points */
} winograd_job;

typedef struct {
    int64_t image, y, x;
} tile_origin;

static int64_t tiles_along(int64_t pixels, int64_t dilation) {
    return pixels / (OUT * dilation) * dilation + tc_min(pixels % (OUT * dilation), dilation);
}

static int64_t first_pixel(int64_t tile, int64_t dilation) {
    return tile / dilation * OUT * dilation + tile % dilation;
}

static tile_origin origin_of(const winograd_job *job, int64_t tile) {
    const int64_t line = tile / job->tiles_across;
    return (tile_origin){line / job->tiles_down, first_pixel(line % job->tiles_down, job->dilation),
                         first_pixel(tile % job->tiles_across, job->dilation)};
}

static void transform_inputs(const winograd_job *job, const tc_cpu_kernels *kernels, const tc_block *block,
                             float *inputs) {
    const tc_map *in = &job->conv.in;
    const int64_t *pad = job->conv.params.window.pad_before, d = job->dilation;
    for (int64_t t = 0; t < block->rows; t++) {
        const tile_origin at = origin_of(job, block->first_row + t);
        const float *patch[POINTS], **next = patch;
        for (int64_t y = at.y - pad[0]; y < at.y - pad[0] + IN * d; y += d) {
            for (int64_t x = at.x - pad[1]; x < at.x - pad[1] + IN * d; x += d) {
                *next++ = tc_map_holds(in, y, x) ? tc_map_pixel(in, at.image, y, x) : job->conv.zeros;
            }
        }
        kernels->winograd_input(patch, in->channels, inputs + t * job->in_pitch, job->input_stride);
    }
}

static void transform_outputs(const winograd_job *job, const tc_cpu_kernels *kernels, const tc_block *strip,
                              const float *products) {
    const tc_map *out = &job->conv.out, *addend = &job->conv.addend;
    for (int64_t t = 0; t < strip->rows; t++) {
        const tile_origin at = origin_of(job, strip->first_row + t);
        const tc_winograd_sink sink = {
            .bias = job->bias + strip->first_column,
            .addend = addend->data ? tc_map_pixel(addend, at.image, at.y, at.x) + strip->first_column : NULL,
            .out = tc_map_pixel(out, at.image, at.y, at.x) + strip->first_column,
            .addend_pitch = addend->pitch * job->dilation,
            .out_pitch = out->pitch * job->dilation,
            .map_width = out->width,
            .height = tc_min(OUT, tc_ceil_div(out->height - at.y, job->dilation)),
            .width = tc_min(OUT, tc_ceil_div(out->width - at.x, job->dilation)),
            .channels = strip->columns,
            .bounds = job->conv.params.bounds,
        };
        kernels->winograd_output(products + t * STRIP, job->product_stride, &sink);
    }
}

/* A block of the filters: some input channels of some output channels. */
typedef struct {
    int64_t first_k, depth, first_column, columns; /* `columns` is whole vectors */
} filter_block;

/* Makes one row of points, each packed as a matrix of the block's size. */
static void transform_weights(const tc_cpu_kernels *kernels, const float *filters, int64_t channels,
                              const filter_block *block, int row, float *out, int64_t point_stride) {
    for (int64_t c = 0; c < block->columns; c += kernels->panel_width) {
        const int64_t width = tc_min(kernels->panel_width, block->columns - c);
        const float *taps = filters + (block->first_column + c) * 9 * channels + block->first_k * width;
        kernels->winograd_weights(row, taps, channels * width, block->depth * width, out + c * block->depth,
                                  point_stride);
    }
}

static void multiply_point(const winograd_job *job, const tc_cpu_kernels *kernels, int64_t tiles,
                           const filter_block *block, const float *inputs, const float *weights, float *products) {
    const float *rows[TC_TILE_ROWS];
    tc_tile tile = {.a = rows,
                    .a_offset = block->first_k,
                    .taps = 1,
                    .depth = block->depth,
                    .b = weights,
                    .b_rows = block->depth,
                    .addend_pitch = STRIP,
                    .out_pitch = STRIP,
                    .columns = block->columns};
    for (int64_t t = 0; t < tiles; t += TC_TILE_ROWS) {
        tile.rows = tc_min(TC_TILE_ROWS, tiles - t);
        tc_point_at_rows(inputs + t * job->in_pitch, job->in_pitch, tile.rows, rows);
        tile.out = products + t * STRIP;
        tile.addend = block->first_k ? tile.out : NULL;
        kernels->multiply(&tile);
    }
}

static void multiply_strip(const winograd_job *job, const tc_cpu_kernels *kernels, const tc_block *strip,
                           const float *inputs, float *products, float *made) {
    const int64_t channels = job->conv.in.channels, depth = job->kept ? channels : BLOCK_DEPTH;
    for (int row = 0; row < IN; row++) {
        for (int64_t k = 0; k < channels; k += depth) {
            const filter_block block = {k, tc_min(depth, channels - k), strip->first_column,
                                        tc_round_up(strip->columns, kernels->lanes)};
            const float *weights = made;
            if (job->kept) {
                weights = job->weights + row * IN * job->weight_stride + strip->first_column * channels;
            } else {
                transform_weights(kernels, job->weights, channels, &block, row, made, job->weight_stride);
            }
            for (int point = row * IN; point < (row + 1) * IN; point++, weights += job->weight_stride) {
                multiply_point(job, kernels, strip->rows, &block, inputs + point * job->input_stride, weights,
                               products + point * job->product_stride);
            }
        }
    }
}

static void run_block(const void *args, const tc_cpu_task *task) {
    const winograd_job *job = args;
    const tc_product whole = {.rows = job->tiles,
                              .columns = job->conv.out.channels,
                              .task_rows = job->task_tiles,
                              .task_columns = job->task_channels};
    const tc_block block = tc_product_block(&whole, task->index);
    float *inputs = task->scratch, *products = inputs + POINTS * job->input_stride,
          *made = products + POINTS * job->product_stride;

    transform_inputs(job, task->kernels, &block, inputs);
    for (int64_t c = 0; c < block.columns; c += STRIP) {
        const tc_block strip = {block.first_row, block.rows, block.first_column + c, tc_min(STRIP, block.columns - c)};
        multiply_strip(job, task->kernels, &strip, inputs, products, made);
        transform_outputs(job, task->kernels, &strip, products);
    }
}

/* The transforms' cost for one input channel, as so many more columns or rows of the product. */
enum { INPUT_COST = 12, WEIGHT_COST = 6 };

/* Picks the task size that finishes soonest: smaller tasks share out better, and repeat more of the transforms. */
static void split(winograd_job *job, int threads) {
    const int64_t channels = job->conv.out.channels;
    const int64_t most =
        job->kept ? KEPT_TILES : tc_clamp(INPUT_FLOATS / (POINTS * job->in_pitch), TC_TILE_ROWS, MOST_TILES);
    int64_t best = INT64_MAX;
    for (int64_t tiles = TC_TILE_ROWS; tiles <= most; tiles += TC_TILE_ROWS) {
        for (int64_t columns = STRIP; columns < channels + STRIP; columns += STRIP) {
            const int64_t tasks = tc_ceil_div(job->tiles, tiles) * tc_ceil_div(channels, columns);
            const int64_t time =
                tc_ceil_div(tasks, threads) * (tiles + WEIGHT_COST) * (tc_min(columns, channels) + INPUT_COST);
            if (time >= best) continue;
            best = time;
            job->task_tiles = tiles;
            job->task_channels = columns;
            job->job.tasks = tasks;
        }
    }
}

static tc_status keep_transformed(const tc_cpu *cpu, tc_capture *capture, const tc_matrix *filters, winograd_job *job,
                                  tc_error *err) {
    const filter_block all = {0, filters->depth, 0, tc_round_up(filters->columns, cpu->kernels->lanes)};
    job->weight_stride = all.depth * all.columns;
    void *memory;
    TC_TRY(tc_capture_weights(capture, POINTS * job->weight_stride * sizeof(float), &memory, err));
    float *points = memory, *packed = tc_alloc(tc_packed_size(cpu->kernels, filters), sizeof(float));
    if (!packed) return tc_out_of_memory(err);
    tc_pack(cpu, filters, packed);
    for (int row = 0; row < IN; row++)
        transform_weights(cpu->kernels, packed, all.depth, &all, row, points + row * IN * job->weight_stride,
                          job->weight_stride);
    tc_free(packed);
    job->weights = points;
    return TIERCEL_OK;
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    winograd_job *job = TC_CAPTURE_NEW(capture, winograd_job, 1);
    if (!job) return tc_out_of_memory(err);
    TC_TRY(tc_conv_capture(capture, node, &job->conv, err));
    const tc_matrix filters = tc_conv_filters(node, 0);
    TC_TRY(tc_pack_bias(cpu, capture, node->inputs[TC_CONV_BIAS], 0, filters.columns, &job->bias, err));
    job->dilation = job->conv.params.window.dilation[0];
    job->tiles_down = tiles_along(job->conv.out.height, job->dilation);
    job->tiles_across = tiles_along(job->conv.out.width, job->dilation);
    job->tiles = job->conv.out.images * job->tiles_down * job->tiles_across;

    job->kept = POINTS * filters.depth * filters.columns <= (job->tiles > MOST_TILES ? SHARE_FLOATS : KEEP_FLOATS);
    if (job->kept) {
        TC_TRY(keep_transformed(cpu, capture, &filters, job, err));
    } else {
        TC_TRY(tc_pack_weights(cpu, capture, &filters, &job->weights, err));
        job->weight_stride = BLOCK_DEPTH * STRIP + SKEW;
    }

    job->in_pitch = tc_round_up(filters.depth, cpu->kernels->lanes);
    split(job, tc_pool_size(cpu->pool));
    job->input_stride = job->task_tiles * job->in_pitch + SKEW;
    job->product_stride = job->task_tiles * STRIP + SKEW;
    const int64_t made = job->kept ? 0 : IN * job->weight_stride;
    job->job.scratch_bytes = (POINTS * (job->input_stride + job->product_stride) + made) * sizeof(float);
    job->job.run = run_block;
    *program = tc_cpu_job_program(cpu, &job->job);
    program->flop = 2.0 * POINTS * (double)(job->tiles * filters.depth * filters.columns);
    return TIERCEL_OK;
}

/* Decided by the shapes alone, so that no machine or number of threads changes which arithmetic is done. */
static bool accepts(const tc_node *node) {
    if (!tc_cpu_conv.accepts(node)) return false;
    const tc_conv_params *params = node->params;
    const int64_t d = params->window.dilation[0];
    for (int axis = 0; axis < 2; axis++) {
        if (params->window.size[axis] != 3 || params->window.stride[axis] != 1 || params->window.dilation[axis] != d)
            return false;
    }
    const int64_t *out = node->outputs[0]->shape.dim, vector = 16;
    const double tiles = (double)(out[0] * tiles_along(out[2], d) * tiles_along(out[3], d));
    const double depth = (double)node->inputs[TC_CONV_INPUT]->shape.dim[1],
                 columns = (double)tc_round_up(out[1], vector);
    /* The direct method skips the rows of taps that lie in the padding. */
    const int64_t tap_rows =
        3 * out[2] - tc_min(params->window.pad_before[0], out[2]) - tc_min(params->window.pad_after[0], out[2]);
    const double direct = 3 * (double)(out[0] * tap_rows * out[3]) * depth * columns;
    return params->groups == 1 &&
           POINTS * (tiles + WEIGHT_COST) * (depth + INPUT_COST) * (columns + INPUT_COST) < direct;
}

const tc_cpu_method tc_cpu_winograd = {"winograd", TC_WANTS_CHANNELS_LAST, accepts, compile};
