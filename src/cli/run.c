#include <string.h>

#include "base/text.h"
#include "cli/console.h"
#include "cli/dump.h"
#include "cli/picture.h"

typedef struct {
    tc_arguments *arguments;
    tc_subject subject;
    int code; /* the worst so far */
    int failed_frames;
} drive;

static bool lists(const char *list, const char *name) {
    for (char item[64]; tc_next_item(&list, ',', item, sizeof item);) {
        if (strcmp(item, name) == 0) return true;
    }
    return false;
}

static const char *default_outputs(const char *model) {
    size_t i = 0;
    while (strcmp(tiercel_setting_at(model, i)->name, "outputs") != 0) i++;
    return tiercel_setting_at(model, i)->default_text;
}

static tc_status prepare_dump(tc_arguments *arguments, const char *outputs, const char *folder, tc_error *err) {
    if (outputs && !strcmp(outputs, default_outputs(arguments->model))) {
        const char *with_raw = tc_arena_format(&arguments->arena, "%s,raw", outputs);
        TC_TRY(with_raw ? tiercel_options_set(arguments->options, "outputs", with_raw, err) : tc_out_of_memory(err));
    }
    return tc_dump_prepare(folder, err);
}

static tc_status prepare_heads(tc_arguments *arguments, const char *path, tc_error *err) {
    if (!tiercel_options_get(arguments->options, arguments->model, "heads")) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "--npz writes dense heads, and %s has none", arguments->model);
    }
    TC_TRY(tiercel_options_set(arguments->options, "heads", "true", err));
    return tc_heads_prepare(path, err);
}

static tc_status prepare_files(tc_arguments *arguments, tc_error *err) {
    const char *plot = arguments->flags[TC_FLAG_PLOT], *dump = arguments->flags[TC_FLAG_DUMP];
    const char *npz = arguments->flags[TC_FLAG_NPZ];
    const char *outputs = tiercel_options_get(arguments->options, arguments->model, "outputs");
    const char *drawn = tc_is_prompted(arguments) ? "instances" : "detections";
    if (plot && outputs && !lists(outputs, drawn) && !lists(outputs, "masks")) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "--plot draws the %s, which --outputs leaves out", drawn);
    }
    if (plot) TC_TRY(tc_picture_prepare(plot, err));
    if (dump) TC_TRY(prepare_dump(arguments, outputs, dump, err));
    return npz ? prepare_heads(arguments, npz, err) : TIERCEL_OK;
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
    const char *dump = d->arguments->flags[TC_FLAG_DUMP], *npz = d->arguments->flags[TC_FLAG_NPZ];
    if (npz) succeeded(d, tc_console_report(tc_heads_write(result, npz, &err), &err));
    if (dump) succeeded(d, tc_console_report(tc_dump_write(result, dump, &err), &err));
    if (!d->arguments->flags[TC_FLAG_PLOT]) return;
    succeeded(d, tc_console_report(tc_picture_write(d->arguments, &d->subject, frame, result, &err), &err));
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
    const char *const *flags = d->arguments->flags;
    if (status != TIERCEL_OK && is_last && (flags[TC_FLAG_PLOT] || flags[TC_FLAG_DUMP] || flags[TC_FLAG_NPZ])) {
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
    bool going = succeeded(&d, tc_console_report(prepare_files(arguments, &err), &err));
    for (int i = 0; going && i < frames.count; i++) going = run_frame(&d, frames.items[i], i == frames.count - 1);
    if (going && d.failed_frames && frames.count > 1)
        tc_console_say("%d of %d frames failed", d.failed_frames, frames.count);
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
    .flags = TC_TAKES_PROMPTS | TC_TAKES(PLOT) | TC_TAKES(DUMP) | TC_TAKES(NPZ) | TC_TAKES(SET),
    .takes_model = true,
    .min_frames = 1,
    .max_frames = INT_MAX,
    .run = run,
};
