/* The results that docs/operators.md promises where ONNX leaves them open. */
#include "graph/fixture.h"
#include "graph/half.h"

static tc_value *cast(sketch *s, tc_value *x, tc_dtype to) {
    return add_node(s, &(tc_node_spec){TC_NODE(TC_OP_CAST, "cast", x), TC_ATTRS(TC_INT_ATTR("to", to))});
}

static void check_rounding(float (*widen)(uint16_t), uint16_t (*narrow)(float), int infinity) {
    for (int bits = 0; bits < infinity; bits++) {
        const float low = widen(bits), step = bits + 1 < infinity ? widen(bits + 1) - low : low - widen(bits - 1);
        const float middle = low + step / 2;
        check_context("bits %#x", bits);
        check(narrow(low) == bits && narrow(-low) == (bits | 0x8000), "does not come back");
        check(narrow(middle) == bits + bits % 2, "a tie does not go to even");
        check(narrow(nextafterf(middle, 0)) == bits && narrow(nextafterf(middle, INFINITY)) == bits + 1, "not nearest");
    }
    assert_true(widen(infinity) == INFINITY && isnan(widen(infinity + 1)));
    assert_true(isnan(widen(narrow((tc_f32_bits){.bits = 0x7F800001}.value))));
}

static void every_16_bit_float_rounds_to_nearest_even(void **state) {
    sketch *s = *state;
    assert_true(tc_f16_to_f32(1) == 0x1p-24F && tc_f16_to_f32(0x3C00) == 1 && tc_f16_to_f32(0xFBFF) == -65504);
    assert_true(tc_bf16_to_f32(0xC020) == -2.5F);
    check_rounding(tc_f16_to_f32, tc_f32_to_f16, 0x7C00);
    check_rounding(tc_bf16_to_f32, tc_f32_to_bf16, 0x7F80);
    /* Just above a tie, by less than a float32 can tell. */
    check_elements(cast(s, ROW(s, TC_F64, double, 1 + 0x1p-11 + 0x1p-40, 1e300), TC_F16),
                   ROW(s, TC_F16, uint16_t, 0x3C01, 0x7C00));
}

static void casts_to_integers_saturate(void **state) {
    sketch *s = *state;
    tc_value *x = FLOATS(s, NAN, INFINITY, -1e30F, -1.9F, 300.5F);
    check_elements(cast(s, x, TC_I64), INTEGERS(s, 0, INT64_MAX, INT64_MIN, -1, 300));
    check_elements(cast(s, x, TC_U8), ROW(s, TC_U8, uint8_t, 0, 255, 0, 0, 255));
    check_elements(cast(s, x, TC_U64), ROW(s, TC_U64, uint64_t, 0, UINT64_MAX, 0, 0, 300));
    check_elements(cast(s, INTEGERS(s, 257, -1), TC_U8), ROW(s, TC_U8, uint8_t, 1, 255));
}

static void integers_wrap_and_divide_by_zero(void **state) {
    sketch *s = *state;
    tc_value *a = INTEGERS(s, INT64_MIN, 7, -7, INT64_MAX), *b = INTEGERS(s, -1, 0, 2, 2);
    check_elements(APPLY(s, TC_OP_DIV, a, b), INTEGERS(s, INT64_MIN, 0, -3, INT64_MAX / 2));
    check_elements(APPLY(s, TC_OP_MOD, a, b), INTEGERS(s, 0, 0, 1, 1));
    check_elements(APPLY(s, TC_OP_MUL, a, b), INTEGERS(s, INT64_MIN, 0, -14, -2));
    check_elements(APPLY(s, TC_OP_POW, a, b), INTEGERS(s, 0, 1, 49, 1));
    check_elements(APPLY(s, TC_OP_ABS, a), INTEGERS(s, INT64_MIN, 7, 7, INT64_MAX));
    check_elements(APPLY(s, TC_OP_REDUCE_SUM, INTEGERS(s, 1LL << 60, 1)), INTEGERS(s, (1LL << 60) + 1));
}

