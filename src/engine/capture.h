/* What a device may ask of the engine while it compiles a node. All that it gets lives as long as the engine. */
#pragma once

#include "engine/device.h"
#include "engine/fp16.h"
#include "passes/plan.h"

/* A value in device memory. */
typedef struct {    /* NOLINT(clang-analyzer-optin.performance.Padding): initialisers list the first four in order. */
    tc_dtype dtype; /* as it is stored; TC_NO_DTYPE for an absent operand */
    tc_shape shape;
    int64_t stride[TC_MAX_RANK]; /* in elements */
    void *data;
    bool in_planes; /* The stride of its channels is then that of their planes. */
    bool in_panels; /* Its strides then only number its elements: see graph/storage.h. */
} tc_view;

/* The elements from the first to that at `index` along one axis. */
static inline int64_t tc_view_offset(const tc_view *view, int axis, int64_t index) {
    const bool is_split = view->in_planes && axis == view->shape.rank - 3;
    return is_split ? index / TC_PLANE * view->stride[axis] + index % TC_PLANE : index * view->stride[axis];
}

/* The elements from one pixel of an NHWC map to the next. */
static inline int64_t tc_view_pitch(const tc_view *view) { return view->stride[view->shape.rank - 1]; }

/* The elements from the first to the last, with any gaps. */
int64_t tc_view_span(const tc_view *view);

/* The same view with leading axes of size 1 up to `rank`, and with steps of 0 wherever it would be broadcast. */
tc_view tc_view_at_rank(const tc_view *view, int rank);

/* An NHWC view, in the terms that its kernels use. */
typedef struct {
    float *data; /* NULL for an absent operand; only a GPU has elements of another type */
    int64_t images, channels, height, width, pitch;
    tc_dtype dtype;
} tc_nhwc;

tc_nhwc tc_nhwc_of(const tc_view *view);

/* A dense view as one line of pixels, of `length` channels each. */
static inline tc_nhwc tc_nhwc_of_rows(const tc_view *view, int64_t length) {
    return (tc_nhwc){view->data, 1, length, 1, tc_shape_count(&view->shape) / length, length, view->dtype};
}

typedef struct {
    tc_holding kind;
    void *handle;
} tc_held;

struct tc_capture {
    tc_device *device;
    tc_graph *graph;
    tc_plan plan;
    char *segments[TC_SEGMENTS];
    void **uploaded; /* by value id: a constant's device copy */
    TC_LIST(tc_held) held;
    size_t weight_bytes;
    bool *weights_overflow; /* by node position */
    uint32_t *overflows;    /* likewise, in host memory that the device can write: set if fp16 overflows in the node */
    bool has_made_up;       /* see engine/made_up.h */
    bool keeps_wrong;       /* A wrong program is not to fail the load, as every run will compare it. */
};

/* A trace of so many launches of one program, which the caller releases, and how many nodes it has. For a device
 * with a queue. */
tc_status tc_record_program(tc_device *device, const tc_program *program, void *scratch, int launches, void **trace,
                            int *nodes, tc_error *err);

/* Plans and allocates the memory of a graph that has been through the passes. Release it even if this fails. */
tc_status tc_capture_begin(tc_capture *capture, tc_graph *graph, tc_device *device, tc_error *err);

/* Has the host back the transient memory, so that the first run is as fast as any. It comes after the graph's constants
 * are dropped, or both would count towards the peak. */
void tc_capture_fault_in(const tc_capture *capture);

void tc_capture_release(tc_capture *capture);

/* `value` may be NULL. A constant is uploaded when first asked for, so weights that a kernel packs never are. */
tc_status tc_capture_view(tc_capture *capture, const tc_value *value, tc_view *view, tc_error *err);

tc_status tc_capture_nhwc(tc_capture *capture, const tc_value *value, tc_nhwc *map, tc_error *err);

/* Views of the node's first `count` inputs, and of its first output if `out` is not NULL. */
tc_status tc_capture_operands(tc_capture *capture, const tc_node *node, int count, tc_view *in, tc_view *out,
                              tc_error *err);

/* The same for all of an Attention's inputs. Its queries, keys and values may have gaps between their tokens,
 * and its bias has four axes. */
tc_status tc_capture_attention(tc_capture *capture, const tc_node *node, tc_view *in, tc_view *out, tc_error *err);

/* The device is asked to release `handle` when the engine ends, or at once if this fails. */
tc_status tc_capture_hold(tc_capture *capture, tc_holding kind, void *handle, tc_error *err);

tc_status tc_capture_event(tc_capture *capture, bool timed, void **event, tc_error *err);

/* Zeroed device memory. */
tc_status tc_capture_memory(tc_capture *capture, size_t bytes, bool lazy, void **memory, tc_error *err);

/* Zeroed device memory that counts as weights. */
tc_status tc_capture_weights(tc_capture *capture, size_t bytes, void **memory, tc_error *err);

/* Zeroed host memory, for a program's arguments; NULL if there is none. */
#define TC_CAPTURE_NEW(capture, type, count) TC_NEW(&(capture)->graph->arena, type, count)
