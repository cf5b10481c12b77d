#include <limits.h>
#include <string.h>

#include "accuracy/verification.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "cli/verify_nodes.h"
#include "cli/verify_workload.h"

static void print_heading(const tc_verification *v) {
    const int frames = v->reference.frame_count;
    printf("%s in %s%s against ", tc_recording_fact(&v->got, "device"), tc_recording_fact(&v->got, "precision"),
           tc_recording_is_emulated(&v->got) ? " (emulated)" : "");
    tc_console_write(stdout, v->against ? v->against : "cpu in fp32");
    printf(", on %d frame%s\n\n", frames, frames == 1 ? "" : "s");
}

static void print_growth(const tc_verification *v) {
    const tc_growth *growth = &v->growth;
    printf("\n%-12s %-9s %10s  at\n", "region", "precision", "error");
    for (const tc_region_error *own = growth->regions; own < growth->regions + growth->count; own++) {
        printf("%-12s %-9s %10.2e  ", own->region, tc_precision_name(own->precision), own->error);
        tc_console_write(stdout, own->probe);
        putchar('\n');
    }
    if (growth->first < 0) {
        printf("\nFAILED: %s\n", growth->count ? "no region's values differ, so the cause lies after them, in decoding"
                                               : "the reference has no values of this network's regions to compare");
        return;
    }
    printf("\nFAILED: the error first grows in region %s\n", growth->regions[growth->first].region);
}

static void print_text(const tc_verification *v, const tc_workload *workload) {
    const int *tally = v->verdict.tally;
    print_heading(v);
    tc_print_verdict(&v->verdict, workload);
    if (v->verdict.failing_frame >= 0) {
        print_growth(v);
    } else if (!tally[TC_GATE_PASSED]) {
        printf("\nNOT VERIFIED: no gate had anything to compare\n");
    } else {
        printf("\npassed %d of %d gates", tally[TC_GATE_PASSED], v->verdict.count);
        if (tally[TC_GATE_EMPTY]) printf("; %d had nothing to compare", tally[TC_GATE_EMPTY]);
        if (tally[TC_GATE_OFF]) printf("; %d turned off", tally[TC_GATE_OFF]);
        putchar('\n');
    }
}

static tc_status verify_and_print(tc_workload *workload, tc_verification *v, bool as_json, tc_error *err) {
    TC_TRY(tc_verify(workload, v, err));
    if (v->freeze) tc_console_say("the gates and the reference are frozen in %s", v->freeze->path.text);
    if (!v->against && !v->freeze && workload->on_cpu && !strcmp(tc_recording_fact(&v->got, "precision"), "fp32"))
        tc_console_say("the CPU in fp32 is itself the reference: choose another with --device or --precision");
    if (as_json) return tc_console_json(tc_verification_json(v, workload), err);
    print_text(v, workload);
    return TIERCEL_OK;
}

static int verify_by_gates(tc_workload *workload, const tc_arguments *arguments) {
    tc_error err;
    const char *freeze = arguments->flags[TC_FLAG_FREEZE];
    tc_draft frozen = {0};
    tc_verification v = {arguments->flags[TC_FLAG_AGAINST], freeze ? &frozen : NULL};
    tc_status status = freeze ? tc_output_open_new(arguments, freeze, &frozen, &err) : TIERCEL_OK;
    if (status == TIERCEL_OK) status = verify_and_print(workload, &v, arguments->flags[TC_FLAG_JSON], &err);
    int code = tc_console_report(status, &err);
    if (code == TC_EXIT_DONE && !tc_verdict_passes(&v.verdict)) code = TC_EXIT_FAILED;
    tc_draft_close(&frozen);
    tc_verification_release(&v);
    return code;
}

static tc_status check_flags(const char *const *flags, tc_error *err) {
    if (flags[TC_FLAG_AGAINST] && flags[TC_FLAG_FREEZE])
        return tc_fail(err, TIERCEL_BAD_INPUT, "give --freeze or --against, not both");
    if (flags[TC_FLAG_NODES] && (flags[TC_FLAG_AGAINST] || flags[TC_FLAG_FREEZE] || flags[TC_FLAG_GATES]))
        return tc_fail(err, TIERCEL_BAD_INPUT,
                       "--nodes uses no gates, so it goes with none of --gates, --freeze and --against");
    return TIERCEL_OK;
}

static int verify(tc_arguments *arguments) {
    tc_error err;
    int code = tc_console_report(check_flags(arguments->flags, &err), &err);
    if (code != TC_EXIT_DONE) return code;
    tc_workload workload;
    code = tc_workload_from(arguments, &workload);
    if (code == TC_EXIT_DONE) {
        code = arguments->flags[TC_FLAG_NODES] ? tc_verify_nodes(&workload, arguments->flags[TC_FLAG_JSON])
                                               : verify_by_gates(&workload, arguments);
    }
    tc_workload_end(&workload);
    return code;
}

const tc_command tc_command_verify = {
    .name = "verify",
    .summary = "Check a device and precision against fp32",
    .forms = {"MODEL FRAME.json... [--freeze FILE | --against FILE | --nodes]",
              "FILE.onnx --input NAME=FILE.npy... [--freeze FILE | --against FILE | --nodes]"},
    .details =
        "Runs the frames on the chosen device and precision, and on the CPU in fp32, and compares the results by "
        "the gates that matter for the model. Without a GPU, the CPU emulates the precision's rounding. A "
        "failure names the first region where the error grows. The exit code is 1 if a gate fails, or if none "
        "has anything to compare.",
    .flags = TC_TAKES_PROMPTS | TC_TAKES(INPUT) | TC_TAKES(GATES) | TC_TAKES(FREEZE) | TC_TAKES(AGAINST) |
             TC_TAKES(OVERWRITE) | TC_TAKES(NODES) | TC_TAKES(JSON) | TC_TAKES(SET),
    .takes_model = true,
    .takes_graph = true,
    .min_frames = 1,
    .max_frames = INT_MAX,
    .run = verify,
};
