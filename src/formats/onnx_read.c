/* The messages of onnx.proto that make up a graph's structure. */
#include <string.h>

#include "base/numbers.h"
#include "formats/onnx_model.h"

enum { MODEL_GRAPH = 7, MODEL_OPSET = 8, MODEL_FUNCTION = 25, OPSET_DOMAIN = 1, OPSET_VERSION = 2 };
enum { GRAPH_NODE = 1, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12, GRAPH_SPARSE_INITIALIZER = 15 };
enum { NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_NAME = 3, NODE_TYPE = 4, NODE_DOMAIN = 7, NODE_OVERLOAD = 8 };
enum {
    FUNCTION_NAME = 1,
    FUNCTION_INPUT = 4,
    FUNCTION_OUTPUT = 5,
    FUNCTION_NODE = 7,
    FUNCTION_OPSET = 9,
    FUNCTION_DOMAIN = 10,
    FUNCTION_OVERLOAD = 13
};
enum { MOST_PORTS = 10000 };
enum {
    VALUE_NAME = 1,
    VALUE_TYPE = 2,
    TYPE_TENSOR = 1,
    TYPE_ELEMENT = 1,
    TYPE_SHAPE = 2,
    SHAPE_DIM = 1,
    DIM_VALUE = 1
};
enum { TENSOR_NAME = 8 };

/* ONNX's own domain has two spellings. */
static tc_status read_domain(tc_onnx_model *model, tc_proto message, int field, const char **domain, tc_error *err) {
    TC_TRY(tc_onnx_read_text(model, message, field, domain, err));
    if (!strcmp(*domain, "ai.onnx")) *domain = "";
    return TIERCEL_OK;
}

/* The items of `field` are names, or with a `name_field` they are messages that have one. */
static tc_status read_links(tc_onnx_model *model, tc_proto message, int field, int name_field, tc_onnx_links *links,
                            tc_error *err) {
    *links = (tc_onnx_links){TC_NEW(&model->scratch, tc_onnx_link, tc_proto_count(message, field))};
    if (!links->at) return tc_out_of_memory(err);
    for (tc_proto item; tc_proto_next(&message, field, &item); links->count++) {
        const tc_proto name = name_field ? tc_proto_bytes(item, name_field) : item;
        if (tc_proto_size(name)) {
            TC_TRY(tc_onnx_copy_text(model, name, &links->at[links->count].name, err));
        } else if (name_field) {
            return tc_fail(err, TIERCEL_BAD_MODEL, "an input or output of the graph has no name");
        }
    }
    return TIERCEL_OK;
}

