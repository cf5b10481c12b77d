/* What the passes that merge nodes share. */
#pragma once

#include "graph/graph.h"

/* The producer of `value`, if it could be merged with `consumer` unnoticed. `value` may be NULL. */
tc_node *tc_sole_feeder(const tc_node *consumer, const tc_value *value);

/* Adds a node of one output that works in the stage of its inputs and in this region. */
tc_status tc_add_in_region(tc_graph *graph, const tc_node_spec *spec, int region, tc_value **out, tc_error *err);
