#include "devices/cuda/op_kernel.h"

#include <string.h>

static tc_storage in_any_type(tc_storage storage) { return (tc_storage){TC_NO_DTYPE, storage.layout}; }

tc_storage tc_cuda_takes_nchw(const tc_node *node, int operand) { return in_any_type(tc_takes_nchw(node, operand)); }
tc_storage tc_cuda_takes_nhwc(const tc_node *node, int operand) { return in_any_type(tc_takes_nhwc(node, operand)); }
tc_storage tc_cuda_takes_any(const tc_node *node, int operand) { return in_any_type(tc_takes_any(node, operand)); }
tc_storage tc_cuda_takes_gemm(const tc_node *node, int operand) { return in_any_type(tc_takes_gemm(node, operand)); }

typedef struct tc_cuda_call {
    const tc_cuda_kernel *kernel;
    int64_t threads;
    const void *args;
    uint32_t *overflow;
    const struct tc_cuda_call *next;
} tc_cuda_call;

static tc_status launch_calls(tc_device *device, const void *args, void *scratch, tc_error *err) {
    (void)scratch;
    tc_cuda *cuda = tc_cuda_enter(device);
    for (const tc_cuda_call *call = args; call; call = call->next) {
        cuda->overflow = call->overflow;
        TC_TRY(tc_cuda_launch(cuda, call->kernel, call->threads, call->args, err));
    }
    return TIERCEL_OK;
}

tc_status tc_cuda_add(tc_cuda_build *build, const tc_cuda_kernel *kernel, int64_t threads, const void *args,
                      tc_error *err) {
    tc_cuda_call *call = TC_CAPTURE_NEW(build->capture, tc_cuda_call, 1);
    const void *copy = tc_arena_copy(&build->capture->graph->arena, args, kernel->args_size);
    if (!call || !copy) return tc_out_of_memory(err);
    *call = (tc_cuda_call){kernel, threads, copy, build->overflow};
    if (build->last_call) {
        build->last_call->next = call;
    } else {
        build->program->launch = launch_calls;
        build->program->args = call;
    }
    build->last_call = call;
    return TIERCEL_OK;
}

tc_status tc_cuda_table(const tc_cuda_build *build, const void *table, size_t bytes, const void **on_device,
                        tc_error *err) {
    void *memory;
    TC_TRY(tc_capture_weights(build->capture, bytes, &memory, err));
    *on_device = memory;
    return build->cuda->base.ops->copy(&build->cuda->base, memory, table, bytes, err);
}

tc_status tc_cuda_refusal_of(const tc_cuda_build *build, const char *reason, tc_cuda_refusal *refusal, tc_error *err) {
    const tc_node *node = build->node;
    refusal->slot = build->cuda->refusal;
    refusal->message =
        tc_arena_format(&build->capture->graph->arena, "node '%s' (%s): %s", node->name, node->op->name, reason);
    return refusal->message ? TIERCEL_OK : tc_out_of_memory(err);
}

bool tc_cuda_is_aligned(tc_cuda_array array, int64_t step) {
    return ((uintptr_t)array.data | step * tc_dtype_size(array.dtype)) % 16 == 0;
}

tc_cuda_nhwc tc_cuda_nhwc_at(tc_cuda_array array, int64_t images, int64_t channels, int64_t height, int64_t width,
                             int64_t pitch) {
    return (tc_cuda_nhwc){array,
                          images,
                          channels,
                          height,
                          width,
                          pitch,
                          tc_ceil_div(channels, TC_CUDA_PACK),
                          tc_cuda_is_aligned(array, pitch)};
}

tc_cuda_nhwc tc_cuda_nhwc_from(tc_nhwc map) {
    if (!map.dtype) return (tc_cuda_nhwc){0};
    return tc_cuda_nhwc_at((tc_cuda_array){map.data, map.dtype}, map.images, map.channels, map.height, map.width,
                           map.pitch);
}

tc_cuda_iterator tc_cuda_iterator_of(const tc_view *out, const tc_view *in, int in_count) {
    const tc_iterator iterator = tc_iterator_of(out, in, in_count);
    tc_cuda_iterator narrow = {.rank = iterator.rank};
    _Static_assert(sizeof narrow.step == sizeof iterator.step, "both iterators have room for the same operands");
    memcpy(narrow.step, iterator.step, sizeof narrow.step);
    for (int axis = 0; axis < iterator.rank; axis++) narrow.dim[axis] = iterator.dim[axis];
    return narrow;
}
