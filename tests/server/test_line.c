/* On one thread: whether a turn may go on is asked, so that no test waits. */
#include "server/line.c" /* NOLINT(bugprone-suspicious-include): the server is in no library. */
#include "support/check.h"

static void two_frames_are_decoded_while_the_first_runs(void **state) {
    (void)state;
    const tiercel_frame *frame = (const tiercel_frame *)&frame; /* The line never reads one. */
    tc_line line = TC_EMPTY_LINE;
    tc_turn turns[5];
    for (int i = 0; i < 5; i++) tc_line_join(&line, &turns[i]);
    assert_true(may_decode(&line, &turns[0]));
    assert_false(may_decode(&line, &turns[1]));

    assert_null(tc_line_wait_to_run(&line, &turns[0], frame));
    assert_true(may_decode(&line, &turns[1]));
    assert_false(may_decode(&line, &turns[2]));
    tc_line_leave(&line, &turns[1]); /* Its image was damaged. */
    for (int i = 2; i < 4; i++) {
        assert_true(may_decode(&line, &turns[i]));
        turns[i].frame = frame;
    }
    assert_false(may_decode(&line, &turns[4]));

    tc_line_leave(&line, &turns[0]);
    assert_true(may_decode(&line, &turns[4]));
    assert_ptr_equal(tc_line_wait_to_run(&line, &turns[2], frame), frame);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(two_frames_are_decoded_while_the_first_runs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
