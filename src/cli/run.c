#include <string.h>

#include "base/text.h"
#include "cli/console.h"
#include "cli/dump.h"
#include "cli/picture.h"

typedef struct {
    tc_arguments *arguments;
    tc_subject subject;
    tc_draft plot, npz;
    tc_dump dump;
    int code; /* the worst so far */
    int failed_frames;
} drive;

static const char *default_outputs(const char *model) {
    size_t i = 0;
    while (strcmp(tiercel_setting_at(model, i)->name, "outputs") != 0) i++;
    return tiercel_setting_at(model, i)->default_text;
}

static tc_status ask_for_raw_outputs(tc_arguments *arguments, const char *outputs, tc_error *err) {
    if (!outputs || strcmp(outputs, default_outputs(arguments->model)) != 0) return TIERCEL_OK;
    const char *with_raw = tc_arena_format(&arguments->arena, "%s,raw", outputs);
    return with_raw ? tiercel_options_set(arguments->options, "outputs", with_raw, err) : tc_out_of_memory(err);
}

static tc_status ask_for_heads(tc_arguments *arguments, tc_error *err) {
    if (!tiercel_options_get(arguments->options, arguments->model, "heads")) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "--npz writes dense heads, and %s has none", arguments->model);
    }
    return tiercel_options_set(arguments->options, "heads", "true", err);
}

static tc_status open_files(drive *d, tc_error *err) {
    tc_arguments *arguments = d->arguments;
    const char *plot = arguments->flags[TC_FLAG_PLOT], *npz = arguments->flags[TC_FLAG_NPZ];
    const char *outputs = tiercel_options_get(arguments->options, arguments->model, "outputs");
    const unsigned results = arguments->info->results;
    const char *drawn = results & TC_GIVES(ANSWERS)                           ? "instances"
                        : results & (TC_GIVES(DETECTIONS) | TC_GIVES(AGENTS)) ? "detections"
                                                                              : NULL;
    if (plot && drawn && outputs && !tc_list_has(outputs, drawn) && !tc_list_has(outputs, "masks")) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "--plot draws the %s, which --outputs leaves out", drawn);
    }
    if (arguments->flags[TC_FLAG_DUMP]) TC_TRY(ask_for_raw_outputs(arguments, outputs, err));
    if (npz) TC_TRY(ask_for_heads(arguments, err));
    if (plot) TC_TRY(tc_picture_open(arguments, &d->plot, err));
    if (npz) TC_TRY(tc_output_open(arguments, npz, &d->npz, err));
    return tc_dump_open(arguments, &d->dump, err);
}

/* Exit code 2 promises that mending the input mends the run, so any other failure outranks it. */
static bool succeeded(drive *d, int code) {
    if (code != TC_EXIT_DONE && d->code != TC_EXIT_FAILED) d->code = code;
    return code == TC_EXIT_DONE;
}

static void report_frame(drive *d, const char *path, tc_error *err) {
    if (!strstr(err->message, path)) tc_error_prefix(err, "%s", path);
    succeeded(d, tc_console_report(err->status, err));
    d->failed_frames++;
}

static void write_files(drive *d, const tiercel_frame *frame, const tiercel_result *result) {
    tc_error err;
    if (d->npz.file) succeeded(d, tc_console_report(tc_heads_write(result, &d->npz, &err), &err));
    if (d->dump.folder) succeeded(d, tc_console_report(tc_dump_write(&d->dump, result, &err), &err));
    if (!d->plot.file) return;
    succeeded(d, tc_console_report(tc_picture_write(d->arguments, &d->subject, frame, result, &d->plot, &err), &err));
}

/* Returns whether there is any point in going on. */
static bool run_frame(drive *d, const char *path, bool is_last) {
    tc_error err;
    tiercel_frame *frame;
    tiercel_result *result = NULL;
    tc_status status = tc_frame_read(d->arguments, path, &frame, &err);

    /* The model waits for the first readable frame, so that a mistyped path costs no download. */
    bool going = status != TIERCEL_OK || d->subject.model || succeeded(d, tc_subject_open(d->arguments, &d->subject));
    if (going && status == TIERCEL_OK) status = tc_subject_run(&d->subject, frame, &result, &err);
    if (status != TIERCEL_OK) report_frame(d, path, &err);
    if (result) going = succeeded(d, tc_console_report(tc_console_result(result, &err), &err));
    if (result && going && is_last) write_files(d, frame, result);
    if (status != TIERCEL_OK && is_last && (d->plot.file || d->dump.folder || d->npz.file)) {
        tc_console_say("no file was written: --plot, --dump and --npz show the last frame");
    }
    tiercel_result_free(result);
    tiercel_frame_free(frame);
    return going;
}

static int run(tc_arguments *arguments) {
    tc_error err;
    drive d = {arguments};
    const tc_words frames = arguments->frames;
    bool going = succeeded(&d, tc_console_report(open_files(&d, &err), &err));
    for (int i = 0; going && i < frames.count; i++) going = run_frame(&d, frames.items[i], i == frames.count - 1);
    if (going && d.failed_frames && frames.count > 1)
        tc_console_say("%d of %d frames failed", d.failed_frames, frames.count);
    tc_draft_close(&d.plot);
    tc_draft_close(&d.npz);
    tc_dump_close(&d.dump);
    tc_subject_close(&d.subject);
    return d.code;
}

const tc_command tc_command_run = {
    .name = "run",
    .summary = "Run a model on frames",
    .forms = {"MODEL FRAME.json... [--plot FILE.png] [--dump DIR] [--npz FILE.npz]",
              "sam3 --image FILE --prompt TEXT... [--plot FILE.png] [--dump DIR]"},
    .details =
        "Runs the frames in order and prints one JSON line for each. A bad frame is reported and the rest still "
        "run. --plot, --dump and --npz show the last frame. Without --weights, the released weights are downloaded "
        "once; --weights demo is a small shipped BEVDet that knows rendered scenes only.",
    .flags = TC_TAKES_PROMPTS | TC_TAKES(PLOT) | TC_TAKES(DUMP) | TC_TAKES(NPZ) | TC_TAKES(OVERWRITE) | TC_TAKES(SET),
    .takes_model = true,
    .min_frames = 1,
    .max_frames = INT_MAX,
    .run = run,
};
