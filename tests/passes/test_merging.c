/* Chains, linear layers and attention: which nodes merge, and that the merged operators give the same result. */
#include <stdio.h>
#include <string.h>

#include "devices/cpu/program.h"
#include "passes/passes.h"
#include "support/suite_parts.h"

static void merge(tc_graph *graph) {
    check_ok(tc_pass_simplify(graph, &test_error));
    check_ok(tc_pass_rates(graph, &test_error));
    check_ok(tc_pass_attention(graph, &test_error));
    check_ok(tc_pass_fuse(graph, &test_error));
    check_ok(tc_pass_chains(graph, &test_error));
    check_ok(tc_pass_gemm_fusion(graph, &(tc_target){tc_cpu_op_kernels}, &test_error));
}

static tc_value *matrix(sketch *s) { return input(s, TC_SHAPE(4, 4)); }

static void spelled_out_hard_swish(sketch *s) {
    tc_value *x = matrix(s),
             *gate = APPLY(s, TC_OP_CLIP, APPLY(s, TC_OP_ADD, x, scalar(s, 3)), scalar(s, 0), scalar(s, 6));
    output(s, APPLY(s, TC_OP_DIV, APPLY(s, TC_OP_MUL, x, gate), scalar(s, 6)));
}

static void four_inputs(sketch *s) {
    tc_value *x = matrix(s);
    for (int i = 0; i < 3; i++) x = APPLY(s, TC_OP_SUB, matrix(s), x);
    output(s, x);
}

static void broadcast_gate(sketch *s) {
    output(s, APPLY(s, TC_OP_MUL, matrix(s), APPLY(s, TC_OP_SIGMOID, input(s, TC_SHAPE(4)))));
}

static void step_needed_twice(sketch *s) {
    tc_value *x = APPLY(s, TC_OP_EXP, matrix(s));
    output(s, x);
    output(s, APPLY(s, TC_OP_NEG, x));
}

static void step_of_a_slower_stage(sketch *s) {
    s->rate = TC_RATE_RIG;
    tc_value *slow = APPLY(s, TC_OP_EXP, matrix(s));
    s->rate = TC_RATE_FRAME;
    output(s, APPLY(s, TC_OP_ADD, slow, matrix(s)));
}

static void rank_from_a_scalar(sketch *s) {
    output(s, APPLY(s, TC_OP_NEG, APPLY(s, TC_OP_ADD, matrix(s), constant(s, TC_SHAPE(1, 1, 1), -1, 1))));
}

static void masked_attention(sketch *s) {
    const tc_shape stack = TC_SHAPE(2, 4, 4);
    tc_value *queries = APPLY(s, TC_OP_MUL, input(s, stack), scalar(s, 0.5F));
    tc_value *scores = APPLY(s, TC_OP_MATMUL, queries, APPLY(s, TC_OP_MUL, input(s, stack), scalar(s, 3)));
    tc_value *bias = input(s, pick(s, 0, 1) ? stack : TC_SHAPE(4));
    output(s, APPLY(s, TC_OP_MATMUL, APPLY(s, TC_OP_SOFTMAX, APPLY(s, TC_OP_ADD, scores, bias)), input(s, stack)));
}

static void weights_are_an_output(sketch *s) {
    tc_value *weights = APPLY(s, TC_OP_SOFTMAX, APPLY(s, TC_OP_MATMUL, matrix(s), matrix(s)));
    output(s, weights);
    output(s, APPLY(s, TC_OP_MATMUL, weights, matrix(s)));
}

static void softmax_over_queries(sketch *s) {
    tc_value *product = APPLY(s, TC_OP_MATMUL, matrix(s), matrix(s));
    output(s,
           APPLY(s, TC_OP_MATMUL, APPLY_WITH(s, TC_OP_SOFTMAX, TC_ATTRS(TC_INT_ATTR("axis", 0)), product), matrix(s)));
}

static void keys_for_all_heads(sketch *s) {
    tc_value *product = APPLY(s, TC_OP_MATMUL, input(s, TC_SHAPE(2, 4, 4)), input(s, TC_SHAPE(1, 4, 4)));
    output(s, APPLY(s, TC_OP_MATMUL, APPLY(s, TC_OP_SOFTMAX, product), input(s, TC_SHAPE(2, 4, 4))));
}

static void split_heads_cancel(sketch *s) {
    const tc_attr heads = TC_INTS_ATTR("perm", 0, 2, 1, 3), turned = TC_INTS_ATTR("perm", 0, 2, 3, 1);
    tc_value *x = input(s, TC_SHAPE(2, 5, 3, 4)), *split = APPLY_WITH(s, TC_OP_TRANSPOSE, TC_ATTRS(heads), x);
    tc_value *product = APPLY(s, TC_OP_MATMUL, split, APPLY_WITH(s, TC_OP_TRANSPOSE, TC_ATTRS(turned), x));
    tc_value *mixed = APPLY(s, TC_OP_MATMUL, APPLY(s, TC_OP_SOFTMAX, product), split);
    output(s, APPLY_WITH(s, TC_OP_TRANSPOSE, TC_ATTRS(heads), mixed));
}

