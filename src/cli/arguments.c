#include "cli/arguments.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "cli/console.h"
#include "drives/drive.h"

const tc_flag_def tc_flag_defs[TC_FLAG_COUNT] = {
    [TC_FLAG_INPUT] = {"--input", "NAME=FILE.npy...", "the inputs of an ONNX graph"},
    [TC_FLAG_IMAGE] = {"--image", "FILE", "for SAM 3: an image in place of a frame file"},
    [TC_FLAG_PROMPT] = {"--prompt", "TEXT", "for SAM 3: what to find, in place of a frame's prompts; may be repeated"},
    [TC_FLAG_DUMP] = {"--dump", "DIR", "write the raw network outputs there, each as NAME.npy"},
    [TC_FLAG_NPZ] = {"--npz", "FILE.npz", "write METEOR's dense heads there"},
    [TC_FLAG_PLOT] = {"--plot", "FILE.png", "draw the result on the camera images and from above"},
    [TC_FLAG_OUT] = {"--out", "PATH",
                     "FILE.jsonl, FILE.json (nuScenes, or SAM 3's COCO), FILE.yaml (YOLO), FILE.mcap, FILE.mp4 or "
                     "FOLDER/; may be repeated. "
                     "For a folder of images, one FILE.json"},
    [TC_FLAG_POLYGONS] = {"--polygons", NULL, "write COCO's masks as polygons, and not in run-length form"},
    [TC_FLAG_SCENE] = {"--scene", "NAME", "only this scene; may be repeated"},
    [TC_FLAG_SHARE] = {"--share", "K/N", "deal the scenes into N runs of about equal length, and take the Kth"},
    [TC_FLAG_RESUME] = {"--resume", NULL, "keep the results that are there, and go on after them"},
    [TC_FLAG_OVERWRITE] = {"--overwrite", NULL, "replace the files that are there, but never an input"},
    [TC_FLAG_CAMERAS] = {"--cameras", "NAME=SOURCE,...",
                         "which topic or channel is which camera; default: by name or direction"},
    [TC_FLAG_CALIBRATION] = {"--calibration", "PATH",
                             "a calibration of ROS, OpenCV, Kalibr or Autoware, or a folder of them; may be repeated"},
    [TC_FLAG_TRUST_CALIBRATION] = {"--trust-calibration", NULL,
                                   "only warn of what looks like a mistake in the calibration"},
    [TC_FLAG_EGO_FRAME] = {"--ego-frame", "FRAME", "the vehicle's frame in a bag or a sensor kit; default: base_link"},
    [TC_FLAG_ODOMETRY] = {"--odometry", "TOPIC", "take a bag's motion from this odometry or twist"},
    [TC_FLAG_SYNC_MS] = {"--sync-ms", "N",
                         "how far in time an image may be from its frame; default: " TC_TEXT_OF(TC_DRIVE_SYNC_MS)},
    [TC_FLAG_ROS_ARGS] = {"--ros-args", "...",
                          "ROS's own arguments, up to -- or the end: -r FROM:=TO, -p NAME:=VALUE, --params-file FILE"},
    [TC_FLAG_RUNS] = {"--runs", "N", "how many runs to time; default: 10 for bench, 1 for profile"},
    [TC_FLAG_WARMUP] = {"--warmup", "N", "how many runs to make first, untimed; default: 1"},
    [TC_FLAG_HOST] = {"--host", "HOST", "the address to listen on; default: 127.0.0.1, which is this machine only"},
    [TC_FLAG_PORT] = {"--port", "N", "the port to listen on, or 0 for any free one; default: 20000"},
    [TC_FLAG_MAX_BODY] = {"--max-body", "MIB", "the size of a request; default: 64"},
    [TC_FLAG_MAX_CONNECTIONS] = {"--max-connections", "N", "open connections; default: 128"},
    [TC_FLAG_MAX_QUEUE] = {"--max-queue", "N", "frames arriving, waiting or running, for each model; default: 16"},
    [TC_FLAG_IDLE_TIMEOUT] = {"--idle-timeout", "SECONDS", "how long a client may be silent; default: 30"},
    [TC_FLAG_GATES] = {"--gates", "NAME=BOUND,...", "other bounds for these gates; off turns one off"},
    [TC_FLAG_FREEZE] = {"--freeze", "FILE", "write the gates and the reference's outputs there"},
    [TC_FLAG_AGAINST] = {"--against", "FILE", "take the gates and the reference from such a file"},
    [TC_FLAG_NODES] = {"--nodes", NULL, "in place of the gates, compare each node with its reference"},
    [TC_FLAG_POLICY] = {"--policy", "FILE", "write the policy there; default: policy.json"},
    [TC_FLAG_AMONG] = {"--among", "PRECISION,...", "the precisions to choose among; default: all that the device has"},
    [TC_FLAG_HOLD_OUT] = {"--hold-out", "N", "how many of the last frames the search does not see; default: a third"},
    [TC_FLAG_JSON] = {"--json", NULL, "print one JSON object in place of text"},
    [TC_FLAG_PROGRAMS] = {"--programs", NULL, "list every program, and not only the largest sinks"},
    [TC_FLAG_TRACE] = {"--trace", "FILE.json", "write a trace there, for Perfetto"},
    [TC_FLAG_COMPARE] = {"--compare", "OLD.json", "show what changed from a profile that was saved with --json"},
    [TC_FLAG_SET] = {"--set", "NAME=VALUE", "give any setting by its name"},
    [TC_FLAG_HELP] = {"--help", NULL, "print this help"},
};

