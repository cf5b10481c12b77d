/* ONNX operators that are spelled out in others as a file is read. So every device runs them, the passes fuse their
 * parts, and they need no reference of their own. */
#pragma once

#include "graph/composer.h"
#include "graph/ops/attributes.h"

typedef struct {
    tc_composer c;
    tc_attrs attrs;
    tc_value **in;  /* as in a tc_node */
    tc_value **out; /* `output_count` long, to be filled */
    int input_count, output_count;
} tc_expansion;

typedef struct {
    tc_op op; /* It has no functions, and its code is TC_OP_COMPOSITE. */

    /* The composer's and the attributes' status need not be passed on. After a failure its values are NULL, so sizes
     * are taken from the inputs alone. */
    tc_status (*expand)(tc_expansion *x, tc_error *err);

    /* These narrow it, where a row of the operator table takes the other nodes of its name. */
    int before_opset;
    bool (*applies)(const tc_node_spec *spec);
} tc_composite;

/* The one that takes a node of this name, whose opset and attributes `spec` has; or NULL. */
const tc_composite *tc_composite_find(const char *name, const tc_node_spec *spec);
const tc_composite *tc_composite_at(int index); /* for listing; NULL past the end */

/* Does what tc_graph_add_node() does, for a spec whose operator is a composite's. */
tc_status tc_graph_add_composite(tc_graph *graph, const tc_node_spec *spec, tc_value **outputs, tc_error *err);
