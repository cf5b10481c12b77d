/* From a file's nodes to a graph's. Nothing of a call, an If or a Loop is left: their bodies are built in their place,
 * as often as they would run. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "formats/onnx_model.h"
#include "graph/composite.h"

/* ---- Constants */

static tc_status add_constant(tc_onnx_model *model, tc_onnx_symbol *symbol, const tc_tensor *tensor, tc_error *err) {
    return tc_graph_add_constant(model->graph, symbol->name, tensor->dtype, tensor->shape, tensor->data,
                                 &symbol->datum.value, err);
}

static tc_status add_constant_node(tc_onnx_model *model, const tc_onnx_node *node, const tc_node_spec *spec,
                                   tc_error *err) {
    static const char *const names[] = {
        [TC_ATTR_TENSOR] = "value",    [TC_ATTR_INT] = "value_int",       [TC_ATTR_FLOAT] = "value_float",
        [TC_ATTR_INTS] = "value_ints", [TC_ATTR_FLOATS] = "value_floats", [TC_ATTR_TEXT] = NULL,
    };
    if (node->inputs.count || node->outputs.count != 1 || !node->outputs.at[0].symbol || spec->attr_count != 1) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "needs one attribute, one output and no input");
    }
    const tc_attr *attr = spec->attrs;
    tc_onnx_symbol *symbol = node->outputs.at[0].symbol;
    if (!names[attr->kind] || strcmp(attr->name, names[attr->kind]) != 0) {
        return tc_fail(err, TIERCEL_UNSUPPORTED, "attribute '%s' is not supported", attr->name);
    }
    switch (attr->kind) {
    case TC_ATTR_TENSOR: return add_constant(model, symbol, attr->tensor, err);
    case TC_ATTR_INTS:
        return add_constant(model, symbol, &(tc_tensor){TC_I64, TC_SHAPE(attr->count), (void *)attr->ints}, err);
    case TC_ATTR_FLOATS:
        return add_constant(model, symbol, &(tc_tensor){TC_F32, TC_SHAPE(attr->count), (void *)attr->floats}, err);
    default: {
        const tc_tensor scalar = {attr->kind == TC_ATTR_INT ? TC_I64 : TC_F32, .data = (void *)&attr->integer};
        return tc_graph_copy_constant(model->graph, symbol->name, &scalar, &symbol->datum.value, err);
    }
    }
}

tc_status tc_onnx_add_initializer(tc_onnx_model *model, tc_onnx_symbol *symbol, tc_error *err) {
    if (!symbol->initializer.at || !symbol->used || symbol->datum.value) return TIERCEL_OK;
    tc_tensor tensor;
    TC_TRY_IN(tc_onnx_read_tensor(model, symbol->initializer, &tensor, err), err, "initializer '%s'", symbol->name);
    return add_constant(model, symbol, &tensor, err);
}

/* ---- A node's spec */

static const tc_attr *find_attr(const tc_onnx_attrs *attrs, const char *name) {
    for (int i = 0; attrs && name && i < attrs->count; i++) {
        if (!strcmp(attrs->at[i].name, name)) return &attrs->at[i];
    }
    return NULL;
}

/* A reference takes the caller's attribute, or else the function's default, or else is left out. */
static tc_status resolve_attributes(tc_onnx_model *model, tc_onnx_node *node, tc_node_spec *spec, tc_error *err) {
    TC_TRY(tc_onnx_read_attributes(model, node, err));
    tc_attr *attrs = TC_NEW(&model->scratch, tc_attr, node->attrs.count);
    if (!attrs) return tc_out_of_memory(err);
    spec->attrs = attrs;
    for (int i = 0; i < node->attrs.count; i++) {
        const char *reference = node->attrs.references[i];
        if (reference && model->arguments)
            TC_TRY(tc_onnx_spend(model, (model->arguments->count + model->defaults->count) / 16, err));
        const tc_attr *given = find_attr(model->arguments, reference);
        if (!given) given = find_attr(model->defaults, reference);
        if (reference && !given) continue;
        attrs[spec->attr_count] = given ? *given : node->attrs.at[i];
        attrs[spec->attr_count++].name = node->attrs.at[i].name;
    }
    return TIERCEL_OK;
}

