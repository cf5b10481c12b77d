#include "devices/blackhole/arithmetic/model.h"

#include <stdio.h>
#include <string.h>

#include "devices/blackhole/arithmetic/layer.h"
#include "devices/blackhole/arithmetic/matrix_unit.h"
#include "devices/blackhole/arithmetic/rotary.h"
#include "devices/blackhole/arithmetic/stem.h"
#include "devices/cpu/gemm.h"
#include "graph/convert.h"

extern const tc_cpu_op_kernel tc_model_product, tc_model_attention; /* model_products.c */

enum { TASK_PIXELS = 64 };

/* A task is a run of pixels in one line. */
typedef struct {
    tc_cpu_job job;
    const tc_node *node;
    tc_captured_gemm maps;
    tc_nhwc turns;
    tc_layer layer;
    bool unit_adds_residual;
    tc_precision stored;
    uint32_t *overflow;
    int64_t runs, span; /* in a line; and the columns of the source that one reads */
} layer_job;

typedef struct {
    int64_t line, first, count;
} run;

typedef float sums_row[TC_PLANE];

static float *pixel_at(const tc_nhwc *map, int64_t line, int64_t x) {
    return map->data + (line * map->width + x) * map->pitch;
}

static float rounded(const layer_job *job, float x, tc_precision precision, int part) {
    if (precision == TC_FP16 && !(fabsf(x) < TC_LEAST_FP16_OVERFLOW))
        __atomic_store_n(job->overflow, 1, __ATOMIC_RELAXED);
    return tc_rounded_input(x, precision, part);
}

static void split_plane(const layer_job *job, const run *r, int64_t line, int64_t plane, int part, tc_unit_row *rows) {
    const tc_nhwc *source = &job->maps.source;
    const tc_window *w = &job->layer.gemm.window;
    const int64_t channels = tc_min(TC_PLANE, source->channels - plane * TC_PLANE);
    for (int64_t i = 0, x = r->first * w->stride[1] - w->pad_before[1]; i < job->span; i++, x++) {
        float in[TC_PLANE] = {0};
        for (int64_t c = 0; x >= 0 && x < source->width && c < channels; c++)
            in[c] = rounded(job, pixel_at(source, line, x)[plane * TC_PLANE + c], job->layer.precision, part);
        tc_unit_split_inputs(in, &rows[i]);
    }
}

static void take_step(const layer_job *job, const run *r, const tc_unit_row *in, int64_t in_step, int64_t step,
                      sums_row *sums) {
    const tc_layer *l = &job->layer;
    for (int64_t face = 0; face < l->faces; face++) {
        tc_unit_multiply(in, in_step, r->count, (const sums_row *)l->weights[face * l->steps + step], l->phases,
                         sums + face * TASK_PIXELS);
    }
}

static void sum_line(const layer_job *job, const run *r, int64_t group, int64_t row, tc_unit_row *rows,
                     sums_row *sums) {
    const tc_layer *l = &job->layer;
    const tc_window *w = &l->gemm.window;
    const int64_t height = job->maps.source.height, planes = tc_group_size(l, group);
    const int64_t y = r->line % job->maps.out.height * w->stride[0] - w->pad_before[0] + row * w->dilation[0];
    if (y < 0 || y >= height) return;
    for (int64_t i = 0; i < planes * (l->terms > 2 ? 2 : 1); i++) {
        split_plane(job, r, r->line / job->maps.out.height * height + y, group * l->group_planes + i % planes,
                    i >= planes, rows + i * job->span);
    }
    for (int64_t column = 0; column < w->size[1]; column++) {
        for (int term = 0; term < l->terms; term++) {
            const int64_t first = tc_layer_step(l, group, row * w->size[1] + column, term);
            const tc_unit_row *in = rows + (term == 2) * planes * job->span + column * w->dilation[1];
            for (int64_t plane = 0; plane < planes; plane++)
                take_step(job, r, in + plane * job->span, w->stride[1], first + plane, sums);
        }
    }
}

static void finish(const layer_job *job, const tc_cpu_microkernels *kernels, const run *r, sums_row *sums) {
    const tc_captured_gemm *maps = &job->maps;
    const tc_clamp_range clamp = maps->gemm.epilogue.clamp;
    const float gain = ldexpf(1, -job->layer.scale);
    for (int64_t i = 0; i < r->count; i++) {
        for (int64_t filter = 0; filter < maps->out.channels; filter++) {
            float sum = sums[filter / TC_PLANE * TASK_PIXELS + i][filter % TC_PLANE] * gain;
            if (maps->residual.data) {
                const float term = pixel_at(&maps->residual, r->line, r->first + i)[filter];
                sum = job->unit_adds_residual ? tc_unit_add(sum, term) : sum + term;
            }
            pixel_at(&maps->out, r->line, r->first + i)[filter] = sum < clamp.low    ? clamp.low
                                                                  : sum > clamp.high ? clamp.high
                                                                                     : sum;
        }
    }
    const tc_block block = {r->line * maps->out.width + r->first, r->count, 0, maps->out.channels};
    tc_cpu_finish_block(kernels, maps, &block, 0);
    for (int64_t x = r->first; job->turns.data && x < r->first + r->count; x++)
        tc_turn_row(job->node, pixel_at(&job->turns, 0, x), pixel_at(&maps->out, 0, x));
    for (int64_t i = 0; job->stored != TC_FP32 && i < r->count; i++) {
        float *out = pixel_at(&maps->out, r->line, r->first + i);
        for (int64_t filter = 0; filter < maps->out.channels; filter++)
            out[filter] = rounded(job, out[filter], job->stored, 0);
    }
}

