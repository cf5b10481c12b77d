/* The import in steps: read, link, check every node, let the caller bind the inputs, build. */
#include "formats/onnx.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "formats/onnx_model.h"

/* Gathers a graph's faults, so that one attempt shows them all. */
typedef struct {
    const tc_log *log;
    tc_status status; /* of the first */
    int count, shown;
    char lines[sizeof(tc_error) * 2 / 3]; /* The rest of the message is for the path. */
} fault_list;

/* Takes the outcome of one check. Only running out of memory stops the others. */
static tc_status note(fault_list *faults, tc_status status, const tc_error *err) {
    if (status == TIERCEL_OK || status == TIERCEL_NO_MEMORY) return status;
    const size_t length = strlen(faults->lines), room = sizeof faults->lines - length;
    const bool first = !faults->count++;
    if (first) faults->status = status == TIERCEL_UNSUPPORTED ? status : TIERCEL_BAD_MODEL;
    if (first || strlen(err->message) + 3 < room) {
        snprintf(faults->lines + length, room, "%s%.*s", first ? "" : "\n  ", (int)sizeof faults->lines - 4,
                 err->message);
        faults->shown++;
    } else {
        tc_log_write(faults->log, TIERCEL_LOG_ERROR, "%s", err->message);
    }
    return TIERCEL_OK;
}

static tc_status verdict(const fault_list *faults, tc_error *err) {
    if (!faults->count) return TIERCEL_OK;
    if (faults->count == 1) return tc_fail(err, faults->status, "%s", faults->lines);
    char more[64] = "";
    if (faults->shown < faults->count)
        snprintf(more, sizeof more, "\n  and %d more, in the log", faults->count - faults->shown);
    return tc_fail(err, faults->status, "%d faults:\n  %s%s", faults->count, faults->lines, more);
}

/* ---- Checking, which needs no shapes. The constants are built on the way. */

static tc_status add_constant(tc_onnx_model *model, tc_onnx_symbol *symbol, const tc_tensor *tensor, tc_error *err) {
    return tc_graph_add_constant(model->graph, symbol->name, tensor->dtype, tensor->shape, tensor->data, &symbol->value,
                                 err);
}

static tc_status add_constant_node(tc_onnx_model *model, const tc_onnx_node *node, tc_error *err) {
    static const char *const names[] = {
        [TC_ATTR_TENSOR] = "value",    [TC_ATTR_INT] = "value_int",       [TC_ATTR_FLOAT] = "value_float",
        [TC_ATTR_INTS] = "value_ints", [TC_ATTR_FLOATS] = "value_floats", [TC_ATTR_TEXT] = NULL,
    };
    if (node->inputs.count || node->outputs.count != 1 || !node->outputs.at[0].symbol || node->spec.attr_count != 1) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "needs one attribute, one output and no input");
    }
    const tc_attr *attr = node->spec.attrs;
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
        return tc_graph_copy_constant(model->graph, symbol->name, &scalar, &symbol->value, err);
    }
    }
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

static tc_status check_operator(tc_onnx_model *model, tc_onnx_node *node, tc_error *err) {
    const bool is_constant = !*node->domain && !strcmp(node->type, "Constant");
    const tc_op *op = tc_op_find(node->domain, node->type);
    if (!op && !is_constant) {
        return *node->domain
                   ? tc_fail(err, TIERCEL_UNSUPPORTED, "this operator of domain '%s' is not supported", node->domain)
                   : tc_fail(err, TIERCEL_UNSUPPORTED, "this operator is not supported");
    }
    TC_TRY(tc_onnx_read_attributes(model, node, err));
    if (is_constant) return add_constant_node(model, node, err);

    tc_node_spec *spec = &node->spec;
    spec->op = op;
    spec->name = node->name;
    spec->opset = (int)tc_clamp(model->opset, TC_OLDEST_OPSET, TC_NEWEST_OPSET);
    spec->input_count = node->inputs.count;
    spec->output_count = needed_outputs(node, op);
    if (!spec->output_count) return tc_fail(err, TIERCEL_BAD_MODEL, "has no output");
    if (op->code == TC_OP_CONV && spec->input_count > 3) { /* The fourth is the fusion pass's. */
        return tc_fail(err, TIERCEL_BAD_MODEL, "has %d inputs, and takes at most 3", spec->input_count);
    }
    return tc_graph_check_node(model->graph, spec, err);
}

static tc_status check_node(tc_onnx_model *model, tc_onnx_node *node, tc_error *err) {
    TC_TRY_IN(check_operator(model, node, err), err, "node '%s' (%s)", node->name, node->type);
    return TIERCEL_OK;
}

