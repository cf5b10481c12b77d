/* The real cuDNN plans every layer of the three full-size models, for GPUs that it is only told of. Nothing runs.
 * With no handle, it takes the GPU's description in its place. The layers are those of layers.txt. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "devices/cuda/cudnn_graph.h"
#include "support/check.h"

typedef struct {
    const char *name;
    int version, processors, threads, blocks, shared_bytes, cache_bytes;
} gpu;

static const gpu h100 = {"NVIDIA H100 80GB HBM3", 900, 132, 2048, 32, 232448, 50 << 20},
                 orin = {"Orin", 870, 16, 1536, 16, 166912, 4 << 20};

static tc_cudnn_descriptor described_gpu;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker routes the module's calls here. */
__typeof__(cudnnBackendSetAttribute) __real_cudnnBackendSetAttribute, __wrap_cudnnBackendSetAttribute;

cudnnStatus_t __wrap_cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                              cudnnBackendAttributeType_t type, int64_t count, const void *values) {
    if (name == CUDNN_ATTR_ENGINEHEUR_MODE || name == CUDNN_ATTR_EXECUTION_PLAN_HANDLE) {
        const cudnnStatus_t status = __real_cudnnBackendSetAttribute(
            descriptor,
            type == CUDNN_TYPE_HANDLE ? CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP : CUDNN_ATTR_ENGINEHEUR_DEVICEPROP,
            CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &described_gpu);
        if (status) return status;
    }
    return type == CUDNN_TYPE_HANDLE ? CUDNN_STATUS_SUCCESS
                                     : __real_cudnnBackendSetAttribute(descriptor, name, type, count, values);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void describe(const gpu *g, tc_cudnn_graph *owner) {
    char json[1024];
    const int length = snprintf(
        json, sizeof json,
        "{\"deviceName\":\"%s\",\"deviceVer\":%d,\"multiProcessorCount\":%d,\"maxThreadsPerSM\":%d,\"maxCtasPerSM\":%d,"
        "\"maxSharedMemoryPerBlockOptin\":%d,\"l2CacheSize\":%d,\"driverVer\":%d,\"maxGridSize\":[2147483647,65535,"
        "65535],"
        "\"maxBlockSize\":[1024,1024,64],\"regsPerBlock\":65536,\"warpSize\":32,\"maxSharedMemoryPerBlock\":49152,"
        "\"reservedSharedMemoryPerBlock\":1024,\"maxRegistersPerSM\":65536,\"maxThreadsPerBlock\":1024,"
        "\"pciDeviceId\":0,\"isTccDriver\":0,\"supportCoopLaunch\":1,\"totalGlobalMem\":64000000000,"
        "\"smClockRateKHz\":1300000,\"memClockRateKHz\":2600000,\"cudaDeviceId\":0}",
        g->name, g->version, g->processors, g->threads, g->blocks, g->shared_bytes, g->cache_bytes, CUDART_VERSION);
    described_gpu = TC_CUDNN_DESCRIBE(owner, DEVICEPROP,
                                      {CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, length, json});
    check(!owner->failed, "cuDNN %zu does not take the description of a GPU", cudnnGetVersion());
}

/* "name=n,n,n": a way, and the members of its tc_cuda_problem, of which the rest are 0. */
static tc_cuda_problem problem_of(const char *way) {
    int64_t members[sizeof(tc_cuda_problem) / sizeof(int64_t)] = {0};
    char *next = strchr(way, '=');
    for (int i = 0; next && *next && i < TC_COUNT(members); i++) members[i] = strtoll(next + 1, &next, 10);
    check(next && !*next, "'%s' is no way", way);
    tc_cuda_problem problem;
    memcpy(&problem, members, sizeof problem);
    return problem;
}

static bool has_plan(const char *way) {
    const tc_cuda_problem problem = problem_of(way);

    /* A saved plan is at least its rank, from which the first good one is searched. So few are compiled. */
    const tc_cuda_library *library = problem.attention.batch ? &tc_cudnn_attention : &tc_cudnn;
    tc_cuda_plan *plan = library->restore(&(tc_cuda){0}, &problem, &(int32_t){0}, sizeof(int32_t));
    tc_cuda_plan_free(plan);
    return plan;
}

/* A line is a model, how many of its layers are alike, and their tactics through cuDNN. */
static void every_layer_has_a_plan(void **state) {
    tc_cudnn_graph owner = {0};
    describe(*state, &owner);
    FILE *list = fopen(TIERCEL_SOURCE_DIR "/tests/devices/cuda/cudnn/layers.txt", "r");
    check(list, "cannot read layers.txt");
    int layers = 0, kinds = 0, at_once = 0, planless = 0;
    for (char line[2048], *rest = line; fgets(line, sizeof line, list); rest = line) {
        if (*line == '#') continue;
        const char *model = strsep(&rest, " ");
        const int alike = (int)strtol(strsep(&rest, " "), NULL, 10);
        int tried = 0;
        char *way;
        while ((way = strsep(&rest, " \n")) && *way && !has_plan(way)) tried++;
        if (!way || !*way) print_message("kind %d, of %s, has no plan\n", kinds + 1, model), planless += alike;
        kinds++;
        layers += alike;
        at_once += tried ? 0 : alike;
    }
    fclose(list);
    tc_cudnn_graph_release(&owner);
    print_message("cuDNN %zu, %s: %d layers of %d kinds; %d have a plan in their first way, and %d have none\n",
                  cudnnGetVersion(), ((const gpu *)*state)->name, layers, kinds, at_once, planless);
    assert_true(layers > 500 && !planless);
}

static void a_layer_that_cannot_be_has_no_plan(void **state) {
    (void)state;
    tc_cudnn_graph owner = {0};
    describe(&h100, &owner);
    assert_true(has_plan("fits=2,10,10,1,64,32,32,64,64,32,32,64,3,3,1,1,1,1,1,1,1"));
    assert_false(has_plan("too_wide=2,10,10,1,64,32,32,64,64,32,33,64,3,3,1,1,1,1,1,1,1"));
    tc_cudnn_graph_release(&owner);
}

/* Returns how many plans are offered on an H100. */
static int offer(const tc_cuda_library *library, const tc_cuda_problem *problem, size_t *most_workspace) {
    tc_cudnn_graph owner = {0};
    describe(&h100, &owner);
    tc_cuda_plan *plans[TC_CUDA_MOST_PLANS];
    const int count = library->offer(&(tc_cuda){0}, problem, plans);
    *most_workspace = 0;
    for (int i = 0; i < count; i++) {
        *most_workspace = tc_max(*most_workspace, plans[i]->workspace_bytes);
        tc_cuda_plan_free(plans[i]);
    }
    tc_cudnn_graph_release(&owner);
    return count;
}

static void no_plan_hides_a_copy_of_a_map_with_gaps(void **state) {
    (void)state;
    const tc_cuda_problem problem = problem_of("gaps=2,10,10,1,64,128,128,192,64,128,128,64,3,3,1,1,1,1,1,1,1");
    size_t workspace;
    assert_true(offer(&tc_cudnn, &problem, &workspace) > 0 && workspace < sizeof(uint16_t[128][128][64]));
}

static void attention_gets_several_plans_however_long_they_take(void **state) {
    (void)state;
    const tc_cuda_problem problem = {TC_FP16, TC_F16, TC_F16,
                                     .attention = {1, 8, 201, 201, 32, 32, .pitch = {768, 768, 768}}};
    assert_true(offer(&tc_cudnn_attention, &problem, &(size_t){0}) > 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_layer_that_cannot_be_has_no_plan),
        cmocka_unit_test(no_plan_hides_a_copy_of_a_map_with_gaps),
        cmocka_unit_test(attention_gets_several_plans_however_long_they_take),
        {"every_layer_has_a_plan_on_an_h100", every_layer_has_a_plan, .initial_state = (void *)&h100},
        {"every_layer_has_a_plan_on_an_orin", every_layer_has_a_plan, .initial_state = (void *)&orin},
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
