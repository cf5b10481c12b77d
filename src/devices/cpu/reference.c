/* The general path: an operator's own reference, on one thread. */
#include "devices/cpu/program.h"

typedef struct {
    const tc_node *node;
    tc_tensor *in, *out;
} reference_call;

static tc_status launch(tc_device *device, const void *args, void *scratch, tc_error *err) {
    (void)device, (void)scratch;
    const reference_call *call = args;
    return call->node->op->reference(call->node, call->in, call->out, err);
}

static tc_status capture_tensors(tc_capture *capture, tc_value *const *values, int count, tc_tensor **tensors,
                                 tc_error *err) {
    *tensors = TC_CAPTURE_NEW(capture, tc_tensor, count);
    if (!*tensors) return tc_out_of_memory(err);
    for (int i = 0; i < count; i++) {
        tc_view view;
        TC_TRY(tc_capture_view(capture, values[i], &view, err));
        (*tensors)[i] = (tc_tensor){view.dtype, view.shape, view.data};
    }
    return TIERCEL_OK;
}

static tc_status compile(const tc_cpu *cpu, tc_capture *capture, const tc_node *node, tc_program *program,
                         tc_error *err) {
    (void)cpu;
    reference_call *call = TC_CAPTURE_NEW(capture, reference_call, 1);
    if (!call) return tc_out_of_memory(err);
    call->node = node;
    TC_TRY(capture_tensors(capture, node->inputs, node->input_count, &call->in, err));
    TC_TRY(capture_tensors(capture, node->outputs, node->output_count, &call->out, err));
    *program = (tc_program){.launch = launch, .args = call};
    return TIERCEL_OK;
}

static bool accepts(const tc_node *node) { return node->op->reference; }

const tc_cpu_method tc_cpu_reference = {"reference", TC_WANTS_PLAIN, accepts, compile};