static size_t sums_bytes(const layer_job *job) { return job->layer.faces * TASK_PIXELS * sizeof(sums_row); }

static void run_pixels(const void *args, const tc_cpu_task *task) {
    const layer_job *job = args;
    const int64_t first = task->index % job->runs * TASK_PIXELS;
    const run r = {task->index / job->runs, first, tc_min(TASK_PIXELS, job->maps.out.width - first)};
    sums_row *sums = memset(task->scratch, 0, sums_bytes(job)), ones;
    tc_unit_row *rows = (tc_unit_row *)((char *)task->scratch + sums_bytes(job));
    tc_layer_bias_inputs(&job->layer, ones);
    tc_unit_split_inputs(ones, rows);
    if (job->layer.gemm.epilogue.bias) take_step(job, &r, rows, 0, 0, sums);
    for (int64_t group = 0; group < job->layer.groups; group++) {
        for (int64_t row = 0; row < job->layer.gemm.window.size[0]; row++) sum_line(job, &r, group, row, rows, sums);
    }
    finish(job, task->kernels, &r, sums);
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    layer_job *job = TC_CAPTURE_NEW(capture, layer_job, 1);
    if (!job) return tc_out_of_memory(err);
    TC_TRY(tc_capture_gemm(capture, node, &job->maps, err));
    job->layer = tc_layer_of(node, cpu->base.target.fidelity);
    TC_TRY(tc_round_layer(&job->layer, &capture->graph->arena, err));
    const tc_layer *l = &job->layer;
    tc_view turns;
    TC_TRY(tc_capture_view(capture, l->gemm.epilogue.turns, &turns, err));
    if (turns.data) job->turns = tc_nhwc_of_rows(&turns, tc_columns_of(&turns.shape));
    job->node = node;
    const tc_window *w = &l->gemm.window;
    const tc_value *residual = l->gemm.epilogue.residual;
    capture->weight_bytes += l->faces * l->steps * sizeof(tc_face);
    job->unit_adds_residual =
        residual && tc_unit_adds_residual(l, residual->producer && tc_is_16_bit(tc_rounding_of(residual->producer)));
    job->stored = node->outputs[0]->precision;
    job->overflow = &capture->overflows[node->position];
    job->runs = tc_ceil_div(job->maps.out.width, TASK_PIXELS);
    job->span = (tc_min(job->maps.out.width, TASK_PIXELS) - 1) * w->stride[1] + (w->size[1] - 1) * w->dilation[1] + 1;
    job->job = (tc_cpu_job){job->maps.out.images * job->maps.out.height * job->runs,
                            sums_bytes(job) + 2 * l->group_planes * job->span * sizeof(tc_unit_row), run_pixels};
    *program = tc_cpu_job_program(cpu, &job->job);
    return TIERCEL_OK;
}

static bool chip_lacks(const tc_node *node) {
    if (!tc_is_gemm(node)) return tc_is_row_chain(node);
    const tc_gemm gemm = tc_gemm_of(node);
    return gemm.epilogue.resized_count || gemm.epilogue.operands[0] ||
           (gemm.epilogue.chain.count && !tc_is_layer(node));
}

/* The chip's rewrites that change how a result is rounded. */
static tc_status lower(tc_graph *graph, tc_error *err) {
    TC_TRY(tc_fold_stems(graph, err));
    return tc_fuse_turns(graph, err);
}

void tc_model_blackhole(tc_device *cpu) {
    static const tc_cpu_op_kernel matrix_unit = {{"matrix_unit", tc_takes_gemm, tc_matrix_unit_takes}, compile};
    /* No pass makes a node that only a fallback takes, so the model has the chip's layers. */
    static const tc_op_kernel unfused = {"host", tc_takes_nchw, chip_lacks, .is_fallback = true};
    static const tc_op_kernel *const preferred[] = {&matrix_unit.base, &tc_model_product.base, &tc_model_attention.base,
                                                    &unfused, NULL};
    cpu->target.preferred = preferred;
    cpu->target.precisions = TC_BLACKHOLE_PRECISIONS;
    cpu->target.launch_flop = TC_BLACKHOLE_LAUNCH_FLOP;
    cpu->target.emulates = cpu->target.rounds_operands = cpu->target.keeps_residual_stream = true;
    cpu->target.lower = lower;
    cpu->estimator = TC_BLACKHOLE_PLANNER;
    snprintf(cpu->name, sizeof cpu->name, "blackhole_model");
    snprintf(cpu->description, sizeof cpu->description, "the CPU, with the arithmetic of a Blackhole's matrix unit");
}
