/* Every plan is timed, and then the fastest is audited, and if it is wrong the next. A kernel of ours is audited before
 * it is timed, so that it has run only once if it turns out to trap. */
#include "devices/cuda/tuner.h"

#include <math.h>
#include <string.h>

#include "engine/audit.h"
#include "engine/cache.h"
#include "engine/made_up.h"
#include "formats/json.h"

enum { TIMED_RUNS = 8 };

typedef enum { UNCHECKED, RIGHT, WRONG, REFUSED, FATAL } outcome;
static const char *const outcome_names[] = {"unchecked", "right", "wrong", "refused", "fatal"};

typedef struct {
    tc_cuda_tactic tactic;
    int32_t tactic_index;
    double ms; /* of one run; infinite until it is timed */
    int nodes; /* of all its timed runs, in their graph */
    outcome outcome;
    tc_discrepancy found;
} candidate;

typedef struct {
    tc_cuda_build *build;
    tc_device *device;
    tc_audit audit; /* Its arena also holds the rest. */
    candidate *candidates;
    int count;
    void *scratch, *start, *end, *trace;
} contest;

static tc_status launch_tactic(tc_device *device, const void *args, void *scratch, tc_error *err) {
    const tc_cuda_tactic *tactic = args;
    tc_cuda *cuda = tc_cuda_enter(device);
    cuda->overflow = tactic->overflow;
    return tactic->launch(cuda, tactic, scratch, err);
}

static tc_program program_of(const tc_cuda_tactic *tactic) {
    return (tc_program){tactic->name, launch_tactic, tactic, tactic->scratch_bytes + tactic->plan->workspace_bytes,
                        .audited = true};
}

static void drop(const contest *c, tc_holding kind, void **held) {
    if (*held) c->device->ops->release(c->device, kind, *held);
    *held = NULL;
}

static candidate *enter(contest *c, const tc_cuda_tactic *tactics, int index, tc_cuda_plan *plan) {
    candidate *entered = &c->candidates[c->count++];
    *entered = (candidate){tactics[index], index, INFINITY};
    entered->tactic.plan = plan;
    entered->tactic.overflow = c->build->overflow;
    return entered;
}

static const char *name_of(const candidate *one) {
    return one->tactic.plan->kernel ? one->tactic.plan->kernel : one->tactic.name;
}

/* ---- Trials */

static tc_status audit(contest *c, candidate *one, tc_error *err) {
    const tc_program program = program_of(&one->tactic);
    TC_TRY_IN(tc_audit_run(&c->audit, &program, c->scratch, &one->found, err), err, "checking kernel '%s'",
              name_of(one));
    one->outcome = one->found.wrong ? WRONG : RIGHT;
    if (one->outcome == WRONG) {
        tc_log_write(&c->device->log, TIERCEL_LOG_WARNING, "node '%s': kernel '%s' gives wrong results on this GPU; %s",
                     c->build->node->name, name_of(one), tc_discrepancy_text(&one->found).text);
    }
    return TIERCEL_OK;
}

/* A trap leaves CUDA unusable until the process ends, so only the next process can do without the kernel. */
static tc_status audit_our_kernel(contest *c, candidate *one, tc_error *err) {
    tc_trial trial;
    tc_trial_begin(c->device, one->tactic.plan->kernel, &trial);
    if (trial.failed_once) {
        one->outcome = FATAL;
        if (!c->build->cuda->warned_of_trial) {
            tc_log_write(&c->device->log, TIERCEL_LOG_WARNING,
                         "kernel '%s' is left out, as an earlier load ended in it; to try it again, delete %s",
                         name_of(one), trial.path.text);
        }
        c->build->cuda->warned_of_trial = true;
        return TIERCEL_OK;
    }
    const bool marked = trial.file >= 0;
    const tc_status status = audit(c, one, err);
    tc_trial_end(&trial, status != TIERCEL_DEVICE_FAULT);
    if (marked && status == TIERCEL_DEVICE_FAULT) tc_error_prefix(err, "a new process will do without this kernel");
    return status;
}

/* It is timed in a trace, as it will run: launched one by one, small kernels would be timed by the host's speed. A
 * library may still refuse a plan here. A fault of the GPU itself is an error. */
