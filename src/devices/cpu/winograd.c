/* 3x3 convolution with a fifth of the multiplications, or at stride 2 a little over half: see kernels/winograd_axes.h.
 *
 * A task takes a run of tiles and a run of output channels, and needs no other task. It transforms its input tiles
 * once. Then, for each strip of channels, it multiplies at each point and transforms the products back.
 *
 * Transformed weights are four to seven times the size of the filters. They are kept if they are small, or if many
 * tasks share them in the last-level cache. Others would come from main memory on every use, so a task makes them again
 * from the filters, a cache-sized block at a time: that is faster, and takes less memory. */
#include "devices/cpu/gemm.h"
#include "devices/cpu/winograd_tiles.h"
#include "graph/cost.h"

enum {
    STRIP = TC_STRIP,
    SKEW = 16,              /* floats between the points' matrices, so that they fall in different cache sets */
    BLOCK_DEPTH = 64,       /* input channels whose weights are transformed at once */
    KEEP_FLOATS = 1 << 20,  /* transformed weights up to this size are kept, */
    SHARE_FLOATS = 4 << 20, /* and up to this size */
    SHARE_TILES = 200,      /* if so many tiles share them */
    INPUT_FLOATS = 3 << 20, /* of transformed input, at most, in a task that makes its weights */
};

typedef struct {
    tc_cpu_job job;
    tc_captured_gemm conv;
    const float *weights, *bias, *zeros;
    bool kept; /* `weights` are transformed, and packed point after point; else they are the packed filters */
    tc_winograd_tiling tiling;
    bool short_runs;
    int64_t points, task_tiles, task_channels;
    int64_t in_pitch; /* between the tiles of a transformed input, whose blocks of so many channels lie apart */
    int64_t input_stride, product_stride, weight_stride; /* between points */
    size_t queue_bytes;
} winograd_job;

/* Some output channels of a task's tiles. */
typedef struct {
    const tc_winograd_tiles *tiles;
    int64_t first_column, columns;
} tile_strip;

static int64_t dilation_of(const winograd_job *job) { return job->conv.gemm.window.dilation[0]; }

static void transform_inputs(const winograd_job *job, const tc_cpu_microkernels *kernels,
                             const tc_winograd_tiles *tiles, float *inputs) {
    const tc_nhwc *in = &job->conv.source;
    const tc_window *window = &job->conv.gemm.window;
    const int64_t d = dilation_of(job), span = tc_winograd_points(job->tiling.scheme) * d;
    for (int64_t t = 0; t < tiles->count; t++) {
        const tc_winograd_tile at = tiles->at[t];
        const int64_t top = at.y * window->stride[0] - window->pad_before[0],
                      left = at.x * window->stride[1] - window->pad_before[1];
        const float *patch[TC_WINOGRAD_MOST * TC_WINOGRAD_MOST], **next = patch;
        for (int64_t y = top; y < top + span; y += d) {
            const int64_t width = tc_nhwc_holds(in, y, 0) ? in->width : 0, pitch = in->pitch;
            const float *line = width ? tc_nhwc_pixel(in, at.image, y, 0) : NULL;
            for (int64_t x = left; x < left + span; x += d)
                *next++ = x >= 0 && x < width ? line + x * pitch : job->zeros;
        }
        for (int64_t k = 0; k < in->channels; k += job->in_pitch) {
            kernels->winograd_input(job->tiling.scheme, patch, k, tc_min(k + job->in_pitch, in->channels),
                                    inputs + k * job->task_tiles + t * job->in_pitch, job->input_stride);
        }
    }
}