/* A function is known by three names. */
static tc_status read_function_key(tc_onnx_model *model, tc_proto message, const int fields[3], const char **key,
                                   tc_error *err) {
    const char *parts[3];
    for (int i = 0; i < 3; i++) TC_TRY(read_domain(model, message, fields[i], &parts[i], err));
    *key = tc_arena_format(&model->scratch, "%s\n%s\n%s", parts[0], parts[1], parts[2]);
    return *key ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status read_node(tc_onnx_model *model, tc_proto message, tc_onnx_node *node, tc_error *err) {
    node->message = message;
    TC_TRY(tc_onnx_read_text(model, message, NODE_NAME, &node->name, err));
    TC_TRY(tc_onnx_read_text(model, message, NODE_TYPE, &node->type, err));
    TC_TRY(read_domain(model, message, NODE_DOMAIN, &node->domain, err));
    TC_TRY(read_links(model, message, NODE_INPUT, 0, &node->inputs, err));
    TC_TRY(read_links(model, message, NODE_OUTPUT, 0, &node->outputs, err));
    if (!*node->name && node->outputs.count && node->outputs.at[0].name) node->name = node->outputs.at[0].name;
    node->is_constant = !*node->domain && !strcmp(node->type, "Constant");
    if (!model->function_count || tc_op_find(node->domain, node->type)) return TIERCEL_OK;
    const char *key;
    TC_TRY(read_function_key(model, message, (int[]){NODE_DOMAIN, NODE_TYPE, NODE_OVERLOAD}, &key, err));
    const int function = tc_name_map_find(&model->function_names, key);
    node->is_call = function >= 0;
    if (node->is_call) node->bodies[0] = &model->functions[function];
    return TIERCEL_OK;
}

/* What is not a tensor gets no element type, and is refused for that along with the graph's other faults. */
static tc_status read_port(tc_proto value, tc_onnx_input *input, tc_error *err) {
    const tc_proto type = tc_proto_bytes(tc_proto_bytes(value, VALUE_TYPE), TYPE_TENSOR);
    input->dtype = (tc_dtype)tc_clamp(tc_proto_integer(type, TYPE_ELEMENT), 0, INT16_MAX);
    input->has_shape = tc_proto_count(type, TYPE_SHAPE);
    input->rate = TC_RATE_FRAME;
    for (tc_proto shape = tc_proto_bytes(type, TYPE_SHAPE), dim; tc_proto_next(&shape, SHAPE_DIM, &dim);) {
        if (input->shape.rank == TC_MAX_RANK) {
            return tc_fail(err, TIERCEL_UNSUPPORTED, "'%s' has over %d axes", input->name, TC_MAX_RANK);
        }
        input->shape.dim[input->shape.rank++] =
            tc_proto_count(dim, DIM_VALUE) ? tc_max(tc_proto_integer(dim, DIM_VALUE), -1) : -1;
    }
    return TIERCEL_OK;
}

static tc_status read_ports(tc_onnx_model *model, int field, const tc_onnx_links *names, tc_onnx_input **ports,
                            tc_error *err) {
    if (!(*ports = TC_NEW(&model->scratch, tc_onnx_input, names->count))) return tc_out_of_memory(err);
    tc_proto graph = model->main.message, item;
    for (int i = 0; i < names->count && tc_proto_next(&graph, field, &item); i++) {
        (*ports)[i].name = names->at[i].name;
        TC_TRY(read_port(item, &(*ports)[i], err));
    }
    return TIERCEL_OK;
}

/* The fields in which a graph, or a function, has its parts. */
typedef struct {
    int node, input, output, port_name, initializer;
} body_fields;

static const body_fields of_graph = {GRAPH_NODE, GRAPH_INPUT, GRAPH_OUTPUT, VALUE_NAME, GRAPH_INITIALIZER},
                         of_function = {FUNCTION_NODE, FUNCTION_INPUT, FUNCTION_OUTPUT};

static tc_status list_symbols(tc_onnx_model *model, tc_onnx_body *body, int initializer, tc_error *err) {
    int64_t most = body->inputs.count + (initializer ? tc_proto_count(body->message, initializer) : 0);
    for (int n = 0; n < body->node_count; n++) most += body->nodes[n].outputs.count;
    tc_onnx_symbol *next = body->symbols = most <= INT32_MAX ? TC_NEW(&model->scratch, tc_onnx_symbol, most) : NULL;
    if (!next) return tc_out_of_memory(err);

    for (int i = 0; i < body->inputs.count; i++) {
        if (!body->inputs.at[i].name) return tc_fail(err, TIERCEL_BAD_MODEL, "an input of a function has no name");
        *next++ = (tc_onnx_symbol){body->inputs.at[i].name, .is_input = true};
    }
    for (tc_proto rest = body->message, item; initializer && tc_proto_next(&rest, initializer, &item); next++) {
        next->initializer = item;
        TC_TRY(tc_onnx_read_text(model, item, TENSOR_NAME, &next->name, err));
    }
    for (tc_onnx_node *node = body->nodes; node != TC_END(body->nodes, body->node_count); node++) {
        for (int i = 0; i < node->outputs.count; i++) {
            if (node->outputs.at[i].name) *next++ = (tc_onnx_symbol){node->outputs.at[i].name, .producer = node};
        }
    }
    body->symbol_count = (int)(next - body->symbols);
    return TIERCEL_OK;
}

/* The limits are ten times what the largest networks have, and bound the memory that a small file can ask for. */
static tc_status check_counts(tc_onnx_model *model, tc_proto body, const body_fields *fields, tc_error *err) {
    const struct {
        int64_t count, most;
        const char *what;
    } limits[] = {{(int64_t)model->node_count + tc_proto_count(body, fields->node), TC_ONNX_MOST_NODES, "nodes"},
                  {tc_proto_count(body, fields->input), MOST_PORTS, "inputs"},
                  {tc_proto_count(body, fields->output), MOST_PORTS, "outputs"}};
    for (int i = 0; i < TC_COUNT(limits); i++) {
        if (limits[i].count <= limits[i].most) continue;
        return tc_fail(err, TIERCEL_UNSUPPORTED, "the graph is over the limit of %d %s", (int)limits[i].most,
                       limits[i].what);
    }
    model->node_count = (int)limits->count;
    if (fields->initializer && tc_proto_count(body, GRAPH_SPARSE_INITIALIZER))
        return tc_fail(err, TIERCEL_UNSUPPORTED, "sparse initializers are not supported");
    return TIERCEL_OK;
}

static tc_status read_body(tc_onnx_model *model, tc_onnx_body *body, const body_fields *fields, int depth,
                           tc_error *err);

static tc_status read_subgraphs(tc_onnx_model *model, const tc_onnx_body *outer, tc_onnx_node *node, int depth,
                                tc_error *err) {
    const bool is_if = !strcmp(node->type, "If");
    if (*node->domain || node->is_call || (!is_if && strcmp(node->type, "Loop") != 0)) return TIERCEL_OK;
    for (int i = 0; i <= is_if; i++) {
        const char *name = !is_if ? "body" : i ? "else_branch" : "then_branch";
        const tc_onnx_body body = {outer, node, tc_onnx_subgraph(node->message, name), outer->opset};
        if (!body.message.at)
            return tc_fail(err, TIERCEL_BAD_MODEL, "node '%s' (%s) has no %s", node->name, node->type, name);
        if (!(node->bodies[i] = tc_arena_copy(&model->scratch, &body, sizeof body))) return tc_out_of_memory(err);
        TC_TRY(read_body(model, node->bodies[i], &of_graph, depth + 1, err));
    }
    return TIERCEL_OK;
}

static tc_status read_body(tc_onnx_model *model, tc_onnx_body *body, const body_fields *fields, int depth,
                           tc_error *err) {
    if (depth > TC_ONNX_DEEPEST) return tc_fail(err, TIERCEL_UNSUPPORTED, "graphs nest over %d deep", TC_ONNX_DEEPEST);
    TC_TRY(check_counts(model, body->message, fields, err));
    body->nodes = TC_NEW(&model->scratch, tc_onnx_node, tc_proto_count(body->message, fields->node));
    if (!body->nodes) return tc_out_of_memory(err);
    for (tc_proto rest = body->message, item; tc_proto_next(&rest, fields->node, &item);) {
        tc_onnx_node *node = &body->nodes[body->node_count++];
        TC_TRY(read_node(model, item, node, err));
        TC_TRY(read_subgraphs(model, body, node, depth, err));
    }
    TC_TRY(read_links(model, body->message, fields->input, fields->port_name, &body->inputs, err));
    TC_TRY(read_links(model, body->message, fields->output, fields->port_name, &body->outputs, err));
    return list_symbols(model, body, fields->initializer, err);
}

static tc_status read_opset(tc_onnx_model *model, tc_proto message, int field, int64_t *version, tc_error *err) {
    for (tc_proto opset; tc_proto_next(&message, field, &opset);) {
        const char *domain;
        TC_TRY(read_domain(model, opset, OPSET_DOMAIN, &domain, err));
        if (!*domain) *version = tc_proto_integer(opset, OPSET_VERSION);
    }
    return TIERCEL_OK;
}

/* All are named first, since any may call any other. */
static tc_status read_functions(tc_onnx_model *model, tc_proto file, tc_error *err) {
    const int count = tc_proto_count(file, MODEL_FUNCTION);
    if (count > MOST_PORTS)
        return tc_fail(err, TIERCEL_UNSUPPORTED, "the file is over the limit of %d functions", MOST_PORTS);
    if (!(model->functions = TC_NEW(&model->scratch, tc_onnx_body, count))) return tc_out_of_memory(err);
    for (tc_proto item; tc_proto_next(&file, MODEL_FUNCTION, &item); model->function_count++) {
        const char *key;
        model->functions[model->function_count] = (tc_onnx_body){.message = item, .opset = model->main.opset};
        TC_TRY(read_function_key(model, item, (int[]){FUNCTION_DOMAIN, FUNCTION_NAME, FUNCTION_OVERLOAD}, &key, err));
        TC_TRY(tc_name_map_put(&model->function_names, key, model->function_count, &model->scratch, err));
    }
    for (tc_onnx_body *function = model->functions; function < model->functions + model->function_count; function++) {
        TC_TRY(read_opset(model, function->message, FUNCTION_OPSET, &function->opset, err));
        TC_TRY(read_body(model, function, &of_function, 0, err));
    }
    return TIERCEL_OK;
}

tc_status tc_onnx_read(tc_onnx_model *model, tc_proto file, tc_error *err) {
    if (!tc_proto_count(file, MODEL_GRAPH) || !tc_proto_count(file, MODEL_OPSET)) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "the file is cut short, or is not ONNX: it has no graph or no opset");
    }
    model->main.message = tc_proto_bytes(file, MODEL_GRAPH);
    TC_TRY(read_opset(model, file, MODEL_OPSET, &model->main.opset, err));
    TC_TRY(read_functions(model, file, err));
    TC_TRY(read_body(model, &model->main, &of_graph, 0, err));
    TC_TRY(read_ports(model, GRAPH_INPUT, &model->main.inputs, &model->inputs, err));
    TC_TRY(read_ports(model, GRAPH_OUTPUT, &model->main.outputs, &model->outputs, err));
    return model->main.outputs.count ? TIERCEL_OK : tc_fail(err, TIERCEL_BAD_MODEL, "the graph has no outputs");
}
