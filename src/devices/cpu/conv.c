/* Direct convolution: a GEMM whose rows are output pixels, reading the input through pointers. */
#include "devices/cpu/gemm.h"

#include <string.h>

/* With fewer channels than this a tap is too short a loop, so each line of the window counts as one tap. */
enum { JOINED_BELOW = 8 };

typedef struct {
    const float *weights, *bias;
} group_constants;

typedef struct {
    tc_cpu_job job;
    tc_captured_gemm conv;
    const float *zeros; /* a pixel of padding */
    tc_cpu_gemm gemm;   /* of group 0 */
    group_constants *groups;
    int64_t group_tasks;
    bool joins_taps;
} conv_job;

/* The top left tap of an output pixel, which may lie in the padding. */
typedef struct {
    int64_t image, y, x;
} corner;

static corner corner_of(const tc_captured_gemm *conv, int64_t pixel) {
    const tc_window *w = &conv->gemm.window;
    const int64_t line = pixel / conv->out.width;
    return (corner){line / conv->out.height, line % conv->out.height * w->stride[0] - w->pad_before[0],
                    pixel % conv->out.width * w->stride[1] - w->pad_before[1]};
}

static const float *tap_at(const conv_job *job, corner at, int64_t ky, int64_t kx, int64_t channel) {
    const tc_captured_gemm *conv = &job->conv;
    const int64_t y = at.y + ky * conv->gemm.window.dilation[0], x = at.x + kx * conv->gemm.window.dilation[1];
    return tc_nhwc_holds(&conv->source, y, x) ? tc_nhwc_pixel(&conv->source, at.image, y, x) + channel : job->zeros;
}

/* The last of the block's pixels is repeated, to fill its tile. */
static void find_corners(const conv_job *job, const tc_block *block, int64_t first, corner corners[TC_TILE_ROWS]) {
    const tc_window *w = &job->conv.gemm.window;
    const int64_t last_x = (job->conv.out.width - 1) * w->stride[1] - w->pad_before[1];
    corners[0] = corner_of(&job->conv, block->first_row + first);
    for (int r = 1; r < TC_TILE_ROWS; r++) {
        corners[r] = corners[r - 1];
        if (first + r >= block->rows) continue;
        corners[r].x += w->stride[1];
        if (corners[r].x > last_x) corners[r] = corner_of(&job->conv, block->first_row + first + r);
    }
}

static bool has_whole_lines(const conv_job *job) {
    return job->conv.gemm.window.dilation[1] == 1 && job->conv.source.pitch == job->conv.gemm.depth;
}

/* A line of the window, as one run of numbers. Where the source does not have it so, it is copied to `*spare`. */
static const float *line_at(const conv_job *job, corner at, int64_t ky, int64_t channel, float **spare) {
    const tc_gemm *g = &job->conv.gemm;
    const tc_nhwc *source = &job->conv.source;
    const int64_t y = at.y + ky * g->window.dilation[0], width = g->window.size[1];
    if (has_whole_lines(job) && tc_nhwc_holds(source, y, at.x) && at.x + width <= source->width)
        return tc_nhwc_pixel(source, at.image, y, at.x);
    const float *line = *spare;
    for (int64_t kx = 0; kx < width; kx++, *spare += g->depth)
        memcpy(*spare, tap_at(job, at, ky, kx, channel), g->depth * sizeof(float));
    return line;
}

/* Most tiles of pixels lie in one line of the result, and clear of the padding. */
static bool is_clear(const conv_job *job, const corner corners[TC_TILE_ROWS]) {
    const tc_window *w = &job->conv.gemm.window;
    const corner first = corners[0], last = corners[TC_TILE_ROWS - 1];
    return first.image == last.image && first.y == last.y && tc_nhwc_holds(&job->conv.source, first.y, first.x) &&
           tc_nhwc_holds(&job->conv.source, last.y + (w->size[0] - 1) * w->dilation[0],
                         last.x + (w->size[1] - 1) * w->dilation[1]);
}

static void point_at_clear_taps(const conv_job *job, const corner corners[TC_TILE_ROWS], int64_t channel,
                                const float **pointers) {
    const tc_window *w = &job->conv.gemm.window;
    const tc_nhwc *source = &job->conv.source;
    const int64_t across = job->joins_taps ? 1 : w->size[1], right = w->dilation[1] * source->pitch;
    for (int64_t ky = 0; ky < w->size[0]; ky++) {
        const float *line = tc_nhwc_pixel(source, corners->image, corners->y + ky * w->dilation[0], 0) + channel;
        for (int64_t kx = 0; kx < across; kx++) {
            for (int r = 0; r < TC_TILE_ROWS; r++) *pointers++ = line + corners[r].x * source->pitch + kx * right;
        }
    }
}

