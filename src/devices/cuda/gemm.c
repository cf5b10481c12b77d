/* GEMMs, by way of the libraries, or of our tiled kernels where those are faster.
 *
 * Tensor cores want one 16-bit type and channels in eights. An operand that is not so is first repacked into scratch
 * memory. A result that is not so, or an epilogue that a library lacks, is finished by a kernel of ours. The usual
 * layer needs neither, and is one launch. */
#include <math.h>

#include "devices/cuda/gemm_operands.h"
#include "devices/cuda/thin.h"
#include "devices/cuda/tiled.h"
#include "devices/cuda/tuner.h"

enum { SCRATCH_ALIGNMENT = 256, MOST_TACTICS = 8, FOLDED_BELOW = 8 };

/* The launches around a library's. One that is not needed has a map of no images; the others write to scratch memory,
 * at these offsets. */
typedef struct {
    tc_repack_args repack_in, repack_weights;
    tc_epilogue_args epilogue;
    size_t in_offset, weights_offset, sums_offset;
    tc_cuda_buffers buffers;
} gemm_args;

/* The problem as the libraries get it when every operand is repacked and the epilogue is ours, and how to repack for
 * that. */
typedef struct {
    tc_cuda_problem problem;
    tc_repack_args repack_in, repack_weights;
    void *weights, *bias, *float_bias; /* repacked at load */
    void *tiled_weights;               /* if our own kernels take the layer */
    bool sparse;
} packed_form;

static tc_cuda_nhwc dense_map(int64_t dtype, int64_t images, int64_t channels, const int64_t *size) {
    return tc_cuda_nhwc_at((tc_cuda_array){NULL, (tc_dtype)dtype}, images, channels, size[0], size[1], channels);
}

static size_t map_bytes(const tc_cuda_nhwc *map) {
    return tc_round_up(tc_cuda_nhwc_pixels(map) * map->pitch * tc_dtype_size(map->array.dtype), SCRATCH_ALIGNMENT);
}

static tc_status repack_to(const tc_cuda *cuda, tc_repack_args args, void *memory, tc_error *err) {
    args.to.array.data = memory;
    return tc_cuda_launch(cuda, &tc_cuda_repack, tc_cuda_nhwc_packs(&args.to), &args, err);
}

static tc_status launch(const tc_cuda *cuda, const tc_cuda_tactic *tactic, char *scratch, tc_error *err) {
    const gemm_args *args = tactic->args;
    tc_cuda_buffers buffers = args->buffers;
    tc_epilogue_args epilogue = args->epilogue;
    buffers.workspace = scratch + tactic->scratch_bytes;
    if (args->repack_in.to.images) buffers.in = scratch + args->in_offset;
    if (args->repack_weights.to.images) buffers.weights = scratch + args->weights_offset;
    if (epilogue.out.images) buffers.out = epilogue.sums.array.data = scratch + args->sums_offset;

    TC_TRY(repack_to(cuda, args->repack_in, buffers.in, err));
    TC_TRY(repack_to(cuda, args->repack_weights, buffers.weights, err));
    TC_TRY(tactic->library->run(cuda, tactic->plan, &buffers, err));
    return tc_cuda_launch(cuda, &tc_cuda_epilogue, tc_cuda_nhwc_packs(&epilogue.out), &epilogue, err);
}

/* Libraries pad both ends alike, so any other padding is written out by the repacking. So is that of a folded input. */
static void shape_window(const tc_cuda_gemm *gemm, uint32_t fold, packed_form *form) {
    const tc_window *w = &gemm->lowered.window;
    const bool written_out = fold > 1 || w->pad_before[0] != w->pad_after[0] || w->pad_before[1] != w->pad_after[1];
    const int64_t in_size[] = {gemm->in.height, gemm->in.width};
    tc_cuda_problem *p = &form->problem;
    for (int axis = 0; axis < 2; axis++) {
        p->window[axis] = tc_ceil_div(w->size[axis], fold);
        p->stride[axis] = w->stride[axis] / fold;
        p->dilation[axis] = w->dilation[axis];
        p->padding[axis] = written_out ? 0 : w->pad_before[axis];
        p->in_size[axis] =
            written_out ? (p->out_size[axis] - 1) * p->stride[axis] + (p->window[axis] - 1) * p->dilation[axis] + 1
                        : in_size[axis];
    }
    form->repack_in.top = w->pad_before[0] - p->padding[0];
    form->repack_in.left = w->pad_before[1] - p->padding[1];
}