/* Optional outputs that nothing uses are not computed. */
static int needed_outputs(const tc_onnx_node *node, const tc_op *op) {
    int count = node->outputs.count;
    for (; count > tc_max(op->min_outputs, 1); count--) {
        const tc_onnx_symbol *last = node->outputs.at[count - 1].symbol;
        if (last && (last->used || op->flags & TC_OP_COUNTS_OUTPUTS)) break;
    }
    return count;
}

/* Leaves the operator NULL for a Constant, and for a node that has bodies. */
static tc_status make_spec(tc_onnx_model *model, const tc_onnx_body *body, tc_onnx_node *node, tc_node_spec *spec,
                           tc_error *err) {
    *spec = (tc_node_spec){.name = node->name,
                           .opset = (int)tc_clamp(body->opset, TC_OLDEST_OPSET, TC_NEWEST_OPSET),
                           .input_count = node->inputs.count};
    const bool is_special = node->is_constant || node->bodies[0];
    if (!is_special && !tc_onnx_operator_of(node, spec)) {
        return *node->domain
                   ? tc_fail(err, TIERCEL_UNSUPPORTED, "this operator of domain '%s' is not supported", node->domain)
                   : tc_fail(err, TIERCEL_UNSUPPORTED, "this operator is not supported");
    }
    TC_TRY(resolve_attributes(model, node, spec, err));
    if (is_special) return TIERCEL_OK;
    spec->op = tc_onnx_operator_of(node, spec); /* again, as the attributes may choose another */
    if (!spec->op) return tc_fail(err, TIERCEL_UNSUPPORTED, "this form of it is not supported");
    spec->output_count = needed_outputs(node, spec->op);
    if (!spec->output_count) return tc_fail(err, TIERCEL_BAD_MODEL, "has no output");
    if (spec->op->code == TC_OP_CONV && spec->input_count > 3) { /* The fourth is the fusion pass's. */
        return tc_fail(err, TIERCEL_BAD_MODEL, "has %d inputs, and takes at most 3", spec->input_count);
    }
    return TIERCEL_OK;
}

static tc_status check_node(tc_onnx_model *model, const tc_onnx_body *body, tc_onnx_node *node, tc_error *err) {
    tc_node_spec spec;
    TC_TRY(make_spec(model, body, node, &spec, err));
    if (node->is_constant) return add_constant_node(model, node, &spec, err);
    return spec.op ? tc_graph_check_node(model->graph, &spec, err) : TIERCEL_OK;
}

tc_status tc_onnx_check_node(tc_onnx_model *model, const tc_onnx_body *body, tc_onnx_node *node, tc_error *err) {
    TC_TRY_IN(check_node(model, body, node, err), err, "node '%s' (%s)", node->name, node->type);
    return TIERCEL_OK;
}

/* ---- Bodies */

static bool is_built(const tc_onnx_datum *datum) { return datum->value || datum->sequence; }

/* `in` has a datum for each of the body's inputs, and `out` gets one for each output. They may be the same. */
static tc_status add_body(tc_onnx_model *model, tc_onnx_body *body, const tc_onnx_datum *in, tc_onnx_datum *out,
                          tc_error *err) {
    if (body->is_open || model->depth == TC_ONNX_DEEPEST)
        return tc_fail(err, TIERCEL_UNSUPPORTED, "it calls itself, or calls nest over %d deep", TC_ONNX_DEEPEST);
    TC_TRY(tc_onnx_spend(model, 1 + body->symbol_count + body->outputs.count, err));
    for (int i = 0; i < body->symbol_count; i++) TC_TRY(tc_onnx_add_initializer(model, &body->symbols[i], err));
    for (int i = 0; i < body->inputs.count; i++) {
        body->inputs.at[i].symbol->datum = in[i];
        body->inputs.at[i].symbol->is_absent = !is_built(&in[i]);
    }
    tc_status status = TIERCEL_OK;
    body->is_open = true, model->depth++;
    for (int n = 0; n < body->node_count && !status; n++) status = tc_onnx_add_node(model, body, body->order[n], err);
    body->is_open = false, model->depth--;
    for (int i = 0; i < body->outputs.count && !status; i++) {
        const tc_onnx_symbol *symbol = body->outputs.at[i].symbol;
        if (!symbol || !is_built(&symbol->datum)) return tc_fail(err, TIERCEL_BAD_MODEL, "output %d has no value", i);
        out[i] = symbol->datum;
    }
    return status;
}

