/* The rewrites that need no device: what each leaves of a graph, and the near misses that it must leave alone. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "passes/passes.h"
#include "support/suite_parts.h"

static tc_value *map(sketch *s, int64_t channels, int64_t side) { return input(s, TC_SHAPE(1, channels, side, side)); }

static tc_value *resized(sketch *s, tc_value *x) {
    return APPLY_WITH(s, TC_OP_RESIZE, TC_ATTRS(TC_TEXT_ATTR("mode", "linear")), x, NULL, NULL,
                      INTEGERS(s, 1, x->shape.dim[1], 8, 8));
}

/* ---- 1x1 convolutions */

static void conv_of_resize(sketch *s) { output(s, conv(s, resized(s, map(s, 6, 3)), 6, 1, 1)); }
static void widening_conv_of_resize(sketch *s) { output(s, conv(s, resized(s, map(s, 6, 3)), 7, 1, 1)); }
static void conv_of_reduced_map(sketch *s) { output(s, conv(s, resized(s, map(s, 6, 16)), 2, 1, 1)); }
static void wide_conv_of_resize(sketch *s) { output(s, conv(s, resized(s, map(s, 6, 3)), 2, 3, 1)); }

static void conv_of_resize_by_a_scale(sketch *s) {
    tc_value *scales = constant_of(s, TC_F32, TC_SHAPE(4), (float[]){1, 1.1F, 2.6F, 2.6F});
    const tc_attr mapping = TC_TEXT_ATTR("coordinate_transformation_mode", "align_corners");
    output(s, conv(s, APPLY_WITH(s, TC_OP_RESIZE, TC_ATTRS(mapping), map(s, 6, 3), NULL, scales), 6, 1, 1));
}

static void conv_of_joined_resizes(sketch *s) {
    tc_value *levels = concat(s, 1, resized(s, map(s, 5, 2)), concat(s, 1, map(s, 3, 8), resized(s, map(s, 6, 4))));
    output(s, conv(s, levels, 4, 1, 1));
}

static void convs_of_a_shared_resize(sketch *s) {
    tc_value *x = resized(s, map(s, 8, 4));
    output(s, conv(s, x, 2, 1, 1));
    output(s, conv(s, x, 3, 1, 1));
}

static void resize_of_another_region(sketch *s) {
    tc_value *x = resized(s, map(s, 6, 3));
    check_ok(tc_graph_claim_region(s->graph, "first", &x, 1, &test_error));
    output(s, conv(s, x, 2, 1, 1));
}

static void conv_of_a_shifted_map(sketch *s) {
    output(s, conv(s, APPLY(s, TC_OP_ADD, map(s, 6, 8), map(s, 6, 1)), 2, 1, 1));
}

static void conv_of_a_gated_map(sketch *s) {
    output(s, conv(s, APPLY(s, TC_OP_MUL, map(s, 6, 8), map(s, 1, 8)), 6, 1, 1));
}

/* ---- Pools */

static void pool_of_both_axes(sketch *s) { output(s, exported_adaptive_pool(s, map(s, 2, 9), 4, 2)); }
static void idle_pool(sketch *s) { output(s, APPLY(s, TC_OP_NEG, exported_adaptive_pool(s, map(s, 2, 3), 3, 3))); }
static void mean_of_a_large_map(sketch *s) { output(s, exported_adaptive_pool(s, map(s, 1, 130), 1, 1)); }

static void tokens_and_two_means(sketch *s) {
    tc_value *x = map(s, 2, 12);
    output(s, exported_adaptive_pool(s, x, 3, 5));
    output(s, APPLY(s, TC_OP_ADD, exported_adaptive_pool(s, x, 1, 1), exported_adaptive_pool(s, x, 1, 1)));
}

static void magnitudes_needed_twice(sketch *s) {
    tc_value *x = APPLY(s, TC_OP_ABS, map(s, 2, 4));
    output(s, APPLY_WITH(s, TC_OP_AVERAGE_POOL, TC_ATTRS(TC_INTS_ATTR("kernel_shape", 2, 2)), x));
    output(s, x);
}

/* ---- Guards and soft argmaxes */

static tc_value *extremes(sketch *s) {
    return input_of(s, TC_F32, TC_SHAPE(6), (float[]){NAN, INFINITY, -INFINITY, 50, -50, 1});
}

static void nan_to_num(sketch *s) { output(s, exported_nan_to_num(s, extremes(s))); }

static void guard_of_finite_numbers(sketch *s) {
    tc_value *x = extremes(s);
    output(s, APPLY(s, TC_OP_WHERE, APPLY(s, TC_OP_GREATER, x, scalar(s, 2)), scalar(s, 0), x));
}

