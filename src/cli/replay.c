#include "drives/replay.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/drive_flags.h"
#include "cli/outputs.h"
#include "cli/subject.h"
#include "drives/replay/line.h"
#include "models/model.h"
#include "store/setup.h"

typedef struct {
    tc_arguments *arguments;
    tc_scene_choice scenes;
    tc_destinations destinations;
    tc_subject subject;
    tc_drive *drive;
    tc_replay_report report;
    bool has_begun;

    const char *activity; /* the progress bar's, which began at this time and count */
    double began_ms;
    int began_with;
} request;

static tc_status choose_scenes(const tc_arguments *arguments, tc_scene_choice *choice, tc_error *err) {
    enum { MAX_SHARES = 1000000 };
    const char *share = arguments->flags[TC_FLAG_SHARE];
    *choice = (tc_scene_choice){arguments->values[TC_FLAG_SCENE].items, arguments->values[TC_FLAG_SCENE].count};
    if (!share) return TIERCEL_OK;
    char *end;
    const long number = strtol(share, &end, 10), count = *end == '/' ? strtol(end + 1, &end, 10) : 0;
    if (*end || number < 1 || number > count || count > MAX_SHARES) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "--share takes K/N, with 1 <= K <= N <= %d, not '%s'", MAX_SHARES,
                       share);
    }
    choice->share = (int)number - 1;
    choice->share_count = (int)count;
    return TIERCEL_OK;
}

static tc_status keep_earlier_defaults(request *r, tc_error *err) {
    json_t *first;
    TC_TRY(tc_journal_read_first(&r->destinations.journal, &first, err));
    const int format = tc_line_format(first);
    json_decref(first);
    if (format != 1) return TIERCEL_OK;
    TC_TRY_IN(tc_setup_restore_defaults(r->arguments->model, r->arguments->options, err), err, "'%s'",
              r->destinations.lines);
    return TIERCEL_OK;
}

static tc_status plan(request *r, tc_error *err) {
    tc_arguments *arguments = r->arguments;
    const tc_words paths = arguments->values[TC_FLAG_OUT];
    if (!arguments->frames.count) return tc_fail(err, TIERCEL_BAD_INPUT, "replay needs a DRIVE after the model");
    if (!paths.count) return tc_fail(err, TIERCEL_BAD_INPUT, "replay needs --out PATH, such as --out results.jsonl");
    tc_start start;
    TC_TRY(tc_output_start(arguments, &start, err));
    TC_TRY(choose_scenes(arguments, &r->scenes, err));
    const char *drive = arguments->frames.items[0];
    if (access(drive, R_OK)) { /* A mistyped path must cost no download. */
        return tc_fail(err, TIERCEL_BAD_INPUT, "cannot read '%s': %s", drive, strerror(errno));
    }
    const tc_destination_request wanted = {paths.items, paths.count, start, drive, arguments->info, arguments->options};
    TC_TRY(tc_destinations_claim(&wanted, &arguments->arena, &r->destinations, err));
    return keep_earlier_defaults(r, err);
}

static tc_status open_drive(request *r, tc_error *err) {
    tc_drive_options options;
    TC_TRY(tc_drive_flags_read(r->arguments, &options, err));
    tc_drive_options_suit(&options, r->subject.model);
    return tc_drive_open(r->arguments->frames.items[0], &options, &r->drive, err);
}

/* The flags that decide the results, each under its own name. A calibration counts by what it gives each frame. */
static json_t *flags_json(const tc_arguments *arguments) {
    const uint64_t deciding =
        TC_TAKES(PROMPT) | (TC_TAKES_DRIVE_FLAGS & ~TC_TAKES(CALIBRATION) & ~TC_TAKES(TRUST_CALIBRATION));
    json_t *setup = json_object();
    for (tc_flag flag = 0; flag < TC_FLAG_COUNT; flag++) {
        const tc_words given = arguments->values[flag];
        if (!given.count || !(deciding >> flag & 1)) continue;
        setup = tc_json_put(setup, tc_flag_defs[flag].name, tc_json_texts(given.items, given.count));
    }
    return setup;
}

/* What is wrong with the first frame here would be wrong with all. */
static tc_status check_prompted(const tc_model_info *model, const tiercel_frame *frame, tc_error *err) {
    if (!frame->prompt_count) return tc_fail(err, TIERCEL_BAD_INPUT, "say what to find, with --prompt");
    const tc_camera *camera;
    if (tc_frame_find_lone_image(frame, &camera, err) == TIERCEL_OK) return TIERCEL_OK;
    const char *names[TC_MAX_CAMERAS];
    for (int i = 0; i < frame->camera_count; i++) names[i] = frame->cameras[i].name;
    return tc_fail(err, TIERCEL_BAD_INPUT, "%s looks at one camera; choose with --cameras from %s", model->title,
                   tc_join_names(names, frame->camera_count).text);
}

static tc_status prepare_frame(void *user, tiercel_frame *frame, tc_error *err) {
    request *r = user;
    TC_TRY(tc_frame_apply_flags(r->arguments, frame, err));
    const bool is_first = !r->has_begun;
    r->has_begun = true;
    return is_first && tc_is_prompted(r->arguments) ? check_prompted(&r->subject.model->info, frame, err) : TIERCEL_OK;
}

