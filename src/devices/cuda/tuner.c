#include "devices/cuda/tuner.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "devices/cuda/choices.h"

enum { TIMED_RUNS = 8 };

typedef struct {
    tc_cuda *cuda;
    tc_arena arena;
    void *scratch, *start, *end, *trace;
    tc_cuda_way best;
    int32_t best_index;
    double best_ms;
} contest;

static tc_status launch_way(tc_device *device, const void *args, void *scratch, tc_error *err) {
    const tc_cuda_way *way = args;
    return way->launch(tc_cuda_enter(device), way, scratch, err);
}

static void drop(const contest *c, tc_holding kind, void **held) {
    if (*held) c->cuda->base.ops->release(&c->cuda->base, kind, *held);
    *held = NULL;
}

/* In a trace, as it will run: launched one by one, small kernels would be timed by the host's speed. Fails for a plan
 * that its library refuses after all, or that cannot be captured. */
static tc_status record_runs(contest *c, const tc_cuda_way *way, tc_error *err) {
    tc_device *device = &c->cuda->base;
    TC_TRY(launch_way(device, way, c->scratch, err));
    TC_TRY(tc_cuda_queue.begin_trace(device, err));
    tc_status status = TIERCEL_OK;
    for (int run = 0; run < TIMED_RUNS && !status; run++) status = launch_way(device, way, c->scratch, err);
    const tc_status ended = tc_cuda_queue.end_trace(device, &c->trace, err);
    return status ? status : ended;
}

/* Leaves `ms` infinite for a plan that cannot be used. A fault of the GPU itself is an error. */
static tc_status time_way(contest *c, const tc_cuda_way *way, double *ms, tc_error *err) {
    tc_device *device = &c->cuda->base;
    tc_error refusal;
    *ms = INFINITY;
    drop(c, TC_HOLD_TRACE, &c->trace);
    if (record_runs(c, way, &refusal) != TIERCEL_OK) return tc_cuda_queue.wait(device, err);
    TC_TRY(tc_cuda_queue.replay(device, c->trace, err)); /* untimed: it keeps the GPU busy while the rest is queued */
    TC_TRY(tc_cuda_queue.signal(device, c->start, true, err));
    TC_TRY(tc_cuda_queue.replay(device, c->trace, err));
    TC_TRY(tc_cuda_queue.signal(device, c->end, true, err));
    TC_TRY(tc_cuda_queue.wait(device, err));
    return tc_cuda_queue.elapsed(device, c->start, c->end, ms, err);
}

/* Makes `ms` infinite for a plan that is wrong. */
static tc_status audit_way(contest *c, const tc_cuda_way *way, double *ms, tc_error *err) {
    bool right = true;
    if (way->audit && *ms < INFINITY) TC_TRY(way->audit(c->cuda, way, &right, err));
    if (right) return TIERCEL_OK;
    *ms = INFINITY;
    tc_log_write(&c->cuda->log, TIERCEL_LOG_WARNING,
                 "a '%s' kernel gives wrong results on this GPU for %" PRId64 " channels and %" PRId64
                 " filters, and is not used",
                 way->name, way->problem.channels, way->problem.filters);
    return TIERCEL_OK;
}

static tc_status try_plans(contest *c, tc_cuda_way way, int index, tc_error *err) {
    tc_cuda_plan *plans[TC_CUDA_MOST_PLANS];
    const int count = way.library->offer(c->cuda, &way.problem, plans);
    size_t workspace_bytes = 0;
    for (int i = 0; i < count; i++) workspace_bytes = tc_max(workspace_bytes, plans[i]->workspace_bytes);
    drop(c, TC_HOLD_MEMORY, &c->scratch);
    void *scratch = NULL;
    tc_status status =
        c->cuda->base.ops->alloc(&c->cuda->base, way.scratch_bytes + workspace_bytes, false, &scratch, err);
    if (!status) c->scratch = scratch;

    for (int i = 0; i < count; i++) {
        double ms = INFINITY;
        way.plan = plans[i];
        if (!status) status = time_way(c, &way, &ms, err);
        if (!status) status = audit_way(c, &way, &ms, err);
        if (!status && ms < c->best_ms) {
            plans[i] = c->best.plan;
            c->best = way;
            c->best_index = index;
            c->best_ms = ms;
        }
        tc_cuda_plan_free(plans[i]);
    }
    return status;
}

