/* Sequences are lists of the graph's values. Their lengths and positions are known at load, so none is left to run. */
#include "formats/onnx_model.h"
#include "graph/composites/family.h"
#include "graph/patterns.h"

tc_status tc_onnx_known_number(const tc_value *value, double *number, tc_error *err) {
    if (!value) return tc_fail(err, TIERCEL_BAD_MODEL, "an input that must be one number is missing, or is a sequence");
    TC_TRY(tc_check_scalar(value, TC_ANY_DTYPE, err));
    if (tc_read_scalar(value, number)) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_UNSUPPORTED, "'%s' decides what runs, so it must be known at load", value->name);
}

static tc_status make_empty(tc_onnx_model *model, tc_onnx_datum *sequence, tc_error *err) {
    *sequence = (tc_onnx_datum){.sequence = TC_NEW(&model->scratch, tc_onnx_list, 1)};
    return sequence->sequence ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status append_range(tc_onnx_model *model, tc_onnx_datum *to, const tc_onnx_datum *from, int first, int end,
                              tc_error *err) {
    for (int i = first; i < end; i++) TC_TRY(tc_onnx_append(model, to, from->sequence->at[i], err));
    return TIERCEL_OK;
}

/* The list grows in place if nothing has been added behind this sequence yet, so a loop's appends take linear time. */
tc_status tc_onnx_append(tc_onnx_model *model, tc_onnx_datum *sequence, tc_value *value, tc_error *err) {
    if (!value) return tc_fail(err, TIERCEL_BAD_MODEL, "a sequence holds only tensors");
    if (!sequence->sequence || sequence->sequence->count != sequence->length) {
        const tc_onnx_datum shared = *sequence;
        TC_TRY(make_empty(model, sequence, err));
        if (shared.sequence) TC_TRY(append_range(model, sequence, &shared, 0, shared.length, err));
    }
    tc_onnx_list *list = sequence->sequence;
    list->at = tc_arena_grow(&model->scratch, list->at, list->count, &list->capacity, sizeof(tc_value *));
    if (!list->at) return tc_out_of_memory(err);
    list->at[list->count++] = value;
    sequence->length++;
    return tc_onnx_spend(model, 1, err);
}

tc_status tc_onnx_join(tc_onnx_model *model, const char *name, const tc_onnx_datum *sequence, int axis, bool stacks,
                       tc_value **out, tc_error *err) {
    if (!sequence->length)
        return tc_fail(err, TIERCEL_UNSUPPORTED, "there is nothing to join, so its shape is unknown");
    TC_TRY(tc_onnx_spend(model, sequence->length, err));
    tc_composer c = {model->graph, name, err};
    tc_value **parts = tc_arena_copy(&model->scratch, sequence->sequence->at, sequence->length * sizeof(tc_value *));
    if (!parts) return tc_out_of_memory(err);
    for (int i = 0; stacks && i < sequence->length; i++)
        parts[i] = TC_APPLY(&c, TC_OP_UNSQUEEZE, parts[i], TC_INTEGERS(&c, axis));
    *out =
        tc_compose(&c, &(tc_node_spec){tc_op_get(TC_OP_CONCAT), name, .inputs = parts, sequence->length, ALONG(axis)});
    return c.status;
}

/* A negative position counts from the end. If it is left out, it is the last of the `places`. */
static tc_status read_position(const tc_onnx_datum *sequence, const tc_value *given, int places, int *position,
                               tc_error *err) {
    double number = places - 1;
    if (given) TC_TRY(tc_onnx_known_number(given, &number, err));
    const double from_start = number < 0 ? number + sequence->length : number;
    if (!(from_start >= 0 && from_start < places))
        return tc_fail(err, TIERCEL_BAD_MODEL, "position %g is outside a sequence of %d", number, sequence->length);
    *position = (int)from_start;
    return TIERCEL_OK;
}

static tc_status construct(tc_onnx_model *model, const tc_node_spec *spec, const tc_onnx_datum *in, tc_onnx_datum *out,
                           tc_error *err) {
    TC_TRY(make_empty(model, out, err));
    for (int i = 0; i < spec->input_count; i++) TC_TRY(tc_onnx_append(model, out, in[i].value, err));
    return TIERCEL_OK;
}

static tc_status insert(tc_onnx_model *model, TC_UNUSED const tc_node_spec *spec, const tc_onnx_datum *in,
                        tc_onnx_datum *out, tc_error *err) {
    *out = *in;
    TC_TRY(read_position(in, in[2].value, in->length + 1, &out->length, err));
    const int position = out->length;
    TC_TRY(tc_onnx_append(model, out, in[1].value, err));
    return append_range(model, out, in, position, in->length, err);
}

static tc_status erase(tc_onnx_model *model, TC_UNUSED const tc_node_spec *spec, const tc_onnx_datum *in,
                       tc_onnx_datum *out, tc_error *err) {
    *out = *in;
    TC_TRY(read_position(in, in[1].value, in->length, &out->length, err));
    return append_range(model, out, in, out->length + 1, in->length, err);
}

static tc_status pick(TC_UNUSED tc_onnx_model *model, TC_UNUSED const tc_node_spec *spec, const tc_onnx_datum *in,
                      tc_onnx_datum *out, tc_error *err) {
    int position;
    TC_TRY(read_position(in, in[1].value, in->length, &position, err));
    out->value = in->sequence->at[position];
    return TIERCEL_OK;
}

static tc_status count(tc_onnx_model *model, const tc_node_spec *spec, const tc_onnx_datum *in, tc_onnx_datum *out,
                       tc_error *err) {
    return tc_graph_copy_constant(model->graph, spec->name, &(tc_tensor){TC_I64, .data = &(int64_t){in->length}},
                                  &out->value, err);
}

static tc_status concatenate(tc_onnx_model *model, const tc_node_spec *spec, const tc_onnx_datum *in,
                             tc_onnx_datum *out, tc_error *err) {
    tc_attrs attrs = {spec, err};
    tc_attr_require(&attrs, "axis");
    const int axis = tc_attr_axis(&attrs, 0);
    const bool stacks = tc_attr_flag(&attrs, "new_axis", false);
    return attrs.status ? attrs.status : tc_onnx_join(model, spec->name, in, axis, stacks, &out->value, err);
}

/* The second input lists the parts' sizes, or is the size of each but the last. Without it they are single places. */
static tc_status split(tc_onnx_model *model, const tc_node_spec *spec, const tc_onnx_datum *in, tc_onnx_datum *out,
                       tc_error *err) {
    tc_attrs attrs = {spec, err};
    tc_value *whole = in[0].value, *given = in[1].value;
    int axis = tc_attr_axis(&attrs, 0);
    const bool squeezes = !tc_attr_flag(&attrs, "keepdims", true) && !given;
    TC_TRY(attrs.status);
    if (!whole) return tc_fail(err, TIERCEL_BAD_MODEL, "input 0 must be a tensor");
    if (given && !tc_is_constant(given))
        return tc_fail(err, TIERCEL_UNSUPPORTED, "input '%s' decides a shape, so it must be known at load",
                       given->name);
    TC_TRY(tc_resolve_axis(&axis, whole->shape.rank, err));
    TC_TRY(tc_check_dtype(given, TC_INDICES, err));
    tc_tensor sizes = {TC_I64, .data = &(int64_t){1}};
    if (given) TC_TRY(tc_graph_read(model->graph, given, &sizes, err));
    TC_TRY(make_empty(model, out, err));
    tc_composer c = {model->graph, spec->name, err};
    const int64_t end = whole->shape.dim[axis], listed = sizes.shape.rank ? tc_shape_count(&sizes.shape) : -1;
    int64_t first = 0;
    for (int64_t i = 0, size; listed < 0 ? first < end : i < listed; i++, first += size) {
        size = (int64_t)tc_integer_at(&sizes, listed < 0 ? 0 : i);
        if (listed < 0) size = tc_min(size, end - first);
        if (size < (listed < 0) || size > end - first) break;
        tc_value *part = tc_compose_slice(&c, whole, axis, first, first + size);
        if (squeezes) part = TC_APPLY(&c, TC_OP_SQUEEZE, part, TC_INTEGERS(&c, axis));
        TC_TRY(c.status);
        TC_TRY(tc_onnx_append(model, out, part, err));
    }
    const bool fits = first == end && (listed < 0 || listed == out->length);
    return fits ? TIERCEL_OK : tc_fail(err, TIERCEL_BAD_MODEL, "the parts' sizes do not make %" PRId64, end);
}

static const tc_onnx_sequence_op ops[] = {
    {TC_COMPOSITE("SequenceEmpty", 0, 0, .attributes = "dtype"), construct},
    {TC_COMPOSITE("SequenceConstruct", 1, TC_VARIADIC), construct},
    {TC_COMPOSITE("SplitToSequence", 1, 2, .static_inputs = TC_STATIC(1), .attributes = "axis keepdims"), split},
    {TC_COMPOSITE("SequenceInsert", 2, 3, .static_inputs = TC_STATIC(2)), insert, true},
    {TC_COMPOSITE("SequenceErase", 1, 2, .static_inputs = TC_STATIC(1)), erase, true},
    {TC_COMPOSITE("SequenceAt", 2, 2, .static_inputs = TC_STATIC(1)), pick, true},
    {TC_COMPOSITE("SequenceLength", 1, 1, .flags = TC_OP_SHAPE_ONLY), count, true},
    {TC_COMPOSITE("ConcatFromSequence", 1, 1, .attributes = "axis new_axis"), concatenate, true},
};

const tc_onnx_sequence_op *tc_onnx_find_sequence_op(const char *name) {
    for (int i = 0; i < TC_COUNT(ops); i++) {
        if (!strcmp(ops[i].op.name, name)) return &ops[i];
    }
    return NULL;
}