static tc_status time_runs(contest *c, candidate *one, tc_error *err) {
    const tc_program program = program_of(&one->tactic);
    tc_error refusal;
    drop(c, TC_HOLD_TRACE, &c->trace);
    if (tc_record_program(c->device, &program, c->scratch, TIMED_RUNS, &c->trace, &one->nodes, &refusal) !=
        TIERCEL_OK) {
        one->outcome = REFUSED;
        return tc_cuda_queue.wait(c->device, err);
    }
    TC_TRY(
        tc_cuda_queue.replay(c->device, c->trace, err)); /* untimed: it keeps the GPU busy while the rest is queued */
    TC_TRY(tc_cuda_queue.signal(c->device, c->start, true, err));
    TC_TRY(tc_cuda_queue.replay(c->device, c->trace, err));
    TC_TRY(tc_cuda_queue.signal(c->device, c->end, true, err));
    TC_TRY(tc_cuda_queue.wait(c->device, err));
    TC_TRY(tc_cuda_queue.elapsed(c->device, c->start, c->end, &one->ms, err));
    one->ms /= TIMED_RUNS;
    return TIERCEL_OK;
}

static tc_status prepare(contest *c, const tc_cuda_tactic *tactics, int count, tc_error *err) {
    size_t scratch_bytes = 0;
    for (int index = 0; index < count; index++) {
        tc_cuda_plan *plans[TC_CUDA_MOST_PLANS];
        for (int i = 0, offered = tactics[index].library->offer(c->build->cuda, &tactics[index].problem, plans);
             i < offered; i++)
            scratch_bytes =
                tc_max(scratch_bytes, program_of(&enter(c, tactics, index, plans[i])->tactic).scratch_bytes);
    }
    void *scratch;
    TC_TRY(c->device->ops->alloc(c->device, scratch_bytes, false, &scratch, err));
    c->scratch = scratch;
    TC_TRY(tc_cuda_queue.new_event(c->device, true, &c->start, err));
    TC_TRY(tc_cuda_queue.new_event(c->device, true, &c->end, err));
    return tc_make_up_operands(c->build->capture, c->build->node, err); /* On zeros a GPU clocks higher. */
}

/* The fastest candidate with an outcome from `least` to `most`; NULL if there is none. */
static candidate *fastest(const contest *c, outcome least, outcome most) {
    candidate *best = NULL;
    for (candidate *one = c->candidates; one < c->candidates + c->count; one++) {
        if (one->outcome >= least && one->outcome <= most && (!best || one->ms < best->ms)) best = one;
    }
    return best;
}

static tc_status hold_contest(contest *c, candidate **winner, tc_error *err) {
    for (candidate *one = c->candidates; one < c->candidates + c->count; one++) {
        if (one->tactic.plan->kernel) TC_TRY(audit_our_kernel(c, one, err));
        if (one->outcome <= RIGHT) TC_TRY_IN(time_runs(c, one, err), err, "timing kernel '%s'", name_of(one));
    }
    while ((*winner = fastest(c, UNCHECKED, RIGHT)) && (*winner)->outcome != RIGHT) TC_TRY(audit(c, *winner, err));
    return TIERCEL_OK;
}

/* ---- The cache. A choice is the number of the tactic, and then what its library saved. */

static uint64_t key_of(const contest *c, const tc_cuda_tactic *tactics, int count) {
    uint64_t key = tc_node_signature(c->build->capture, c->build->node);
    for (const tc_cuda_tactic *tactic = tactics; tactic < tactics + count; tactic++)
        key = tc_digest(tc_digest(key, tactic->name, strlen(tactic->name)), &tactic->problem, sizeof tactic->problem);
    return key;
}

static candidate *recall(contest *c, const tc_cuda_tactic *tactics, int count, uint64_t key) {
    const tc_bytes choice = tc_cache_read(c->device, key, &c->audit.arena);
    int32_t index = -1;
    if (choice.bytes && choice.size >= sizeof index) memcpy(&index, choice.bytes, sizeof index);
    if (index < 0 || index >= count) return NULL;
    tc_cuda_plan *plan = tactics[index].library->restore(
        c->build->cuda, &tactics[index].problem, (const char *)choice.bytes + sizeof index, choice.size - sizeof index);
    return plan ? enter(c, tactics, index, plan) : NULL;
}

static void remember(contest *c, const candidate *winner, uint64_t key) {
    size_t size = 0;
    const void *saved = winner->tactic.library->save(winner->tactic.plan, &c->audit.arena, &size);
    char *choice = saved ? tc_arena_alloc(&c->audit.arena, 1, sizeof winner->tactic_index + size) : NULL;
    if (!choice) return;
    memcpy(mempcpy(choice, &winner->tactic_index, sizeof winner->tactic_index), saved, size);
    tc_cache_write(c->device, key, (tc_bytes){choice, sizeof winner->tactic_index + size});
}

