/* The programs that the assembler writes for the operator suite, held to a card's rules of order. This needs no
 * simulator. */
#include <string.h>

#include "base/numbers.h"
#include "chip.h"
#include "hazards.h"
#include "support/suite.h"
#include "support/suite_parts.h"

static void (*inspect)(const uint32_t *program, int length);
static int inspected;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(tc_bh_count_program) __real_tc_bh_count_program, __wrap_tc_bh_count_program;

/* The first Tensix core has the most work, and the last sends weights. */
void __wrap_tc_bh_count_program(tc_bh_demand *demand, uint32_t tensix, const uint32_t *program, int length) {
    if (tensix == 0 || tensix == TC_BH_TENSIX_CORES - 1) inspect(program, length), inspected++;
    __real_tc_bh_count_program(demand, tensix, program, length);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void plan(sketch_fn *draw, int seed, tc_device *device) {
    sketch s = sketch_draw(draw, seed);
    tc_engine_free(sketch_compile(&s, device, &(tc_engine_options){0}));
    sketch_free(&s);
}

static void refuse_hazards(const uint32_t *program, int length) {
    (void)length;
    const char *hazard = find_hazard(program);
    check(!hazard, "%s", hazard);
}

/* Each Tensix core has many lines, so that every slot is used again. The deep layer's weights take turns in L1. */
static void draw_large_layers(sketch *s) {
    tc_value *x = APPLY(s, TC_OP_RELU, conv(s, input(s, TC_SHAPE(2, 3, 600, 200)), 64, 7, 2));
    x = APPLY_WITH(s, TC_OP_MAX_POOL, TC_ATTRS(TC_INTS_ATTR("kernel_shape", 3, 3)), x);
    output(s, APPLY(s, TC_OP_SIGMOID, conv(s, APPLY(s, TC_OP_ADD, x, conv(s, x, 64, 1, 1)), 20, 3, 1)));
    output(s, conv(s, input(s, TC_SHAPE(1, 2000, 250, 8)), 64, 3, 1));
    output(s, conv(s, input(s, TC_SHAPE(1, 850, 20, 70)), 64, 3, 2));
}

/* Its keys do not fit L1. */
static void draw_long_attention(sketch *s) { vit_block(s, &(layer_sizes){2, 64, 16}, 1, 2500); }

static void no_unit_starts_on_what_another_still_uses(void **state) {
    static const char *const precisions[] = {"fp16", "tf32", "bf16x3"};
    (void)state;
    inspect = refuse_hazards;
    for (int i = 0; i < TC_COUNT(precisions); i++) {
        tc_device *device = open_linked(TC_NO_HARDWARE, precisions[i]);
        for (const suite_case *row = suite_cases; row->name; row++) {
            for (int seed = i; seed < tc_min(row->seeds, 12); seed += TC_COUNT(precisions)) {
                check_context("%s, seed %d, %s", row->name, seed, precisions[i]);
                plan(row->draw, seed, device);
            }
        }
        check_context("large layers, %s", precisions[i]);
        plan(draw_large_layers, 0, device);
        plan(draw_long_attention, 0, device);
        tc_device_close(device);
    }
    assert_true(inspected > 1000);
}

/* ---- The check itself */

static const uint32_t stalls[] = {UNIT_MATRIX, UNIT_VECTOR, UNIT_PACKER, UNIT_UNPACKERS};
static int missed_stalls[TC_COUNT(stalls)], missed_waits[TC_BH_CORES];

/* Routines end in TC_BH_END, as streams do, so the whole program can be read in order. */
static bool finds_without(const uint32_t *program, int length, uint32_t units, int counter) {
    static uint32_t changed[TC_BH_PROGRAM_WORDS];
    memcpy(changed, program, length * sizeof *program);
    for (uint32_t *at = changed + TC_BH_CORES; at < changed + length; at += 1 + tc_bh_operands_of(*at)) {
        if (counter >= 0 && *at == tc_bh_encode(TC_BH_AWAIT, counter, 0))
            *at = tc_bh_encode(TC_BH_AWAIT, TC_BH_CREDITS, 0);
        for (uint32_t i = 1; tc_bh_code_of(*at) == TC_BH_PUSH && i <= tc_bh_large_of(*at); i++) {
            if (tc_bh_word_in(at[i]) >> 24 == STALLWAIT) at[i] &= ~TC_BH_AS_CODE(units);
        }
    }
    return find_hazard(changed);
}

static void leave_waits_out(const uint32_t *program, int length) {
    for (int i = 0; i < TC_COUNT(stalls); i++)
        missed_stalls[i] += !missed_stalls[i] && finds_without(program, length, stalls[i], -1);
    for (int core = 0; core < TC_BH_CORES; core++)
        missed_waits[core] += !missed_waits[core] && finds_without(program, length, 0, core);
}

static void each_kind_of_wait_is_missed_if_it_is_left_out(void **state) {
    (void)state;
    inspect = leave_waits_out;
    tc_device *device = open_linked(TC_NO_HARDWARE, "fp16");
    plan(draw_large_layers, 0, device);
    tc_device_close(device);
    for (int i = 0; i < TC_COUNT(stalls); i++) check(missed_stalls[i], "no stall for units %x is missed", stalls[i]);
    for (int core = 0; core < TC_BH_CORES; core++)
        check(missed_waits[core] || core == TC_BH_T1, "no wait for core %d is missed", core);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_unit_starts_on_what_another_still_uses),
        cmocka_unit_test(each_kind_of_wait_is_missed_if_it_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
