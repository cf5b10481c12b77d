/* The dispatch table. */
#include "devices/blackhole/method.h"

extern const tc_bh_method tc_bh_conv_method, tc_bh_matmul_method, tc_bh_chain_method, tc_bh_image_method,
    tc_bh_batch_norm_method, tc_bh_copy_method, tc_bh_pool_method, tc_bh_resize_method, tc_bh_channel_softmax_method,
    tc_bh_row_softmax_method, tc_bh_labels_method, tc_bh_layer_norm_method, tc_bh_group_norm_method,
    tc_bh_bev_pool_method, tc_bh_store_method, tc_bh_warp_method, tc_bh_accumulate_method, tc_bh_lift_method,
    tc_bh_reduce_method, tc_bh_select_method, tc_bh_gather_method, tc_bh_attention_method, tc_bh_host_method;

const tc_bh_method *const tc_bh_methods[] = {
    &tc_bh_conv_method,        &tc_bh_matmul_method,     &tc_bh_chain_method,
    &tc_bh_image_method,       &tc_bh_batch_norm_method, &tc_bh_copy_method,
    &tc_bh_pool_method,        &tc_bh_resize_method,     &tc_bh_channel_softmax_method,
    &tc_bh_row_softmax_method, &tc_bh_labels_method,     &tc_bh_layer_norm_method,
    &tc_bh_group_norm_method,  &tc_bh_bev_pool_method,   &tc_bh_store_method,
    &tc_bh_warp_method,        &tc_bh_accumulate_method, &tc_bh_lift_method,
    &tc_bh_reduce_method,      &tc_bh_select_method,     &tc_bh_gather_method,
    &tc_bh_attention_method,   &tc_bh_host_method,       NULL,
};

static const tc_bh_method *method_for(const tc_node *node) {
    const tc_bh_method *const *method = tc_bh_methods;
    while (!(*method)->accepts(node)) method++;
    return *method;
}

tc_wants tc_bh_wants(const tc_node *node) { return method_for(node)->wants; }

tc_status tc_bh_compile(tc_device *device, tc_capture *capture, const tc_node *node, tc_program *program,
                        tc_error *err) {
    const tc_bh_method *method = method_for(node);
    program->kernel = method->name;
    return method->compile(&(tc_bh_build){(tc_blackhole *)device, capture, node, program}, err);
}
