/* An output is copied whole, and one bad number anywhere in it is an error. */
#include <float.h>
#include <math.h>

#include "base/numbers.h"
#include "models/outputs.h"
#include "support/check.h"

enum { COUNT = 100003 }; /* several tasks, of which the last is ragged */
static float values[COUNT], copy[COUNT + 1];

static tc_status copy_as(tc_pool *pool, tc_dtype dtype) {
    return tc_copy_output(pool, "map", &(tc_tensor){dtype, TC_SHAPE(COUNT), values}, copy, &test_error);
}

static void copies_and_checks_every_number(void **state) {
    (void)state;
    tc_pool *pool;
    check_ok(tc_pool_create(3, &pool, &test_error));
    for (int i = 0; i < COUNT; i++) values[i] = i % 3 ? (float)i : -FLT_MAX;
    copy[COUNT] = 7;
    check_ok(copy_as(pool, TC_F32));
    assert_memory_equal(copy, values, sizeof values);
    assert_true(copy[COUNT] == 7);

    const int places[] = {0, 255, 256, 32767, 32768, COUNT - 200, COUNT - 1};
    const float spoilers[] = {NAN, INFINITY, -INFINITY};
    for (const int *at = places; at < places + TC_COUNT(places); values[*at++] = 0) {
        for (int i = 0; i < TC_COUNT(spoilers); i++) {
            values[*at] = spoilers[i];
            check_fails(copy_as(pool, TC_F32), TIERCEL_DEVICE_FAULT, "'map' holds NaN or infinity");
            check_ok(copy_as(pool, TC_I32));
        }
    }
    tc_pool_free(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(copies_and_checks_every_number)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
