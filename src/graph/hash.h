/* A graph's structural hash, by which a stored file knows the network that it was made for. */
#pragma once

#include "graph/graph.h"

typedef struct {
    char text[17]; /* hexadecimal; empty stands for any graph */
} tc_graph_hash;

/* The hash of a graph that has not been through the passes. It covers each GEMM: its operator, the shape of its
 * weights, and the longest chain of GEMMs that leads to it. It does not change with names, the order of the file, the
 * weights' values, the inputs' sizes or the choice of outputs. Stored files depend on it. */
tc_status tc_graph_hash_of(const tc_graph *graph, tc_graph_hash *hash, tc_error *err);