static void transform_outputs(const winograd_job *job, const tc_cpu_microkernels *kernels, const tile_strip *strip,
                              const float *products) {
    const tc_nhwc *out = &job->conv.out, *residual = &job->conv.residual;
    for (int64_t t = 0; t < strip->tiles->count; t++) {
        const tc_winograd_tile at = strip->tiles->at[t];
        const tc_winograd_sink sink = {
            .bias = job->bias + strip->first_column,
            .residual = residual->data ? tc_nhwc_pixel(residual, at.image, at.y, at.x) + strip->first_column : NULL,
            .out = tc_nhwc_pixel(out, at.image, at.y, at.x) + strip->first_column,
            .residual_pitch = residual->pitch * dilation_of(job),
            .out_pitch = out->pitch * dilation_of(job),
            .map_width = out->width,
            .height = at.height,
            .width = at.width,
            .channels = strip->columns,
            .clamp = job->conv.gemm.epilogue.clamp,
        };
        kernels->winograd_output(job->tiling.scheme, products + t * STRIP, job->product_stride, &sink);
        tc_pixel_run line = {at.image, at.y, at.x, sink.width, dilation_of(job), strip->first_column, strip->columns};
        for (int64_t i = 0; tc_cpu_has_epilogue(&job->conv) && i < sink.height; i++, line.y += line.spacing)
            tc_cpu_run_epilogue(kernels, &job->conv, &line);
    }
}

/* A block of the filters: some input channels of some output channels. */
typedef struct {
    int64_t first_k, depth, first_column, columns; /* `columns` is whole vectors */
} filter_block;

/* Makes one row of points, each packed as a matrix of the block's size. */
static void transform_weights(const winograd_job *job, const tc_cpu_microkernels *kernels, const float *filters,
                              const filter_block *block, int row, float *out) {
    const int64_t channels = job->conv.source.channels;
    for (int64_t c = 0; c < block->columns; c += kernels->panel_width) {
        const int64_t width = tc_min(kernels->panel_width, block->columns - c);
        const float *taps = filters + (block->first_column + c) * 9 * channels + block->first_k * 9 * width;
        kernels->winograd_weights(job->tiling.scheme, row, taps, block->depth, width, out + c * block->depth,
                                  job->weight_stride);
    }
}

static void multiply_strip(const winograd_job *job, const tc_cpu_microkernels *kernels, const tile_strip *strip,
                           const float *inputs, float *products, float *made, tc_prefetch_queue *pixels) {
    const int64_t channels = job->conv.source.channels, depth = job->in_pitch;
    const int side = tc_winograd_points(job->tiling.scheme), weight_side = tc_winograd_weights(job->tiling.scheme);
    for (int row = 0; row < weight_side; row++) {
        const int64_t end = row + 1 < weight_side ? (row + 1) * side : job->points;
        for (int64_t k = 0; k < channels; k += depth) {
            const filter_block block = {k, tc_min(depth, channels - k), strip->first_column,
                                        tc_round_up(strip->columns, kernels->lanes)};
            const float *weights = made;
            if (job->kept) {
                weights = job->weights + row * weight_side * job->weight_stride + strip->first_column * channels;
            } else {
                transform_weights(job, kernels, job->weights, &block, row, made);
            }
            for (int64_t point = row * side; point < end; point++) {
                const tc_tile_range range =
                    tc_winograd_tiles_at(job->tiling.scheme, strip->tiles, (int)point / side, (int)point % side);
                if (range.first == range.end) continue;
                /* The microkernel writes whole tiles of rows, which must not reach the next point's. */
                const int64_t first =
                    tc_min(range.first, job->task_tiles - tc_round_up(range.end - range.first, TC_TILE_ROWS));
                const float *a = inputs + point * job->input_stride + k * job->task_tiles;
                const float *b = weights + tc_min(point % side, weight_side - 1) * job->weight_stride;
                kernels->multiply_point(&(tc_point_gemm){
                    .a = a + first * job->in_pitch,
                    .b = b,
                    .out = products + point * job->product_stride + first * STRIP,
                    .rows = range.end - first,
                    .depth = block.depth,
                    .columns = block.columns,
                    .a_pitch = job->in_pitch,
                    .short_runs = job->short_runs,
                    .adds = k > 0,
                    .later = job->kept ? b + job->weight_stride : a + job->input_stride,
                    .later_count = block.depth * (job->kept ? block.columns : strip->tiles->count),
                    .pixels = pixels,
                });
            }
        }
    }
}

