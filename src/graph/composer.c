#include "graph/composer.h"

void tc_compose_all(tc_composer *c, const tc_node_spec *spec, tc_value **outputs) {
    if (!c->status) c->status = tc_graph_add_node(c->graph, spec, outputs, c->err);
}

tc_value *tc_compose(tc_composer *c, const tc_node_spec *spec) {
    tc_value *outputs[2] = {NULL};
    tc_compose_all(c, spec, outputs);
    return c->status ? NULL : outputs[0];
}

tc_value *tc_compose_constant(tc_composer *c, tc_dtype dtype, tc_shape shape, const void *values) {
    const tc_tensor tensor = {dtype, shape, (void *)values};
    tc_value *constant = NULL;
    if (!c->status) c->status = tc_graph_copy_constant(c->graph, c->name, &tensor, &constant, c->err);
    return constant;
}

tc_value *tc_compose_float(tc_composer *c, float value) {
    return tc_compose_constant(c, TC_F32, (tc_shape){0}, &value);
}

tc_value *tc_compose_integers(tc_composer *c, tc_shape values) {
    return tc_compose_constant(c, TC_I64, TC_SHAPE(values.rank), values.dim);
}

tc_value *tc_compose_reshape(tc_composer *c, tc_value *value, tc_shape shape) {
    const tc_node *earlier = tc_producer(value, TC_OP_RESHAPE);
    if (earlier) value = earlier->inputs[0];
    if (value && tc_shape_equal(&value->shape, &shape)) return value;
    bool is_empty = false;
    for (int axis = 0; axis < shape.rank; axis++) is_empty |= !shape.dim[axis];
    return TC_APPLY_WITH(c, TC_ATTRS(TC_INT_ATTR("allowzero", is_empty)), TC_OP_RESHAPE, value,
                         tc_compose_integers(c, shape));
}

tc_value *tc_compose_transpose(tc_composer *c, tc_value *value, tc_shape order) {
    return TC_APPLY_WITH(c, TC_ATTRS((tc_attr){"perm", TC_ATTR_INTS, order.rank, .ints = order.dim}), TC_OP_TRANSPOSE,
                         value);
}

tc_value *tc_compose_slice(tc_composer *c, tc_value *value, int axis, int64_t start, int64_t end) {
    return TC_APPLY(c, TC_OP_SLICE, value, TC_INTEGERS(c, start), TC_INTEGERS(c, end), TC_INTEGERS(c, axis));
}

tc_value *tc_compose_cast(tc_composer *c, tc_value *value, tc_dtype dtype) {
    return TC_APPLY_WITH(c, TC_ATTRS(TC_INT_ATTR("to", dtype)), TC_OP_CAST, value);
}

tc_value *tc_compose_arg_max(tc_composer *c, tc_value *value, int axis) {
    return TC_APPLY_WITH(c, TC_ATTRS(TC_INT_ATTR("axis", axis), TC_INT_ATTR("keepdims", 0)), TC_OP_ARG_MAX, value);
}

tc_value *tc_compose_top_k(tc_composer *c, tc_value *value, int64_t count, tc_value **indices) {
    const tc_node_spec spec = {TC_NODE(TC_OP_TOP_K, c->name, value, TC_INTEGERS(c, count)), .output_count = 2};
    tc_value *outputs[2] = {NULL};
    tc_compose_all(c, &spec, outputs);
    *indices = outputs[1];
    return outputs[0];
}
