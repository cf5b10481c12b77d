/* An operator without a kernel runs its reference on the host. Its operands come down, and its results go back. */
#include <string.h>

#include "devices/blackhole/kernels/build.h"

typedef struct {
    tc_tensor *tensors; /* the inputs, and then the outputs */
    void **on_chip;     /* NULL for a constant, of which the host keeps a copy */
} host_call;

static tc_status run(tc_blackhole *device, const tc_bh_work *work, tc_error *err) {
    const tc_node *node = work->node;
    const host_call *call = work->host_args;
    const tc_tensor *t = call->tensors;
    tc_device *base = &device->base;
    for (int i = 0; i < node->input_count; i++) {
        if (call->on_chip[i]) TC_TRY(base->ops->copy(base, t[i].data, call->on_chip[i], tc_tensor_bytes(&t[i]), err));
    }
    TC_TRY(node->op->reference(node, t, call->tensors + node->input_count, err));
    for (int i = 0; i < node->input_count + node->output_count; i++) {
        const bool written = i >= node->input_count || (!i && node->op->flags & TC_OP_WRITES_STATE);
        if (written && call->on_chip[i])
            TC_TRY(base->ops->copy(base, call->on_chip[i], t[i].data, tc_tensor_bytes(&t[i]), err));
    }
    return TIERCEL_OK;
}

static tc_status mirror(tc_bh_build *build, const tc_value *value, tc_tensor *tensor, void **on_chip, tc_error *err) {
    if (!value) return TIERCEL_OK;
    *tensor = (tc_tensor){value->dtype, value->shape, tc_alloc(1, tc_value_bytes(value))};
    if (!tensor->data) return tc_out_of_memory(err);
    TC_TRY(tc_capture_hold(build->capture, TC_HOLD_HOST_MEMORY, tensor->data, err));
    if (tc_is_constant(value)) {
        if (tc_value_bytes(value)) memcpy(tensor->data, value->constant, tc_value_bytes(value));
        return TIERCEL_OK;
    }
    tc_view view;
    TC_TRY(tc_capture_view(build->capture, value, &view, err));
    *on_chip = view.data;
    return TIERCEL_OK;
}

tc_status tc_bh_add_host_work(tc_bh_build *build, const tc_node *node, tc_error *err) {
    const int count = node->input_count + node->output_count;
    host_call *call = TC_CAPTURE_NEW(build->capture, host_call, 1);
    if (!call) return tc_out_of_memory(err);
    *call =
        (host_call){TC_CAPTURE_NEW(build->capture, tc_tensor, count), TC_CAPTURE_NEW(build->capture, void *, count)};
    if (!call->tensors || !call->on_chip) return tc_out_of_memory(err);
    for (int i = 0; i < count; i++) {
        const tc_value *value = i < node->input_count ? node->inputs[i] : node->outputs[i - node->input_count];
        TC_TRY(mirror(build, value, &call->tensors[i], &call->on_chip[i], err));
    }
    build->program->on_host = true;
    return tc_bh_add_work(build, &(tc_bh_work){.node = node, .on_host = run, .host_args = call}, err);
}

static tc_status compile(tc_bh_build *build, tc_error *err) { return tc_bh_add_host_work(build, build->node, err); }

static bool accepts(const tc_node *node) { return node->op->reference; }

const tc_bh_op_kernel tc_bh_host_kernel = {{"host", tc_takes_nchw, accepts, .is_fallback = true}, compile};