/* Lists the pixels of the result's tiles, or those of the source that no tile above or to the left reads. */
static void queue_pixels(const winograd_job *job, const tc_nhwc *map, const tile_strip *strip,
                         tc_prefetch_queue *queue) {
    const bool is_source = map == &job->conv.source;
    const int64_t d = dilation_of(job), stride = is_source ? job->conv.gemm.window.stride[0] : 1,
                  shift = is_source && stride == 1;
    const float **end = queue->end;
    for (int64_t t = 0; map->data && t < strip->tiles->count; t++) {
        const tc_winograd_tile at = strip->tiles->at[t];
        const int64_t top = at.y * stride + shift, left = at.x * stride + shift;
        for (int64_t y = top; y < tc_min(top + at.height * stride * d, map->height); y += d) {
            const float *line = tc_nhwc_pixel(map, at.image, y, 0) + strip->first_column;
            for (int64_t x = left; x < tc_min(left + at.width * stride * d, map->width); x += d)
                *end++ = line + x * map->pitch;
        }
    }
    queue->end = end;
}

/* While a strip is multiplied, its results' places are prefetched, and a share of the next task's source. */
static tc_prefetch_queue pixels_ahead(const winograd_job *job, const tc_block *block, const tile_strip *strip,
                                      const float **room) {
    tc_prefetch_queue queue = {room, room};
    queue_pixels(job, &job->conv.residual, strip, &queue);
    queue_pixels(job, &job->conv.out, strip, &queue);
    if (block->first_column + block->columns < job->conv.out.channels) return queue;
    const int64_t row = block->first_row + block->rows;
    tc_winograd_tiles tiles;
    tc_winograd_list_tiles(&job->tiling, row, tc_min(block->rows, job->tiling.tiles - row), &tiles);
    tile_strip next = {&tiles, strip->first_column - block->first_column};
    for (; next.first_column < job->conv.source.channels; next.first_column += tc_round_up(block->columns, STRIP))
        queue_pixels(job, &job->conv.source, &next, &queue);
    return queue;
}

/* The most that pixels_ahead() lists. A tile has 36 results, and up to 64 pixels of the source to itself. */
static int64_t queue_room(const winograd_job *job) {
    const int64_t last_columns = (job->conv.out.channels - 1) % job->task_channels + 1;
    return job->task_tiles * (2 * 36 + 64 * tc_ceil_div(job->conv.source.channels, tc_round_up(last_columns, STRIP)));
}

static void run_block(const void *args, const tc_cpu_task *task) {
    const winograd_job *job = args;
    const tc_cpu_gemm whole = {.rows = job->tiling.tiles,
                               .columns = job->conv.out.channels,
                               .task_rows = job->task_tiles,
                               .task_columns = job->task_channels};
    const tc_block block = tc_cpu_gemm_block(&whole, task->index);
    float *inputs = (float *)((char *)task->scratch + job->queue_bytes),
          *products = inputs + job->points * job->input_stride, *made = products + job->points * job->product_stride;

    tc_winograd_tiles tiles;
    tc_winograd_list_tiles(&job->tiling, block.first_row, block.rows, &tiles);
    transform_inputs(job, task->kernels, &tiles, inputs);
    for (int64_t c = 0; c < block.columns; c += STRIP) {
        const tile_strip strip = {&tiles, block.first_column + c, tc_min(STRIP, block.columns - c)};
        tc_prefetch_queue pixels = pixels_ahead(job, &block, &strip, task->scratch);
        multiply_strip(job, task->kernels, &strip, inputs, products, made, &pixels);
        transform_outputs(job, task->kernels, &strip, products);
    }
}

/* The transforms' cost for one input channel, as so many more columns or rows of the GEMM. */
enum { INPUT_COST = 12, WEIGHT_COST = 6 };
enum { WIDEST_VECTOR = 16 };

/* Costs follow from the shapes alone, so that no machine or number of threads changes which arithmetic is done. */
static double cost_of(const tc_node *node, tc_winograd_scheme scheme) {
    const int64_t *out = node->outputs[0]->shape.dim, d = ((const tc_conv_params *)node->params)->window.dilation[0];
    const tc_winograd_tiling tiling = tc_winograd_tiling_of(scheme, out, d);
    const int64_t depth = node->inputs[TC_CONV_INPUT]->shape.dim[1], side = tc_winograd_points(scheme);
    const double short_runs = scheme == TC_SIX ? 1.1 : 1;
    return short_runs * (double)(tc_winograd_products(&tiling) + side * side * WEIGHT_COST) *
           (double)(depth + INPUT_COST) * (double)(tc_round_up(out[1], WIDEST_VECTOR) + INPUT_COST);
}

