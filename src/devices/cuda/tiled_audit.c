/* Our kernels depend on how each GPU lays out its registers, so none is used for a layer before it has got that layer
 * right on that GPU. */
#include "devices/cuda/kernels/audit.h"
#include "devices/cuda/method.h"
#include "devices/cuda/tiled.h"

enum { MOST_SAMPLES = 1 << 15 };

static int64_t elements_of(const tc_cuda_map *map) { return tc_cuda_map_pixels(map) * map->pitch; }

static tc_status compare(tc_cuda *cuda, const tc_cuda_problem *p, const tc_cuda_plan *plan,
                         const tc_cuda_buffers *buffers, void *plain_weights, tc_error *err) {
    const tc_tiled_maps maps = tc_tiled_maps_of(p, buffers);
    TC_TRY(tc_cuda_launch(cuda, &tc_cuda_make_up, elements_of(&maps.in), &maps.in, err));
    TC_TRY(tc_cuda_launch(cuda, &tc_cuda_make_up, elements_of(&maps.addend), &maps.addend, err));
    TC_TRY(tc_tiled.run(cuda, plan, buffers, err));
    const tc_audit_args args = {maps.in,
                                maps.addend,
                                maps.out,
                                {plain_weights, maps.in.array.dtype},
                                {p->has_bias ? buffers->bias : NULL, maps.in.array.dtype},
                                p->window[0],
                                p->padding[0],
                                p->padding[1],
                                p->has_relu,
                                {cuda->refusal, "wrong"}};
    TC_TRY(tc_cuda_launch(cuda, &tc_cuda_audit, tc_min(MOST_SAMPLES, elements_of(&maps.out)), &args, err));
    return tc_cuda_queue.wait(&cuda->base, err);
}

tc_status tc_tiled_audit(tc_cuda *cuda, const tc_cuda_problem *problem, const tc_cuda_plan *plan,
                         tc_cuda_buffers buffers, void *plain_weights, bool *right, tc_error *err) {
    tc_device *device = &cuda->base;
    const tc_tiled_maps sizes = tc_tiled_maps_of(problem, &buffers);
    const int64_t in = elements_of(&sizes.in), addend = elements_of(&sizes.addend), out = elements_of(&sizes.out);
    TC_TRY(device->ops->alloc(device, (in + addend + out) * sizeof(uint16_t), false, &buffers.in, err));
    buffers.addend = (uint16_t *)buffers.in + in;
    buffers.out = (uint16_t *)buffers.addend + addend;
    const tc_status status = compare(cuda, problem, plan, &buffers, plain_weights, err);
    device->ops->release(device, TC_HOLD_MEMORY, buffers.in);
    *right = status == TIERCEL_OK;
    return status == TIERCEL_BAD_INPUT ? TIERCEL_OK : status;
}