static uint32_t fold_of(const tc_cuda_gemm *gemm) {
    const tc_window *w = &gemm->lowered.window;
    const bool halves = w->stride[0] == 2 && w->stride[1] == 2 && w->dilation[0] == 1 && w->dilation[1] == 1;
    return halves && gemm->lowered.groups == 1 && gemm->in.channels < FOLDED_BELOW && w->size[0] > 1 ? 2 : 1;
}

/* `precision` is the library's. If `split`, it works on bf16x3's parts, and its sums stay float32. */
static packed_form form_of(const tc_cuda_gemm *gemm, tc_precision precision, bool split) {
    const int64_t groups = gemm->lowered.groups,
                  unit = groups == 1 ? TC_CUDA_PACK : 1; /* Padding would shift the groups. */
    const uint32_t fold = fold_of(gemm), parts = split ? 3 : 1;
    const uint32_t part_channels = tc_round_up(gemm->in.channels * fold * fold, unit);
    const tc_dtype operand = precision == TC_FP16 ? TC_F16 : precision == TC_BFLOAT16 ? TC_BF16 : TC_F32;
    packed_form form = {
        .problem = {precision, operand, split ? TC_F32 : operand, gemm->epilogue.out.images, parts * part_channels,
                    .in_pitch = parts * part_channels, .filters = tc_round_up(gemm->epilogue.out.channels, unit),
                    .out_size = {gemm->epilogue.out.height, gemm->epilogue.out.width},
                    .out_pitch = tc_round_up(gemm->epilogue.out.channels, unit), .groups = groups,
                    .own_weights = gemm->lowered.matrices > 1},
        .repack_in = {gemm->in, .fold = fold, .part_channels = part_channels, .remainder_part = split ? 1 : 0},
        .repack_weights = {gemm->weights, .fold = fold, .part_channels = part_channels,
                           .remainder_part = split ? 2 : 0},
    };
    shape_window(gemm, fold, &form);
    const tc_cuda_problem *p = &form.problem;
    form.repack_in.to = dense_map(operand, p->images, p->channels, p->in_size);
    form.repack_weights.to = p->own_weights ? dense_map(operand, p->images, p->channels, (int64_t[]){1, p->filters})
                                            : dense_map(operand, p->filters, p->channels / groups, p->window);
    return form;
}

/* The constant passes through a copy on the device that is then given back. */
static tc_status repack_constant(tc_cuda_build *build, const tc_value *constant, tc_repack_args args, void **packed,
                                 tc_error *err) {
    tc_device *device = &build->cuda->base;
    TC_TRY(tc_capture_weights(build->capture, map_bytes(&args.to), packed, err));
    TC_TRY(device->ops->alloc(device, tc_value_bytes(constant), false, &args.from.array.data, err));
    tc_status status =
        device->ops->copy(device, args.from.array.data, constant->constant, tc_value_bytes(constant), err);
    if (!status) status = repack_to(build->cuda, args, *packed, err);
    if (!status) status = tc_cuda_queue.wait(device, err);
    device->ops->release(device, TC_HOLD_MEMORY, args.from.array.data);
    return status;
}

static tc_status pack_tiled(tc_cuda_build *build, const tc_cuda_gemm *gemm, packed_form *form, tc_error *err) {
    if (form->repack_in.fold > 1 || form->repack_in.remainder_part || !tc_tiled_takes(&form->problem))
        return TIERCEL_OK;
    form->sparse = !build->node->passes_on_overflow && tc_is_2_of_4(&gemm->lowered);
    return tc_tiled_pack(build->capture, &gemm->lowered, (tc_dtype)form->problem.operand_type, form->sparse,
                         &form->tiled_weights, err);
}

static tc_status repack_constants(tc_cuda_build *build, const tc_cuda_gemm *gemm, packed_form *form, tc_error *err) {
    if (tc_is_constant(gemm->lowered.weights)) {
        TC_TRY(repack_constant(build, gemm->lowered.weights, form->repack_weights, &form->weights, err));
        TC_TRY(pack_tiled(build, gemm, form, err));
    }
    if (!gemm->lowered.epilogue.bias) return TIERCEL_OK;
    tc_view bias;
    TC_TRY(tc_capture_view(build->capture, gemm->lowered.epilogue.bias, &bias, err));
    form->float_bias = bias.data;
    const tc_repack_args args = {tc_cuda_source_at(tc_cuda_array_of(&bias),
                                                   (int64_t[]){1, gemm->epilogue.out.channels, 1, 1},
                                                   (int64_t[]){0, 1, 0, 0}),
                                 dense_map(form->problem.result_type, 1, form->problem.filters, (int64_t[]){1, 1}),
                                 .fold = 1, .part_channels = form->problem.filters};
    TC_TRY(tc_capture_weights(build->capture, map_bytes(&args.to), &form->bias, err));
    return repack_to(build->cuda, args, form->bias, err);
}