static tc_status check_source(tc_onnx_model *model, tc_onnx_symbol *symbol, tc_error *err) {
    if (symbol->input) {
        symbol->input->has_default = symbol->initializer.at;
        TC_TRY_IN(tc_onnx_check_dtype(symbol->input->dtype, err), err, "input '%s'", symbol->name);
    }
    if (!symbol->initializer.at || !symbol->used) return TIERCEL_OK;
    tc_tensor tensor;
    TC_TRY_IN(tc_onnx_read_tensor(model, symbol->initializer, &tensor, err), err, "initializer '%s'", symbol->name);
    return add_constant(model, symbol, &tensor, err);
}

static tc_status check_opset(const tc_onnx_model *model, tc_error *err) {
    if (model->opset >= TC_OLDEST_OPSET && model->opset <= TC_NEWEST_OPSET) return TIERCEL_OK;
    for (int n = 0; n < model->node_count; n++) {
        if (*model->nodes[n].domain) continue;
        if (!model->opset) return tc_fail(err, TIERCEL_BAD_MODEL, "the file gives no opset for ONNX's own operators");
        return tc_fail(err, TIERCEL_UNSUPPORTED, "opset %" PRId64 " is not supported, only %d to %d", model->opset,
                       TC_OLDEST_OPSET, TC_NEWEST_OPSET);
    }
    return TIERCEL_OK;
}

static tc_status check_graph(tc_onnx_model *model, fault_list *faults, tc_error *err) {
    TC_TRY(note(faults, check_opset(model, err), err));
    for (int i = 0; i < model->symbol_count; i++) {
        const tc_status status = check_source(model, &model->symbols[i], err);
        if (status == TIERCEL_BAD_MODEL) return status; /* One missing data file would fault every weight. */
        TC_TRY(note(faults, status, err));
    }
    for (int n = 0; n < model->node_count; n++) TC_TRY(note(faults, check_node(model, &model->nodes[n], err), err));
    return verdict(faults, err);
}

/* ---- Building */

static void find_shape_deciders(const tc_onnx_model *model) {
    for (int n = model->node_count - 1; n >= 0; n--) {
        const tc_onnx_node *node = model->order[n];
        const tc_op *op = node->spec.op;
        if (!op || op->flags & TC_OP_SHAPE_ONLY) continue;
        bool decides = false;
        for (int i = 0; i < node->outputs.count; i++)
            decides |= node->outputs.at[i].symbol && node->outputs.at[i].symbol->decides_shape;
        for (int i = 0; i < node->inputs.count; i++) {
            const bool is_static = op->max_inputs != TC_VARIADIC && op->static_inputs >> i & 1;
            if (node->inputs.at[i].symbol) node->inputs.at[i].symbol->decides_shape |= decides || is_static;
        }
    }
}

static tc_status add_input(tc_graph *graph, tc_onnx_symbol *symbol, tc_error *err) {
    const tc_onnx_input *input = symbol->input;
    if (input->has_default && !input->supplied) return TIERCEL_OK;
    bool known = input->has_shape;
    for (int axis = 0; axis < input->shape.rank; axis++) known &= input->shape.dim[axis] >= 0;
    if (!known)
        return tc_fail(err, TIERCEL_BAD_INPUT, "input '%s': the file leaves its shape open, and none was given",
                       input->name);
    TC_TRY(tc_graph_add_input(graph, input->name, input->dtype, input->shape, input->rate, &symbol->value, err));
    return symbol->decides_shape && input->data ? tc_graph_freeze_input(graph, symbol->value, input->data, err)
                                                : TIERCEL_OK;
}

static tc_status add_node(tc_onnx_model *model, tc_onnx_node *node, tc_error *err) {
    tc_node_spec *spec = &node->spec;
    tc_value **inputs = TC_NEW(&model->scratch, tc_value *, spec->input_count + spec->output_count);
    if (!inputs) return tc_out_of_memory(err);
    for (int i = 0; i < spec->input_count; i++) {
        const tc_onnx_symbol *symbol = node->inputs.at[i].symbol;
        if (!symbol) continue;
        if (!symbol->value) return TIERCEL_OK; /* It follows a fault that is already listed. */
        /* Exporters also mark an absent input with an empty tensor. */
        const bool optional = i >= spec->op->min_inputs && spec->op->max_inputs != TC_VARIADIC;
        if (!optional || tc_shape_count(&symbol->value->shape)) inputs[i] = symbol->value;
    }
    tc_value **outputs = inputs + spec->input_count;
    spec->inputs = inputs;
    TC_TRY(tc_graph_add_node(model->graph, spec, outputs, err));

    for (int i = 0; i < spec->output_count; i++) {
        tc_onnx_symbol *symbol = node->outputs.at[i].symbol;
        if (!symbol) continue;
        symbol->value = outputs[i];
        symbol->value->name = tc_arena_text(&model->graph->arena, symbol->name, strlen(symbol->name));
        if (!symbol->value->name) return tc_out_of_memory(err);
    }
    return TIERCEL_OK;
}