static void point_at_taps(const conv_job *job, const tc_block *block, int64_t channel, const float **pointers,
                          float *spare) {
    const int64_t *size = job->conv.gemm.window.size;
    for (int64_t first = 0; first < block->rows; first += TC_TILE_ROWS) {
        corner corners[TC_TILE_ROWS];
        find_corners(job, block, first, corners);
        if ((!job->joins_taps || has_whole_lines(job)) && is_clear(job, corners)) {
            point_at_clear_taps(job, corners, channel, pointers);
            pointers += job->gemm.taps * TC_TILE_ROWS;
            continue;
        }
        for (int64_t ky = 0; ky < size[0]; ky++) {
            for (int64_t kx = 0; kx < (job->joins_taps ? 1 : size[1]); kx++, pointers += TC_TILE_ROWS) {
                bool padding = true; /* as most taps of a widely dilated filter are */
                for (int r = 0; r < TC_TILE_ROWS; r++) {
                    pointers[r] = job->joins_taps ? line_at(job, corners[r], ky, channel, &spare)
                                                  : tap_at(job, corners[r], ky, kx, channel);
                    padding &= pointers[r] == job->zeros;
                }
                /* With one tap a tile may start at any row, so no pointer can speak for it. */
                if (padding && job->gemm.taps > 1) pointers[0] = NULL;
            }
        }
    }
}

static void run_block(const void *args, const tc_cpu_task *task) {
    const conv_job *job = args;
    const int64_t group = task->index / job->group_tasks, channel = group * job->conv.gemm.depth;
    tc_cpu_gemm gemm = job->gemm;
    gemm.bias = job->groups[group].bias;
    gemm.out += group * gemm.columns;
    if (gemm.residual) gemm.residual += group * gemm.columns;

    const tc_block block = tc_cpu_gemm_block(&gemm, task->index % job->group_tasks);
    const float **pointers = task->scratch;
    const tc_nhwc *source = &job->conv.source;
    if (tc_window_is_pointwise(&job->conv.gemm.window)) {
        tc_point_at_rows(source->data + block.first_row * source->pitch + channel, source->pitch, block.rows, pointers);
    } else {
        point_at_taps(job, &block, channel, pointers,
                      (float *)((char *)task->scratch + tc_cpu_gemm_scratch_bytes(&gemm)));
    }
    tc_cpu_gemm_run(task->kernels, &gemm, &block, pointers,
                    job->groups[group].weights + block.first_column * tc_cpu_gemm_column_size(&gemm));
    tc_cpu_finish_block(task->kernels, &job->conv, &block, group * gemm.columns);
}

static tc_status pack_groups(const tc_cpu *cpu, tc_capture *capture, conv_job *job, tc_error *err) {
    job->groups = TC_CAPTURE_NEW(capture, group_constants, job->conv.gemm.groups);
    job->zeros = TC_CAPTURE_NEW(capture, float, job->conv.source.channels);
    if (!job->groups || !job->zeros) return tc_out_of_memory(err);
    for (int64_t group = 0; group < job->conv.gemm.groups; group++) {
        const tc_matrix filters = tc_weights_of(&job->conv.gemm, group);
        TC_TRY(tc_pack_for_gemm(cpu, capture, job->gemm.bf16, &filters, &job->groups[group].weights, err));
        TC_TRY(tc_pack_bias(cpu, capture, job->conv.gemm.epilogue.bias, group * filters.columns, filters.columns,
                            &job->groups[group].bias, err));
    }
    return TIERCEL_OK;
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    conv_job *job = TC_CAPTURE_NEW(capture, conv_job, 1);
    if (!job) return tc_out_of_memory(err);
    const tc_gemm *lowered = &job->conv.gemm;
    TC_TRY(tc_capture_gemm(capture, node, &job->conv, err));
    job->joins_taps = lowered->depth < JOINED_BELOW && lowered->taps > 1;
    job->gemm = tc_cpu_gemm_of(&job->conv);
    job->gemm.bf16 = tc_bf16_kernels_for(cpu, node);
    TC_TRY(pack_groups(cpu, capture, job, err));
    if (job->joins_taps) {
        job->gemm.depth *= lowered->window.size[1];
        job->gemm.taps = lowered->window.size[0];
    }
    job->group_tasks = tc_cpu_gemm_split(cpu, &job->gemm, lowered->groups);
    const size_t spare = job->joins_taps ? job->gemm.task_rows * lowered->taps * lowered->depth * sizeof(float) : 0;
    job->job =
        (tc_cpu_job){job->group_tasks * lowered->groups, tc_cpu_gemm_scratch_bytes(&job->gemm) + spare, run_block};
    *program = tc_cpu_job_program(cpu, &job->job);
    return TIERCEL_OK;
}

static bool accepts_bf16(const tc_node *node) { return node->precision == TC_BFLOAT16 && tc_cpu_takes_conv(node); }

const tc_cpu_op_kernel tc_cpu_conv_bf16 = {{"conv_bf16", tc_takes_nhwc, accepts_bf16}, compile};
const tc_cpu_op_kernel tc_cpu_conv = {{"conv", tc_takes_nhwc, tc_cpu_takes_conv}, compile};
