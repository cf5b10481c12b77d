/* Shared by the files that turn nodes into CUDA programs. */
#pragma once

#include "base/numbers.h"
#include "devices/cuda/device.h"
#include "engine/iterator.h"

/* What a kernel works with. Most add a kernel or two, which become the program. */
typedef struct {
    tc_cuda *cuda;
    tc_capture *capture;
    const tc_node *node;
    tc_program *program;
    uint32_t *overflow; /* the node's flag; NULL if the graph itself asks for float16, and so for its infinities */
    struct tc_cuda_call *last_call;
} tc_cuda_build;

typedef struct {
    tc_op_kernel base;
    tc_status (*compile)(tc_cuda_build *build, tc_error *err);
} tc_cuda_op_kernel;

/* The kernels, in order of preference; NULL follows the last. */
extern const tc_op_kernel *const tc_cuda_op_kernels[];
extern const tc_cuda_op_kernel tc_cuda_find_overflow_kernel;

/* These are tc_takes_nchw() and the like, in any float type. */
tc_storage_fn tc_cuda_takes_nchw, tc_cuda_takes_nhwc, tc_cuda_takes_any, tc_cuda_takes_gemm;

tc_status tc_cuda_compile(tc_device *device, tc_capture *capture, const tc_node *node, tc_program *program,
                          tc_error *err);

/* Appends a launch to the program. The arguments are copied. */
tc_status tc_cuda_add(tc_cuda_build *build, const tc_cuda_kernel *kernel, int64_t threads, const void *args,
                      tc_error *err);

/* A copy of a host table in device memory. */
tc_status tc_cuda_table(const tc_cuda_build *build, const void *table, size_t bytes, const void **on_device,
                        tc_error *err);

/* The run will fail with "node '...' (...): <reason>" if a kernel uses this. */
tc_status tc_cuda_refusal_of(const tc_cuda_build *build, const char *reason, tc_cuda_refusal *refusal, tc_error *err);

static inline tc_cuda_array tc_cuda_array_of(const tc_view *view) { return (tc_cuda_array){view->data, view->dtype}; }

/* The map, or the NHWC view, may be absent. */
tc_cuda_nhwc tc_cuda_nhwc_from(tc_nhwc map);
static inline tc_cuda_nhwc tc_cuda_nhwc_of(const tc_view *view) { return tc_cuda_nhwc_from(tc_nhwc_of(view)); }
tc_cuda_nhwc tc_cuda_nhwc_at(tc_cuda_array array, int64_t images, int64_t channels, int64_t height, int64_t width,
                             int64_t pitch);

static inline int64_t tc_cuda_nhwc_pixels(const tc_cuda_nhwc *map) {
    return (int64_t)map->images * map->height * map->width;
}
static inline int64_t tc_cuda_nhwc_packs(const tc_cuda_nhwc *map) { return tc_cuda_nhwc_pixels(map) * map->packs; }

/* Whether `data`, and every multiple of `step` elements after it, can be moved as a vector. */
bool tc_cuda_is_aligned(tc_cuda_array array, int64_t step);

tc_cuda_iterator tc_cuda_iterator_of(const tc_view *out, const tc_view *in, int in_count);
