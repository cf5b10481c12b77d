#include "devices/cuda/tiled.h"

#include <cudaTypedefs.h>
#include <string.h>

#include "devices/cuda/kernels/tiled.h"
#include "devices/cuda/op_kernel.h"

/* Narrower layers would leave most of each instruction empty, and on wider ones the libraries are at their peak. */
enum { FEWEST_CHANNELS = 32, MOST_FILTERS = 512 };

static const struct tiling {
    const tc_cuda_kernel *kernel;
    int filters;
    bool uses_tma;
} tilings[] = {
    {&tc_cuda_wgmma_128, 128, true}, {&tc_cuda_wgmma_64, 64, true}, {&tc_cuda_mma_128, 128},
    {&tc_cuda_mma_96, 96},           {&tc_cuda_mma_64, 64},         {&tc_cuda_mma_48, 48},
};

typedef struct {
    tc_cuda_plan base;
    tc_cuda_problem problem;
    int32_t tiling;
    PFN_cuTensorMapEncodeTiled_v12000 encode_tensor_map;
} tiled_plan;

bool tc_tiled_takes(const tc_cuda_problem *p) {
    for (int axis = 0; axis < 2; axis++) {
        if (p->window[axis] != p->window[0] || p->stride[axis] != 1 || p->dilation[axis] != 1) return false;
    }
    if (p->operand_type == TC_F32 || p->result_type != p->operand_type || p->groups != 1 || p->own_weights)
        return false;
    return (p->window[0] == 1 || p->window[0] == 3) && p->channels >= FEWEST_CHANNELS &&
           p->filters >= FEWEST_CHANNELS && p->filters <= MOST_FILTERS;
}

/* The module does not link the driver, so that it also loads without one. */
static bool find_tensor_map_encoder(tiled_plan *plan) {
    static const char name[] = "cuTensorMapEncodeTiled";
    void **function = (void **)&plan->encode_tensor_map;
#if CUDART_VERSION >= 12050
    return !cudaGetDriverEntryPointByVersion(name, function, 12000, cudaEnableDefault, NULL) && *function;
#else
    return !cudaGetDriverEntryPoint(name, function, cudaEnableDefault, NULL) && *function;
#endif
}

static tc_cuda_plan *restore(const tc_cuda *cuda, const tc_cuda_problem *problem, const void *bytes, size_t size) {
    (void)cuda;
    tiled_plan plan = {{&tc_tiled}, *problem, -1};
    if (size == sizeof plan.tiling) memcpy(&plan.tiling, bytes, size);
    if (plan.tiling < 0 || plan.tiling >= TC_COUNT(tilings)) return NULL;
    const struct tiling *tiling = &tilings[plan.tiling];
    plan.base.kernel = tiling->kernel->name;
    struct cudaFuncAttributes built_for_this_gpu;
    if (cudaFuncGetAttributes(&built_for_this_gpu, tiling->kernel->entry) ||
        (tiling->uses_tma && (problem->window[0] != 3 || !find_tensor_map_encoder(&plan)))) {
        cudaGetLastError(); /* or a library would later take it for its own */
        return NULL;
    }
    tiled_plan *kept = tc_alloc(1, sizeof *kept);
    if (kept) *kept = plan;
    return (tc_cuda_plan *)kept;
}

static const void *save(const tc_cuda_plan *plan, tc_arena *arena, size_t *size) {
    *size = sizeof(int32_t);
    return tc_arena_copy(arena, &((const tiled_plan *)plan)->tiling, *size);
}

static int offer(const tc_cuda *cuda, const tc_cuda_problem *problem, tc_cuda_plan **plans) {
    int count = 0;
    for (int32_t i = 0; i < TC_COUNT(tilings); i++) {
        plans[count] = restore(cuda, problem, &i, sizeof i);
        count += plans[count] != NULL;
    }
    return count;
}

/* The residual may be absent. */
typedef struct {
    tc_cuda_nhwc in, residual, out;
} operands;

