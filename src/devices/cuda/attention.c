/* Attention: by cuDNN's fused engines in fp16 and bf16, for the sizes that they take, and else by a kernel of ours. */
#include "devices/cuda/kernels/attention.h"
#include "devices/cuda/elementwise.h"
#include "devices/cuda/tuner.h"

enum {
    QUERIES = TC_ATTENTION_QUERIES,
    KEYS = TC_ATTENTION_KEYS,
    VALUES = TC_ATTENTION_VALUES,
    BIAS = TC_ATTENTION_BIAS,
    OUT,
    OPERANDS
};
enum { SCRATCH_ALIGNMENT = 256, DEEPEST_FUSED = 128 };

static const float LARGEST_FP16 = 65504;

/* An operand that cuDNN cannot take as it lies passes through scratch memory. */
typedef struct {
    struct {
        void *data; /* NULL if it is staged, or absent */
        size_t offset;
        tc_chain_args staging;
        int64_t staging_threads;
    } operands[OPERANDS];
    _Alignas(16) float scale;
} fused_args;

static tc_status launch_fused(const tc_cuda *cuda, const tc_cuda_way *way, char *scratch, tc_error *err) {
    fused_args *args = (fused_args *)way->args;
    void *at[OPERANDS];
    tc_chain_args staging[OPERANDS];
    for (int i = 0; i < OPERANDS; i++) {
        at[i] = args->operands[i].data ? args->operands[i].data : scratch + args->operands[i].offset;
        staging[i] = args->operands[i].staging;
        staging[i].operands[i == OUT].array.data = at[i];
        if (i != OUT) TC_TRY(tc_cuda_launch(cuda, &tc_cuda_chain, args->operands[i].staging_threads, &staging[i], err));
    }
    const tc_cuda_buffers buffers = {at[QUERIES], at[KEYS],    at[BIAS], .out = at[OUT], scratch + way->scratch_bytes,
                                     at[VALUES],  &args->scale};
    TC_TRY(way->library->run(cuda, way->plan, &buffers, err));
    return tc_cuda_launch(cuda, &tc_cuda_chain, args->operands[OUT].staging_threads, &staging[OUT], err);
}

/* The bias with the rank of the scores, and with steps of 0 where it is broadcast. */
static tc_view aligned_bias(const tc_view *bias, int rank) {
    tc_view view = {bias->dtype, {rank}, .data = bias->data};
    for (int axis = 0, own = bias->shape.rank - rank; axis < rank; axis++, own++) {
        view.shape.dim[axis] = own < 0 ? 1 : bias->shape.dim[own];
        view.stride[axis] = view.shape.dim[axis] == 1 ? 0 : bias->stride[own];
    }
    return view;
}

static struct tc_attention_sizes sizes_of(const tc_view *views) {
    const int rows = views[OUT].shape.rank - 2, heads = (int)tc_max(rows - 1, 0);
    const tc_shape *out = &views[OUT].shape, *bias = &views[BIAS].shape;
    return (struct tc_attention_sizes){tc_shape_product(out, 0, heads),
                                       tc_shape_product(out, heads, rows),
                                       out->dim[rows],
                                       views[KEYS].shape.dim[rows],
                                       views[KEYS].shape.dim[rows + 1],
                                       out->dim[rows + 1],
                                       views[BIAS].dtype ? tc_shape_product(bias, 0, heads) : 0,
                                       views[BIAS].dtype ? tc_shape_product(bias, heads, rows) : 0};
}

/* The limits of cuDNN 9.0 on every supported GPU, with a margin: single rows and ragged biases are special cases there.
 */
static bool suits_cudnn(const struct tc_attention_sizes *a, float scale) {
    if (a->depth % TC_CUDA_PACK || a->value_depth % TC_CUDA_PACK || tc_max(a->depth, a->value_depth) > DEEPEST_FUSED)
        return false;
    if (a->queries == 1 || a->keys == 1 || !a->depth || !(scale > 0)) return false;
    if (!a->bias_batch) return true;
    return a->keys % TC_CUDA_PACK == 0 && (a->bias_batch == 1 || a->bias_batch == a->batch) &&
           a->bias_batch * a->bias_heads * a->queries <= INT32_MAX / a->keys;
}

static tc_view dense_view(tc_dtype dtype, tc_shape shape) {
    tc_view view = {dtype, shape};
    for (int axis = 0; axis < shape.rank; axis++) view.stride[axis] = tc_shape_product(&shape, axis + 1, shape.rank);
    return view;
}