static tc_status build_graph(tc_onnx_model *model, fault_list *faults, tc_error *err) {
    find_shape_deciders(model);
    for (int i = 0; i < model->input_names.count; i++)
        TC_TRY(add_input(model->graph, model->input_names.at[i].symbol, err));
    for (int n = 0; n < model->node_count; n++) {
        if (model->order[n]->spec.op) TC_TRY(note(faults, add_node(model, model->order[n], err), err));
    }
    TC_TRY(verdict(faults, err));
    for (int i = 0; i < model->outputs.count; i++) {
        TC_TRY(tc_graph_add_output(model->graph, model->outputs.at[i].name, model->outputs.at[i].symbol->value, err));
    }
    return tc_graph_sort(model->graph, err);
}

/* ---- The file */

/* What a failed download tends to leave in place of a model. */
static tc_status check_not_impostor(const tc_file *file, tc_error *err) {
    static const struct {
        const char *start, *what;
    } impostors[] = {
        {"version https://git-lfs", "a Git LFS pointer, not the model: run `git lfs pull`"},
        {"<", "an HTML or XML page, not a model: the download must have failed"},
        {"{", "JSON, not a model: the download must have failed"},
        {"PK\3\4", "a zip archive or a PyTorch checkpoint, not an ONNX model"},
    };
    if (!file->size) return tc_fail(err, TIERCEL_BAD_MODEL, "the file is empty");
    size_t skip = file->size >= 3 && !memcmp(file->bytes, "\xEF\xBB\xBF", 3) ? 3 : 0;
    while (skip < file->size && file->bytes[skip] && strchr(" \t\r\n", file->bytes[skip])) skip++;
    for (int i = 0; i < TC_COUNT(impostors); i++) {
        const size_t length = strlen(impostors[i].start);
        if (length <= file->size - skip && !memcmp(file->bytes + skip, impostors[i].start, length)) {
            return tc_fail(err, TIERCEL_BAD_MODEL, "the file is %s", impostors[i].what);
        }
    }
    return TIERCEL_OK;
}

static tc_status read_and_check(tc_onnx_model *model, const tc_file *file, fault_list *faults, tc_error *err) {
    TC_TRY(check_not_impostor(file, err));
    tc_status status = tc_onnx_read(model, (tc_proto){file->bytes, file->bytes + file->size, &model->damage}, err);
    if (status == TIERCEL_OK && !model->damage.cause) status = tc_onnx_link_names(model, err);
    if (status == TIERCEL_OK && !model->damage.cause) status = check_graph(model, faults, err);
    if (!model->damage.cause) return status;
    /* Whatever else went wrong followed from this. */
    return tc_fail(err, TIERCEL_BAD_MODEL, "the file is cut short, damaged or not ONNX: %s, at byte %td of %zu",
                   model->damage.cause, model->damage.where - file->bytes, file->size);
}

static tc_status import(tc_onnx_model *model, const tc_onnx_options *options, tc_error *err) {
    fault_list faults = {options->log};
    tc_file file;
    TC_TRY(tc_graph_create(&model->graph, err));
    TC_TRY(tc_graph_map(model->graph, model->path, &file, err));
    TC_TRY_IN(read_and_check(model, &file, &faults, err), err, "'%s'", model->path);
    if (options->bind) TC_TRY(options->bind(options->context, model->inputs, model->input_names.count, err));
    TC_TRY_IN(build_graph(model, &faults, err), err, "'%s'", model->path);
    return TIERCEL_OK;
}

tc_status tc_onnx_import(const char *path, const tc_onnx_options *options, tc_graph **out, tc_error *err) {
    tc_onnx_model model = {path};
    const tc_status status = import(&model, options ? options : &(tc_onnx_options){0}, err);
    tc_arena_release(&model.scratch);
    if (status != TIERCEL_OK) tc_graph_free(model.graph);
    *out = status == TIERCEL_OK ? model.graph : NULL;
    return status;
}