/* A GEMM's one long line is taken as lines of a tile's width, if it divides so. */
static operands operands_of(const tc_cuda_problem *p, const tc_cuda_buffers *buffers) {
    const int64_t pixels = p->images * p->out_size[0] * p->out_size[1];
    const bool folds = p->window[0] == 1 && !p->padding[0] && !p->padding[1] && pixels % TC_TILED_WIDTH == 0;
    const int64_t folded[] = {pixels / TC_TILED_WIDTH, TC_TILED_WIDTH}, images = folds ? 1 : p->images,
                  *in = folds ? folded : p->in_size, *out = folds ? folded : p->out_size;
    const tc_dtype type = (tc_dtype)p->operand_type;
    void *residual = p->residual_pitch ? buffers->residual : NULL;
    return (operands){
        tc_cuda_nhwc_at((tc_cuda_array){buffers->in, type}, images, p->channels, in[0], in[1], p->in_pitch),
        tc_cuda_nhwc_at((tc_cuda_array){residual, type}, images, p->filters, out[0], out[1], p->residual_pitch),
        tc_cuda_nhwc_at((tc_cuda_array){buffers->out, type}, images, p->filters, out[0], out[1], p->out_pitch)};
}

static CUresult encode_tensor_map(const tiled_plan *plan, const tc_cuda_nhwc *in, CUtensorMap *tensor_map) {
    const cuuint64_t pixel_bytes = in->pitch * sizeof(uint16_t), line_bytes = pixel_bytes * in->width;
    return plan->encode_tensor_map(
        tensor_map, CU_TENSOR_MAP_DATA_TYPE_UINT16, 4, in->array.data,
        (cuuint64_t[]){in->channels, in->width, in->height, in->images},
        (cuuint64_t[]){pixel_bytes, line_bytes, line_bytes * in->height},
        (cuuint32_t[]){TC_CUDA_PACK, TC_TILED_WIDTH + TC_TILED_HALO, TC_TILED_HEIGHT + TC_TILED_HALO, 1},
        (cuuint32_t[]){1, 1, 1, 1}, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
        CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

static tc_status run(const tc_cuda *cuda, const tc_cuda_plan *base, const tc_cuda_buffers *buffers, tc_error *err) {
    const tiled_plan *plan = (const tiled_plan *)base;
    const tc_cuda_problem *p = &plan->problem;
    const struct tiling *tiling = &tilings[plan->tiling];
    const operands maps = operands_of(p, buffers);
    tc_tiled_args args = {
        .in = maps.in,
        .residual = maps.residual,
        .out = maps.out,
        .weights = buffers->weights,
        .bias = p->has_bias ? buffers->bias : NULL,
        .window = p->window[0],
        .top = p->padding[0],
        .left = p->padding[1],
        .chunks = tc_ceil_div(p->channels, TC_TILED_CHUNK),
        .groups = tc_ceil_div(p->filters, TC_TILED_GROUP),
        .filter_sets = tc_ceil_div(p->filters, tiling->filters),
        .tiles_across = tc_ceil_div(maps.out.width, TC_TILED_WIDTH),
        .tiles_down = tc_ceil_div(maps.out.height, TC_TILED_HEIGHT),
        .sparse = p->sparse,
        .relu = p->has_relu,
    };
    const CUresult result = tiling->uses_tma ? encode_tensor_map(plan, &maps.in, &args.tensor_map) : CUDA_SUCCESS;
    if (result) return tc_fail(err, TIERCEL_DEVICE_FAULT, "cuTensorMapEncodeTiled: error %d", result);
    const int64_t blocks = (int64_t)args.filter_sets * args.tiles_across * args.tiles_down * maps.out.images;
    return tc_cuda_launch(cuda, tiling->kernel, blocks * TC_CUDA_BLOCK, &args, err);
}

static void free_plan(tc_cuda_plan *plan) { tc_free(plan); }

const tc_cuda_library tc_tiled = {offer, run, save, restore, free_plan};
