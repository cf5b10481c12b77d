/* Values whose size along one axis is known only in a run, as NonZero's and NonMaxSuppression's are. They have a fixed
 * capacity, and a tc_open_extent tells how much of it counts. It passes through operators that treat each place along
 * that axis by itself; any other is refused. */
#pragma once

#include "graph/graph.h"

/* Gives extents to the outputs of a node that has been inferred. */
tc_status tc_infer_extents(const tc_node *node, tc_error *err);

/* Ends the import: each output that has an extent gets another that tells its length, and no value keeps one. */
tc_status tc_publish_extents(tc_graph *graph, tc_error *err);