static void show_progress(void *user, const char *activity, int done, int total) {
    request *r = user;
    if (activity != r->activity || done <= r->began_with) {
        r->activity = activity;
        r->began_ms = tc_now_ms();
        r->began_with = done;
        tc_console_progress(done, total, "%s, %d/%d", activity, done, total);
        return;
    }
    const double rate = 1e3 * (done - r->began_with) / (tc_now_ms() - r->began_ms);
    const long left_s = (long)((total - done) / rate);
    tc_console_progress(done, total, "%s, %d/%d, %.*f a second, %ld:%02ld:%02ld left", activity, done, total,
                        rate < 10 ? 2 : 0, rate, left_s / 3600, left_s / 60 % 60, left_s % 60);
}

static tc_status replay_drive(request *r, tc_error *err) {
    tc_arguments *arguments = r->arguments;
    tc_replay replay = {.model = r->subject.model,
                        .destinations = &r->destinations,
                        .as_polygons = arguments->flags[TC_FLAG_POLYGONS],
                        .user = r,
                        .prepare = prepare_frame,
                        .progress = show_progress,
                        .log = {tc_console_log}};
    TC_TRY(open_drive(r, err));
    TC_TRY(tc_playlist_create(r->drive, &r->scenes, &arguments->arena, &replay.playlist, err));
    TC_TRY(tc_subject_setup(&r->subject, &replay.setup, err));
    if (!(replay.setup = tc_json_merge(replay.setup, flags_json(arguments)))) return tc_out_of_memory(err);
    const tc_status status = tc_replay_run(&replay, &r->report, err);
    json_decref(replay.setup);
    return status;
}

static tc_status print_report(const request *r, tc_error *err) {
    const tc_replay_report *report = &r->report;
    const tc_stage_times *times = &report->times;
    return tc_console_json(json_pack("{s:o, s:i, s:i, s:i, s:i, s:f, s:{s:f, s:f, s:f, s:f}, s:i}", "results",
                                     tc_json_text(r->destinations.lines), "frames", report->done, "failed",
                                     report->failed, "short_of_cameras", report->short_of_cameras, "stored",
                                     report->stored, "wall_ms", times->wall_ms, "stage_ms", "read", times->read_ms,
                                     "decode", times->decode_ms, "run", times->run_ms, "write", times->write_ms,
                                     "decoders", times->decoders),
                           err);
}

static int conclude(const request *r) {
    const tc_replay_report *report = &r->report;
    if (report->short_of_cameras) {
        tc_console_say("%d frame%s lacked a camera, and ran without it; meta.absent names which",
                       report->short_of_cameras, report->short_of_cameras == 1 ? "" : "s");
    }
    tc_console_say("%d frame%s, of which %d failed; the results are in %s", report->done, report->done == 1 ? "" : "s",
                   report->failed, r->destinations.lines);
    for (int i = 0; i < r->destinations.count; i++) tc_console_say("wrote %s", r->destinations.others[i].place.path);
    tc_error err;
    const int code = tc_console_report(r->arguments->flags[TC_FLAG_JSON] ? print_report(r, &err) : TIERCEL_OK, &err);
    return code == TC_EXIT_DONE && report->failed ? TC_EXIT_BAD_INPUT : code;
}

static int run(tc_arguments *arguments) {
    tc_error err;
    request r = {arguments};
    int code = tc_console_report(plan(&r, &err), &err);
    if (code == TC_EXIT_DONE) code = tc_subject_open(arguments, &r.subject);
    if (code == TC_EXIT_DONE) code = tc_console_report(replay_drive(&r, &err), &err);
    if (code == TC_EXIT_DONE) {
        code = conclude(&r);
    } else if (r.report.done) {
        tc_console_say("%d frames are kept in %s, and --resume goes on from there", r.report.done,
                       r.destinations.lines);
    }
    tc_destinations_close(&r.destinations);
    tc_drive_close(r.drive);
    tc_subject_close(&r.subject);
    return code;
}

const tc_command tc_command_replay = {
    .name = "replay",
    .summary = "Run a model over a recorded drive",
    .forms = {"MODEL DRIVE --out PATH [--out PATH]... [--resume | --overwrite]"},
    .details = "DRIVE is a ROS 1 or 2 bag, a nuScenes, Lyft or T4 table set, METEOR's demo scenes, a folder of "
               "frame files, or a video; `tiercel info DRIVE` describes it. The results are always kept as JSON Lines, "
               "beside the first "
               "--out if none ends in .jsonl. From those, --resume goes on after a break, or makes other outputs "
               "without running the model again. A bad frame is reported and counted, and the rest still run. To "
               "score a model on a drive, see `python -m tiercel.score --help`.",
    .flags = TC_TAKES(OUT) | TC_TAKES(POLYGONS) | TC_TAKES(SCENE) | TC_TAKES(SHARE) | TC_TAKES(PROMPT) |
             TC_TAKES(RESUME) | TC_TAKES(OVERWRITE) | TC_TAKES(JSON) | TC_TAKES_DRIVE_FLAGS | TC_TAKES(SET),
    .takes_model = true,
    .max_frames = 1,
    .run = run,
};
