#include "engine/capture.h"

#include <string.h>

#include "graph/patterns.h"

int64_t tc_view_span(const tc_view *view) {
    if (view->in_panels) return tc_stored_count(&view->shape, TC_LAYOUT_PANELS);
    int64_t last = 0;
    for (int axis = 0; axis < view->shape.rank; axis++) last += tc_view_offset(view, axis, view->shape.dim[axis] - 1);
    return tc_shape_count(&view->shape) ? last + 1 : 0;
}

tc_view tc_view_at_rank(const tc_view *view, int rank) {
    tc_view raised = {view->dtype, {rank}, .data = view->data};
    for (int axis = 0, own = view->shape.rank - rank; axis < rank; axis++, own++) {
        raised.shape.dim[axis] = own < 0 ? 1 : view->shape.dim[own];
        raised.stride[axis] = raised.shape.dim[axis] == 1 ? 0 : view->stride[own];
    }
    return raised;
}

tc_nhwc tc_nhwc_of(const tc_view *view) {
    if (!view->dtype) return (tc_nhwc){0};
    const int rank = view->shape.rank;
    const int64_t *dim = &view->shape.dim[rank - 3];
    return (tc_nhwc){
        view->data, tc_shape_product(&view->shape, 0, rank - 3), dim[0], dim[1], dim[2], tc_view_pitch(view),
        view->dtype};
}

tc_status tc_capture_hold(tc_capture *capture, tc_holding kind, void *handle, tc_error *err) {
    tc_held *held = tc_arena_grow(&capture->graph->arena, capture->held.at, capture->held.count,
                                  &capture->held.capacity, sizeof *held);
    if (!held) {
        capture->device->ops->release(capture->device, kind, handle);
        return tc_out_of_memory(err);
    }
    capture->held.at = held;
    held[capture->held.count++] = (tc_held){kind, handle};
    return TIERCEL_OK;
}

tc_status tc_capture_event(tc_capture *capture, bool timed, void **event, tc_error *err) {
    TC_TRY(capture->device->ops->queue->new_event(capture->device, timed, event, err));
    return tc_capture_hold(capture, TC_HOLD_EVENT, *event, err);
}

tc_status tc_capture_memory(tc_capture *capture, size_t bytes, bool lazy, void **memory, tc_error *err) {
    TC_TRY(capture->device->ops->alloc(capture->device, bytes, lazy, memory, err));
    return tc_capture_hold(capture, TC_HOLD_MEMORY, *memory, err);
}

tc_status tc_capture_weights(tc_capture *capture, size_t bytes, void **memory, tc_error *err) {
    capture->weight_bytes += bytes;
    return tc_capture_memory(capture, bytes, true, memory, err);
}

tc_status tc_record_program(tc_device *device, const tc_program *program, void *scratch, int launches, void **trace,
                            int *nodes, tc_error *err) {
    TC_TRY(device->ops->queue->begin_trace(device, err));
    tc_status status = TIERCEL_OK;
    while (launches-- && !status) status = program->launch(device, program->args, scratch, err);
    if (!status) status = device->ops->queue->count_recorded(device, nodes, err);
    tc_error later; /* The first failure is the one to report. */
    const tc_status ended = device->ops->queue->end_trace(device, trace, status ? &later : err);
    if (status && !ended) device->ops->release(device, TC_HOLD_TRACE, *trace);
    if (status || ended) *trace = NULL;
    return status ? status : ended;
}

static tc_status make_overflow_flags(tc_capture *capture, tc_error *err) {
    const tc_queue_ops *queue = capture->device->ops->queue;
    const size_t bytes = capture->graph->nodes.count * sizeof *capture->overflows;
    void *flags = queue ? NULL : tc_arena_alloc(&capture->graph->arena, 1, bytes);
    if (queue) {
        TC_TRY(queue->alloc_host(capture->device, bytes, &flags, err));
        TC_TRY(tc_capture_hold(capture, TC_HOLD_HOST_MEMORY, flags, err));
    }
    capture->overflows = flags;
    return flags ? TIERCEL_OK : tc_out_of_memory(err);
}