typedef struct {
    const tc_command *command;
    tc_arguments *arguments;
    char **next, **end;
    tc_words operands;
    tc_error *err;
} parser;

tc_flag_name tc_setting_flag(const char *setting) {
    tc_flag_name flag;
    snprintf(flag.text, sizeof flag.text, "--%s", setting);
    for (char *c = flag.text; (c = strchr(c, '_'));) *c = '-';
    return flag;
}

static void append(tc_words *words, const char *word) { words->items[words->count++] = word; }

/* The model may be named after its flags, so this counts through the settings of graphs and of all models. */
static const tiercel_setting *any_setting_at(size_t index) {
    const char *model = NULL;
    size_t models_seen = 0;
    do {
        for (size_t i = 0; tiercel_setting_at(model, i); i++) {
            if (index-- == 0) return tiercel_setting_at(model, i);
        }
    } while ((model = tiercel_model_name_at(models_seen++)));
    return NULL;
}

static const char *find_setting(const char *flag) {
    const tiercel_setting *setting;
    for (size_t i = 0; (setting = any_setting_at(i)); i++) {
        if (!strcmp(flag, tc_setting_flag(setting->name).text)) return setting->name;
        if (setting->alias && !strcmp(flag, tc_setting_flag(setting->alias).text)) return setting->name;
    }
    return NULL;
}

static tc_status refuse_unknown_flag(parser *p, const char *name) {
    size_t setting_count = 0;
    while (tc_command_takes(p->command, TC_FLAG_SET) && any_setting_at(setting_count)) setting_count++;
    tc_flag_name *setting_flags = TC_NEW(&p->arguments->arena, tc_flag_name, setting_count + 1);
    tc_words known = {TC_NEW(&p->arguments->arena, const char *, TC_FLAG_COUNT + setting_count)};
    if (!setting_flags || !known.items) return tc_out_of_memory(p->err);
    for (tc_flag flag = 0; flag < TC_FLAG_COUNT; flag++) {
        if (tc_command_takes(p->command, flag)) append(&known, tc_flag_defs[flag].name);
    }
    for (size_t i = 0; i < setting_count; i++) {
        setting_flags[i] = tc_setting_flag(any_setting_at(i)->name);
        if (tc_find_name(setting_flags[i].text, known.items, known.count) < 0) append(&known, setting_flags[i].text);
    }
    return tc_unknown_name(p->err, "flag", name, known.items, known.count);
}

static tc_status set(parser *p, const char *name, const char *value) {
    append(&p->arguments->settings, name);
    return tiercel_options_set(p->arguments->options, name, value, p->err);
}

/* `*value` is already set if the flag came as --flag=value. */
static tc_status take_value(parser *p, const char *flag, const char **value) {
    if (!*value && p->next < p->end && strncmp(*p->next, "--", 2) != 0) *value = *p->next++;
    if (*value && **value) return TIERCEL_OK;
    return tc_fail(p->err, TIERCEL_BAD_INPUT, "%s needs a value%s", flag, *value ? ", not an empty one" : "");
}

