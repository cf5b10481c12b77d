#include "accuracy/search.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

/* A policy that is slower than the fastest by less than this share counts as its equal. */
static const double timing_noise = 0.01;

/* The policies that passed, each one step on from the one before. */
typedef struct {
    const tc_policy_trial *trials[TC_MAX_REGIONS];
    int regions[TC_MAX_REGIONS]; /* that each step lowered */
    int count;
} descent;

tc_status tc_search_choose_among(tc_search *search, const char *precisions, tc_error *err) {
    static const tc_precision cheapest_first[TC_PRECISIONS] = {TC_BFLOAT16, TC_FP16, TC_TF32, TC_BF16X3, TC_FP32};
    unsigned chosen = precisions ? 0 : search->workload->precisions;
    for (char name[32]; precisions && tc_next_item(&precisions, ',', name, sizeof name);) {
        tc_precision precision;
        TC_TRY(tc_precision_find(name, &precision, err));
        chosen |= 1U << precision;
    }
    for (int i = 0; i < TC_PRECISIONS; i++) {
        if (chosen >> cheapest_first[i] & 1) search->ladder[search->rungs++] = cheapest_first[i];
    }
    return TIERCEL_OK;
}

const char *tc_search_region(const tc_search *search, int region) {
    return json_string_value(json_array_get(json_object_get(search->reference.about, "regions"), region - 1));
}

/* ---- One trial */

/* A region that runs nothing for a frame is left out of every policy. */
static bool has_work(const tc_search *s, int region) { return region && s->costs.at[region][TC_FP32] > 0; }

/* The commonest precision stands for the whole graph, so that the text is short. */
static tc_status spell_policy(tc_search *s, tc_policy_trial *trial, tc_error *err) {
    int uses[TC_PRECISIONS] = {0};
    for (int region = 0; region < TC_MAX_REGIONS; region++) uses[trial->at[region]] += has_work(s, region);
    tc_policy *policy = &trial->policy;
    policy->whole = s->ladder[0];
    for (int rung = 1; rung < s->rungs; rung++) {
        if (uses[s->ladder[rung]] > uses[policy->whole]) policy->whole = s->ladder[rung];
    }
    for (int region = 0; region < TC_MAX_REGIONS; region++) {
        if (!has_work(s, region)) trial->at[region] = policy->whole;
        if (trial->at[region] != policy->whole)
            TC_TRY(tc_policy_add_exception(policy, tc_search_region(s, region), trial->at[region], err));
    }
    strncat(policy->graph.text, tc_recording_fact(&s->reference, "graph_hash"), sizeof policy->graph.text - 1);
    trial->text = tc_policy_text(policy, &s->arena);
    return trial->text ? TIERCEL_OK : tc_out_of_memory(err);
}

static double modelled_cost(const tc_search *s, const tc_policy_trial *trial) {
    double cost = 0;
    for (int region = 0; region < TC_MAX_REGIONS; region++) cost += s->costs.at[region][trial->at[region]];
    return cost;
}

/* The held-out frames follow the others, which are run first for the history that they leave. */
static tc_status measure(tc_search *s, tc_policy_trial *trial, tc_error *err) {
    const int all = s->workload->frame_count, searched = all - s->held_out;
    const tc_costing costing = tc_search_costing(s);
    trial->cost = costing == TC_COST_MODELLED ? modelled_cost(s, trial) : NAN;
    if (costing == TC_COST_ESTIMATED) TC_TRY(tc_estimate_policy(s->workload, trial->text, &trial->cost, err));
    const tc_take take = {.precision = trial->text,
                          .frame_count = trial->held_out ? all : searched,
                          .device_ms = costing == TC_COST_MEASURED ? &trial->cost : NULL};
    tc_recording got;
    tc_status status = tc_record_take(s->workload, &take, &got, err);
    if (status == TIERCEL_OK)
        status =
            tc_judge(s->gates, &s->reference, &got, trial->held_out ? searched : 0, &s->arena, &trial->verdict, err);
    tc_recording_release(&got);
    TC_TRY(status);
    if (tc_verdict_passes(&trial->verdict) || trial->verdict.failing_frame >= 0) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "no gate has anything to compare on the %s frames; give others",
                   trial->held_out ? "held-out" : "searched");
}

