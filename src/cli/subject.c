#include "cli/subject.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/image_folder.h"
#include "formats/npy.h"
#include "models/frame.h"
#include "photos/photo.h"
#include "store/inputs.h"
#include "store/setup.h"

const tiercel_setting *tc_setting_named(const char *model, const char *name) {
    const tiercel_setting *setting;
    for (size_t i = 0; (setting = tiercel_setting_at(model, i)); i++) {
        if (!strcmp(name, setting->name) || (setting->alias && !strcmp(name, setting->alias))) break;
    }
    return setting;
}

bool tc_was_given(const tc_arguments *arguments, const tiercel_setting *setting) {
    const tc_words given = arguments->settings;
    return tc_find_name(setting->name, given.items, given.count) >= 0 ||
           (setting->alias && tc_find_name(setting->alias, given.items, given.count) >= 0);
}

bool tc_wants_parity(const tc_arguments *arguments) {
    const char *text = tiercel_options_get(arguments->options, arguments->model, "parity");
    bool parity = false;
    return text && tc_parse_boolean(text, &parity) && parity;
}

void tc_subject_offer_other_weights(const tc_release *release) {
    tc_console_say("if you have the files, name them with --weights PATH or %s", release->folder_variable);
    if (!release->demo) return;
    tc_console_say("to try things out, --weights demo is a small shipped model that knows rendered scenes only");
}

int tc_subject_find_weights(const tc_arguments *arguments, tc_weights *weights) {
    const tc_release *release = arguments->info->release;
    if (!release) return TC_EXIT_DONE; /* The library takes the setting as it is. */

    tc_error err;
    const char *given = tiercel_options_get(arguments->options, arguments->model, "weights");
    tc_status status = tc_hub_obtain(release, given, &tc_console_listener, weights, &err);
    if (status == TIERCEL_OK) status = tiercel_options_set(arguments->options, "weights", weights->path.text, &err);
    const int code = tc_console_report(status, &err);
    if (weights->source == TC_WEIGHTS_MISSING) tc_subject_offer_other_weights(release);
    return code;
}

static int open_model(const tc_arguments *arguments, tc_subject *subject) {
    tc_weights weights = {0};
    int code = tc_subject_find_weights(arguments, &weights);
    if (code != TC_EXIT_DONE) return code;

    tc_error err;
    const size_t inputs_before = tc_inputs_count();
    const double start = tc_now_ms();
    const tc_status status = tiercel_model_open(arguments->model, arguments->options, &subject->model, &err);
    subject->load_ms = tc_now_ms() - start;
    subject->files = tc_inputs_after(inputs_before);
    code = tc_console_report(status, &err);
    const tc_release *release = arguments->info->release;
    if (status != TIERCEL_BAD_MODEL || !release) return code;
    if (weights.source == TC_WEIGHTS_CACHED) {
        tc_console_say("`tiercel pull %s` checks the cached files and replaces a damaged one", release->model);
    } else if (!tc_was_given(arguments, tc_setting_named(release->model, "weights"))) {
        tc_console_say("the environment chose these weights, by %s or the like; --weights overrides it",
                       release->folder_variable);
    }
    return code;
}

/* A name and a path may both hold an equals sign, so the split is where the rest is a file. */
static const char *find_split(const char *word) {
    for (const char *equals = word; (equals = strchr(equals + 1, '='));) {
        if (access(equals + 1, F_OK) == 0) return equals;
    }
    return strchr(word, '=');
}

static tc_status read_input(const char *word, tc_arena *arena, tiercel_tensor *input, tc_error *err) {
    const char *equals = find_split(word), *name = tc_arena_text(arena, word, equals - word);
    tc_tensor *tensor = TC_NEW(arena, tc_tensor, 1);
    if (!name || !tensor) return tc_out_of_memory(err);
    TC_TRY_IN(tc_npy_read(equals + 1, arena, tensor, err), err, "input '%s'", name);
    *input = (tiercel_tensor){name, (tiercel_dtype)tensor->dtype, tensor->shape.rank, tensor->shape.dim, tensor->data};
    return TIERCEL_OK;
}

tc_status tc_subject_read_inputs(tc_arguments *arguments, tiercel_tensor **inputs, tc_error *err) {
    *inputs = TC_NEW(&arguments->arena, tiercel_tensor, arguments->inputs.count + 1);
    if (!*inputs) return tc_out_of_memory(err);
    for (int i = 0; i < arguments->inputs.count; i++)
        TC_TRY(read_input(arguments->inputs.items[i], &arguments->arena, &(*inputs)[i], err));
    return TIERCEL_OK;
}

