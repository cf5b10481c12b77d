#include "base/text.h"
#include "support/check.h"

static void numbers_are_whole_texts(void **state) {
    (void)state;
    double number;
    assert_true(tc_parse_number(" -1.5e2 ", &number) && number == -150);
    const char *const bad[] = {"", " ", "1,5", "1.5 m", "0x10", "true", "1 2"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) check(!tc_parse_number(bad[i], &number), "'%s'", bad[i]);
}

static void items_are_trimmed_and_cut(void **state) {
    (void)state;
    const char *list = " a b ,,toolong, ";
    const char *const items[] = {"a b", "", "tool", ""};
    char item[5];
    for (int i = 0; i < 4; i++) {
        assert_true(tc_next_item(&list, ',', item, sizeof item));
        assert_string_equal(item, items[i]);
    }
    assert_false(tc_next_item(&list, ',', item, sizeof item));
}

static void only_a_close_name_is_suggested(void **state) {
    (void)state;
    const char *const names[] = {"reset", "threads", "x"};
    assert_string_equal(tc_closest_name("rseet", names, 3), "reset");
    assert_string_equal(tc_closest_name("THREAD", names, 3), "threads");
    assert_null(tc_closest_name("y", names, 3));
    check_fails(tc_unknown_name(&test_error, "key", "colour", names, 3), TIERCEL_BAD_INPUT, "known: reset, threads, x");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_whole_texts),
        cmocka_unit_test(items_are_trimmed_and_cut),
        cmocka_unit_test(only_a_close_name_is_suggested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
