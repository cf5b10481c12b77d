#include "live/live.h"

#include <inttypes.h>
#include <malloc.h>
#include <signal.h>

#include "base/text.h"
#include "cli/console.h"
#include "cli/drive_flags.h"
#include "cli/subject.h"

static atomic_bool is_to_stop;

/* A launcher may pass on a signal that its whole group has had, so a second one is no reason to hurry. */
static void on_signal(int number) {
    (void)number;
    atomic_store(&is_to_stop, true);
}

/* A parameter is a setting by the last part of its name, as in Autoware's post_process_params.score_threshold. */
static tc_status apply_parameter(tc_arguments *arguments, const char *path, const char *value, tc_error *err) {
    const char *name = strrchr(path, '.') ? strrchr(path, '.') + 1 : path;
    const tiercel_setting *setting = value ? tc_setting_named(arguments->model, name) : NULL;
    if (setting)
        return tc_was_given(arguments, setting) ? TIERCEL_OK
                                                : tiercel_options_set(arguments->options, setting->name, value, err);
    if (strcmp(path, "use_sim_time") == 0) return TIERCEL_OK;
    tc_log_write(&(tc_log){tc_console_log}, TIERCEL_LOG_WARNING, "the parameter %s is ignored: %s", path,
                 value ? "it is no setting of this model" : "only single values are read");
    return TIERCEL_OK;
}

/* All that can be refused without loading a model. */
static tc_status plan(tc_arguments *arguments, tc_ros_arguments *ros, tc_drive_options *options, tc_live **live,
                      tc_error *err) {
    const tc_words words = arguments->values[TC_FLAG_ROS_ARGS];
    TC_TRY_IN(tc_ros_arguments_parse(words.items, words.count, ros, err), err, "--ros-args");
    const char *name;
    json_t *value;
    json_object_foreach(ros->parameters, name, value)
        TC_TRY(apply_parameter(arguments, name, json_string_value(value), err));
    TC_TRY(tiercel_options_check(arguments->options, arguments->model, err));
    if (tc_is_prompted(arguments) && !arguments->flags[TC_FLAG_PROMPT]) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "say what to find, with --prompt");
    }
    TC_TRY(tc_drive_flags_read(arguments, options, err));
    return tc_live_create(ros, live, err);
}

static tc_status prepare_frame(void *arguments, tiercel_frame *frame, tc_error *err) {
    return tc_frame_apply_flags(arguments, frame, err);
}

/* Left alone, glibc gives each raw image's pages back to the system, which must clear them again for the next. */
static void keep_pages(void) {
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 32 << 20); /* the most that it allows */
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    mallopt(M_TOP_PAD, 64 << 20); /* A thread's emptied heap is kept only up to this. */
#endif
}

static int run_node(tc_live *live, tc_live_request *request) {
    tc_drive_options_suit(&request->options, request->model);
    keep_pages();
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);
    tc_error err;
    tc_live_report report;
    const int code = tc_console_report(tc_live_run(live, request, &report, &err), &err);
    if (code == TC_EXIT_BAD_INPUT) return code;
    tc_console_say("results: %" PRId64 "; frames dropped: %" PRId64 "; failed: %" PRId64, report.results,
                   report.dropped, report.failed);
    return code;
}

static int run(tc_arguments *arguments) {
    tc_error err;
    tc_ros_arguments ros;
    tc_subject subject = {0};
    tc_live *live = NULL;
    tc_live_request request = {.prepare = prepare_frame, .user = arguments, .is_to_stop = &is_to_stop};
    int code = tc_console_report(plan(arguments, &ros, &request.options, &live, &err), &err);
    if (code == TC_EXIT_DONE) code = tc_subject_open(arguments, &subject);
    request.model = subject.model;
    if (code == TC_EXIT_DONE) code = run_node(live, &request);
    tc_live_free(live);
    tc_subject_close(&subject);
    tc_ros_arguments_release(&ros);
    return code;
}

const tc_command tc_command_live = {
    .name = "live",
    .summary = "Run a model as a node of a running ROS 2 system",
    .forms = {"MODEL [--cameras NAME=SOURCE,...] [--ros-args ...]"},
    .details =
        "Finds the cameras, their calibration and the vehicle's motion among the system's topics, as replay does "
        "in a bag, and publishes each result under /tiercel, until SIGTERM or Ctrl-C. If the model is slower "
        "than the cameras, the newest frame runs. It says what it is waiting for, also on /diagnostics. It "
        "speaks DDS itself, and heeds ROS_DOMAIN_ID, ROS_AUTOMATIC_DISCOVERY_RANGE, ROS_STATIC_PEERS, "
        "ROS_LOCALHOST_ONLY and CYCLONEDDS_URI.",
    .flags = TC_TAKES(PROMPT) | TC_TAKES_DRIVE_FLAGS | TC_TAKES(ROS_ARGS) | TC_TAKES(SET),
    .takes_model = true,
    .run = run,
};
