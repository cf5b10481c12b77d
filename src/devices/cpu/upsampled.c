/* A 3x3 convolution at stride 2 of a map that a Resize has doubled. Each result then depends on 3x3 pixels of the small
 * map, so with the resize folded into the filters it is a convolution of that map at stride 1, for which Winograd's
 * schemes multiply a third as much.
 *
 * That does not hold on the result's border, where the resize repeats pixels and the convolution pads with zeros. A
 * second job computes the border again, directly. */
#include "devices/cpu/upsampled.h"

#include <string.h>

#include "devices/cpu/gemm.h"
#include "passes/rewrite.h"

enum { TAPS = 3, SIDES = 4 };

/* The share of pixel i - 1 + small of the small map in the pixel under a tap of result i, as [tap][small]. */
typedef struct {
    float of[TAPS][TAPS];
} tap_shares;

typedef struct {
    tc_cpu_job job;
    tc_program inside;
    tc_captured_gemm conv;
    tc_cpu_gemm gemm; /* split as for the longest side */
    const float *weights, *zeros;
    int64_t side_tasks;
} border_job;

/* Returns false if the pixels reach further. */
static bool find_shares(const tc_node *resize, int axis, int64_t i, tap_shares *shares) {
    *shares = (tap_shares){0};
    for (int tap = 0; tap < TAPS; tap++) {
        const tc_resize_tap from = tc_resize_tap_at(resize, axis, 2 * i - 1 + tap);
        if (tc_min(from.low, from.high) < i - 1 || tc_max(from.low, from.high) > i + 1) return false;
        shares->of[tap][from.low - (i - 1)] += 1 - from.weight;
        shares->of[tap][from.high - (i - 1)] += from.weight;
    }
    return true;
}

/* All results inside the border must have the same shares. With `align_corners` they do not. */
static bool doubles_evenly(const tc_node *resize, int axis) {
    const int64_t size = resize->inputs[0]->shape.dim[axis];
    tap_shares first, other;
    if (size < TAPS || resize->outputs[0]->shape.dim[axis] != 2 * size || !find_shares(resize, axis, 1, &first))
        return false;
    for (int64_t i = 2; i + 1 < size; i++) {
        if (!find_shares(resize, axis, i, &other)) return false;
        for (int k = 0; k < TAPS * TAPS; k++) {
            if (other.of[k / TAPS][k % TAPS] != first.of[k / TAPS][k % TAPS]) return false;
        }
    }
    return true;
}

static bool halves(const tc_window *w, int axis) {
    return w->size[axis] == TAPS && w->stride[axis] == 2 && w->dilation[axis] == 1 && w->pad_before[axis] == 1 &&
           w->pad_after[axis] <= 1;
}

/* The convolution of the small map, which lacks only its weights. */
typedef struct {
    tc_node node;
    tc_conv_params params;
    tc_value *inputs[TC_FUSED_CONV_INPUTS];
} small_conv;

static void shrink(const tc_node *conv, tc_value *small_map, small_conv *small) {
    *small = (small_conv){*conv, *(const tc_conv_params *)conv->params};
    memcpy(small->inputs, conv->inputs, conv->input_count * sizeof(tc_value *));
    small->inputs[TC_CONV_INPUT] = small_map;
    for (int axis = 0; axis < 2; axis++) small->params.window.stride[axis] = small->params.window.pad_after[axis] = 1;
    small->node.params = &small->params;
    small->node.inputs = small->inputs;
}

static bool suits(const tc_node *conv) {
    if (!tc_cpu_takes_conv(conv) || conv->precision != TC_FP32) return false;
    const tc_gemm gemm = tc_gemm_of(conv);
    if (gemm.epilogue.residual || gemm.epilogue.resized_count || gemm.epilogue.chain.count) return false;
    const tc_node *resize = tc_producer(gemm.source, TC_OP_RESIZE);
    if (!resize || !tc_is_spatial_resize(resize) || resize->precision != TC_FP32 || resize->rates != conv->rates)
        return false;
    for (int axis = 0; axis < 2; axis++) {
        if (!halves(&gemm.window, axis) || !doubles_evenly(resize, 2 + axis)) return false;
    }
    small_conv small;
    shrink(conv, resize->inputs[0], &small);
    return tc_cpu_winograd.base.accepts(&small.node);
}

tc_status tc_cpu_find_upsampled_sources(tc_graph *graph, tc_error *err) {
    bool found = false;
    for (int n = 0; n < graph->nodes.count; n++) {
        tc_node *conv = graph->nodes.at[n];
        if (!suits(conv)) continue;
        TC_TRY(tc_rewrite_widen_gemm(graph, conv, err));
        conv->inputs[TC_SOURCE_BEFORE_RESIZE] = conv->inputs[TC_CONV_INPUT]->producer->inputs[0];
        found = true;
    }
    return found ? tc_graph_sort(graph, err) : TIERCEL_OK;
}

static void fold_resize(const tc_node *resize, const tc_value *filters, float *folded) {
    tap_shares down, across;
    find_shares(resize, 2, 1, &down);
    find_shares(resize, 3, 1, &across);
    for (int64_t first = 0; first < tc_shape_count(&filters->shape); first += TAPS * TAPS) {
        float old[TAPS * TAPS];
        memcpy(old, (const char *)filters->constant + first * sizeof(float), sizeof old);
        for (int to = 0; to < TAPS * TAPS; to++) {
            double sum = 0;
            for (int tap = 0; tap < TAPS * TAPS; tap++)
                sum += (double)old[tap] * down.of[tap / TAPS][to / TAPS] * across.of[tap % TAPS][to % TAPS];
            folded[first + to] = (float)sum;
        }
    }
}