static tc_value *layer(sketch *s, tc_value *x) {
    return APPLY(s, TC_OP_ADD, APPLY(s, TC_OP_MATMUL, x, constant(s, TC_SHAPE(4, 4), -1, 1)),
                 constant(s, TC_SHAPE(4), -1, 1));
}

static void feed_forward(sketch *s) {
    tc_value *x = matrix(s);
    output(s, APPLY(s, TC_OP_ADD, x, layer(s, APPLY(s, TC_OP_GELU, layer(s, x)))));
}

static void frozen_batch_norm(sketch *s) {
    tc_value *y =
        APPLY(s, TC_OP_MUL, conv(s, input(s, TC_SHAPE(1, 2, 4, 4)), 3, 3, 1), constant(s, TC_SHAPE(1, 3, 1, 1), -2, 2));
    output(s, APPLY(s, TC_OP_RELU, APPLY(s, TC_OP_ADD, y, constant(s, TC_SHAPE(3, 1, 1), -1, 1))));
}

static void residual_after_activation(sketch *s) {
    output(s, APPLY(s, TC_OP_ADD, matrix(s), APPLY(s, TC_OP_RELU, layer(s, matrix(s)))));
}

static void bias_of_another_shape(sketch *s) {
    tc_value *product = APPLY(s, TC_OP_RESHAPE, APPLY(s, TC_OP_MATMUL, matrix(s), matrix(s)), INTEGERS(s, 2, 8));
    output(s, APPLY(s, TC_OP_ADD, product, constant(s, TC_SHAPE(8), -1, 1)));
}

static const struct {
    sketch_fn *draw;
    const char *operators;
} graphs[] = {
    {spelled_out_hard_swish, "Chain"},
    {four_inputs, "Chain Sub"},
    {broadcast_gate, "Sigmoid Mul"},
    {step_needed_twice, "Exp Neg"},
    {step_of_a_slower_stage, "Exp Add"},
    {rank_from_a_scalar, "Add Neg"},
    {frozen_batch_norm, "Conv"},
    {feed_forward, "Linear Linear"},
    {residual_after_activation, "Linear"},
    {bias_of_another_shape, "MatMul Reshape Add"},
    {split_heads_cancel, "Reshape Reshape Reshape Attention Reshape"},
    {weights_are_an_output, "MatMul Softmax MatMul"},
    {softmax_over_queries, "MatMul Softmax MatMul"},
    {keys_for_all_heads, "MatMul Softmax MatMul"},
};

typedef struct {
    char text[512];
} operator_list;

/* Merges a graph, checks that its results stay within `tolerance`, and lists the operators that are left. */
static operator_list merged_operators(sketch_fn *draw, int seed, double tolerance) {
    sketch plain = sketch_draw(draw, seed), merged = sketch_draw(draw, seed);
    merge(merged.graph);
    tc_tensor want[SKETCH_PORTS], got[SKETCH_PORTS];
    check_ok(tc_graph_interpret(plain.graph, plain.inputs, want, &plain.arena, &test_error));
    check_ok(tc_graph_interpret(merged.graph, merged.inputs, got, &merged.arena, &test_error));
    for (int port = 0; port < plain.graph->outputs.count; port++)
        check_tensor(port, &got[port], &want[port], tolerance);

    operator_list list = {""};
    for (int n = 0; n < merged.graph->nodes.count; n++) {
        const size_t length = strlen(list.text);
        snprintf(list.text + length, sizeof list.text - length, "%s%s", n ? " " : "",
                 merged.graph->nodes.at[n]->op->name);
    }
    sketch_free(&plain);
    sketch_free(&merged);
    return list;
}

static void each_graph_gives_its_operators(void **state) {
    (void)state;
    for (int g = 0; g < TC_COUNT(graphs); g++) {
        check_context("graph %d", g);
        const operator_list left = merged_operators(graphs[g].draw, 0, 1e-6);
        check(!strcmp(left.text, graphs[g].operators), "\"%s\", not \"%s\"", left.text, graphs[g].operators);
    }
}

static void a_chain_gives_the_very_numbers_of_its_nodes(void **state) {
    (void)state;
    for (int seed = 0; seed < 40; seed++) {
        check_context("seed %d", seed);
        assert_non_null(strstr(merged_operators(draw_chains, seed, 0).text, "Chain"));
    }
}

/* Attention rounds once, where its nodes round the scores and the weights too. */
static void every_exported_form_of_attention_is_found(void **state) {
    (void)state;
    for (int seed = 0; seed < 40; seed++) {
        check_context("seed %d", seed);
        const operator_list left = merged_operators(seed % 8 ? draw_attention : masked_attention, seed, 1e-6);
        check(strstr(left.text, "Attention") && !strstr(left.text, "Softmax"), "it is \"%s\"", left.text);
    }
}

static void a_linear_layer_gives_the_numbers_of_its_nodes(void **state) {
    (void)state;
    for (int seed = 0; seed < 40; seed++) {
        check_context("seed %d", seed);
        assert_null(strstr(merged_operators(draw_linear, seed, 1e-6).text, "Gelu"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_graph_gives_its_operators),
                                       cmocka_unit_test(a_chain_gives_the_very_numbers_of_its_nodes),
                                       cmocka_unit_test(a_linear_layer_gives_the_numbers_of_its_nodes),
                                       cmocka_unit_test(every_exported_form_of_attention_is_found)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
