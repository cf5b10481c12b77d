/* Which stages run, and what is kept between runs. */
#include "support/sketch.h"

enum { RIG, PROMPT, FRAME, INDEX };

typedef struct {
    test_device cpu;
    tc_engine *engine;
} fixture;

/* out = (rig * rig + prompt * prompt) * frame[index] */
static void three_rates(sketch *s) {
    s->rate = TC_RATE_RIG;
    tc_value *rig = input(s, TC_SHAPE(1));
    s->rate = TC_RATE_PROMPT;
    tc_value *prompt = input(s, TC_SHAPE(1));
    s->rate = TC_RATE_FRAME;
    tc_value *frame = input(s, TC_SHAPE(1)), *index = input_of(s, TC_I32, TC_SHAPE(1), (int32_t[]){0});
    input(s, TC_SHAPE(4)); /* unused */
    tc_value *slow = APPLY(s, TC_OP_ADD, APPLY(s, TC_OP_MUL, rig, rig), APPLY(s, TC_OP_MUL, prompt, prompt));
    check_ok(tc_graph_claim_region(s->graph, "slow", &slow, 1, &test_error));
    output(s, APPLY(s, TC_OP_MUL, slow, APPLY(s, TC_OP_GATHER, frame, index)));
}

static void set(const fixture *f, int port, float value) { *(float *)tc_engine_write(f->engine, port).data = value; }

static void check_run(const fixture *f, float result, int launches) {
    check_ok(tc_engine_run(f->engine, &test_error));
    const float got = *(float *)tc_engine_read(f->engine, 0).data;
    check(got == result, "%g, not %g", got, result);
    assert_int_equal(tc_engine_last_run(f->engine)->launches, launches);
}

static int set_up(void **state) {
    static fixture f;
    f.cpu = open_test_cpu(1, NULL);
    sketch s = sketch_draw(three_rates, 0);
    f.engine = sketch_compile(&s, f.cpu.device, &(tc_engine_options){.rig_slots = 2});
    sketch_free(&s);
    set(&f, RIG, 2);
    set(&f, PROMPT, 3);
    set(&f, FRAME, 1);
    check_run(&f, 13, 5);
    *state = &f;
    return 0;
}

static int tear_down(void **state) {
    fixture *f = *state;
    tc_engine_free(f->engine);
    close_test_device(&f->cpu);
    return 0;
}

static void a_stage_runs_only_for_a_new_input(void **state) {
    const fixture *f = *state;
    assert_true(tc_engine_last_run(f->engine)->region_ms[1] > 0);
    set(f, FRAME, 2);
    check_run(f, 26, 2);
    assert_int_equal(tc_engine_last_run(f->engine)->stages,
                     1 << TC_RATE_FRAME | 1 << (TC_RATE_RIG | TC_RATE_PROMPT | TC_RATE_FRAME));
    assert_true(tc_engine_last_run(f->engine)->region_ms[1] == 0);
    set(f, PROMPT, 1);
    check_run(f, 10, 4);
    assert_false(tc_engine_last_run(f->engine)->stages & 1 << TC_RATE_RIG);
}

static void a_saved_rig_comes_back_without_running(void **state) {
    const fixture *f = *state;
    check_ok(tc_engine_save(f->engine, TC_RATE_RIG, 1, &test_error));
    set(f, RIG, 4);
    check_fails(tc_engine_save(f->engine, TC_RATE_RIG, 0, &test_error), TIERCEL_BAD_INPUT, "must run before");
    check_run(f, 25, 4);
    check_ok(tc_engine_restore(f->engine, TC_RATE_RIG, 1, &test_error));
    check_run(f, 13, 3);
    check_fails(tc_engine_restore(f->engine, TC_RATE_RIG, 0, &test_error), TIERCEL_BAD_INPUT, "nothing was saved");
    check_fails(tc_engine_restore(f->engine, TC_RATE_RIG, 2, &test_error), TIERCEL_BAD_INPUT, "no slot 2");
}

static void inputs_stay_new_after_a_failure(void **state) {
    const fixture *f = *state;
    set(f, RIG, 1);
    *(int32_t *)tc_engine_write(f->engine, INDEX).data = 5;
    check_fails(tc_engine_run(f->engine, &test_error), TIERCEL_BAD_INPUT, "(Gather)");
    *(int32_t *)tc_engine_write(f->engine, INDEX).data = 0;
    check_run(f, 10, 4);
}

static void ports_are_found_by_name(void **state) {
    const fixture *f = *state;
    assert_int_equal(tc_engine_find_input(f->engine, "in2"), FRAME);
    assert_int_equal(tc_engine_find_output(f->engine, "out0"), 0);
    assert_int_equal(tc_engine_find_output(f->engine, "in2"), -1);
    assert_null(tc_engine_write(f->engine, tc_engine_find_input(f->engine, "in4")).data);
}

/* out0 = -frame, and out1 = (frame * frame)[choice] */
static void a_choice(sketch *s) {
    tc_value *frame = input_of(s, TC_F32, TC_SHAPE(2), (float[]){2, 3});
    s->rate = TC_RATE_CHOICE;
    tc_value *choice = input_of(s, TC_I32, TC_SHAPE(1), (int32_t[]){0});
    output(s, APPLY(s, TC_OP_NEG, frame));
    output(s, APPLY(s, TC_OP_GATHER, APPLY(s, TC_OP_MUL, frame, frame), choice));
}

static void check_update(tc_engine *engine, bool with_choice, float result, int launches) {
    check_ok(tc_engine_update(engine, with_choice, &test_error));
    assert_true(*(float *)tc_engine_read(engine, with_choice).data == result);
    assert_int_equal(tc_engine_last_run(engine)->launches, launches);
}

static void work_for_a_choice_waits_until_it_is_asked_for(void **state) {
    const fixture *f = *state;
    sketch s = sketch_draw(a_choice, 0);
    tc_engine *engine = sketch_compile(&s, f->cpu.device, &(tc_engine_options){0});
    sketch_free(&s);
    check_update(engine, false, -2, 1);
    check_update(engine, false, -2, 0);
    check_update(engine, true, 4, 2);
    *(int32_t *)tc_engine_write(engine, 1).data = 1;
    check_update(engine, true, 9, 1);
    ((float *)tc_engine_write(engine, 0).data)[1] = 5;
    check_update(engine, true, 25, 3);
    tc_engine_free(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_stage_runs_only_for_a_new_input, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_saved_rig_comes_back_without_running, set_up, tear_down),
        cmocka_unit_test_setup_teardown(inputs_stay_new_after_a_failure, set_up, tear_down),
        cmocka_unit_test_setup_teardown(work_for_a_choice_waits_until_it_is_asked_for, set_up, tear_down),
        cmocka_unit_test_setup_teardown(ports_are_found_by_name, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
