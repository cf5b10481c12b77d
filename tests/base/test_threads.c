/* The pool, and the count of cores that it starts from. */
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cores.h"
#include "base/numbers.h"
#include "base/pool.h"
#include "support/check.h"

enum { THREADS = 4, TASKS = 100 };

static atomic_int runs[TASKS], busy[THREADS], clashes;

static void count_run(const void *context, int64_t task, int thread) {
    (void)context;
    clashes += busy[thread]++;
    runs[task]++;
    sched_yield();
    busy[thread]--;
}

static void every_task_runs_once(void **state) {
    (void)state;
    tc_pool *pool;
    check_ok(tc_pool_create(THREADS, &pool, &test_error));
    for (int count = 0; count <= TASKS; count++) {
        if (count % 20 == 0) usleep(3000); /* The workers fall asleep. */
        tc_pool_run(pool, count, count_run, NULL);
        for (int task = 0; task < TASKS; task++) assert_int_equal(atomic_exchange(&runs[task], 0), task < count);
    }
    assert_int_equal(clashes, 0);
    tc_pool_free(pool);
    check_fails(tc_pool_create(-1, &pool, &test_error), TIERCEL_BAD_INPUT, "threads");
}

static void the_pool_honours_affinity(void **state) {
    (void)state;
    cpu_set_t before, one;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    tc_pool *pool;
    check_ok(tc_pool_create(0, &pool, &test_error));
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
    assert_int_equal(tc_pool_size(pool), 1);
    tc_pool_free(pool);
}

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    check(file && fputs(text, file) >= 0 && !fclose(file), "cannot write %s", path);
}

static void the_tightest_cgroup_quota_counts(void **state) {
    (void)state;
    static const struct {
        const char *path, *text; /* a folder has no text */
    } tree[] = {
        {"cpu.max", "max 100000\n"},
        {"pod", NULL},
        {"pod/cpu.max", "250000 100000\n"},
        {"pod/app", NULL},
        {"pod/app/cpu.max", "800000 100000\n"},
        {"cpu", NULL},
        {"cpu/cpu.cfs_quota_us", "-1\n"},
        {"cpu/cpu.cfs_period_us", "100000\n"},
        {"cpu/job", NULL},
        {"cpu/job/cpu.cfs_quota_us", "50000\n"},
        {"cpu/job/cpu.cfs_period_us", "10000\n"},
        {"membership", ""},
    };
    static const struct {
        const char *membership;
        int cores;
    } cases[] = {
        {"0::/pod/app\n", 3},
        {"0::/\n", 0},
        {"0::/pod/gone\n", 3},
        {"3:cpuset:/job\n", 0},
        {"5:memory:/\n4:cpuacct,cpu:/job\n0::/\n", 5},
        {"4:cpu:/\n", 0},
        {"nonsense\n", 0},
    };
    char folder[] = "/tmp/tiercel-cgroup-XXXXXX";
    check(mkdtemp(folder) && !chdir(folder), "cannot make a folder");
    for (int i = 0; i < TC_COUNT(tree); i++) {
        if (tree[i].text) {
            write_file(tree[i].path, tree[i].text);
        } else {
            assert_int_equal(mkdir(tree[i].path, 0700), 0);
        }
    }
    for (int i = 0; i < TC_COUNT(cases); i++) {
        write_file("membership", cases[i].membership);
        assert_int_equal(tc_cgroup_cores("membership", folder), cases[i].cores);
    }
    for (int i = TC_COUNT(tree) - 1; i >= 0; i--) assert_int_equal(remove(tree[i].path), 0);
    assert_int_equal(remove(folder), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_task_runs_once),
                                       cmocka_unit_test(the_pool_honours_affinity),
                                       cmocka_unit_test(the_tightest_cgroup_quota_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