static tc_status misfit(tc_error *err) {
    return tc_fail(err, TIERCEL_BAD_MODEL, "its inputs or outputs are not as many as its body's");
}

static tc_status add_call(tc_onnx_model *model, const tc_onnx_node *node, const tc_node_spec *spec, tc_onnx_datum *in,
                          tc_onnx_datum *out, tc_error *err) {
    tc_onnx_body *function = node->bodies[0];
    if (node->inputs.count > function->inputs.count || node->outputs.count > function->outputs.count)
        return misfit(err);
    TC_TRY(tc_onnx_read_defaults(model, function, err));
    const tc_onnx_attrs arguments = {(tc_attr *)spec->attrs, .count = spec->attr_count};
    const tc_onnx_attrs *callers[] = {model->arguments, model->defaults};
    model->arguments = &arguments, model->defaults = &function->defaults;
    const tc_status status = add_body(model, function, in, out, err);
    model->arguments = callers[0], model->defaults = callers[1];
    return status;
}

static tc_status add_if(tc_onnx_model *model, const tc_onnx_node *node, tc_onnx_datum *in, tc_onnx_datum *out,
                        tc_error *err) {
    double condition;
    TC_TRY(tc_onnx_known_number(in->value, &condition, err));
    tc_onnx_body *branch = node->bodies[condition == 0];
    if (branch->inputs.count || branch->outputs.count != node->outputs.count) return misfit(err);
    return add_body(model, branch, in, out, err);
}

/* The body takes the number of the turn, the condition and the carried values. It gives the last two anew, and then
 * values that are stacked over all turns. */
static tc_status add_loop(tc_onnx_model *model, const tc_onnx_node *node, tc_onnx_datum *in, tc_onnx_datum *out,
                          tc_error *err) {
    tc_onnx_body *body = node->bodies[0];
    const int carried = node->inputs.count - 2;
    if (carried < 0 || body->inputs.count != carried + 2 || body->outputs.count != node->outputs.count + 1 ||
        node->outputs.count < carried)
        return misfit(err);
    tc_composer c = {model->graph, node->name, err};
    double turns = INFINITY, goes_on = 1;
    const bool has_condition = in[1].value;
    if (in[0].value) TC_TRY(tc_onnx_known_number(in[0].value, &turns, err));
    if (!has_condition) in[1].value = tc_compose_constant(&c, TC_BOOL, (tc_shape){0}, &(bool){true});
    for (int64_t turn = 0; (double)turn < turns; turn++) {
        if (has_condition) TC_TRY(tc_onnx_known_number(in[1].value, &goes_on, err));
        if (goes_on == 0) break;
        in[0] = (tc_onnx_datum){tc_compose_constant(&c, TC_I64, (tc_shape){0}, &turn)};
        TC_TRY(c.status);
        TC_TRY(add_body(model, body, in, in + 1, err));
        for (int i = carried; i < node->outputs.count; i++)
            TC_TRY(tc_onnx_append(model, &out[i], in[2 + i].value, err));
    }
    memcpy(out, in + 2, carried * sizeof *out);
    for (int i = carried; i < node->outputs.count; i++) {
        const tc_onnx_datum stacked = out[i];
        out[i] = (tc_onnx_datum){0};
        TC_TRY(tc_onnx_join(model, node->name, &stacked, 0, true, &out[i].value, err));
    }
    return c.status;
}

/* ---- Nodes */

static tc_status add_special(tc_onnx_model *model, const tc_onnx_node *node, const tc_node_spec *spec,
                             tc_onnx_datum *in, tc_onnx_datum *out, tc_error *err) {
    if (node->is_constant) return add_constant_node(model, node, spec, err);
    if (node->is_call && node->bodies[0]) return add_call(model, node, spec, in, out, err);
    if (node->bodies[0]) return (node->bodies[1] ? add_if : add_loop)(model, node, in, out, err);
    TC_TRY(tc_graph_check_node(model->graph, spec, err));
    const tc_onnx_sequence_op *op = tc_onnx_find_sequence_op(node->type);
    if (spec->op == tc_op_get(TC_OP_IDENTITY)) return *out = *in, TIERCEL_OK;
    if (!op) return tc_fail(err, TIERCEL_BAD_MODEL, "takes no sequence");
    if (op->takes_sequence && !in->sequence) return tc_fail(err, TIERCEL_BAD_MODEL, "input 0 must be a sequence");
    return op->build(model, spec, in, out, err);
}

