#include "graph/composites/family.h"

static const tc_composite *const families[] = {
    tc_legacy_composites, tc_layer_composites,     tc_transformer_composites, tc_einsum_composites,
    tc_resize_composites, tc_quantized_composites, tc_detection_composites,
};

const tc_composite *tc_composite_at(int index) {
    for (int family = 0; family < TC_COUNT(families); family++) {
        for (const tc_composite *row = families[family]; row->op.name; row++) {
            if (!index--) return row;
        }
    }
    return NULL;
}

const tc_composite *tc_composite_find(const char *name, const tc_node_spec *spec) {
    for (int family = 0; family < TC_COUNT(families); family++) {
        for (const tc_composite *row = families[family]; row->op.name; row++) {
            if (strcmp(row->op.name, name) != 0 || (row->before_opset && spec->opset >= row->before_opset)) continue;
            if (!row->applies || row->applies(spec)) return row;
        }
    }
    return NULL;
}

static tc_status expand(tc_graph *graph, const tc_node_spec *spec, tc_value **outputs, tc_error *err) {
    tc_node node;
    TC_TRY(tc_graph_prepare_node(graph, spec, &node, err));
    /* A fault of an attribute is the cause of any other, so it has an error of its own. */
    tc_error of_attribute, of_part;
    tc_expansion x = {{graph, spec->name, &of_part},
                      {spec, &of_attribute},
                      node.inputs,
                      outputs,
                      node.input_count,
                      node.output_count};
    const tc_status status = ((const tc_composite *)spec->op)->expand(&x, err);
    if (x.attrs.status) return *err = of_attribute, x.attrs.status;
    if (x.c.status) return *err = of_part, x.c.status;
    return status;
}

tc_status tc_graph_add_composite(tc_graph *graph, const tc_node_spec *spec, tc_value **outputs, tc_error *err) {
    TC_TRY_IN(expand(graph, spec, outputs, err), err, "node '%s' (%s)", spec->name, spec->op->name);
    return TIERCEL_OK;
}
