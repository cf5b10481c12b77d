/* AttributeProto. */
#include <string.h>

#include "formats/onnx_model.h"

enum { NODE_ATTRIBUTE = 5, FUNCTION_DEFAULT = 11 };
enum {
    ATTR_NAME = 1,
    ATTR_FLOAT = 2,
    ATTR_INT = 3,
    ATTR_TEXT = 4,
    ATTR_TENSOR = 5,
    ATTR_GRAPH = 6,
    ATTR_FLOATS = 7,
    ATTR_INTS = 8,
    ATTR_KIND = 20,
    ATTR_REFERENCE = 21
};
enum { KIND_FLOAT = 1, KIND_INT = 2, KIND_TEXT = 3, KIND_TENSOR = 4, KIND_GRAPH = 5, KIND_FLOATS = 6, KIND_INTS = 7 };

/* Lists go with the graph's constants, because a Constant node's becomes one. */
static const void *read_list(tc_onnx_model *model, tc_proto_numbers numbers, size_t size, int *count) {
    *count = tc_proto_count_numbers(numbers);
    void *items = tc_arena_alloc(&model->graph->constants, *count, size);
    if (items) tc_proto_read_numbers(numbers, items, *count, size);
    return items;
}

static tc_status read_attribute_value(tc_onnx_model *model, tc_proto message, tc_attr *attr, tc_error *err) {
    switch (tc_proto_integer(message, ATTR_KIND)) {
    case KIND_INT: *attr = TC_INT_ATTR(attr->name, tc_proto_integer(message, ATTR_INT)); return TIERCEL_OK;
    case KIND_FLOAT: *attr = TC_FLOAT_ATTR(attr->name, tc_proto_float(message, ATTR_FLOAT)); return TIERCEL_OK;
    case KIND_TEXT: attr->kind = TC_ATTR_TEXT; return tc_onnx_read_text(model, message, ATTR_TEXT, &attr->text, err);
    case KIND_INTS:
        attr->kind = TC_ATTR_INTS;
        attr->ints =
            read_list(model, (tc_proto_numbers){message, ATTR_INTS, TC_WIRE_VARINT}, sizeof(int64_t), &attr->count);
        return attr->ints ? TIERCEL_OK : tc_out_of_memory(err);
    case KIND_FLOATS:
        attr->kind = TC_ATTR_FLOATS;
        attr->floats =
            read_list(model, (tc_proto_numbers){message, ATTR_FLOATS, TC_WIRE_FIXED32}, sizeof(float), &attr->count);
        return attr->floats ? TIERCEL_OK : tc_out_of_memory(err);
    case KIND_TENSOR: {
        tc_tensor *tensor = TC_NEW(&model->scratch, tc_tensor, 1);
        attr->kind = TC_ATTR_TENSOR;
        attr->tensor = tensor;
        return tensor ? tc_onnx_read_tensor(model, tc_proto_bytes(message, ATTR_TENSOR), tensor, err)
                      : tc_out_of_memory(err);
    }
    default: return tc_fail(err, TIERCEL_UNSUPPORTED, "graphs, sparse tensors and lists of strings are not supported");
    }
}

static tc_status read_all(tc_onnx_model *model, tc_proto message, int field, bool skips_graphs, tc_onnx_attrs *attrs,
                          tc_error *err) {
    if (attrs->at) return TIERCEL_OK;
    const int most = tc_proto_count(message, field);
    tc_onnx_attrs read = {TC_NEW(&model->scratch, tc_attr, most), TC_NEW(&model->scratch, const char *, most)};
    if (!read.at || !read.references) return tc_out_of_memory(err);
    for (tc_proto item; tc_proto_next(&message, field, &item);) {
        if (skips_graphs && tc_proto_integer(item, ATTR_KIND) == KIND_GRAPH) continue;
        const char **reference = &read.references[read.count];
        tc_attr *attr = &read.at[read.count++];
        TC_TRY(tc_onnx_read_text(model, item, ATTR_NAME, &attr->name, err));
        if (tc_proto_size(tc_proto_bytes(item, ATTR_REFERENCE))) {
            TC_TRY(tc_onnx_read_text(model, item, ATTR_REFERENCE, reference, err));
        } else {
            TC_TRY_IN(read_attribute_value(model, item, attr, err), err, "attribute '%s'", attr->name);
        }
    }
    *attrs = read;
    return TIERCEL_OK;
}

tc_status tc_onnx_read_attributes(tc_onnx_model *model, tc_onnx_node *node, tc_error *err) {
    return read_all(model, node->message, NODE_ATTRIBUTE, node->bodies[0] && !node->is_call, &node->attrs, err);
}

tc_status tc_onnx_read_defaults(tc_onnx_model *model, tc_onnx_body *function, tc_error *err) {
    return read_all(model, function->message, FUNCTION_DEFAULT, false, &function->defaults, err);
}

tc_proto tc_onnx_subgraph(tc_proto node, const char *name) {
    for (tc_proto item; tc_proto_next(&node, NODE_ATTRIBUTE, &item);) {
        const tc_proto own = tc_proto_bytes(item, ATTR_NAME);
        if (tc_proto_size(own) == strlen(name) && !memcmp(own.at, name, strlen(name)) &&
            tc_proto_count(item, ATTR_GRAPH))
            return tc_proto_bytes(item, ATTR_GRAPH);
    }
    return (tc_proto){0};
}