static tc_status open_graph(tc_arguments *arguments, tc_subject *subject, tc_error *err) {
    const size_t count = subject->input_count = arguments->inputs.count;
    TC_TRY(tc_subject_read_inputs(arguments, &subject->inputs, err));
    const double start = tc_now_ms();
    TC_TRY(tiercel_graph_open(arguments->graph, subject->inputs, count, arguments->options, &subject->graph, err));
    subject->load_ms = tc_now_ms() - start;
    return TIERCEL_OK;
}

int tc_subject_open(tc_arguments *arguments, tc_subject *subject) {
    tc_error err;
    *subject = (tc_subject){0};
    if (arguments->model) return open_model(arguments, subject);
    return tc_console_report(open_graph(arguments, subject, &err), &err);
}

void tc_subject_close(tc_subject *subject) {
    tiercel_model_close(subject->model);
    tiercel_graph_close(subject->graph);
    json_decref(subject->files);
}

tc_status tc_subject_run(const tc_subject *subject, const tiercel_frame *frame, tiercel_result **out, tc_error *err) {
    if (subject->model) return tiercel_model_run(subject->model, frame, out, err);
    return tiercel_graph_run(subject->graph, subject->inputs, subject->input_count, out, err);
}

tc_status tc_subject_setup(const tc_subject *subject, json_t **out, tc_error *err) {
    return tc_setup_describe(subject->model, subject->files, out, err);
}

tc_status tc_frame_apply_flags(const tc_arguments *arguments, tiercel_frame *frame, tc_error *err) {
    const tiercel_setting *setting;
    for (size_t i = 0; (setting = tiercel_setting_at(arguments->model, i)); i++) {
        if (!setting->per_call || !tc_was_given(arguments, setting)) continue;
        const char *value = tiercel_options_get(arguments->options, arguments->model, setting->name);
        TC_TRY(tiercel_frame_set_param(frame, setting->name, value, err));
    }
    const tc_words prompts = arguments->values[TC_FLAG_PROMPT];
    if (prompts.count) tiercel_frame_clear_prompts(frame);
    for (int i = 0; i < prompts.count; i++)
        TC_TRY(tiercel_frame_add_prompt(frame, prompts.items[i], NULL, NULL, 0, err));
    return TIERCEL_OK;
}

static tc_status load_lone_image(const tc_arguments *arguments, const char *path, tiercel_frame *frame, tc_error *err) {
    if (!arguments->flags[TC_FLAG_PROMPT]) return tc_fail(err, TIERCEL_BAD_INPUT, "say what to find, with --prompt");
    return tc_frame_load_image(frame, TC_LONE_CAMERA, path, err);
}

/* Checks the prompts as the model will, but before gigabytes are loaded. */
static tc_status check_prompts(const tc_arguments *arguments, const tiercel_frame *frame, tc_error *err) {
    tiercel_frame copy;
    const tc_camera *camera;
    return tc_frame_find_prompted(tc_wants_parity(arguments) ? tc_frame_as_stored(frame, &copy) : frame,
                                  frame->has_stream, &camera, err);
}

static tc_status fill_frame(const tc_arguments *arguments, const char *path, tiercel_frame *frame, tc_error *err) {
    const tc_words images = arguments->values[TC_FLAG_IMAGE];
    const bool prompted = tc_is_prompted(arguments);
    const bool is_image = prompted && (tc_is_image_file(path) || tc_find_name(path, images.items, images.count) >= 0);
    if (prompted && tc_is_folder(path)) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' is a folder; `tiercel label` takes one", path);
    }
    TC_TRY(is_image ? load_lone_image(arguments, path, frame, err) : tc_frame_load(frame, path, err));
    TC_TRY(tc_frame_apply_flags(arguments, frame, err));
    return prompted ? check_prompts(arguments, frame, err) : TIERCEL_OK;
}

tc_status tc_frame_read(const tc_arguments *arguments, const char *path, tiercel_frame **out, tc_error *err) {
    TC_TRY(tiercel_frame_create(out, err));
    tc_frame_accept_photos(*out);
    const tc_status status = fill_frame(arguments, path, *out, err);
    if (status == TIERCEL_OK) return TIERCEL_OK;
    tiercel_frame_free(*out);
    *out = NULL;
    return status;
}

tc_status tc_frame_drive_on(tiercel_frame *frame, int step, tc_error *err) {
    const double radius_m = 200, speed_m_s = 8, time_s = 0.5 * step, yaw = speed_m_s * time_s / radius_m;
    const double c = cos(yaw), s = sin(yaw);
    const double pose[16] = {c, -s, 0, radius_m * s, s, c, 0, radius_m * (1 - c), 0, 0, 1, 0, 0, 0, 0, 1};
    return tiercel_frame_set_stream(frame, "bench", false, &time_s, pose, err);
}
