/* Building, folding, sorting, and regions. */
#include "graph/fixture.h"

static void constants_fold_and_the_rest_does_not(void **state) {
    sketch *s = *state;
    tc_value *x = input(s, TC_SHAPE(2, 3));
    tc_value *sum = APPLY(s, TC_OP_ADD, FLOATS(s, 1, 2, 3), FLOATS(s, 10));
    check_elements(sum, FLOATS(s, 11, 12, 13));
    check_elements(APPLY(s, TC_OP_SHAPE, x), INTEGERS(s, 2, 3));
    assert_ptr_equal(APPLY(s, TC_OP_RESHAPE, sum, INTEGERS(s, -1, 1))->constant, sum->constant);
    assert_int_equal(s->graph->nodes.count, 0);

    assert_non_null(tc_producer(APPLY(s, TC_OP_MUL, x, sum), TC_OP_MUL));
    assert_int_equal(s->graph->nodes.count, 1);
}

static void an_unaligned_constant_folds(void **state) {
    sketch *s = *state;
    static _Alignas(float) char bytes[1 + 2 * sizeof(float)];
    memcpy(bytes + 1, (float[]){4, 9}, 2 * sizeof(float));
    tc_value *squares;
    check_ok(tc_graph_add_constant(s->graph, "squares", TC_F32, TC_SHAPE(2), bytes + 1, &squares, &test_error));
    check_elements(APPLY(s, TC_OP_SQRT, squares), FLOATS(s, 2, 3));
}

static void a_refused_node_is_named_and_not_added(void **state) {
    sketch *s = *state;
    tc_value *x = input(s, TC_SHAPE(2, 3)), *sizes = input_of(s, TC_I64, TC_SHAPE(1), (int64_t[]){6});
    check_refused(s, TIERCEL_BAD_MODEL, "node 'sum' (Add): shapes [2,3] and [2] do not",
                  TC_NODE(TC_OP_ADD, "sum", x, FLOATS(s, 1, 2)));
    check_refused(s, TIERCEL_BAD_MODEL, "is int64, and must be float32", TC_NODE(TC_OP_ADD, "sum", x, sizes));
    check_refused(s, TIERCEL_BAD_MODEL, "needs at least 2", TC_NODE(TC_OP_ADD, "sum", x));
    check_refused(s, TIERCEL_UNSUPPORTED, "must be known at load", TC_NODE(TC_OP_RESHAPE, "flat", x, sizes));
    check_refused(s, TIERCEL_BAD_MODEL, "over 2^40", TC_NODE(TC_OP_EXPAND, "vast", x, INTEGERS(s, INT64_MAX, 1, 1)));
    assert_int_equal(s->graph->nodes.count, 0);

    check_ok(tc_graph_freeze_input(s->graph, sizes, (int64_t[]){6}, &test_error));
    const tc_value *flat = APPLY(s, TC_OP_RESHAPE, x, sizes);
    check_shape(flat, 6);
}

static void sorting_follows_the_structure_and_drops_the_dead(void **state) {
    sketch *s = *state;
    tc_value *x = input(s, TC_SHAPE(4)), *right = APPLY(s, TC_OP_NEG, x), *dead = APPLY(s, TC_OP_EXP, x);
    tc_value *left = APPLY(s, TC_OP_ABS, x), *difference = APPLY(s, TC_OP_SUB, left, right);
    output(s, difference);
    check_ok(tc_graph_sort(s->graph, &test_error));
    const tc_node *const order[] = {left->producer, right->producer, difference->producer};
    assert_int_equal(s->graph->nodes.count, 3);
    assert_memory_equal(s->graph->nodes.at, order, sizeof order);
    assert_int_equal(x->uses, 2);
    assert_int_equal(dead->uses, 0);

    tc_graph_replace(s->graph, left, right);
    check_ok(tc_graph_sort(s->graph, &test_error));
    assert_int_equal(s->graph->nodes.count, 2);
    assert_int_equal(right->uses, 2);
}

static void only_chosen_outputs_stay(void **state) {
    sketch *s = *state;
    tc_value *x = input(s, TC_SHAPE(4));
    check_ok(tc_graph_add_output(s->graph, "a", APPLY(s, TC_OP_ABS, x), &test_error));
    check_ok(tc_graph_add_output(s->graph, "b", APPLY(s, TC_OP_NEG, x), &test_error));
    check_fails(tc_graph_select_outputs(s->graph, (const char *[]){"c"}, 1, &test_error), TIERCEL_BAD_INPUT, "'c'");
    check_ok(tc_graph_select_outputs(s->graph, (const char *[]){"b", "b"}, 2, &test_error));
    check_ok(tc_graph_sort(s->graph, &test_error));
    assert_int_equal(s->graph->outputs.count, 1);
    assert_int_equal(s->graph->nodes.count, 1);
    assert_int_equal(s->graph->nodes.at[0]->op->code, TC_OP_NEG);
}

static const char *region_of(const sketch *s, const tc_value *value) {
    return s->graph->regions[value->producer->region];
}

static void a_region_takes_what_no_earlier_one_has(void **state) {
    sketch *s = *state;
    tc_value *stem = APPLY(s, TC_OP_ABS, input(s, TC_SHAPE(4))), *neck = APPLY(s, TC_OP_NEG, stem);
    tc_value *head = APPLY(s, TC_OP_ADD, neck, stem), *tail = APPLY(s, TC_OP_EXP, head);
    check_ok(tc_graph_claim_region(s->graph, "stem", &stem, 1, &test_error));
    check_ok(tc_graph_claim_region(s->graph, "head", &head, 1, &test_error));
    assert_string_equal(region_of(s, stem), "stem");
    assert_string_equal(region_of(s, neck), "head");
    assert_string_equal(region_of(s, head), "head");
    assert_string_equal(region_of(s, tail), "rest");
}

static void blocks_are_never_cut_across_a_skip_or_before_an_activation(void **state) {
    sketch *s = *state;
    tc_value *x = input(s, TC_SHAPE(4)), *starts[3], *ends[3];
    for (int block = 0; block < 3; block++) {
        tc_value *branch = starts[block] = APPLY(s, TC_OP_SOFTMAX, x);
        for (int i = 0; i < 5; i++) branch = APPLY(s, TC_OP_SOFTMAX, branch);
        x = ends[block] = APPLY(s, TC_OP_RELU, APPLY(s, TC_OP_ADD, branch, starts[block]));
    }
    output(s, x);
    check_ok(tc_graph_cut_regions(s->graph, &test_error));
    for (int block = 0; block < 3; block++) {
        const char *const names[] = {"block0", "block1", "block2"};
        assert_string_equal(region_of(s, starts[block]), names[block]);
        assert_string_equal(region_of(s, ends[block]), names[block]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        sketch_test(constants_fold_and_the_rest_does_not),
        sketch_test(an_unaligned_constant_folds),
        sketch_test(a_refused_node_is_named_and_not_added),
        sketch_test(sorting_follows_the_structure_and_drops_the_dead),
        sketch_test(only_chosen_outputs_stay),
        sketch_test(a_region_takes_what_no_earlier_one_has),
        sketch_test(blocks_are_never_cut_across_a_skip_or_before_an_activation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