static tc_status add_operator(tc_onnx_model *model, tc_node_spec *spec, const tc_onnx_datum *in, tc_onnx_datum *out,
                              tc_error *err) {
    tc_value **inputs = TC_NEW(&model->scratch, tc_value *, spec->input_count + spec->output_count);
    if (!inputs) return tc_out_of_memory(err);
    for (int i = 0; i < spec->input_count; i++) {
        /* Exporters also mark an absent input with an empty tensor. */
        const bool optional = i >= spec->op->min_inputs && spec->op->max_inputs != TC_VARIADIC;
        if (in[i].value && (!optional || tc_shape_count(&in[i].value->shape))) inputs[i] = in[i].value;
    }
    tc_value **outputs = inputs + spec->input_count;
    spec->inputs = inputs;
    TC_TRY((spec->op->code == TC_OP_COMPOSITE ? tc_graph_add_composite : tc_graph_add_node)(model->graph, spec, outputs,
                                                                                            err));
    for (int i = 0; i < spec->output_count; i++) out[i].value = outputs[i];
    return TIERCEL_OK;
}

static bool are_built(const tc_onnx_links *links) {
    for (int i = 0; i < links->count; i++) {
        const tc_onnx_symbol *symbol = links->at[i].symbol;
        if (symbol && !symbol->is_absent && !is_built(&symbol->datum)) return false;
    }
    return true;
}

/* Only a value that this node has made takes the name of its output. */
static tc_status name_outputs(tc_onnx_model *model, const tc_onnx_node *node, const tc_onnx_datum *out, int first_value,
                              tc_error *err) {
    for (int i = 0; i < node->outputs.count && !node->is_constant; i++) {
        tc_onnx_symbol *symbol = node->outputs.at[i].symbol;
        if (!symbol) continue;
        symbol->datum = out[i];
        if (!out[i].value || out[i].value->id < first_value) continue;
        out[i].value->name = tc_arena_text(&model->graph->arena, symbol->name, strlen(symbol->name));
        if (!out[i].value->name) return tc_out_of_memory(err);
    }
    return TIERCEL_OK;
}

tc_status tc_onnx_add_node(tc_onnx_model *model, const tc_onnx_body *body, tc_onnx_node *node, tc_error *err) {
    if (!are_built(&node->inputs) || !are_built(&node->captures)) return TIERCEL_OK;
    tc_node_spec spec;
    TC_TRY_IN(make_spec(model, body, node, &spec, err), err, "node '%s' (%s)", node->name, node->type);
    const tc_onnx_body *inner = node->bodies[0];
    const int64_t room = 2 + tc_max(node->inputs.count, node->outputs.count) +
                         (inner ? tc_max(inner->inputs.count, inner->outputs.count) : 0);
    if (model->depth)
        TC_TRY(tc_onnx_spend(model, room + node->captures.count + spec.attr_count + (int64_t)strlen(node->name) / 64,
                             err));
    tc_onnx_datum *in = TC_NEW(&model->scratch, tc_onnx_datum, 2 * room);
    if (!in) return tc_out_of_memory(err);
    tc_onnx_datum *out = in + room;
    bool is_special = !spec.op || (!*node->domain && tc_onnx_find_sequence_op(node->type));
    for (int i = 0; i < node->inputs.count; i++) {
        if (node->inputs.at[i].symbol) in[i] = node->inputs.at[i].symbol->datum;
        is_special |= in[i].sequence != NULL;
    }
    const int first_value = model->graph->values.count;
    if (is_special) {
        TC_TRY_IN(add_special(model, node, &spec, in, out, err), err, "node '%s' (%s)", node->name, node->type);
    } else {
        TC_TRY(add_operator(model, &spec, in, out, err));
    }
    return name_outputs(model, node, out, first_value, err);
}
