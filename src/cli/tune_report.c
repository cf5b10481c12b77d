#include "cli/tune_report.h"

#include <math.h>

#include "cli/console.h"
#include "cli/verify_workload.h"

static const char *const outcomes[] = {
    [TC_TRIAL_KEPT] = "kept", [TC_TRIAL_FAILED] = "rejected", [TC_TRIAL_SLOWER] = "slower"};

static int searched_frames(const tc_search *s) { return s->workload->frame_count - s->held_out; }

/* Gives NULL unless a gate failed with the region one rung lower. */
static const tc_policy_trial *gate_limit(const tc_search *s, int region) {
    const tc_policy_trial *limit = s->limit[region];
    return limit && limit->outcome == TC_TRIAL_FAILED ? limit : NULL;
}

/* ---- Text */

void tc_tune_print_heading(const tc_search *s) {
    printf("searching on %d frame%s, with %d held out\n", searched_frames(s), searched_frames(s) == 1 ? "" : "s",
           s->held_out);
    static const char *const columns[] = {
        [TC_COST_MEASURED] = "device ms", [TC_COST_ESTIMATED] = "est. ms", [TC_COST_MODELLED] = "cost"};
    if (tc_search_costing(s) == TC_COST_ESTIMATED) {
        printf("Nothing is timed. Times are the high end of the estimate of %s.\n", s->workload->estimator);
    } else if (tc_search_costing(s) == TC_COST_MODELLED) {
        printf("The CPU emulates the rounding, so nothing is timed. The cost model: %s.\n", tc_cost_model_text);
    } else {
        printf("Times are those of %s, measured.\n", s->workload->device);
    }
    printf("\n%-8s  %9s  policy, and its gates (* failed)\n", "", columns[tc_search_costing(s)]);
}

static void print_gates(const tc_verdict *verdict, bool only_failed) {
    if (verdict->fault) printf(" infinity or NaN%s", only_failed ? "" : "*");
    for (int i = 0; i < verdict->count; i++) {
        const tc_gate_finding *finding = &verdict->findings[i];
        const bool failed = finding->state == TC_GATE_FAILED;
        if (!finding->frames || (only_failed && !failed)) continue;
        putchar(' ');
        tc_console_write(stdout, finding->gate->name);
        printf("=%.4g%s", finding->value, failed && !only_failed ? "*" : "");
    }
}

void tc_tune_print_trial(const tc_policy_trial *trial) {
    char cost[32] = "-";
    if (isfinite(trial->cost)) snprintf(cost, sizeof cost, "%.3f", trial->cost);
    printf("%-8s  %9s  %s%s\n%22s", outcomes[trial->outcome], cost, trial->text,
           trial->held_out ? ", on the held-out frames" : "", "");
    print_gates(&trial->verdict, false);
    putchar('\n');
    fflush(stdout);
}

static void print_needs(const tc_search *s) {
    int needy = 0;
    for (int region = 1; tc_search_region(s, region); region++) {
        const tc_policy_trial *limit = gate_limit(s, region);
        if (!limit) continue;
        printf("region %s needs %s; in %s%s:", tc_search_region(s, region), tc_precision_name(s->best->at[region]),
               tc_precision_name(limit->at[region]), limit->held_out ? ", on the held-out frames" : "");
        print_gates(&limit->verdict, true);
        putchar('\n');
        needy++;
    }
    if (!needy) printf("no single region was shown to need more than %s\n", tc_precision_name(s->ladder[0]));
}

void tc_tune_print_outcome(const tc_search *s, const char *path) {
    if (!s->best) {
        printf("\nFAILED: no policy of these precisions passes the gates; nothing was written\n");
        return;
    }
    printf("\n%s, on the %s frames:\n", s->best->text, s->check ? "held-out" : "searched");
    tc_print_verdict(s->check ? &s->check->verdict : &s->best->verdict, s->workload);
    putchar('\n');
    print_needs(s);
    printf("wrote ");
    tc_console_write(stdout, path);
    printf(", for --precision\n");
}

/* ---- JSON */

static const char *cost_key(const tc_search *s) {
    static const char *const keys[] = {
        [TC_COST_MEASURED] = "device_ms", [TC_COST_ESTIMATED] = "estimated_ms", [TC_COST_MODELLED] = "modelled_cost"};
    return keys[tc_search_costing(s)];
}

static json_t *method_json(const tc_search *s) {
    return json_pack("{s:s?, s:s, s:b, s:s*, s:i, s:i}", "model", s->workload->task.model, "device",
                     s->workload->device, "emulated", s->workload->on_cpu, "cost_model",
                     tc_search_costing(s) == TC_COST_MODELLED ? tc_cost_model_text : NULL, "searched_frames",
                     searched_frames(s), "held_out_frames", s->held_out);
}

static json_t *needs_json(const tc_search *s) {
    json_t *needs = json_object();
    for (int region = 1; tc_search_region(s, region); region++) {
        if (!gate_limit(s, region)) continue;
        needs = tc_json_put(needs, tc_search_region(s, region), json_string(tc_precision_name(s->best->at[region])));
    }
    return needs;
}

static json_t *values_json(const tc_verdict *verdict) {
    json_t *values = json_object();
    for (const tc_gate_finding *f = verdict->findings; f < verdict->findings + verdict->count; f++)
        values = tc_json_put(values, f->gate->name,
                             f->frames ? tc_figure_json(f->value) : json_string(tc_gate_state_name(f->state)));
    return values;
}

json_t *tc_tune_notes_json(const tc_search *s) {
    json_t *notes = tc_json_put(method_json(s), cost_key(s), tc_figure_json(s->best->cost));
    notes = tc_json_put(notes, "searched_gates", values_json(&s->best->verdict));
    return s->check ? tc_json_put(notes, "held_out_gates", values_json(&s->check->verdict)) : notes;
}

static json_t *trial_json(const tc_search *s, const tc_policy_trial *trial) {
    json_t *object = json_pack("{s:s, s:s, s:b, s:o}", "policy", trial->text, "outcome", outcomes[trial->outcome],
                               "held_out", trial->held_out, cost_key(s), tc_figure_json(trial->cost));
    return tc_json_merge(object, tc_verdict_json(&trial->verdict, s->workload->frame_names));
}

json_t *tc_tune_json(const tc_search *s, const char *path) {
    json_t *trials = json_array();
    for (int i = 0; i < s->trials.count; i++) trials = tc_json_append(trials, trial_json(s, s->trials.at[i]));
    json_t *object =
        json_pack("{s:i, s:s?, s:o, s:o}", "format", 1, "policy", s->best ? s->best->text : NULL, "file",
                  tc_json_text(s->best ? path : NULL), "needed_more", s->best ? needs_json(s) : json_null());
    return tc_json_put(tc_json_merge(object, method_json(s)), "trials", trials);
}
