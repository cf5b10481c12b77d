/* The operator suite on the GPU, in every precision. With an argument, only the cases whose names hold it. */
#include <string.h>

#include "base/numbers.h"
#include "support/gpu.h"
#include "support/suite.h"

typedef struct {
    const char *precision;
    double tolerance; /* some tens of the precision's roundings, for the suite's deepest graphs */
    int seed_step;
} arithmetic;

static const arithmetic arithmetics[] = {
    {"fp32", 1e-5, 1},         {"fp16", 20 * 0x1p-11, 2},   {"bf16", 20 * 0x1p-8, 5},
    {"tf32", 20 * 0x1p-11, 7}, {"bf16x3", 20 * 0x1p-17, 3},
};

static const char *filter = "";

static void passes_the_suite(void **state) {
    const arithmetic *a = *state;
    test_device gpu = open_test_gpu(a->precision);
    for (const suite_case *row = suite_cases; row->name; row++) {
        if (!strstr(row->name, filter) || (row->fp32_only && strcmp(a->precision, "fp32") != 0)) continue;
        for (int seed = 0; seed < row->seeds; seed += a->seed_step) {
            check_context("%s, seed %d, %s", row->name, seed, a->precision);
            tc_engine *engine = suite_run(row, seed, gpu.device);
            sketch plain = sketch_draw(row->draw, seed);
            check_against_references(engine, &plain, a->tolerance);
            sketch_free(&plain);
            tc_engine_free(engine);
        }
    }
    close_test_device(&gpu);
}

int main(int count, char **words) {
    if (count > 1) filter = words[1];
    struct CMUnitTest tests[TC_COUNT(arithmetics)];
    for (int i = 0; i < TC_COUNT(arithmetics); i++)
        tests[i] =
            (struct CMUnitTest){arithmetics[i].precision, passes_the_suite, .initial_state = (void *)&arithmetics[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