static void guard_of_another_value(sketch *s) {
    output(s, APPLY(s, TC_OP_WHERE, APPLY(s, TC_OP_IS_NAN, extremes(s)), scalar(s, 0), input(s, TC_SHAPE(6))));
}

static void guard_of_what_float16_cannot_hold(sketch *s) {
    tc_value *x = input_of(s, TC_F32, TC_SHAPE(2), (float[]){1e6F, 1});
    output(s, APPLY(s, TC_OP_WHERE, APPLY(s, TC_OP_IS_INF, cast(s, x, TC_F16)), scalar(s, 0), x));
}

static void soft_arg_max(sketch *s) { output(s, exported_soft_arg_max(s, map(s, 9, 4), 2, 0, 1e-6F)); }
static void bins_from_one(sketch *s) { output(s, exported_soft_arg_max(s, map(s, 9, 4), 2, 1, 1e-6F)); }
static void floor_that_matters(sketch *s) { output(s, exported_soft_arg_max(s, map(s, 9, 4), 0, 0, 0.3F)); }

static void soft_arg_max_of_overlapping_blocks(sketch *s) {
    tc_value *x = APPLY_WITH(s, TC_OP_AVERAGE_POOL, TC_ATTRS(TC_INTS_ATTR("kernel_shape", 2, 2)), map(s, 9, 4));
    output(s, exported_soft_arg_max(s, x, 1, 0, 1e-6F));
}

/* ---- Duplicates and movement */

static void repeated_work(sketch *s) {
    tc_value *x = map(s, 2, 2);
    for (int i = 0; i < 3; i++) output(s, APPLY(s, TC_OP_POW, x, scalar(s, i < 2 ? 2 : 3)));
}

static void same_work_in_two_regions(sketch *s) {
    tc_value *x = map(s, 2, 2), *first = APPLY(s, TC_OP_EXP, x);
    check_ok(tc_graph_claim_region(s->graph, "first", &first, 1, &test_error));
    output(s, first);
    output(s, APPLY(s, TC_OP_EXP, x));
}

static void two_assignments(sketch *s) {
    tc_value *x = exported_assignment(s, input(s, TC_SHAPE(1, 9)), 4, input(s, TC_SHAPE(1, 2)));
    output(s, exported_assignment(s, x, 0, input(s, TC_SHAPE(1, 4))));
}

static void crop(sketch *s) {
    tc_value *x = map(s, 2, 8);
    for (int axis = 2; axis < 4; axis++)
        x = APPLY(s, TC_OP_SLICE, x, INTEGERS(s, axis), INTEGERS(s, 7), INTEGERS(s, axis));
    output(s, x);
}

static tc_value *permuted(sketch *s, tc_value *x, tc_shape order) {
    return APPLY_WITH(s, TC_OP_TRANSPOSE, TC_ATTRS({"perm", TC_ATTR_INTS, order.rank, .ints = order.dim}), x);
}

/* This is torch.nn.MultiheadAttention on a map's cells, with its keys and values in one projection. */
static void attention_over_cells(sketch *s) {
    tc_value *cells = permuted(s, APPLY(s, TC_OP_RESHAPE, map(s, 6, 3), INTEGERS(s, 1, 6, 9)), TC_SHAPE(2, 0, 1)),
             *heads[2];
    tc_value *both = APPLY(s, TC_OP_MATMUL, cells, constant(s, TC_SHAPE(6, 12), -1, 1));
    both = permuted(s, APPLY(s, TC_OP_RESHAPE, both, INTEGERS(s, 9, 1, 2, 6)), TC_SHAPE(2, 0, 1, 3));
    for (int i = 0; i < 2; i++)
        heads[i] = APPLY(s, TC_OP_RESHAPE, APPLY(s, TC_OP_GATHER, both, INTEGERS(s, i)), INTEGERS(s, 9, 2, 3));
    tc_value *scores =
        APPLY(s, TC_OP_MATMUL, constant(s, TC_SHAPE(2, 4, 3), -1, 1), permuted(s, heads[0], TC_SHAPE(1, 2, 0)));
    tc_value *mixed = APPLY(s, TC_OP_MATMUL, APPLY(s, TC_OP_SOFTMAX, scores), permuted(s, heads[1], TC_SHAPE(1, 0, 2)));
    output(s, permuted(s, mixed, TC_SHAPE(1, 0, 2)));
}

#define UNFUSED_SOFT_ARG_MAX "Softmax ArgMax Sub Abs LessOrEqual Cast Mul Mul ReduceSum ReduceSum Clip Div"

/* The operators leave out reshapes, which cost nothing. */
/* ---- Idioms */

