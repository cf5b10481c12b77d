/* Random nodes with absurd shapes, attributes and data. Whatever `infer` accepts, `reference` must run within bounds
 * (which the sanitizers judge) and must write whole. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "graph/ops/element.h"
#include "support/sketch.h"

enum {
    NODES_TO_RUN = 60,
    MOST_ATTEMPTS = 1000000,
    MOST_INPUTS = 5,
    MOST_OUTPUTS = 3,
    MOST_ATTRS = 12,
    LARGEST_RUN = 1 << 16
};

static bool one_in(sketch *s, int n) { return !pick(s, 0, n - 1); }

#define ANY(s, array) ((array)[pick(s, 0, TC_COUNT(array) - 1)])

static int64_t any_integer(sketch *s) {
    static const int64_t extremes[] = {INT64_MIN, INT64_MAX, INT32_MIN, INT32_MAX, 1LL << 40, -(1LL << 40), 1 << 20, 9};
    return one_in(s, 12) ? ANY(s, extremes) : one_in(s, 4) ? pick(s, -3, 3) : pick(s, 0, 2);
}

static float any_real(sketch *s) {
    static const float extremes[] = {NAN, INFINITY, -INFINITY, 3e38F, -1e19F, 1e-40F, 0, -1};
    return one_in(s, 8) ? ANY(s, extremes) : (float)pick(s, -2, 12) / 4;
}

static tc_dtype any_dtype(sketch *s) {
    static const tc_dtype dtypes[] = {TC_F32, TC_F32,  TC_F32, TC_F32, TC_F32, TC_I64, TC_I64,
                                      TC_I32, TC_BOOL, TC_F16, TC_F64, TC_U8,  TC_U64};
    return ANY(s, dtypes);
}

/* An empty tensor may be vast along its other axes. */
static tc_shape any_shape(sketch *s, int rank) {
    tc_shape shape = {rank};
    for (int axis = 0; axis < rank; axis++) shape.dim[axis] = one_in(s, 16) ? 0 : pick(s, 1, 3);
    const int axis = rank ? pick(s, 0, rank - 1) : 0;
    if (!tc_shape_count(&shape) && shape.dim[axis] && one_in(s, 4)) shape.dim[axis] = 1 << 20;
    return shape;
}

static tc_tensor any_tensor(sketch *s, tc_dtype dtype, tc_shape shape) {
    tc_tensor tensor = {dtype, shape};
    tensor.data = tc_arena_alloc(&s->arena, 1, tc_tensor_bytes(&tensor));
    for (int64_t i = 0; i < tc_shape_count(&shape); i++) {
        if (tc_dtype_is_float(dtype)) {
            tc_set_real(&tensor, i, any_real(s));
        } else {
            tc_set_integer(&tensor, i, any_integer(s));
        }
    }
    return tensor;
}

/* Often enough like the first operand, or like the one before, to get past the checks. */
static tc_tensor any_operand(sketch *s, const tc_tensor *before, int index, bool is_static) {
    const tc_shape first = before[0].shape;
    const tc_dtype dtype = is_static && !one_in(s, 4) ? TC_I64
                           : index && !one_in(s, 3)   ? before[index - 1].dtype
                                                      : any_dtype(s);
    if (!index && !is_static) return any_tensor(s, dtype, any_shape(s, one_in(s, 10) ? TC_MAX_RANK : pick(s, 0, 5)));
    if (index > 1 && one_in(s, 2)) return any_tensor(s, dtype ? dtype : TC_F32, before[index - 1].shape);
    const tc_shape shapes[] = {first,
                               any_shape(s, first.rank),
                               any_shape(s, pick(s, 0, 2)),
                               {0},
                               TC_SHAPE(first.rank),
                               TC_SHAPE(2 * first.rank),
                               TC_SHAPE(tc_min(first.dim[1], 3))};
    return any_tensor(s, dtype ? dtype : TC_F32, ANY(s, shapes));
}

static bool among(const char *name, const char *names) {
    const char *at = strstr(names, name);
    return at && at[-1] == ' ' && at[strlen(name)] == ' ';
}

