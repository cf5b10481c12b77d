/* The import in steps: read, link, check every node, let the caller bind the inputs, build. */
#include "formats/onnx.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "formats/onnx_model.h"
#include "graph/extent.h"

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

static tc_status check_input(tc_onnx_input *input, const tc_onnx_symbol *symbol, tc_error *err) {
    input->has_default = symbol->initializer.at;
    TC_TRY_IN(tc_onnx_check_dtype(input->dtype, err), err, "input '%s'", input->name);
    return TIERCEL_OK;
}

static tc_status check_opset(const tc_onnx_body *body, tc_error *err) {
    if (body->opset >= TC_OLDEST_OPSET && body->opset <= TC_NEWEST_OPSET) return TIERCEL_OK;
    for (int n = 0; n < body->node_count; n++) {
        if (*body->nodes[n].domain) continue;
        if (!body->opset) return tc_fail(err, TIERCEL_BAD_MODEL, "the file gives no opset for ONNX's own operators");
        return tc_fail(err, TIERCEL_UNSUPPORTED, "opset %" PRId64 " is not supported, only %d to %d", body->opset,
                       TC_OLDEST_OPSET, TC_NEWEST_OPSET);
    }
    return TIERCEL_OK;
}

/* The nodes of other bodies are checked as they are built, so a branch that is not taken may hold anything. */
static tc_status check_graph(tc_onnx_model *model, fault_list *faults, tc_error *err) {
    const tc_onnx_body *body = &model->main;
    TC_TRY(note(faults, check_opset(body, err), err));
    for (int i = 0; i < model->function_count && !faults->count; i++)
        TC_TRY(note(faults, check_opset(&model->functions[i], err), err));
    for (int i = 0; i < body->inputs.count; i++)
        TC_TRY(note(faults, check_input(&model->inputs[i], body->inputs.at[i].symbol, err), err));
    for (int i = 0; i < body->symbol_count; i++) {
        const tc_status status = tc_onnx_add_initializer(model, &body->symbols[i], err);
        if (status == TIERCEL_BAD_MODEL) return status; /* One missing data file would fault every weight. */
        TC_TRY(note(faults, status, err));
    }
    for (int n = 0; n < body->node_count; n++)
        TC_TRY(note(faults, tc_onnx_check_node(model, body, &body->nodes[n], err), err));
    TC_TRY(verdict(faults, err));
    TC_TRY(tc_onnx_find_shape_deciders(model, err));
    for (int i = 0; i < body->inputs.count; i++)
        model->inputs[i].decides_shape = body->inputs.at[i].symbol->decides_shape;
    return TIERCEL_OK;
}

/* ---- Building */

static tc_status add_input(tc_graph *graph, const tc_onnx_input *input, tc_onnx_symbol *symbol, tc_error *err) {
    if (input->has_default && !input->supplied) return TIERCEL_OK;
    bool known = input->has_shape;
    for (int axis = 0; axis < input->shape.rank; axis++) known &= input->shape.dim[axis] >= 0;
    if (!known)
        return tc_fail(err, TIERCEL_BAD_INPUT, "input '%s': the file leaves its shape open, and none was given",
                       input->name);
    tc_value **value = &symbol->datum.value;
    TC_TRY(tc_graph_add_input(graph, input->name, input->dtype, input->shape, input->rate, value, err));
    return input->decides_shape && input->data ? tc_graph_freeze_input(graph, *value, input->data, err) : TIERCEL_OK;
}

static tc_status build_graph(tc_onnx_model *model, fault_list *faults, tc_error *err) {
    const tc_onnx_body *body = &model->main;
    for (int i = 0; i < body->inputs.count; i++)
        TC_TRY(add_input(model->graph, &model->inputs[i], body->inputs.at[i].symbol, err));
    for (int n = 0; n < body->node_count; n++) {
        if (!body->order[n]->is_constant) TC_TRY(note(faults, tc_onnx_add_node(model, body, body->order[n], err), err));
    }
    TC_TRY(verdict(faults, err));
    for (const tc_onnx_link *output = body->outputs.at; output < body->outputs.at + body->outputs.count; output++) {
        tc_value *value = output->symbol->datum.value;
        if (!value) return tc_fail(err, TIERCEL_UNSUPPORTED, "output '%s': it is not a tensor", output->name);
        TC_TRY(tc_graph_add_output(model->graph, output->name, value, err));
    }
    TC_TRY(tc_publish_extents(model->graph, err));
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

/* Whatever else went wrong followed from the damage. */
static tc_status unless_damaged(const tc_onnx_model *model, const tc_file *file, tc_status status, tc_error *err) {
    if (!model->damage.cause) return status;
    return tc_fail(err, TIERCEL_BAD_MODEL, "the file is cut short, damaged or not ONNX: %s, at byte %td of %zu",
                   model->damage.cause, model->damage.where - file->bytes, file->size);
}

static tc_status read_and_check(tc_onnx_model *model, const tc_file *file, fault_list *faults, tc_error *err) {
    TC_TRY(check_not_impostor(file, err));
    tc_status status = tc_onnx_read(model, (tc_proto){file->bytes, file->bytes + file->size, &model->damage}, err);
    if (status == TIERCEL_OK && !model->damage.cause) status = tc_onnx_link_names(model, err);
    if (status == TIERCEL_OK && !model->damage.cause) status = check_graph(model, faults, err);
    return unless_damaged(model, file, status, err);
}

static tc_status open_file(tc_onnx_model *model, const tc_onnx_options *options, tc_file *file, tc_error *err) {
    TC_TRY(tc_graph_create(&model->graph, err));
    TC_TRY(tc_onnx_map(model, model->path, file, err));
    TC_TRY_IN(read_and_check(model, file, &(fault_list){options->log}, err), err, "'%s'", model->path);
    if (options->stamp) *options->stamp = model->stamp;
    return TIERCEL_OK;
}

static tc_status import(tc_onnx_model *model, const tc_onnx_options *options, tc_error *err) {
    tc_file file;
    TC_TRY(open_file(model, options, &file, err));
    if (options->bind) TC_TRY(options->bind(options->context, model->inputs, model->main.inputs.count, err));
    TC_TRY_IN(unless_damaged(model, &file, build_graph(model, &(fault_list){options->log}, err), err), err, "'%s'",
              model->path);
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

static json_t *ports_json(const tc_onnx_input *ports, int count, bool are_inputs) {
    json_t *list = json_array();
    for (const tc_onnx_input *port = ports; port < ports + count; port++) {
        json_t *own = json_pack("{s:o, s:s?, s:o}", "name", tc_json_text(port->name), "dtype",
                                tc_dtype_size(port->dtype) ? tc_dtype_name(port->dtype) : NULL, "shape",
                                port->has_shape ? tc_json_integers(port->shape.dim, port->shape.rank) : json_null());
        if (are_inputs)
            own = tc_json_merge(own,
                                json_pack("{s:b, s:b}", "optional", port->has_default, "frozen", port->decides_shape));
        list = tc_json_append(list, own);
    }
    return list;
}

tc_status tc_onnx_describe(const char *path, const tc_onnx_options *options, json_t **out, tc_error *err) {
    tc_onnx_model model = {path};
    const tc_status status = open_file(&model, options, &(tc_file){0}, err);
    *out = status ? NULL
                  : json_pack("{s:o, s:o}", "inputs", ports_json(model.inputs, model.main.inputs.count, true),
                              "outputs", ports_json(model.outputs, model.main.outputs.count, false));
    tc_arena_release(&model.scratch);
    tc_graph_free(model.graph);
    return status || *out ? status : tc_out_of_memory(err);
}
