#include <limits.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "cli/tune_report.h"
#include "cli/verify_workload.h"
#include "passes/policy_file.h"

static tc_status read_flags(const tc_arguments *arguments, tc_search *search, tc_error *err) {
    if (tc_find_name("precision", arguments->settings.items, arguments->settings.count) >= 0)
        return tc_fail(err, TIERCEL_BAD_INPUT, "tune chooses the precision; --among limits its choice");
    TC_TRY_IN(tc_search_choose_among(search, arguments->flags[TC_FLAG_AMONG], err), err, "--among");
    const int frames = search->workload->frame_count;
    search->held_out = (frames + 1) / 3;
    TC_TRY(tc_arguments_count(arguments, TC_FLAG_HOLD_OUT, 0, frames - 1, &search->held_out, err));
    if (!search->held_out)
        tc_console_log(NULL, TIERCEL_LOG_WARNING, "no frame is held out, so the policy may fit only those searched");
    return TIERCEL_OK;
}

static tc_status write_policy(const tc_search *search, tc_draft *draft, tc_error *err) {
    char *text;
    TC_TRY(tc_policy_file_text(&search->best->policy, tc_tune_notes_json(search), &text, err));
    const tc_status status = tc_draft_commit_text(draft, text, err);
    free(text);
    return status;
}

static tc_status search_and_write(const tc_arguments *arguments, tc_search *search, tc_draft *draft, tc_error *err) {
    const char *path = arguments->flags[TC_FLAG_POLICY] ? arguments->flags[TC_FLAG_POLICY] : "policy.json";
    const bool as_json = arguments->flags[TC_FLAG_JSON];
    TC_TRY(read_flags(arguments, search, err));
    TC_TRY(tc_output_open_new(arguments, path, draft, err));
    TC_TRY(tc_record_reference(search->workload, (tc_take){.costs = &search->costs}, &search->reference, &search->gates,
                               err));
    TC_TRY(tc_draft_check_name(draft, err)); /* The weights are known to be inputs by now. */
    if (!as_json) tc_tune_print_heading(search);
    search->heard = as_json ? NULL : tc_tune_print_trial;
    TC_TRY(tc_search_run(search, err));
    if (search->best) TC_TRY(write_policy(search, draft, err));
    if (as_json) return tc_console_json(tc_tune_json(search, path), err);
    tc_tune_print_outcome(search, path);
    return TIERCEL_OK;
}

static int tune(tc_arguments *arguments) {
    tc_error err;
    tc_workload workload;
    tc_search search = {&workload};
    tc_draft draft = {0};
    int code = tc_workload_from(arguments, &workload);
    if (code == TC_EXIT_DONE) code = tc_console_report(search_and_write(arguments, &search, &draft, &err), &err);
    if (code == TC_EXIT_DONE && !search.best) code = TC_EXIT_FAILED;
    tc_draft_close(&draft);
    tc_search_release(&search);
    tc_workload_end(&workload);
    return code;
}

const tc_command tc_command_tune = {
    .name = "tune",
    .summary = "Find the fastest precision policy that passes the gates",
    .forms = {"MODEL FRAME.json... [--policy FILE]", "FILE.onnx --input NAME=FILE.npy... [--policy FILE]"},
    .details = "Searches for a precision for each region, from all-bf16 upwards, checks the policy on frames that were "
               "held out from the search, and writes it for --precision. A GPU's policies "
               "are timed. The CPU emulates their rounding, and ranks them by a cost model, or a Blackhole's by their "
               "estimates. The exit code is 1 if no "
               "policy passes.",
    .flags = TC_TAKES_PROMPTS | TC_TAKES(INPUT) | TC_TAKES(POLICY) | TC_TAKES(OVERWRITE) | TC_TAKES(GATES) |
             TC_TAKES(AMONG) | TC_TAKES(HOLD_OUT) | TC_TAKES(JSON) | TC_TAKES(SET),
    .takes_model = true,
    .takes_graph = true,
    .min_frames = 1,
    .max_frames = INT_MAX,
    .run = tune,
};
