#pragma once

#include "graph/graph.h"

/* An image fills three of a plane's sixteen channels. Where a strided convolution reads it, neighbouring pixels become
 * the channels of one, which moves no byte and takes fewer steps over a smaller map. */
tc_status tc_fold_stems(tc_graph *graph, tc_error *err);
