/* The linker routes the library's calls of the allocators through the counters below: see cmake/tests.cmake. */
#include <stdatomic.h>
#include <sys/types.h>

#include "support/suite.h"

static atomic_int allocations;

#define COUNTED(type, name, parameters, arguments)                                                                     \
    type real_##name parameters __asm__("__real_" #name);                                                              \
    type counted_##name parameters __asm__("__wrap_" #name);                                                           \
    type counted_##name parameters {                                                                                   \
        allocations++;                                                                                                 \
        return real_##name arguments;                                                                                  \
    }

COUNTED(void *, malloc, (size_t size), (size))
COUNTED(void *, calloc, (size_t count, size_t size), (count, size))
COUNTED(void *, realloc, (void *block, size_t size), (block, size))
COUNTED(int, posix_memalign, (void **block, size_t alignment, size_t size), (block, alignment, size))
COUNTED(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset),
        (at, size, access, flags, file, offset))

static void no_run_allocates(void **state) {
    (void)state;
    test_device cpu = open_test_cpu(2, NULL);
    for (const suite_case *row = suite_cases; row->name; row++) {
        for (int seed = 0; seed < row->seeds && seed < 8; seed++) {
            check_context("%s, seed %d", row->name, seed);
            sketch s = sketch_draw(row->draw, seed);
            allocations = 0;
            tc_engine *engine = sketch_compile(&s, cpu.device, &(tc_engine_options){.rig_slots = 1});
            check(allocations > 0, "the counters are not linked in");

            allocations = 0;
            check_ok(tc_engine_run(engine, &test_error));
            check_ok(tc_engine_save(engine, TC_RATE_RIG, 0, &test_error));
            check_ok(tc_engine_restore(engine, TC_RATE_RIG, 0, &test_error));
            check_ok(tc_engine_run(engine, &test_error));
            check(allocations == 0, "%d allocations", allocations);
            tc_engine_free(engine);
            sketch_free(&s);
        }
    }
    close_test_device(&cpu);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_run_allocates)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