static const char *any_word(sketch *s, const char *name) {
    static const char *const pads[] = {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"};
    static const char *const modes[] = {"linear", "nearest", "constant", "reflect", "edge", "wrap", "CRD"};
    static const char *const mappings[] = {"half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"};
    static const char *const others[] = {"border",      "reflection", "ceil", "floor", "not_larger",
                                         "not_smaller", "add",        "mul",  "max",   "tanh"};
    if (!strcmp(name, "auto_pad")) return ANY(s, pads);
    if (!strcmp(name, "mode")) return ANY(s, modes);
    return !strcmp(name, "coordinate_transformation_mode") ? ANY(s, mappings) : ANY(s, others);
}

static tc_attr any_attribute(sketch *s, const char *name, int rank) {
    if (among(name, " alpha beta epsilon ")) return TC_FLOAT_ATTR(name, any_real(s));
    if (among(name, " approximate auto_pad mode coordinate_transformation_mode nearest_mode padding_mode reduction "
                    "keep_aspect_ratio_policy ")) {
        return TC_TEXT_ATTR(name, any_word(s, name));
    }
    if (!among(name, " axes dilations kernel_shape output_padding output_shape pads perm split strides "))
        return TC_INT_ATTR(name, any_integer(s));
    const int spatial = (int)tc_max(rank - 2, 1);
    const int count = one_in(s, 4)            ? pick(s, 0, 3)
                      : !strcmp(name, "pads") ? 2 * spatial
                      : !strcmp(name, "perm") ? rank
                                              : spatial;
    return (tc_attr){name, TC_ATTR_INTS, count, .ints = any_tensor(s, TC_I64, TC_SHAPE(count)).data};
}

static int any_attributes(sketch *s, const tc_op *op, int rank, tc_attr *attrs) {
    int count = 0;
    for (const char *at = op->attributes; at && *at; at += strspn(at, " ")) {
        const char *name = tc_arena_text(&s->arena, at, strcspn(at, " "));
        const bool required = among(name, " blocksize kernel_shape to ");
        if (one_in(s, required ? 2 : 4)) attrs[count++] = any_attribute(s, name, rank);
        at += strlen(name);
    }
    return count;
}

/* Returns whether the reference ran to the end. Had it left a byte unwritten, two runs would differ. */
static bool run_twice(sketch *s, const tc_node *node, const tc_tensor *in) {
    tc_tensor out[2][MOST_OUTPUTS];
    for (int run = 0; run < 2; run++) {
        for (int i = 0; i < node->output_count; i++) {
            const tc_value *value = node->outputs[i];
            if (tc_shape_count(&value->shape) > LARGEST_RUN) return false;
            out[run][i] = (tc_tensor){value->dtype, value->shape, tc_arena_alloc(&s->arena, 1, tc_value_bytes(value))};
            memset(out[run][i].data, run, tc_value_bytes(value));
        }
        if (tc_node_is_empty(node) || node->op->reference(node, in, out[run], &test_error) != TIERCEL_OK) return false;
    }
    for (int i = 0; i < node->output_count; i++) {
        check(!memcmp(out[0][i].data, out[1][i].data, tc_tensor_bytes(&out[0][i])), "output %d is not written whole",
              i);
    }
    return true;
}

/* Infers without the builder's folding, which would allocate whatever a node asks for. */
static bool try_node(sketch *s, const tc_op *op) {
    tc_tensor in[MOST_INPUTS] = {0};
    tc_value values[MOST_INPUTS + MOST_OUTPUTS] = {0}, *inputs[MOST_INPUTS] = {0}, *outputs[MOST_OUTPUTS];
    const int given = pick(s, op->min_inputs, (int)tc_min(op->max_inputs, MOST_INPUTS));
    const bool variadic = op->max_inputs == TC_VARIADIC;
    for (int i = 0; i < given; i++) {
        if (i >= op->min_inputs && !variadic && one_in(s, 2)) continue;
        in[i] = any_operand(s, in, i, op->static_inputs >> i & 1);
        if (op->code == TC_OP_ROI_ALIGN && i) /* Chance would not find its boxes. */
            in[i] = i == 1 ? any_tensor(s, in->dtype, TC_SHAPE(2, 4)) : any_tensor(s, TC_I64, TC_SHAPE(2));
        values[i] = (tc_value){"in", TC_VALUE_CONSTANT, in[i].dtype, in[i].shape, .constant = in[i].data};
        inputs[i] = &values[i];
    }
    for (int i = 0; i < MOST_OUTPUTS; i++) outputs[i] = &values[MOST_INPUTS + i];

    tc_attr attrs[MOST_ATTRS];
    tc_node_spec spec = {op, "hostile", pick(s, TC_OLDEST_OPSET, TC_NEWEST_OPSET), inputs, given, .attrs = attrs};
    spec.output_count = pick(s, (int)tc_max(op->min_outputs, 1), (int)tc_clamp(op->max_outputs, 1, MOST_OUTPUTS));
    spec.attr_count = any_attributes(s, op, in[0].shape.rank, attrs);
    tc_node node = {op,
                    spec.name,
                    spec.opset,
                    inputs,
                    variadic ? given : op->max_inputs,
                    outputs,
                    spec.output_count,
                    tc_arena_alloc(&s->arena, 1, op->params_size)};
    if ((op->parse && op->parse(&spec, node.params, &test_error)) || op->infer(&node, &test_error)) return false;
    for (int i = 0; i < node.output_count; i++) {
        if (!tc_shape_is_valid(&outputs[i]->shape)) return false;
    }
    return run_twice(s, &node, in);
}

/* Chance does not find the shapes that BEVDet's operators need. They have tests of their own. */
static void accepted_nodes_run_safely(void **state) {
    (void)state;
    for (int code = 0; tc_op_at(code); code++) {
        const tc_op *op = tc_op_at(code);
        if (op->domain || op->flags & TC_OP_INTERNAL) continue;
        sketch s = {.seed = code};
        int ran = 0;
        for (int attempt = 0; attempt < MOST_ATTEMPTS && ran < NODES_TO_RUN; attempt++) {
            check_context("%s, attempt %d", op->name, attempt);
            ran += try_node(&s, op);
            tc_arena_release(&s.arena);
        }
        check(ran == NODES_TO_RUN, "only %d nodes ran", ran);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(accepted_nodes_run_safely)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