/* The direct kernel skips the rows of taps that lie in the padding. */
static double direct_cost_of(const tc_node *node) {
    const tc_window *w = &((const tc_conv_params *)node->params)->window;
    const int64_t *out = node->outputs[0]->shape.dim, depth = node->inputs[TC_CONV_INPUT]->shape.dim[1];
    const int64_t tap_rows = 3 * out[2] - tc_min(w->pad_before[0], out[2]) - tc_min(w->pad_after[0], out[2]);
    return 3 * (double)(out[0] * tap_rows * out[3]) * (double)(depth * tc_round_up(out[1], WIDEST_VECTOR));
}

/* A 6x6 tile rounds three times as coarsely as a 4x4, and every later layer magnifies that. So it must save a tenth of
 * the layer's cost, an eighth of an early layer's, or, in a large layer, this many multiplications an image. */
enum { WORTH_ITS_ERROR = 20000000 };

static tc_winograd_scheme best_scheme(const tc_node *node) {
    if (((const tc_conv_params *)node->params)->window.stride[0] == 2) return TC_STRIDED;
    const double four = cost_of(node, TC_FOUR), saved = four - cost_of(node, TC_SIX);
    const int64_t *out = node->outputs[0]->shape.dim;
    const double share = tc_is_early_conv(out[2] * out[3], node->inputs[TC_CONV_INPUT]->shape.dim[1]) ? 0.125 : 0.1;
    return saved > share * four || saved > WORTH_ITS_ERROR * (double)out[0] ? TC_SIX : TC_FOUR;
}

/* A task whose weights are kept takes so few tiles that its own data stays in cache, but enough that the weights can
 * stream from the last-level cache. Wider vectors use them up faster. */
static int64_t kept_tiles(const tc_cpu *cpu) {
    return (int64_t)TC_TILE_ROWS * (cpu->kernels->lanes < WIDEST_VECTOR ? 2 : 6);
}

