/* An ONNX file as plain structs, on its way to becoming a graph. Private to the importer. */
#pragma once

#include "formats/onnx.h"
#include "formats/protobuf.h"

enum { TC_ONNX_MOST_NODES = 100000, TC_ONNX_DEEPEST = 32 };

typedef struct tc_onnx_node tc_onnx_node;
typedef struct tc_onnx_body tc_onnx_body;
typedef TC_LIST(tc_value *) tc_onnx_list;

/* What a name stands for: a tensor, or the first `length` of a list of them. Both are NULL until it is built, and if
 * it cannot be. */
typedef struct {
    tc_value *value;
    tc_onnx_list *sequence;
    int length;
} tc_onnx_datum;

/* Something that the file names: an input, an initializer (or both), or a node's output. */
typedef struct {
    const char *name;
    bool is_input;
    tc_proto initializer; /* `at` is NULL if there is none */
    tc_onnx_node *producer;
    bool used, decides_shape;
    bool is_absent; /* an input of a function, in a call that leaves it out */
    tc_onnx_datum datum;
} tc_onnx_symbol;

/* A use of a name. Both are NULL for one that was left out. */
typedef struct {
    const char *name;
    tc_onnx_symbol *symbol;
} tc_onnx_link;

typedef TC_LIST(tc_onnx_link) tc_onnx_links;

typedef struct {
    tc_attr *at;
    const char **references; /* for each, NULL or the attribute of the function's caller that it stands for */
    int count;
} tc_onnx_attrs;

struct tc_onnx_node {
    const char *name, *type, *domain;
    tc_proto message;
    tc_onnx_links inputs, outputs;
    tc_onnx_body *bodies[2]; /* an If's two branches, a Loop's body, or the function that it calls */
    tc_onnx_links captures;  /* the names of its own body that the first two kinds use */
    tc_onnx_attrs attrs;     /* `at` is NULL until they are read */
    bool is_call, is_constant;
};

/* The main graph, a subgraph or a function. One that is built again and again keeps only its last values. */
struct tc_onnx_body {
    const tc_onnx_body *outer; /* of a subgraph, whose nodes may use the names there */
    tc_onnx_node *owner;       /* the node of `outer` that holds it */
    tc_proto message;
    int64_t opset; /* of the default domain; 0 if the file gives none */
    tc_onnx_node *nodes;
    tc_onnx_node **order; /* producers first */
    int node_count;
    tc_onnx_links inputs, outputs;
    tc_onnx_symbol *symbols; /* sorted by name */
    int symbol_count;
    tc_onnx_attrs defaults; /* of a function */
    bool is_open;           /* It is being built. */
};

typedef struct {
    const char *path;
    tc_graph *graph;
    tc_arena scratch; /* holds all that is below */
    tc_proto_damage damage;

    tc_onnx_body main, *functions;
    int function_count, node_count;
    tc_name_map function_names;
    tc_onnx_input *inputs, *outputs; /* parallel to the main graph's */
    uint64_t stamp;                  /* see tc_onnx_options */
    tc_name_map data_files;          /* locations to indices in the graph's `files` */

    const tc_onnx_attrs *arguments, *defaults; /* of the call that is being built */
    int depth;                                 /* of the body that is being built */
    int64_t work;                              /* see tc_onnx_spend() */
} tc_onnx_model;

/* Counts the work that loops and calls repeat, and fails past a limit: a small file can ask for any amount. */
static inline tc_status tc_onnx_spend(tc_onnx_model *model, int64_t work, tc_error *err) {
    model->work += work;
    if (model->work <= 20 * TC_ONNX_MOST_NODES && model->graph->nodes.count <= 2 * TC_ONNX_MOST_NODES)
        return TIERCEL_OK;
    return tc_fail(err, TIERCEL_UNSUPPORTED, "with its loops and functions unrolled, the graph is too large");
}

/* onnx_read.c. Reads the structure and lists the symbols. Attributes and tensors wait until they are asked for. */
tc_status tc_onnx_read(tc_onnx_model *model, tc_proto file, tc_error *err);

/* onnx_attributes.c. Each reads once. Graphs are left out, as they are the node's bodies. */
tc_status tc_onnx_read_attributes(tc_onnx_model *model, tc_onnx_node *node, tc_error *err);
tc_status tc_onnx_read_defaults(tc_onnx_model *model, tc_onnx_body *function, tc_error *err);

/* The graph that a node has as this attribute. Its `at` is NULL if there is none. */
tc_proto tc_onnx_subgraph(tc_proto node, const char *name);

/* onnx_text.c. These copy some bytes, or a string field, to `scratch`. */
tc_status tc_onnx_copy_text(tc_onnx_model *model, tc_proto bytes, const char **text, tc_error *err);
tc_status tc_onnx_read_text(tc_onnx_model *model, tc_proto message, int field, const char **text, tc_error *err);

/* onnx_tensor.c. The data lives as long as the graph's constants, and may be unaligned. */
tc_status tc_onnx_read_tensor(tc_onnx_model *model, tc_proto message, tc_tensor *tensor, tc_error *err);
tc_status tc_onnx_map(tc_onnx_model *model, const char *path, tc_file *file, tc_error *err); /* and stamps it */
tc_status tc_onnx_check_dtype(int64_t dtype, tc_error *err);

/* onnx_link.c. Resolves every name, and orders the nodes. */
tc_status tc_onnx_link_names(tc_onnx_model *model, tc_error *err);

/* onnx_build.c. Errors name their node or initializer. */

tc_status tc_onnx_add_initializer(tc_onnx_model *model, tc_onnx_symbol *symbol, tc_error *err);

/* Checks what needs no shapes. */
tc_status tc_onnx_check_node(tc_onnx_model *model, const tc_onnx_body *body, tc_onnx_node *node, tc_error *err);

/* Does nothing if an input is missing, since that follows a fault that is known already. */
tc_status tc_onnx_add_node(tc_onnx_model *model, const tc_onnx_body *body, tc_onnx_node *node, tc_error *err);

/* onnx_deciders.c */

/* The row that takes a node, whose opset `spec` has, and its attributes if they have been read. NULL if none does. */
const tc_op *tc_onnx_operator_of(const tc_onnx_node *node, const tc_node_spec *spec);

/* Marks the main graph's symbols whose values are needed at load. */
tc_status tc_onnx_find_shape_deciders(tc_onnx_model *model, tc_error *err);

/* onnx_sequences.c. The operators on sequences, which exist only here. */

typedef struct {
    tc_op op; /* Its code is TC_OP_COMPOSITE. */
    tc_status (*build)(tc_onnx_model *model, const tc_node_spec *spec, const tc_onnx_datum *in, tc_onnx_datum *out,
                       tc_error *err);
    bool takes_sequence; /* as its first input */
} tc_onnx_sequence_op;

const tc_onnx_sequence_op *tc_onnx_find_sequence_op(const char *name);

/* `*sequence` may be a zeroed datum, and others that share its list are not changed. */
tc_status tc_onnx_append(tc_onnx_model *model, tc_onnx_datum *sequence, tc_value *value, tc_error *err);

/* Concatenates along `axis`, which may be a new one. */
tc_status tc_onnx_join(tc_onnx_model *model, const char *name, const tc_onnx_datum *sequence, int axis, bool stacks,
                       tc_value **out, tc_error *err);

/* Reads a tensor of one number that must be known at load. */
tc_status tc_onnx_known_number(const tc_value *value, double *number, tc_error *err);
