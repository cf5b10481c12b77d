/* Attention's turns move into the epilogue of the layers that project its queries and keys. */
#pragma once

#include "graph/graph.h"

tc_status tc_fuse_turns(tc_graph *graph, tc_error *err);