static tc_status compile_inside(const tc_cpu *cpu, tc_capture *capture, const tc_node *conv, tc_program *program,
                                tc_error *err) {
    tc_value filters = *conv->inputs[TC_CONV_WEIGHTS];
    float *folded = tc_alloc(tc_shape_count(&filters.shape), sizeof(float));
    if (!folded) return tc_out_of_memory(err);
    fold_resize(conv->inputs[TC_CONV_INPUT]->producer, &filters, folded);
    filters.constant = folded;
    small_conv small;
    shrink(conv, conv->inputs[TC_SOURCE_BEFORE_RESIZE], &small);
    small.inputs[TC_CONV_WEIGHTS] = &filters;
    const tc_status status = tc_cpu_winograd.compile(cpu, capture, &small.node, program, err);
    tc_free(folded);
    return status;
}

/* A task takes a block of one side's pixels. The corners belong to the top and the bottom. */
static void run_border(const void *args, const tc_cpu_task *task) {
    const border_job *job = args;
    const tc_nhwc *in = &job->conv.source, *out = &job->conv.out;
    const int64_t image = task->index / job->side_tasks / SIDES, side = task->index / job->side_tasks % SIDES;
    const bool upright = side / 2, last = side % 2;
    const int64_t top = upright ? 1 : last * (out->height - 1), left = upright ? last * (out->width - 1) : 0;
    tc_block block = tc_cpu_gemm_block(&job->gemm, task->index % job->side_tasks);
    block.rows = tc_min(block.rows, (upright ? out->height - 2 : out->width) - block.first_row);
    if (block.rows <= 0) return;

    const float **pointers = task->scratch, **next = pointers;
    for (int64_t first = 0; first < block.rows; first += TC_TILE_ROWS) {
        for (int tap = 0; tap < TAPS * TAPS; tap++) {
            for (int64_t r = first; r < first + TC_TILE_ROWS; r++) {
                const int64_t along = block.first_row + tc_min(r, block.rows - 1);
                const int64_t y = 2 * (top + upright * along) - 1 + tap / TAPS,
                              x = 2 * (left + !upright * along) - 1 + tap % TAPS;
                *next++ = tc_nhwc_holds(in, y, x) ? tc_nhwc_pixel(in, image, y, x) : job->zeros;
            }
        }
    }
    tc_cpu_gemm gemm = job->gemm;
    gemm.out = tc_nhwc_pixel(out, image, top, left);
    gemm.out_pitch *= upright ? out->width : 1;
    tc_cpu_gemm_run(task->kernels, &gemm, &block, pointers,
                    job->weights + block.first_column * tc_cpu_gemm_column_size(&gemm));
}

static tc_status launch(tc_device *device, const void *args, void *scratch, tc_error *err) {
    const border_job *job = args;
    TC_TRY(job->inside.launch(device, job->inside.args, scratch, err));
    return tc_cpu_job_program((const tc_cpu *)device, &job->job).launch(device, job, scratch, err);
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    border_job *job = TC_CAPTURE_NEW(capture, border_job, 1);
    if (!job) return tc_out_of_memory(err);
    TC_TRY(compile_inside(cpu, capture, node, &job->inside, err));
    TC_TRY(tc_capture_gemm(capture, node, &job->conv, err));
    job->zeros = TC_CAPTURE_NEW(capture, float, job->conv.source.channels);
    if (!job->zeros) return tc_out_of_memory(err);
    job->gemm = tc_cpu_gemm_of(&job->conv);
    const tc_matrix filters = tc_weights_of(&job->conv.gemm, 0);
    TC_TRY(tc_pack_weights(cpu, capture, &filters, &job->weights, err));
    TC_TRY(tc_pack_bias(cpu, capture, job->conv.gemm.epilogue.bias, 0, filters.columns, &job->gemm.bias, err));
    const tc_nhwc *out = &job->conv.out;
    job->gemm.rows = tc_max(out->height, out->width);
    job->side_tasks = tc_cpu_gemm_split(cpu, &job->gemm, out->images * SIDES);
    job->job = (tc_cpu_job){out->images * SIDES * job->side_tasks, tc_cpu_gemm_scratch_bytes(&job->gemm), run_border};

    const int64_t border = out->images * 2 * (out->height + out->width - 2);
    *program = tc_cpu_job_program(cpu, &job->job);
    program->launch = launch;
    program->scratch_bytes = tc_max((int64_t)program->scratch_bytes, (int64_t)job->inside.scratch_bytes);
    program->flop = job->inside.flop + 2.0 * (double)(border * filters.taps * filters.depth * filters.columns);
    return TIERCEL_OK;
}

static bool accepts(const tc_node *node) {
    return node->op == &tc_fused_conv_op && node->inputs[TC_SOURCE_BEFORE_RESIZE];
}

const tc_cpu_op_kernel tc_cpu_upsampled = {{"upsampled", tc_takes_nhwc, accepts}, compile};