/* A launcher may give --ros-args several times, and with nothing after it. */
static tc_status take_ros_words(parser *p, const char *value) {
    tc_words *words = &p->arguments->values[TC_FLAG_ROS_ARGS];
    if (value) return tc_fail(p->err, TIERCEL_BAD_INPUT, "--ros-args takes its words after a space");
    if (!words->items) words->items = TC_NEW(&p->arguments->arena, const char *, p->end - p->next + 1);
    if (!words->items) return tc_out_of_memory(p->err);
    for (const char *word; p->next < p->end && strcmp(word = *p->next++, "--") != 0;) {
        if (strcmp(word, "--ros-args") != 0) append(words, word);
    }
    return TIERCEL_OK;
}

static tc_status parse_own_flag(parser *p, tc_flag flag, const char *value) {
    const tc_flag_def *def = &tc_flag_defs[flag];
    tc_arguments *arguments = p->arguments;
    if (flag == TC_FLAG_ROS_ARGS) return take_ros_words(p, value);
    if (!def->value && value) return tc_fail(p->err, TIERCEL_BAD_INPUT, "%s takes no value", def->name);
    if (def->value) TC_TRY(take_value(p, def->name, &value));
    arguments->flags[flag] = value ? value : "";
    tc_words *values = &arguments->values[flag];
    if (!values->items) values->items = TC_NEW(&arguments->arena, const char *, p->end - p->next + 1);
    if (!values->items) return tc_out_of_memory(p->err);
    append(values, arguments->flags[flag]);
    if (flag != TC_FLAG_SET && flag != TC_FLAG_INPUT) return TIERCEL_OK;

    const char *equals = strchr(arguments->flags[flag], '=');
    if (!equals || equals == value) {
        return tc_fail(p->err, TIERCEL_BAD_INPUT, "%s takes %s, not '%s'", def->name, def->value, value);
    }
    if (flag == TC_FLAG_SET) {
        const char *name = tc_arena_text(&arguments->arena, value, equals - value);
        return name ? set(p, name, equals + 1) : tc_out_of_memory(p->err);
    }
    append(&arguments->inputs, value);
    while (p->next < p->end && **p->next != '-' && strchr(*p->next, '=') && tc_has_ending(*p->next, ".npy")) {
        append(&arguments->inputs, *p->next++);
    }
    return TIERCEL_OK;
}

static tc_status parse_flag(parser *p, const char *word) {
    const size_t length = strcspn(word, "=");
    const char *value = word[length] ? word + length + 1 : NULL;
    const char *name = strcmp(word, "-h") == 0 ? "--help" : tc_arena_text(&p->arguments->arena, word, length);
    if (!name) return tc_out_of_memory(p->err);

    tc_flag flag = 0;
    while (flag < TC_FLAG_COUNT && strcmp(name, tc_flag_defs[flag].name) != 0) flag++;
    const char *setting = find_setting(name);
    if (flag == TC_FLAG_COUNT && !setting) return refuse_unknown_flag(p, name);
    if (!tc_command_takes(p->command, setting ? TC_FLAG_SET : flag)) {
        return tc_fail(p->err, TIERCEL_BAD_INPUT, "%s does not take %s", p->command->name, name);
    }
    if (!setting) return parse_own_flag(p, flag, value);
    TC_TRY(take_value(p, name, &value));
    return set(p, setting, value);
}

static tc_status parse_subject(parser *p, const char *word) {
    const tc_command *command = p->command;
    if (!command->takes_model || (command->takes_graph && tc_has_ending(word, ".onnx"))) {
        p->arguments->graph = word;
        return TIERCEL_OK;
    }
    if (tc_has_ending(word, ".onnx")) {
        return tc_fail(
            p->err, TIERCEL_BAD_INPUT,
            "%s takes a model's name, not '%s': its file goes in --weights, and `tiercel graph` runs a bare graph",
            command->name, word);
    }
    const tc_status status = tc_model_info_find(word, &p->arguments->info, p->err);
    if (status == TIERCEL_OK) {
        p->arguments->model = word;
    } else if (command->takes_drive && (strpbrk(word, "/.") || access(word, F_OK) == 0)) {
        p->arguments->drive = word;
    } else {
        return status;
    }
    return TIERCEL_OK;
}

