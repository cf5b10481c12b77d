/* Adds operators to a graph as one writes a formula. After a failure each call does nothing and gives NULL, so the
 * status needs checking only at the end. */
#pragma once

#include "graph/graph.h"

typedef struct {
    tc_graph *graph;
    const char *name; /* of the nodes that are added */
    tc_error *err;
    tc_status status;
} tc_composer;

/* It sets all of the node's outputs, and after a failure none. */
void tc_compose_all(tc_composer *c, const tc_node_spec *spec, tc_value **outputs);

/* The node's first output, if it has one. */
tc_value *tc_compose(tc_composer *c, const tc_node_spec *spec);
#define TC_APPLY(c, code, ...) tc_compose(c, &(tc_node_spec){TC_NODE(code, (c)->name, __VA_ARGS__)})
#define TC_APPLY_WITH(c, attrs, code, ...) tc_compose(c, &(tc_node_spec){TC_NODE(code, (c)->name, __VA_ARGS__), attrs})

tc_value *tc_compose_constant(tc_composer *c, tc_dtype dtype, tc_shape shape, const void *values); /* copies them */
tc_value *tc_compose_float(tc_composer *c, float value);
tc_value *tc_compose_integers(tc_composer *c, tc_shape values);
#define TC_INTEGERS(c, ...) tc_compose_integers(c, TC_SHAPE(__VA_ARGS__))

/* Undoes a reshape where it can, since a map is then spared two changes of layout. */
tc_value *tc_compose_reshape(tc_composer *c, tc_value *value, tc_shape shape);
tc_value *tc_compose_transpose(tc_composer *c, tc_value *value, tc_shape order);
tc_value *tc_compose_slice(tc_composer *c, tc_value *value, int axis, int64_t start, int64_t end);
#define TC_CONCAT(c, axis, ...) TC_APPLY_WITH(c, TC_ATTRS(TC_INT_ATTR("axis", axis)), TC_OP_CONCAT, __VA_ARGS__)
tc_value *tc_compose_cast(tc_composer *c, tc_value *value, tc_dtype dtype);
tc_value *tc_compose_arg_max(tc_composer *c, tc_value *value, int axis); /* drops the axis */

/* The `count` greatest along the last axis, with their places in `*indices`. */
tc_value *tc_compose_top_k(tc_composer *c, tc_value *value, int64_t count, tc_value **indices);