static void gelus(sketch *s) {
    for (int place = 0; place < 3; place++) output(s, exported_gelu(s, map(s, 2, 3), place, (float)M_SQRT2));
}

static void almost_gelu(sketch *s) { output(s, exported_gelu(s, map(s, 2, 3), 2, 1.414F)); }
static void layer_norm(sketch *s) { output(s, exported_layer_norm(s, map(s, 2, 5), 3)); }
static void shuffle(sketch *s) { output(s, exported_shuffle(s, map(s, 6, 3), 2)); }

static void padded_conv(sketch *s) {
    output(s, conv(s, APPLY(s, TC_OP_PAD, map(s, 2, 4), INTEGERS(s, 0, 0, 0, 1, 0, 0, 2, 1)), 2, 3, 2));
}

static const struct {
    sketch_fn *draw;
    const char *operators;
} graphs[] = {
    {conv_of_resize, "Conv Resize"},
    {conv_of_resize_by_a_scale, "Conv Resize"},
    {widening_conv_of_resize, "Resize Conv"},
    {conv_of_reduced_map, "Resize Conv"},
    {wide_conv_of_resize, "Resize Conv"},
    {conv_of_joined_resizes, "Conv Conv Resize Add Conv Resize Add"},
    {convs_of_a_shared_resize, "Conv Resize Resize Conv"},
    {resize_of_another_region, "Resize Conv"},
    {conv_of_a_shifted_map, "Conv Conv Add"},
    {conv_of_a_gated_map, "Conv Mul Add"},
    {pool_of_both_axes, "AdaptivePool"},
    {idle_pool, "Neg"},
    {mean_of_a_large_map, "AdaptivePool AdaptivePool"},
    {tokens_and_two_means, "AdaptivePool AdaptivePool AdaptivePool Add"},
    {magnitudes_needed_twice, "Abs AveragePool"},
    {nan_to_num, "Replace Replace Replace"},
    {guard_of_finite_numbers, "Greater Where"},
    {guard_of_another_value, "IsNaN Where"},
    {guard_of_what_float16_cannot_hold, "Cast IsInf Where"},
    {soft_arg_max, "LocalSoftArgMax"},
    {soft_arg_max_of_overlapping_blocks, "AveragePool LocalSoftArgMax"},
    {bins_from_one, UNFUSED_SOFT_ARG_MAX},
    {floor_that_matters, UNFUSED_SOFT_ARG_MAX},
    {repeated_work, "Mul Pow"},
    {same_work_in_two_regions, "Exp Exp"},
    {two_assignments, "Slice Concat"},
    {crop, "Slice"},
    {gelus, "Gelu Gelu Gelu"},
    {almost_gelu, "Div Erf Add Mul Mul"},
    {layer_norm, "LayerNormalization"},
    {padded_conv, "Conv"},
    {shuffle, "Transpose Transpose Transpose"},
    {attention_over_cells, "Transpose MatMul Slice Slice Attention"},
};

static void rewrite(tc_graph *graph) {
    check_ok(tc_pass_simplify(graph, &test_error));
    check_ok(tc_pass_rates(graph, &test_error));
    check_ok(tc_pass_pointwise(graph, &test_error));
    check_ok(tc_pass_attention(graph, &test_error));
    check_ok(tc_pass_views(graph, &test_error));
}

static void each_graph_keeps_its_result_and_gives_its_operators(void **state) {
    (void)state;
    for (int g = 0; g < TC_COUNT(graphs); g++) {
        check_context("graph %d", g);
        sketch plain = sketch_draw(graphs[g].draw, 0), simple = sketch_draw(graphs[g].draw, 0);
        rewrite(simple.graph);
        tc_tensor want[SKETCH_PORTS], got[SKETCH_PORTS];
        check_ok(tc_graph_interpret(plain.graph, plain.inputs, want, &plain.arena, &test_error));
        check_ok(tc_graph_interpret(simple.graph, simple.inputs, got, &simple.arena, &test_error));
        for (int port = 0; port < plain.graph->outputs.count; port++) check_tensor(port, &got[port], &want[port], 1e-6);

        char left[512] = "";
        for (int n = 0; n < simple.graph->nodes.count; n++) {
            const tc_op *op = simple.graph->nodes.at[n]->op;
            const size_t length = strlen(left);
            if (!(op->flags & TC_OP_RESHAPES))
                snprintf(left + length, sizeof left - length, "%s%s", length ? " " : "", op->name);
        }
        check(!strcmp(left, graphs[g].operators), "\"%s\", not \"%s\"", left, graphs[g].operators);
        sketch_free(&plain);
        sketch_free(&simple);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_graph_keeps_its_result_and_gives_its_operators)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
