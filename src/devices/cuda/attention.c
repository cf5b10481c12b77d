/* Attention: by cuDNN's fused engines in fp16 and bf16, for the sizes that they take, and else by a kernel of ours. */
#include "devices/cuda/kernels/attention.h"
#include "devices/cuda/elementwise.h"
#include "devices/cuda/tuner.h"
#include "graph/patterns.h"

enum {
    QUERIES = TC_ATTENTION_QUERIES,
    KEYS = TC_ATTENTION_KEYS,
    VALUES = TC_ATTENTION_VALUES,
    BIAS = TC_ATTENTION_BIAS
};
enum { OUT = BIAS + 1, OPERANDS }; /* as cuDNN has them */
enum { SCRATCH_ALIGNMENT = 256, DEEPEST_FUSED = 128 };

static const float LARGEST_FP16 = 65504;

/* An operand that cuDNN cannot take as it lies passes through scratch memory, by way of a chain or the rotation. */
typedef struct {
    void *data; /* NULL if it is repacked, or absent */
    size_t offset;
    tc_chain_args chain;
    int64_t chain_threads;
} operand;

typedef struct {
    operand operands[OPERANDS];
    tc_rotate_args rotate;
    _Alignas(16) float scale;
} fused_args;

/* Side 0 of a chain is its output. */
static tc_status repack(const tc_cuda *cuda, operand packed, int side, void *memory, tc_error *err) {
    packed.chain.operands[side].array.data = memory;
    return tc_cuda_launch(cuda, &tc_cuda_chain, packed.chain_threads, &packed.chain, err);
}

static tc_status launch_fused(const tc_cuda *cuda, const tc_cuda_tactic *tactic, char *scratch, tc_error *err) {
    fused_args *args = (fused_args *)tactic->args;
    void *at[OPERANDS];
    for (int i = 0; i < OPERANDS; i++) {
        at[i] = args->operands[i].data ? args->operands[i].data : scratch + args->operands[i].offset;
        if (i != OUT) TC_TRY(repack(cuda, args->operands[i], 0, at[i], err));
    }
    tc_rotate_args rotate = args->rotate;
    for (int i = QUERIES; i <= KEYS; i++) rotate.out[i].array.data = at[i];
    TC_TRY(tc_cuda_launch(cuda, &tc_cuda_rotate, tc_cuda_nhwc_packs(rotate.out), &rotate, err));
    const tc_cuda_buffers buffers = {
        at[QUERIES], at[KEYS], at[BIAS], .out = at[OUT], scratch + tactic->scratch_bytes, at[VALUES], &args->scale};
    TC_TRY(tactic->library->run(cuda, tactic->plan, &buffers, err));
    return repack(cuda, args->operands[OUT], 1, at[OUT], err);
}

typedef struct {
    const tc_attention_params *p;
    tc_view in[TC_ATTENTION_INPUTS], out;
} attention;

static struct tc_attention_sizes sizes_of(const attention *a) {
    const tc_attention_params *p = a->p;
    const bool grid = a->in[TC_ATTENTION_ROW_BIAS].dtype;
    const int64_t *biased = a->in[grid ? TC_ATTENTION_ROW_BIAS : BIAS].shape.dim, present = grid || a->in[BIAS].dtype;
    return (struct tc_attention_sizes){p->batch, p->heads,       p->queries,          p->keys,
                                       p->depth, p->value_depth, present * biased[0], present * biased[1]};
}

/* These are cuDNN 9.0's limits on every supported GPU, with a margin: single rows and ragged biases are special. */
static bool suits_cudnn(const attention *a) {
    const struct tc_attention_sizes s = sizes_of(a);
    if (a->p->causal || (a->in[BIAS].dtype && (a->p->guarded || a->in[TC_ATTENTION_ROW_BIAS].dtype))) return false;
    if (s.depth % TC_CUDA_PACK || s.value_depth % TC_CUDA_PACK || tc_max(s.depth, s.value_depth) > DEEPEST_FUSED)
        return false;
    if (s.queries == 1 || s.keys == 1 || !(a->p->scale > 0)) return false;
    return !s.bias_batch ||
           (s.keys % TC_CUDA_PACK == 0 && s.bias_batch * s.bias_heads * s.queries <= INT32_MAX / s.keys);
}

static tc_view dense_view(tc_dtype dtype, tc_shape shape, void *data) {
    tc_view view = {dtype, shape, .data = data};
    for (int axis = 0; axis < shape.rank; axis++) view.stride[axis] = tc_shape_product(&shape, axis + 1, shape.rank);
    return view;
}

/* Gives an operand its place in scratch memory. */
static tc_view reserve(tc_cuda_tactic *tactic, operand *packed, tc_shape shape) {
    const tc_dtype dtype = (tc_dtype)tactic->problem.operand_type;

    packed->offset = tactic->scratch_bytes;
    tactic->scratch_bytes += tc_round_up(tc_shape_count(&shape) * tc_dtype_size(dtype), SCRATCH_ALIGNMENT);
    return dense_view(dtype, shape, NULL);
}

static void by_chain(tc_cuda_tactic *tactic, operand *packed, const tc_chain_params *steps, const tc_view *in,
                     int count, const tc_view *out) {
    tactic->launches++;
    packed->chain = tc_cuda_chain_args(steps, in, count, out);
    packed->chain_threads = tc_cuda_chain_threads(&packed->chain);
}

static tc_cuda_nhwc tokens_of(const tc_view *view) {
    const int64_t *dim = view->shape.dim;
    return tc_cuda_nhwc_at(tc_cuda_array_of(view), dim[0], dim[2], 1, dim[1], view->stride[1]);
}

