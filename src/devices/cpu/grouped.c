/* Depthwise convolutions, and those whose groups are too narrow for the GEMM's tile. A task is a band of lines. */
#include <string.h>

#include "devices/cpu/gemm.h"

enum { MOST_COLUMNS = 32, MOST_TAPS = 1 << 10, TASKS_PER_THREAD = 4 };

typedef struct {
    tc_cpu_job job;
    tc_captured_gemm conv;
    tc_conv_line line;  /* all but its rows, residual and output */
    const float *zeros; /* a pixel of padding */
    int64_t task_lines, row_length;
} grouped_job;

static bool is_depthwise(const tc_gemm *gemm) { return gemm->depth == 1 && gemm->columns == 1; }

/* Lines that lie in the padding are left out. Returns the number of rows. */
static int64_t point_at_rows(const grouped_job *job, int64_t image, int64_t y, tc_line_row *rows,
                             const float **pixels) {
    const tc_window *w = &job->conv.gemm.window;
    const tc_nhwc source = job->conv.source;
    const int64_t step = w->stride[1] / job->line.stride;
    int64_t count = 0;
    for (int64_t ky = 0; ky < w->size[0]; ky++) {
        const int64_t from = y * w->stride[0] + ky * w->dilation[0] - w->pad_before[0];
        for (int64_t kx = 0; kx < w->size[1] && tc_nhwc_holds(&source, from, 0); kx += job->line.taps) {
            const float *line = tc_nhwc_pixel(&source, image, from, 0);
            rows[count++] = (tc_line_row){pixels, ky * w->size[1] + kx};
            for (int64_t i = 0, x = kx * w->dilation[1] - w->pad_before[1]; i < job->row_length; i++, x += step)
                *pixels++ = x >= 0 && x < source.width ? line + x * source.pitch : job->zeros;
        }
    }
    return count;
}

/* The line of the source that follows those of line `y` of the result. It may lie past the map. */
static uintptr_t first_unread(const grouped_job *job, int64_t image, int64_t y) {
    const tc_window *w = &job->conv.gemm.window;
    const tc_nhwc *source = &job->conv.source;
    const int64_t line = image * source->height + y * w->stride[0] + (w->size[0] - 1) * w->dilation[0] + 1;
    return (uintptr_t)source->data + (line - w->pad_before[0]) * source->width * source->pitch * sizeof(float);
}

static void run_band(const void *args, const tc_cpu_task *task) {
    const grouped_job *job = args;
    const tc_nhwc *out = &job->conv.out;
    const int64_t first = task->index * job->task_lines,
                  end = tc_min(first + job->task_lines, out->images * out->height);
    tc_line_row *rows = task->scratch;
    tc_conv_line line = job->line;
    line.rows = rows;
    for (int64_t y = first; y < end; y++) {
        line.row_count =
            point_at_rows(job, y / out->height, y % out->height, rows, (const float **)(rows + line.filter_taps));
        line.residual = job->conv.residual.data ? tc_nhwc_pixel(&job->conv.residual, 0, y, 0) : NULL;
        line.later = first_unread(job, y / out->height, y % out->height);
        line.out = tc_nhwc_pixel(out, 0, y, 0);
        (is_depthwise(&job->conv.gemm) ? task->kernels->depthwise : task->kernels->grouped)(&line);
        tc_cpu_finish_block(task->kernels, &job->conv, &(tc_block){y * out->width, out->width, 0, out->channels}, 0);
    }
}

/* Packs a constant of [filter, depth, tap] as tc_conv_line has it. It may be NULL, and is zeros then. */
static tc_status pack(const tc_cpu *cpu, tc_capture *capture, const tc_conv_line *line, const tc_value *constant,
                      int64_t depth, int64_t taps, const float **packed, tc_error *err) {
    const int64_t lanes = cpu->kernels->lanes, columns = tc_round_up(line->columns, lanes), size = depth * taps;
    void *memory;
    TC_TRY(tc_capture_weights(capture, line->groups * columns * size * sizeof(float), &memory, err));
    for (int64_t filter = 0; constant && filter < line->groups * line->columns; filter++) {
        const int64_t column = filter / line->columns * columns + filter % line->columns;
        float *to = (float *)memory + column / lanes * lanes * size + column % lanes;
        for (int64_t i = 0; i < size; i++) {
            memcpy(to + (i % taps * depth + i / taps) * lanes,
                   (const char *)constant->constant + (filter * size + i) * sizeof(float), sizeof(float));
        }
    }
    *packed = memory;
    return TIERCEL_OK;
}

static tc_conv_line line_of(const tc_captured_gemm *conv) {
    const tc_gemm *g = &conv->gemm;
    const int64_t taps = g->window.size[1], stride = g->window.stride[1];
    const bool shares_pixels = g->window.dilation[1] == 1 && stride <= 2 && (taps == 3 || taps == 5 || taps == 7);
    return (tc_conv_line){.taps = shares_pixels ? taps : 1,
                          .stride = shares_pixels ? stride : 1,
                          .filter_taps = g->taps,
                          .groups = is_depthwise(g) ? 1 : g->groups,
                          .depth = g->depth,
                          .columns = is_depthwise(g) ? g->groups : g->columns,
                          .width = conv->out.width,
                          .residual_pitch = conv->residual.pitch,
                          .out_pitch = conv->out.pitch,
                          .clamp = g->epilogue.clamp};
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    grouped_job *job = TC_CAPTURE_NEW(capture, grouped_job, 1);
    const float *zeros = TC_CAPTURE_NEW(capture, float, node->inputs[TC_CONV_INPUT]->shape.dim[1]);
    if (!job || !zeros) return tc_out_of_memory(err);
    TC_TRY(tc_capture_gemm(capture, node, &job->conv, err));
    const tc_gemm *gemm = &job->conv.gemm;
    tc_conv_line *line = &job->line;
    *line = line_of(&job->conv);
    TC_TRY(pack(cpu, capture, line, gemm->weights, gemm->depth, gemm->taps, &line->weights, err));
    TC_TRY(pack(cpu, capture, line, gemm->epilogue.bias, 1, 1, &line->bias, err));
    const int64_t lines = job->conv.out.images * job->conv.out.height;
    job->zeros = zeros;
    job->row_length = (tc_round_up(line->width, TC_LINE_TILE) - 1) * line->stride + line->taps;
    job->task_lines = tc_max(lines / TASKS_PER_THREAD / tc_pool_size(cpu->pool), 1);
    job->job = (tc_cpu_job){tc_ceil_div(lines, job->task_lines),
                            gemm->taps * (sizeof(tc_line_row) + job->row_length * sizeof(float *)), run_band};
    *program = tc_cpu_job_program(cpu, &job->job);
    return TIERCEL_OK;
}

static bool accepts(const tc_node *node) {
    if (!tc_cpu_takes_conv(node)) return false;
    const tc_gemm gemm = tc_gemm_of(node);
    return gemm.groups > 1 && gemm.columns <= MOST_COLUMNS && gemm.taps <= MOST_TAPS;
}

const tc_cpu_op_kernel tc_cpu_grouped = {{"grouped_conv", tc_takes_nhwc, accepts}, compile};
