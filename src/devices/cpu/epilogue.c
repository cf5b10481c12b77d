#include "devices/cpu/epilogue.h"

#include "devices/cpu/resize.h"

static void add_resized(const tc_cpu_microkernels *kernels, const tc_captured_gemm *g, const tc_pixel_run *at,
                        int64_t x) {
    const float *sources[4 * TC_MOST_RESIZED];
    float weights[4 * TC_MOST_RESIZED];
    int taps = 0;
    for (const tc_resized_view *term = g->resized; term < g->resized + g->gemm.epilogue.resized_count; term++) {
        taps += tc_resize_sources(&term->map, at->image, term->lines[at->y], term->columns[x], at->first_channel,
                                  sources + taps, weights + taps);
    }
    float *out = tc_nhwc_pixel(&g->out, at->image, at->y, x) + at->first_channel;
    kernels->blend(sources, weights, taps, out, at->channels, out);
}

void tc_cpu_run_epilogue(const tc_cpu_microkernels *kernels, const tc_captured_gemm *g, const tc_pixel_run *at) {
    const tc_epilogue *epilogue = &g->gemm.epilogue;
    for (int64_t i = 0; epilogue->resized_count && i < at->pixels; i++)
        add_resized(kernels, g, at, at->x + i * at->spacing);
    if (!epilogue->chain.count) return;

    float *out = tc_nhwc_pixel(&g->out, at->image, at->y, at->x) + at->first_channel;
    const int64_t pitch = at->spacing * g->out.pitch;
    tc_chain_run run = {&epilogue->chain, {out}, out, {1}, 1, at->channels, at->pixels, {pitch}, pitch};
    for (int i = 1; i < TC_CHAIN_INPUTS && g->operands[i - 1].data; i++) {
        const int64_t *step = g->operands[i - 1].stride;
        run.in[i] = (const float *)g->operands[i - 1].data + at->image * step[0] + at->first_channel * step[1] +
                    at->y * step[2] + at->x * step[3];
        run.in_step[i] = step[1];
        run.in_pitch[i] = at->spacing * step[3];
    }
    kernels->chain(&run);
}

void tc_cpu_finish_block(const tc_cpu_microkernels *kernels, const tc_captured_gemm *g, const tc_block *block,
                         int64_t first_column) {
    if (!tc_cpu_has_epilogue(g)) return;
    const tc_epilogue *epilogue = &g->gemm.epilogue;
    const int64_t row = block->first_row, column = first_column + block->first_column;
    if (epilogue->resized_count || epilogue->operands[0]) {
        for (int64_t pixel = row, end = row + block->rows, pixels; pixel < end; pixel += pixels) {
            const int64_t x = pixel % g->out.width, line = pixel / g->out.width;
            pixels = tc_min(end - pixel, g->out.width - x);
            const tc_pixel_run at = {line / g->out.height, line % g->out.height, x, pixels, 1, column, block->columns};
            tc_cpu_run_epilogue(kernels, g, &at);
        }
        return;
    }
    /* An activation need not know where it is, so the whole block makes one run. */
    const int64_t pitch = g->out.pitch;
    float *out = g->out.data + row * pitch + column;
    kernels->chain(&(tc_chain_run){&epilogue->chain, {out}, out, {1}, 1, block->columns, block->rows, {pitch}, pitch});
}
