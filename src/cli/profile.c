#include <limits.h>
#include <stdlib.h>

#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "cli/profile_views.h"
#include "cli/subject.h"

enum { MAX_RUNS = 100 };

typedef struct {
    tc_arguments *arguments;
    tc_subject subject;
    tiercel_frame *frame; /* the last; NULL for a bare graph */
    json_t *old;          /* to compare with, or NULL */
    json_t *profiles[MAX_RUNS];
    int runs;
    tc_draft trace;
} job;

static tc_status prepare(job *j, tc_error *err) {
    const tc_arguments *arguments = j->arguments;
    const tc_words frames = arguments->frames;
    TC_TRY(tc_arguments_count(arguments, TC_FLAG_RUNS, 1, MAX_RUNS, &j->runs, err));
    if (arguments->flags[TC_FLAG_COMPARE])
        TC_TRY_IN(tc_profile_read(arguments->flags[TC_FLAG_COMPARE], &j->old, err), err, "--compare");
    if (frames.count) TC_TRY(tc_frame_read(arguments, frames.items[frames.count - 1], &j->frame, err));
    const char *trace = arguments->flags[TC_FLAG_TRACE];
    return trace ? tc_output_open_new(arguments, trace, &j->trace, err) : TIERCEL_OK;
}

static tc_status run_unprofiled(const job *j, const tiercel_frame *frame, tc_error *err) {
    tiercel_result *result;
    TC_TRY(tc_subject_run(&j->subject, frame, &result, err));
    tiercel_result_free(result);
    return TIERCEL_OK;
}

static tc_status run_earlier_frame(const job *j, const char *path, tc_error *err) {
    tiercel_frame *frame;
    TC_TRY(tc_frame_read(j->arguments, path, &frame, err));
    const tc_status status = run_unprofiled(j, frame, err);
    if (status != TIERCEL_OK) tc_error_prefix(err, "'%s'", path);
    tiercel_frame_free(frame);
    return status;
}

static tc_status profile_once(const job *j, json_t **out, tc_error *err) {
    const tc_subject *subject = &j->subject;
    char *text;
    TC_TRY(subject->model
               ? tiercel_model_profile(subject->model, j->frame, NULL, &text, err)
               : tiercel_graph_profile(subject->graph, subject->inputs, subject->input_count, NULL, &text, err));
    *out = json_loads(text, 0, NULL);
    tiercel_text_free(text);
    return *out ? TIERCEL_OK : tc_out_of_memory(err);
}

static int by_wall_time(const void *a, const void *b) {
    const double x = tc_member_number(*(json_t *const *)a, "wall_ms");
    const double y = tc_member_number(*(json_t *const *)b, "wall_ms");
    return (x > y) - (x < y);
}

/* One whole run is reported, and no mixture of several, so that its parts still add up. */
static tc_status profile_median(job *j, json_t **median, tc_error *err) {
    const tc_words frames = j->arguments->frames;
    for (int i = 0; i + 1 < frames.count; i++) TC_TRY(run_earlier_frame(j, frames.items[i], err));
    if (j->runs > 1) TC_TRY(run_unprofiled(j, j->frame, err)); /* so that all runs find the same things cached */
    for (int run = 0; run < j->runs; run++) {
        if (j->frame && j->runs > 1) TC_TRY(tc_frame_drive_on(j->frame, run, err));
        TC_TRY(profile_once(j, &j->profiles[run], err));
    }
    qsort(j->profiles, j->runs, sizeof(json_t *), by_wall_time);
    *median = j->profiles[(j->runs - 1) / 2];
    return TIERCEL_OK;
}

static tc_status report(job *j, tc_error *err) {
    const char *const *flags = j->arguments->flags;
    json_t *profile;
    TC_TRY(profile_median(j, &profile, err));
    if (!json_object_get(profile, "phases") && (j->old || j->trace.file))
        return tc_fail(err, TIERCEL_BAD_INPUT, "--compare and --trace need times, and this device only estimates");
    if (j->old && json_object_set_new(profile, "comparison", tc_profile_compare(j->old, profile)))
        return tc_out_of_memory(err);
    if (flags[TC_FLAG_JSON]) {
        TC_TRY(tc_console_json(json_incref(profile), err));
    } else {
        tc_profile_print(profile, flags[TC_FLAG_PROGRAMS]);
    }
    return j->trace.file ? tc_profile_write_trace(profile, &j->trace, err) : TIERCEL_OK;
}

static int profile(tc_arguments *arguments) {
    tc_error err;
    job j = {arguments, .runs = 1};
    int code = tc_console_report(prepare(&j, &err), &err);
    if (code == TC_EXIT_DONE) code = tc_subject_open(arguments, &j.subject);
    if (code == TC_EXIT_DONE) code = tc_console_report(report(&j, &err), &err);
    for (int run = 0; run < j.runs; run++) json_decref(j.profiles[run]);
    tc_draft_close(&j.trace);
    json_decref(j.old);
    tiercel_frame_free(j.frame);
    tc_subject_close(&j.subject);
    return code;
}

const tc_command tc_command_profile = {
    .name = "profile",
    .summary = "Show where a frame's time goes",
    .forms = {"MODEL FRAME.json... [--json] [--trace FILE.json] [--compare OLD.json]",
              "FILE.onnx --input NAME=FILE.npy... [the same flags]"},
    .details = "Runs the frames in order and profiles the last: its phases and transfers, and its programs against "
               "the measured limits of the device. A frame given alone is a first frame, for which nothing is cached. "
               "With --runs it is run once, comes again as N new frames, and the run of median time is shown.",
    .flags = TC_TAKES(INPUT) | TC_TAKES(RUNS) | TC_TAKES(JSON) | TC_TAKES(PROGRAMS) | TC_TAKES(TRACE) |
             TC_TAKES(OVERWRITE) | TC_TAKES(COMPARE) | TC_TAKES_PROMPTS | TC_TAKES(SET),
    .takes_model = true,
    .takes_graph = true,
    .min_frames = 1,
    .max_frames = INT_MAX,
    .run = profile,
};
