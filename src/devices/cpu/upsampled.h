#pragma once

#include "graph/graph.h"

/* The CPU's own rewrite: gives TC_SOURCE_BEFORE_RESIZE to each convolution that upsampled.c can compute from it. */
tc_status tc_cpu_find_upsampled_sources(tc_graph *graph, tc_error *err);