/* The input can be handed over where it lies. */
static bool in_is_ready(const tc_cuda_source *in, const packed_form *form) {
    const tc_cuda_nhwc *packed = &form->repack_in.to;
    if (!in->aligned || in->array.dtype != packed->array.dtype || form->repack_in.fold > 1 || form->repack_in.top ||
        form->repack_in.left)
        return false;
    if (in->channels != packed->channels || in->height != packed->height || in->width != packed->width) return false;
    return in->y_step == in->x_step * in->width && in->image_step == in->y_step * in->height;
}

static bool map_is_ready(const tc_cuda_nhwc *map, const tc_cuda_problem *p) {
    return map->aligned && map->array.dtype == p->result_type && map->channels == p->filters;
}

static bool is_long(const tc_cuda_gemm *gemm) { return tc_epilogue_is_long(&gemm->lowered.epilogue); }
static bool has_gelu(const tc_cuda_gemm *gemm) { return gemm->epilogue.chain.count && !is_long(gemm); }

/* The library can do the epilogue, or of a long one all up to the clamp. */
static bool can_fuse(const tc_cuda_gemm *gemm, const tc_cuda_problem *p) {
    const tc_clamp_range clamp = gemm->epilogue.clamp;
    if (clamp.high != INFINITY || (clamp.low != 0 && clamp.low != -INFINITY)) return false;
    return (is_long(gemm) || map_is_ready(&gemm->epilogue.out, p)) &&
           (!gemm->epilogue.residual.images || map_is_ready(&gemm->epilogue.residual, p));
}

typedef struct {
    const char *name;
    const tc_cuda_library *library;
    bool fused;
    bool packs_input; /* It closes the gaps between the input's pixels, which most of cuDNN's plans refuse. */
} variant;

static const variant variants[MOST_TACTICS] = {
    {"cublas", &tc_cublas, true},    {"cudnn", &tc_cudnn, true},    {"pack+cudnn", &tc_cudnn, true, true},
    {"cublas+epilogue", &tc_cublas}, {"cudnn+epilogue", &tc_cudnn}, {"pack+cudnn+epilogue", &tc_cudnn, false, true},
    {"tiled", &tc_tiled, true},      {"tiled+epilogue", &tc_tiled},
};

static void use_tiled_weights(const packed_form *form, bool fused, tc_cuda_tactic *tactic, gemm_args *args) {
    if (form->sparse) tactic->name = fused ? "sparse" : "sparse+epilogue";
    tactic->problem.sparse = form->sparse;
    args->buffers.weights = form->tiled_weights;
}

static bool is_worth_trying(const tc_cuda_gemm *gemm, const packed_form *form, const variant *v) {
    const bool fuses = can_fuse(gemm, &form->problem);
    if (v->library == &tc_tiled) return form->tiled_weights && v->fused == (fuses && !has_gelu(gemm));
    const bool has_gaps = in_is_ready(&gemm->in, form) && gemm->in.x_step != gemm->in.channels;
    return (!v->fused || fuses) && (!v->packs_input || has_gaps);
}

static tc_epilogue_args epilogue_left(const tc_cuda_gemm *gemm, const packed_form *form, bool fused) {
    const tc_cuda_problem *p = &form->problem;
    tc_epilogue_args args = gemm->epilogue;
    args.sums = dense_map(p->result_type, p->images, p->filters, p->out_size);
    args.bias = (tc_cuda_array){fused ? NULL : form->float_bias, TC_F32};
    if (fused) {
        args.residual = (tc_cuda_nhwc){0};
        args.clamp = (tc_clamp_range){-INFINITY, INFINITY};
    }
    return args;
}

