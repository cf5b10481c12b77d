/* The search for the fastest policy that passes the gates. docs/precision.md gives its steps. */
#pragma once

#include "accuracy/recorder.h"

typedef enum { TC_TRIAL_KEPT, TC_TRIAL_FAILED, TC_TRIAL_SLOWER } tc_trial_outcome;

typedef struct {
    tc_precision at[TC_MAX_REGIONS]; /* by the graph's regions */
    tc_policy policy;
    const char *text; /* of the policy */
    bool held_out;    /* it was judged on the frames that the search did not see */
    double cost;      /* on the CPU by the cost model, and else in milliseconds; NaN if it could not be timed */
    tc_verdict verdict;
    tc_trial_outcome outcome;
} tc_policy_trial;

typedef struct {
    tc_workload *workload;
    tc_recording reference; /* of all frames */
    tc_region_costs costs;
    tc_gates gates;
    tc_precision ladder[TC_PRECISIONS]; /* those to choose among, cheapest first */
    int rungs;
    int held_out;                                /* how many frames, from the end */
    void (*heard)(const tc_policy_trial *trial); /* optional; as each trial ends */

    /* What it found, in `arena`: */
    tc_arena arena;
    TC_LIST(tc_policy_trial *) trials;
    const tc_policy_trial *best;                  /* NULL if no policy passes */
    const tc_policy_trial *check;                 /* the same on the held-out frames; NULL if there are none */
    const tc_policy_trial *limit[TC_MAX_REGIONS]; /* why a region is not one rung lower; NULL if no trial shows that */
} tc_search;

/* `precisions` lists them in any order. NULL is all that the device has. */
tc_status tc_search_choose_among(tc_search *search, const char *precisions, tc_error *err);

tc_status tc_search_run(tc_search *search, tc_error *err);
typedef enum { TC_COST_MEASURED, TC_COST_ESTIMATED, TC_COST_MODELLED } tc_costing;

static inline tc_costing tc_search_costing(const tc_search *search) {
    const tc_workload *workload = search->workload;
    return workload->estimator ? TC_COST_ESTIMATED : workload->on_cpu ? TC_COST_MODELLED : TC_COST_MEASURED;
}

void tc_search_release(tc_search *search); /* with its reference */

/* Regions are numbered from 1, as in the graph. NULL past the end. */
const char *tc_search_region(const tc_search *search, int region);