static tc_name_list prompted_models(void) {
    const char *names[TC_MAX_MODELS];
    int count = 0;
    const tc_model_info *info;
    for (size_t i = 0; (info = tc_model_info_at(i)); i++) {
        if (info->takes_prompts) names[count++] = info->name;
    }
    return tc_join_names(names, count);
}

static tc_status parse_operands(parser *p) {
    const tc_command *command = p->command;
    tc_arguments *arguments = p->arguments;
    if (p->operands.count) {
        TC_TRY(parse_subject(p, p->operands.items[0]));
        const tc_words images = arguments->values[TC_FLAG_IMAGE];
        for (int i = 0; i < images.count; i++) append(&p->operands, images.items[i]);
        arguments->frames = (tc_words){p->operands.items + 1, p->operands.count - 1};
    }
    if (arguments->flags[TC_FLAG_HELP]) return TIERCEL_OK;

    if (!p->operands.count && !command->takes_nothing) {
        return tc_fail(p->err, TIERCEL_BAD_INPUT, "%s needs %s", command->name, command->forms[0]);
    }
    if ((arguments->flags[TC_FLAG_IMAGE] || arguments->flags[TC_FLAG_PROMPT]) && !tc_is_prompted(arguments)) {
        return tc_fail(p->err, TIERCEL_BAD_INPUT, "--image and --prompt go with %s", prompted_models().text);
    }
    if (command->takes_more_models) return TIERCEL_OK;
    if (arguments->model && arguments->frames.count < command->min_frames) {
        return tc_fail(p->err, TIERCEL_BAD_INPUT, "%s needs a FRAME.json after the model%s", command->name,
                       tc_is_prompted(arguments) ? ", or --image FILE --prompt TEXT" : "");
    }
    const int most = arguments->model ? command->max_frames : 0;
    if (arguments->frames.count > most) {
        return tc_fail(p->err, TIERCEL_BAD_INPUT, "unexpected argument '%s'", arguments->frames.items[most]);
    }
    if (arguments->inputs.count && !arguments->graph) {
        return tc_fail(p->err, TIERCEL_BAD_INPUT, "--input goes with FILE.onnx");
    }
    if (!tc_command_takes(command, TC_FLAG_SET)) return TIERCEL_OK;
    return tiercel_options_check(arguments->options, arguments->model, p->err);
}

tc_status tc_arguments_parse(const tc_command *command, int count, char **words, tc_arguments *arguments,
                             tc_error *err) {
    *arguments = (tc_arguments){0};
    parser p = {command, arguments, words, words + count, .err = err};
    p.operands.items = TC_NEW(&arguments->arena, const char *, count + 1);
    arguments->inputs.items = TC_NEW(&arguments->arena, const char *, count + 1);
    arguments->settings.items = TC_NEW(&arguments->arena, const char *, count + 1);
    if (!p.operands.items || !arguments->inputs.items || !arguments->settings.items) return tc_out_of_memory(err);
    TC_TRY(tiercel_options_create(&arguments->options, err));
    tiercel_options_set_log(arguments->options, tc_console_log, NULL);

    for (bool flags_ended = false; p.next < p.end;) {
        const char *word = *p.next++;
        if (flags_ended || word[0] != '-') {
            append(&p.operands, word);
        } else if (strcmp(word, "--") == 0) {
            flags_ended = true;
        } else {
            TC_TRY(parse_flag(&p, word));
        }
    }
    return parse_operands(&p);
}

void tc_arguments_release(tc_arguments *arguments) {
    tiercel_options_free(arguments->options);
    tc_arena_release(&arguments->arena);
}

tc_status tc_arguments_count(const tc_arguments *arguments, tc_flag flag, int low, int high, int *count,
                             tc_error *err) {
    const char *text = arguments->flags[flag];
    if (!text) return TIERCEL_OK;
    char *end;
    const long value = strtol(text, &end, 10);
    if (*end || value < low || value > high) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "%s takes a whole number from %d to %d, not '%s'",
                       tc_flag_defs[flag].name, low, high, text);
    }
    *count = (int)value;
    return TIERCEL_OK;
}