static void report(const contest *c, const candidate *winner, uint64_t key) {
    json_t *list = json_array();
    for (const candidate *one = c->candidates; one < c->candidates + c->count; one++) {
        list = tc_json_append(list, json_pack("{s:s, s:s*, s:i, s:i, s:I, s:o, s:s, s:b}", "tactic", one->tactic.name,
                                              "kernel", one->tactic.plan->kernel, "launches", one->tactic.launches,
                                              "graph_nodes", one->nodes / TIMED_RUNS, "workspace_bytes",
                                              (json_int_t)one->tactic.plan->workspace_bytes, "ms",
                                              isfinite(one->ms) ? json_real(one->ms) : json_null(), "outcome",
                                              outcome_names[one->outcome], "chosen", one == winner));
    }
    const tc_node *node = c->build->node;
    char *text;
    tc_error ignored;
    if (tc_json_write(json_pack("{s:s, s:i, s:o, s:o, s:s, s:s, s:s, s:o}", "format", "tiercel-tuning", "version", 1,
                                "device", tc_json_text(c->device->identity), "node", tc_json_text(node->name), "op",
                                node->op->name, "precision", tc_precision_name(node->precision), "shape",
                                tc_shape_text(&node->outputs[0]->shape).text, "candidates", list),
                      &text, &ignored))
        return;
    tc_cache_write_report(c->device, key, text);
    tc_free(text);
}

/* ---- The choice */

static tc_status choose(contest *c, const tc_cuda_tactic *tactics, int count, candidate **winner, tc_error *err) {
    const uint64_t key = key_of(c, tactics, count);
    if ((*winner = recall(c, tactics, count, key))) return TIERCEL_OK;
    TC_TRY(prepare(c, tactics, count, err));
    TC_TRY(hold_contest(c, winner, err));
    if (c->count) report(c, *winner, key);
    if (*winner) return remember(c, *winner, key), TIERCEL_OK;
    if (!(*winner = fastest(c, WRONG, WRONG)) || c->build->capture->keeps_wrong) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_DEVICE_FAULT, "every kernel for it gives wrong results on this GPU; with '%s', %s",
                   name_of(*winner), tc_discrepancy_text(&(*winner)->found).text);
}

static tc_status crown(const contest *c, candidate *winner, tc_error *err) {
    tc_capture *capture = c->build->capture;
    const tc_cuda_tactic *tactic = tc_arena_copy(&capture->graph->arena, &winner->tactic, sizeof *tactic);
    if (!tactic) return tc_out_of_memory(err);
    winner->tactic.plan = NULL;
    TC_TRY(tc_capture_hold(capture, TC_HOLD_OWN, tactic->plan, err));
    *c->build->program = program_of(tactic);
    return TIERCEL_OK;
}

tc_status tc_cuda_tune(tc_cuda_build *build, const tc_cuda_tactic *tactics, int count, tc_error *err) {
    contest c = {build, &build->cuda->base, {build->capture, build->node, .makes_up = true}};
    if (!(c.candidates = TC_NEW(&c.audit.arena, candidate, count * TC_CUDA_MOST_PLANS))) return tc_out_of_memory(err);
    candidate *winner;
    tc_status status = choose(&c, tactics, count, &winner, err);
    if (!status && winner) status = crown(&c, winner, err);
    drop(&c, TC_HOLD_TRACE, &c.trace);
    drop(&c, TC_HOLD_EVENT, &c.start);
    drop(&c, TC_HOLD_EVENT, &c.end);
    drop(&c, TC_HOLD_MEMORY, &c.scratch);
    for (int i = 0; i < c.count; i++) tc_cuda_plan_free(c.candidates[i].tactic.plan);
    tc_arena_release(&c.audit.arena);
    return status;
}

tc_status tc_cuda_no_plan(const tc_cuda_build *build, tc_error *err) {
    const tc_precision precision = build->node->precision;
    if (precision == TC_FP32) return tc_fail(err, TIERCEL_UNSUPPORTED, "NVIDIA's libraries have no plan for it");
    return tc_fail(err, TIERCEL_UNSUPPORTED,
                   "NVIDIA's libraries have no %s plan for it; set precision to fp32, for the graph or for region '%s'",
                   tc_precision_name(precision), build->capture->graph->regions[build->node->region]);
}
