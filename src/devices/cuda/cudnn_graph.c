#include "devices/cuda/cudnn_graph.h"

tc_cudnn_descriptor tc_cudnn_blank(tc_cudnn_graph *graph, cudnnBackendDescriptorType_t kind) {
    tc_cudnn_descriptor descriptor = NULL;
    graph->failed = graph->failed || graph->made_count == TC_CUDNN_MOST_DESCRIPTORS ||
                    cudnnBackendCreateDescriptor(kind, &descriptor);
    if (!graph->failed) graph->made[graph->made_count++] = descriptor;
    return descriptor;
}

tc_cudnn_descriptor tc_cudnn_describe(tc_cudnn_graph *graph, cudnnBackendDescriptorType_t kind,
                                      const tc_cudnn_attribute *attributes) {
    tc_cudnn_descriptor descriptor = tc_cudnn_blank(graph, kind);
    for (const tc_cudnn_attribute *a = attributes; a->values && !graph->failed; a++) {
        graph->failed = a->count && cudnnBackendSetAttribute(descriptor, a->name, a->type, a->count, a->values);
    }
    graph->failed = graph->failed || cudnnBackendFinalize(descriptor);
    return descriptor;
}

void tc_cudnn_graph_release(tc_cudnn_graph *graph) {
    while (graph->made_count) cudnnBackendDestroyDescriptor(graph->made[--graph->made_count]);
}

void tc_cudnn_add_operation(tc_cudnn_graph *graph, tc_cudnn_descriptor operation) {
    graph->failed |= graph->operation_count == TC_CUDNN_MOST_OPERATIONS;
    if (!graph->failed) graph->operations[graph->operation_count++] = operation;
}

tc_cudnn_descriptor tc_cudnn_tensor(tc_cudnn_graph *graph, tc_cudnn_role role, tc_dtype dtype, const int64_t *size,
                                    const int64_t *stride) {
    const cudnnDataType_t type = dtype == TC_F16    ? CUDNN_DATA_HALF
                                 : dtype == TC_BF16 ? CUDNN_DATA_BFLOAT16
                                                    : CUDNN_DATA_FLOAT;
    const int64_t id = role == TC_CUDNN_VIRTUAL ? TC_CUDNN_OUT + ++graph->last_virtual : role;
    graph->roles |= 1U << role;
    return TC_CUDNN_DESCRIBE(
        graph, TENSOR, TC_CUDNN_ONE(TENSOR_DATA_TYPE, DATA_TYPE, cudnnDataType_t, type),
        {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, 4, size},
        {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, 4, stride}, TC_CUDNN_ONE(TENSOR_UNIQUE_ID, INT64, int64_t, id),
        TC_CUDNN_ONE(TENSOR_BYTE_ALIGNMENT, INT64, int64_t, 16),
        TC_CUDNN_ONE(TENSOR_IS_VIRTUAL, BOOLEAN, bool, role == TC_CUDNN_VIRTUAL),
        {CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, role == TC_CUDNN_SCALE, &(bool){true}});
}

tc_cudnn_descriptor tc_cudnn_pointwise(tc_cudnn_graph *graph, cudnnPointwiseMode_t mode, tc_cudnn_descriptor x,
                                       tc_cudnn_descriptor b, tc_cudnn_descriptor y) {
    const cudnnNanPropagation_t keep_nan = CUDNN_PROPAGATE_NAN;
    tc_cudnn_descriptor function =
        TC_CUDNN_DESCRIBE(graph, POINTWISE, TC_CUDNN_ONE(POINTWISE_MODE, POINTWISE_MODE, cudnnPointwiseMode_t, mode),
                          TC_CUDNN_ONE(POINTWISE_MATH_PREC, DATA_TYPE, cudnnDataType_t, CUDNN_DATA_FLOAT),
                          {CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, CUDNN_TYPE_NAN_PROPOGATION,
                           mode == CUDNN_POINTWISE_RELU_FWD, &keep_nan});
    tc_cudnn_add_operation(
        graph,
        TC_CUDNN_DESCRIBE(graph, OPERATION_POINTWISE, TC_CUDNN_PART(OPERATION_POINTWISE_PW_DESCRIPTOR, function),
                          TC_CUDNN_PART(OPERATION_POINTWISE_XDESC, x), TC_CUDNN_PART(OPERATION_POINTWISE_YDESC, y),
                          {CUDNN_ATTR_OPERATION_POINTWISE_BDESC, CUDNN_TYPE_BACKEND_DESCRIPTOR, b != NULL, &b}));
    return y;
}
