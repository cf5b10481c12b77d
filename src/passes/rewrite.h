/* What rewrites are written with. A rewrite looks back from one node, and leaves the graph alone unless it matches. */
#pragma once

#include "graph/patterns.h"

typedef tc_status tc_rewrite_fn(tc_graph *graph, tc_node *node, tc_error *err);

typedef struct {
    tc_opcode at;
    tc_rewrite_fn *rewrite;
} tc_rewrite;

/* One sweep over a sorted graph, producers first. It leaves the graph sorted. */
tc_status tc_apply_rewrites(tc_graph *graph, const tc_rewrite *rewrites, int count, tc_error *err);

/* The producer of `value`, if it could be merged with `consumer` unnoticed. `value` may be NULL. */
tc_node *tc_sole_feeder(const tc_node *consumer, const tc_value *value);

/* Does the same through any reshapes, each of which feeds only the next. */
tc_node *tc_sole_feeder_before_reshapes(const tc_node *consumer, const tc_value *value);

/* Gives that producer, if it is a float32 convolution, or through any reshapes a plain MatMul with one matrix. */
tc_node *tc_sole_layer(const tc_node *consumer, const tc_value *value);

/* Gives a GEMM's node, in place, the row of a fused Conv or a Linear, and a new list with room for every input. */
tc_status tc_rewrite_widen_gemm(tc_graph *graph, tc_node *node, tc_error *err);

/* Adds a node of one output that does part of the work of `node`: in its region and precision, in the stage of its own
 * inputs, and under its name unless the spec has one. */
tc_status tc_rewrite_add(tc_graph *graph, const tc_node *node, tc_node_spec spec, tc_value **out, tc_error *err);

tc_status tc_rewrite_reshape(tc_graph *graph, const tc_node *node, tc_value *value, tc_shape shape, tc_value **out,
                             tc_error *err);
tc_status tc_rewrite_slice(tc_graph *graph, const tc_node *node, tc_value *value, int axis, int64_t start, int64_t end,
                           tc_value **out, tc_error *err);
tc_status tc_rewrite_concat(tc_graph *graph, const tc_node *node, tc_value *const *parts, int count, int axis,
                            tc_value **out, tc_error *err);

tc_status tc_rewrite_transpose(tc_graph *graph, const tc_node *node, tc_shape order, tc_value **value, tc_error *err);

/* Adds a constant list of int64, such as an operator takes for its sizes. */
tc_status tc_rewrite_integers(tc_graph *graph, tc_shape numbers, tc_value **out, tc_error *err);

/* `result`, reshaped if need be, takes the place of the node's output. */
tc_status tc_rewrite_finish(tc_graph *graph, const tc_node *node, tc_value *result, tc_error *err);

/* `node` now does nothing: its consumers read `result`, its input, and the next sort drops it. */
void tc_rewrite_bypass(tc_graph *graph, const tc_node *node, tc_value *result);

/* What `value` is a reshape or an idle Cast of, through as many as an exporter writes. */
tc_value *tc_before_reshapes(tc_value *value);

tc_rewrite_fn tc_find_lift;                                 /* at Div: lift.c */
tc_rewrite_fn tc_find_guard;                                /* at Where: guards.c */
tc_rewrite_fn tc_find_soft_arg_max, tc_narrow_soft_arg_max; /* at Div and Cast: soft_arg_max.c */

/* These are the sweeps that the simplifying pass makes besides its own. */
tc_status tc_simplify_movement(tc_graph *graph, tc_error *err); /* movement.c */
tc_status tc_find_idioms(tc_graph *graph, tc_error *err);       /* idioms.c */
tc_status tc_find_pools(tc_graph *graph, tc_error *err);        /* pools.c */
tc_status tc_share_pools(tc_graph *graph, tc_error *err);
tc_status tc_merge_duplicates(tc_graph *graph, tc_error *err); /* duplicates.c */