static void place_tokens(const attention *a, int which, tc_cuda_tactic *tactic, fused_args *args) {
    const tc_view *view = which == OUT ? &a->out : &a->in[which];
    const bool rotated = args->rotate.turns.data && which <= KEYS;
    const bool ready = !rotated && view->dtype == tactic->problem.operand_type &&
                       tc_cuda_is_aligned(tc_cuda_array_of(view), view->stride[1]);
    operand *own = &args->operands[which];
    const tc_view taken = ready ? *view : reserve(tactic, own, view->shape);
    own->data = taken.data;
    if (which != OUT) tactic->problem.attention.pitch[which] = taken.stride[1];
    if (rotated) {
        args->rotate.in[which] = tokens_of(view);
        args->rotate.out[which] = tokens_of(&taken);
    } else if (!ready) {
        by_chain(tactic, own, &(tc_chain_params){0}, which == OUT ? &taken : view, 1, which == OUT ? view : &taken);
    }
}

/* cuDNN takes one bias, written out for every query and key. */
static operand place_bias(const attention *a, tc_cuda_tactic *tactic) {
    const struct tc_attention_sizes *s = &tactic->problem.attention;
    const tc_view *rows = &a->in[TC_ATTENTION_ROW_BIAS], *columns = &a->in[TC_ATTENTION_COLUMN_BIAS];
    tc_shape shape = TC_SHAPE(s->bias_batch, s->bias_heads, s->queries, s->keys);
    tc_view terms[2] = {a->in[BIAS]};
    if (!s->bias_batch || (terms->dtype == tactic->problem.operand_type && tc_shape_equal(&terms->shape, &shape)))
        return (operand){terms->data};

    tc_chain_params steps = {0};
    if (rows->dtype) {
        shape = TC_SHAPE(s->batch * s->heads * s->queries, s->keys / a->p->columns, a->p->columns);
        terms[0] = dense_view(rows->dtype, TC_SHAPE(shape.dim[0], shape.dim[1], 1), rows->data);
        terms[1] = dense_view(columns->dtype, TC_SHAPE(shape.dim[0], 1, shape.dim[2]), columns->data);
        steps.steps[steps.count++] = (tc_chain_step){TC_OP_ADD, 1};
    }
    /* A mask's -1e9 must not become -infinity in fp16: a row of nothing else would give NaN. */
    if (tactic->problem.operand_type == TC_F16)
        steps.steps[steps.count++] = (tc_chain_step){TC_OP_MAX, TC_CHAIN_CONSTANT, -LARGEST_FP16};
    operand packed = {0};
    const tc_view copy = reserve(tactic, &packed, shape);
    by_chain(tactic, &packed, &steps, terms, rows->dtype ? 2 : 1, &copy);
    return packed;
}

static tc_status tune_fused(tc_cuda_build *build, const attention *a, tc_dtype type, tc_error *err) {
    fused_args *args = TC_CAPTURE_NEW(build->capture, fused_args, 1);
    if (!args) return tc_out_of_memory(err);
    args->scale = a->p->scale;
    const tc_cuda_problem problem = {build->node->precision, type, type, .attention = sizes_of(a)};
    tc_cuda_tactic tactic = {"cudnn_attention",      &tc_cudnn_attention, problem,
                             .launch = launch_fused, .args = args,        .launches = 1};
    args->rotate = (tc_rotate_args){.turns = tc_cuda_array_of(&a->in[TC_ATTENTION_TURNS]), a->p->depth};
    tactic.launches += args->rotate.turns.data != NULL;
    for (int i = QUERIES; i <= VALUES; i++) place_tokens(a, i, &tactic, args);
    args->operands[BIAS] = place_bias(a, &tactic);
    place_tokens(a, OUT, &tactic, args);
    return tc_cuda_tune(build, &tactic, 1, err);
}

static tc_status add_tiled(tc_cuda_build *build, const attention *a, tc_error *err) {
    const tc_attention_params *p = a->p;
    tc_attention_args args = {*p, .out = tc_cuda_array_of(&a->out)};
    for (int i = 0; i < TC_ATTENTION_INPUTS; i++) args.in[i] = tc_cuda_array_of(&a->in[i]);
    for (int i = 0; i < TC_COUNT(args.pitch); i++) args.pitch[i] = a->in[i].stride[1];
    for (int axis = 0; axis < TC_COUNT(args.bias_step); axis++) args.bias_step[axis] = a->in[BIAS].stride[axis];
    const int64_t tiles = tc_ceil_div(p->queries, TC_ATTENTION_TILE) * tc_ceil_div(p->value_depth, TC_ATTENTION_TILE);
    return tc_cuda_add(build, &tc_cuda_attention, p->batch * p->heads * tiles * TC_CUDA_BLOCK, &args, err);
}

static tc_status compile(tc_cuda_build *build, tc_error *err) {
    const tc_node *node = build->node;
    attention a = {node->params};
    TC_TRY(tc_capture_attention(build->capture, node, a.in, &a.out, err));
    const tc_dtype type = node->precision == TC_FP16 ? TC_F16 : node->precision == TC_BFLOAT16 ? TC_BF16 : TC_F32;
    if (type == TC_F32 || !suits_cudnn(&a)) return add_tiled(build, &a, err);
    TC_TRY(tune_fused(build, &a, type, err));
    return build->program->launch ? TIERCEL_OK : tc_cuda_no_plan(build, err);
}

const tc_cuda_op_kernel tc_cuda_attention_kernel = {{"attention", tc_cuda_takes_nchw, tc_is_attention}, compile};