/* A mask's -1e9 must not become -infinity in fp16: a row of nothing else would give NaN. */
static tc_chain_params conversion(int operand, tc_dtype to) {
    if (operand != BIAS || to != TC_F16) return (tc_chain_params){0};
    return (tc_chain_params){1, {{TC_OP_MAX, TC_CHAIN_CONSTANT, -LARGEST_FP16}}};
}

static tc_status tune_fused(tc_cuda_build *build, const tc_view *views, const tc_cuda_problem *problem, float scale,
                            tc_error *err) {
    fused_args *args = TC_CAPTURE_NEW(build->capture, fused_args, 1);
    if (!args) return tc_out_of_memory(err);
    args->scale = scale;
    tc_cuda_way way = {"cudnn_attention", &tc_cudnn_attention, *problem, .launch = launch_fused, .args = args};
    for (int i = 0; i < OPERANDS; i++) {
        if (!views[i].dtype) continue;
        tc_shape shape = views[i].shape;
        if (i == BIAS) {
            shape.dim[shape.rank - 2] = problem->attention.queries;
            shape.dim[shape.rank - 1] = problem->attention.keys;
        }
        const tc_view staged = dense_view((tc_dtype)problem->operand_type, shape);
        if (views[i].dtype == staged.dtype && tc_shape_equal(&views[i].shape, &shape)) {
            args->operands[i].data = views[i].data;
            continue;
        }
        const tc_chain_params steps = conversion(i, staged.dtype);
        args->operands[i].staging =
            tc_cuda_chain_args(&steps, i == OUT ? &staged : &views[i], 1, i == OUT ? &views[i] : &staged);
        args->operands[i].staging_threads = tc_cuda_chain_threads(&args->operands[i].staging);
        args->operands[i].offset = way.scratch_bytes;
        way.scratch_bytes += tc_round_up(tc_shape_count(&shape) * tc_dtype_size(staged.dtype), SCRATCH_ALIGNMENT);
    }
    return tc_cuda_tune(build->cuda, build->capture, &way, 1, build->program, err);
}

static tc_status add_tiled(tc_cuda_build *build, const tc_view *views, const struct tc_attention_sizes *a, float scale,
                           tc_error *err) {
    const int rows = views[OUT].shape.rank - 2;
    tc_view matrices = views[OUT];
    matrices.shape.dim[rows] = matrices.shape.dim[rows + 1] = 1;
    const tc_attention_args args = {tc_cuda_walk_of(&matrices, &views[BIAS], 1),
                                    tc_cuda_array_of(&views[QUERIES]),
                                    tc_cuda_array_of(&views[KEYS]),
                                    tc_cuda_array_of(&views[VALUES]),
                                    tc_cuda_array_of(&views[BIAS]),
                                    tc_cuda_array_of(&views[OUT]),
                                    views[BIAS].stride[rows],
                                    views[BIAS].stride[rows + 1],
                                    a->queries,
                                    a->keys,
                                    a->depth,
                                    a->value_depth,
                                    scale};
    const int64_t tiles = tc_ceil_div(a->queries, TC_ATTENTION_TILE) * tc_ceil_div(a->value_depth, TC_ATTENTION_TILE);
    return tc_cuda_add(build, &tc_cuda_attention, a->batch * a->heads * tiles * TC_CUDA_BLOCK, &args, err);
}

static tc_status compile(tc_cuda_build *build, tc_error *err) {
    const tc_node *node = build->node;
    const float scale = ((const tc_attention_params *)node->params)->scale;
    tc_view views[OPERANDS];
    TC_TRY(tc_capture_operands(build->capture, node, OUT, views, &views[OUT], err));
    views[BIAS] = aligned_bias(&views[BIAS], views[OUT].shape.rank);
    const tc_dtype type = node->precision == TC_FP16 ? TC_F16 : node->precision == TC_BFLOAT16 ? TC_BF16 : TC_F32;
    const tc_cuda_problem problem = {node->precision, type, type, .attention = sizes_of(views)};
    if (type != TC_F32 && suits_cudnn(&problem.attention, scale)) {
        TC_TRY(tune_fused(build, views, &problem, scale, err));
        if (build->program->launch) return TIERCEL_OK;
        tc_log_write(&build->cuda->log, TIERCEL_LOG_WARNING,
                     "node '%s': cuDNN has no %s plan for this attention, so it runs in fp32, which is slower",
                     node->name, tc_precision_name(node->precision));
    }
    return add_tiled(build, views, &problem.attention, scale, err);
}

static bool is_attention(const tc_node *node) { return node->op->code == TC_OP_ATTENTION; }

const tc_cuda_method tc_cuda_attention_method = {"attention", TC_WANTS_PLAIN, is_attention, compile};
