/* Questions about a node that passes and devices both ask. */
#pragma once

#include "graph/graph.h"
#include "graph/params.h"

/* Convolutions and matrix products: the nodes to which a precision applies. */
bool tc_node_is_product(const tc_node *node);

/* True for a float32 Relu, or Clip between ordered constants, whose bounds it gives. */
bool tc_node_bounds(const tc_node *node, tc_bounds *bounds);

/* True for a Resize of [N,C,H,W] that takes each image and channel from itself. */
bool tc_resizes_maps_only(const tc_node *resize);

/* Of a MaxPool or AveragePool; a GlobalAveragePool of [N,C,H,W] is one whose window is the whole map. */
tc_pool_params tc_pool_params_of(const tc_node *pool);