/* Picks the task size that finishes soonest: smaller tasks share out better, and repeat more of the transforms. */
static void split(const tc_cpu *cpu, winograd_job *job) {
    const int64_t channels = job->conv.out.channels, threads = tc_pool_size(cpu->pool);
    const int64_t most =
        job->kept ? kept_tiles(cpu)
                  : tc_clamp(INPUT_FLOATS / (job->points * job->conv.source.channels), TC_TILE_ROWS, TC_WINOGRAD_TILES);
    int64_t best = INT64_MAX;
    for (int64_t tiles = TC_TILE_ROWS; tiles <= most; tiles += TC_TILE_ROWS) {
        for (int64_t columns = STRIP; columns < channels + STRIP; columns += STRIP) {
            const int64_t tasks = tc_ceil_div(job->tiling.tiles, tiles) * tc_ceil_div(channels, columns);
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

/* Keeping large transformed weights saves a tenth of a layer's time, which a transformer would not notice. */
static bool convolutions_matter(const tc_graph *graph) {
    double theirs = 0, all = 0;
    for (int n = 0; n < graph->nodes.count; n++) {
        const double flop = tc_node_cost(graph->nodes.at[n]).flop;
        theirs += graph->nodes.at[n]->op->code == TC_OP_CONV ? flop : 0;
        all += flop;
    }
    return theirs > all / 10;
}

static tc_status keep_transformed(const tc_cpu *cpu, tc_capture *capture, const tc_matrix *filters, winograd_job *job,
                                  tc_error *err) {
    const filter_block all = {0, job->conv.source.channels, 0, tc_round_up(filters->columns, cpu->kernels->lanes)};
    job->weight_stride = all.depth * all.columns;
    void *memory;
    const int side = tc_winograd_weights(job->tiling.scheme);
    TC_TRY(tc_capture_weights(capture, side * side * job->weight_stride * sizeof(float), &memory, err));
    float *points = memory, *packed = tc_alloc(tc_packed_size(cpu->kernels, filters), sizeof(float));
    if (!packed) return tc_out_of_memory(err);
    tc_pack(cpu, filters, packed);
    for (int row = 0; row < side; row++)
        transform_weights(job, cpu->kernels, packed, &all, row, points + row * side * job->weight_stride);
    tc_free(packed);
    job->weights = points;
    return TIERCEL_OK;
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    winograd_job *job = TC_CAPTURE_NEW(capture, winograd_job, 1);
    if (!job) return tc_out_of_memory(err);
    TC_TRY(tc_capture_gemm(capture, node, &job->conv, err));
    job->zeros = TC_CAPTURE_NEW(capture, float, job->conv.source.channels);
    if (!job->zeros) return tc_out_of_memory(err);
    const tc_matrix filters = tc_weights_of(&job->conv.gemm, 0);
    /* Packed like this, a channel's taps stay together, and the transform reads one run of memory. */
    const tc_matrix by_channel = {filters.data, 1, filters.depth * 9, filters.columns, 1, filters.column_step};
    TC_TRY(tc_pack_bias(cpu, capture, job->conv.gemm.epilogue.bias, 0, filters.columns, &job->bias, err));
    const tc_winograd_scheme scheme = best_scheme(node);
    job->tiling = tc_winograd_tiling_of(scheme, node->outputs[0]->shape.dim, dilation_of(job));
    /* The output transform of a 6x6 tile magnifies the rounding of its sums. In short runs it is at any depth about as
     * exact as a 4x4 tile at a depth of 1,000. */
    const bool is_early = tc_is_early_conv(job->conv.out.height * job->conv.out.width, filters.depth);
    job->short_runs = scheme == TC_SIX || (scheme == TC_FOUR && is_early);
    job->points = tc_winograd_points(scheme) * tc_winograd_points(scheme);

    const int64_t side = tc_winograd_weights(scheme), floats = side * side * filters.depth * filters.columns;
    job->kept = floats <= KEEP_FLOATS ||
                (floats <= SHARE_FLOATS && job->tiling.tiles >= SHARE_TILES && convolutions_matter(capture->graph));
    if (job->kept) {
        TC_TRY(keep_transformed(cpu, capture, &by_channel, job, err));
    } else {
        TC_TRY(tc_pack_weights(cpu, capture, &by_channel, &job->weights, err));
        job->weight_stride = BLOCK_DEPTH * STRIP + SKEW;
    }

    job->in_pitch = job->kept ? tc_round_up(filters.depth, cpu->kernels->lanes) : BLOCK_DEPTH;
    split(cpu, job);
    job->queue_bytes = tc_round_up(queue_room(job) * sizeof(float *), TC_ALIGNMENT);
    job->input_stride = job->task_tiles * tc_round_up(filters.depth, job->in_pitch) + SKEW;
    job->product_stride = job->task_tiles * STRIP + SKEW;
    const int64_t made = job->kept ? 0 : side * job->weight_stride;
    job->job.scratch_bytes =
        job->queue_bytes + (job->points * (job->input_stride + job->product_stride) + made) * sizeof(float);
    job->job.run = run_block;
    *program = tc_cpu_job_program(cpu, &job->job);
    program->flop = 2.0 * (double)(tc_winograd_products(&job->tiling) * filters.depth * filters.columns);
    return TIERCEL_OK;
}

static bool accepts(const tc_node *node) {
    if (!tc_cpu_takes_conv(node) || node->exact) return false;
    const tc_conv_params *params = node->params;
    const tc_window *w = &params->window;
    if (w->size[0] != 3 || w->size[1] != 3 || w->stride[0] != w->stride[1] || w->dilation[0] != w->dilation[1])
        return false;
    if (params->groups > 1 || w->stride[0] > (w->dilation[0] == 1 ? 2 : 1)) return false;
    return cost_of(node, best_scheme(node)) < direct_cost_of(node);
}

const tc_cpu_op_kernel tc_cpu_winograd = {{"winograd", tc_takes_nhwc, accepts}, compile};