static void nan_passes_through(void **state) {
    sketch *s = *state;
    tc_value *x = SHAPED(s, TC_SHAPE(1, 1, 4), -1, NAN, 3, 2);
    check_elements(APPLY(s, TC_OP_RELU, x), FLOATS(s, 0, NAN, 3, 2));
    check_elements(APPLY(s, TC_OP_CLIP, x, FLOATS(s, 0), FLOATS(s, 2.5F)), FLOATS(s, 0, NAN, 2.5F, 2));
    check_elements(APPLY(s, TC_OP_MIN, FLOATS(s, 0), x), FLOATS(s, -1, NAN, 0, 0));
    check_elements(APPLY(s, TC_OP_REDUCE_MAX, x), FLOATS(s, NAN));
    check_elements(APPLY(s, TC_OP_SOFTMAX, x), FLOATS(s, NAN, NAN, NAN, NAN));
    const tc_value *pooled =
        add_node(s, &(tc_node_spec){TC_NODE(TC_OP_MAX_POOL, "pool", x),
                                    TC_ATTRS(TC_INTS_ATTR("kernel_shape", 2), TC_INTS_ATTR("pads", 1, 0))});
    check_elements(pooled, FLOATS(s, -1, NAN, NAN, 3));
}

static void nan_ranks_highest_and_ties_keep_their_order(void **state) {
    sketch *s = *state;
    tc_value *x = FLOATS(s, 2, INFINITY, NAN, 2, -1, NAN, 2), *top[2];
    check_elements(APPLY(s, TC_OP_ARG_MAX, x), INTEGERS(s, 2));
    check_elements(APPLY(s, TC_OP_ARG_MIN, x), INTEGERS(s, 4));
    check_ok(
        tc_graph_add_node(s->graph, &(tc_node_spec){TC_NODE(TC_OP_TOP_K, "top", x, INTEGERS(s, 5))}, top, &test_error));
    check_elements(top[0], FLOATS(s, NAN, NAN, INFINITY, 2, 2));
    check_elements(top[1], INTEGERS(s, 2, 5, 1, 0, 3));
}

static void sums_are_rounded_once(void **state) {
    sketch *s = *state;
    tc_value *x = SHAPED(s, TC_SHAPE(1, 1, 3), 1e8F, 1, -1e8F), *one = FLOATS(s, 1);
    check_elements(APPLY(s, TC_OP_REDUCE_SUM, x), one);
    check_elements(APPLY(s, TC_OP_MATMUL, x, FLOATS(s, 1, 1, 1)), one);
    check_elements(APPLY(s, TC_OP_CONV, x, SHAPED(s, x->shape, 1, 1, 1)), one);
}

static void an_index_out_of_range_is_an_error(void **state) {
    sketch *s = *state;
    tc_value *x = FLOATS(s, 1, 2, 3);
    check_elements(APPLY(s, TC_OP_GATHER, x, INTEGERS(s, -3, 2)), FLOATS(s, 1, 3));
    check_refused(s, TIERCEL_BAD_INPUT, "node 'pick' (Gather): index 3 is out of range",
                  TC_NODE(TC_OP_GATHER, "pick", x, INTEGERS(s, 3)));
    check_refused(s, TIERCEL_BAD_INPUT, "index -4 is out of range",
                  TC_NODE(TC_OP_SCATTER_ND, "put", x, INTEGERS(s, -4), SHAPED(s, (tc_shape){0}, 1)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        sketch_test(casts_to_integers_saturate),
        sketch_test(integers_wrap_and_divide_by_zero),
        sketch_test(nan_passes_through),
        sketch_test(nan_ranks_highest_and_ties_keep_their_order),
        sketch_test(sums_are_rounded_once),
        sketch_test(an_index_out_of_range_is_an_error),
        sketch_test(every_16_bit_float_rounds_to_nearest_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