tc_status tc_capture_begin(tc_capture *capture, tc_graph *graph, tc_device *device, tc_error *err) {
    *capture = (tc_capture){.device = device,
                            .graph = graph,
                            .uploaded = TC_NEW(&graph->arena, void *, graph->values.count),
                            .weights_overflow = TC_NEW(&graph->arena, bool, graph->nodes.count)};
    if (!capture->uploaded || !capture->weights_overflow) return tc_out_of_memory(err);
    TC_TRY(make_overflow_flags(capture, err));
    TC_TRY(tc_plan_memory(graph, &device->target, &capture->plan, err));
    for (int segment = 0; segment < TC_SEGMENTS; segment++) {
        void *memory;
        const size_t bytes = capture->plan.bytes[segment];
        const bool is_transient = segment == TC_SEGMENT_TRANSIENT;
        TC_TRY(is_transient && device->ops->alloc_transient
                   ? device->ops->alloc_transient(device, bytes, &memory, err)
                   : tc_capture_memory(capture, bytes, is_transient || segment == TC_SEGMENT_STATE, &memory, err));
        capture->segments[segment] = memory;
    }
    return TIERCEL_OK;
}

void tc_capture_fault_in(const tc_capture *capture) {
    const size_t bytes = capture->plan.bytes[TC_SEGMENT_TRANSIENT];
    if (!capture->device->ops->queue) memset(capture->segments[TC_SEGMENT_TRANSIENT], 0, bytes);
}

void tc_capture_release(tc_capture *capture) {
    while (capture->held.count) {
        const tc_held last = capture->held.at[--capture->held.count];
        capture->device->ops->release(capture->device, last.kind, last.handle);
    }
}

static tc_status upload(tc_capture *capture, const tc_value *constant, tc_error *err) {
    void **memory = &capture->uploaded[constant->id];
    if (*memory) return TIERCEL_OK;
    TC_TRY(tc_capture_weights(capture, tc_value_bytes(constant), memory, err));
    return capture->device->ops->copy(capture->device, *memory, constant->constant, tc_value_bytes(constant), err);
}

tc_status tc_capture_view(tc_capture *capture, const tc_value *value, tc_view *view, tc_error *err) {
    *view = (tc_view){0};
    if (!value) return TIERCEL_OK;
    const tc_place *place = &capture->plan.places[value->id];
    view->dtype = tc_stored_dtype(value);
    view->shape = value->shape;
    view->in_planes = value->storage.layout == TC_LAYOUT_PLANES;
    view->in_panels = value->storage.layout == TC_LAYOUT_PANELS;
    memcpy(view->stride, place->stride, sizeof view->stride);
    if (tc_is_constant(value)) {
        TC_TRY(upload(capture, value, err));
        view->data = capture->uploaded[value->id];
    } else if (place->segment != TC_NO_SEGMENT) {
        view->data = capture->segments[place->segment] + place->offset;
    }
    return TIERCEL_OK;
}

tc_status tc_capture_nhwc(tc_capture *capture, const tc_value *value, tc_nhwc *map, tc_error *err) {
    tc_view view;
    TC_TRY(tc_capture_view(capture, value, &view, err));
    *map = tc_nhwc_of(&view);
    return TIERCEL_OK;
}

tc_status tc_capture_operands(tc_capture *capture, const tc_node *node, int count, tc_view *in, tc_view *out,
                              tc_error *err) {
    for (int i = 0; i < count; i++) TC_TRY(tc_capture_view(capture, node->inputs[i], &in[i], err));
    return out ? tc_capture_view(capture, node->outputs[0], out, err) : TIERCEL_OK;
}

tc_status tc_capture_attention(tc_capture *capture, const tc_node *node, tc_view *in, tc_view *out, tc_error *err) {
    TC_TRY(tc_capture_operands(capture, node, TC_ATTENTION_INPUTS, in, out, err));
    for (int i = TC_ATTENTION_QUERIES; i <= TC_ATTENTION_VALUES; i++) {
        const int64_t *dim = node->inputs[i]->shape.dim,
                      first = ((const tc_attention_params *)node->params)->first_channel[i];
        in[i] = (tc_view){in[i].dtype,
                          tc_attention_operand_shape(node, i),
                          {dim[1] * dim[2], dim[2], 1},
                          (char *)in[i].data + first * tc_dtype_size(in[i].dtype)};
    }
    in[TC_ATTENTION_BIAS] = tc_view_at_rank(&in[TC_ATTENTION_BIAS], 4);
    return TIERCEL_OK;
}