/* A policy that passes is kept if it costs at most `budget`. None is run twice on the same frames. */
static tc_status try_policy(tc_search *s, const tc_precision *at, bool held_out, double budget,
                            const tc_policy_trial **out, tc_error *err) {
    tc_policy_trial *trial = TC_NEW(&s->arena, tc_policy_trial, 1);
    tc_policy_trial **all = tc_arena_grow(&s->arena, s->trials.at, s->trials.count, &s->trials.capacity, sizeof trial);
    if (!trial || !all) return tc_out_of_memory(err);
    s->trials.at = all;
    memcpy(trial->at, at, sizeof trial->at);
    trial->held_out = held_out;
    TC_TRY(spell_policy(s, trial, err));
    for (int i = 0; i < s->trials.count; i++) {
        *out = all[i];
        if (all[i]->held_out == held_out && !strcmp(all[i]->text, trial->text)) return TIERCEL_OK;
    }
    TC_TRY(measure(s, trial, err));
    trial->outcome = !tc_verdict_passes(&trial->verdict) ? TC_TRIAL_FAILED
                     : trial->cost > budget              ? TC_TRIAL_SLOWER
                                                         : TC_TRIAL_KEPT;
    *out = all[s->trials.count++] = trial;
    if (s->heard) s->heard(trial);
    return TIERCEL_OK;
}

/* ---- The steps */

static int dearest_region(const tc_search *s, tc_precision precision, unsigned done) {
    int dearest = 0;
    for (int region = 0; region < TC_MAX_REGIONS; region++) {
        if (!has_work(s, region) || done >> region & 1) continue;
        if (!dearest || s->costs.at[region][precision] > s->costs.at[dearest][precision]) dearest = region;
    }
    return dearest;
}

/* From a uniform policy at rung `top`, takes each region in turn as low as it will go. */
static tc_status descend(tc_search *s, int top, descent *kept, tc_error *err) {
    const double slack = 1 + (tc_search_costing(s) == TC_COST_MEASURED ? timing_noise : 0);
    double fastest = kept->trials[0]->cost;
    unsigned done = 0;
    for (int region; (region = dearest_region(s, s->ladder[top], done)); done |= 1U << region) {
        tc_precision at[TC_MAX_REGIONS];
        memcpy(at, kept->trials[kept->count - 1]->at, sizeof at);
        for (int rung = 0; rung < top; rung++) {
            const tc_policy_trial *trial;
            at[region] = s->ladder[rung];
            TC_TRY(try_policy(s, at, false, slack * fastest, &trial, err));
            if (trial->outcome == TC_TRIAL_KEPT) {
                kept->regions[kept->count] = region;
                kept->trials[kept->count++] = trial;
                fastest = fmin(fastest, trial->cost);
                break;
            }
            s->limit[region] = trial;
        }
    }
    return TIERCEL_OK;
}

/* Takes the steps back, last first, until a policy also passes on the held-out frames. That shows only the last step
 * taken back to have been too far. */
static tc_status confirm(tc_search *s, const descent *kept, tc_error *err) {
    for (int step = kept->count - 1; step >= 0; step--) {
        const tc_policy_trial *trial = kept->trials[step], *refused = s->check;
        if (s->held_out) TC_TRY(try_policy(s, trial->at, true, INFINITY, &s->check, err));
        if (!s->held_out || s->check->outcome == TC_TRIAL_KEPT) {
            if (step + 1 < kept->count) s->limit[kept->regions[step + 1]] = refused;
            s->best = trial;
            return TIERCEL_OK;
        }
        s->limit[kept->regions[step]] = NULL;
    }
    memset(s->limit, 0, sizeof s->limit);
    return TIERCEL_OK;
}

tc_status tc_search_run(tc_search *s, tc_error *err) {
    bool descended = false;
    for (int rung = 0; rung < s->rungs && !s->best; rung++) {
        tc_precision at[TC_MAX_REGIONS];
        for (int region = 0; region < TC_MAX_REGIONS; region++) at[region] = s->ladder[rung];
        descent kept = {.count = 1};
        TC_TRY(try_policy(s, at, false, INFINITY, &kept.trials[0], err));
        if (kept.trials[0]->outcome != TC_TRIAL_KEPT) continue;
        /* Once the held-out frames have refused a whole descent, the searched ones are too easy to guide another. */
        if (!descended) TC_TRY(descend(s, rung, &kept, err));
        descended = true;
        TC_TRY(confirm(s, &kept, err));
    }
    return TIERCEL_OK;
}

void tc_search_release(tc_search *search) {
    tc_recording_release(&search->reference);
    tc_arena_release(&search->arena);
}