static tc_cuda_tactic make_tactic(const tc_cuda_gemm *gemm, const packed_form *form, const variant *v,
                                  gemm_args *args) {
    tc_cuda_tactic tactic = {v->name, v->library, form->problem, .launch = launch, .args = args};
    tc_cuda_problem *p = &tactic.problem;
    args->buffers = (tc_cuda_buffers){gemm->in.array.data, form->weights, form->bias,
                                      gemm->epilogue.residual.array.data, gemm->epilogue.out.array.data};
    if (in_is_ready(&gemm->in, form) && !v->packs_input) {
        p->in_pitch = gemm->in.x_step;
    } else {
        args->repack_in = form->repack_in;
    }
    if (v->library == &tc_tiled) use_tiled_weights(form, v->fused, &tactic, args);
    if (!form->weights) args->repack_weights = form->repack_weights;
    if (v->fused) {
        p->residual_pitch = gemm->epilogue.residual.pitch;
        p->has_bias = gemm->lowered.epilogue.bias != NULL;
        p->has_relu = gemm->epilogue.clamp.low == 0;
        p->has_gelu = has_gelu(gemm);
    }
    if (v->fused && !is_long(gemm)) {
        p->out_pitch = gemm->epilogue.out.pitch;
    } else {
        args->epilogue = epilogue_left(gemm, form, v->fused);
    }
    tactic.launches = 1 + !!args->repack_in.to.images + !!args->repack_weights.to.images + !!args->epilogue.out.images;
    args->weights_offset = args->in_offset + map_bytes(&args->repack_in.to);
    args->sums_offset = args->weights_offset + map_bytes(&args->repack_weights.to);
    tactic.scratch_bytes = args->sums_offset + map_bytes(&args->epilogue.sums);
    return tactic;
}

static tc_status compile_in(tc_cuda_build *build, const tc_cuda_gemm *gemm, tc_precision precision, bool split,
                            tc_error *err) {
    packed_form form = form_of(gemm, precision, split);
    TC_TRY(repack_constants(build, gemm, &form, err));
    gemm_args *args = TC_CAPTURE_NEW(build->capture, gemm_args, MOST_TACTICS);
    if (!args) return tc_out_of_memory(err);
    tc_cuda_tactic tactics[MOST_TACTICS + 1];
    int count = 0;
    for (const variant *v = variants; v < variants + MOST_TACTICS; v++) {
        if (!is_worth_trying(gemm, &form, v)) continue;
        tactics[count] = make_tactic(gemm, &form, v, &args[count]);
        count++;
    }
    if (!split && tc_thin_takes(gemm, &form.problem))
        TC_TRY(tc_thin_tactic(build, gemm, &form.problem, form.weights, form.float_bias, &tactics[count++], err));
    return tc_cuda_tune(build, tactics, count, err);
}

/* Only cuDNN's runtime-compiled engines give float32 from bfloat16. Failing them, tf32 holds the parts exactly. */
static tc_status compile_split(tc_cuda_build *build, const tc_cuda_gemm *gemm, tc_error *err) {
    /* The parts cannot be laid side by side within groups, and float32 is at least as exact. */
    if (gemm->lowered.groups > 1) return compile_in(build, gemm, TC_FP32, false, err);
    TC_TRY(compile_in(build, gemm, TC_BFLOAT16, true, err));
    return build->program->launch ? TIERCEL_OK : compile_in(build, gemm, TC_TF32, true, err);
}

static tc_status compile(tc_cuda_build *build, tc_error *err) {
    tc_cuda_gemm gemm;
    TC_TRY(tc_cuda_capture_gemm(build, &gemm, err));
    const tc_precision precision = build->node->precision;
    TC_TRY(precision == TC_BF16X3 ? compile_split(build, &gemm, err) : compile_in(build, &gemm, precision, false, err));
    return build->program->launch ? TIERCEL_OK : tc_cuda_no_plan(build, err);
}

static int64_t matrices_in(const tc_value *value) { return tc_shape_product(&value->shape, 0, value->shape.rank - 2); }

/* Each side of a matrix product has a matrix for every one of the result's, or one for all. */
static bool accepts(const tc_node *node) {
    if (!tc_is_gemm(node)) return false;
    if (node->op->code == TC_OP_CONV) return true;
    const int64_t all = matrices_in(node->outputs[0]), left = matrices_in(node->inputs[0]),
                  right = matrices_in(node->inputs[1]);
    return (left == 1 || left == all) && (right == 1 || right == all);
}

const tc_cuda_op_kernel tc_cuda_gemm_kernel = {{"gemm", tc_cuda_takes_gemm, accepts}, compile};