static tc_status hold_contest(contest *c, const tc_cuda_way *ways, int count, tc_error *err) {
    tc_device *device = &c->cuda->base;
    TC_TRY(tc_cuda_queue.new_event(device, true, &c->start, err));
    TC_TRY(tc_cuda_queue.new_event(device, true, &c->end, err));
    for (int i = 0; i < count; i++) TC_TRY(try_plans(c, ways[i], i, err));
    return TIERCEL_OK;
}

/* A choice is the number of the way, and then what its library saved. */
static void recall(contest *c, const tc_cuda_way *ways, int count, tc_bytes key) {
    const tc_bytes choice = tc_choice_read(c->cuda, key, &c->arena);
    int32_t index;
    if (!choice.bytes || choice.size < sizeof index) return;
    memcpy(&index, choice.bytes, sizeof index);
    if (index < 0 || index >= count) return;
    c->best = ways[index];
    c->best.plan = c->best.library->restore(c->cuda, &c->best.problem, (const char *)choice.bytes + sizeof index,
                                            choice.size - sizeof index);
}

static void remember(contest *c, tc_bytes key) {
    size_t size = 0;
    const void *saved = c->best.library->save(c->best.plan, &c->arena, &size);
    char *choice = saved ? tc_arena_alloc(&c->arena, 1, sizeof c->best_index + size) : NULL;
    if (!choice) return;
    memcpy(mempcpy(choice, &c->best_index, sizeof c->best_index), saved, size);
    tc_choice_write(c->cuda, key, (tc_bytes){choice, sizeof c->best_index + size}, &c->arena);
}

static tc_status choose(contest *c, const tc_cuda_way *ways, int count, tc_error *err) {
    struct {
        char name[32];
        tc_cuda_problem problem;
    } *entries = tc_arena_alloc(&c->arena, count, sizeof *entries);
    if (!entries) return tc_out_of_memory(err);
    for (int i = 0; i < count; i++) {
        strncpy(entries[i].name, ways[i].name, sizeof entries[i].name - 1);
        entries[i].problem = ways[i].problem;
    }
    const tc_bytes key = {entries, count * sizeof *entries};
    recall(c, ways, count, key);
    if (c->best.plan) return TIERCEL_OK;
    TC_TRY(hold_contest(c, ways, count, err));
    if (c->best.plan) remember(c, key);
    return TIERCEL_OK;
}

tc_status tc_cuda_tune(tc_cuda *cuda, tc_capture *capture, const tc_cuda_way *ways, int count, tc_program *program,
                       tc_error *err) {
    contest c = {.cuda = cuda, .best_ms = INFINITY};
    const tc_status status = choose(&c, ways, count, err);
    drop(&c, TC_HOLD_TRACE, &c.trace);
    drop(&c, TC_HOLD_EVENT, &c.start);
    drop(&c, TC_HOLD_EVENT, &c.end);
    drop(&c, TC_HOLD_MEMORY, &c.scratch);
    tc_arena_release(&c.arena);
    if (status || !c.best.plan) {
        tc_cuda_plan_free(c.best.plan);
        return status;
    }

    TC_TRY(tc_capture_hold(capture, TC_HOLD_OWN, c.best.plan, err));
    const tc_cuda_way *winner = tc_arena_copy(&capture->graph->arena, &c.best, sizeof c.best);
    if (!winner) return tc_out_of_memory(err);
    *program = (tc_program){winner->name, launch_way, winner, winner->scratch_bytes + winner->plan->workspace_bytes};
    return TIERCEL_OK;
}
