/* The gathers and scatters. */
#include "devices/cuda/kernels/index.h"
#include "devices/cuda/elementwise.h"
#include "devices/cuda/groups.h"

enum { DATA, INDICES, UPDATES };
enum { BUSY_THREADS = 1 << 14 };

/* How the axes of the picked elements relate to those of the data and the indices. */
typedef struct {
    int first, end;      /* the picked axes that run along the indices alone */
    int indexed, length; /* the first axis of the data that a tuple names, and how many it does */
    int index_shift;     /* picked axis i is axis i - index_shift of the indices, if it is one at all */
    int index_axes;      /* how many of those there are */
} index_form;

static index_form form_of(const tc_node *node) {
    const tc_index_params *p = node->params;
    const tc_shape *indices = &node->inputs[INDICES]->shape;
    const int axis = p->along.axis, rank = indices->rank;
    switch (node->op->code) {
    case TC_OP_GATHER: return (index_form){axis, axis + rank, axis, 1, axis, rank};
    case TC_OP_GATHER_ELEMENTS:
    case TC_OP_SCATTER_ELEMENTS: return (index_form){axis, axis + 1, axis, 1, 0, rank};
    default: return (index_form){p->batch_axes, rank - 1, p->batch_axes, (int)indices->dim[rank - 1], 0, rank - 1};
    }
}

/* With `in_order`, elements that may share a place form a group. */
static tc_status describe(const tc_cuda_build *build, const tc_view *picked, const tc_view *data,
                          const tc_view *indices, bool in_order, tc_index_args *args, tc_error *err) {
    const index_form form = form_of(build->node);
    tc_view views[] = {*picked, {.shape = picked->shape}, {.shape = picked->shape}};
    for (int axis = 0; axis < picked->shape.rank; axis++) {
        const int index_axis = axis - form.index_shift;
        if (index_axis >= 0 && index_axis < form.index_axes)
            views[TC_INDEX_TUPLE].stride[axis] = indices->stride[index_axis];
        if (axis < form.first) views[TC_INDEX_DATA].stride[axis] = data->stride[axis];
        if (axis >= form.end)
            views[TC_INDEX_DATA].stride[axis] = data->stride[axis - form.end + form.indexed + form.length];
    }
    *args = (tc_index_args){
        tc_cuda_groups_of(views, TC_COUNT(views), in_order ? tc_axes_between(form.first, form.end) : 0),
        tc_cuda_array_of(picked),
        tc_cuda_array_of(data),
        tc_cuda_array_of(indices),
        form.length,
        form.index_axes < indices->shape.rank ? indices->stride[form.index_axes] : 0,
    };
    for (int i = 0; i < form.length; i++) {
        args->size[i] = data->shape.dim[form.indexed + i];
        args->step[i] = data->stride[form.indexed + i];
    }
    return tc_cuda_refusal_of(build, "an index is out of range", &args->refusal, err);
}

static bool is_gather(const tc_node *node) {
    const tc_opcode code = node->op->code;
    return code == TC_OP_GATHER || code == TC_OP_GATHER_ELEMENTS || code == TC_OP_GATHER_ND;
}

static tc_status compile_gather(tc_cuda_build *build, tc_error *err) {
    tc_view in[2], out;
    tc_index_args args;
    TC_TRY(tc_capture_operands(build->capture, build->node, TC_COUNT(in), in, &out, err));
    TC_TRY(describe(build, &out, &in[DATA], &in[INDICES], false, &args, err));
    return tc_cuda_add(build, &tc_cuda_gather, args.groups.count, &args, err);
}

static bool is_scatter(const tc_node *node) {
    return node->op->code == TC_OP_SCATTER_ELEMENTS || node->op->code == TC_OP_SCATTER_ND;
}

static tc_status add_replacing(tc_cuda_build *build, tc_index_args *args, int64_t places, tc_error *err) {
    void *owners;
    TC_TRY(tc_capture_memory(build->capture, places * sizeof *args->owners, false, &owners, err));
    args->owners = owners;
    TC_TRY(tc_cuda_add(build, &tc_cuda_claim, args->groups.count, args, err));
    return tc_cuda_add(build, &tc_cuda_scatter, args->groups.count, args, err);
}

static tc_status compile_scatter(tc_cuda_build *build, tc_error *err) {
    const tc_opcode reduction = ((const tc_index_params *)build->node->params)->reduction;
    tc_view in[3], out;
    TC_TRY(tc_capture_operands(build->capture, build->node, TC_COUNT(in), in, &out, err));
    const int64_t places = tc_shape_count(&out.shape);
    if (!tc_shape_count(&in[UPDATES].shape)) return tc_cuda_add_copy(build, &in[DATA], &out, err);

    /* Sums that are stored in 16 bits are still made in float32. */
    tc_view sums = out;
    if (reduction != TC_OP_IDENTITY && build->node->outputs[0]->storage.dtype) {
        sums.dtype = TC_F32;
        TC_TRY(tc_capture_memory(build->capture, places * sizeof(float), false, &sums.data, err));
    }
    tc_index_args args;
    TC_TRY(tc_cuda_add_copy(build, &in[DATA], &sums, err));
    TC_TRY(describe(build, &in[UPDATES], &sums, &in[INDICES], reduction != TC_OP_IDENTITY, &args, err));
    if (reduction == TC_OP_IDENTITY) return add_replacing(build, &args, places, err);

    args.reduction = reduction;
    /* The number is odd, because the places of a group are often a power of two apart. */
    args.parts = tc_min(BUSY_THREADS / args.groups.count, args.groups.size / TC_CUDA_WARP) | 1;
    TC_TRY(tc_cuda_add(build, &tc_cuda_accumulate, (int64_t)args.groups.count * args.parts, &args, err));
    return sums.data == out.data ? TIERCEL_OK : tc_cuda_add_copy(build, &sums, &out, err);
}

const tc_cuda_op_kernel tc_cuda_gather_kernel = {{"gather", tc_cuda_takes_any, is_gather}, compile_gather};
const tc_cuda_op_kernel tc_cuda_scatter_kernel = {{"scatter", tc_cuda_takes_nchw, is_scatter}, compile_scatter};
